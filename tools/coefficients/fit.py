"""Polynomial fits whose coefficients are numbers of a floating-point format.

A weighted least-squares fit at Chebyshev nodes is within a small factor of the minimax polynomial. The coefficients
are rounded from the lowest power up, and those that remain are fitted again each time, so they absorb the rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Polynomial:
    """A request for P(x) ≈ target(x) on [low, high], where an error of e in P costs the result weight(x) * e."""

    name: str
    meaning: str
    degree: int
    low: mpf
    high: mpf
    target: Function
    weight: Function


def rounded(value: mpf, bits: int) -> mpf:
    """The nearest number with `bits` significant bits."""
    with mp.workprec(bits):
        return +value


def nodes(request: Polynomial, count: int) -> list[mpf]:
    """Chebyshev nodes. An even count avoids the middle, where most targets have a removable singularity."""
    middle, radius = (request.high + request.low) / 2, (request.high - request.low) / 2
    return [middle + radius * mp.cospi(mpf(2 * i + 1) / (2 * count)) for i in range(count)]


def fit(request: Polynomial, bits: int) -> list[mpf]:
    """The coefficients, lowest power first."""
    size = request.degree + 1
    samples = [(x, request.weight(x) ** 2, request.target(x)) for x in nodes(request, 8 * size)]
    moments = [mp.fsum(w * x**power for x, w, _ in samples) for power in range(2 * size)]
    # The normal equations, each with its right-hand side last.
    rows = [[*moments[i : i + size], mp.fsum(w * y * x**i for x, w, y in samples)] for i in range(size)]

    # Once the higher powers are eliminated, row i gives the best coefficient i for any choice of the lower ones.
    for pivot in reversed(range(size)):
        for i in range(pivot):
            factor = rows[i][pivot] / rows[pivot][pivot]
            rows[i] = [a - factor * b for a, b in zip(rows[i], rows[pivot], strict=True)]
    coefficients: list[mpf] = []
    for i, row in enumerate(rows):
        coefficients.append(rounded((row[-1] - mp.fdot(row[:i], coefficients)) / row[i], bits))
    return coefficients


def worst_error(request: Polynomial, coefficients: list[mpf]) -> mpf:
    """The largest weighted error in exact arithmetic, sampled densely."""
    return max(
        abs(request.weight(x) * (mp.polyval(coefficients[::-1], x) - request.target(x)))
        for x in nodes(request, 40 * len(coefficients))
    )

"""Finds the same stretch of a kernel's work in two compilers' code, however each one has unrolled it.

Every rule treats the two sides alike, so swapping them swaps the result.
"""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from .listing import MATH, Region

# How far the arithmetic of one iteration may differ, since compilers hoist and share different operations.
FLOP_TOLERANCE = 0.15
# Beside this many times as much code outside them, loops are only a math function's slow path.
NEGLIGIBLE = 100


class MatchError(Exception):
    """The two kernels' loops don't clearly correspond."""


@dataclass
class Cost:
    instructions: float
    messages: float


@dataclass
class Match:
    """What each side spends on the same work."""

    costs: tuple[Cost, Cost]
    depth: int
    # How often each side repeats its loop's body for the other's, such as 4:1.
    unrolling: str


def whole_ratio(first: float, second: float, tolerance: float = 0) -> Fraction | None:
    """Their ratio, if it is N or 1/N. A power of two may be off by the tolerance."""
    if not first or not second:
        return None
    ratio = max(first, second) / min(first, second)
    whole = round(ratio) if math.isclose(ratio, round(ratio)) else 2 ** round(math.log2(ratio))
    if not math.isclose(ratio, whole, rel_tol=tolerance + 1e-9):
        return None
    return Fraction(whole) if first > second else Fraction(1, whole)


def has_math(region: Region) -> bool:
    return any(region.work[function] for function in MATH.values())


def unroll_ratio(first: Region, second: Region) -> Fraction | None:
    """How many times as many source iterations the first body holds, if that is clear."""
    # No compiler adds or removes these.
    for kind in ("barriers", "atomics"):
        if first.work[kind] or second.work[kind]:
            return whole_ratio(first.work[kind], second.work[kind])
    if bool(first.work["flops"]) != bool(second.work["flops"]):
        return None
    by_flops = whole_ratio(first.work["flops"], second.work["flops"], FLOP_TOLERANCE)
    is_exact = by_flops == whole_ratio(first.work["flops"], second.work["flops"])
    if by_flops and (is_exact or by_flops == 1) and not has_math(first) and not has_math(second):
        return by_flops
    # Math libraries differ in their arithmetic, and promotion removes loads and stores, so two measures must agree.
    others = [whole_ratio(amount, second.work[kind]) for kind, amount in first.work.items() if kind != "flops"]
    votes = Counter(filter(None, [by_flops, *others])).most_common()
    is_clear = votes and votes[0][1] >= 2 and (len(votes) == 1 or votes[1][1] < votes[0][1])
    return votes[0][0] if is_clear else None


def remainder_ratio(first: Region, second: Region) -> Fraction | None:
    """Their unroll ratio, if one of these neighbours is the other's remainder loop."""
    ratio = None if first.loops or second.loops else unroll_ratio(first, second)
    if ratio is None or ratio == 1:
        return None
    long, short = (first, second) if ratio > 1 else (second, first)
    return ratio if long.instructions > short.instructions and long.work["loads"] >= short.work["loads"] else None


def main_loops(region: Region) -> list[Region]:
    """Its loops, without remainders, and without the minor loops that only one compiler may have kept."""
    # A loop that neither computes nor touches memory is the slow path of a 64-bit division.
    working = [loop for loop in region.loops if loop.loops or any(loop.work.values())]
    loops: list[Region] = []
    while working:
        loop = working.pop(0)
        if working and (ratio := remainder_ratio(loop, working[0])):
            neighbour = working.pop(0)
            loop = loop if ratio > 1 else neighbour
        loops.append(loop)
    # Beside another loop, an innermost one with a barrier is the short tree that ends a reduction.
    return [loop for loop in loops if loop.loops or not loop.work["barriers"]] or loops


def height(region: Region) -> int:
    return 1 + max(map(height, main_loops(region)), default=0)


def tallest(loops: list[Region]) -> list[Region]:
    most = max(map(height, loops))
    return [loop for loop in loops if height(loop) == most]


def cost_of(region: Region, times: float = 1) -> Cost:
    return Cost(region.instructions * times, region.messages * times)


def total(costs: list[Cost]) -> Cost:
    return Cost(sum(cost.instructions for cost in costs), sum(cost.messages for cost in costs))


def written_out(outer: Region, flat: Region) -> Cost:
    """The cost of `outer` with all the trips of its loop, which the other compiler has unrolled fully into `flat`."""
    inner, *others = main_loops(outer)
    if not others and not main_loops(inner) and inner.work["flops"] and not has_math(inner):
        trips = (flat.work["flops"] - outer.work["flops"]) / inner.work["flops"]
        barriers = outer.work["barriers"] + trips * inner.work["barriers"]
        if trips >= 1 and trips.is_integer() and barriers == flat.work["barriers"]:
            return total([cost_of(outer), cost_of(inner, trips)])
    raise MatchError("only one compiler keeps a loop")


def matches(first: Region, second: Region, depth: int) -> list[Match]:
    ones, others = main_loops(first), main_loops(second)
    if ones and others:
        if len(ones) != len(others):
            ones, others = tallest(ones), tallest(others)
        if len(ones) != len(others):
            raise MatchError("the numbers of loops differ")
        pairs = list(zip(ones, others, strict=True))
        most = max(height(loop) for loop in ones + others)
        deepest = [pair for pair in pairs if max(map(height, pair)) == most]
        return [match for one, other in deepest for match in matches(one, other, depth + 1)]
    if ones:
        return [Match((written_out(first, second), cost_of(second)), depth + 1, "1:all")]
    if others:
        return [Match((cost_of(first), written_out(second, first)), depth + 1, "all:1")]
    if depth == 0:
        if first.loops or second.loops:
            raise MatchError("its loops have only integer arithmetic")
        return [Match((cost_of(first), cost_of(second)), 0, "")]
    ratio = unroll_ratio(first, second)
    if ratio is None:
        raise MatchError("the unroll factor is unclear")
    costs = cost_of(first, 1 / ratio.numerator), cost_of(second, 1 / ratio.denominator)
    return [Match(costs, depth, f"{ratio.numerator}:{ratio.denominator}")]


def hot_code(first: Region, second: Region) -> Match:
    """One iteration of each of the deepest loops, or the whole of two kernels without loops."""
    found = matches(first, second, 0)
    costs = total([match.costs[0] for match in found]), total([match.costs[1] for match in found])
    if min(first.instructions, second.instructions) > NEGLIGIBLE * max(cost.instructions for cost in costs):
        raise MatchError("its loops are a negligible part of it")
    return Match(costs, found[0].depth, " ".join(dict.fromkeys(match.unrolling for match in found)))

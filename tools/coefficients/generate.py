#!/usr/bin/env python3
"""Writes the math library's constants, polynomials and tables to kernels/builtins/math/generated/."""

import argparse
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from catalogue import FORMATS, Constant, Format, constants, polynomials
from fit import Polynomial, fit, rounded, worst_error
from mpmath import mp, mpf

OUTPUT = Path(__file__).resolve().parents[2] / "kernels/builtins/math/generated"


def literal(value: mpf, real: Format) -> str:
    return re.sub(r"\.?0*p", "p", float(value).hex()) + real.suffix


def write_constant(constant: Constant, real: Format) -> Iterator[str]:
    rest = mpf(constant.value)
    for index, bits in enumerate(constant.bits):
        term = rounded(rest, bits)
        rest -= term
        suffix = f"_{index + 1}" if index else ""
        yield f"#define {constant.name}{suffix} ({literal(term, real)})"


def write_fixed_point(request: Polynomial, coefficients: list[mpf]) -> Iterator[str]:
    """The form for doubles in software, in units that keep every partial sum of Horner's rule under 2^63."""
    reach = max(abs(request.low), abs(request.high))
    assert reach <= 1, f"{request.name} doesn't suit fixed point"
    sizes = [abs(coefficient) for coefficient in reversed(coefficients)]
    largest = max(mp.polyval(sizes[: count + 1], reach) for count in range(len(sizes)))
    power = int(mp.ceil(mp.log(largest * mpf("1.01"), 2))) - 63
    terms = " ".join(f"{int(mp.nint(mp.ldexp(coefficient, -power))):#x}L," for coefficient in reversed(coefficients))
    name, count = request.name, len(coefficients)
    yield f"static constant long {name}_terms[] = {{"
    yield from (f"    {line}" for line in textwrap.wrap(terms, 116, break_on_hyphens=False))
    yield "};"
    yield f"#define {name}_in_fixed_point(x) fixed_polynomial(x, {name}_terms, {count}, {power})"


def write_polynomial(request: Polynomial, real: Format) -> Iterator[str]:
    coefficients = fit(request, real.precision)
    error = float(mp.log(worst_error(request, coefficients), 2))
    yield f"\n// {request.meaning}"
    yield f"// P is fitted on [{float(request.low):.4g}, {float(request.high):.4g}]. Relative error: 2^{error:.1f}."
    if real.width == 64:
        yield from write_fixed_point(request, coefficients)
    yield f"static inline real {request.name}(real x) {{"
    if real.width == 64:
        yield f"    if (IN_SOFTWARE) return {request.name}_in_fixed_point(x);"
    yield f"    real p = {literal(coefficients.pop(), real)};"
    for coefficient in reversed(coefficients):
        yield f"    p = multiply_add(p, x, {literal(coefficient, real)});"
    yield "    return p;\n}"


def write_turn_bits(real: Format) -> Iterator[str]:
    """One word of zeros, then enough of 1 / 2π for a window of three words at the largest exponent."""
    count = 2 ** (real.exponent_bits - 1) // real.width + 4
    with mp.workprec(count * real.width + 64):
        bits = int(mp.ldexp(1 / (2 * mp.pi), (count - 1) * real.width))
        pi = int(mp.nint(mp.ldexp(mp.pi, real.width - 2)))
    digits = textwrap.wrap(f"{bits:0{count * real.width // 4}x}", real.width // 4)
    yield "\n// The bits of 1 / (2 pi), after one word of zeros."
    yield "#define TURN_BITS { \\"
    yield from (f"    {line} \\" for line in textwrap.wrap(" ".join(f"0x{word}," for word in digits), 110))
    yield "}"
    yield f"// pi / 4 as a fraction of one word.\n#define QUARTER_PI_BITS {pi:#x}"


def header(real: Format) -> Iterator[str]:
    yield "// Written by tools/coefficients/generate.py: change that, not this."
    yield "// NAME_2 and NAME_3 are what the terms before them leave of the exact value.\n#pragma once\n"
    for constant in constants(real):
        yield from write_constant(constant, real)
    yield from write_turn_bits(real)
    for request in polynomials(real):
        yield from write_polynomial(request, real)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a header is out of date")
    check = parser.parse_args().check
    mp.prec = 400
    for real in FORMATS:
        path, text = OUTPUT / f"{real.name}.h", "\n".join(header(real)) + "\n"
        if not check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date: run tools/coefficients/generate.py")


if __name__ == "__main__":
    main()

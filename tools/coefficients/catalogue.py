"""The constants and polynomials that the math library uses."""

from collections.abc import Iterator
from dataclasses import dataclass

from fit import Polynomial
from mpmath import mp, mpf


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    width: int
    precision: int
    exponent_bits: int

    def pick(self, single: int, double: int) -> int:
        return single if self.width == 32 else double


FORMATS = [Format("float", "f", 32, 24, 8), Format("double", "", 64, 53, 11)]


@dataclass(frozen=True)
class Constant:
    """A value written as a sum of terms, NAME, NAME_2 and so on, with the given numbers of significant bits."""

    name: str
    value: mpf
    bits: list[int]


def constants(real: Format) -> Iterator[Constant]:
    full = real.precision
    # The product of a short term and any exponent is exact.
    short = full - real.exponent_bits - 1
    yield Constant("PI", mp.pi, [full] * 2)
    yield Constant("HALF_PI", mp.pi / 2, [full] * 3)
    yield Constant("INVERSE_PI", 1 / mp.pi, [full] * 2)
    yield Constant("SQRT_HALF", mp.sqrt(0.5), [full])
    yield Constant("THIRD", mpf(1) / 3, [full] * 2)
    yield Constant("LN_2", mp.ln2, [full])
    yield Constant("SHORT_LN_2", mp.ln2, [short, full])
    yield Constant("SHORT_LOG10_2", mp.log10(2), [short, full])
    yield Constant("LOG2_E", 1 / mp.ln2, [full] * 2)
    yield Constant("LOG2_10", mp.log(10, 2), [full] * 2)
    yield Constant("LOG10_E", 1 / mp.ln10, [full] * 2)
    yield Constant("LN_SQRT_TWO_PI", mp.log(2 * mp.pi) / 2, [full])
    yield Constant("ERFC_PIVOT", erfc_pivot(real), [full])
    yield Constant("ERFC_VANISHES", erfc_vanishes(real), [full])
    yield Constant("STIRLING_FROM", mpf(STIRLING_FROM), [full])


STIRLING_FROM = 10


def erfc_pivot(real: Format) -> mpf:
    return mpf(real.pick(2, 4))


def erfc_vanishes(real: Format) -> mpf:
    return mpf(real.pick(11, 28))


def polynomials(real: Format) -> Iterator[Polynomial]:
    yield from exponentials(real)
    yield from logarithms(real)
    yield from angles(real)
    yield from special_functions(real)


def exponentials(real: Format) -> Iterator[Polynomial]:
    # A reduced argument can pass its nominal bound by the rounding of the quotient.
    half = mpf("0.501")
    yield Polynomial(
        "exp_tail",
        "exp(x) = 1 + x + x^2 P(x)",
        real.pick(4, 10),
        -half * mp.ln2,
        half * mp.ln2,
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
    )
    yield Polynomial(
        "exp2_tail",
        "2^x = 1 + x P(x)",
        real.pick(5, 10),
        -half,
        half,
        lambda x: (2**x - 1) / x,
        lambda x: x / 2**x,
    )
    yield Polynomial(
        "exp10_tail",
        "10^x = 1 + x P(x)",
        real.pick(5, 11),
        -half * mp.log10(2),
        half * mp.log10(2),
        lambda x: (10**x - 1) / x,
        lambda x: x / 10**x,
    )
    yield odd("sinh", real.pick(2, 6), mpf(1))


def logarithms(real: Format) -> Iterator[Polynomial]:
    yield Polynomial(
        "log_tail",
        "log(1 + x) = x + x^2 P(x)",
        real.pick(7, 19),
        mp.sqrt(0.5) - 1,
        mp.sqrt(2) - 1,
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
    )
    bound = (3 - 2 * mp.sqrt(2)) * mpf("1.001")
    if real.width == 32:
        yield odd("atanh", 2, bound)
    else:
        yield Polynomial(
            "atanh_far_tail",
            "atanh(s) = s + s^3 / 3 + s^5 P(s^2)",
            6,
            mpf(0),
            bound**2,
            lambda x: (mp.atanh(mp.sqrt(x)) / mp.sqrt(x) - 1 - x / 3) / x**2,
            lambda x: x**2,
        )


def angles(real: Format) -> Iterator[Polynomial]:
    eighth = mp.pi / 4 * mpf("1.02" if real.width == 32 else "1.0001")
    yield odd("sin", real.pick(2, 5), eighth)
    yield Polynomial(
        "cos_tail",
        "cos(s) = 1 + s^2 P(s^2)",
        real.pick(3, 6),
        mpf(0),
        eighth**2,
        lambda x: (mp.cos(mp.sqrt(x)) - 1) / x,
        lambda x: x / mp.cos(mp.sqrt(x)),
    )
    yield odd("tan", real.pick(5, 13), eighth)
    yield odd("asin", real.pick(4, 11), mpf("0.5"))
    yield odd("atan", real.pick(7, 19), mpf(1))


def special_functions(real: Format) -> Iterator[Polynomial]:
    yield Polynomial(
        "erf_factor",
        "erf(s) = s P(s^2)",
        real.pick(6, 11),
        mpf(0),
        mpf(1),
        lambda x: mp.erf(mp.sqrt(x)) / mp.sqrt(x),
        lambda x: mp.sqrt(x) / mp.erf(mp.sqrt(x)),
    )

    pivot, last = erfc_pivot(real), erfc_vanishes(real)

    def scaled_erfc(t: mpf) -> mpf:
        x = pivot * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x**2) * (1 + 2 * x)

    yield Polynomial(
        "scaled_erfc",
        "erfc(s) exp(s^2) (1 + 2s) = P((s - ERFC_PIVOT) / (s + ERFC_PIVOT))",
        real.pick(9, 21),
        (0.5 - pivot) / (0.5 + pivot),
        (last - pivot) / (last + pivot),
        scaled_erfc,
        lambda t: 1 / scaled_erfc(t),
    )
    yield Polynomial(
        "inverse_gamma_tail",
        "1 / gamma(1 + x) = 1 + x P(x)",
        real.pick(8, 15),
        mpf("-0.5"),
        mpf("0.5"),
        lambda x: (mp.rgamma(1 + x) - 1) / x,
        lambda x: 1 / ((mp.rgamma(1 + x) - 1) / x),
    )

    def stirling(x: mpf) -> mpf:
        s = 1 / mp.sqrt(x)
        return s * (mp.loggamma(s) - (s - 0.5) * mp.log(s) + s - mp.log(2 * mp.pi) / 2)

    yield Polynomial(
        "stirling_tail",
        "log(gamma(s)) = (s - 1/2) log(s) - s + log(2 pi) / 2 + P(1 / s^2) / s",
        real.pick(1, 4),
        mpf(0),
        mpf(STIRLING_FROM) ** -2,
        stirling,
        mp.sqrt,
    )


def odd(name: str, degree: int, bound: mpf) -> Polynomial:
    """The tail of mpmath's odd function `name`, whose slope at zero is 1, for arguments up to `bound`."""
    function = getattr(mp, name)
    return Polynomial(
        f"{name}_tail",
        f"{name}(s) = s + s^3 P(s^2)",
        degree,
        mpf(0),
        bound**2,
        lambda x: (function(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
        lambda x: x * mp.sqrt(x) / function(mp.sqrt(x)),
    )

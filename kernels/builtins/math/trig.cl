// Sine, cosine (2.2 ULP) and tangent (3.5 ULP), of radians and of half turns. An angle is reduced to n quarter turns
// and a rest r with |r| <= pi / 4, and polynomials do the rest.
#include "arithmetic.h"
#include "forms.h"

static constant word turn_bits[] = TURN_BITS;

static word high_product(word a, word b) { return PICK(__vulcl_hardware_mul_hi, mul_hi)(a, b); }

// The upper word of (upper, lower) << shift.
static word shift_in(word upper, word lower, int shift) { return upper << shift | lower >> 1 >> (REAL_BITS - 1 - shift); }

// Payne and Hanek's reduction. With x = m 2^e for an integer m, the first e bits of 1 / 2pi give only whole turns,
// and the three words after them give the fraction of a turn to two words. No number comes so near a quarter turn
// that the upper word of the rest is zero.
static real reduce_huge(real x, int *n) {
    word m = (to_bits(x) & FRACTION_MASK) | IMPLICIT_BIT;
    uint start = stored_exponent(x) - FRACTION_BITS + REAL_BITS, shift = start % REAL_BITS;
    constant word *bits = turn_bits + start / REAL_BITS;
    word first = shift_in(bits[0], bits[1], shift), second = shift_in(bits[1], bits[2], shift);
    word carried = high_product(m, shift_in(bits[2], bits[3], shift)), lower = m * second + carried;
    word upper = m * first + high_product(m, second) + (lower < carried);

    *n = (upper + SIGN_BIT / 4) >> (REAL_BITS - 2);
    upper = shift_in(upper, lower, 2);
    word negative = upper >= SIGN_BIT ? ~(word)0 : 0;
    int zeros = leading_zeros((upper ^ negative) | 1);
    word fraction = shift_in(upper ^ negative, lower << 2 ^ negative, zeros);
    real r = (real)high_product(fraction, QUARTER_PI_BITS) * power_of_two(1 - REAL_BITS - zeros);
    return x < INFINITY ? (negative ? -r : r) : NAN;
}

// Reduces |x|. Three terms of pi / 2 (Cody and Waite) leave enough bits after the worst cancellation below the limit.
static real reduce_radians(real x, int *n) {
    x = magnitude(x);
    real k = nearest_integer(x, 2 * INVERSE_PI, n);
    real r = multiply_add(k, -HALF_PI_3, residual(residual(x, k, HALF_PI), k, HALF_PI_2));
    if (x > PICK(0x1p16f, 0x1p30f)) r = reduce_huge(x, n);
    return r;
}

// Reduces |x| pi. Whole turns go first, exactly.
static real reduce_half_turns(real x, int *n) {
    x = magnitude(x);
    x = multiply_add(__builtin_elementwise_floor(0.5f * x), -2, x);
    real rest = multiply_add(nearest_integer(x, 2, n), -0.5f, x);
    return multiply_add(rest, PI, rest * PI_2);
}

// sin(r + n pi / 2). Neighbouring work-items differ in `n`, so both polynomials cost less than a branch.
static real sine(real r, int n) {
    real square = r * r;
    real odd = multiply_add(cos_tail(square), square, 1), even = multiply_add(sin_tail(square), square * r, r);
    real result = n & 1 ? odd : even;
    return from_bits(to_bits(result) ^ (word)(n & 2) << (REAL_BITS - 2));
}

// tan(r + n pi / 2).
static real tangent(real r, int n) {
    real square = r * r, t = multiply_add(tan_tail(square), square * r, r);
    return n & 1 ? quotient(-1, t) : t;
}

PURE real sin(real x) {
    int n;
    real r = reduce_radians(x, &n);
    return times_sign(sine(r, n), x);
}

PURE real cos(real x) {
    int n;
    real r = reduce_radians(x, &n);
    return sine(r, n + 1);
}

OVERLOAD real sincos(real x, private real *cosine) {
    int n;
    real r = reduce_radians(x, &n);
    *cosine = sine(r, n + 1);
    return times_sign(sine(r, n), x);
}

PURE real tan(real x) {
    int n;
    real r = reduce_radians(x, &n);
    return times_sign(tangent(r, n), x);
}

PURE real sinpi(real x) {
    int n;
    real r = reduce_half_turns(x, &n), result = sine(r, n);
    return times_sign(result == 0 ? 0 : result, x);
}

PURE real cospi(real x) {
    int n;
    real r = reduce_half_turns(x, &n), result = sine(r, n + 1);
    return result == 0 ? 0 : result;
}

PURE real tanpi(real x) {
    int n;
    real r = reduce_half_turns(x, &n);
    real on_axis = with_sign(n & 1 ? INFINITY : 0, n & 2 ? -1 : 1);
    return times_sign(r == 0 ? on_axis : tangent(r, n), x);
}

LONG1(sin)
LONG1(cos)
WITH_OUT1(sincos, real)
LONG1(tan)
LONG1(sinpi)
LONG1(cospi)
LONG1(tanpi)

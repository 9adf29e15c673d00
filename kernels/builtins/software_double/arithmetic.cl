// IEEE 754's operations on doubles, rounded to nearest even. A NaN result is quiet, and has no payload.
#include "parts.h"

// The magnitudes of two operands, in order.
typedef struct {
    pair large, small;
    // The upper word of the larger, with its sign.
    uint top;
} ordered;

PART ordered in_order(double x, double y) {
    pair a = split(magnitude(x)), b = split(magnitude(y));
    bool swaps = a.high < b.high + (a.low < b.low);
    pair large = {MAX(a.high, b.high), swaps ? b.low : a.low}, small = {MIN(a.high, b.high), swaps ? a.low : b.low};
    return (ordered){large, small, swaps ? upper(as_ulong(y)) : upper(as_ulong(x))};
}

// Puts the leading digit at bit 61, so that a sum has room.
PART pair summand(pair digits) { return (pair){funnel(digits.high, digits.low, 9), digits.low << 9}; }

// It has no branch: a subnormal sum is exact, and needs only a limit on the shift that normalises it. Bits are
// dropped only from an operand under 2^-9 of the other, and then that shift is at most 2.
PART double add(double x, double y) {
    ordered terms = in_order(x, y);
    parts a = stored_parts(terms.large), b = stored_parts(terms.small);
    pair large = summand(a.digits), small = shift_down(summand(b.digits), a.exponent - b.exponent);
    // A difference is ~(~large + small).
    uint flip = (int)(upper(as_ulong(x)) ^ upper(as_ulong(y))) >> 31, low = (large.low ^ flip) + small.low;
    pair sum = {((large.high ^ flip) + small.high + (low < small.low)) ^ flip, low ^ flip};

    int shift = MIN(zeros_of(sum) - 1, a.exponent), field = is_zero(sum) ? 1 : a.exponent + 1 - shift;
    pair bits = packed(shift_up(sum, shift), field);
    pair special = {is_undefined(terms.large, is_zero(sum)) ? NAN_WORD : INFINITY_WORD, 0};
    uint top = is_zero(sum) ? upper(as_ulong(x)) & upper(as_ulong(y)) : terms.top;
    return from_words(top & 1u << 31, MAX(a.exponent, field) >= SPECIAL_FIELD ? special : bits);
}

// 128 bits, in `hi` and `lo`.
typedef ulong2 wide;

// Of two numbers under 2^63, so that the middle terms can't overflow.
PART wide product_of(ulong a, ulong b) {
    ulong low = (ulong)(uint)a * (uint)b;
    ulong middle = (ulong)upper(a) * (uint)b + (ulong)(uint)a * upper(b) + upper(low);
    return (wide)(join(middle, low), (ulong)upper(a) * upper(b) + upper(middle));
}

PART double multiply(double x, double y) {
    parts a = normal_parts(x), b = normal_parts(y);
    int exponent = a.exponent + b.exponent;
    if (RARELY(either(is_unusual(x), is_unusual(y)))) {
        // If the larger factor is subnormal too, the product is zero whatever its digits are.
        ordered factors = in_order(x, y);
        a = stored_parts(factors.large), b = finite_parts(factors.small);
        int special = is_undefined(factors.large, is_zero(factors.small)) ? NAN_EXPONENT : INFINITE_EXPONENT;
        exponent = a.exponent == SPECIAL_FIELD ? special : a.exponent + b.exponent;
    }
    wide product = product_of(joined(a.digits), joined(b.digits));
    pair high = split(product.hi), low = split(product.lo);
    int carry = high.high >> 9, shift = 22 - carry;
    uint dropped = MIN(low.high << shift | low.low, 1u);
    pair digits = {funnel(high.high, high.low, shift), funnel(high.low, low.high, shift) | dropped};
    return nearest(sign_of(x) ^ sign_of(y), digits, exponent + carry - BIAS);
}

ROUTINE double __vulcl_soft_add(double x, double y) { return add(x, y); }
ROUTINE double __vulcl_soft_multiply(double x, double y) { return multiply(x, y); }
// Two roundings cost less than the 128-bit sum of one. Where routines are shared, this takes one call for both.
ROUTINE double __vulcl_soft_multiply_add(double x, double y, double z) { return add(multiply(x, y), z); }

PART bool is_zero_times_infinity(parts a, parts b) {
    return MIN(a.exponent, b.exponent) == ZERO_EXPONENT && MAX(a.exponent, b.exponent) == INFINITE_EXPONENT;
}

PART wide shift_wide_down(wide x, int count) {
    count = MIN(count, 127);
    ulong dropped = count < 64 ? 0 : x.lo, low = count < 64 ? x.lo : x.hi, high = count < 64 ? x.hi : 0;
    // OpenCL C takes a shift's count modulo 64.
    dropped |= low << 1 << ~count;
    return (wide)(low >> count | high << 1 << ~count | (dropped != 0), high >> count);
}

PART wide negated_if(bool condition, wide x) { return condition ? (wide)(-x.lo, ~x.hi + (x.lo == 0)) : x; }

// The sum is taken in 128 bits. Both terms end in 20 zeros, so bits are dropped only from one that is too small to
// cancel the other.
ROUTINE double __vulcl_soft_fma(double x, double y, double z) {
    uint sign = sign_of(x) ^ sign_of(y);
    bool subtracts = sign != sign_of(z);
    parts a = normal_parts(x), b = normal_parts(y), c = normal_parts(z);
    if (RARELY(either(either(is_unusual(x), is_unusual(y)), is_unusual(z)))) {
        a = any_parts(x), b = any_parts(y), c = any_parts(z);
        bool is_infinite = MAX(a.exponent, b.exponent) == INFINITE_EXPONENT;
        bool cancels = is_infinite && subtracts && c.exponent == INFINITE_EXPONENT;
        c.exponent = is_zero_times_infinity(a, b) || cancels ? NAN_EXPONENT : c.exponent;
    }
    wide product = product_of(joined(a.digits) << 10, joined(b.digits) << 10), addend = (wide)(0, joined(c.digits) << 9);
    int of_product = a.exponent + b.exponent - BIAS + 2, of_addend = c.exponent + 1;
    bool swaps = of_product < of_addend;
    int exponent = MAX(of_product, of_addend), gap = exponent - MIN(of_product, of_addend);
    wide large = swaps ? addend : product, small = shift_wide_down(swaps ? product : addend, gap);
    small = negated_if(subtracts, small);
    wide sum = (wide)(large.lo + small.lo, large.hi + small.hi + (large.lo + small.lo < small.lo));
    bool is_negative = sum.hi >= SIGN;
    sum = negated_if(is_negative, sum);

    if (sum.hi == 0) sum = (wide)(sum.lo << 63, sum.lo >> 1), exponent -= 63;
    int shift = zeros_of(split(sum.hi)) - 1;
    ulong digits = sum.hi << shift | sum.lo >> 1 >> ~shift | (sum.lo << shift != 0);
    // Only a NaN can cancel to zero and keep its exponent.
    bool vanishes = digits == 0 && exponent < NAN_FROM;
    sign = vanishes ? sign & sign_of(z) : swaps != is_negative ? sign_of(z) : sign;
    return nearest(sign, split(digits), vanishes ? ZERO_EXPONENT : exponent - shift);
}

// Division and square root get their digits in three steps, from floats that estimate them. Vulkan's float arithmetic
// loses under 6 parts in 2^23 on the way, so with this factor an estimate is never too high, and is at most 14 parts
// in 2^23 too low. The remainders are exact, and small enough to be right modulo 2^64.
#define FROM_BELOW (1 - 0x1p-20f)

// 18 more bits of a quotient. They fall short by under 2, so the remainder stays under twice the divisor.
PART uint next_digit(private ulong *rest, ulong divisor, float inverse) {
    uint digit = (float)(uint)(*rest >> 22) * inverse;
    *rest = (*rest << 18) - digit * divisor;
    return digit;
}

ROUTINE double __vulcl_soft_divide(double x, double y) {
    parts a = normal_parts(x), b = normal_parts(y);
    if (RARELY(either(is_unusual(x), is_unusual(y)))) {
        a = any_parts(x), b = any_parts(y);
        bool is_extreme = b.exponent == ZERO_EXPONENT || b.exponent == INFINITE_EXPONENT;
        bool gives_nan = (is_extreme && a.exponent == b.exponent) || b.exponent == NAN_EXPONENT;
        a.exponent = gives_nan ? 2 * NAN_EXPONENT : a.exponent;
        b.digits.high |= LEADING_DIGIT;
    }
    ulong rest = joined(a.digits), divisor = joined(b.digits);
    bool borrows = rest < divisor;
    rest = borrows ? 2 * rest : rest;
    float inverse = __vulcl_hardware_divide(0x1p18f * FROM_BELOW, (float)(uint)(divisor >> 22));
    ulong quotient = next_digit(&rest, divisor, inverse);
    quotient = (quotient << 18) + next_digit(&rest, divisor, inverse);
    quotient = (quotient << 18) + next_digit(&rest, divisor, inverse);
    ulong digits = (quotient + (rest >= divisor)) << 8 | (rest != 0 && rest != divisor);
    return nearest(sign_of(x) ^ sign_of(y), split(digits), a.exponent - b.exponent + BIAS - borrows);
}

// The root of m in [1, 4), with 20, 37 and then 53 bits after the point. Newton's step with the slope at the true root
// never overshoots. The three fall short by under 4.4, 2.6 and 2 in their last places.
ROUTINE double __vulcl_soft_sqrt(double x) {
    parts a = any_parts(x);
    ulong m = join(a.digits.high | LEADING_DIGIT, a.digits.low);
    m = a.exponent & 1 ? m : 2 * m;
    float estimate = (float)(uint)(m >> 22) * 0x1p-30f;
    float inverse = __vulcl_hardware_rsqrt(estimate) * FROM_BELOW;
    uint first = estimate * inverse * 0x1p20f;
    ulong rest = m - ((ulong)first * first << 12);
    ulong root = ((ulong)first << 17) + (uint)((float)(uint)(rest >> 8) * inverse * 0x1p-8f);
    rest = (m << 22) - root * root;
    root = (root << 16) + (uint)((float)(uint)(rest >> 12) * inverse * 0x1p-10f);
    rest = (m << 54) - root * root;

    // No root lies halfway between two doubles, so the bit after the last decides.
    root += rest > 2 * root;
    ulong bits = join((uint)(((a.exponent + BIAS) >> 1) - 1) << 20, 0) + ((root + 1) >> 1);
    bool is_own_root = magnitude(x) == 0 || as_ulong(x) == join(INFINITY_WORD, 0);
    return is_own_root ? x : as_double(as_ulong(x) > join(INFINITY_WORD, 0) ? join(NAN_WORD, 0) : bits);
}

ROUTINE double __vulcl_soft_rsqrt(double x) { return __vulcl_soft_divide(1, __vulcl_soft_sqrt(x)); }

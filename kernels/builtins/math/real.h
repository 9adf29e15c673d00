// The type `real` and its bits. Every file of this directory is compiled twice, with REAL_BITS 32 and 64, so each
// function is written once. Literals carry the suffix `f`, and are exact in both types.
//
// Unless KEEPS_SUBNORMALS, any operation may flush a subnormal or not, and the code is right either way.
#pragma once
#include "types.h"

#if REAL_BITS == 32
#define real float
#define word uint
#define PICK(for_float, for_double) for_float
#else
#define real double
#define word ulong
#define PICK(for_float, for_double) for_double
#endif

#define SINGLE PICK(1, 0)
#define FRACTION_BITS PICK(23, 52)
#define BIAS PICK(127, 1023)
#define SMALLEST_NORMAL PICK(FLT_MIN, DBL_MIN)
#define EPSILON PICK(FLT_EPSILON, DBL_EPSILON)
#define SIGN_BIT ((word)1 << (REAL_BITS - 1))
#define IMPLICIT_BIT ((word)1 << FRACTION_BITS)
#define FRACTION_MASK (IMPLICIT_BIT - 1)
#define INFINITY_BITS (SIGN_BIT - IMPLICIT_BIT)

#define KEEPS_SUBNORMALS (!SINGLE || __vulcl_keeps_denormals32())
#define IN_SOFTWARE (!SINGLE && __vulcl_has_software_float64())
#define HAS_FUSED_FMA CAT(__vulcl_has_fused_fma, REAL_BITS)()
#define HAS_EXACT_DIVISION CAT(__vulcl_has_exact_division, REAL_BITS)()
#define HAS_EXACT_SQRT CAT(__vulcl_has_exact_sqrt, REAL_BITS)()

static inline word to_bits(real x) { return __builtin_astype(x, word); }
static inline real from_bits(word bits) { return __builtin_astype(bits, real); }
static inline int leading_zeros(word bits) { return PICK(__builtin_clz, __builtin_clzl)(bits); }

static inline real magnitude(real x) { return __builtin_elementwise_abs(x); }
static inline real with_sign(real x, real sign) { return __builtin_elementwise_copysign(x, sign); }
static inline real times_sign(real x, real sign) { return from_bits(to_bits(x) ^ (to_bits(sign) & SIGN_BIT)); }
static inline bool has_sign_bit(real x) { return to_bits(x) >= SIGN_BIT; }
static inline word magnitude_bits(real x) { return to_bits(x) & ~SIGN_BIT; }
static inline bool is_positive_normal(real x) { return to_bits(x) - IMPLICIT_BIT < INFINITY_BITS - IMPLICIT_BIT; }
static inline bool is_nan(real x) { return x != x; }
static inline bool is_finite(real x) { return magnitude(x) < INFINITY; }
static inline bool is_integer(real x) { return __builtin_elementwise_floor(x) == x; }

// lavapipe's Trunc and RoundEven leave doubles above 2^24 as they are, so doubles do without those instructions.
static inline real truncated(real x) {
    return SINGLE ? __builtin_elementwise_trunc(x) : with_sign(__builtin_elementwise_floor(magnitude(x)), x);
}
static inline real rounded_to_even(real x) {
    if (SINGLE) return __builtin_elementwise_roundeven(x);
    return magnitude(x) < 1 / EPSILON ? with_sign(magnitude(x) + 1 / EPSILON - 1 / EPSILON, x) : x;
}

// Whether `x` is an integer, and odd.
static inline bool is_odd(real x) { return is_integer(x) && !is_integer(0.5f * x) && magnitude(x) >= 1; }

// Whether a function may take `x` for zero. Functions for which subnormals cost extra do so where the device allows.
static inline bool counts_as_zero(real x) { return KEEPS_SUBNORMALS ? x == 0 : magnitude(x) < SMALLEST_NORMAL; }

// Whether `x` must be scaled up before its bits are read or the hardware divides by it or takes its root.
static inline bool needs_lifting(real x) { return KEEPS_SUBNORMALS && magnitude(x) < SMALLEST_NORMAL; }

// These keep a NaN in `x`.
static inline real at_most(real x, real limit) { return x > limit ? limit : x; }
static inline real at_least(real x, real limit) { return x < limit ? limit : x; }
static inline real within(real x, real limit) { return magnitude(x) > limit ? with_sign(limit, x) : x; }

static inline int clamped(int n, int low, int high) {
    return __builtin_elementwise_min(__builtin_elementwise_max(n, low), high);
}

// 2^n, which must be normal.
static inline real power_of_two(int n) { return from_bits((word)(n + BIAS) << FRACTION_BITS); }

// x 2^n for |n| <= 2 (BIAS - 1). If `x` is near 1, only the second product can round.
static inline real scale(real x, int n) { return x * power_of_two(n >> 1) * power_of_two(n - (n >> 1)); }

// The exponent field, less its bias.
static inline int stored_exponent(real x) { return (int)(magnitude_bits(x) >> FRACTION_BITS) - BIAS; }

// An exponent that brings `x` near 1, and whose negation also gives a normal `power_of_two`.
static inline int scaling_exponent(real x) { return clamped(stored_exponent(x), 1 - BIAS, BIAS - 1); }

// How far the leading bit of a subnormal lies below the implicit bit; 0 for a normal number.
static inline int subnormal_shift(real x) {
    return __builtin_elementwise_max(leading_zeros(magnitude_bits(x) | 1) - (REAL_BITS - 1 - FRACTION_BITS), 0);
}

// A finite `x` that isn't zero is significand(x) 2^exponent(x), and the significand's magnitude is in [1, 2). These
// work on bits, so flushing doesn't touch them.
static inline int exponent(real x) {
    return __builtin_elementwise_max(stored_exponent(x), 1 - BIAS) - subnormal_shift(x);
}
static inline real significand(real x) {
    return from_bits((to_bits(x) & SIGN_BIT) | to_bits(1) | (to_bits(x) << subnormal_shift(x) & FRACTION_MASK));
}

// Whether `x` is finite and not zero, judged by its bits.
static inline bool has_significand(real x) { return magnitude_bits(x) - 1 < INFINITY_BITS - 1; }

// A stand-in that decides a special case as `x` would, and that can't be flushed or overflow.
static inline real special_or_unit(real x) { return has_significand(x) ? with_sign(1, x) : x; }

// 1 if `change` points away from zero at `x`, -1 if towards it, and 0 if it is zero: a step for the bits of `x`.
static inline int outward(real x, real change) {
    return change == 0 ? 0 : has_sign_bit(x) == has_sign_bit(change) ? 1 : -1;
}

// Rounds v 2^n once, overflow and subnormals included. `x` is normal and is v rounded to nearest; `error` has the
// sign of v - x.
static inline real scale_exactly(real x, real error, int n) {
    int field = stored_exponent(x) + BIAS + n;
    word bits = (to_bits(x) & FRACTION_MASK) | (word)field << FRACTION_BITS;
    if (field <= 0) {
        word quarters = (((to_bits(x) & FRACTION_MASK) | IMPLICIT_BIT) << 2) + outward(x, error);
        int shift = __builtin_elementwise_min(3 - field, FRACTION_BITS + 5);
        bits = (quarters + ((word)1 << (shift - 1)) - 1 + (quarters >> shift & 1)) >> shift;
    }
    return with_sign(from_bits(field > 2 * BIAS ? INFINITY_BITS : bits), x);
}

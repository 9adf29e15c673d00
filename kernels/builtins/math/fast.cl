// What float calls become under -cl-fast-relaxed-math and -cl-unsafe-math-optimizations: the hardware's instruction,
// or the formula that the specification's table of relaxed accuracy gives. Functions that aren't here, and all
// double ones, keep their full accuracy: their formulas would cancel near zero and save little.
#include "arithmetic.h"
#include "forms.h"

#if SINGLE

#define FAST1(name, result) PURE float __vulcl_fast_##name(float x) { return result; } SHORT1(__vulcl_fast_##name)
#define FAST2(name, Y, result) \
    PURE float __vulcl_fast_##name(float x, Y y) { return result; } SHORT2(__vulcl_fast_##name, Y)

// The hardware may treat a subnormal operand neither as itself nor as zero.
static float any_log2(float x) { return native_log2(needs_lifting(x) ? x * 0x1p24f : x) - (needs_lifting(x) ? 24 : 0); }

static float signed_power(float x, float y, bool odd) {
    float result = y == 0 ? 1 : x == 0 && y > 0 ? 0 : native_exp2(y * any_log2(magnitude(x)));
    return odd ? times_sign(result, x) : result;
}

// The same angle in [-pi, pi], where the hardware's sine has a bound.
static float from_half_turns(float x) { return multiply_add(rounded_to_even(0.5f * x), -2, x) * PI; }

FAST1(sin, native_sin(x))
FAST1(cos, native_cos(x))
FAST1(tan, native_tan(x))
FAST1(sinpi, native_sin(from_half_turns(x)))
FAST1(cospi, native_cos(from_half_turns(x)))
// Vulkan's bound for exp2 is a little too loose for these two.
FAST1(exp, __vulcl_has_close_exp2() ? native_exp(x) : exp(x))
FAST1(exp2, __vulcl_has_close_exp2() ? native_exp2(x) : exp2(x))
FAST1(exp10, native_exp10(x))
FAST1(log, any_log2(x) * LN_2)
FAST1(log2, any_log2(x))
FAST1(log10, any_log2(x) * (SHORT_LOG10_2 + SHORT_LOG10_2_2))
FAST1(cosh, native_exp2(multiply_add(x, LOG2_E, -1)) + native_exp2(multiply_add(x, -LOG2_E, -1)))
FAST2(pow, float, y == 2 ? x * x : signed_power(x, y, is_odd(y)))
FAST2(pown, int, y == 2 ? x * x : signed_power(x, y, y & 1))
FAST2(powr, float, signed_power(x, y, false))
FAST2(rootn, int, signed_power(x, native_recip((float)y), y & 1))

OVERLOAD float __vulcl_fast_sincos(float x, private float *cosine) {
    *cosine = native_cos(x);
    return native_sin(x);
}
WITH_OUT1(__vulcl_fast_sincos, float)

#endif

// Square and cube roots. Special operands of the hardware's float roots give IEEE 754's results on every device
// that we know, though Vulkan doesn't promise it; the accuracy tests check that.
#include "arithmetic.h"
#include "forms.h"

static real lifted(real x) { return needs_lifting(x) ? x * 0x1p24f : x; }

// |x| = 4^n m, with m in [1, 4).
static real without_even_power(real x, int *n) {
#if SINGLE
    *n = exponent(x) >> 1;
    return magnitude(significand(x)) * (exponent(x) & 1 ? 2 : 1);
#else
    // A product costs less than counting the zeros of two words.
    uint2 words = as_uint2(magnitude(x) * (needs_lifting(x) ? 0x1p64 : 1));
    int halved = ((int)(words.hi >> 20) - BIAS) >> 1;
    *n = halved - (needs_lifting(x) ? 32 : 0);
    return as_double(words - (uint2)(0, (uint)halved << 21));
#endif
}

// 1 / sqrt(m) to 2 ULP, for m in [1, 4). A float gives the first 21 bits, and one cubic step triples them. Vulkan's
// root of a double would take steps of its own.
static real inverse_root_near_one(real m) {
    real r = __vulcl_hardware_rsqrt((float)m);
    return SINGLE ? r : refined_inverse_root(m, r);
}

// Correctly rounded. A root s that is within an ULP is the nearest if s s- < m <= s s+ for its neighbours
// (Tuckerman's test), and the residuals' signs are exact.
static real sqrt_exactly(real x) {
    int n;
    real m = without_even_power(x, &n), s = refined_root(m, inverse_root_near_one(m));
    real below = from_bits(to_bits(s) - 1), above = from_bits(to_bits(s) + 1);
    s = residual(m, s, above) > 0 ? above : residual(m, s, below) <= 0 ? below : s;
    if (!SINGLE) return x > 0 && x < INFINITY ? s * power_of_two(n) : x < 0 ? NAN : x;
    return special_or_unit(x) < 0 ? NAN : has_significand(x) ? s * power_of_two(n) : x;
}

#if SINGLE
// The compiler calls this for the root of a double that comes from a float, where the result becomes a float.
PURE float __vulcl_nearest_root(float x) { return HAS_EXACT_SQRT ? __vulcl_hardware_sqrt(x) : sqrt_exactly(x); }
#endif

// Float: the hardware's where that is within 3 ULP. Vulkan allows 6, so elsewhere a Newton step makes it 1.5.
// Double: correctly rounded.
PURE real sqrt(real x) {
    if (HAS_EXACT_SQRT) return __vulcl_hardware_sqrt(x);
    if (!SINGLE || __vulcl_wants_correct_rounding32()) return sqrt_exactly(x);
    if (__vulcl_has_close_roots()) return __vulcl_hardware_sqrt(x);
    real a = lifted(x), r = __vulcl_hardware_rsqrt(a), s = a * r;
    s = multiply_add(s, multiply_add(-s, 0.5f * r, 0.5f), s);
    s *= needs_lifting(x) ? 0x1p-12f : 1;
    return is_positive_normal(a) ? s : __vulcl_hardware_sqrt(a);
}

// Float: Vulkan's 2 ULP. Double: 1.5 ULP.
PURE real rsqrt(real x) {
    if (SINGLE && __vulcl_has_close_roots()) return __vulcl_hardware_rsqrt(x);
    if (SINGLE) return __vulcl_hardware_rsqrt(lifted(x)) * (needs_lifting(x) ? 0x1p12f : 1);
    if (HAS_EXACT_SQRT && HAS_EXACT_DIVISION) return __vulcl_hardware_divide((real)1, __vulcl_hardware_sqrt(x));
    int n;
    real r = inverse_root_near_one(without_even_power(x, &n)) * power_of_two(-n);
    real special = x == 0 ? with_sign(INFINITY, x) : x == INFINITY ? 0 : NAN;
    return x > 0 && x < INFINITY ? r : special;
}

// 0.6 ULP. |x| = 8^n m; the hardware's logarithm gives 19 bits of m's root, and each Newton step doubles them.
PURE real cbrt(real x) {
    int n = (int)((uint)(exponent(x) + 3 * BIAS) / 3) - BIAS;
    real m = magnitude(significand(x)) * power_of_two(exponent(x) - 3 * n);
    real r = __vulcl_hardware_exp2(__vulcl_hardware_log2((float)m) * 0x1.555556p-2f);
    real slope = __vulcl_hardware_divide(1.0f, (float)(3 * r * r));
    if (!SINGLE) r = multiply_add(multiply_add(-r * r, r, m), slope, r);
    pair square = exact_product(r, r);
    r = multiply_add(multiply_add(-square.lo, r, residual(m, square.hi, r)), slope, r);
    return has_significand(x) ? with_sign(r * power_of_two(n), x) : x;
}

// 1.5 ULP. Both operands are scaled so that the larger is near 1.
PURE real hypot(real x, real y) {
    int n = scaling_exponent(__vulcl_hardware_max(magnitude(x), magnitude(y)));
    real a = x * power_of_two(-n), b = y * power_of_two(-n);
    real length = root(multiply_add(a, a, b * b)) * power_of_two(n);
    return magnitude(x) == INFINITY || magnitude(y) == INFINITY ? INFINITY : length;
}

SHORT1(sqrt)
SHORT1(rsqrt)
LONG1(cbrt)
LONG2(hypot, real)

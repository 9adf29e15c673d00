// The native_ functions, which are Vulkan's own instructions with Vulkan's precision, and the half_ functions.
// Those need 11 bits over the whole range and every special value, which Vulkan promises for few of them.
#include "arithmetic.h"
#include "forms.h"

#if SINGLE

#define FUNCTION1(name, FORMS, result) PURE float name(float x) { return result; } FORMS(name)
#define FUNCTION2(name, FORMS, result) PURE float name(float x, float y) { return result; } FORMS(name, float)

FUNCTION2(native_divide, SHORT2, __vulcl_hardware_divide(x, y))
FUNCTION1(native_recip, SHORT1, native_divide(1.0f, x))
FUNCTION1(native_sqrt, SHORT1, __vulcl_hardware_sqrt(x))
FUNCTION1(native_rsqrt, SHORT1, __vulcl_hardware_rsqrt(x))
FUNCTION1(native_sin, SHORT1, __vulcl_hardware_sin(x))
FUNCTION1(native_cos, SHORT1, __vulcl_hardware_cos(x))
FUNCTION1(native_tan, SHORT1, native_sin(x) * native_recip(native_cos(x)))
FUNCTION1(native_exp2, SHORT1, __vulcl_hardware_exp2(x))
FUNCTION1(native_exp, SHORT1, native_exp2(x * LOG2_E))
FUNCTION1(native_exp10, SHORT1, native_exp2(x * LOG2_10))
FUNCTION1(native_log2, SHORT1, __vulcl_hardware_log2(x))
FUNCTION1(native_log, SHORT1, native_log2(x) * LN_2)
FUNCTION1(native_log10, SHORT1, native_log2(x) * (SHORT_LOG10_2 + SHORT_LOG10_2_2))
FUNCTION2(native_powr, SHORT2, native_exp2(y * native_log2(x)))

FUNCTION2(half_divide, SHORT2, x / y)
FUNCTION1(half_recip, SHORT1, 1 / x)
FUNCTION1(half_sqrt, SHORT1, native_sqrt(x))
FUNCTION1(half_rsqrt, SHORT1, native_rsqrt(x))
FUNCTION1(half_sin, LONG1, sin(x))
FUNCTION1(half_cos, LONG1, cos(x))
FUNCTION1(half_tan, LONG1, tan(x))
FUNCTION1(half_exp, LONG1, exp(x))
FUNCTION1(half_exp2, LONG1, exp2(x))
FUNCTION1(half_exp10, LONG1, exp10(x))
FUNCTION1(half_log, LONG1, log(x))
FUNCTION1(half_log2, LONG1, log2(x))
FUNCTION1(half_log10, LONG1, log10(x))
FUNCTION2(half_powr, LONG2, powr(x, y))

#endif

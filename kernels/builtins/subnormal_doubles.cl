// Operations on doubles for a device that flushes subnormal ones, which OpenCL doesn't allow. The hardware's result
// stands unless a flush may have touched it, and then the software's is taken. All tests are made on bits.
#include "intrinsics.h"
#include "software_double/parts.h"

ROUTINE double __vulcl_soft_multiply(double, double);
ROUTINE double __vulcl_soft_divide(double, double);
ROUTINE double __vulcl_soft_fma(double, double, double);

PART bool is_subnormal(double x) { return magnitude(x) - 1 < as_ulong(DBL_MIN) - 1; }

// Whether a result may have been flushed, or have come from an operand that was: infinity times zero is a NaN.
PART bool is_suspect(double result) { return either(magnitude(result) <= as_ulong(DBL_MIN), is_nan(result)); }

// x 2^64, for an `x` under 2^-959. A subnormal's bits under the exponent of 2^-958 make that number plus the product.
PART double raised(double x) {
    double moved = as_double(as_ulong(x) + join((field_of(x) ? 64 : 65) << 20, 0));
    return signed_by(sign_of(x), magnitude(field_of(x) ? moved : __builtin_fabs(moved) - 0x1p-958));
}

// Divides by 2^64 again. The result must be exact.
PART double lowered(double x) {
    ulong subnormal = as_ulong(__builtin_fabs(x) + 0x1p-958) - as_ulong(0x1p-958);
    return signed_by(sign_of(x), field_of(x) > 64 ? magnitude(x) - join(64 << 20, 0) : subnormal);
}

// Beside a term of 2^-959 or more a subnormal is too small to change the sum, and no cancellation leaves one.
ROUTINE double __vulcl_unflushed_add(double x, double y) {
    if (RARELY(magnitude(as_double(as_ulong(x) | as_ulong(y))) - 1 < as_ulong(0x1p-959) - 1))
        return lowered(raised(x) + raised(y));
    return x + y;
}

ROUTINE double __vulcl_unflushed_multiply(double x, double y) {
    double product = x * y;
    if (RARELY(is_suspect(product) & (magnitude(x) != 0) & (magnitude(y) != 0))) return __vulcl_soft_multiply(x, y);
    return product;
}

ROUTINE double __vulcl_unflushed_divide(double x, double y) {
    double quotient = __vulcl_hardware_divide(x, y);
    if (RARELY(is_subnormal(x) | is_subnormal(y) | (is_suspect(quotient) & (magnitude(x) != 0))))
        return __vulcl_soft_divide(x, y);
    return quotient;
}

ROUTINE double __vulcl_unflushed_fma(double x, double y, double z) {
    double sum = __vulcl_hardware_fma(x, y, z);
    if (RARELY(is_subnormal(x) | is_subnormal(y) | is_subnormal(z) | is_suspect(sum))) return __vulcl_soft_fma(x, y, z);
    return sum;
}

ROUTINE double __vulcl_unflushed_sqrt(double x) {
    return __vulcl_hardware_sqrt(is_subnormal(x) ? raised(x) : x) * (is_subnormal(x) ? 0x1p-32 : 1);
}

ROUTINE double __vulcl_unflushed_rsqrt(double x) {
    return __vulcl_hardware_rsqrt(is_subnormal(x) ? raised(x) : x) * (is_subnormal(x) ? 0x1p32 : 1);
}

// A normal number that rounds to the same integers.
PART double not_subnormal(double x) { return is_subnormal(x) ? signed_by(sign_of(x), as_ulong(DBL_MIN)) : x; }
ROUTINE double __vulcl_unflushed_floor(double x) { return __builtin_elementwise_floor(not_subnormal(x)); }
ROUTINE double __vulcl_unflushed_ceil(double x) { return __builtin_elementwise_ceil(not_subnormal(x)); }

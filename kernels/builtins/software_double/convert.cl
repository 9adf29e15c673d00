// Conversions from and to doubles, as C's casts do them. Subnormal floats are kept on every device.
#include "parts.h"

PART double from_word(uint sign, uint n) {
    int zeros = zeros_of_word(n);
    return signed_by(sign, n ? join((BIAS + 30 - zeros) << 20, 0) + ((ulong)(n << zeros) << 21) : 0);
}

PART double from_wide(uint sign, ulong n) {
    int zeros = zeros_of(split(n));
    ulong top = joined(shift_up(split(n), zeros & 63));
    return signed_by(sign, n ? joined(packed(split(top >> 1 | (top & 1)), BIAS + 63 - zeros)) : 0);
}

ROUTINE double __vulcl_soft_from_u32(uint n) { return from_word(0, n); }
ROUTINE double __vulcl_soft_from_i32(uint n) { return from_word(n & 1u << 31, (int)n < 0 ? -n : n); }
ROUTINE double __vulcl_soft_from_u64(ulong n) { return from_wide(0, n); }
ROUTINE double __vulcl_soft_from_i64(ulong n) { return from_wide(upper(n & SIGN), n & SIGN ? -n : n); }

// A value out of range has no defined result, so signed and unsigned integers share these.
ROUTINE uint __vulcl_soft_to_32(double x) {
    int exponent = field_of(x) - BIAS;
    uint n = exponent < 0 ? 0 : ((uint)(as_ulong(x) >> 21) | 1u << 31) >> (31 - exponent);
    return sign_of(x) ? -n : n;
}

ROUTINE ulong __vulcl_soft_to_64(double x) {
    int exponent = field_of(x) - BIAS;
    ulong n = exponent < 0 ? 0 : (as_ulong(x) << 11 | SIGN) >> (63 - exponent);
    return sign_of(x) ? -n : n;
}

ROUTINE double __vulcl_soft_from_float(float x) {
    uint bits = as_uint(x) & INT_MAX, infinity = as_uint(INFINITY);
    // Normalises a subnormal: its leading bit moves to the lowest bit of the exponent field.
    int shift = MAX(zeros_of_word(bits) - 8, 0);
    int rebias = bits == 0 ? 0 : bits >= infinity ? SPECIAL_FIELD - 0xff : BIAS - 127 - shift;
    uint moved = bits << shift, top = (as_uint(x) & 1u << 31) | (bits > infinity ? NAN_WORD : 0);
    return as_double(join(top | ((moved >> 3) + (rebias << 20)), moved << 29));
}

ROUTINE float __vulcl_soft_to_float(double x) {
    // The first 31 digits, of which a normal result keeps 24.
    uint digits = ((uint)(as_ulong(x) >> 22) & INT_MAX) | 1u << 30 | ((uint)as_ulong(x) << 10 != 0);
    int field = field_of(x) - BIAS + 127, shift = MIN(MAX(1 - field, 0), 31);
    uint kept = digits >> shift;
    kept |= kept << shift != digits;
    uint bits = ((uint)(MAX(field, 1) - 1) << 23) + ((kept + 0x3f + (kept >> 7 & 1)) >> 7);
    return as_float(sign_of(x) | (is_nan(x) ? 0x7fc00000 : field >= 0xff ? as_uint(INFINITY) : bits));
}

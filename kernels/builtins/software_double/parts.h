// Takes doubles apart and puts them together, for devices that have none. Nothing in this directory may compute on a
// double: the type only carries bits.
//
// Every operation of a program becomes a copy of one of these routines, and GPUs without doubles also emulate 64-bit
// integers. So exponents are 32 bits wide, products have 32-bit factors, shifts by a variable are few, and what is
// rare shares one branch at the start and one at the end.
#pragma once
#include "integer/zeros.h"

#define ROUTINE __attribute__((const))
// Inlined when the library is built, and not once more for each operation of a program.
#define PART static inline __attribute__((always_inline))
// Marks the only conditions that stay branches. The build script has LLVM turn the others into selects.
#define RARELY(condition) __builtin_expect(condition, false)
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max

#define BIAS 1023
#define SPECIAL_FIELD 0x7ff
#define SIGN (1ul << 63)
#define LEADING_DIGIT (1ul << 62)

// The upper words of these doubles.
#define INFINITY_WORD 0x7ff00000u
#define NAN_WORD 0x7ff80000u

// Written directly inside RARELY, `||` would pass the hint on to each of its sides.
PART bool either(bool a, bool b) { return a || b; }

PART int zeros_of(ulong bits) { return llvm_ctlz64(bits, false); }
PART int zeros_of_word(uint bits) { return llvm_ctlz32(bits, false); }
PART uint upper(ulong bits) { return bits >> 32; }
PART ulong join(uint high, uint low) { return (ulong)high << 32 | low; }
PART ulong magnitude(double x) { return as_ulong(x) & ~SIGN; }
PART uint sign_of(double x) { return upper(as_ulong(x)) & 1u << 31; }
PART double signed_by(uint sign, ulong bits) { return as_double(bits | join(sign, 0)); }
PART int field_of(double x) { return upper(as_ulong(x)) >> 20 & SPECIAL_FIELD; }
PART bool is_nan(double x) { return magnitude(x) > join(INFINITY_WORD, 0); }

// Whether `x` is zero, subnormal, infinite or a NaN.
PART bool is_unusual(double x) { return (uint)field_of(x) - 1 >= SPECIAL_FIELD - 1; }

// A magnitude of (digits / 2^62) 2^(exponent - BIAS). Unless it is zero, `digits` has its first bit at
// LEADING_DIGIT. Whoever drops bits that aren't all zero sets the last bit, which is enough to round by.
typedef struct __attribute__((packed)) {
    ulong digits;
    int exponent;
} parts;

// Exponents that stand for special values. Each is so far out that it stays beyond the finite numbers, and on its side
// of NAN_FROM, when another is added or taken away.
#define ZERO_EXPONENT -0x4000
#define INFINITE_EXPONENT 0x4000
#define NAN_FROM 0x20000
#define NAN_EXPONENT 0x40000

PART parts normal_parts(double x) {
    return (parts){(as_ulong(x) << 10 & ~SIGN) | LEADING_DIGIT, field_of(x)};
}

PART parts any_parts(double x) {
    int field = field_of(x);
    ulong digits = (as_ulong(x) << 10 & (LEADING_DIGIT - 1)) | (field ? LEADING_DIGIT : 0);
    int shift = zeros_of(digits) - 1, finite = digits ? MAX(field, 1) - shift : ZERO_EXPONENT;
    int special = digits == LEADING_DIGIT ? INFINITE_EXPONENT : NAN_EXPONENT;
    return (parts){digits << shift, field == SPECIAL_FIELD ? special : finite};
}

// The count must not be negative.
PART ulong shift_down(ulong digits, int count) {
    count = MIN(count, 63);
    ulong kept = digits >> count;
    return kept | (ulong)(kept << count != digits);
}

// Rounds to nearest even, for an exponent of at least 1. The leading digit, and a carry, add to the exponent's field; a
// subnormal has neither.
PART ulong packed(ulong digits, int exponent) {
    return join((uint)(exponent - 1) << 20, 0) + ((digits + (0x1ff + ((uint)digits >> 10 & 1))) >> 10);
}

// The double that is nearest, for any exponent.
PART double nearest(uint sign, ulong digits, int exponent) {
    if (RARELY((uint)exponent - 1 >= SPECIAL_FIELD - 1)) {
        digits = exponent > 0 ? 0 : shift_down(digits, 1 - exponent);
        sign |= exponent >= NAN_FROM ? NAN_WORD : exponent > 0 ? INFINITY_WORD : 0;
        exponent = 1;
    }
    return signed_by(sign, packed(digits, exponent));
}

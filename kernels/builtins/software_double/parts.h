// Takes doubles apart and puts them together, for devices that have none. Nothing in this directory may compute on a
// double: the type only carries bits.
//
// Every operation of a program becomes a copy of one of these routines, and GPUs without doubles also emulate 64-bit
// integers. So exponents are 32 bits wide, products have 32-bit factors, and what is rare shares one branch at the
// start and one at the end. Digits are pairs of words wherever they cross a branch or are shifted by a variable, since
// Intel's compiler needs up to twice the instructions to do that with a `ulong`.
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
// The digit before the point, in a double's upper word.
#define LEADING_DIGIT (1u << 20)

// The upper words of these doubles.
#define INFINITY_WORD 0x7ff00000u
#define NAN_WORD 0x7ff80000u

// Written directly inside RARELY, `||` would pass the hint on to each of its sides.
PART bool either(bool a, bool b) { return a || b; }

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

typedef struct {
    uint high, low;
} pair;

PART pair split(ulong bits) { return (pair){upper(bits), bits}; }
PART ulong joined(pair x) { return join(x.high, x.low); }
PART bool is_zero(pair x) { return (x.high | x.low) == 0; }
PART int zeros_of(pair x) { return zeros_of_word(x.high ? x.high : x.low) + (x.high ? 0 : 32); }

// The upper word of `high:low << count`, for a count from 1 to 31.
PART uint funnel(uint high, uint low, int count) { return high << count | low >> (32 - count); }

// The count must be from 0 to 63. OpenCL C takes a shift's count modulo 32.
PART pair shift_up(pair x, int count) {
    uint high = count < 32 ? x.high : x.low, low = count < 32 ? x.low : 0;
    return (pair){high << count | low >> 1 >> ~count, low << count};
}

// The count must not be negative. Whoever drops bits that aren't all zero sets the last bit, which is enough to round
// by.
PART pair shift_down(pair x, int count) {
    count = MIN(count, 63);
    uint high = count < 32 ? x.high : 0, low = count < 32 ? x.low : x.high, dropped = count < 32 ? 0 : x.low;
    dropped |= low << 1 << ~count;
    return (pair){high >> count, low >> count | high << 1 << ~count | MIN(dropped, 1u)};
}

// A magnitude of (digits / 2^52) 2^(exponent - BIAS). Unless it is zero, `digits` has its first bit at LEADING_DIGIT.
typedef struct {
    pair digits;
    int exponent;
} parts;

// Exponents that stand for special values. Each is so far out that it stays beyond the finite numbers, and on its side
// of NAN_FROM, when another is added or taken away.
#define ZERO_EXPONENT -0x4000
#define INFINITE_EXPONENT 0x4000
#define NAN_FROM 0x20000
#define NAN_EXPONENT 0x40000

PART parts normal_parts(double x) {
    pair bits = split(as_ulong(x));
    return (parts){{(bits.high & (LEADING_DIGIT - 1)) | LEADING_DIGIT, bits.low}, field_of(x)};
}

// The parts of a magnitude as they are stored, so those of a subnormal lack the leading digit.
PART parts stored_parts(pair bits) {
    uint high = MIN(bits.high, (bits.high & (LEADING_DIGIT - 1)) | LEADING_DIGIT);
    return (parts){{high, bits.low}, MAX(bits.high >> 20, 1u)};
}

PART parts finite_parts(pair bits) {
    parts stored = stored_parts(bits);
    int shift = zeros_of(stored.digits) - 11;
    return (parts){shift_up(stored.digits, shift), is_zero(bits) ? ZERO_EXPONENT : stored.exponent - shift};
}

// Whether a magnitude is a NaN's, or is infinite while `also` holds.
PART bool is_undefined(pair bits, bool also) { return (bits.high | either(bits.low, also)) > INFINITY_WORD; }

PART parts any_parts(double x) {
    pair bits = split(magnitude(x));
    parts finite = finite_parts(bits);
    int special = is_undefined(bits, false) ? NAN_EXPONENT : INFINITE_EXPONENT;
    return (parts){finite.digits, bits.high >= INFINITY_WORD ? special : finite.exponent};
}

// Rounds digits whose first is at bit 62 to nearest even, for an exponent of at least 1. The leading digit, and a
// carry, add to the exponent's field; a subnormal has neither.
PART pair packed(pair digits, int exponent) {
    uint low = digits.low + 0x1ff + (digits.low >> 10 & 1), high = digits.high + (low < digits.low);
    return (pair){((uint)(exponent - 1) << 20) + (high >> 10), funnel(high, low, 22)};
}

PART double from_words(uint sign, pair bits) { return as_double((uint2)(bits.low, bits.high | sign)); }

// The double that is nearest to such digits, for any exponent.
PART double nearest(uint sign, pair digits, int exponent) {
    if (RARELY((uint)exponent - 1 >= SPECIAL_FIELD - 1)) {
        // What overflows loses its digits too, and so rounds to zero beneath the bits that are set here.
        digits = shift_down(digits, MIN(1u - exponent, 63u));
        sign |= exponent >= NAN_FROM ? NAN_WORD : exponent > 0 ? INFINITY_WORD : 0;
        exponent = 1;
    }
    return from_words(sign, packed(digits, exponent));
}

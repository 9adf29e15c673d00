// Counts of zero bits, defined for zero too.
#pragma once
#include "types.h"

// clang's own built-ins would add a test for zero, which the hardware's instructions don't need.
uint llvm_ctlz32(uint, bool zero_is_poison) __asm("llvm.ctlz.i32");
uint llvm_cttz32(uint, bool zero_is_poison) __asm("llvm.cttz.i32");
ulong llvm_ctlz64(ulong, bool zero_is_poison) __asm("llvm.ctlz.i64");
ulong llvm_cttz64(ulong, bool zero_is_poison) __asm("llvm.cttz.i64");

#define ZEROS(U, leading, trailing)                               \
    static inline PURE int leading_zeros(U x) { return leading; } \
    static inline PURE int trailing_zeros(U x) { return trailing; }
ZEROS(uchar, llvm_ctlz32(x, false) - 24, llvm_cttz32(x | 0x100, false))
ZEROS(ushort, llvm_ctlz32(x, false) - 16, llvm_cttz32(x | 0x10000, false))
ZEROS(uint, llvm_ctlz32(x, false), llvm_cttz32(x, false))
ZEROS(ulong, llvm_ctlz64(x, false), llvm_cttz64(x, false))

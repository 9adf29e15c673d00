// What the compiler gives the built-in library beyond OpenCL C.
//
// It also translates, for scalars and vectors, the clang built-ins that become these LLVM intrinsics and
// instructions: fabs, copysign, floor, ceil, trunc, rint, roundeven, fmuladd; ctpop, ctlz, cttz, bitreverse, bswap,
// fshl, fshr, abs, smin, smax, umin, umax, the saturating add and sub; and `__atomic_*` on integers.
//
// `+`, `-` and `*` round to nearest even, one at a time: the library is compiled without contraction.
// `/` on floats becomes a call to `__vulcl_divide`, which the library defines.
#pragma once

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#define OVERLOAD __attribute__((overloadable))
#define PURE __attribute__((overloadable, const))

// Facts about the device and the build. Each becomes a constant, and the branch not taken disappears.
PURE bool __vulcl_has_float64(void); // in hardware
PURE bool __vulcl_has_software_float64(void);
PURE bool __vulcl_has_fused_fma16(void);
PURE bool __vulcl_has_fused_fma32(void);
PURE bool __vulcl_has_fused_fma64(void);
PURE bool __vulcl_has_exact_division32(void);
PURE bool __vulcl_has_exact_division64(void);
PURE bool __vulcl_has_exact_sqrt32(void);
PURE bool __vulcl_has_exact_sqrt64(void);
PURE bool __vulcl_has_close_exp2(void);
PURE bool __vulcl_has_close_roots(void); // for float
PURE bool __vulcl_has_dot_product(void);
PURE bool __vulcl_keeps_denormals32(void); // the device reports CL_FP_DENORM
PURE bool __vulcl_has_raw_extremes16(void); // NMin and NMax may compare subnormals as zeros, and return them as they are
PURE bool __vulcl_has_raw_extremes32(void);
PURE bool __vulcl_wants_correct_rounding32(void); // -cl-fp32-correctly-rounded-divide-sqrt

// Vulkan's own operations, with Vulkan's precision and undefined cases.
PURE float __vulcl_hardware_divide(float, float);
PURE double __vulcl_hardware_divide(double, double);
PURE float __vulcl_hardware_fma(float, float, float);
PURE double __vulcl_hardware_fma(double, double, double);
PURE float __vulcl_hardware_sqrt(float);
PURE double __vulcl_hardware_sqrt(double);
PURE float __vulcl_hardware_rsqrt(float);
PURE double __vulcl_hardware_rsqrt(double);
PURE float __vulcl_hardware_min(float, float); // NMin: a NaN gives the other operand
PURE double __vulcl_hardware_min(double, double);
PURE float __vulcl_hardware_max(float, float); // NMax
PURE double __vulcl_hardware_max(double, double);
PURE float __vulcl_hardware_sin(float);
PURE float __vulcl_hardware_cos(float);
PURE float __vulcl_hardware_exp2(float);
PURE float __vulcl_hardware_log2(float);
PURE uint __vulcl_hardware_mul_hi(uint, uint);
PURE int __vulcl_hardware_mul_hi(int, int);
// Of the bytes of two words, which are signed or unsigned as the name says.
PURE uint __vulcl_dot_uu(uint, uint);
PURE uint __vulcl_dot_ss(uint, uint);
PURE uint __vulcl_dot_us(uint, uint);
PURE uint __vulcl_dot_su(uint, uint);
#ifdef cl_khr_fp16
PURE half __vulcl_hardware_fma(half, half, half);
PURE half __vulcl_hardware_min(half, half);
PURE half __vulcl_hardware_max(half, half);
#endif

// The launch. A dimension must be a constant, 0 to 2. The first four are those of the Vulkan dispatch; the others
// are the hidden arguments of the same names.
PURE uint __vulcl_dispatch_global_id(uint dimension);
PURE uint __vulcl_dispatch_group_id(uint dimension);
PURE uint __vulcl_dispatch_local_id(uint dimension);
PURE uint __vulcl_dispatch_group_size(uint dimension);
PURE ulong __vulcl_global_id_base(uint dimension);
PURE ulong __vulcl_group_id_base(uint dimension);
PURE ulong __vulcl_global_offset(uint dimension);
PURE ulong __vulcl_global_size(uint dimension);
PURE ulong __vulcl_group_count(uint dimension);
PURE uint __vulcl_enqueued_group_size(uint dimension);
PURE uint __vulcl_dimensions(void);

// Flags that aren't constant order all memory.
OVERLOAD void __vulcl_barrier(cl_mem_fence_flags flags);
// Orders this work-item's accesses as the whole device sees them.
OVERLOAD void __vulcl_fence(cl_mem_fence_flags flags);

// Declares Intel's sub-group functions, which clang's table of built-ins lacks. It leaves no macro behind.
#define __DECLARE __attribute__((overloadable, convergent))

#define __SHUFFLES(T)                                         \
    __DECLARE T intel_sub_group_shuffle(T, uint);             \
    __DECLARE T intel_sub_group_shuffle_xor(T, uint);         \
    __DECLARE T intel_sub_group_shuffle_down(T, T, uint);     \
    __DECLARE T intel_sub_group_shuffle_up(T, T, uint);
#define __WIDTHS(T) __SHUFFLES(T) __SHUFFLES(T##2) __SHUFFLES(T##3) __SHUFFLES(T##4) __SHUFFLES(T##8) __SHUFFLES(T##16)
__WIDTHS(char) __WIDTHS(uchar) __WIDTHS(short) __WIDTHS(ushort) __WIDTHS(int) __WIDTHS(uint) __WIDTHS(long) __WIDTHS(ulong)
__WIDTHS(float)
#ifdef cl_khr_fp64
__WIDTHS(double)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__WIDTHS(half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif

#define __FORM(T, name) __DECLARE T name##_add(T); __DECLARE T name##_min(T); __DECLARE T name##_max(T);
#define __BROADCAST(T) __DECLARE T intel_sub_group_broadcast(T, uint);
#define __NARROW(T)                                                                           \
    __BROADCAST(T) __BROADCAST(T##2) __BROADCAST(T##3) __BROADCAST(T##4) __BROADCAST(T##8)    \
    __FORM(T, intel_sub_group_reduce) __FORM(T, intel_sub_group_scan_inclusive) __FORM(T, intel_sub_group_scan_exclusive)
__NARROW(char) __NARROW(uchar) __NARROW(short) __NARROW(ushort)

#ifdef __IMAGE_SUPPORT__
#define __IMAGES(V, read, write, from, to) __DECLARE V read(from image2d_t, int2); __DECLARE void write(to image2d_t, int2, V);
#else
#define __IMAGES(...)
#endif
#if defined __opencl_c_read_write_images && __OPENCL_C_VERSION__ >= 200
#define __READ_WRITE_IMAGES(...) __IMAGES(__VA_ARGS__, __read_write, __read_write)
#else
#define __READ_WRITE_IMAGES(...)
#endif
#define __BLOCK(T, V, read, write)                                                  \
    __DECLARE V read(const __global T *); __DECLARE void write(__global T *, V);    \
    __DECLARE V read(const __local T *); __DECLARE void write(__local T *, V);      \
    __IMAGES(V, read, write, __read_only, __write_only) __READ_WRITE_IMAGES(V, read, write)
#define __ROWS(T, suffix, n) __BLOCK(T, T##n, intel_sub_group_block_read##suffix##n, intel_sub_group_block_write##suffix##n)
#define __BLOCKS(T, suffix) __ROWS(T, suffix, ) __ROWS(T, suffix, 2) __ROWS(T, suffix, 4) __ROWS(T, suffix, 8) __ROWS(T, suffix, 16)
__BLOCKS(uint, ) __BLOCKS(uchar, _uc) __BLOCKS(ushort, _us) __BLOCKS(uint, _ui) __BLOCKS(ulong, _ul)

#undef __DECLARE
#undef __SHUFFLES
#undef __WIDTHS
#undef __FORM
#undef __BROADCAST
#undef __NARROW
#undef __IMAGES
#undef __READ_WRITE_IMAGES
#undef __BLOCK
#undef __ROWS
#undef __BLOCKS

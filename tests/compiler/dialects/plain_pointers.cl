// A pointer that names no space is generic where the source needs that, and the macros still say 1.2.
//@ requires __opencl_c_generic_address_space
//@ log changes address space of pointer; accepted
const int TABLE[] = {100, 200};

int sum(const int *pair) { return pair[0] + pair[1]; }

//@ run sums
//@   inout int 1 2 0 -> int 333 120 0
kernel void sums(global int *x)
{
    int own[] = {10, 20};
    x[0] = sum(x) + sum(own) + sum(TABLE);
    x[1] = __OPENCL_C_VERSION__;
#ifdef __opencl_c_generic_address_space
    x[2] = 1;
#endif
}

// Source from OpenCL C 1.2 that is built as 2.0, and takes a pointer without a space for a private one.
//@ requires __opencl_c_generic_address_space
//@ options -cl-std=CL2.0
//@ log changes address space of pointer; accepted
void set(private int *to, int value) { *to = value; }
void pass(int *to) { set(to, __OPENCL_C_VERSION__); }

//@ run passes
//@   out int 200
kernel void passes(global int *out)
{
    int own;
    pass(&own);
    *out = own;
}

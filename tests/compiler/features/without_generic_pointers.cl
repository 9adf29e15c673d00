// OpenCL C 3.0 that takes a pointer without a space for a private one builds on every device.
//@ options -cl-std=CL3.0
//@ run doubled
//@   inout int 21 -> int 42
void twice(private int *p) { *p *= 2; }

kernel void doubled(global int *value)
{
    int copy = *value;
    int *p = &copy;
    twice(p);
    *value = copy;
}

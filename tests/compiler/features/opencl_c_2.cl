// OpenCL C 2.0, with a last group that is partial.
//@ requires __opencl_c_subgroups
//@ options -cl-std=CL2.0
//@ run numbered 7/4
//@   out int 100 101 102 103 100 101 102
int first = 100;

void put(int *to, int value) { *to = value; }

kernel void numbered(global int *out)
{
    int (^shifted)(int) = ^(int value) { return value + first; };
    put(out + get_global_linear_id(), shifted(work_group_scan_exclusive_add(1)) + sub_group_any(0));
}

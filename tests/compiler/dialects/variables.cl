// NVIDIA's compiler takes a variable at program scope that can be written, without -cl-std.
//@ requires __opencl_c_program_scope_global_variables
//@ log warning: program scope variable must reside in constant address space
//@ run count 1
//@   out int 5
const int STEP = 2;
int counter = 3;
kernel void count(global int *out) { *out = counter += STEP; }

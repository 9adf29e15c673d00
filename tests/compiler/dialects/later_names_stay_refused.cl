// Leniency about pointers doesn't bring the built-ins of OpenCL C 2.0.
//@ error get_global_linear_id
int first(int *x) { return *x; }
kernel void index(global int *x) { *x = first(x) + get_global_linear_id(); }

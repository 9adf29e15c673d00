// Variables keep their values from one launch to the next, and are shared by a program's kernels.
//@ requires __opencl_c_program_scope_global_variables
//@ options -cl-std=CL3.0
//@ run advance 64
//@ run advance 64
//@ run show
//@   out long 138 5 128 0 2
//@ run show
//@   out long 138 5 128 0 3
struct link { int *to; char tag; };

int counts[2] = {0, 10};
global struct link second = {&counts[1], 5};
atomic_int visits = ATOMIC_VAR_INIT(0);
long untouched[1000];

kernel void advance(void)
{
    atomic_inc(to_global(second.to));
    atomic_fetch_add(&visits, 1);
}

kernel void show(global long *out)
{
    static int calls = 1;
    out[0] = counts[1];
    out[1] = second.tag;
    out[2] = atomic_load(&visits);
    out[3] = untouched[999];
    out[4] = ++calls;
}

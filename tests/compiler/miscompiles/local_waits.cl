// ANV deletes a loop that only waits for a word of local memory, so that what follows it runs too early.
// `tests/driver/devices/intel_code.rs` checks the machine code. Here the flag is set before the wait, since no device
// promises that a work-item runs while another spins.
//@ options -cl-std=CL3.0
#define PASS_ON(has_come)                                  \
    local int flag, message;                               \
    if (get_local_id(0) == 0) message = x[0], flag = x[1]; \
    barrier(CLK_LOCAL_MEM_FENCE);                          \
    while (!has_come) {}                                   \
    mem_fence(CLK_LOCAL_MEM_FENCE);                        \
    x[2 + get_local_id(0)] = message

//@ run with_atomic 4/4
//@   inout int 7 1 0*4 -> 7 1 7*4
kernel void with_atomic(global int *x)
{
    PASS_ON(atomic_load_explicit((local atomic_int *)&flag, memory_order_relaxed, memory_scope_work_group));
}

//@ run with_volatile 4/4
//@   inout int 7 1 0*4 -> 7 1 7*4
kernel void with_volatile(global int *x)
{
    PASS_ON(*(volatile local int *)&flag);
}

// ANV lets a core's own cache answer an atomic load, so that a loop may never see another group's store.
// `tests/driver/devices/intel_code.rs` checks the machine code.
//@ requires __opencl_c_atomic_scope_device
//@ options -cl-std=CL3.0
//@ run chain 2/1
//@   inout int 5 0 0 -> 5 6 7
//@ shape chain 1 OpAtomicLoad in loops
//@ shape chain no OpAtomicOr
kernel void chain(global atomic_int *links)
{
    size_t own = get_group_id(0);
    int seen;
    do seen = atomic_load_explicit(&links[own], memory_order_relaxed, memory_scope_device);
    while (seen == 0);
    atomic_store_explicit(&links[own + 1], seen + 1, memory_order_relaxed, memory_scope_device);
}

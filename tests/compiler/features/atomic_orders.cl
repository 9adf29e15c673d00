// The last group to arrive sees what all the others wrote, whichever order and fence carry it.
//@ requires __opencl_c_atomic_order_seq_cst
//@ options -cl-std=CL3.0
//@ run by_default 1024/16
//@   inout int 0 -> int 64
//@   out int 1..65
//@   out int 2080
//@ run by_fences 1024/16
//@   inout int 0 -> int 64
//@   out int 1..65
//@   out int 2080
//@ run short_forms
//@   inout uint 1 0 -> uint 9 0
//@   out uint 1 3 5 0 5 1 0 1

static void sum(global int *parts, global int *total)
{
    int all = 0;
    for (uint i = 0; i < get_num_groups(0); i++) all += parts[i];
    *total = all;
}

kernel void by_default(global atomic_int *arrived, global int *parts, global int *total)
{
    if (get_local_id(0) != 0) return;
    parts[get_group_id(0)] = get_group_id(0) + 1;
    if (atomic_fetch_add(arrived, 1) == get_num_groups(0) - 1) sum(parts, total);
}

kernel void by_fences(global atomic_int *arrived, global int *parts, global int *total)
{
    if (get_local_id(0) != 0) return;
    parts[get_group_id(0)] = get_group_id(0) + 1;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_all_devices);
    int before = atomic_fetch_add_explicit(arrived, 1, memory_order_relaxed);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
    if (before == get_num_groups(0) - 1) sum(parts, total);
}

kernel void short_forms(global atomic_uint *p, global uint *out)
{
    global atomic_flag *flag = (global atomic_flag *)(p + 1);
    uint expected = 4;
    out[0] = atomic_fetch_or(p, 2);
    out[1] = atomic_exchange_explicit(p, 5, memory_order_acq_rel);
    out[2] = atomic_load(p);
    out[3] = atomic_compare_exchange_strong(p, &expected, 7);
    out[4] = expected;
    out[5] = atomic_compare_exchange_strong_explicit(p, &expected, 7, memory_order_acquire, memory_order_relaxed);
    out[6] = atomic_flag_test_and_set(flag);
    out[7] = atomic_flag_test_and_set_explicit(flag, memory_order_acquire);
    atomic_flag_clear(flag);
    atomic_store(p, 9);
}

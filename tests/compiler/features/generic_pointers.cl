// Built-ins through generic pointers, whose space differs by work-item or is known only after inlining.
//@ requires __opencl_c_generic_address_space
//@ options -cl-std=CL3.0
//@ run by_work_item 3/3
//@   out int 1 0 0 2  0 1 0 1  0 0 1 0
//@   out float 0.5 3 7 8  0.5 4 7 8  0.5 5 7 8
//@   inout float 0*4 -> float 3 7 8 0
//@ run after_inlining 2/2
//@   inout float 1.25 2.5 -> float 1 2
//@   out float 1.25 2.5
//@ run stays_null
//@   null
//@   out int 1 1 1
//@ run counted 6/6
//@   inout int 0 -> int 3
//@   out int 3

kernel void by_work_item(global int *spaces, global float *out, global float *theirs)
{
    local float ours[4];
    float mine[4];
    int me = get_local_id(0);
    float *choices[] = {theirs, ours, mine};
    float *p = choices[me];
    vstore4((int4)(to_global(p) != 0, to_local(p) != 0, to_private(p) != 0, get_fence(p)), me, spaces);
    out[4 * me] = fract(3.5f + me, p);
    vstore2((float2)(7, 8), 0, p + 1);
    vstore3(vload3(0, p), 0, out + 4 * me + 1);
}

static float split(float *p) { return modf(*p, p); }

kernel void after_inlining(global float *values, global float *out)
{
    local float ours[2];
    int me = get_local_id(0);
    float mine = ours[me] = values[me];
    out[me] = (split(values + me) + split(ours + me) + split(&mine)) / 3 + (ours[me] + mine) / 2;
}

kernel void stays_null(global int *none, global int *out)
{
    int *choices[] = {none, (local int *)0, (private int *)0};
    for (int i = 0; i < 3; i++) out[i] = choices[(i + get_global_id(0)) % 3] == 0;
}

kernel void counted(global atomic_int *theirs, global int *out)
{
    local atomic_int ours;
    if (get_local_id(0) == 0) atomic_init(&ours, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_int *counter = get_local_id(0) % 2 ? (atomic_int *)theirs : &ours;
    int seen = atomic_load(counter);
    for (int tries = 0; tries < 100 && !atomic_compare_exchange_weak(counter, &seen, seen + 1); tries++) {}
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) *out = atomic_load(&ours);
}

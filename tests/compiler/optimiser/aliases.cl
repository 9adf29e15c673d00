// What the optimiser may do with buffers that are apart, and what it must not do with any others.

// The sum stays in a register.
//@ run accumulate 2
//@   inout int 1 2 -> int 11 12
//@   in int 0..5
//@   value int 5
//@ shape accumulate no stores in loops
//@ shape accumulate >=1 stores in loops with --variant general
kernel void accumulate(global int *sums, global const int *terms, int count)
{
    for (int i = 0; i < count; i++) sums[get_global_id(0)] += terms[i];
}

// Another work-item writes the buffer between the two reads, which `restrict` doesn't rule out.
//@ run across_a_barrier 4/4
//@   inout int 1 2 3 4 -> int 40 10 20 30
//@   out int 41 12 23 34
kernel void across_a_barrier(global int *restrict shared, global int *restrict out)
{
    int me = get_local_id(0), before = shared[me];
    barrier(CLK_GLOBAL_MEM_FENCE);
    shared[(me + 1) % 4] = 10 * before;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[me] = before + shared[me];
}

// Each work-item stores one lane, and must leave the others' alone.
//@ run one_lane_each 4/4
//@   out int 1 2 3 4
//@ shape one_lane_each no loads
kernel void one_lane_each(global int4 *out)
{
    switch (get_global_id(0)) {
    case 0: out->x = 1; break;
    case 1: out->y = 2; break;
    case 2: out->z = 3; break;
    default: out->w = 4;
    }
}

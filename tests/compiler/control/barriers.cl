// The condition of a loop with barriers lives in a local argument.
//@ run counter 6/1
//@   out uint 5*6
//@   local 1024
//@   value uint 5
//@ run counter 512/256
//@   out uint 7*512
//@   local 1024
//@   value uint 7
kernel void counter(global uint *iterations, local uint *shared, uint limit)
{
    uint mine = 0;
    if (get_local_id(0) == 0) shared[255] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (shared[255] < limit) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) shared[255]++;
        mine++;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    iterations[get_global_id(0)] = mine;
}

// Work-items leave a loop on different iterations and by different ways, and must all meet at the barrier after it.
//@ run after_a_loop 128/128
//@   out int 127..-1:-1
//@   value int 1000
kernel void after_a_loop(global int *out, int limit)
{
    local int steps[128];
    int me = get_local_id(0), i = 0;
    for (;; i++) {
        if (i == limit) return;
        if (me % 2 == 0 && i == me) break;
        if (i + 1 == me && me % 2) {
            i++;
            break;
        }
    }
    steps[me] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = steps[127 - me];
}

// A return that nobody takes keeps the barrier from post-dominating the divergent branch before it.
//@ run past_a_return 128/128
//@   out int (2 1)*64
//@   value int 0
kernel void past_a_return(global int *out, int leave)
{
    local int marks[128];
    int me = get_local_id(0);
    if (me % 2) {
        marks[me] = 2;
        if (leave) return;
    } else {
        marks[me] = 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = marks[127 - me];
}

// Twenty rotations by one, through global memory.
//@ run through_global 256/256
//@   inout int 0..256 -> int 20..256 0..20
//@   value int 20
kernel void through_global(global int *ring, int steps)
{
    for (int step = 0; step < steps; step++) {
        int next = ring[(get_local_id(0) + 1) % get_local_size(0)];
        barrier(CLK_GLOBAL_MEM_FENCE);
        ring[get_local_id(0)] = next;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

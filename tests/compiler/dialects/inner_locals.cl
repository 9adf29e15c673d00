// Local variables below a kernel's top scope, which NVIDIA's compiler takes. Each is the group's, and is its own.
//@ options -DSIZE=4
//@ log can only be declared in the outermost scope of a kernel function; accepted
#define TILE(name) local int name[SIZE]
typedef struct { int tile; } Holder;

//@ run nested 8/4
//@   inout int 0..8 -> int 126 115 104 93 170 159 148 137
kernel void nested(global int *x)
{
    int me = get_local_id(0), value = x[get_global_id(0)];
    if (get_local_size(0) == SIZE) {
        TILE(tile);
        volatile local int first, unused[2] __attribute__((aligned(64)));
        Holder holder = {.tile = 0};
        tile[me] = value;
        if (me == 0) first = sizeof tile + sizeof "tile}";
        {
            TILE(tile);
            tile[me] = 10 * value;
            barrier(CLK_LOCAL_MEM_FENCE);
            holder.tile = tile[3 - me];
        }
#pragma unroll SIZE
        for (int i = 0; i < SIZE; i++) holder.tile += i == 3 - me ? tile[i] : 0;
        value = holder.tile + first + 71 + (size_t)unused % 64;
    }
    x[get_global_id(0)] = value;
}

int from_first(int value)
{
    local int shared;
    constant int offsets[] = {100, 200};
    if (get_local_id(0) == 0) shared = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return shared + offsets[get_group_id(0)];
}

//@ run in_function 4/2
//@   inout int 1..5 -> int 101 101 203 203
kernel void in_function(global int *x) { x[get_global_id(0)] = from_first(x[get_global_id(0)]); }

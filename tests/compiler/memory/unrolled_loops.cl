// Loops that are unrolled, with or without a predicate for each iteration. Trip counts lie on both sides of 8 and 16,
// an iteration that is switched off must leave no trace, and the values after a loop are those of its last iteration.

//@ run rows 6
//@   in int 0 0 1 8 16 25 42
//@   in int 41..-1:-1
//@   in int 0..42
//@   out int 0 41 259 236 189 136
//@   out int -1 41 34 26 17 0
//@ shape rows 16 loads in loops
//@ shape rows no store in loops
kernel void rows(global const int *starts, global const int *columns, global const int *x, global int *sums,
                 global int *last)
{
    int row = get_global_id(0), sum = 0, value = -1;
    for (int k = starts[row], end = starts[row + 1]; k < end; k++) value = x[columns[k]], sum += value;
    sums[row] = sum, last[row] = value;
}

// The order of the iterations shows in the digits.
//@ run strided 2
//@   in uint 1..10 1..10
//@   value uint 17
//@   out ulong 135792468 24681357
//@   out uint 18 17
//@ shape strided 8 loads in loops
//@ shape strided 1 OpLoopMerge
kernel void strided(global const uint *x, uint n, global ulong *digits, global uint *ends)
{
    ulong number = 0;
    uint i = get_global_id(0);
    for (; i < n; i += get_global_size(0)) number = 10 * number + x[i];
    digits[get_global_id(0)] = number, ends[get_global_id(0)] = i;
}

//@ run counts 4/4
//@   in uint (0 1 1 2 2 2)*6 3
//@   value uint 37
//@   out uint 6 12 18 1
//@ shape counts 8 OpAtomicIAdd in loops
//@ shape counts no OpControlBarrier in loops
kernel void counts(global const uint *x, uint n, global uint *bins)
{
    local uint own[4];
    own[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(own + x[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    bins[get_local_id(0)] = own[get_local_id(0)];
}

// Each iteration loads what the one before it stored.
//@ run prefix 1
//@   inout int 1*12 -> 1..13
//@   value int 1
//@ shape prefix 1 store in loops
kernel void prefix(global int *x, int stride)
{
    for (int i = stride; i < 12; i += stride) x[i] += x[i - stride];
}

// Two carried values change places in each iteration.
//@ run swapping 3
//@   in int 1..11
//@   value int 1
//@   out int 20 16 20 25 30 25
kernel void swapping(global const int *x, int stride, global int2 *out)
{
    int a = 0, b = 0;
    for (int i = 0; i < 8 + (int)get_global_id(0); i += stride) {
        int sum = b + x[i];
        b = a, a = sum;
    }
    out[get_global_id(0)] = get_global_id(0) == 1 ? (int2)(b, a) : (int2)(a, b);
}

//@ run columns 5
//@   in int 0..100
//@   value int 5
//@   out int 0 34 156 366 664
//@ shape columns 8 loads in loop 1
//@ shape columns 1 load in loop 2
kernel void columns(global const int *x, int width, global int *sums)
{
    int column = get_global_id(0), sum = 0;
    for (int row = 0; row < 4 * column; row++) sum += x[row * width + column];
    sums[column] = sum;
}

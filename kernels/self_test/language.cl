// Kernels that drivers have got wrong. `vulcl doctor --report` compares each with the host.

// Every width of integer, each from two 64-bit numbers.
kernel void integers(global const ulong *in, global ulong *out)
{
    size_t i = get_global_id(0);
    ulong a = in[2 * i], b = in[2 * i + 1], divisor = (b >> (a & 63)) | 1;
    out += 6 * i;
    out[0] = a * b + mul_hi(a, b);
    out[1] = a / divisor + a % divisor;
    out[2] = (ulong)((long)a >> (b & 63)) ^ rotate(a, b) ^ clz(divisor) ^ popcount(a);
    out[3] = (uint)((int)a / (int)((uint)b >> 17 | 1)) + (uint)((int)a % (int)((uint)b >> 9 | 1));
    out[4] = (ushort)add_sat((short)a, (short)b) + (ushort)((short)a * (short)b);
    out[5] = (uchar)sub_sat((char)a, (char)b) + (uchar)((char)a >> (b & 7));
}

// Neighbours store bytes and shorts of one word at the same time, in local memory and in global.
kernel void narrow_stores(global uchar *bytes, global ushort *shorts)
{
    local uchar shared[64];
    size_t i = get_global_id(0), own = get_local_id(0);
    shared[own] = i * 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    bytes[i] = shared[63 - own];
    shorts[i] = i * 257;
}

// Prefix sums within each group, in a loop whose condition lives in local memory.
kernel void barrier_loop(global uint *numbers)
{
    local uint sums[1024], reach;
    uint own = get_local_id(0);
    sums[own] = numbers[get_global_id(0)];
    if (own == 0) reach = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    // The count of iterations ends it even where it is miscompiled. Mesa would unroll a count of up to 32.
    for (uint iterations = 0; reach < get_local_size(0) && iterations < 100; iterations++) {
        uint earlier = own >= reach ? sums[own - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[own] += earlier;
        if (own == 0) reach *= 2;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    numbers[get_global_id(0)] = sums[own];
}

constant uint primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

// Pointers that differ between the lanes of a thread, a constant table, and a private array too large for registers.
kernel void pointers(global const uint *even, global const uint *odd, global uint *out)
{
    size_t i = get_global_id(0);
    uint table[200];
    for (uint k = 0; k < 200; k++)
        table[(k + i) % 200] = k;
    global const uint *from = even[i] % 3 ? even : odd;
    out[i] = from[i] * primes[odd[i] % 8] + table[even[i] % 200];
}

kernel void atomics(global const uint *in, global uint *bins)
{
    local uint counts[16];
    uint own = get_local_id(0), number = in[get_global_id(0)];
    if (own < 16) counts[own] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&counts[number % 16]);
    atomic_max(&bins[16], number);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < 16) atomic_add(&bins[own], counts[own]);
}

kernel void add(global uchar *to, global const uchar *from)
{
    to[get_global_id(0)] += from[get_global_id(0)];
}

// Each node is the address of the next.
kernel void follow(global const uintptr_t *node, global uint *count)
{
    for (; node && *count < 1000; node = (global const uintptr_t *)*node)
        ++*count;
}

// Pointers whose buffer is known only while the kernel runs. Without device addresses, each has to be looked up.

// Two pointers change places in every iteration.
//@ run ping_pong 4/4
//@   inout int 1 2 3 4 -> int 5 6 3 4
//@   inout int 0*4 -> int 7 4 5 6
//@   value int 3
kernel void ping_pong(global int *a, global int *b, int iterations)
{
    int me = get_local_id(0);
    for (int iteration = 0; iteration < iterations; iteration++) {
        b[me] = a[(me + 1) % 4] + 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        global int *other = a;
        a = b, b = other;
    }
}

// Bytes, vectors and atomics through a table of pointers, one of which is null.
//@ run table 4/4
//@   inout uint 10 0 1 2 -> uint 11 0x0700 3 2
//@   null
//@   inout uint 20 0 3 4 -> uint 22 0x07070000 7 4
kernel void table(global uint *a, global uint *absent, global uint *b)
{
    global uint *choices[] = {absent, a, b, b};
    int me = get_local_id(0);
    global uint *p = choices[me];
    if (!p) return;
    atomic_inc(p);
    ((global uchar *)p)[4 + me] = 7;
    if (me == 3) return;
    uint2 pair = ((global uint2 *)p)[1];
    p[2] = pair.x + pair.y;
}

// A pointer into a constant argument or into the program's own table.
//@ run constants 2
//@   out int 6 50
//@   in int 5 6
constant int OWN[] = {40, 50};

kernel void constants(global int *out, constant int *given)
{
    out[get_global_id(0)] = (get_global_id(0) ? OWN : given)[1];
}

// A pointer that walks to the end of its buffer, where the next may begin, and comes back.
//@ run from_the_end 2
//@   out short 4 8
//@   in short 1 2 3 4
//@   in short 5 6 7 8
//@   value int 4
kernel void from_the_end(global short *out, global const short *a, global const short *b, int length)
{
    global const short *p = get_global_id(0) ? b : a;
    while (length--) p++;
    out[get_global_id(0)] = p[-1];
}

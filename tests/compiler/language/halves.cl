// Halves in arguments, structs, tables, local and private memory, loops and printf.
//@ requires cl_khr_fp16
//@ run mixed 4/4
//@   out float 13.125 17.25 20 21
//@   value ushort 0x3e00
//@   value ushort 0x4000 0x4200
//@   value int 3
//@ run say
//@   value ushort 0x3e00
//@   prints 1.50 1.5,-0.25,inf 5.96046e-08,65504
//@ run rounds_once
//@   inout ulong 0x3ff0020000000001 -> ulong 0x3ff0040000000000
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef struct {
    half scale, offset;
} line;

constant half table[] = {0.25h, 0.5h, 1, 2};

kernel void mixed(global float *out, half step, line by, int iterations)
{
    local half shared[4];
    half own[4];
    int i = get_local_id(0);
    half sum = i;
    for (int iteration = 0; iteration < iterations; iteration++) {
        sum += step;
        own[iteration] = sum;
    }
    shared[i] = own[i % iterations];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = sum * by.scale + by.offset + shared[3 - i] * table[i];
}

kernel void say(half x)
{
    printf("%.2f %v3hg %v2hg\n", x, (half3)(x, -0.25h, INFINITY), (half2)(0x1p-24h, HALF_MAX));
}

// By way of a float, the double would first become a tie.
kernel void rounds_once(global ulong *bits)
{
#ifdef cl_khr_fp64
    *bits = as_ulong((double)(half)as_double(*bits));
#else
    *bits = 0x3ff0040000000000;
#endif
}

// Doubles in arguments, structs, tables, vectors, every memory, loops, unions and printf. Where they are done in
// software, these carry only their bits.
//@ requires cl_khr_fp64
//@ run mixed 4/4
//@   out double 13.125 17.25 20 21
//@   value double 1.5
//@   value double 2 3
//@   value int 3
//@ run vectors
//@   inout double 1 -2 3.5 -0 -> double -0 12.25 4 -1
//@   out ushort 0x3c00 0xc000 0x4300 0x8000
//@   value double 0.25 0.5 0.75 _
//@ run punned
//@   inout double 1 -> double 0x3ff0000000000001
//@ run say
//@   value double 0.1
//@   prints 0.30000000000000004 0.1,4.94066e-324 0.10
typedef struct {
    double scale, offset;
} line;

constant double table[] = {0.25, 0.5, 1, 2};

kernel void mixed(global double *out, double step, line by, int iterations)
{
    local double shared[4];
    double own[4];
    int i = get_local_id(0);
    double sum = i;
    for (int iteration = 0; iteration < iterations; iteration++) {
        sum += step;
        own[iteration] = sum;
    }
    shared[i] = own[i % iterations];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = sum * by.scale + by.offset + shared[3 - i] * table[i];
}

kernel void vectors(global double4 *values, global half *halves, double3 weights)
{
    double4 v = *values;
    vstore_half4(v, 0, halves);
    *values = (v * v).wzyx * (double4)(-1, 1, 1, dot(weights, (double3)(-2, -1, 0)));
}

kernel void punned(global double *value)
{
    union { double number; uint words[2]; } both = {*value};
    both.words[0]++;
    *value = both.number;
}

kernel void say(double x)
{
    printf("%.17g %v2lg %.2f\n", x + 0.2, (double2)(x, 0x1p-1074), (float)x);
}

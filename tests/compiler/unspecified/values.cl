// Each value is unspecified, and no more: a mask still bounds it, and the work-item goes on. Every work-item counts in
// one of 16 bins, so the bins sum to the number of work-items.
//@ options -w
int quotient(int a, int b) { return a / b; }
int truncated(float x) { return x; }

#define COUNT(value) \
    if (i < 16) bins[i] = 0; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    atomic_inc(&bins[(value) & 15]); \
    barrier(CLK_LOCAL_MEM_FENCE); \
    if (i == 0) *out++ = sum(bins); \
    barrier(CLK_LOCAL_MEM_FENCE);

int sum(local int *bins)
{
    int all = 0;
    for (int bin = 0; bin < 16; bin++) all += bins[bin];
    return all;
}

//@ run division 32/32
//@   out int 32*15
//@   value int 0
//@   value int -1
kernel void division(global int *out, int zero, int minus_one)
{
    local int bins[16];
    int i = get_local_id(0), least = INT_MIN;
    COUNT(i / 0) COUNT(i % 0) COUNT((uint)i / 0) COUNT((ulong)i % 0) COUNT(5 / 0)
    COUNT(INT_MIN / -1) COUNT(least / -1) COUNT(least % -1) COUNT(quotient(i, 0))
    COUNT(i / zero) COUNT((long)i % zero) COUNT(least / minus_one) COUNT((LONG_MIN + i) % minus_one)
    COUNT(((char2)(i) / (char2)(0, 1)).x)
    COUNT(i % 0 < 3 ? 1 : 2)
}

//@ run conversions 32/32
//@   out int 32*9
//@   value float 1e30
kernel void conversions(global int *out, float huge)
{
    local int bins[16];
    int i = get_local_id(0);
    COUNT((int)1e30f) COUNT(truncated(NAN)) COUNT(convert_uint(-INFINITY)) COUNT(convert_uchar(1000.0f))
    COUNT((long)huge) COUNT(convert_int4_rtp((float4)(1e30f)).y) COUNT(as_int(sin(INFINITY)))
    COUNT(as_int4((int3)(i)).w) COUNT(__builtin_clz(quotient(0, 1)))
}

// A zero in one lane spoils no other, and -1 is a divisor like any other.
//@ run other_lanes
//@   inout int 7 8 9 -10 -> 7 _ -9 -2
//@   inout int 7 8 9 -10 -> 0 _ 0 -2
//@   in int 1 0 -1 4
kernel void other_lanes(global int4 *quotients, global int4 *remainders, global const int4 *divisors)
{
    *quotients /= (int4)(1, 0, -1, 4);
    *remainders %= *divisors;
}

// Dividing by a number doesn't show that it isn't zero.
//@ run later_test
//@   out int _ 1
//@   value int 0
kernel void later_test(global int *out, int divisor)
{
    out[0] = 100 / divisor;
    out[1] = divisor == 0;
}

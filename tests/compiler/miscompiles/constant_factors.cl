// ANV rounds the product of two constants before it adds. (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and a float drops the
// last term. `tests/driver/devices/intel_code.rs` checks the machine code of these kernels.
#define FACTOR 0x1.001p0f

//@ run literal
//@   inout float -1 -> 0x3a000400
kernel void literal(global float *sum) { *sum = fma(FACTOR, FACTOR, *sum); }

//@ run lanes
//@   inout float -1 -1 -> 0x3a000400 -1
kernel void lanes(global float2 *sum) { *sum = fma((float2)(FACTOR, sum->y + 1), FACTOR, *sum); }

// In the others only the Vulkan driver knows the factors.
//@ run group_size 4/4
//@   inout float -1*4 -> 0x3a000400*4
kernel void group_size(global float *sums)
{
    float factor = 1 + get_local_size(0) * 0x1p-14f;
    sums[get_global_id(0)] = fma(factor, factor, sums[get_global_id(0)]);
}

//@ run chosen 4/4
//@   inout float -1*4 -> 0x3a000400*4
//@   value float 7
kernel void chosen(global float *sums, float other)
{
    float factor = get_local_size(0) == 4 ? FACTOR : other;
    sums[get_global_id(0)] = fma(factor, factor, sums[get_global_id(0)]);
}

//@ run stored 4/4
//@   inout float -1*4 -> 0x3a000400*4
kernel void stored(global float *sums)
{
    global float *sum = sums + get_global_id(0);
    float addend = *sum;
    *sum = FACTOR;
    float factor = sum[get_local_size(0) - 4];
    *sum = fma(factor, factor, addend);
}

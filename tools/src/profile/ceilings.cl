// The kernels that measure a device's ceilings. `ceilings.rs` knows what each work-item does.

// Devices differ in the width and the mix of accesses that suit them best.
kernel void scale_words(global float *to, global const float *from, int unused) {
    to[get_global_id(0)] = 2 * from[get_global_id(0)];
}

kernel void scale_vectors(global float4 *to, global const float4 *from, int unused) {
    to[get_global_id(0)] = 2 * from[get_global_id(0)];
}

kernel void read_vectors(global float *to, global const float4 *from, int unused) {
    size_t i = get_global_id(0), step = get_global_size(0);
    float4 sum = from[i] + from[i + step] + from[i + 2 * step] + from[i + 3 * step];
    if (sum.x + sum.y + sum.z + sum.w < 0) *to = 1;
}

#define MULTIPLY_ADD(T)                                                                           \
    kernel void multiply_add_##T(global float *to, global const float *from, int rounds) {        \
        T factor = *from, addend = from[1];                                                       \
        T##8 x = (T##8)(0, 1, 2, 3, 4, 5, 6, 7) + get_global_id(0);                               \
        for (int round = 0; round < rounds; round++) {                                            \
            x = x * factor + addend, x = x * factor + addend;                                     \
            x = x * factor + addend, x = x * factor + addend;                                     \
        }                                                                                         \
        if (x.s0 + x.s1 + x.s2 + x.s3 + x.s4 + x.s5 + x.s6 + x.s7 < 0) *to = 1;                   \
    }

MULTIPLY_ADD(float)
#ifdef cl_khr_fp64
MULTIPLY_ADD(double)
#endif

kernel void functions(global float *to, global const float *from, int rounds) {
    float2 x = *from + (float2)(1, 2) / (1 + get_global_id(0));
    for (int round = 0; round < rounds; round++) x = log(1 + exp(sin(x)));
    if (x.x + x.y < 0) *to = 1;
}

kernel void read_local(global float *to, global const float *from, int rounds) {
    local float tile[1024 + 8];
    for (int i = get_local_id(0); i < 1024 + 8; i += get_local_size(0)) tile[i] = from[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 sum = 0;
    for (uint round = 0; round < rounds; round++) {
        local float *row = tile + (get_local_id(0) + 9 * round) % 1024;
        sum += vload4(0, row) * vload4(1, row);
    }
    if (sum.x + sum.y + sum.z + sum.w < 0) *to = 1;
}

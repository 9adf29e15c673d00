// Each kernel runs with 4,096 work-items in groups of 64, and n = 32. Its comment has a launch's bytes read, its bytes
// written and its operations, worked out from the source.
#define KERNEL(name) kernel void name(global float *out, global const float *in, int n)
#define ID get_global_id(0)
#define ME get_local_id(0)

// 4096*8 4096*4 4096*2
KERNEL(triad) { out[ID] = in[ID] + 3 * in[ID + 4096]; }

// 4096*32*8 4096*4 4096*32*2
KERNEL(product) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += in[ID / 64 * n + k] * in[k * 64 + ME];
    out[ID] = sum;
}

// 4094*12 4094*4 4094*3
KERNEL(stencil) {
    if (ID > 0 && ID < 4095) out[ID] = (in[ID - 1] + in[ID] + in[ID + 1]) / 3;
}

// 4096*4 64*4 64*63
KERNEL(reduction) {
    local float sums[64];
    sums[ME] = in[ID];
    for (int step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ME < step) sums[ME] += sums[ME + step];
    }
    if (ME == 0) out[get_group_id(0)] = sums[0];
}

// 4096*4 4096*4 0
KERNEL(transpose) {
    out[ID] = in[ME * 1024 + ID / 64]; // a stride
}

// 4096*28 4096*16 4096*13
KERNEL(vectors) {
    float4 wide = ((global const float4 *)in)[ID];
    float3 narrow = vload3(ID, in);
    vstore4(fma(wide, wide, dot(narrow, narrow)), ID, out);
}

// 4096*4 4096*4 4096*6
KERNEL(functions) {
    float x = in[ID];
    out[ID] = sin(x) * exp(x) + sqrt(x) / n;
}

// 4096*5 4096*4 0
KERNEL(histogram) { atomic_inc((global int *)out + ((global const uchar *)in)[ID] % 16); }

// 4096*24 4096*20 4096
KERNEL(structs) {
    typedef struct { float values[5]; } Five;
    ((global Five *)out)[ID] = ((global const Five *)in)[ID];
    if (((global const float4 *)in)[ID].z * 2 < -1) out[0] = 0;
}

// 64*2016*4 4096*4 64*2016
KERNEL(triangle) {
    float sum = 0;
    for (int k = 0; k < ME; k++) sum += in[k]; // a divergent branch
    out[ID] = sum;
}

// 4096*4 4096*4 4096*2
KERNEL(copies) {
    local float tile[64];
    event_t event = async_work_group_copy(tile, in + 64 * get_group_id(0), 64, 0);
    wait_group_events(1, &event);
    float window[4] = {1, 2, 3, 4};
    out[ID] = mad(tile[63 - ME], window[ME % 4], 1);
}

// 4096*4 4096*4 4096*2
KERNEL(doubles) { out[ID] = in[ID] * 0.1 + 0.2; }

// The kernels of tools/benchmarks/hpc.c, written as an HPC programmer would, for no driver in particular.

kernel void triad(global float *a, global const float *b, global const float *c) {
    size_t i = get_global_id(0);
    a[i] = b[i] + 0.4f * c[i];
}

kernel void reduce(global float *partial, global const float4 *x, uint n, local float *tile) {
    float4 sum = 0;
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) sum += x[i];
    uint me = get_local_id(0);
    tile[me] = sum.x + sum.y + sum.z + sum.w;
    for (uint half_size = get_local_size(0) / 2; half_size; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < half_size) tile[me] += tile[me + half_size];
    }
    if (me == 0) partial[get_group_id(0)] = tile[0];
}

// 64 x 64 tiles of C, 4 x 4 values a work-item.
kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void sgemm(global float *c, global const float *a, global const float *b, int n) {
    local float ta[16][65], tb[16][64];
    int x = get_local_id(0), y = get_local_id(1), col = get_group_id(0) * 64, row = get_group_id(1) * 64;
    float acc[4][4] = {{0}};
    for (int k0 = 0; k0 < n; k0 += 16) {
        for (int i = 0; i < 4; i++) {
            ta[x][y + 16 * i] = a[(row + y + 16 * i) * n + k0 + x];
            tb[y][x + 16 * i] = b[(k0 + y) * n + col + x + 16 * i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) acc[i][j] += ta[k][y + 16 * i] * tb[k][x + 16 * j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(row + y + 16 * i) * n + col + x + 16 * j] = acc[i][j];
}

kernel void nbody(global float4 *force, global const float4 *body, int n, local float4 *tile) {
    float4 self = body[get_global_id(0)];
    float3 sum = 0;
    int width = get_local_size(0);
    for (int base = 0; base < n; base += width) {
        tile[get_local_id(0)] = body[base + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < width; j++) {
            float3 d = tile[j].xyz - self.xyz;
            float r = rsqrt(dot(d, d) + 0.01f);
            sum += d * (tile[j].w * r * r * r);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    force[get_global_id(0)] = (float4)(sum, 0);
}

#ifdef cl_khr_fp64
kernel void stencil(global double *next, global const double *u, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1) next[i] = 0.25 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n]);
}
#endif

kernel void histogram(global uint *bins, global const uint *x, uint n) {
    local uint mine[256];
    mine[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&mine[x[i] & 255]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[get_local_id(0)], mine[get_local_id(0)]);
}

kernel void spmv(global float *y, global const float *value, global const int *column,
                 global const int *row_start, global const float *x) {
    int row = get_global_id(0);
    float sum = 0;
    for (int k = row_start[row]; k < row_start[row + 1]; k++) sum += value[k] * x[column[k]];
    y[row] = sum;
}

// Full-precision math built-ins.
kernel void special(global float *y, global const float *x) {
    size_t i = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < 8; k++) {
        float v = x[i] + k * 0.375f;
        sum += sin(v) * exp(-v) + log(1.5f + v) / sqrt(2 + v) + pow(1 + v, 0.3f + v);
    }
    y[i] = sum;
}

// The kernels of tools/benchmarks/plain.c, as scientists write them: no `restrict`, sums kept in global memory, and
// sizes passed as arguments. HINTED adds what only the launch makes true: its buffers are distinct, and its numbers
// are these. FULL then chooses between the two sizes of problem.

#ifdef HINTED
#define DISTINCT restrict
#define KNOWN(assignments) assignments
#else
#define DISTINCT
#define KNOWN(assignments)
#endif

kernel void product(global float *DISTINCT c, global float *DISTINCT a, global float *DISTINCT b, float alpha, int n) {
    KNOWN(n = FULL ? 2048 : 256);
    int j = get_global_id(0), i = get_global_id(1);
    for (int p = 0; p < n; p++) c[i * n + j] += alpha * a[i * n + p] * b[p * n + j];
}

kernel void transposed_product(global float *DISTINCT y, global float *DISTINCT a, global float *DISTINCT x, int n) {
    KNOWN(n = FULL ? 8192 : 2048);
    int j = get_global_id(0);
    if (j < n)
        for (int i = 0; i < n; i++) y[j] += a[i * n + j] * x[i];
}

kernel void forces(global float4 *DISTINCT force, global float4 *DISTINCT at, int neighbours) {
    KNOWN(neighbours = 9);
    local float4 other[128];
    int i = get_global_id(0), me = get_local_id(0);
    for (int box = 0; box < neighbours; box++) {
        other[me] = at[(get_group_id(0) + box) % get_num_groups(0) * 128 + me];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < 128; j++) {
            float dx = at[i].x - other[j].x, dy = at[i].y - other[j].y, dz = at[i].z - other[j].z;
            float weight = other[j].w * exp(-(dx * dx + dy * dy + dz * dz));
            force[i].x += weight * dx, force[i].y += weight * dy, force[i].z += weight * dz, force[i].w += weight;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

kernel void filter(global float *DISTINCT out, global float *DISTINCT in, global float *DISTINCT weights, int n,
                   int radius) {
    KNOWN(n = FULL ? 4096 : 512; radius = 2);
    int x = get_global_id(0), y = get_global_id(1);
    if (x < radius || y < radius || x >= n - radius || y >= n - radius) return;
    float sum = 0;
    for (int v = -radius; v <= radius; v++)
        for (int u = -radius; u <= radius; u++)
            sum += in[(y + v) * n + x + u] * weights[(v + radius) * (2 * radius + 1) + u + radius];
    out[y * n + x] = sum;
}

kernel void shift_4d(global float *DISTINCT out, global float *DISTINCT in, long nx, long ny, long nz) {
    KNOWN(nx = 100; ny = 60; nz = 30);
    long i = get_global_id(0), x = i % nx, y = i / nx % ny, z = i / (nx * ny) % nz, t = i / (nx * ny * nz);
    out[i] = in[((t * nz + (z + 1) % nz) * ny + (y + 1) % ny) * nx + (x + 1) % nx];
}

typedef struct { float step, stiffness, friction; } Model;
typedef struct { float x, v; } State;

kernel void oscillators(global State *DISTINCT state, global float *DISTINCT drive, global Model *DISTINCT model,
                        int steps) {
    KNOWN(steps = 200);
    int i = get_global_id(0);
    for (int t = 0; t < steps; t++) {
        state[i].v += model->step * (drive[i] - model->stiffness * state[i].x - model->friction * state[i].v);
        state[i].x += model->step * state[i].v;
    }
}

kernel void nearest_centre(global float *DISTINCT least, global float *DISTINCT point, global float *DISTINCT centre,
                           int n, int dims, int centres) {
    KNOWN(n = FULL ? 1 << 22 : 1 << 16; dims = 6; centres = 24);
    int i = get_global_id(0);
    least[i] = INFINITY;
    for (int c = 0; c < centres; c++) {
        float square = 0;
        for (int d = 0; d < dims; d++)
            square += (point[d * n + i] - centre[c * dims + d]) * (point[d * n + i] - centre[c * dims + d]);
        if (square < least[i]) least[i] = square;
    }
}

#ifdef cl_khr_fp64
kernel void fourier_f64(global double2 *DISTINCT out, global float *DISTINCT sample, int terms) {
    KNOWN(terms = 32);
    int i = get_global_id(0);
    for (int t = 0; t < terms; t++) {
        double angle = -2 * M_PI * (i % 512) * t / 512;
        out[i] += (double)sample[t] * (double2)(cos(angle), sin(angle));
    }
}
#endif

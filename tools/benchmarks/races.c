/* Times small kernels without races, to compare race detectors. Run it under `vulcl run --races`, and under
 * `oclgrind --data-races`. Each row has the microseconds of a launch. Usage: races */
#include "bench.h"

static const char source[] =
    "#define X get_global_id(0)\n"
    "#define Y get_global_id(1)\n"
    "#define N get_global_size(0)\n"
    "kernel void triad(global float *out, global const float *in) { out[X] = in[X] + 2 * in[N - 1 - X]; }\n"
    "kernel void stencil(global float *out, global const float *in) {\n"
    "    size_t i = Y * N + X;\n"
    "    if (X > 0 && Y > 0 && X < N - 1 && Y < N - 1) out[i] = (in[i - 1] + in[i + 1] + in[i - N] + in[i + N]) / 4;\n"
    "}\n"
    "kernel void reduction(global float *out, global const float *in) {\n"
    "    local float sums[256];\n"
    "    size_t me = get_local_id(0);\n"
    "    sums[me] = in[X];\n"
    "    for (size_t step = 128; step > 0; step /= 2) {\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        if (me < step) sums[me] += sums[me + step];\n"
    "    }\n"
    "    if (me == 0) out[get_group_id(0)] = sums[0];\n"
    "}\n"
    "kernel void histogram(global int *out, global const float *in) { atomic_inc(out + (int)in[X] % 256); }\n"
    "kernel void sgemm(global float *out, global const float *in) {\n"
    "    local float a[16][16], b[16][16];\n"
    "    size_t x = get_local_id(0), y = get_local_id(1);\n"
    "    float sum = 0;\n"
    "    for (size_t tile = 0; tile < N; tile += 16) {\n"
    "        a[y][x] = in[Y * N + tile + x], b[y][x] = in[(tile + y) * N + X];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        for (int k = 0; k < 16; k++) sum += a[y][k] * b[k][x];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "    out[Y * N + X] = sum;\n"
    "}\n";

int main(void) {
    enum { ITEMS = 1 << 16 };
    static float numbers[ITEMS];
    static const struct { const char *name; size_t global[2], group[2]; } rows[] = {
        {"triad", {ITEMS, 1}, {256, 1}},     {"stencil", {256, 256}, {16, 16}}, {"reduction", {ITEMS, 1}, {256, 1}},
        {"histogram", {ITEMS, 1}, {256, 1}}, {"sgemm", {64, 64}, {16, 16}},
    };
    for (size_t i = 0; i < ITEMS; i++) numbers[i] = i % 1009;
    open_device();
    cl_mem out = buffer(sizeof numbers, numbers), in = buffer(sizeof numbers, numbers);
    cl_program program = build(source, "");
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        struct launch work = {.kernel = kernel_of(program, rows[row].name)};
        memcpy(work.global, rows[row].global, sizeof work.global);
        memcpy(work.group, rows[row].group, sizeof work.group);
        ARG(work.kernel, 0, out);
        ARG(work.kernel, 1, in);
        printf("races/%s %.2f\n", rows[row].name, timed(enqueue_launch, &work, 1));
    }
}

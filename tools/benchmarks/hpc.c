/* Times large transfers, eight HPC kernels and a build, and checks each result against the host's.
 * Usage: hpc kernels/benchmarks/hpc.cl small|full */
#include "bench.h"
#include <math.h>

#define CLOSE(got, want, tolerance) EXPECT(fabs((got) - (want)) <= (tolerance) * (1 + fabs(want)))

enum { GROUP = 256 };

static char source[1 << 14];
static int full;

/* 31 bits. With the 24 of `draw`, floats would have zeros in the low byte, by which the histogram sorts them. */
static unsigned draw_wide(void) {
    static unsigned long long state = 1;
    return (state = state * 6364136223846793005ULL + 1442695040888963407ULL) >> 33;
}

static float *random_floats(size_t count) {
    float *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = draw_wide() * 0x1p-31;
    return values;
}

static cl_kernel kernel_named(const char *name) { return kernel_of(build(source, ""), name); }

/* Takes a list that ends in null. */
static void release(const cl_mem *buffers) {
    while (*buffers) CHECK(clReleaseMemObject(*buffers++));
}

/* Returns how often it launched the kernel. */
static int time_kernel(const char *name, struct launch launch) {
    int repeats = full ? 20 : 1;
    printf("kernel/%s %.2f\n", name, timed(enqueue_launch, &launch, repeats));
    return TIMED_ROUNDS * repeats;
}

/* What the transfers and the streaming kernels share: `b` and `c` are on the host and on the device. */
static struct {
    size_t n, bytes, groups;
    float *b, *c, *got;
    cl_mem out, device_b, device_c;
} stream;

static void write_b(void *unused) {
    (void)unused;
    CHECK(clEnqueueWriteBuffer(queue, stream.device_b, CL_TRUE, 0, stream.bytes, stream.b, 0, NULL, NULL));
}

static void read_b(void *unused) { (void)unused, read_buffer(stream.device_b, stream.bytes, stream.got); }

static void transfers(void) {
    printf("transfer/write %.2f\n", timed(write_b, NULL, 1));
    printf("transfer/read %.2f\n", timed(read_b, NULL, 1));
    EXPECT(memcmp(stream.got, stream.b, stream.bytes) == 0);
}

static void triad(void) {
    cl_kernel kernel = kernel_named("triad");
    ARG(kernel, 0, stream.out);
    ARG(kernel, 1, stream.device_b);
    ARG(kernel, 2, stream.device_c);
    time_kernel("triad", (struct launch){kernel, {stream.n, 1}, {0, 0}});
    read_buffer(stream.out, stream.bytes, stream.got);
    for (size_t i = 0; i < stream.n; i++) CLOSE(stream.got[i], stream.b[i] + 0.4 * stream.c[i], 1e-6);
}

static void reduce(void) {
    cl_kernel kernel = kernel_named("reduce");
    cl_uint quads = stream.n / 4;
    ARG(kernel, 0, stream.out);
    ARG(kernel, 1, stream.device_b);
    ARG(kernel, 2, quads);
    CHECK(clSetKernelArg(kernel, 3, GROUP * sizeof(float), NULL));
    time_kernel("reduce", (struct launch){kernel, {stream.groups * GROUP, 1}, {GROUP, 1}});
    read_buffer(stream.out, stream.groups * sizeof(float), stream.got);
    double sum = 0, want = 0;
    for (size_t i = 0; i < stream.groups; i++) sum += stream.got[i];
    for (size_t i = 0; i < stream.n; i++) want += stream.b[i];
    CLOSE(sum, want, 1e-5);
}

static void histogram(void) {
    cl_kernel kernel = kernel_named("histogram");
    cl_uint got[256], want[256] = {0}, words = stream.n, word;
    cl_mem bins = zeroed_buffer(sizeof got);
    ARG(kernel, 0, bins);
    ARG(kernel, 1, stream.device_b);
    ARG(kernel, 2, words);
    int launches = time_kernel("histogram", (struct launch){kernel, {stream.groups * GROUP, 1}, {GROUP, 1}});
    read_buffer(bins, sizeof got, got);
    for (size_t i = 0; i < stream.n; i++) memcpy(&word, &stream.b[i], sizeof word), want[word & 255] += launches;
    EXPECT(memcmp(got, want, sizeof got) == 0);
    CHECK(clReleaseMemObject(bins));
}

static void special(void) {
    cl_kernel kernel = kernel_named("special");
    size_t points = stream.n / 16;
    ARG(kernel, 0, stream.out);
    ARG(kernel, 1, stream.device_b);
    time_kernel("special", (struct launch){kernel, {points, 1}, {0, 0}});
    read_buffer(stream.out, points * sizeof(float), stream.got);
    for (size_t i = 0; i < points; i += 101) {
        double want = 0;
        for (int j = 0; j < 8; j++) {
            float v = stream.b[i] + j * 0.375f;
            want += sin(v) * exp(-v) + log(1.5f + v) / sqrt(2 + v) + pow(1 + v, 0.3f + v);
        }
        CLOSE(stream.got[i], want, 3e-6);
    }
}

static void spmv(void) {
    cl_kernel kernel = kernel_named("spmv");
    size_t rows = stream.n / 32;
    int *column = malloc(stream.n * sizeof *column), *start = calloc(rows + 1, sizeof *start);
    for (size_t row = 0; row < rows; row++) {
        start[row + 1] = start[row] + 1 + draw_wide() % 31;
        for (int j = start[row]; j < start[row + 1]; j++) column[j] = (row + draw_wide() % 4096) % rows;
    }
    cl_mem columns = buffer(start[rows] * sizeof *column, column), starts = buffer((rows + 1) * sizeof *start, start);
    ARG(kernel, 0, stream.out);
    ARG(kernel, 1, stream.device_b);
    ARG(kernel, 2, columns);
    ARG(kernel, 3, starts);
    ARG(kernel, 4, stream.device_c);
    time_kernel("spmv", (struct launch){kernel, {rows, 1}, {0, 0}});
    read_buffer(stream.out, rows * sizeof(float), stream.got);
    for (size_t row = 0; row < rows; row++) {
        double want = 0;
        for (int j = start[row]; j < start[row + 1]; j++) want += (double)stream.b[j] * stream.c[column[j]];
        CLOSE(stream.got[row], want, 1e-5);
    }
    release((cl_mem[]){columns, starts, NULL});
    free(column), free(start);
}

static void streams(void) {
    stream.n = full ? 1 << 26 : 1 << 22, stream.bytes = stream.n * sizeof(float), stream.groups = full ? 2048 : 32;
    stream.b = random_floats(stream.n), stream.c = random_floats(stream.n), stream.got = calloc(1, stream.bytes);
    stream.out = zeroed_buffer(stream.bytes), stream.device_b = zeroed_buffer(stream.bytes);
    stream.device_c = buffer(stream.bytes, stream.c);
    transfers();
    triad();
    reduce();
    histogram();
    special();
    spmv();
    release((cl_mem[]){stream.out, stream.device_b, stream.device_c, NULL});
    free(stream.b), free(stream.c), free(stream.got);
}

static void sgemm(void) {
    int n = full ? 4096 : 256;
    size_t cells = (size_t)n * n, bytes = cells * sizeof(float);
    float *a = random_floats(cells), *b = random_floats(cells), *c = malloc(bytes);
    cl_mem device_a = buffer(bytes, a), device_b = buffer(bytes, b), device_c = zeroed_buffer(bytes);
    cl_kernel kernel = kernel_named("sgemm");
    ARG(kernel, 0, device_c);
    ARG(kernel, 1, device_a);
    ARG(kernel, 2, device_b);
    ARG(kernel, 3, n);
    time_kernel("sgemm", (struct launch){kernel, {n / 4, n / 4}, {16, 16}});
    read_buffer(device_c, bytes, c);
    for (int sample = 0; sample < 2000; sample++) {
        size_t i = draw_wide() % n, j = draw_wide() % n;
        double want = 0;
        for (int k = 0; k < n; k++) want += (double)a[i * n + k] * b[(size_t)k * n + j];
        CLOSE(c[i * n + j], want, 1e-4);
    }
    release((cl_mem[]){device_a, device_b, device_c, NULL});
    free(a), free(b), free(c);
}

static void nbody(void) {
    int n = full ? 1 << 16 : 1 << 11;
    size_t bytes = n * sizeof(cl_float4);
    float *body = random_floats(4 * n), *force = malloc(bytes);
    cl_mem bodies = buffer(bytes, body), forces = zeroed_buffer(bytes);
    cl_kernel kernel = kernel_named("nbody");
    ARG(kernel, 0, forces);
    ARG(kernel, 1, bodies);
    ARG(kernel, 2, n);
    CHECK(clSetKernelArg(kernel, 3, GROUP * sizeof(cl_float4), NULL));
    time_kernel("nbody", (struct launch){kernel, {n, 1}, {GROUP, 1}});
    read_buffer(forces, bytes, force);
    for (int i = 0; i < n; i += n / 64) {
        double want = 0;
        for (int j = 0; j < n; j++) {
            double d[3], square = 0.01;
            for (int axis = 0; axis < 3; axis++) {
                d[axis] = body[4 * j + axis] - body[4 * i + axis];
                square += d[axis] * d[axis];
            }
            want += d[0] * body[4 * j + 3] / (square * sqrt(square));
        }
        CLOSE(force[4 * i] / n, want / n, 1e-4);
    }
    release((cl_mem[]){bodies, forces, NULL});
    free(body), free(force);
}

static void stencil(void) {
    int n = full ? 8192 : 1024;
    size_t cells = (size_t)n * n, bytes = cells * sizeof(double);
    double *u = malloc(bytes), *next = malloc(bytes);
    for (size_t i = 0; i < cells; i++) u[i] = draw_wide() / 3.0;
    cl_mem device_u = buffer(bytes, u), device_next = zeroed_buffer(bytes);
    cl_kernel kernel = kernel_named("stencil");
    ARG(kernel, 0, device_next);
    ARG(kernel, 1, device_u);
    ARG(kernel, 2, n);
    time_kernel("stencil_f64", (struct launch){kernel, {n, n}, {0, 0}});
    read_buffer(device_next, bytes, next);
    for (size_t y = 1; y < (size_t)n - 1; y++)
        for (size_t i = y * n + 1; i < (y + 1) * n - 1; i++)
            CLOSE(next[i], 0.25 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n]), 1e-14);
    release((cl_mem[]){device_u, device_next, NULL});
    free(u), free(next);
}

/* From source to the first result of the math kernel, with a salt in its code. */
static void cached_build(void *salt) {
    static char salted[sizeof source + 256];
    unsigned value = *(unsigned *)salt;
    float got[2];
    sprintf(salted, "%s\nkernel void salted(global float *y) { special(y, y); y[1] = %u; }", source, value);
    cl_kernel kernel = kernel_of(build(salted, ""), "salted");
    cl_mem y = zeroed_buffer(sizeof got);
    ARG(kernel, 0, y);
    enqueue_launch(&(struct launch){kernel, {1, 1}, {1, 1}});
    read_buffer(y, sizeof got, got);
    EXPECT(got[1] == (float)value);
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(y));
}

/* A new salt changes the code, so no cache holds it. */
static void cold_build(void *salt) {
    ++*(unsigned *)salt;
    cached_build(salt);
}

int main(int argc, char **argv) {
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file) FAIL("usage: hpc FILE.cl small|full");
    if (!fread(source, 1, sizeof source - 1, file)) FAIL("%s is empty", argv[1]);
    full = !is_small(argc, argv);
    open_device();
    streams();
    sgemm();
    nbody();
    stencil();
    /* Under 2^24, so that a float holds it. */
    unsigned salt = (unsigned long long)(seconds(CLOCK_MONOTONIC) * 1e6) % 16000000;
    printf("build/cold %.2f\n", timed(cold_build, &salt, 1));
    printf("build/cached %.2f\n", timed(cached_build, &salt, 1));
}

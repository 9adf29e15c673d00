/* Times plainly written kernels, and checks each result against the host's. Usage: plain plain.cl small|full
 *
 * Each runs as written and with the hints that only the launch makes true, which shows what a driver could gain by
 * noticing them. */
#include "bench.h"
#include <math.h>

#define EXPECT_CLOSE(got, want, tolerance) EXPECT(fabs((got) - (want)) <= (tolerance) * (1 + fabs(want)))

static int full;
static const char *group_of_rows;
static cl_program program;

/* What the present kernel reads and writes. Its first argument is the output. */
static struct problem {
    const char *name;
    cl_kernel kernel;
    size_t bytes;
    int count;
    cl_mem buffers[3];
    void *copies[3];
} problem;

static cl_kernel begin(const char *name, size_t output_bytes) {
    problem = (struct problem){name, kernel_of(program, name), output_bytes, 1, {buffer(output_bytes, NULL)},
                               {malloc(output_bytes)}};
    ARG(problem.kernel, 0, problem.buffers[0]);
    return problem.kernel;
}

/* Adds the next argument, with these values or with random ones from 0 to 1, and returns the host's copy. */
static const float *input(size_t count, const float *given) {
    int index = problem.count++;
    float *values = problem.copies[index] = malloc(count * sizeof(float));
    for (size_t i = 0; i < count; i++) values[i] = given ? given[i] : draw() * 0x1p-24f;
    problem.buffers[index] = buffer(count * sizeof(float), values);
    ARG(problem.kernel, index, problem.buffers[index]);
    return values;
}

static void end(void) {
    CHECK(clReleaseKernel(problem.kernel));
    for (int i = 0; i < problem.count; i++) {
        CHECK(clReleaseMemObject(problem.buffers[i]));
        free(problem.copies[i]);
    }
}

static void launch_from_zero(struct launch *it, void *result) {
    CHECK(clEnqueueFillBuffer(queue, problem.buffers[0], &(int){0}, sizeof(int), 0, problem.bytes, 0, NULL, NULL));
    enqueue_launch(it);
    read_buffer(problem.buffers[0], problem.bytes, result);
}

/* Prints the time and returns the first launch's result. A driver may compile the kernel again while it warms up, but
 * that mustn't change a bit of the result. */
static const void *measure(size_t width, size_t height, size_t group_width, size_t group_height) {
    struct launch it = {problem.kernel, {width, height}, {group_width, group_height}};
    void *first = problem.copies[0], *last = malloc(problem.bytes);
    launch_from_zero(&it, first);
    for (double until = seconds(CLOCK_MONOTONIC) + (full ? 0.5 : 0.02); seconds(CLOCK_MONOTONIC) < until;) {
        enqueue_launch(&it);
        CHECK(clFinish(queue));
    }
    double time = timed(enqueue_launch, &it, full ? 10 : 1);
    launch_from_zero(&it, last);
    if (memcmp(first, last, problem.bytes))
        FAIL("%s/%s: the same launch gave other bits later", group_of_rows, problem.name);
    printf("%s/%s %.2f\n", group_of_rows, problem.name, time);
    free(last);
    return first;
}

static void product(void) {
    int n = full ? 2048 : 256;
    size_t cells = (size_t)n * n;
    cl_kernel kernel = begin("product", cells * sizeof(float));
    const float *a = input(cells, NULL), *b = input(cells, NULL), alpha = 0.5f;
    ARG(kernel, 3, alpha);
    ARG(kernel, 4, n);
    const float *c = measure(n, n, 32, 8);
    for (size_t cell = 0; cell < cells; cell += 4099) {
        double want = 0;
        for (int p = 0; p < n; p++) want += (double)alpha * a[cell / n * n + p] * b[(size_t)p * n + cell % n];
        EXPECT_CLOSE(c[cell], want, 1e-4);
    }
}

static void transposed_product(void) {
    int n = full ? 8192 : 2048;
    cl_kernel kernel = begin("transposed_product", n * sizeof(float));
    const float *a = input((size_t)n * n, NULL), *x = input(n, NULL);
    ARG(kernel, 3, n);
    const float *y = measure(n, 1, 64, 1);
    for (int j = 0; j < n; j += 97) {
        double want = 0;
        for (int i = 0; i < n; i++) want += (double)a[(size_t)i * n + j] * x[i];
        EXPECT_CLOSE(y[j], want, 1e-4);
    }
}

static void forces(void) {
    int neighbours = 9;
    size_t count = (full ? 8192 : 32) * 128;
    cl_kernel kernel = begin("forces", count * sizeof(cl_float4));
    const float *at = input(4 * count, NULL);
    ARG(kernel, 2, neighbours);
    const float *force = measure(count, 1, 128, 1);
    for (size_t i = 0; i < count; i += count / 61) {
        double want = 0;
        for (int j = 0; j < 128 * neighbours; j++) {
            const float *other = at + 4 * ((i / 128 * 128 + j) % count);
            double square = 0;
            for (int axis = 0; axis < 3; axis++) square += pow(at[4 * i + axis] - other[axis], 2);
            want += other[3] * exp(-square);
        }
        EXPECT_CLOSE(force[4 * i + 3], want, 1e-4);
    }
}

static void filter(void) {
    int n = full ? 4096 : 512, radius = 2;
    size_t cells = (size_t)n * n;
    cl_kernel kernel = begin("filter", cells * sizeof(float));
    const float *in = input(cells, NULL), *weights = input(25, NULL);
    ARG(kernel, 3, n);
    ARG(kernel, 4, radius);
    const float *out = measure(n, n, 0, 0);
    for (size_t y = 2; y < (size_t)n - 2; y += 7) {
        double want = 0;
        for (int tap = 0; tap < 25; tap++) want += (double)in[(y + tap / 5 - 2) * n + y + tap % 5 - 2] * weights[tap];
        EXPECT_CLOSE(out[y * n + y], want, 1e-5);
    }
}

static void shift_4d(void) {
    cl_long nx = 100, ny = 60, nz = 30;
    size_t cells = nx * ny * nz * (full ? 200 : 8);
    cl_kernel kernel = begin("shift_4d", cells * sizeof(float));
    const float *in = input(cells, NULL);
    ARG(kernel, 2, nx);
    ARG(kernel, 3, ny);
    ARG(kernel, 4, nz);
    const float *out = measure(cells, 1, 0, 0);
    for (size_t i = 0; i < cells; i += 13) {
        size_t x = (i + 1) % nx, y = (i / nx + 1) % ny, z = (i / (nx * ny) + 1) % nz, t = i / (nx * ny * nz);
        EXPECT(out[i] == in[((t * nz + z) * ny + y) * nx + x]);
    }
}

static void oscillators(void) {
    int steps = 200;
    size_t n = full ? 1 << 22 : 1 << 15;
    cl_kernel kernel = begin("oscillators", 2 * n * sizeof(float));
    const float *drive = input(n, NULL);
    input(3, (float[]){0.01f, 3, 0.2f});
    ARG(kernel, 3, steps);
    const float *state = measure(n, 1, 0, 0);
    for (size_t i = 0; i < n; i += 1009) {
        double x = 0, v = 0;
        for (int t = 0; t < steps; t++) v += 0.01 * (drive[i] - 3 * x - 0.2 * v), x += 0.01 * v;
        EXPECT_CLOSE(state[2 * i], x, 1e-4);
    }
}

static void nearest_centre(void) {
    int n = full ? 1 << 22 : 1 << 16, dims = 6, centres = 24;
    cl_kernel kernel = begin("nearest_centre", n * sizeof(float));
    const float *point = input((size_t)n * dims, NULL), *centre = input(centres * dims, NULL);
    ARG(kernel, 3, n);
    ARG(kernel, 4, dims);
    ARG(kernel, 5, centres);
    const float *least = measure(n, 1, 0, 0);
    for (int i = 0; i < n; i += 1009) {
        double want = INFINITY;
        for (int c = 0; c < centres; c++) {
            double square = 0;
            for (int d = 0; d < dims; d++) square += pow(point[(size_t)d * n + i] - centre[c * dims + d], 2);
            want = fmin(want, square);
        }
        EXPECT_CLOSE(least[i], want, 1e-5);
    }
}

static void fourier_f64(void) {
    int terms = 32;
    size_t n = full ? 1 << 21 : 1 << 14;
    cl_kernel kernel = begin("fourier_f64", n * sizeof(cl_double2));
    const float *sample = input(terms, NULL);
    ARG(kernel, 2, terms);
    const double *out = measure(n, 1, 0, 0);
    for (size_t i = 0; i < n; i += 1009) {
        double want = 0;
        for (int t = 0; t < terms; t++) want += sample[t] * sin(-2 * M_PI * (i % 512) * t / 512);
        EXPECT_CLOSE(out[2 * i + 1], want, 1e-12);
    }
}

static void run_all(const char *rows, const char *source, const char *options) {
    void (*const all[])(void) = {product, transposed_product, forces, filter, shift_4d, oscillators, nearest_centre,
                                 fourier_f64};
    cl_device_fp_config doubles = 0;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL));
    group_of_rows = rows, program = build(source, options);
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (doubles || all[i] != fourier_f64) all[i](), end();
    CHECK(clReleaseProgram(program));
}

int main(int argc, char **argv) {
    static char source[1 << 16];
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(source, 1, sizeof source - 1, file)) FAIL("usage: plain plain.cl small|full");
    full = !is_small(argc, argv);
    open_device();
    run_all("plain", source, "");
    run_all("hinted", source, full ? "-DHINTED -DFULL=1" : "-DHINTED -DFULL=0");
}

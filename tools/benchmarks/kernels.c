/* Times the kernels of an OpenCL C file. Usage: kernels FILE.cl small|full
 *
 * A line `//@ NAME WIDTH HEIGHT GROUP_WIDTH GROUP_HEIGHT` launches a kernel. A width or height is a number, or `n/D`
 * or `side/D` for the buffers' length or its square root over D. A group width of 0 leaves the size to the driver.
 * Every kernel takes the ARGUMENTS below. */
#include "bench.h"

static const char prelude[] =
    "#define ARGUMENTS global float *out, global const float *a, global const float *b, "
    "global const int *near, global const int *steps, int n, int side\n";

static size_t extent(const char *text, int side) {
    const char *slash = strchr(text, '/');
    return slash ? (text[0] == 'n' ? side * side : side) / atoi(slash + 1) : atoi(text);
}

int main(int argc, char **argv) {
    static char source[1 << 16];
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file) FAIL("usage: kernels FILE.cl small|full");
    if (!fread(stpcpy(source, prelude), 1, sizeof source - sizeof prelude, file)) FAIL("%s is empty", argv[1]);
    int side = is_small(argc, argv) ? 1024 : 8192, n = side * side, rows = n / 32;
    open_device();
    cl_program program = build(source, "");

    /* A sparse matrix: row r has the entries from steps[r] to steps[r + 1], in columns near r. */
    int *near = calloc(n, sizeof *near), *steps = calloc(rows + 1, sizeof *steps);
    for (int row = 0; row < rows; row++) {
        steps[row + 1] = steps[row] + 1 + draw() % 31;
        for (int entry = steps[row]; entry < steps[row + 1]; entry++) near[entry] = (row + draw() % 4096) % rows;
    }
    cl_mem out = buffer(n * sizeof(float), NULL), a = random_buffer(n, sizeof(float));
    cl_mem buffers[] = {out, a, random_buffer(n, sizeof(float)), buffer(n * sizeof *near, near),
                        buffer((rows + 1) * sizeof *steps, steps)};

    for (const char *line = source; (line = strstr(line, "\n//@ ")); line++) {
        char name[64], width[16], height[16];
        struct launch it;
        if (sscanf(line, " //@ %63s %15s %15s %zu %zu", name, width, height, it.group, it.group + 1) != 5)
            FAIL("a launch needs five fields: %.60s", line + 1);
        it.kernel = kernel_of(program, name), it.global[0] = extent(width, side), it.global[1] = extent(height, side);
        for (int i = 0; i < 5; i++) CHECK(clSetKernelArg(it.kernel, i, sizeof *buffers, buffers + i));
        CHECK(clSetKernelArg(it.kernel, 5, sizeof n, &n));
        CHECK(clSetKernelArg(it.kernel, 6, sizeof side, &side));
        CHECK(clEnqueueFillBuffer(queue, out, &(float){0}, sizeof(float), 0, n * sizeof(float), 0, NULL, NULL));
        double time = timed(enqueue_launch, &it, is_small(argc, argv) ? 1 : 10);
        printf("other/%s %.2f %.9g\n", name, time, digest(out, n, sizeof(float)));
    }
}

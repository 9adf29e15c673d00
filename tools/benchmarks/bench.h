/* What the benchmark programs share. Each prints "name value [digest]" a line, where a lower value is better.
 * A digest sums up the results of the work, and tools/bench compares it with the other driver's. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))
#define CHECK(call)                                      \
    do {                                                 \
        int code_ = (call);                              \
        if (code_) FAIL("%s gave %d", #call, code_);     \
    } while (0)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static inline double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline void open_device(void) {
    cl_platform_id platform;
    char platform_name[256], device_name[256], driver[256];
    cl_int code;
    setvbuf(stdout, NULL, _IOLBF, 0);
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL));
    CHECK(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof driver, driver, NULL));
    printf("# %s %s on %s\n", platform_name, driver, device_name);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    CHECK(code);
    queue = clCreateCommandQueue(context, device, 0, &code);
    CHECK(code);
}

static inline cl_program build(const char *source) {
    static char log[1 << 16];
    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    CHECK(code);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL)) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        FAIL("the build failed:\n%s", log);
    }
    return program;
}

static inline cl_kernel kernel_of(cl_program program, const char *name) {
    cl_int code;
    cl_kernel kernel = clCreateKernel(program, name, &code);
    CHECK(code);
    return kernel;
}

static inline cl_mem buffer(size_t bytes, void *contents) {
    cl_int code;
    cl_mem made = clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, bytes, contents, &code);
    CHECK(code);
    return made;
}

/* The same numbers in every run, from 0 to 2^24. */
static inline unsigned draw(void) {
    static unsigned state = 2463534242u;
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return state >> 8;
}

/* Of floats or doubles from 0 to 1. */
static inline cl_mem random_buffer(size_t count, size_t size) {
    void *values = malloc(count * size);
    for (size_t i = 0; i < count; i++)
        if (size == sizeof(float)) ((float *)values)[i] = draw() * 0x1p-24f;
        else ((double *)values)[i] = draw() * 0x1p-24;
    cl_mem made = buffer(count * size, values);
    free(values);
    return made;
}

/* Weighs each magnitude by its place, so that values in the wrong places show too. */
static inline double digest(cl_mem results, size_t count, size_t size) {
    void *values = malloc(count * size);
    double sum = 0;
    CHECK(clEnqueueReadBuffer(queue, results, CL_TRUE, 0, count * size, values, 0, NULL, NULL));
    for (size_t i = 0; i < count; i++)
        sum += __builtin_fabs(size == sizeof(float) ? ((float *)values)[i] : ((double *)values)[i]) * (1 + i % 251);
    free(values);
    return sum;
}

static inline int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Microseconds for one call of `enqueue`: the median of five rounds of `repeats` calls, after a round to warm up. */
static inline double timed(void (*enqueue)(void *), void *work, int repeats) {
    double rounds[6];
    for (int round = 0; round < 6; round++) {
        double start = seconds(CLOCK_MONOTONIC);
        for (int i = 0; i < repeats; i++) enqueue(work);
        CHECK(clFinish(queue));
        rounds[round] = (seconds(CLOCK_MONOTONIC) - start) * 1e6 / repeats;
    }
    qsort(rounds + 1, 5, sizeof *rounds, ascending);
    return rounds[3];
}

/* Whether the command line asks for problems that suit a CPU. */
static inline int is_small(int argc, char **argv) { return strcmp(argv[argc - 1], "small") == 0; }

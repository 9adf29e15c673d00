/* 1,000 launches, enqueued one by one and replayed from a command buffer. Usage: replay [small|full]
 * A driver without cl_khr_command_buffer, or with a version that has other calls, gives only the first figures. */
#include "bench.h"

enum { LAUNCHES = 1000, ROUNDS = 21, EXTENSIONS_WITH_VERSION = 0x1060 };

/* Each launch depends on all before it, so a lost, repeated or overtaken one shows. */
static const char source[] = "kernel void advance(global uint *n, uint k) { *n = *n * 5 + k; }\n";

/* Older headers lack these calls, or give them other parameters. */
static void *(*create)(cl_uint, const cl_command_queue *, const void *, cl_int *);
static cl_int (*record)(void *, cl_command_queue, const void *, cl_kernel, cl_uint, const size_t *, const size_t *,
                        const size_t *, cl_uint, const cl_uint *, cl_uint *, void *);
static cl_int (*finalize)(void *);
static cl_int (*enqueue)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);

static const size_t one = 1;
static cl_kernel advance;
static cl_mem state;
static cl_uint expected;
static void *recorded;

static int find_calls(void) {
    struct {
        cl_uint version;
        char name[64];
    } all[512];
    size_t bytes = 0;
    cl_platform_id platform;
    int found = 0;
    if (clGetDeviceInfo(device, EXTENSIONS_WITH_VERSION, sizeof all, all, &bytes)) return 0;
    /* 0.9.5 gave these calls the parameters that they have now. */
    for (size_t i = 0; i < bytes / sizeof *all; i++)
        found |= strcmp(all[i].name, "cl_khr_command_buffer") == 0 && all[i].version >= (9 << 12 | 5);
    if (!found) return 0;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    *(void **)&create = clGetExtensionFunctionAddressForPlatform(platform, "clCreateCommandBufferKHR");
    *(void **)&record = clGetExtensionFunctionAddressForPlatform(platform, "clCommandNDRangeKernelKHR");
    *(void **)&finalize = clGetExtensionFunctionAddressForPlatform(platform, "clFinalizeCommandBufferKHR");
    *(void **)&enqueue = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueCommandBufferKHR");
    return create && record && finalize && enqueue;
}

static void one_by_one(void) {
    for (cl_uint k = 0; k < LAUNCHES; k++) {
        CHECK(clSetKernelArg(advance, 1, sizeof k, &k));
        CHECK(clEnqueueNDRangeKernel(queue, advance, 1, NULL, &one, &one, 0, NULL, NULL));
    }
}

static void replay(void) { CHECK(enqueue(0, NULL, recorded, 0, NULL, NULL)); }

/* Medians in microseconds. The flush counts as a call, so that a driver can't look quick by putting its work off. */
static void measure(const char *name, void (*start_all)(void)) {
    double calls[ROUNDS], whole[ROUNDS];
    cl_uint value;
    for (int round = 0; round < ROUNDS; round++) {
        double start = seconds(CLOCK_MONOTONIC);
        start_all();
        CHECK(clFlush(queue));
        calls[round] = (seconds(CLOCK_MONOTONIC) - start) * 1e6;
        CHECK(clFinish(queue));
        whole[round] = (seconds(CLOCK_MONOTONIC) - start) * 1e6;
        for (cl_uint k = 0; k < LAUNCHES; k++) expected = expected * 5 + k;
    }
    CHECK(clEnqueueReadBuffer(queue, state, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    if (value != expected) FAIL("%s: the launches gave %u, and should give %u", name, value, expected);
    qsort(calls, ROUNDS, sizeof *calls, ascending);
    qsort(whole, ROUNDS, sizeof *whole, ascending);
    printf("replay/%s_calls %.2f\n", name, calls[ROUNDS / 2]);
    printf("replay/%s_until_complete %.2f\n", name, whole[ROUNDS / 2]);
}

int main(void) {
    cl_int code;
    open_device();
    advance = kernel_of(build(source, ""), "advance"), state = buffer(sizeof expected, &expected);
    CHECK(clSetKernelArg(advance, 0, sizeof state, &state));
    measure("1000_enqueued", one_by_one);
    if (!find_calls()) return 0;

    recorded = create(1, &queue, NULL, &code);
    CHECK(code);
    for (cl_uint k = 0; k < LAUNCHES; k++) {
        CHECK(clSetKernelArg(advance, 1, sizeof k, &k));
        CHECK(record(recorded, NULL, NULL, advance, 1, NULL, &one, &one, 0, NULL, NULL, NULL));
    }
    CHECK(finalize(recorded));
    measure("1000_replayed", replay);
}

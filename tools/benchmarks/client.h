/* Plain OpenCL on the first device of the first platform, for the benchmarks and for tests/acceptance.
 * Any error ends the program. */
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `_exit`, since a failure in a callback mustn't wait for the driver's exit handlers. */
#define FAIL(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), _exit(1))
#define EXPECT(condition) ((condition) ? (void)0 : FAIL("line %d: expected %s", __LINE__, #condition))
#define ARG(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define CHECK(call)                                      \
    do {                                                 \
        int code_ = (call);                              \
        if (code_) FAIL("%s gave %d", #call, code_);     \
    } while (0)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static inline cl_command_queue new_queue(void) {
    cl_int code;
    cl_command_queue made = clCreateCommandQueue(context, device, 0, &code);
    CHECK(code);
    return made;
}

/* Prints a line that names the driver and the device. */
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
    queue = new_queue();
}

static inline cl_program build(const char *source, const char *options) {
    static char log[1 << 16];
    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    CHECK(code);
    if (clBuildProgram(program, 1, &device, options, NULL, NULL)) {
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

static inline cl_mem zeroed_buffer(size_t bytes) {
    void *zeros = calloc(1, bytes);
    cl_mem made = buffer(bytes, zeros);
    free(zeros);
    return made;
}

static inline void read_buffer(cl_mem from, size_t bytes, void *to) {
    CHECK(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, bytes, to, 0, NULL, NULL));
}

static inline cl_event user_event(void) {
    cl_int code;
    cl_event made = clCreateUserEvent(context, &code);
    CHECK(code);
    return made;
}

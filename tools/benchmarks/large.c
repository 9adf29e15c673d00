/* Times a triad on buffers that take several of the Vulkan driver's allocations, and on small ones, for each GiB.
 * It checks every element. Usage: large small|full */
#include "bench.h"

static const char source[] =
    "kernel void number(global float *b) { b[get_global_id(0)] = get_global_id(0) % 1000003; }\n"
    "kernel void triad(global float *a, global const float *b, global const float *c, float s) {\n"
    "    size_t i = get_global_id(0);\n"
    "    a[i] = b[i] + s * c[i];\n"
    "}\n";

static void triad(const char *name, size_t bytes) {
    size_t count = bytes / sizeof(float);
    float *got = malloc(bytes), two = 2, three = 3;
    cl_mem a = buffer(bytes, NULL), b = buffer(bytes, NULL), c = buffer(bytes, NULL);
    cl_program program = build(source, "");
    struct launch number = {kernel_of(program, "number"), {count, 1}, {0}};
    struct launch work = {kernel_of(program, "triad"), {count, 1}, {0}};
    CHECK(clEnqueueFillBuffer(queue, a, &two, sizeof two, 0, bytes, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, a, c, 0, 0, bytes, 0, NULL, NULL));
    ARG(number.kernel, 0, b);
    enqueue_launch(&number);
    ARG(work.kernel, 0, a);
    ARG(work.kernel, 1, b);
    ARG(work.kernel, 2, c);
    ARG(work.kernel, 3, three);
    printf("large/%s %.2f\n", name, timed(enqueue_launch, &work, 10) / (bytes * 0x1p-30));
    read_buffer(a, bytes, got);
    for (size_t i = 0; i < count; i++) EXPECT(got[i] == i % 1000003 + 6);
    free(got);
    CHECK(clReleaseMemObject(a));
    CHECK(clReleaseMemObject(b));
    CHECK(clReleaseMemObject(c));
}

int main(int argc, char **argv) {
    size_t unit = is_small(argc, argv) ? 1 << 20 : 1 << 30;
    cl_ulong largest, all;
    open_device();
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof all, &all, NULL));
    if (largest < 12 * unit || all < 40 * unit) return 0;
    triad("triad_of_1_gib", unit);
    triad("triad_of_12_gib", 12 * unit);
}

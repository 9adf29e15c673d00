// An ordinary OpenCL program, which knows nothing of vulcl: it counts bytes on a device and checks the counts.
//
//   cc -o histogram histogram.c -lOpenCL
//   vulcl run -- ./histogram histogram.cl

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 1 << 22, VALUES = 256 };

static void check(cl_int code, const char *step)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "%s failed with error %d\n", step, code);
        exit(1);
    }
}

static cl_program build(cl_context context, cl_device_id device, const char *path)
{
    static char text[1 << 16];
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        exit(1);
    }
    const char *source = text;
    size_t length = fread(text, 1, sizeof text, file);
    fclose(file);

    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, &source, &length, &code);
    check(code, "clCreateProgramWithSource");
    code = clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (code && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL))
        fputs(text, stderr);
    check(code, "clBuildProgram");
    return program;
}

int main(int argc, char **argv)
{
    static cl_uchar bytes[LENGTH];
    cl_uint length = LENGTH, expected[VALUES] = {0}, totals[VALUES] = {0};
    for (cl_uint i = 0; i < length; i++)
        expected[bytes[i] = rand()]++;

    cl_platform_id platform;
    cl_device_id device;
    char platform_name[256], device_name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL), "a query");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL), "a query");

    cl_int code;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
    check(code, "clCreateCommandQueueWithProperties");
    cl_mem input = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof bytes, bytes, &code);
    check(code, "clCreateBuffer");
    cl_mem output = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof totals, totals, &code);
    check(code, "clCreateBuffer");

    cl_program program = build(context, device, argc > 1 ? argv[1] : "histogram.cl");
    cl_kernel kernel = clCreateKernel(program, "histogram", &code);
    check(code, "clCreateKernel");
    check(clSetKernelArg(kernel, 0, sizeof input, &input), "clSetKernelArg");
    check(clSetKernelArg(kernel, 1, sizeof length, &length), "clSetKernelArg");
    check(clSetKernelArg(kernel, 2, sizeof output, &output), "clSetKernelArg");
    size_t items = 16384, group = 64;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL), "clEnqueueNDRangeKernel");
    check(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof totals, totals, 0, NULL, NULL), "clEnqueueReadBuffer");

    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseMemObject(output);
    clReleaseMemObject(input);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);

    int right = memcmp(totals, expected, sizeof totals) == 0;
    printf("%s on %s: the histogram of %u bytes is %s\n", platform_name, device_name, length, right ? "right" : "WRONG");
    return !right;
}

/* A program-scope table of doubles, copied by a loop whose bound depends on the work-item, under a required
 * group size. A wrong kernel name or launch size gets its error code, and the next launch still works. */
#include "harness.h"
enum { COUNT = 81 };

int main(void) {
    open_device();
    static char source[1 << 13];
    double want[COUNT], got[COUNT + 3];
    char *at = source + sprintf(source, "constant double const table[%d] = {", COUNT);
    for (int i = 0; i < COUNT; i++) at += sprintf(at, "%.17g,", want[i] = 1.0 / (i + 3));
    strcpy(at, "};\n"
               "kernel void __attribute__((reqd_work_group_size(4, 1, 1))) copy_table(global double *restrict to) {"
               "  int lane = (int)get_local_id(0);"
               "  for (int row = 0; row <= 20 + -1 * lane + (3 * lane / 4); ++row)"
               "    to[4 * row + lane] = table[4 * row + lane]; }");
    cl_kernel copy = build_kernel(source, "copy_table", NULL);
    cl_mem to = zeroed_buffer(sizeof got);
    cl_program program;
    cl_int err;
    CHECK(clGetKernelInfo(copy, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    EXPECT(clCreateKernel(program, "absent", &err) == NULL && err == CL_INVALID_KERNEL_NAME);
    RETURNS(CL_INVALID_KERNEL_ARGS,
            clEnqueueNDRangeKernel(queue, copy, 1, NULL, (size_t[]){4}, (size_t[]){4}, 0, NULL, NULL));
    ARG(copy, 0, to);
    RETURNS(CL_INVALID_WORK_GROUP_SIZE,
            clEnqueueNDRangeKernel(queue, copy, 1, NULL, (size_t[]){1}, (size_t[]){4}, 0, NULL, NULL));
    RETURNS(CL_INVALID_WORK_GROUP_SIZE,
            clEnqueueNDRangeKernel(queue, copy, 1, NULL, (size_t[]){8}, (size_t[]){8}, 0, NULL, NULL));
    launch(copy, 4, 4);
    read_buffer(to, sizeof got, got);
    EXPECT(memcmp(got, want, sizeof want) == 0);
    for (int i = COUNT; i < COUNT + 3; i++) EXPECT(got[i] == 0);
}

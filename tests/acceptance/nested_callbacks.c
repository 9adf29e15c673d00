/* A kernel's callback enqueues a read, whose callback completes the user event that the host waits on.
 * Nobody calls clFlush. Runs with blocking and non-blocking reads, on copied and on unaligned host memory.
 * The specification promises neither the flush nor the blocking read; vulcl promises both. */
#include "harness.h"
enum { N = 1024, ROUNDS = 50 };

struct round { cl_mem sum; int *out; cl_event done; cl_bool blocking; };

static void CL_CALLBACK after_read(cl_event read, cl_int status, void *data) {
    (void)read;
    CHECK(status);
    CHECK(clSetUserEventStatus(((struct round *)data)->done, CL_COMPLETE));
}

static void CL_CALLBACK after_kernel(cl_event kernel, cl_int status, void *data) {
    (void)kernel;
    struct round *r = data;
    cl_event read;
    CHECK(status);
    CHECK(clEnqueueReadBuffer(queue, r->sum, r->blocking, 0, N * sizeof(int), r->out, 0, NULL, &read));
    CHECK(clSetEventCallback(read, CL_COMPLETE, after_read, r));
    CHECK(clReleaseEvent(read));
}

int main(void) {
    open_device();
    cl_kernel add = build_kernel("kernel void add(global int *x, global int *y, global int *sum, int n) {"
                                 "  int i = get_global_id(0); if (i < n) sum[i] = x[i] + y[i]; }", "add", "-Werror");
    for (int round = 0; round < 4 * ROUNDS; round++) {
        cl_mem_flags flags = round & 1 ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
        int *host[3], n = N;
        cl_mem mem[3];
        cl_int err;
        for (int b = 0; b < 3; b++) {
            host[b] = (int *)malloc((N + 1) * sizeof(int)) + 1;
            for (int i = 0; i < N; i++) host[b][i] = b == 2 ? -1 : i * (b + 1) + round;
            mem[b] = clCreateBuffer(context, flags, N * sizeof(int), host[b], &err);
            CHECK(err);
            ARG(add, b, mem[b]);
        }
        ARG(add, 3, n);
        struct round r = {mem[2], host[2], user_event(), round >= 2 * ROUNDS};
        cl_event ran;
        CHECK(clEnqueueNDRangeKernel(queue, add, 1, NULL, (size_t[]){N}, (size_t[]){128}, 0, NULL, &ran));
        CHECK(clSetEventCallback(ran, CL_COMPLETE, after_kernel, &r));
        CHECK(clWaitForEvents(1, &r.done));
        for (int i = 0; i < N; i++) EXPECT(host[2][i] == 3 * i + 2 * round);
        CHECK(clReleaseEvent(ran));
        for (int b = 0; b < 3; b++) CHECK(clReleaseMemObject(mem[b]));
    }
}

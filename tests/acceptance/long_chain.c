/* 100,000 launches, each waiting on the one before and resizing a local argument, with no wait in between.
 * The second pass queues them all behind an open user event: an enqueue that blocks would never return. */
#include "harness.h"
enum { STEPS = 100000, GROUP = 16 };

int main(void) {
    open_device();
    cl_kernel step = build_kernel("kernel void step_once(global uint *v, local uint *tiles, uint k) {"
                                  "  local uint *tile = tiles + k % 3 * 1024;"
                                  "  uint i = get_local_id(0); tile[i] = v[i]; barrier(CLK_LOCAL_MEM_FENCE);"
                                  "  v[i] = tile[(i + 1) % get_local_size(0)] * 31 + k; }", "step_once", "");
    cl_command_queue queues[2] = {queue, new_queue()};
    for (int gated = 0; gated < 2; gated++) {
        cl_uint want[GROUP] = {1}, got[GROUP];
        cl_mem v = buffer(sizeof want, want);
        cl_event gate = user_event(), last = gate;
        CHECK(clRetainEvent(gate));
        if (!gated) CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        ARG(step, 0, v);
        for (cl_uint k = 0; k < STEPS; k++) {
            cl_event next;
            CHECK(clSetKernelArg(step, 1, sizeof want + k % 3 * 4096, NULL));
            ARG(step, 2, k);
            CHECK(clEnqueueNDRangeKernel(queues[k / 1000 % 2], step, 1, NULL, (size_t[]){GROUP},
                                         (size_t[]){GROUP}, 1, &last, &next));
            CHECK(clReleaseEvent(last));
            last = next;
            memcpy(got, want, sizeof want);
            for (int i = 0; i < GROUP; i++) want[i] = got[(i + 1) % GROUP] * 31 + k;
        }
        for (int q = 0; q < 2; q++) CHECK(clFlush(queues[q]));
        if (gated) {
            EXPECT(status_of(last) > CL_RUNNING);
            CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        }
        CHECK(clWaitForEvents(1, &last));
        read_buffer(v, sizeof got, got);
        EXPECT(memcmp(got, want, sizeof want) == 0);
    }
}

/* A loop of a million iterations runs all of them. Older lavapipe silently leaves loops after 65,535. */
#include "harness.h"

int main(void) {
    open_device();
    cl_kernel churn = build_kernel("kernel void churn(global uint *x, uint trips) {"
                                   "  uint s = x[0];"
                                   "  for (uint i = 0; i < trips; i++) s = (s ^ s >> 7) * 747796405u + i;"
                                   "  x[0] = s; }", "churn", "");
    cl_uint want = 1, got, trips = 1000000;
    cl_mem x = buffer(sizeof want, &want);
    ARG(churn, 0, x);
    ARG(churn, 1, trips);
    launch(churn, 1, 1);
    read_buffer(x, sizeof got, &got);
    for (cl_uint i = 0; i < trips; i++) want = (want ^ want >> 7) * 747796405u + i;
    EXPECT(got == want);
}

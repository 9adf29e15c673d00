/* A counter on the device, to see which launches ran. */
#pragma once
#include "harness.h"

static inline cl_kernel build_bump(void) { return build_kernel("kernel void bump(global int *n) { ++*n; }",
"bump", ""); }

/* Enqueues and flushes one launch of `bump` on `counter`, after an optional event. */
static inline cl_event bump_after(cl_command_queue q, cl_kernel bump, cl_mem counter, cl_event after) {
    cl_event ran;
    ARG(bump, 0, counter);
    CHECK(clEnqueueNDRangeKernel(q, bump, 1, NULL, (size_t[]){1}, NULL, after != NULL, after ? &after : NULL, &ran));
    CHECK(clFlush(q));
    return ran;
}

static inline int count_in(cl_mem counter) {
    int n;
    read_buffer(counter, sizeof n, &n);
    return n;
}

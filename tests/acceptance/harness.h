/* What the acceptance programs share. They are plain OpenCL, so they run on any driver. */
#pragma once
#include "../../tools/benchmarks/client.h"

#define RETURNS(want, call)                                                 \
    do {                                                                    \
        cl_int got_ = (call);                                               \
        if (got_ != (want)) FAIL("%s gave %d, not %s", #call, got_, #want); \
    } while (0)

static inline cl_kernel build_kernel(const char *source, const char *name, const char *options) {
    return kernel_of(build(source, options), name);
}

static inline cl_int status_of(cl_event event) {
    cl_int status;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static inline void launch(cl_kernel kernel, size_t global, size_t group) {
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &group, 0, NULL, NULL));
}

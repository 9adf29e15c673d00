/* A one-item kernel that counts its launches, so that a lost or repeated one shows. */
#pragma once
#include "bench.h"

static const size_t one = 1;
static cl_kernel count;
static cl_mem counter;
static cl_uint expected;

static void launch(cl_kernel kernel, cl_event after, cl_event *event) {
    expected++;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, after != NULL, after ? &after : NULL, event));
}

/* Each launch lists the one before it. */
static void chain(int length) {
    cl_event last = NULL, next;
    for (int i = 0; i < length; i++, last = next) {
        launch(count, last, &next);
        if (last) CHECK(clReleaseEvent(last));
    }
    CHECK(clWaitForEvents(1, &last));
    CHECK(clReleaseEvent(last));
}

static void make_counter(void) {
    count = kernel_of(build("kernel void count(global uint *n) { *n += 1; }", ""), "count");
    counter = zeroed_buffer(sizeof expected);
    ARG(count, 0, counter);
}

static void check_counter(void) {
    cl_uint launches;
    read_buffer(counter, sizeof launches, &launches);
    if (launches != expected) FAIL("the counter is at %u, and should be at %u", launches, expected);
}

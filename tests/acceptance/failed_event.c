/* A failed user event fails its dependants, and theirs, without running them, and their callbacks get the
 * error. Beyond the specification, vulcl promises that the same queue then goes on working. */
#include "counter.h"
#include <stdatomic.h>

static void CL_CALLBACK record(cl_event event, cl_int status, void *seen) {
    (void)event;
    atomic_store((atomic_int *)seen, status);
}

int main(void) {
    open_device();
    cl_kernel bump = build_bump();
    cl_mem counter = zeroed_buffer(sizeof(int));
    cl_event gate = user_event(), first = bump_after(queue, bump, counter, gate);
    cl_event second = bump_after(new_queue(), bump, counter, first);
    atomic_int seen = 1;
    CHECK(clSetEventCallback(second, CL_COMPLETE, record, &seen));
    CHECK(clSetUserEventStatus(gate, -77));
    RETURNS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &second));
    EXPECT(status_of(first) < 0 && status_of(second) < 0);
    while (atomic_load(&seen) == 1) usleep(100);
    EXPECT(seen < 0);
    EXPECT(count_in(counter) == 0);
    bump_after(queue, bump, counter, NULL);
    EXPECT(count_in(counter) == 1);
}

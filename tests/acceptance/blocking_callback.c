/* A callback waits for something that only a later callback brings about. The specification leaves this
 * undefined; vulcl promises that it works. */
#include "counter.h"

struct job { cl_kernel bump; cl_mem counter; cl_event done; };

static void CL_CALLBACK complete(cl_event event, cl_int status, void *other) {
    (void)event, (void)status;
    CHECK(clSetUserEventStatus(other, CL_COMPLETE));
}

static void CL_CALLBACK wait_for_a_later_callback(cl_event event, cl_int status, void *data) {
    (void)event, (void)status;
    struct job *job = data;
    cl_event inner = user_event(), gate = user_event();
    CHECK(clSetEventCallback(bump_after(queue, job->bump, job->counter, gate), CL_COMPLETE, complete, inner));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &inner));
    CHECK(clSetUserEventStatus(job->done, CL_COMPLETE));
}

int main(void) {
    open_device();
    struct job job = {build_bump(), zeroed_buffer(sizeof(int)), user_event()};
    cl_event gate = user_event();
    CHECK(clSetEventCallback(bump_after(queue, job.bump, job.counter, gate), CL_COMPLETE,
                             wait_for_a_later_callback, &job));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &job.done));
    EXPECT(count_in(job.counter) == 2);
}

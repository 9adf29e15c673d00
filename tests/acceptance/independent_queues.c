/* Work held by a user event stalls no other queue. */
#include "counter.h"

int main(void) {
    open_device();
    cl_kernel bump = build_bump();
    cl_mem held = zeroed_buffer(sizeof(int)), other = zeroed_buffer(sizeof(int));
    cl_event gate = user_event(), blocked = bump_after(new_queue(), bump, held, gate);
    bump_after(queue, bump, other, NULL);
    EXPECT(count_in(other) == 1 && status_of(blocked) > CL_RUNNING);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &blocked));
    EXPECT(count_in(held) == 1);
}

/* The time of one launch among many: queued, chained, gated and relayed by callbacks. Usage: latency [small|full] */
#include "counter.h"

enum { QUEUED = 10000, HOPS = 100 };

static void queued_launch(void *unused) { (void)unused, launch(count, NULL, NULL); }
static void event_chain(void *unused) { (void)unused, chain(QUEUED); }

static void gated_launch(void *unused) {
    (void)unused;
    cl_event gate = user_event();
    launch(count, gate, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    CHECK(clReleaseEvent(gate));
}

struct relay {
    int hops_left;
    cl_event done;
};

static void CL_CALLBACK hop(cl_event event, cl_int status, void *data) {
    (void)event;
    struct relay *relay = data;
    cl_event ran;
    CHECK(status);
    if (relay->hops_left-- == 0) {
        CHECK(clSetUserEventStatus(relay->done, CL_COMPLETE));
        return;
    }
    launch(count, NULL, &ran);
    CHECK(clFlush(queue));
    CHECK(clSetEventCallback(ran, CL_COMPLETE, hop, relay));
    CHECK(clReleaseEvent(ran));
}

/* Each launch is enqueued by the callback of the one before it. */
static void relay_launches(void *unused) {
    (void)unused;
    struct relay relay = {HOPS, user_event()};
    hop(NULL, CL_COMPLETE, &relay);
    CHECK(clWaitForEvents(1, &relay.done));
    CHECK(clReleaseEvent(relay.done));
}

int main(void) {
    open_device();
    make_counter();
    printf("latency/queued_launch %.2f\n", timed(queued_launch, NULL, QUEUED));
    printf("latency/event_chain %.2f\n", timed(event_chain, NULL, 1) / QUEUED);
    printf("latency/user_event %.2f\n", timed(gated_launch, NULL, 100));
    printf("latency/callback_hop %.2f\n", timed(relay_launches, NULL, 1) / HOPS);
    check_counter();
}

/* What commands cost the host: time, memory, and CPU while there is nothing to do. Usage: commands small|full */
#include "counter.h"
#include <pthread.h>

static const char churn_source[] =
    "kernel void churn(global uint *n, uint left) { uint x = *n; while (left--) x = (x ^ left) * (x | 1); *n = x; }";

static void round_trip(void *reads) {
    cl_uint value;
    launch(count, NULL, NULL);
    CHECK(reads ? clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, 4, &value, 0, NULL, NULL) : clFinish(queue));
}

static void write_launch_read(void *unused) {
    (void)unused;
    static const cl_uint start = 7;
    CHECK(clEnqueueWriteBuffer(queue, counter, CL_FALSE, 0, 4, &start, 0, NULL, NULL));
    expected = start;
    round_trip(counter);
}

static double time_chain(int length, int rounds) {
    double start = seconds(CLOCK_MONOTONIC);
    for (int round = 0; round < rounds; round++) chain(length);
    return (seconds(CLOCK_MONOTONIC) - start) * 1e6 / length / rounds;
}

static double resident_bytes(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1) FAIL("/proc/self/statm can't be read");
    fclose(file);
    return (double)pages * sysconf(_SC_PAGESIZE);
}

/* Some drivers block an enqueue once about a thousand launches are held back, so the gate opens by itself. */
static void *open_late(void *event) {
    usleep(1000000);
    CHECK(clSetUserEventStatus(event, CL_COMPLETE));
    return NULL;
}

static void pending_bytes(void) {
    cl_event held = user_event();
    pthread_t opener;
    double before = resident_bytes(), start = seconds(CLOCK_MONOTONIC);
    int pending = 0;
    CHECK(pthread_create(&opener, NULL, open_late, held));
    for (; pending < 100000 && seconds(CLOCK_MONOTONIC) - start < 0.9; pending++)
        launch(count, pending ? NULL : held, NULL);
    printf("cost/bytes_a_pending_command %.0f\n", (resident_bytes() - before) / pending);
    CHECK(pthread_join(opener, NULL));
    CHECK(clFinish(queue));
}

/* The process's CPU time during `wait`, as a percentage of one core. */
static double load(void (*wait)(void *), void *what) {
    double start = seconds(CLOCK_MONOTONIC), used = seconds(CLOCK_PROCESS_CPUTIME_ID);
    wait(what);
    return 100 * (seconds(CLOCK_PROCESS_CPUTIME_ID) - used) / (seconds(CLOCK_MONOTONIC) - start);
}

static void idle(void *unused) { (void)unused, usleep(1000000); }
static void run_and_finish(void *kernel) {
    launch(kernel, NULL, NULL);
    CHECK(clFinish(queue));
}

struct transfer {
    cl_mem buffer;
    size_t bytes;
    void *host;
};

static void upload(void *work) {
    struct transfer *it = work;
    CHECK(clEnqueueWriteBuffer(queue, it->buffer, CL_FALSE, 0, it->bytes, it->host, 0, NULL, NULL));
}

static void download(void *work) {
    struct transfer *it = work;
    CHECK(clEnqueueReadBuffer(queue, it->buffer, CL_FALSE, 0, it->bytes, it->host, 0, NULL, NULL));
}

/* To and from the map of a CL_MEM_ALLOC_HOST_PTR buffer. */
static void pinned_transfers(size_t bytes) {
    cl_int code;
    cl_mem pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &code);
    CHECK(code);
    unsigned *words = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &code);
    CHECK(code);
    struct transfer it = {buffer(bytes, NULL), bytes, words};
    for (size_t i = 0; i < bytes / 4; i++) words[i] = i;
    printf("transfer/pinned_write %.2f\n", timed(upload, &it, 2));
    memset(words, 0, bytes);
    printf("transfer/pinned_read %.2f\n", timed(download, &it, 2));
    for (size_t i = 0; i < bytes / 4; i++)
        if (words[i] != i) FAIL("word %zu came back as %u", i, words[i]);
}

int main(int argc, char **argv) {
    open_device();
    make_counter();
    cl_kernel churn = kernel_of(build(churn_source, ""), "churn");
    cl_uint iterations = 1;
    printf("command/launch_and_finish %.2f\n", timed(round_trip, NULL, 500));
    printf("command/launch_and_read %.2f\n", timed(round_trip, counter, 500));
    printf("command/write_launch_read %.2f\n", timed(write_launch_read, NULL, 500));
    pending_bytes();
    printf("command/in_a_chain_of_10000 %.2f\n", time_chain(10000, 5));
    if (!is_small(argc, argv)) printf("command/in_a_chain_of_1000000 %.2f\n", time_chain(1000000, 1));
    printf("cost/percent_of_a_core_when_idle %.1f\n", load(idle, NULL));
    check_counter();

    CHECK(clSetKernelArg(churn, 0, sizeof counter, &counter));
    CHECK(clSetKernelArg(churn, 1, sizeof iterations, &iterations));
    run_and_finish(churn);
    /* About half a second, which is within what any display driver allows. */
    iterations = 50000000;
    CHECK(clSetKernelArg(churn, 1, sizeof iterations, &iterations));
    printf("cost/percent_of_a_core_in_a_long_wait %.1f\n", load(run_and_finish, churn));
    pinned_transfers(is_small(argc, argv) ? 16 << 20 : 256 << 20);
}

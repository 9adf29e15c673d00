/* ---- The checks. They are the same in every such program; the case itself is at the end. ---- */
#define _POSIX_C_SOURCE 200809L
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LIST(...) ((const int[]){__VA_ARGS__, -1})
#define EACH(item, list) for (const int *item = (list); item && *item >= 0; item++)
#define OK(call) succeed(call, #call)
#define CREATE(object, function, ...) do { cl_int code; object = function(__VA_ARGS__, &code); succeed(code, #function); } while (0)

/* What a step must see. A step's number also names its event or its callback. */
struct expected {
    int is_command, is_profiled, is_read, is_blocking, fails;
    int is_callback, event, status;
    cl_uint first, rise; /* a read or a map finds first + rise * i in word i */
    size_t words;
    const int *after;    /* other threads' steps, which it waits for */
    const int *listed;   /* its wait list, or the event that it acts on */
    const int *follows;  /* commands before it in its queue */
    const int *listers;  /* commands held by the user event that it sets */
    const int *ends;     /* events that have ended when it returns */
    const int *arrived;  /* reads whose data is there then, or when its callback starts */
    const int *earlier;  /* callbacks that start before its callback */
};

extern const struct expected expected[STEPS + 1];
cl_device_id device;
cl_context context;
cl_event event[STEPS + 1];
cl_uint *memory[STEPS + 1];
atomic_int references[STEPS + 1], lowest[STEPS + 1], begun[STEPS + 1], taken[STEPS + 1];
atomic_int started[STEPS + 1], returned[STEPS + 1], progress;

void violate(const char *rule, int step, const char *what)
{
    int is_sought = !strcmp(rule, RULE);
    fprintf(stderr, "%s %s, step %d: %s\n", is_sought ? "REPRODUCED" : "also", rule, step, what);
    if (is_sought) _Exit(1);
}

void succeed(cl_int code, const char *call)
{
    if (code == CL_SUCCESS) return;
    fprintf(stderr, "error %d from %s\n", code, call);
    violate("call-failed", -1, "a valid call returned an error");
    _Exit(2);
}

void pause_microseconds(long time) { nanosleep(&(struct timespec){time / 1000000, time % 1000000 * 1000}, NULL); }
void await_flag(atomic_int *flag) { while (!*flag) pause_microseconds(20); }

/* A check may be using an event when a step releases it. Then the check releases it. */
int borrow(int id)
{
    int count = references[id];
    while (count && !atomic_compare_exchange_weak(&references[id], &count, count + 1)) {}
    return count;
}

void release(int id) { if (--references[id] == 0) OK(clReleaseEvent(event[id])); }

cl_int query(int id, cl_event of)
{
    cl_int status, before = lowest[id];
    OK(clGetEventInfo(of, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    if (status > before || (before <= CL_COMPLETE && status != before)) violate("status-backwards", id, "its status went back");
    while (status < before && !atomic_compare_exchange_weak(&lowest[id], &before, status)) {}
    return status;
}

/* Gives 0 for an event that is released. */
int status_of(int id, cl_int *status)
{
    if (!borrow(id)) return 0;
    *status = query(id, event[id]);
    release(id);
    return 1;
}

void judge(int id, cl_int status)
{
    cl_int its;
    if (status < 0 && !expected[id].fails) violate("command-failed", id, "it ended with an error");
    if (status == CL_COMPLETE && expected[id].fails) violate("error-swallowed", id, "it completed, but had to fail");
    if (expected[id].fails || status < 0 || status > CL_RUNNING) return;
    EACH(other, expected[id].listed)
        if (status_of(*other, &its) && its > 0) violate("ran-early", id, "it ran before an event in its wait list ended");
    EACH(other, expected[id].follows)
        if (status_of(*other, &its) && its > 0) violate("queue-order", id, "it ran before an earlier command of its queue ended");
}

void check_status(int id)
{
    cl_int status;
    if (status_of(id, &status)) judge(id, status);
}

void check_ended(int id)
{
    cl_int status;
    if (!status_of(id, &status)) return;
    if (status > 0) violate("wait-ended-early", id, "it hadn't ended after a wait for it");
    else judge(id, status);
}

void check_wait(int id, cl_int code)
{
    if (expected[id].fails && code == CL_SUCCESS) violate("error-swallowed", id, "it succeeded, but had to fail");
    if (!expected[id].fails || code != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) succeed(code, "a wait");
}

cl_uint *store(cl_uint *to, size_t words, cl_uint first, cl_uint rise)
{
    for (size_t i = 0; i < words; i++) to[i] = first + rise * (cl_uint)i;
    return to;
}

cl_uint *host_memory(size_t words, cl_uint first, cl_uint rise) { return store(malloc(4 * words), words, first, rise); }

void compare(int id, const cl_uint *found, size_t words, cl_uint first, cl_uint rise)
{
    for (size_t i = 0; found && i < words; i++)
        if (found[i] != first + rise * (cl_uint)i) {
            fprintf(stderr, "word %zu is %#x, not %#x\n", i, found[i], first + rise * (cl_uint)i);
            violate("wrong-data", id, "the data is wrong");
            return;
        }
}

void check_memory(int id) { compare(id, memory[id], expected[id].words, expected[id].first, expected[id].rise); }

void check_buffer(cl_command_queue queue, cl_mem buffer, size_t words, cl_uint first, cl_uint rise)
{
    cl_uint *found = host_memory(words, ~first, 0);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4 * words, found, 0, NULL, NULL));
    compare(-1, found, words, first, rise);
}

int times_of(int id, cl_ulong times[4])
{
    if (!expected[id].is_profiled || !references[id] || query(id, event[id]) != CL_COMPLETE) return 0;
    for (int i = 0; i < 4; i++) OK(clGetEventProfilingInfo(event[id], CL_PROFILING_COMMAND_QUEUED + i, 8, &times[i], NULL));
    return 1;
}

void check_times(int id)
{
    cl_ulong own[4], its[4];
    if (!times_of(id, own)) return;
    if (own[0] > own[1] || own[1] > own[2] || own[2] > own[3]) violate("times-unordered", id, "its timestamps don't rise");
    for (int i = 0; i < 2; i++)
        EACH(other, i ? expected[id].follows : expected[id].listed)
            if (times_of(*other, its) && its[3] > own[2]) violate("times-overlap", id, "it started before a dependency ended");
}

void begin(int id)
{
    EACH(other, expected[id].after) await_flag(&taken[*other]);
    begun[id] = 1;
    EACH(other, expected[id].listed)
        if (!event[*other]) violate("ran-early", id, "it was reached before a step that leads to it"), _Exit(2);
    EACH(lister, expected[id].listers) check_status(*lister);
}

void end(int id)
{
    references[id] = event[id] != NULL;
    EACH(other, expected[id].ends) check_ended(*other);
    if (!expected[id].is_callback) EACH(read, expected[id].arrived) check_memory(*read);
    taken[id] = 1;
    progress++;
}

#define STEP(id, ...) do { begin(id); __VA_ARGS__; end(id); } while (0)

/* Gives 0 where the callback has run before. */
int enter_callback(int id, cl_event of, cl_int given)
{
    if (started[id]++) {
        violate("callback-repeated", id, "its callback ran again");
        return 0;
    }
    EACH(other, expected[id].earlier) if (!started[*other]) violate("callback-order", id, "its callback overtook another");
    cl_int status = query(expected[id].event, of), awaited = expected[id].status;
    if (status > awaited) {
        violate("callback-early", id, "its callback ran before the event had the status");
        return 1;
    }
    judge(expected[id].event, status);
    if (given < 0 ? status >= 0 : given != awaited || (status < 0 && awaited == CL_COMPLETE))
        violate("callback-status", id, "its callback was given the wrong status");
    EACH(read, expected[id].arrived) check_memory(*read);
    return 1;
}

void leave_callback(int id) { returned[id] = 1; progress++; }
void CL_CALLBACK pulse(cl_event of, cl_int status, void *data) { (void)of, (void)status, (void)data; progress++; }

/* Where a program stalls can differ from run to run, so any stall reproduces a finding that is one. */
void stalled(const char *rule, int id, const char *what)
{
    violate(rule, id, what);
    _Exit(RULE_IS_A_STALL ? 1 : 2);
}

void *find_lost_callbacks(void *unused)
{
    static cl_int status[STEPS + 1];
    static int is_due[STEPS + 1];
    int before = progress;
    for (int id = 0; id < STEPS; id++)
        is_due[id] = expected[id].is_callback && taken[id] && !started[id] && status_of(expected[id].event, &status[id]) &&
                     status[id] <= expected[id].status;
    pause_microseconds(200000); /* A query may itself start work that wasn't flushed. */
    for (int id = 0; id < STEPS && progress == before; id++) {
        if (is_due[id] && status[id] < 0) violate("callback-lost-on-error", id, "its callback never ran, though the event failed");
        else if (is_due[id]) violate("callback-lost", id, "its callback never ran, though the event reached the status");
    }
    return unused;
}

/* Ends the program after DEADLINE seconds without progress. */
void *watch(void *unused)
{
    for (int seen = -1, ticks = 0; ticks < 10 * DEADLINE; seen = progress, pause_microseconds(100000))
        ticks = seen == progress ? ticks + 1 : 0;
    int open = -1, in_callback = 0;
    for (int id = STEPS - 1; id >= 0; id--) {
        in_callback |= started[id] && !returned[id];
        if (begun[id] && !taken[id]) open = id;
    }
    for (int id = 0; id < STEPS; id++)
        if (begun[id] && !taken[id] && expected[id].is_command && !expected[id].is_blocking)
            stalled("enqueue-blocks", id, "a non-blocking enqueue doesn't return");
    pthread_t helper; /* A driver that hangs may hang in a query too. */
    if (!in_callback && !pthread_create(&helper, NULL, find_lost_callbacks, NULL)) pause_microseconds(1000000);
    stalled("hang", open, "no progress");
    return unused;
}

/* Takes the first device whose name has `device_name` in it, on a platform whose name has `platform_name`. */
void open_device(const char *platform_name, const char *device_name)
{
    cl_platform_id platforms[64];
    cl_device_id devices[64];
    cl_uint platform_count = 0;
    char platform[1024] = "", name[1024] = "";
    clGetPlatformIDs(64, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < 64; p++) {
        cl_uint count = 0;
        clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL);
        if (strstr(platform, platform_name)) clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 64, devices, &count);
        for (cl_uint d = 0; d < count && d < 64; d++) {
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL);
            if (!strstr(name, device_name)) continue;
            fprintf(stderr, "%s on %s\n", platform, name);
            device = devices[d];
            CREATE(context, clCreateContext, NULL, 1, &device, NULL, NULL);
            return;
        }
    }
    fprintf(stderr, "no device \"%s\" on a platform \"%s\": give parts of their names as arguments\n", device_name, platform_name);
    exit(2);
}

cl_program build(const char *source)
{
    cl_program program;
    CREATE(program, clCreateProgramWithSource, context, 1, &source, NULL);
    OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    return program;
}

void run_threads(void *(*const bodies[])(void *))
{
    pthread_t watchdog, threads[64];
    int count = 0;
    for (int id = 0; id < STEPS; id++) lowest[id] = CL_QUEUED;
    if (pthread_create(&watchdog, NULL, watch, NULL)) exit(2);
    for (; bodies[count]; count++) if (pthread_create(&threads[count], NULL, bodies[count], NULL)) exit(2);
    while (count--) pthread_join(threads[count], NULL);
    for (int id = 0; id < STEPS; id++) if (expected[id].is_callback) await_flag(&returned[id]);
}

/* After an error the context may be unusable, so only the failed commands are looked at. */
void check_failed_commands(void)
{
    for (int id = 0; id < STEPS; id++)
        if (expected[id].is_command && expected[id].fails && references[id]) clWaitForEvents(1, &event[id]), check_ended(id);
}

void check_all_commands(void)
{
    for (int id = 0; id < STEPS; id++, progress++) {
        if (expected[id].is_command) check_ended(id), check_times(id);
        if (expected[id].is_read) check_memory(id);
    }
}

void release_events(void)
{
    for (int id = 0; id < STEPS; id++) if (references[id]) release(id);
}

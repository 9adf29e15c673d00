/* An OpenCL driver for testing `vulcl stress`: it is the driver in SHIM_DRIVER, with the fault in SHIM_FAULT planted.
 * Its objects are that driver's own, and it replaces functions in their dispatch table. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void(CL_CALLBACK *notify)(cl_event, cl_int, void *);

static cl_icd_dispatch real;
static cl_platform_id platform;
static const char *fault;

static int has(const char *name) { return !strcmp(fault, name); }

static cl_int get_platform_info(cl_platform_id of, cl_platform_info name, size_t room, void *value, size_t *size)
{
    /* The C program and the picture must survive a name like this. */
    static const char own[] = "Shim <&\"*/\\ \xc3\xa9>";
    if (name != CL_PLATFORM_NAME) return real.clGetPlatformInfo(of, name, room, value, size);
    if (size) *size = sizeof own;
    if (value && room < sizeof own) return CL_INVALID_VALUE;
    if (value) memcpy(value, own, sizeof own);
    return CL_SUCCESS;
}

static cl_int status_of(cl_event event)
{
    cl_int status = CL_QUEUED;
    real.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status;
}

struct callback {
    notify function;
    void *data;
};

static void CL_CALLBACK call_wrongly(cl_event event, cl_int status, void *data)
{
    struct callback *callback = data;
    if (has("lost-callback") && status < 0) return;
    callback->function(event, has("wrong-status") ? CL_QUEUED : status, callback->data);
    if (has("doubled-callback")) callback->function(event, status, callback->data);
}

static cl_int set_event_callback(cl_event event, cl_int status, notify function, void *data)
{
    if (has("early-callback") && status_of(event) > status) {
        function(event, status, data);
        return CL_SUCCESS;
    }
    struct callback *callback = malloc(sizeof *callback);
    *callback = (struct callback){function, data};
    return real.clSetEventCallback(event, status, call_wrongly, callback);
}

static cl_int set_user_event_status(cl_event event, cl_int status)
{
    if (has("crash")) {
        fputs("the shim gives up\n", stderr);
        _exit(42);
    }
    return real.clSetUserEventStatus(event, has("swallowed-error") ? CL_COMPLETE : status);
}

static cl_int enqueue_marker(cl_command_queue queue, cl_uint count, const cl_event *list, cl_event *event)
{
    if (has("blocking-enqueue") && count) real.clWaitForEvents(count, list);
    if (!has("ignored-wait-list") || !count || !event) return real.clEnqueueMarkerWithWaitList(queue, count, list, event);
    /* The marker is complete at once, so that no race decides whether the fault shows. */
    cl_context context;
    cl_device_id device;
    real.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    real.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    cl_command_queue idle = real.clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_int code = real.clEnqueueMarkerWithWaitList(idle, 0, NULL, event);
    real.clFinish(idle);
    real.clReleaseCommandQueue(idle);
    return code;
}

static cl_int enqueue_fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t width, size_t offset,
                           size_t size, cl_uint count, const cl_event *list, cl_event *event)
{
    size -= has("short-fill") ? width : 0;
    return real.clEnqueueFillBuffer(queue, buffer, pattern, width, offset, size, count, list, event);
}

static cl_int enqueue_svm_fill(cl_command_queue queue, void *to, const void *pattern, size_t width, size_t size,
                               cl_uint count, const cl_event *list, cl_event *event)
{
    size -= has("short-svm-fill") ? width : 0;
    return real.clEnqueueSVMMemFill(queue, to, pattern, width, size, count, list, event);
}

static cl_int (*real_record)(void *, void *, void *, cl_kernel, cl_uint, void *, void *, void *, cl_uint, void *, void *, void *);

static cl_int record_twice(void *buffer, void *queue, void *properties, cl_kernel kernel, cl_uint dimensions, void *offset,
                           void *range, void *group, cl_uint count, void *list, void *point, void *handle)
{
    real_record(buffer, queue, properties, kernel, dimensions, offset, range, group, count, list, point, handle);
    return real_record(buffer, queue, properties, kernel, dimensions, offset, range, group, 1, point, point, handle);
}

static void *get_function(cl_platform_id of, const char *name)
{
    void *function = real.clGetExtensionFunctionAddressForPlatform(of, name);
    if (!has("doubled-recording") || strcmp(name, "clCommandNDRangeKernelKHR")) return function;
    real_record = function;
    return record_twice;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size)
{
    cl_int code = real.clGetEventProfilingInfo(event, name, room, value, size);
    if (has("wrong-time") && name == CL_PROFILING_COMMAND_END) *(cl_ulong *)value = 1;
    return code;
}

/* With "missing-flush", each launch waits behind a user event until its queue is flushed. The specification allows it. */
static struct gate {
    cl_command_queue queue;
    cl_event event;
    struct gate *next;
} *gates;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void open_gates(cl_command_queue queue)
{
    pthread_mutex_lock(&lock);
    for (struct gate **link = &gates, *gate; (gate = *link);) {
        if (gate->queue != queue) {
            link = &gate->next;
            continue;
        }
        real.clSetUserEventStatus(gate->event, CL_COMPLETE);
        real.clReleaseEvent(gate->event);
        *link = gate->next;
        free(gate);
    }
    pthread_mutex_unlock(&lock);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                             const size_t *range, const size_t *group, cl_uint count, const cl_event *list, cl_event *event)
{
    cl_event longer[count + 1];
    cl_context context;
    for (cl_uint i = 0; i < count; i++) longer[i] = list[i];
    real.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    longer[count] = real.clCreateUserEvent(context, NULL);
    struct gate *gate = malloc(sizeof *gate);
    pthread_mutex_lock(&lock);
    cl_int code = real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, range, group, count + 1, longer, event);
    *gate = (struct gate){queue, longer[count], gates};
    gates = gate;
    pthread_mutex_unlock(&lock);
    return code;
}

static cl_int flush(cl_command_queue queue)
{
    if (!has("ignored-flush")) open_gates(queue);
    return real.clFlush(queue);
}

static cl_int finish(cl_command_queue queue)
{
    open_gates(queue);
    return real.clFinish(queue);
}

static cl_int wait_for_events(cl_uint count, const cl_event *list)
{
    for (cl_uint i = 0; i < count; i++) {
        cl_command_queue queue = NULL;
        real.clGetEventInfo(list[i], CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL);
        open_gates(queue);
    }
    return real.clWaitForEvents(count, list);
}

static cl_int enqueue_read(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *to,
                           cl_uint count, const cl_event *list, cl_event *event)
{
    if (blocking) open_gates(queue);
    return real.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, to, count, list, event);
}

static cl_int enqueue_write(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                            const void *from, cl_uint count, const cl_event *list, cl_event *event)
{
    if (blocking) open_gates(queue);
    return real.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, from, count, list, event);
}

static void *enqueue_map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                         size_t size, cl_uint count, const cl_event *list, cl_event *event, cl_int *code)
{
    if (blocking) open_gates(queue);
    return real.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, count, list, event, code);
}

static void plant(void)
{
    fault = getenv("SHIM_FAULT");
    void *driver = dlopen(getenv("SHIM_DRIVER"), RTLD_NOW | RTLD_LOCAL);
    void *(*find)(const char *) = dlsym(driver, "clGetExtensionFunctionAddress");
    cl_int (*get_platforms)(cl_uint, cl_platform_id *, cl_uint *) = find("clIcdGetPlatformIDsKHR");
    if (get_platforms(1, &platform, NULL) != CL_SUCCESS) abort();

    cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
    uintptr_t page = (uintptr_t)table & -(uintptr_t)getpagesize();
    if (mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE)) abort();
    real = *table;
    table->clGetPlatformInfo = get_platform_info;
    table->clSetEventCallback = set_event_callback;
    table->clSetUserEventStatus = set_user_event_status;
    table->clEnqueueMarkerWithWaitList = enqueue_marker;
    table->clEnqueueFillBuffer = enqueue_fill;
    table->clEnqueueSVMMemFill = enqueue_svm_fill;
    table->clGetExtensionFunctionAddressForPlatform = get_function;
    table->clGetEventProfilingInfo = get_profiling_info;
    if (!has("missing-flush") && !has("ignored-flush")) return;
    table->clEnqueueNDRangeKernel = enqueue_kernel;
    table->clFlush = flush;
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
    table->clEnqueueReadBuffer = enqueue_read;
    table->clEnqueueWriteBuffer = enqueue_write;
    table->clEnqueueMapBuffer = enqueue_map;
}

static cl_int get_platform_ids(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, plant);
    if (room && platforms) *platforms = platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return get_platform_ids;
    return strcmp(name, "clGetPlatformInfo") ? NULL : get_platform_info;
}

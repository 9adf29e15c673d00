/* ---- cl_khr_command_buffer 0.9.8. Headers lack its calls, or have those of another version. ---- */
#define RECORDS(...) (void *, cl_command_queue, const void *, __VA_ARGS__, const cl_uint *, cl_uint *, void *)
void *(*clCreateCommandBufferKHR)(cl_uint, const cl_command_queue *, const void *, cl_int *);
cl_int (*clFinalizeCommandBufferKHR)(void *);
cl_int (*clReleaseCommandBufferKHR)(void *);
cl_int (*clEnqueueCommandBufferKHR)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);
cl_int (*clCommandBarrierWithWaitListKHR) RECORDS(cl_uint);
cl_int (*clCommandCopyBufferKHR) RECORDS(cl_mem, cl_mem, size_t, size_t, size_t, cl_uint);
cl_int (*clCommandFillBufferKHR) RECORDS(cl_mem, const void *, size_t, size_t, size_t, cl_uint);
cl_int (*clCommandSVMMemcpyKHR) RECORDS(void *, const void *, size_t, cl_uint);
cl_int (*clCommandSVMMemFillKHR) RECORDS(void *, const void *, size_t, size_t, cl_uint);
cl_int (*clCommandNDRangeKernelKHR) RECORDS(cl_kernel, cl_uint, const size_t *, const size_t *, const size_t *, cl_uint);

void find_call(void *place, const char *name)
{
    cl_platform_id platform;
    OK(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    void *call = clGetExtensionFunctionAddressForPlatform(platform, name);
    succeed(call ? CL_SUCCESS : CL_INVALID_OPERATION, name);
    memcpy(place, &call, sizeof call);
}

void find_command_buffer_calls(void)
{
#define FIND(name) find_call(&name, #name)
    FIND(clCreateCommandBufferKHR), FIND(clFinalizeCommandBufferKHR), FIND(clReleaseCommandBufferKHR);
    FIND(clEnqueueCommandBufferKHR), FIND(clCommandBarrierWithWaitListKHR), FIND(clCommandNDRangeKernelKHR);
    FIND(clCommandCopyBufferKHR), FIND(clCommandFillBufferKHR);
#if CL_TARGET_OPENCL_VERSION >= 200
    FIND(clCommandSVMMemcpyKHR), FIND(clCommandSVMMemFillKHR);
#endif
}

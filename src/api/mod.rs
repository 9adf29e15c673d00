//! The C entry points. They check handles and arguments, call the runtime, and turn `Result`s into codes.
//!
//! There is a file for each kind of object. The table below says which one has each call.

mod arguments;
mod commands;
mod context;
mod device;
mod device_info;
mod event;
pub mod extensions;
mod ffi;
mod image;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;
mod sampler;
mod subgroups;

pub use platform::linked_platform;

ffi::table! {
    offered {
        extensions::host::icd: clGetPlatformIDs;
        platform: clGetPlatformInfo clGetDeviceIDs clUnloadCompiler clUnloadPlatformCompiler
            clGetExtensionFunctionAddress clGetExtensionFunctionAddressForPlatform;
        device_info: clGetDeviceInfo;
        device: clRetainDevice clReleaseDevice clGetDeviceAndHostTimer clGetHostTimer;
        context: clCreateContext clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo
            clSetContextDestructorCallback;
        program: clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithBuiltInKernels clRetainProgram
            clReleaseProgram clBuildProgram clCompileProgram clLinkProgram clGetProgramInfo clGetProgramBuildInfo
            clCreateProgramWithIL clSetProgramSpecializationConstant;
        kernel: clCreateKernel clCreateKernelsInProgram clCloneKernel clRetainKernel clReleaseKernel clGetKernelInfo
            clGetKernelWorkGroupInfo clGetKernelArgInfo;
        arguments: clSetKernelArg clSetKernelExecInfo;
        queue: clCreateCommandQueue clCreateCommandQueueWithProperties clRetainCommandQueue clReleaseCommandQueue
            clGetCommandQueueInfo clSetCommandQueueProperty clFlush clFinish clEnqueueMarker clEnqueueWaitForEvents
            clEnqueueBarrier clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList;
        event: clCreateUserEvent clSetUserEventStatus clRetainEvent clReleaseEvent clWaitForEvents clSetEventCallback
            clGetEventInfo clGetEventProfilingInfo;
        memory: clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clRetainMemObject clReleaseMemObject
            clGetMemObjectInfo clSetMemObjectDestructorCallback;
        image: clCreateImage clCreateImageWithProperties clCreateImage2D clCreateImage3D clGetImageInfo
            clGetSupportedImageFormats;
        commands::image_transfer: clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer
            clEnqueueCopyBufferToImage clEnqueueFillImage clEnqueueMapImage;
        sampler: clCreateSampler clCreateSamplerWithProperties clRetainSampler clReleaseSampler clGetSamplerInfo;
        commands::transfer: clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadBufferRect
            clEnqueueWriteBufferRect clEnqueueCopyBufferRect clEnqueueFillBuffer clEnqueueMapBuffer
            clEnqueueUnmapMemObject clEnqueueMigrateMemObjects;
        subgroups: clGetKernelSubGroupInfo clGetKernelSubGroupInfoKHR;
        commands::svm: clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
            clEnqueueSVMUnmap clEnqueueSVMMigrateMem clSetKernelArgSVMPointer;
        commands::launch: clEnqueueNDRangeKernel clEnqueueTask clGetKernelSuggestedLocalWorkSize;
    }
    refused {
        CL_INVALID_VALUE, "the device can't be partitioned": clCreateSubDevices clCreateSubDevicesEXT;
        CL_INVALID_OPERATION, "cl_ext_device_fission isn't offered": clRetainDeviceEXT clReleaseDeviceEXT;
        CL_INVALID_OPERATION, "the device runs no native kernels": clEnqueueNativeKernel;
        CL_INVALID_OPERATION, "the device has no device-side queues": clSetDefaultDeviceCommandQueue;
        CL_INVALID_OPERATION, "the device has no pipes": clCreatePipe;
        CL_INVALID_MEM_OBJECT, "the object is not a pipe": clGetPipeInfo;
        CL_INVALID_OPERATION, "the device has no program-scope destructors": clSetProgramReleaseCallback;
        CL_INVALID_OPERATION, "vulcl shares no objects with OpenGL or EGL":
            clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D
            clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects
            clEnqueueReleaseGLObjects clGetGLContextInfoKHR clCreateEventFromGLsyncKHR clCreateFromEGLImageKHR
            clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR clCreateEventFromEGLSyncKHR;
        CL_INVALID_OPERATION, "vulcl shares no objects with Direct3D":
            clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR
            clCreateFromD3D10Texture3DKHR clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR
            clGetDeviceIDsFromD3D11KHR clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR
            clCreateFromD3D11Texture3DKHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
            clGetDeviceIDsFromDX9MediaAdapterKHR clCreateFromDX9MediaSurfaceKHR clEnqueueAcquireDX9MediaSurfacesKHR
            clEnqueueReleaseDX9MediaSurfacesKHR;
    }
}

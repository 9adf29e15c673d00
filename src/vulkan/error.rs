//! Turns Vulkan's error codes into OpenCL's.

use crate::error::{Error, error};
use ash::vk;

/// The OpenCL error for a failed Vulkan call.
pub fn failure(call: &str, result: vk::Result) -> Error {
    match result {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY => error!(CL_OUT_OF_HOST_MEMORY, "{call} ran out of host memory"),
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => error!(CL_OUT_OF_RESOURCES, "{call} ran out of device memory"),
        vk::Result::ERROR_DEVICE_LOST => error!(CL_OUT_OF_RESOURCES, "{call} found that the device is lost"),
        _ => error!(CL_OUT_OF_RESOURCES, "{call} failed with {result:?}"),
    }
}

//! Identifiers by which other APIs know the same device.

use crate::api::extensions::{Extension, Kind, always};
use opencl_sys::*;

pub const EXTENSIONS: &[Extension] = &[Extension {
    describe: |device, name| match name {
        CL_DEVICE_UUID => Some(device.description().device_uuid[..].into()),
        CL_DRIVER_UUID => Some(device.description().driver_uuid[..].into()),
        // Only Windows has these.
        CL_DEVICE_LUID_VALID | CL_DEVICE_NODE_MASK => Some(0u32.into()),
        CL_DEVICE_LUID => Some([0u8; CL_LUID_SIZE as usize][..].into()),
        _ => None,
    },
    ..Extension::new("cl_khr_device_uuid", Kind::Platform, always)
}];

//! 2D images whose texels are a buffer's bytes. `clCreateImage` makes them.

use crate::api::extensions::{Extension, Kind};
use opencl_sys::*;

pub const EXTENSIONS: &[Extension] = &[Extension {
    describe: |_, name| match name {
        // Both are in texels.
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => Some(1u32.into()),
        _ => None,
    },
    ..Extension::new("cl_khr_image2d_from_buffer", Kind::Host, |target| target.images)
}];

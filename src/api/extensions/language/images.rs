//! Writes to 3D images, and depth images.

use crate::api::extensions::{Extension, Kind};

pub const EXTENSIONS: &[Extension] = &[
    Extension {
        features: |_| vec!["__opencl_c_3d_image_writes"],
        ..Extension::new("cl_khr_3d_image_writes", Kind::Language, |target| target.images)
    },
    Extension::new("cl_khr_depth_images", Kind::Language, |target| target.images),
];

//! Doubles, in hardware or in software.

use crate::api::extensions::{Extension, Kind};

pub const EXTENSIONS: &[Extension] = &[Extension {
    features: |_| vec!["__opencl_c_fp64"],
    ..Extension::new("cl_khr_fp64", Kind::Language, |target| target.doubles().is_some())
}];

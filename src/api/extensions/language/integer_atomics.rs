//! OpenCL 1.0's `atom_*` functions.

use crate::api::extensions::{Extension, Kind, always};

pub const EXTENSIONS: &[Extension] = &[
    Extension::new("cl_khr_global_int32_base_atomics", Kind::Language, always),
    Extension::new("cl_khr_global_int32_extended_atomics", Kind::Language, always),
    Extension::new("cl_khr_local_int32_base_atomics", Kind::Language, always),
    Extension::new("cl_khr_local_int32_extended_atomics", Kind::Language, always),
    Extension::new("cl_khr_int64_base_atomics", Kind::Language, always),
    Extension::new("cl_khr_int64_extended_atomics", Kind::Language, always),
];

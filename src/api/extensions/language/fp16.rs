//! Arithmetic on `half`.

use crate::api::extensions::{Extension, Kind};

pub const EXTENSIONS: &[Extension] =
    &[Extension::new("cl_khr_fp16", Kind::Language, |target| target.float16.is_some())];

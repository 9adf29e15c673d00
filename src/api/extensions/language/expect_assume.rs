//! SPIR-V's hints about likely and certain values.

use crate::api::extensions::{Extension, Kind, with_language};

pub const EXTENSIONS: &[Extension] = &[Extension::new("cl_khr_expect_assume", Kind::Host, with_language)];

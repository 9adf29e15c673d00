//! Stores of fewer than 32 bits, which are core since OpenCL 1.1.

use crate::api::extensions::{Extension, Kind, always};

pub const EXTENSIONS: &[Extension] = &[Extension::new("cl_khr_byte_addressable_store", Kind::Language, always)];

//! Inserting, extracting and reversing bit fields.

use crate::api::extensions::{Extension, Kind, with_language};

pub const EXTENSIONS: &[Extension] = &[Extension::new("cl_khr_extended_bit_ops", Kind::Macro, with_language)];

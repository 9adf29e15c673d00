//! OpenCL's objects and their rules, in safe Rust.

pub mod binary;
pub mod cache;
pub mod compiler;
pub mod printf;

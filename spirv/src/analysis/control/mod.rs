//! Facts about control flow.

pub mod graph;
pub mod loops;
pub mod nest;
pub mod uniformity;

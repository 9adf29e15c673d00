//! Buffers, images and pointer allocations.

mod buffers;
pub mod images;
mod indirect;
mod lifetimes;
mod pending;
pub mod svm;
mod zero_copy;

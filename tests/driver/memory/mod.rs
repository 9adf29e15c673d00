//! Buffers, images and pointer allocations.

mod buffers;
mod host_pages;
pub mod images;
mod indirect;
mod lifetimes;
mod pending;
mod slices;
pub mod svm;
mod zero_copy;

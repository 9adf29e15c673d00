//! Buffers, images and pointer allocations.

mod buffers;
mod host_pages;
mod image_blocks;
pub mod images;
mod indirect;
mod lifetimes;
mod pending;
mod slices;
pub mod svm;
mod usm;
mod zero_copy;

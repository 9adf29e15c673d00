//! Buffers, images and pointer allocations.

mod buffers;
mod host_pages;
mod image_blocks;
mod image_formats;
pub mod images;
mod indirect;
mod large;
mod lifetimes;
mod pending;
mod slices;
pub mod svm;
mod usm;
mod zero_copy;

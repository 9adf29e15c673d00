//! Kernels and their launches.

mod checks;
mod kernels;
mod launches;
mod pipelines;
mod printf;
mod private_arrays;
mod shared_calls;
mod slices;
mod time_limit;
mod variants;

//! An OpenCL driver that runs on Vulkan. Calls go one way: `api → runtime → event, vulkan`.

mod api;
mod clock;
pub mod error;
mod guest;
mod handle;
mod host_memory;
mod runtime;
pub mod settings;
mod vulkan;

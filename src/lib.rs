//! An OpenCL driver that runs on Vulkan. Calls go one way: `api → runtime → event, vulkan`.

mod api;
pub mod error;
mod guest;
mod handle;
pub mod settings;

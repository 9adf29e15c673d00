//! An OpenCL driver that runs on Vulkan. Calls go one way: `api → runtime → event, vulkan`.

pub mod error;
pub mod settings;

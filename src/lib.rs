//! An OpenCL driver that runs on Vulkan. Calls go one way: `api → runtime → event, vulkan`.

mod api;
mod clock;
mod error;
mod event;
mod guest;
mod handle;
mod host_memory;
mod inspect;
mod runtime;
mod settings;
mod vulkan;

pub use inspect::{Device, LeftOut, Survey, compile, survey};

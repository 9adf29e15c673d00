//! An OpenCL driver that runs on Vulkan. Calls go one way: `api → runtime → event, vulkan`.

mod api;
mod clock;
mod environment;
mod error;
mod event;
// Declared here, because `tests/model` compiles `event` too and has tests of its own.
#[cfg(test)]
#[path = "event/tests/mod.rs"]
mod event_tests;
mod float_mode;
mod fork;
mod guest;
mod handle;
mod headroom;
mod host_memory;
mod inspect;
mod late_faults;
mod runtime;
mod settings;
mod sync;
mod trace;
mod vulkan;

pub use api::linked_platform as platform;
pub use inspect::{Device, LeftOut, Survey, cache_folder, compile, compiler_path, survey};

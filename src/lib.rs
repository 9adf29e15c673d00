//! An OpenCL driver that runs on Vulkan. Calls go one way: `api → runtime → event, vulkan`.

mod api;
mod error;
mod event;
// Declared here, because `tests/model` compiles `event` too and has tests of its own.
#[cfg(test)]
#[path = "event/tests/mod.rs"]
mod event_tests;
mod exit;
mod guest;
mod handle;
mod inspect;
mod runtime;
mod settings;
mod sync;
mod sys;
mod trace;
mod vulkan;

#[doc(hidden)]
pub use api::extensions::dialect;
pub use api::linked_platform as platform;
pub use inspect::{Device, Survey, cache_folder, check_profile, compile, compiler_path, device_target, survey};
pub use vulkan::LeftOut;
#[doc(hidden)]
pub use {inspect::Inspector, trace::profile, trace::table::headed as table, vulkan::MachineCode};

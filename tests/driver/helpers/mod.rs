//! What several areas share, and the stand-ins for the Vulkan loader. There are no tests here.

pub mod building;
pub mod common;
pub mod edited_vulkan;
pub mod faulty_vulkan;
pub mod incoherent_vulkan;
pub mod trace;
pub mod wrapped_vulkan;

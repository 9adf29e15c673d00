//! The host API, through the ICD loader.

mod buffers;
mod building;
mod cache;
mod checks;
mod command;
mod common;
mod compiler_process;
mod doctor;
mod events;
mod faults;
mod faulty_vulkan;
mod harness;
mod images;
mod install;
mod kernels;
mod launches;
mod lifetimes;
mod platform;
mod printf;
mod profiles;
mod profiling;
mod programs;
mod several_devices;
mod stalls;
mod time_limit;
mod trace;

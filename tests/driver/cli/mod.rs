//! The `vulcl` command.

pub mod command;
mod doctor;
mod install;
mod profiling;

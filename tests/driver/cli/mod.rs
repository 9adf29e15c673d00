//! The `vulcl` command.

pub mod command;
mod compile;
mod doctor;
mod install;
mod profiling;

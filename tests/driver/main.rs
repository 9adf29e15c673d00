//! The host API, through the ICD loader.

mod cli;
mod command_buffers;
mod compilation;
mod devices;
mod execution;
mod harness;
mod helpers;
mod memory;
mod process;
mod scheduling;

//! The host API, through the ICD loader.

#[macro_use]
mod assertions;

mod cli;
mod command_buffers;
mod compilation;
mod devices;
mod execution;
mod harness;
mod helpers;
mod instruments;
mod memory;
mod process;
mod scheduling;

//! The host API, through the ICD loader.

mod building;
mod cache;
mod command;
mod compiler_process;
mod harness;
mod images;
mod kernels;
mod platform;
mod printf;
mod programs;

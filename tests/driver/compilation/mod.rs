//! Programs: building them, their binaries, the cache and the compiler's process.

mod cache;
pub mod compiler_process;
mod compiler_shortages;
mod encodings;
mod incomplete_programs;
pub mod programs;
mod second_attempt;
mod spirv;
mod unbuilt_binaries;
mod upgrades;

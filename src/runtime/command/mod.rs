//! The kinds of command.

pub mod buffer;
pub mod launch;
pub mod mapping;
pub mod transfer;

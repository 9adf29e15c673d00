//! What the driver and the compiler say to each other. It names no LLVM or Vulkan type, so both can depend on it.
//!
//! The driver starts `vulcl-compile` with a socket as its standard input, writes [`Request`] frames to it and reads
//! a [`Reply`] frame for each. The compiler exits when the socket closes.

mod divisor;
mod frame;
pub mod guard;
pub mod il;
mod image;
mod kernel;
mod language;
mod log;
mod miscompiles;
pub mod options;
pub mod printf;
mod request;
mod target;
mod tool;
mod variant;

pub use divisor::*;
pub use frame::{read_frame, write_frame};
pub use guard::{counters, races};
pub use image::*;
pub use kernel::*;
pub use language::*;
pub use log::Log;
pub use miscompiles::Miscompiles;
pub use request::*;
pub use target::*;
pub use tool::{FileVersion, Tool};
pub use variant::*;

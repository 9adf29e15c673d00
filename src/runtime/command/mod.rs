//! The kinds of command. Each checks its arguments and gives a `Task`, and those that use the device are a `Work`.

pub mod buffer;
mod copy;
mod fill;
pub mod launch;
pub mod mapping;
pub mod transfer;
pub mod variable;

pub use copy::copy;
pub use fill::{fill, fill_image};

/// The bytes that the device copies or fills in about the time of the smallest launch.
const BYTES_PER_COST: usize = 1 << 20;

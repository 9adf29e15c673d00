//! Two passes over the operations on doubles: `narrow` spares a float kernel those that change nothing, and `software`
//! does the rest with integers where the device has no doubles.

mod narrow;
mod software;

pub use narrow::narrow;
pub use software::{do_in_software, size_in_software};

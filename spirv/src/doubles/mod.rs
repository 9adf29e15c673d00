//! Passes over the operations on doubles: `narrow` spares a float kernel those that change nothing, `software` does the
//! rest with integers where the device has no doubles, and `subnormals` mends them where it flushes.

mod narrow;
mod software;
mod subnormals;

pub use narrow::narrow;
pub use software::{do_in_software, size_in_software};
pub use subnormals::keep_subnormals;

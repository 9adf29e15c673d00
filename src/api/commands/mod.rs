//! The calls that make a command, which they put on a queue or record in a command buffer.

pub mod enqueue;
pub mod image_transfer;
pub mod launch;
pub mod record;
pub mod svm;
pub mod transfer;

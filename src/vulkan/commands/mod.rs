//! Records commands into batches, and submits those to a device's queues.

mod batch;
mod command_buffer;
mod copies;
mod descriptors;
mod pools;
mod queue;
mod quota;
mod recording;
mod scratch;
mod submitter;
mod timestamps;

pub use batch::Batch;
pub use copies::Side;
pub use pools::Pools;
pub use recording::Recording;
pub use scratch::{CHUNK_BYTES, Scratch};
pub use submitter::Submitter;

//! The border with Vulkan: the only users of ash and gpu-allocator.
//!
//! Each part uses only those above it in this list.
//! - [`adapter`]: what a physical device is and can do. It opens none.
//! - [`device`]: the logical device and its allocator.
//! - [`memory`] and [`pipeline`]: the objects that commands use.
//! - [`commands`]: recording batches, and submitting them.
//! - [`gpu`]: an open device, which ties those together for the runtime.
//! - [`mod@survey`]: the list of the machine's usable devices.
//!
//! Objects free themselves, and each keeps its device alive. Whoever records a command keeps the buffers and
//! pipelines that it names alive until the timeline has passed its batch.

mod adapter;
mod commands;
mod device;
mod error;
mod gpu;
mod memory;
mod pipeline;
mod survey;

pub use adapter::{Adapter, BUFFER_ALIGNMENT, Description, Format, ImageSupport, Kind, LeftOut, Sharing};
pub use adapter::{MAX_READ_IMAGES, MAX_WRITTEN_IMAGES};
pub use commands::{Batch, CHUNK_BYTES, Recording, Scratch, Side};
pub use device::PipelineTurn;
pub use gpu::Gpu;
pub use memory::{Buffer, Geometry, Region, Resource, SharedBuffer, Span, View};
pub use pipeline::{MachineCode, Pipeline, PipelineStore, Shader, Specialisation};
pub use survey::{Survey, survey};

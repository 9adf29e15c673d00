//! The border with Vulkan: the only users of ash and gpu-allocator.
//!
//! Objects free themselves, and each keeps its device alive. Whoever records a command keeps the buffers and
//! pipelines that it names alive until the timeline has passed its batch.

mod adapter;
mod addresses;
mod batch;
mod buffer;
mod coherence;
mod copies;
mod description;
mod descriptors;
mod device;
mod formats;
mod gpu;
mod image;
mod instance;
mod language;
mod mapped;
mod pipeline;
mod probe;
mod profile;
mod queue;
mod quirks;
mod quota;
mod recording;
mod rehearsal;
mod reported;
mod shared;
mod short_copy;
mod spares;
mod statistics;
mod timestamps;
mod turns;
mod uploads;
mod view;

pub use adapter::{Adapter, LeftOut, Survey, survey};
pub use addresses::BufferBinding;
pub use batch::{Batch, CHUNK_BYTES, Region, Scratch};
pub use buffer::{BUFFER_ALIGNMENT, Buffer, Placement};
pub use copies::Side;
pub use description::{Description, Kind};
pub use formats::{Format, ImageSupport, MAX_READ_IMAGES, MAX_WRITTEN_IMAGES};
pub use gpu::Gpu;
pub use image::{Geometry, Image, Resource};
pub use pipeline::{Pipeline, PipelineStore, Shader, Variant};
pub use queue::Queue;
pub use recording::Recording;
pub use shared::{SharedBuffer, Sharing};
pub use turns::PipelineTurn;
pub use view::View;

use crate::error::{Error, error};
use ash::vk;

/// The OpenCL error for a failed Vulkan call.
fn failure(call: &str, result: vk::Result) -> Error {
    match result {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY => error!(CL_OUT_OF_HOST_MEMORY, "{call} ran out of host memory"),
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => error!(CL_OUT_OF_RESOURCES, "{call} ran out of device memory"),
        vk::Result::ERROR_DEVICE_LOST => error!(CL_OUT_OF_RESOURCES, "{call} found that the device is lost"),
        _ => error!(CL_OUT_OF_RESOURCES, "{call} failed with {result:?}"),
    }
}

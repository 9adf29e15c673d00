//! Shaders, their layouts, and the pipelines that the Vulkan driver compiles from them.

mod cache;
mod layout;
mod scratch;
mod shader;
mod short_copy;
mod spillers;
mod statistics;

pub use layout::{Samplers, SetLayout};
pub use shader::{Pipeline, PipelineStore, Shader, Specialisation};
pub use short_copy::ShortCopy;
pub use spillers::reserve_scratch;
pub use statistics::MachineCode;

//! Buffers, images and their views. Nothing here records or submits a command.

mod buffer;
mod coherence;
mod geometry;
mod image;
mod pieces;
mod resource;
mod shared;
mod span;
mod types;
mod view;

pub use buffer::{Buffer, Placement};
pub use geometry::{Block, Geometry};
pub use image::{Image, WHOLE};
pub use resource::Resource;
pub use shared::SharedBuffer;
pub use span::{Region, Span};
pub use view::{RawView, SpentViews, View};

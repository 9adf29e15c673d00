//! How images and samplers reach a kernel.
//!
//! A kernel with image arguments has descriptor set 0. Its first bindings are the fixed samplers of [`Wrap`]; the
//! images follow in the order of the arguments. A sampler argument is no descriptor but a plain word, since the
//! kernel works out for itself which texel is nearest, and needs the hardware's sampler only to filter.

use serde::{Deserialize, Serialize};

/// A Vulkan sampler with normalised coordinates, linear filtering and this address mode. The value is its binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    Edge,
    /// Transparent black.
    Border,
    Repeat,
    Mirror,
}

impl Wrap {
    pub const ALL: [Self; 4] = [Self::Edge, Self::Border, Self::Repeat, Self::Mirror];
}

pub const FIRST_IMAGE_BINDING: u32 = Wrap::ALL.len() as u32;

/// An image's words in the argument block: its size in x, y and z as Vulkan sees it, then its channel order in the
/// low half of a word and its channel type in the high half, as OpenCL numbers them.
pub const IMAGE_WORDS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageKind {
    Line,
    Buffer,
    LineArray,
    Plane,
    PlaneArray,
    Volume,
}

/// What Vulkan makes of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageView {
    TexelBuffer,
    /// A 1D image is one row of such an image, and the layers of a 1D array are its rows.
    Flat,
    Layers,
    Volume,
}

impl ImageKind {
    pub const ALL: [Self; 6] = [Self::Line, Self::Buffer, Self::LineArray, Self::Plane, Self::PlaneArray, Self::Volume];

    pub fn type_name(self) -> &'static str {
        match self {
            Self::Line => "image1d_t",
            Self::Buffer => "image1d_buffer_t",
            Self::LineArray => "image1d_array_t",
            Self::Plane => "image2d_t",
            Self::PlaneArray => "image2d_array_t",
            Self::Volume => "image3d_t",
        }
    }

    /// Only the two kinds in 2D have a form for depths.
    pub fn type_name_with(self, is_depth: bool) -> &'static str {
        match (self, is_depth) {
            (Self::Plane, true) => "image2d_depth_t",
            (Self::PlaneArray, true) => "image2d_array_depth_t",
            _ => self.type_name(),
        }
    }

    pub fn view(self) -> ImageView {
        match self {
            Self::Buffer => ImageView::TexelBuffer,
            Self::Line | Self::LineArray | Self::Plane => ImageView::Flat,
            Self::PlaneArray => ImageView::Layers,
            Self::Volume => ImageView::Volume,
        }
    }
}

/// An image that a kernel only reads is a sampled image or a uniform texel buffer; one that it writes is a storage one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageUse {
    pub kind: ImageKind,
    /// It has the order `CL_DEPTH`. To Vulkan it is an image of one colour channel.
    pub is_depth: bool,
    pub reads: bool,
    pub writes: bool,
    /// Sub-groups read or write its bytes as they are. The next binding is then a view of it with unsigned integers.
    pub moves_blocks: bool,
}

impl ImageUse {
    pub fn bindings(self) -> usize {
        1 + usize::from(self.moves_blocks)
    }
}

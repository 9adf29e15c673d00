//! Which of OpenCL's image formats a device has, and how large its images may be.

use super::reported::Reported;
use ash::vk::{self, Format as F, FormatFeatureFlags as Can};
use opencl_sys::*;

/// A channel order and a channel type, as OpenCL numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: cl_channel_order,
    pub channel: cl_channel_type,
}

#[derive(Clone, Debug)]
pub struct ImageSupport {
    /// Each works in every kind of image, to be read or written.
    pub formats: Vec<Format>,
    pub max_plane_side: usize,
    pub max_volume_side: usize,
    pub max_layers: usize,
    pub max_buffer_texels: usize,
}

/// The most images that a kernel may read, and write. These are the minimums that OpenCL requires.
pub const MAX_READ_IMAGES: u32 = 128;
pub const MAX_WRITTEN_IMAGES: u32 = 64;

const ORDERS: [cl_channel_order; 3] = [CL_R, CL_RG, CL_RGBA];

/// Each channel type with its bytes, and its Vulkan format for each of [`ORDERS`].
const CHANNELS: [(cl_channel_type, usize, [F; 3]); 12] = [
    (CL_SNORM_INT8, 1, [F::R8_SNORM, F::R8G8_SNORM, F::R8G8B8A8_SNORM]),
    (CL_SNORM_INT16, 2, [F::R16_SNORM, F::R16G16_SNORM, F::R16G16B16A16_SNORM]),
    (CL_UNORM_INT8, 1, [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8A8_UNORM]),
    (CL_UNORM_INT16, 2, [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16A16_UNORM]),
    (CL_SIGNED_INT8, 1, [F::R8_SINT, F::R8G8_SINT, F::R8G8B8A8_SINT]),
    (CL_SIGNED_INT16, 2, [F::R16_SINT, F::R16G16_SINT, F::R16G16B16A16_SINT]),
    (CL_SIGNED_INT32, 4, [F::R32_SINT, F::R32G32_SINT, F::R32G32B32A32_SINT]),
    (CL_UNSIGNED_INT8, 1, [F::R8_UINT, F::R8G8_UINT, F::R8G8B8A8_UINT]),
    (CL_UNSIGNED_INT16, 2, [F::R16_UINT, F::R16G16_UINT, F::R16G16B16A16_UINT]),
    (CL_UNSIGNED_INT32, 4, [F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT]),
    (CL_HALF_FLOAT, 2, [F::R16_SFLOAT, F::R16G16_SFLOAT, F::R16G16B16A16_SFLOAT]),
    (CL_FLOAT, 4, [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT]),
];

/// Few devices can write Vulkan's own BGRA, so this is stored as RGBA and kernels exchange two channels.
const BGRA: Format = Format { order: CL_BGRA, channel: CL_UNORM_INT8 };

impl Format {
    /// The Vulkan format, the number of channels and the bytes of each. The format must be one that a device offers.
    fn parts(self) -> (F, usize, usize) {
        let order = ORDERS.iter().position(|&order| order == self.order).unwrap_or(ORDERS.len() - 1);
        let (_, bytes, formats) = CHANNELS.iter().find(|row| row.0 == self.channel).expect("the format is offered");
        (formats[order], 1 << order, *bytes)
    }

    pub(in crate::vulkan) fn raw(self) -> F {
        self.parts().0
    }

    pub fn channels(self) -> usize {
        self.parts().1
    }

    pub fn texel_bytes(self) -> usize {
        let (_, channels, bytes) = self.parts();
        channels * bytes
    }

    /// A format of the same size, whose channels are unsigned integers of up to a word.
    pub fn as_integers(self) -> Self {
        let (order, channel) = match self.texel_bytes() {
            1 => (CL_R, CL_UNSIGNED_INT8),
            2 => (CL_R, CL_UNSIGNED_INT16),
            4 => (CL_R, CL_UNSIGNED_INT32),
            8 => (CL_RG, CL_UNSIGNED_INT32),
            _ => (CL_RGBA, CL_UNSIGNED_INT32),
        };
        Self { order, channel }
    }

    fn is_required(self) -> bool {
        matches!(self.order, CL_RGBA | CL_BGRA) && !matches!(self.channel, CL_SNORM_INT8 | CL_SNORM_INT16)
    }
}

impl ImageSupport {
    /// `None` where the device falls short of what OpenCL asks of one with images.
    pub(super) fn of(instance: &ash::Instance, physical: vk::PhysicalDevice, reported: &Reported) -> Option<Self> {
        let (features, limits) = (&reported.features.core, &reported.properties.core.limits);
        let works = |format: &Format| {
            // SAFETY: the instance gave us `physical`.
            let has = unsafe { instance.get_physical_device_format_properties(physical, format.raw()) };
            let is_integer = (CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&format.channel);
            let reads = if is_integer { Can::SAMPLED_IMAGE } else { Can::SAMPLED_IMAGE_FILTER_LINEAR };
            has.optimal_tiling_features.contains(reads | Can::STORAGE_IMAGE | Can::TRANSFER_SRC | Can::TRANSFER_DST)
                && has.buffer_features.contains(Can::UNIFORM_TEXEL_BUFFER | Can::STORAGE_TEXEL_BUFFER)
        };
        let known = ORDERS.into_iter().flat_map(|order| CHANNELS.map(|(channel, ..)| Format { order, channel }));
        let (formats, lacking): (Vec<_>, Vec<_>) = known.chain([BGRA]).partition(works);
        let support = Self {
            formats,
            max_plane_side: limits.max_image_dimension2_d as usize,
            max_volume_side: limits.max_image_dimension3_d as usize,
            max_layers: limits.max_image_array_layers as usize,
            max_buffer_texels: limits.max_texel_buffer_elements as usize,
        };
        let suffices = features.shader_storage_image_write_without_format != vk::FALSE
            && !lacking.into_iter().any(Format::is_required)
            && limits.max_per_stage_descriptor_sampled_images >= MAX_READ_IMAGES
            && limits.max_per_stage_descriptor_storage_images >= MAX_WRITTEN_IMAGES
            && support.max_plane_side >= 8192
            && support.max_volume_side.min(support.max_layers) >= 2048;
        suffices.then_some(support)
    }
}

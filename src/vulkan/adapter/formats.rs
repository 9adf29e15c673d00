//! Which of OpenCL's image formats a device has, and how large its images may be.

use super::reported::Reported;
use ash::vk::{self, Format as F, FormatFeatureFlags as Can};
use opencl_sys::*;
use vulcl_interface::ImageKind;

/// A channel order and a channel type, as OpenCL numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: cl_channel_order,
    pub channel: cl_channel_type,
}

#[derive(Clone, Debug)]
pub struct ImageSupport {
    /// Each works wherever [`Format::suits`] says.
    pub formats: Vec<Format>,
    pub max_plane_side: usize,
    pub max_volume_side: usize,
    pub max_layers: usize,
    pub max_buffer_texels: usize,
}

/// The most images that a kernel may read, and write. These are the minimums that OpenCL requires.
pub const MAX_READ_IMAGES: u32 = 128;
pub const MAX_WRITTEN_IMAGES: u32 = 64;

/// Each channel order, with the lane of a colour that each of its channels holds. Few devices can write Vulkan's own
/// formats in other orders, so all are R, RG or RGBA to Vulkan, and a view or the kernel moves the channels.
const ORDERS: [(cl_channel_order, &[usize]); 14] = [
    (CL_R, &[0]),
    (CL_A, &[3]),
    (CL_INTENSITY, &[0]),
    (CL_LUMINANCE, &[0]),
    (CL_DEPTH, &[0]),
    (CL_RG, &[0, 1]),
    (CL_RA, &[0, 3]),
    (CL_RGB, &[0, 1, 2]),
    (CL_RGBA, &[0, 1, 2, 3]),
    (CL_BGRA, &[2, 1, 0, 3]),
    (CL_ARGB, &[3, 0, 1, 2]),
    (CL_ABGR, &[3, 2, 1, 0]),
    (CL_sRGBA, &[0, 1, 2, 3]),
    (CL_sBGRA, &[2, 1, 0, 3]),
];

/// Each channel type with its bytes, and its Vulkan formats of one, two and four channels.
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

/// The types that pack red, green and blue into one integer, each with their bits and its Vulkan format.
const PACKED: [(cl_channel_type, [u32; 3], F); 3] = [
    (CL_UNORM_SHORT_565, [5, 6, 5], F::R5G6B5_UNORM_PACK16),
    (CL_UNORM_SHORT_555, [5, 5, 5], F::A1R5G5B5_UNORM_PACK16),
    (CL_UNORM_INT_101010, [10, 10, 10], F::A2R10G10B10_UNORM_PACK32),
];

impl Format {
    /// Whether OpenCL has such a format at all, whatever the devices have.
    pub fn exists(self) -> bool {
        let Self { order, channel } = self;
        let is_byte = matches!(channel, CL_UNORM_INT8 | CL_SNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8);
        let is_known = (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel);
        match order {
            _ if order == CL_RGB || order == CL_RGBx => self.packed_bits().is_some(),
            CL_ARGB | CL_BGRA | CL_ABGR => is_byte,
            CL_INTENSITY | CL_LUMINANCE => matches!(channel, CL_SNORM_INT8..=CL_UNORM_INT16 | CL_HALF_FLOAT | CL_FLOAT),
            CL_DEPTH => matches!(channel, CL_UNORM_INT16 | CL_FLOAT),
            _ if self.is_srgb() => channel == CL_UNORM_INT8,
            _ => (CL_R..=CL_ABGR).contains(&order) && is_known && self.packed_bits().is_none(),
        }
    }

    pub fn is_srgb(self) -> bool {
        (CL_sRGB..=CL_sBGRA).contains(&self.order)
    }

    /// Few devices can write these formats.
    pub fn is_read_only(self) -> bool {
        self.is_srgb() || self.packed_bits().is_some()
    }

    /// Whether an image of this kind can have it, on a device that offers it.
    pub fn suits(self, kind: ImageKind, is_written: bool) -> bool {
        match self.order {
            CL_DEPTH => matches!(kind, ImageKind::Plane | ImageKind::PlaneArray),
            _ => !self.is_read_only() || !(is_written || kind == ImageKind::Buffer),
        }
    }

    /// The bits of red, green and blue, from the highest down, where they share one integer.
    pub fn packed_bits(self) -> Option<[u32; 3]> {
        PACKED.iter().find(|row| row.0 == self.channel).map(|row| row.1)
    }

    /// The lane of a colour that each channel holds. From here on, the format must be one that a device offers.
    pub fn lanes(self) -> &'static [usize] {
        ORDERS.iter().find(|row| row.0 == self.order).expect("the format is offered").1
    }

    /// The Vulkan format, and the bytes of a texel.
    fn parts(self) -> (F, usize) {
        if let Some((_, bits, raw)) = PACKED.iter().find(|row| row.0 == self.channel) {
            return (*raw, bits.iter().sum::<u32>().div_ceil(8) as usize);
        }
        let (_, bytes, formats) = CHANNELS.iter().find(|row| row.0 == self.channel).expect("the format is offered");
        let channels = self.lanes().len();
        (if self.is_srgb() { F::R8G8B8A8_SRGB } else { formats[channels.ilog2() as usize] }, channels * bytes)
    }

    pub(in crate::vulkan) fn raw(self) -> F {
        self.parts().0
    }

    pub fn texel_bytes(self) -> usize {
        self.parts().1
    }

    /// Whether Vulkan reads a texel as OpenCL does, with no [`Self::swizzle`].
    pub fn is_in_order(self) -> bool {
        [CL_R, CL_RG, CL_RGBA, CL_DEPTH, CL_sRGBA].contains(&self.order)
    }

    /// Puts the channels that Vulkan reads into the lanes of a colour.
    pub(in crate::vulkan) fn swizzle(self) -> vk::ComponentMapping {
        use vk::ComponentSwizzle as From;
        let [r, g, b, a] =
            [0, 1, 2, 3].map(|lane| match (self.order, self.lanes().iter().position(|&it| it == lane)) {
                (_, Some(channel)) => [From::R, From::G, From::B, From::A][channel],
                (CL_INTENSITY, None) => From::R,
                _ if lane == 3 => From::ONE,
                (CL_LUMINANCE, None) => From::R,
                _ => From::ZERO,
            });
        vk::ComponentMapping { r, g, b, a }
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
        matches!(self.order, CL_RGBA | CL_DEPTH) && !matches!(self.channel, CL_SNORM_INT8 | CL_SNORM_INT16)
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
            let can_write = has.optimal_tiling_features.contains(Can::STORAGE_IMAGE)
                && has.buffer_features.contains(Can::UNIFORM_TEXEL_BUFFER | Can::STORAGE_TEXEL_BUFFER);
            has.optimal_tiling_features.contains(reads | Can::TRANSFER_SRC | Can::TRANSFER_DST)
                && (can_write || format.is_read_only())
        };
        let channels = || CHANNELS.iter().map(|row| row.0).chain(PACKED.iter().map(|row| row.0));
        let all = ORDERS.into_iter().flat_map(|(order, _)| channels().map(move |channel| Format { order, channel }));
        let (formats, lacking): (Vec<_>, Vec<_>) = all.filter(|it| it.exists()).partition(works);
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

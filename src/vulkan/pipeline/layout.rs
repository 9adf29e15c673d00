//! The layout of the one descriptor set of a kernel with images or bound buffers, as [`vulcl_interface`] defines it.

use crate::error::{Result, ensure};
use crate::exit;
use crate::vulkan::{MAX_READ_IMAGES, MAX_WRITTEN_IMAGES, device::LogicalDevice};
use ash::vk::{self, DescriptorType as Type};
use std::sync::Arc;
use vulcl_interface::{FIRST_IMAGE_BINDING, ImageKind, ImageUse, Wrap};

/// The fixed samplers, which all kernels of a device share: Vulkan may allow only 4,000.
pub struct Samplers {
    pub(super) device: Arc<LogicalDevice>,
    raw: Vec<vk::Sampler>,
}

impl Samplers {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self> {
        let mut samplers = Self { device: device.clone(), raw: Vec::new() };
        for wrap in Wrap::ALL {
            let mode = match wrap {
                Wrap::Edge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
                Wrap::Border => vk::SamplerAddressMode::CLAMP_TO_BORDER,
                Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
                Wrap::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            };
            let info = vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR);
            let info = info.address_mode_u(mode).address_mode_v(mode).address_mode_w(mode);
            let info = info.border_color(vk::BorderColor::FLOAT_TRANSPARENT_BLACK);
            // SAFETY: `info` asks for nothing optional.
            samplers.raw.push(device.check("vkCreateSampler", unsafe { device.raw.create_sampler(&info, None) })?);
        }
        Ok(samplers)
    }
}

impl Drop for Samplers {
    fn drop(&mut self) {
        // SAFETY: every set layout holds the samplers, so none is left.
        exit::destroy(|| self.raw.iter().for_each(|&raw| unsafe { self.device.raw.destroy_sampler(raw, None) }));
    }
}

pub struct SetLayout {
    samplers: Arc<Samplers>,
    pub raw: vk::DescriptorSetLayout,
    pub images: Vec<Type>,
    pub buffers: usize,
}

impl SetLayout {
    pub(super) fn new(samplers: &Arc<Samplers>, uses: &[ImageUse], buffers: usize) -> Result<Self> {
        let written = uses.iter().filter(|image| image.writes).count() as u32;
        ensure!(
            written <= MAX_WRITTEN_IMAGES && uses.len() as u32 - written <= MAX_READ_IMAGES,
            CL_OUT_OF_RESOURCES,
            "a kernel may read {MAX_READ_IMAGES} images and write {MAX_WRITTEN_IMAGES}"
        );
        let images: Vec<_> = uses.iter().map(descriptor_type).collect();
        let binding = |number, kind| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(kind);
            binding.descriptor_count(1).stage_flags(vk::ShaderStageFlags::COMPUTE)
        };
        let fixed = (0..).zip(samplers.raw.chunks(1)).map(|(n, one)| binding(n, Type::SAMPLER).immutable_samplers(one));
        let written = images.iter().copied().chain(std::iter::repeat_n(Type::STORAGE_BUFFER, buffers));
        let written = (FIRST_IMAGE_BINDING..).zip(written).map(|(n, kind)| binding(n, kind));
        let bindings: Vec<_> = fixed.filter(|_| !images.is_empty()).chain(written).collect();
        let (device, info) = (&samplers.device, vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings));
        // SAFETY: the counts are within the device's limits, and the layout holds the samplers.
        let raw = unsafe { device.raw.create_descriptor_set_layout(&info, None) };
        Ok(Self { raw: device.check("vkCreateDescriptorSetLayout", raw)?, samplers: samplers.clone(), images, buffers })
    }
}

impl Drop for SetLayout {
    fn drop(&mut self) {
        // SAFETY: work in flight holds its pipelines, and they the layout.
        exit::destroy(|| unsafe { self.samplers.device.raw.destroy_descriptor_set_layout(self.raw, None) });
    }
}

fn descriptor_type(image: &ImageUse) -> Type {
    match (image.kind, image.writes) {
        (ImageKind::Buffer, false) => Type::UNIFORM_TEXEL_BUFFER,
        (ImageKind::Buffer, true) => Type::STORAGE_TEXEL_BUFFER,
        (_, false) => Type::SAMPLED_IMAGE,
        (_, true) => Type::STORAGE_IMAGE,
    }
}

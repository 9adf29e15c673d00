//! The one descriptor set of a kernel with images or bound buffers, as [`vulcl_interface`] lays it out.

use super::device::LogicalDevice;
use super::view::{RawView, View};
use super::{BufferBinding, MAX_READ_IMAGES, MAX_WRITTEN_IMAGES};
use crate::error::{Result, ensure};
use crate::exit;
use crate::sys::memory::Pages;
use ash::vk::{self, DescriptorType as Type};
use smallvec::SmallVec;
use std::sync::Arc;
use vulcl_interface::{FIRST_IMAGE_BINDING, ImageKind, ImageUse, Wrap};

/// A pool has room for this many sets, and for at least one of the largest.
const POOL_SETS: u32 = 64;

/// The most buffers that one set is given, whatever the device allows.
pub(super) const MOST_BINDINGS: u32 = 256;

/// More than the largest set takes, where sets are mapped.
const MOST_SET_BYTES: usize = 256 << 10;

/// The fixed samplers, which all kernels of a device share: Vulkan may allow only 4,000.
pub(super) struct Samplers {
    device: Arc<LogicalDevice>,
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

pub(super) struct SetLayout {
    samplers: Arc<Samplers>,
    pub raw: vk::DescriptorSetLayout,
    images: Vec<Type>,
    buffers: usize,
}

impl SetLayout {
    pub fn new(samplers: &Arc<Samplers>, uses: &[ImageUse], buffers: usize) -> Result<Self> {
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

/// The sets of one batch. They are freed together, and the pools are kept.
pub(super) struct Sets {
    device: Arc<LogicalDevice>,
    pools: Vec<vk::DescriptorPool>,
    /// The pools in use, and the sets and the descriptors that the last of them has given out.
    used: (usize, u32, u32),
    /// The sets that have a mapping of their own.
    mapped: usize,
    /// The last set, which the next launch shares if it binds the same.
    last: Option<(Contents, vk::DescriptorSet)>,
}

/// What a set names. The batch keeps all of it, so no handle or address can come to mean something else.
#[derive(PartialEq)]
struct Contents {
    layout: vk::DescriptorSetLayout,
    views: SmallVec<[RawView; 4]>,
    bindings: SmallVec<[BufferBinding; 8]>,
}

impl Sets {
    pub fn new(device: &Arc<LogicalDevice>) -> Self {
        Self { device: device.clone(), pools: Vec::new(), used: (0, 0, 0), mapped: 0, last: None }
    }

    /// How many of its objects may each take a mapping.
    pub fn mappings(&self) -> usize {
        self.pools.len() + self.mapped
    }

    /// `views` has one of the right kind for each of the layout's images, and `bindings` one for each buffer.
    pub fn write(
        &mut self,
        layout: &SetLayout,
        views: &[View],
        bindings: &[BufferBinding],
    ) -> Result<vk::DescriptorSet> {
        assert_eq!((views.len(), bindings.len()), (layout.images.len(), layout.buffers));
        let views = views.iter().map(View::raw).collect::<Result<_>>()?;
        let contents = Contents { layout: layout.raw, views, bindings: SmallVec::from_slice(bindings) };
        if let Some(&(_, set)) = self.last.as_ref().filter(|(last, _)| *last == contents) {
            return Ok(set);
        }
        let set = self.write_new(layout, &contents.views, bindings)?;
        self.last = Some((contents, set));
        Ok(set)
    }

    fn write_new(
        &mut self,
        layout: &SetLayout,
        views: &[RawView],
        bindings: &[BufferBinding],
    ) -> Result<vk::DescriptorSet> {
        let (pool, layouts) = (self.pool_for((views.len() + bindings.len()) as u32)?, [layout.raw]);
        if self.device.abilities.maps_each_descriptor_set {
            // The Vulkan driver wouldn't survive a failure, so try first.
            drop(Pages::new(MOST_SET_BYTES)?);
            self.mapped += 1;
        }
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: the pool is ours alone, and has room.
        let sets = unsafe { self.device.raw.allocate_descriptor_sets(&info) };
        let set = self.device.check("vkAllocateDescriptorSets", sets)?[0];
        for ((binding, &kind), view) in (FIRST_IMAGE_BINDING..).zip(&layout.images).zip(views) {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(kind);
            // SAFETY: the set is new, and the caller keeps the view until the batch has run.
            let update = |write| unsafe { self.device.raw.update_descriptor_sets(&[write], &[]) };
            match *view {
                RawView::Buffer(view) => update(write.texel_buffer_view(&[view])),
                RawView::Image(view) => {
                    let image = vk::DescriptorImageInfo::default().image_view(view);
                    update(write.image_info(&[image.image_layout(vk::ImageLayout::GENERAL)]));
                }
            }
        }
        if let Some(addresses) = self.device.addresses.as_ref().filter(|_| !bindings.is_empty()) {
            let buffers: Vec<_> = bindings.iter().map(|&binding| addresses.lock().descriptor(binding)).collect();
            // One write runs on through the bindings that follow.
            let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(Type::STORAGE_BUFFER);
            let write = write.dst_binding(FIRST_IMAGE_BINDING + views.len() as u32).buffer_info(&buffers);
            // SAFETY: the set is new, and the caller keeps the buffers until the batch has run.
            unsafe { self.device.raw.update_descriptor_sets(&[write], &[]) };
        }
        Ok(set)
    }

    fn pool_for(&mut self, descriptors: u32) -> Result<vk::DescriptorPool> {
        let room = MAX_READ_IMAGES + MAX_WRITTEN_IMAGES + self.device.addresses.as_ref().map_or(0, |_| MOST_BINDINGS);
        if self.used.0 == 0 || self.used.1 == POOL_SETS || self.used.2 + descriptors > room {
            if self.used.0 == self.pools.len() {
                let kinds = [
                    Type::SAMPLED_IMAGE,
                    Type::STORAGE_IMAGE,
                    Type::UNIFORM_TEXEL_BUFFER,
                    Type::STORAGE_TEXEL_BUFFER,
                    Type::STORAGE_BUFFER,
                ];
                let counts = kinds
                    .map(|kind| (kind, room))
                    .into_iter()
                    .chain([(Type::SAMPLER, POOL_SETS * FIRST_IMAGE_BINDING)]);
                let sizes: Vec<_> =
                    counts.map(|(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count }).collect();
                let info = vk::DescriptorPoolCreateInfo::default().max_sets(POOL_SETS).pool_sizes(&sizes);
                // SAFETY: `info` is complete.
                let pool = unsafe { self.device.raw.create_descriptor_pool(&info, None) };
                self.pools.push(self.device.check("vkCreateDescriptorPool", pool)?);
            }
            self.used = (self.used.0 + 1, 0, 0);
        }
        self.used = (self.used.0, self.used.1 + 1, self.used.2 + descriptors);
        Ok(self.pools[self.used.0 - 1])
    }

    /// The batch must have run.
    pub fn reset(&mut self) -> Result<()> {
        (self.mapped, self.last) = (0, None);
        self.pools[..std::mem::take(&mut self.used).0].iter().try_for_each(|&pool| {
            // SAFETY: nothing uses the pool's sets any more.
            let result = unsafe { self.device.raw.reset_descriptor_pool(pool, Default::default()) };
            self.device.check("vkResetDescriptorPool", result)
        })
    }
}

impl Drop for Sets {
    fn drop(&mut self) {
        for &pool in &self.pools {
            // SAFETY: the batch isn't running, so nothing uses the sets.
            exit::destroy(|| unsafe { self.device.raw.destroy_descriptor_pool(pool, None) });
        }
    }
}

//! The descriptor sets of one command buffer, which give its kernels their images and bound buffers.

use crate::error::Result;
use crate::exit;
use crate::sys::memory::Pages;
use crate::vulkan::adapter::{MAX_READ_IMAGES, MAX_WRITTEN_IMAGES, MOST_BINDINGS};
use crate::vulkan::device::LogicalDevice;
use crate::vulkan::memory::{RawView, Span, View};
use crate::vulkan::pipeline::SetLayout;
use ash::vk::{self, DescriptorType as Type};
use smallvec::SmallVec;
use std::sync::Arc;
use vulcl_interface::FIRST_IMAGE_BINDING;

/// A pool has room for this many sets, and for at least one of the largest.
const POOL_SETS: u32 = 64;

/// An upper bound on the size of a set, for a driver that maps each one.
const MOST_SET_BYTES: usize = 256 << 10;

/// The sets are freed together, and the pools are kept.
pub(super) struct Sets {
    device: Arc<LogicalDevice>,
    pools: Vec<vk::DescriptorPool>,
    used: Used,
    /// The sets that have a mapping of their own.
    mapped: usize,
    /// The last set, which the next launch shares if it binds the same.
    last: Option<(Contents, vk::DescriptorSet)>,
}

/// How many pools are in use, and how many sets and descriptors the last of them has given out.
#[derive(Default)]
struct Used {
    pools: usize,
    sets: u32,
    descriptors: u32,
}

/// What a set names. The batch keeps all of it, so no handle or address can come to mean something else.
#[derive(PartialEq)]
struct Contents {
    layout: vk::DescriptorSetLayout,
    views: SmallVec<[RawView; 4]>,
    bindings: SmallVec<[Span; 8]>,
}

impl Sets {
    pub fn new(device: &Arc<LogicalDevice>) -> Self {
        Self { device: device.clone(), pools: Vec::new(), used: Used::default(), mapped: 0, last: None }
    }

    /// How many of its objects may each take a mapping.
    pub fn mappings(&self) -> usize {
        self.pools.len() + self.mapped
    }

    /// `views` has one of the right kind for each of the layout's images, and `bindings` one for each buffer.
    pub fn write(&mut self, layout: &SetLayout, views: &[View], bindings: &[Span]) -> Result<vk::DescriptorSet> {
        assert_eq!((views.len(), bindings.len()), (layout.images.len(), layout.buffers));
        let views = views.iter().map(View::raw).collect::<Result<_>>()?;
        let contents = Contents { layout: layout.raw, views, bindings: SmallVec::from_slice(bindings) };
        if let Some(&(_, set)) = self.last.as_ref().filter(|(last, _)| *last == contents) {
            return Ok(set);
        }
        let set = self.write_new(layout, &contents)?;
        self.last = Some((contents, set));
        Ok(set)
    }

    fn write_new(&mut self, layout: &SetLayout, contents: &Contents) -> Result<vk::DescriptorSet> {
        let Contents { views, bindings, .. } = contents;
        let (pool, layouts) = (self.pool_for((views.len() + bindings.len()) as u32)?, [layout.raw]);
        if self.device.description.quirks.maps_each_descriptor_set {
            // The Vulkan driver wouldn't survive a failure, so check first that a mapping is to be had.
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
        if !bindings.is_empty() {
            let buffers: SmallVec<[_; 8]> = bindings.iter().map(|span| span.descriptor()).collect();
            // One write runs on through the bindings that follow.
            let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(Type::STORAGE_BUFFER);
            let write = write.dst_binding(FIRST_IMAGE_BINDING + views.len() as u32).buffer_info(&buffers);
            // SAFETY: the set is new, and the caller keeps the buffers until the batch has run.
            unsafe { self.device.raw.update_descriptor_sets(&[write], &[]) };
        }
        Ok(set)
    }

    fn pool_for(&mut self, descriptors: u32) -> Result<vk::DescriptorPool> {
        let buffers = if self.device.description.target.binds_buffers() { MOST_BINDINGS } else { 0 };
        let room = MAX_READ_IMAGES + MAX_WRITTEN_IMAGES + buffers;
        if self.used.pools == 0 || self.used.sets == POOL_SETS || self.used.descriptors + descriptors > room {
            if self.used.pools == self.pools.len() {
                let kinds = [
                    Type::SAMPLED_IMAGE,
                    Type::STORAGE_IMAGE,
                    Type::UNIFORM_TEXEL_BUFFER,
                    Type::STORAGE_TEXEL_BUFFER,
                    Type::STORAGE_BUFFER,
                ];
                let size = |ty, descriptor_count| vk::DescriptorPoolSize { ty, descriptor_count };
                let samplers = size(Type::SAMPLER, POOL_SETS * FIRST_IMAGE_BINDING);
                let sizes: Vec<_> = kinds.into_iter().map(|kind| size(kind, room)).chain([samplers]).collect();
                let info = vk::DescriptorPoolCreateInfo::default().max_sets(POOL_SETS).pool_sizes(&sizes);
                // SAFETY: `info` is complete.
                let pool = unsafe { self.device.raw.create_descriptor_pool(&info, None) };
                self.pools.push(self.device.check("vkCreateDescriptorPool", pool)?);
            }
            self.used = Used { pools: self.used.pools + 1, ..Used::default() };
        }
        self.used.sets += 1;
        self.used.descriptors += descriptors;
        Ok(self.pools[self.used.pools - 1])
    }

    /// The batch must have run.
    pub fn reset(&mut self) -> Result<()> {
        (self.mapped, self.last) = (0, None);
        self.pools[..std::mem::take(&mut self.used).pools].iter().try_for_each(|&pool| {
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

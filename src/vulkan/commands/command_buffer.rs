//! A command buffer, with the descriptor sets and timestamp queries that are reset along with it.

use super::{descriptors::Sets, quota::Quota, timestamps::Timestamps};
use crate::error::Result;
use crate::exit;
use crate::vulkan::device::LogicalDevice;
use ash::vk::{self, CommandBufferLevel as Level};
use std::sync::Arc;

/// It has a pool of its own, so that any thread can record it.
pub(super) struct CommandBuffer {
    device: Arc<LogicalDevice>,
    pool: vk::CommandPool,
    pub raw: vk::CommandBuffer,
    level: Level,
    pub timestamps: Option<Timestamps>,
    pub sets: Sets,
    /// Present for a secondary one, which a recording keeps.
    pub quota: Option<Quota>,
}

impl CommandBuffer {
    pub fn new(device: &Arc<LogicalDevice>, level: Level) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.capabilities.queue_family);
        // SAFETY: the device has queues of this family.
        let pool = device.check("vkCreateCommandPool", unsafe { device.raw.create_command_pool(&info, None) })?;
        let (raw, sets) = (Default::default(), Sets::new(device));
        let mut commands = Self { device: device.clone(), pool, raw, level, timestamps: None, sets, quota: None };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        // SAFETY: nobody else has the pool.
        let buffers = unsafe { device.raw.allocate_command_buffers(&info) };
        commands.raw = device.check("vkAllocateCommandBuffers", buffers)?[0];
        commands.begin()?;
        Ok(commands)
    }

    pub fn is_recycled(&self) -> bool {
        self.level == Level::PRIMARY
    }

    fn begin(&mut self) -> Result<()> {
        let (info, nothing) = (vk::CommandBufferBeginInfo::default(), Default::default());
        let info = match self.level {
            Level::PRIMARY => info.flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT),
            _ => info.flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE).inheritance_info(&nothing),
        };
        // SAFETY: the command buffer is new or reset, and ours alone.
        self.device.check("vkBeginCommandBuffer", unsafe { self.device.raw.begin_command_buffer(self.raw, &info) })
    }

    pub fn reset(&mut self) -> Result<()> {
        if let Some(timestamps) = &mut self.timestamps {
            timestamps.reset();
        }
        self.sets.reset()?;
        // SAFETY: the commands aren't running, and nobody else has the pool.
        let result = unsafe { self.device.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty()) };
        self.device.check("vkResetCommandPool", result)?;
        self.begin()
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // SAFETY: the commands aren't running, and nobody else has the pool.
        exit::destroy(|| unsafe { self.device.raw.destroy_command_pool(self.pool, None) });
    }
}

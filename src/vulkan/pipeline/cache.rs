//! A `VkPipelineCache` for one pipeline, through which its machine code is loaded or saved.

use crate::error::Result;
use crate::exit;
use crate::vulkan::device::LogicalDevice;
use ash::vk;

pub(super) struct Cache<'a> {
    device: &'a LogicalDevice,
    pub raw: vk::PipelineCache,
}

impl<'a> Cache<'a> {
    pub fn new(device: &'a LogicalDevice, data: &[u8]) -> Result<Self> {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        // SAFETY: the data is empty or exactly what a driver wrote, and a driver ignores another's data.
        let raw = unsafe { device.raw.create_pipeline_cache(&info, None) };
        Ok(Self { device, raw: device.check("vkCreatePipelineCache", raw)? })
    }

    /// `None` unless the Vulkan driver has put some code there.
    pub fn data(&self) -> Option<Vec<u8>> {
        // SAFETY: the cache is valid.
        let data = unsafe { self.device.raw.get_pipeline_cache_data(self.raw) }.ok();
        data.filter(|data| data.len() > size_of::<vk::PipelineCacheHeaderVersionOne>())
    }
}

impl Drop for Cache<'_> {
    fn drop(&mut self) {
        // SAFETY: a pipeline doesn't depend on the cache that it came from.
        exit::destroy(|| unsafe { self.device.raw.destroy_pipeline_cache(self.raw, None) });
    }
}

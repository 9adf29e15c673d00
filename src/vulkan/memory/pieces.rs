//! Memory for a buffer or an image that no one allocation can hold: several, bound side by side.
//!
//! The device's page tables join them, so addresses run on across the seams, and nothing else needs to know of them.

use crate::error::{Result, ensure, error};
use crate::vulkan::device::LogicalDevice;
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use std::sync::Arc;

const PIECE_BYTES: u64 = 1 << 30;

/// It must have been made with the flag for sparse binding.
#[derive(Clone, Copy)]
pub enum Sparse {
    Buffer(vk::Buffer),
    Image(vk::Image),
}

/// They must outlive what they are bound to.
pub struct Pieces {
    device: Arc<LogicalDevice>,
    allocations: Vec<Allocation>,
}

impl Pieces {
    /// Whether so many bytes need pieces. It is an error if the device then has none.
    pub fn are_needed(device: &LogicalDevice, bytes: u64) -> Result<bool> {
        let most = device.capabilities.most_allocation_bytes;
        let fits = bytes <= most || device.capabilities.binds_pieces;
        ensure!(fits, CL_MEM_OBJECT_ALLOCATION_FAILURE, "Vulkan's allocations have at most {most} bytes");
        Ok(bytes > most)
    }

    /// Allocates the device's own memory, and waits until it is bound.
    pub fn bind(device: &Arc<LogicalDevice>, resource: Sparse, whole: vk::MemoryRequirements) -> Result<Self> {
        let piece_bytes =
            PIECE_BYTES.min(device.capabilities.most_allocation_bytes) / whole.alignment * whole.alignment;
        let (mut pieces, mut binds) = (Self { device: device.clone(), allocations: Vec::new() }, Vec::new());
        for resource_offset in (0..whole.size).step_by(piece_bytes as usize) {
            let size = piece_bytes.min(whole.size - resource_offset);
            let request = AllocationCreateDesc {
                name: "",
                requirements: whole.size(size),
                location: MemoryLocation::GpuOnly,
                linear: matches!(resource, Sparse::Buffer(_)),
                allocation_scheme: AllocationScheme::GpuAllocatorManaged,
            };
            let piece = device.allocate(&request).map_err(|why| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{why}"))?;
            // SAFETY: the memory is only bound, within the allocation's range.
            let (memory, memory_offset) = (unsafe { piece.memory() }, piece.offset());
            binds.push(vk::SparseMemoryBind { resource_offset, size, memory, memory_offset, ..Default::default() });
            pieces.allocations.push(piece);
        }
        let info = vk::BindSparseInfo::default();
        match resource {
            Sparse::Buffer(raw) => {
                run(device, info.buffer_binds(&[vk::SparseBufferMemoryBindInfo::default().buffer(raw).binds(&binds)]))
            }
            Sparse::Image(raw) => {
                let image = vk::SparseImageOpaqueMemoryBindInfo::default().image(raw).binds(&binds);
                run(device, info.image_opaque_binds(&[image]))
            }
        }?;
        Ok(pieces)
    }
}

/// It goes to the queue for transfers, so that it doesn't wait for kernels where the device has two.
fn run(device: &LogicalDevice, binding: vk::BindSparseInfo) -> Result<()> {
    // SAFETY: the description is complete.
    let fence = device.check("vkCreateFence", unsafe { device.raw.create_fence(&Default::default(), None) })?;
    let submitted = {
        let (_turn, queue) = (device.submission_turn(), device.queues[device.queues.len() - 1].lock());
        // SAFETY: the lock gives us the queue, which can bind, and the pieces meet the resource's requirements.
        unsafe { device.raw.queue_bind_sparse(*queue, &[binding], fence) }
    };
    // SAFETY: the fence is waited for only if it was submitted, and nothing uses it after that.
    unsafe {
        let outcome = submitted.and_then(|()| device.raw.wait_for_fences(&[fence], true, u64::MAX));
        device.raw.destroy_fence(fence, None);
        device.check("vkQueueBindSparse", outcome)
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        self.allocations.drain(..).for_each(|piece| self.device.free(piece));
    }
}

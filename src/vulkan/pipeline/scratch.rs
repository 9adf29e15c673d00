//! Checks that a pipeline has the scratch memory which its spilled registers and private arrays need.
//!
//! Mesa's Intel drivers don't: they launch a kernel with too little or with none, and report nothing.

use super::MachineCode;
use crate::error::{Result, ensure};
use crate::vulkan::device::LogicalDevice;
use ash::vk;

/// Fails for a pipeline whose threads would write past their scratch memory.
pub(super) fn check(device: &LogicalDevice, pipeline: vk::Pipeline) -> Result<()> {
    let limits = device.description.private_memory;
    // The shaders that size the shared buffers never run.
    let is_spiller = limits.shares_scratch_buffers && device.scratch_buffers.get().is_none();
    let Some(most) = limits.most_scratch_bytes.filter(|_| !is_spiller) else { return Ok(()) };
    let needed = MachineCode::of(device, pipeline).and_then(|code| code.scratch_bytes()).unwrap_or(0);
    let room = device.scratch_buffers.get().filter(|_| needed <= most).map_or(most, |sizes| {
        sizes.iter().copied().find(|&size| buffer_of(size) == buffer_of(needed)).unwrap_or(buffer_of(needed))
    });
    ensure!(
        needed <= room,
        CL_OUT_OF_RESOURCES,
        "it has more values in use at once than the GPU can keep: a thread needs {} KiB of scratch memory for them, \
         and has {}. Smaller groups, or less unrolling, may need less",
        needed >> 10,
        room >> 10
    );
    Ok(())
}

/// Where kernels share scratch buffers, two have the same one if this is the same for the bytes that they need. It is
/// also the least that the buffer holds for a thread.
fn buffer_of(bytes: u32) -> u32 {
    let units = bytes >> 11;
    ((units & units.wrapping_neg()) << 11).max(1 << 10)
}

//! Checks each mapping that gpu-allocator makes.
//!
//! Otherwise it would keep a block whose mapping failed, and give it to later buffers.

use crate::sys::headroom;
use crate::vulkan::adapter::{Instance, is_failed_mapping};
use ash::vk;
use std::{ffi::c_void, sync::OnceLock};

/// The loader's own function, which serves every device for as long as the process lasts.
static MAP_MEMORY: OnceLock<vk::PFN_vkMapMemory> = OnceLock::new();

/// The same device, whose `vkMapMemory` fails where it would leave the process no [`headroom`].
pub(super) fn checked(instance: &Instance, device: &ash::Device) -> ash::Device {
    MAP_MEMORY.get_or_init(|| {
        // SAFETY: the instance is valid, and has this core function, whose type its name gives.
        unsafe {
            let found = instance.entry.get_instance_proc_addr(instance.raw.handle(), c"vkMapMemory".as_ptr());
            std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkMapMemory>(found.expect("a core function"))
        }
    });
    let core = ash::DeviceFnV1_0 { map_memory, ..device.fp_v1_0().clone() };
    let (v11, v12, v13) = (device.fp_v1_1().clone(), device.fp_v1_2().clone(), device.fp_v1_3().clone());
    ash::Device::from_parts_1_3(device.handle(), core, v11, v12, v13)
}

/// After an error the allocator frees the memory, which also unmaps it.
unsafe extern "system" fn map_memory(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: vk::DeviceSize,
    size: vk::DeviceSize,
    flags: vk::MemoryMapFlags,
    pointer: *mut *mut c_void,
) -> vk::Result {
    // SAFETY: these are the arguments of a valid call, and one that succeeds sets the pointer.
    let mapped = unsafe { MAP_MEMORY.wait()(device, memory, offset, size, flags, pointer).result().map(|()| *pointer) };
    match mapped {
        Ok(start) if !is_failed_mapping(start) && headroom::ensure(0).is_ok() => vk::Result::SUCCESS,
        Ok(_) => vk::Result::ERROR_MEMORY_MAP_FAILED,
        Err(code) => code,
    }
}

//! Makes any device pass for Mesa's driver on Ivy Bridge, whose `vkCmdCopyQueryPoolResults` does nothing.
//!
//! It then has the quirks that no profile can take on, which suits only a test that runs one command at a time.

use crate::helpers::faulty_vulkan;
use ash::vk;
use std::sync::OnceLock;

static PROPERTIES: OnceLock<vk::PFN_vkGetPhysicalDeviceProperties2> = OnceLock::new();

/// To be called before the first OpenCL call.
pub fn install() {
    faulty_vulkan::install_with(|name, real| match name.to_bytes() {
        b"vkGetPhysicalDeviceProperties2" => {
            // SAFETY: the function has the type that its name says.
            PROPERTIES
                .get_or_init(|| unsafe { std::mem::transmute::<usize, vk::PFN_vkGetPhysicalDeviceProperties2>(real) });
            properties as *const () as usize
        }
        b"vkCmdCopyQueryPoolResults" => nothing as *const () as usize,
        _ => real,
    });
}

/// In the 64-bit ABIs the caller removes the arguments.
extern "system" fn nothing() {}

unsafe extern "system" fn properties(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2) {
    // SAFETY: the arguments are those of a valid call, and each struct in the chain has the type that it says.
    unsafe {
        PROPERTIES.wait()(device, out);
        let mut next = out.cast::<vk::BaseOutStructure>();
        while !next.is_null() {
            if (*next).s_type == vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES {
                (*next.cast::<vk::PhysicalDeviceVulkan12Properties>()).driver_id = vk::DriverId::INTEL_OPEN_SOURCE_MESA;
            }
            next = (*next).p_next;
        }
    }
}

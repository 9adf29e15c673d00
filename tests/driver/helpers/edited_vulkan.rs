//! Changes what any device says of itself. Each function is to be called before the first OpenCL call.

use crate::helpers::faulty_vulkan;
use ash::vk;
use std::sync::OnceLock;

type Edit =
    Box<dyn Fn(&mut vk::PhysicalDeviceVulkan11Properties, &mut vk::PhysicalDeviceVulkan12Properties) + Send + Sync>;

static PROPERTIES: OnceLock<vk::PFN_vkGetPhysicalDeviceProperties2> = OnceLock::new();
static EDIT: OnceLock<Edit> = OnceLock::new();

/// It passes for Mesa's driver on Ivy Bridge, whose `vkCmdCopyQueryPoolResults` does nothing.
///
/// It then has the quirks that no profile can take on, which suits only a test that runs one command at a time.
pub fn as_ivy_bridge() {
    EDIT.get_or_init(|| Box::new(|_, v12| v12.driver_id = vk::DriverId::INTEL_OPEN_SOURCE_MESA));
    faulty_vulkan::install_with(|name, real| match name.to_bytes() {
        b"vkCmdCopyQueryPoolResults" => nothing as *const () as usize,
        _ => with_edit(name, real),
    });
}

pub fn with_largest_allocation(bytes: u64) {
    EDIT.get_or_init(|| Box::new(move |v11, _| v11.max_memory_allocation_size = bytes));
    faulty_vulkan::install_with(with_edit);
}

fn with_edit(name: &std::ffi::CStr, real: usize) -> usize {
    if name != c"vkGetPhysicalDeviceProperties2" {
        return real;
    }
    // SAFETY: the function has the type that its name says.
    PROPERTIES.get_or_init(|| unsafe { std::mem::transmute::<usize, vk::PFN_vkGetPhysicalDeviceProperties2>(real) });
    properties as *const () as usize
}

/// In the 64-bit ABIs the caller removes the arguments.
extern "system" fn nothing() {}

unsafe extern "system" fn properties(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2) {
    // SAFETY: the arguments are those of a valid call, and each struct in the chain has the type that it says.
    unsafe {
        PROPERTIES.wait()(device, out);
        let find = |kind| {
            let chain = std::iter::successors(Some(out.cast::<vk::BaseOutStructure>()), |&it| {
                Some((*it).p_next).filter(|next| !next.is_null())
            });
            chain.into_iter().find(|&it| (*it).s_type == kind)
        };
        let v11 = find(vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
        if let Some((v11, v12)) = v11.zip(find(vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES)) {
            EDIT.wait()(&mut *v11.cast(), &mut *v12.cast());
        }
    }
}

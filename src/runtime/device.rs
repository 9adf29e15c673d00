//! OpenCL's device: a usable Vulkan adapter with a handle. It lives as long as the process, and opens nothing.

use crate::handle::Handle;
use crate::settings::{self, DeviceType};
use crate::vulkan::{Adapter, Description, Kind};
use vulcl_interface::Target;

pub struct Device {
    pub handle: Handle,
    pub adapter: &'static Adapter,
    /// Its place among the usable devices, as `VULCL_DEVICE` counts them.
    pub number: usize,

    pub target: Target,
}

impl Device {
    pub fn description(&self) -> &'static Description {
        &self.adapter.description
    }

    pub fn reported_type(&self) -> DeviceType {
        let own = if self.description().kind == Kind::Cpu { DeviceType::Cpu } else { DeviceType::Gpu };
        settings::get().device_type.unwrap_or(own)
    }

    /// Whether a word of `VULCL_DEVICE` means this device.
    pub(super) fn answers_to(&self, word: &str) -> bool {
        let in_name = || self.description().name.to_lowercase().contains(&word.to_lowercase());
        // "3060" is a name, and "1" isn't meant to match "GTX 1080".
        word.parse().ok().filter(|_| word.len() <= 2).map_or_else(in_name, |number: usize| number == self.number)
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "device {:?}", self.description().name)
    }
}

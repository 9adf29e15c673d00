//! What the Vulkan driver tells of a compiled kernel's registers and spills.

use crate::vulkan::device::LogicalDevice;
use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Format};
use std::fmt::Write;

/// Drivers choose their own names: "Register Count" and "Stack Size" on NVIDIA, "Spill Count" on Intel, "VGPRs" on AMD.
const WANTED: [&str; 6] = ["register", "gprs", "spill", "scratch", "stack size", "local memory"];

pub(super) fn flags(device: &LogicalDevice) -> vk::PipelineCreateFlags {
    device.statistics.as_ref().map_or(Default::default(), |_| vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)
}

/// As in "Register Count 32, Stack Size 0", for a pipeline that was made with [`flags`].
pub(super) fn of(device: &LogicalDevice, pipeline: vk::Pipeline) -> Option<String> {
    let extension = device.statistics.as_ref()?;
    // SAFETY: the feature is on, and the pipeline is the device's.
    let executables =
        unsafe { extension.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline)) };
    executables.ok()?.first()?;
    let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
    let mut text = String::new();
    // SAFETY: the pipeline has an executable 0, and kept its statistics.
    for statistic in unsafe { extension.get_pipeline_executable_statistics(&executable) }.ok()? {
        let name = statistic.name_as_c_str().ok()?.to_string_lossy();
        let is_integer = [Format::UINT64, Format::INT64].contains(&statistic.format);
        if is_integer && WANTED.iter().any(|word| name.to_lowercase().contains(word)) {
            // SAFETY: the format says that the value is a 64-bit integer.
            let value = unsafe { statistic.value.u64 };
            // NVIDIA 580 sets bit 36 of every kernel's "Local Memory Size".
            let value = value as u32;
            write!(text, "{}{name} {value}", if text.is_empty() { "" } else { ", " }).ok()?;
        }
    }
    Some(text)
}

//! What the Vulkan driver tells of a compiled kernel's registers and spills.

use crate::vulkan::device::LogicalDevice;
use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Format};

/// Drivers choose their own names: "Register Count" and "Stack Size" on NVIDIA, "Spill Count" on Intel, "VGPRs" on AMD.
const WANTED: [&str; 6] = ["register", "gprs", "spill", "scratch", "stack size", "local memory"];

pub(super) fn flags(device: &LogicalDevice) -> vk::PipelineCreateFlags {
    device.statistics.as_ref().map_or(Default::default(), |_| vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)
}

/// As in "Register Count 32, Stack Size 0".
pub(super) fn of(device: &LogicalDevice, pipeline: vk::Pipeline) -> Option<String> {
    let is_wanted = |(name, _): &(String, u32)| WANTED.iter().any(|word| name.to_lowercase().contains(word));
    let wanted = counts(device, pipeline)?.into_iter().filter(is_wanted);
    Some(wanted.map(|(name, value)| format!("{name} {value}")).collect::<Vec<_>>().join(", "))
}

/// The scratch memory of a thread, where the driver is one of Mesa's for Intel.
pub(super) fn scratch_bytes(device: &LogicalDevice, pipeline: vk::Pipeline) -> Option<u32> {
    counts(device, pipeline)?.into_iter().find_map(|(name, value)| (name == "Scratch Memory Size").then_some(value))
}

/// The statistics that are integers, for a pipeline that was made with [`flags`].
fn counts(device: &LogicalDevice, pipeline: vk::Pipeline) -> Option<Vec<(String, u32)>> {
    let extension = device.statistics.as_ref()?;
    // SAFETY: the feature is on, and the pipeline is the device's.
    let executables =
        unsafe { extension.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline)) };
    executables.ok()?.first()?;
    let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
    // SAFETY: the pipeline has an executable 0, and kept its statistics.
    let all = unsafe { extension.get_pipeline_executable_statistics(&executable) }.ok()?;
    let count = |statistic: &vk::PipelineExecutableStatisticKHR| {
        // SAFETY: the format says that the value is a 64-bit integer.
        let value = [Format::UINT64, Format::INT64].contains(&statistic.format).then(|| unsafe { statistic.value.u64 });
        // NVIDIA 580 sets bit 36 of every kernel's "Local Memory Size".
        Some((statistic.name_as_c_str().ok()?.to_string_lossy().into_owned(), value? as u32))
    };
    Some(all.iter().filter_map(count).collect())
}

//! What the Vulkan driver tells of the machine code that it made of a kernel.

use crate::vulkan::device::LogicalDevice;
use ash::vk::{self, PipelineCreateFlags as Flags, PipelineExecutableStatisticFormatKHR as Format};
use std::ffi::CStr;

/// Drivers choose their own names: "Register Count" and "Stack Size" on NVIDIA, "Spill Count" on Intel, "VGPRs" on AMD.
const SUMMARISED: [&str; 6] = ["register", "gprs", "spill", "scratch", "stack size", "local memory"];

/// The figures and the listings have the Vulkan driver's own names.
#[derive(Clone, Debug)]
pub struct MachineCode {
    /// The work-items in one hardware thread.
    pub width: u32,
    pub figures: Vec<(String, u32)>,
    /// Empty unless the device was opened to keep them.
    pub listings: Vec<(String, String)>,
}

pub(super) fn flags(device: &LogicalDevice) -> Flags {
    match device.statistics {
        Some(_) if device.keeps_listings => Flags::CAPTURE_STATISTICS_KHR | Flags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR,
        Some(_) => Flags::CAPTURE_STATISTICS_KHR,
        None => Flags::empty(),
    }
}

impl MachineCode {
    /// For a pipeline that was made with [`flags`].
    pub(super) fn of(device: &LogicalDevice, pipeline: vk::Pipeline) -> Option<Self> {
        let (extension, whole) = (device.statistics.as_ref()?, vk::PipelineInfoKHR::default().pipeline(pipeline));
        // SAFETY: the feature is on, and the pipeline is the device's.
        let width = unsafe { extension.get_pipeline_executable_properties(&whole) }.ok()?.first()?.subgroup_size;
        let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        // SAFETY: the pipeline has an executable 0, and kept its statistics.
        let all = unsafe { extension.get_pipeline_executable_statistics(&executable) }.ok()?;
        let integers = all.iter().filter(|it| [Format::UINT64, Format::INT64].contains(&it.format));
        // SAFETY: the format says that the value is a 64-bit integer. Only its low half is taken, because NVIDIA 580
        // sets bit 36 of every kernel's "Local Memory Size".
        let figures = integers.map(|it| (text(it.name_as_c_str()), unsafe { it.value.u64 } as u32)).collect();
        let listings = if device.keeps_listings { listings(device, &executable)? } else { Vec::new() };
        Some(Self { width, figures, listings })
    }

    /// The scratch memory of a thread, where the driver is one of Mesa's for Intel.
    pub(super) fn scratch_bytes(&self) -> Option<u32> {
        self.figures.iter().find(|(name, _)| name == "Scratch Memory Size").map(|&(_, bytes)| bytes)
    }

    /// The stores of registers that didn't fit, where the driver is one of Mesa's for Intel.
    pub(super) fn spills(&self) -> Option<u32> {
        self.figures.iter().find(|(name, _)| name.to_lowercase().starts_with("spill")).map(|&(_, count)| count)
    }

    /// As in "Register Count 32, Stack Size 0".
    pub fn summary(&self) -> String {
        let wanted = self.figures.iter().filter(|it| SUMMARISED.iter().any(|word| it.0.to_lowercase().contains(word)));
        wanted.map(|(name, value)| format!("{name} {value}")).collect::<Vec<_>>().join(", ")
    }
}

/// ash's wrapper gets only their sizes, so a second call fetches the texts.
fn listings(device: &LogicalDevice, executable: &vk::PipelineExecutableInfoKHR) -> Option<Vec<(String, String)>> {
    let extension = device.statistics.as_ref()?;
    // SAFETY: the pipeline has this executable, and kept its internal representations.
    let mut all = unsafe { extension.get_pipeline_executable_internal_representations(executable) }.ok()?;
    let mut buffers: Vec<_> = all.iter().map(|it| vec![0u8; it.data_size]).collect();
    all.iter_mut().zip(&mut buffers).for_each(|(it, buffer)| it.p_data = buffer.as_mut_ptr().cast());
    let fetch = extension.fp().get_pipeline_executable_internal_representations_khr;
    // SAFETY: `all` has the count given, and each entry points to a buffer of the size that it states.
    unsafe { fetch(extension.device(), executable, &mut (all.len() as u32), all.as_mut_ptr()) }.result().ok()?;
    let texts = all.iter().zip(&buffers).filter(|(it, _)| it.is_text != vk::FALSE);
    Some(texts.map(|(it, buffer)| (text(it.name_as_c_str()), text(CStr::from_bytes_until_nul(buffer)))).collect())
}

fn text<E>(string: Result<&CStr, E>) -> String {
    string.unwrap_or_default().to_string_lossy().into_owned()
}

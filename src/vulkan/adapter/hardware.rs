//! What programs ask of a GPU and Vulkan doesn't tell: its units, clock, cache and best width.
//!
//! It is known for the CPU, and for Intel's GPUs from Linux and from the model that Mesa names. The answers mean what they do in Intel's
//! own OpenCL, for which programs were tuned.

use crate::sys::{drm::IntelGpu, processor};
use ash::vk;

/// An execution unit has at most 10 threads, of 32 work-items.
const ITEMS_IN_A_UNIT: u64 = 320;

/// The keys of the firmware's table.
const MOST_SUBSLICES: u32 = 2;
const BANK_KIB: u32 = 64;
const BANKS_IN_A_GROUP: u32 = 84;
const BANK_GROUPS: u32 = 85;

#[derive(Clone, Copy, Debug, Default)]
pub struct Hardware {
    pub execution_units: Option<u32>,
    pub clock_mhz: Option<u32>,
    pub cache_bytes: Option<u64>,
    /// The width that the Vulkan driver gives most kernels, where that isn't the subgroup size that it reports.
    pub usual_width: Option<u32>,
    /// Two threads of a group share one stream of instructions, so a group should have an even number of them.
    pub pairs_threads: bool,
    /// Present on Intel's GPUs, and under a profile.
    pub intel: Option<IntelModel>,
}

/// What all GPUs of one family have in common.
#[derive(Clone, Copy, Debug)]
pub struct IntelModel {
    /// The architecture, the release and the revision.
    version: [u32; 3],
    pub subslices_in_slice: u32,
    pub units_in_subslice: u32,
    pub threads_in_unit: u32,
}

impl IntelModel {
    /// A family that isn't listed is newer than all that are.
    pub(super) fn of(family: &str, tier: &str) -> Self {
        let version = match (family, tier) {
            ("IVB" | "BYT", _) => [7, 0, 0],
            ("HSW", _) => [7, 5, 0],
            ("BDW" | "CHV" | "BSW", _) => [8, 0, 0],
            ("SKL", _) => [9, 0, 9],
            ("KBL", _) => [9, 1, 9],
            ("CFL", _) => [9, 2, 9],
            ("BXT" | "APL", _) => [9, 3, 0],
            ("GLK", _) => [9, 4, 0],
            ("WHL", _) => [9, 5, 0],
            ("AML", _) => [9, 6, 0],
            ("CML", _) => [9, 7, 0],
            ("ICL", _) => [11, 0, 0],
            ("EHL" | "JSL", _) => [11, 2, 0],
            ("TGL", _) => [12, 0, 0],
            ("RKL", _) => [12, 1, 0],
            ("ADL" | "RPL", _) if tier.starts_with('S') => [12, 2, 0],
            ("ADL", "N") => [12, 4, 0],
            ("ADL" | "RPL", _) => [12, 3, 0],
            ("DG1" | "SG1", _) => [12, 10, 0],
            ("DG2" | "ATS", _) => [12, 55, 8],
            ("MTL", _) => [12, 70, 4],
            ("ARL", _) => [12, 74, 4],
            ("BMG", _) => [20, 1, 4],
            ("LNL", _) => [20, 4, 4],
            _ => [30, 0, 4],
        };
        let [subslices_in_slice, units_in_subslice, threads_in_unit] = match version {
            [7, 0, _] => [2, 8, 8],
            [7, ..] => [2, 10, 7],
            [9, 3 | 4, _] => [3, 6, 6],
            [8 | 9, ..] => [3, 8, 7],
            [11, ..] => [8, 8, 7],
            [12, ..55, _] => [6, 16, 7],
            [12, ..] => [4, 16, 8],
            [20, ..] => [4, 8, 8],
            _ => [6, 8, 10],
        };
        Self { version, subslices_in_slice, units_in_subslice, threads_in_unit }
    }

    /// The version in one word, as Intel's own driver packs it. SYCL finds a GPU's architecture by it.
    pub fn ip_version(self) -> u32 {
        self.version[0] << 22 | self.version[1] << 14 | self.version[2]
    }
}

impl Hardware {
    /// `narrowest` is the smallest size of a subgroup.
    pub(super) fn of(
        core: &vk::PhysicalDeviceProperties,
        driver: vk::DriverId,
        drm: &vk::PhysicalDeviceDrmPropertiesEXT,
        narrowest: u32,
    ) -> Self {
        if core.device_type == vk::PhysicalDeviceType::CPU {
            return Self {
                clock_mhz: processor::clock_mhz(),
                cache_bytes: processor::cache_bytes(),
                ..Self::default()
            };
        } else if driver != vk::DriverId::INTEL_OPEN_SOURCE_MESA {
            return Self::default();
        }
        let gpu = (drm.has_render != vk::FALSE).then(|| IntelGpu::of(drm.render_minor)).flatten();
        let name = core.device_name_as_c_str().unwrap_or_default().to_string_lossy();
        Self::intel(&name, narrowest, &gpu.unwrap_or_default())
    }

    /// Mesa's names end like "(SKL GT2)" or "(ADL-N)".
    fn intel(name: &str, narrowest: u32, gpu: &IntelGpu) -> Self {
        let model = name.rsplit('(').next().unwrap_or_default().trim_end_matches(')');
        let (family, tier) = model.split_once([' ', '-']).unwrap_or((model, ""));
        // i915 counts units only from Haswell on.
        let execution_units = gpu.execution_units.or(match (family, tier) {
            ("IVB", "GT1") => Some(6),
            ("IVB", _) => Some(16),
            ("BYT", _) => Some(4),
            _ => None,
        });
        let cache_kib = listed_cache_kib(family, tier, execution_units).or_else(|| firmware_cache_kib(gpu));
        Self {
            execution_units,
            clock_mhz: gpu.clock_mhz,
            cache_bytes: cache_kib.map(|kib| kib << 10),
            // Before Xe2, which has no width of 8, Mesa takes 32 only for a group that nothing narrower can hold.
            usual_width: (narrowest == 8).then_some(16),
            pairs_threads: ["TGL", "RKL", "ADL", "RPL", "DG1", "SG1", "DG2", "ATS", "MTL", "ARL"].contains(&family),
            intel: Some(IntelModel::of(family, tier)),
        }
    }

    /// No more work-items than this run at once.
    pub fn most_resident_items(&self) -> Option<u64> {
        self.execution_units.map(|units| u64::from(units) * ITEMS_IN_A_UNIT)
    }
}

/// The GPU's own last cache, its L3, in the models whose firmware may not describe them.
fn listed_cache_kib(family: &str, tier: &str, execution_units: Option<u32>) -> Option<u64> {
    Some(match (family, tier) {
        ("BYT", _) => 192,
        ("IVB" | "HSW", "GT1") => 256,
        ("IVB" | "HSW", "GT2") => 512,
        ("HSW", _) => 1024,
        ("CHV" | "BSW" | "BXT" | "APL" | "GLK", _) => 384,
        ("BDW" | "SKL" | "KBL" | "AML" | "CFL" | "WHL" | "CML", _) => match tier {
            "GT1" => 384,
            "GT3" => 1536,
            "GT4" => 2304,
            _ => 768,
        },
        ("EHL" | "JSL", _) => 1280,
        ("ICL", "GT2") => 3072,
        ("ICL", _) => 2304,
        ("TGL" | "RKL" | "ADL" | "RPL", _) => match execution_units? {
            ..=32 => 1920,
            33..=80 => 2880,
            _ => 3840,
        },
        ("DG1" | "SG1", _) => 16_384,
        _ => return None,
    })
}

/// Where nothing counts the banks, there is one for each subslice of the whole chip.
fn firmware_cache_kib(gpu: &IntelGpu) -> Option<u64> {
    let value = |key| gpu.firmware.iter().find(|it| it.0 == key && it.1 > 0).map(|it| it.1);
    let in_groups = value(BANKS_IN_A_GROUP).zip(value(BANK_GROUPS)).and_then(|(each, groups)| each.checked_mul(groups));
    let banks = in_groups.or(gpu.cache_banks).or(value(MOST_SUBSLICES))?;
    value(BANK_KIB)?.checked_mul(banks).map(u64::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_are_read_from_mesas_names() {
        let with = |units| IntelGpu { execution_units: units, ..IntelGpu::default() };
        let later = |firmware: &[_]| IntelGpu { cache_banks: Some(4), firmware: firmware.to_vec(), ..with(Some(64)) };
        for (name, gpu, units, kib, pairs) in [
            ("Intel(R) HD Graphics (BYT)", with(None), Some(4), Some(192), false),
            ("Intel(R) HD Graphics 2500 (IVB GT1)", with(None), Some(6), Some(256), false),
            ("Intel(R) HD Graphics 610 (KBL GT1.5)", with(Some(18)), Some(18), Some(768), false),
            ("Intel(R) Iris(R) Plus Graphics 655 (CFL GT3)", with(None), None, Some(1536), false),
            ("Intel(R) Graphics (ADL-N)", with(Some(24)), Some(24), Some(1920), true),
            ("Intel(R) Graphics (RPL-P)", with(None), None, None, true),
            ("Intel(R) Graphics (LNL)", later(&[(2, 8), (64, 2048)]), Some(64), Some(8192), false),
            ("Intel(R) Graphics (PTL)", later(&[(64, 1024), (84, 2), (85, 8)]), Some(64), Some(16_384), false),
            ("Intel Unknown", with(None), None, None, false),
        ] {
            let it = Hardware::intel(name, 8, &gpu);
            assert_eq!((it.execution_units, it.cache_bytes.map(|it| it >> 10), it.pairs_threads), (units, kib, pairs));
        }
    }
}

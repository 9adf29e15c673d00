//! Finds the machine's Vulkan devices, and says why any of them isn't offered.

use super::description::{Abilities, Description, Kind};
use super::{Gpu, Sharing, probe};
use crate::error::Result;
use crate::settings;
use ash::vk;
use parking_lot::Mutex;
use std::sync::{Arc, LazyLock, OnceLock};

/// What the machine has. It is taken once, and never torn down.
#[derive(Default)]
pub struct Survey {
    /// The usable devices, real GPUs first.
    pub adapters: Vec<Adapter>,
    pub left_out: Vec<LeftOut>,
    /// What to install, where no device is usable.
    pub advice: Option<String>,
}

#[derive(Clone, Debug)]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
}

/// A usable physical device.
pub struct Adapter {
    pub description: Description,
    pub(super) instance: ash::Instance,
    pub(super) physical: vk::PhysicalDevice,
    pub(super) abilities: Abilities,
    opened: Mutex<Option<Arc<Gpu>>>,
    pub(super) sharing: OnceLock<Sharing>,
}

impl Adapter {
    /// The same device, to be opened with buffers that are bound by descriptors.
    pub(super) fn without_addresses(&self) -> Self {
        let mut description = Description { max_bindings: Some(1), ..self.description.clone() };
        description.target.emulated.addresses = true;
        let (instance, abilities) = (self.instance.clone(), self.abilities.clone());
        Self {
            description,
            instance,
            physical: self.physical,
            abilities,
            opened: Mutex::new(None),
            sharing: OnceLock::new(),
        }
    }

    /// The logical device that all contexts share. The first call makes it, and so does the first after a loss.
    pub fn open(&self) -> Result<Arc<Gpu>> {
        let mut opened = self.opened.lock();
        match &*opened {
            Some(gpu) if !gpu.is_lost() => Ok(gpu.clone()),
            _ => Ok(opened.insert(Arc::new(Gpu::new(self)?)).clone()),
        }
    }

    pub(super) fn opened_gpu(&self) -> Option<Arc<Gpu>> {
        self.opened.lock().clone().filter(|gpu| !gpu.is_lost())
    }
}

const NO_LOADER: &str = "install the Vulkan loader (libvulkan1 on Debian and Ubuntu)";
const NO_DEVICE: &str = "install your GPU's Vulkan driver (mesa-vulkan-drivers for Intel and AMD on Debian and \
    Ubuntu), or lavapipe from Mesa 25 or later to run on the CPU";

pub fn survey() -> &'static Survey {
    static SURVEY: LazyLock<Survey> =
        LazyLock::new(|| take_survey().unwrap_or_else(|advice| Survey { advice: Some(advice), ..Survey::default() }));
    &SURVEY
}

fn take_survey() -> std::result::Result<Survey, String> {
    // SAFETY: the system's Vulkan loader is fit to be loaded into any process.
    let entry = unsafe { ash::Entry::load() }.map_err(|why| format!("Vulkan can't be loaded ({why}): {NO_LOADER}"))?;
    // Unloading would pull the code from under the instance, which is never destroyed.
    std::mem::forget(entry.clone());
    let no_driver = |why: vk::Result| format!("Vulkan has no working driver ({why:?}): {NO_DEVICE}");
    let application = vk::ApplicationInfo::default().engine_name(c"vulcl").api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: `info` and what it points to outlive the call.
    let instance = unsafe { entry.create_instance(&info, None) }.map_err(no_driver)?;
    // SAFETY: the instance is valid.
    let devices = unsafe { instance.enumerate_physical_devices() }.map_err(no_driver)?;

    let mut survey = Survey::default();
    for physical in devices {
        match examine(&entry, &instance, physical) {
            Ok(adapter) => survey.adapters.push(adapter),
            Err(left_out) => survey.left_out.push(left_out),
        }
    }
    survey.adapters.sort_by_key(|adapter| adapter.description.kind);
    survey.advice = survey.adapters.is_empty().then(|| format!("no Vulkan device is usable: {NO_DEVICE}"));
    Ok(survey)
}

fn examine(
    entry: &ash::Entry,
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> std::result::Result<Adapter, LeftOut> {
    let under = |profile| {
        let (description, abilities) = Description::of(entry, instance, physical, profile)?;
        Ok(Adapter {
            description,
            instance: instance.clone(),
            physical,
            abilities,
            opened: Mutex::new(None),
            sharing: OnceLock::new(),
        })
    };
    let adapter = under(settings::get().device_profile)?;
    if adapter.description.kind != Kind::Cpu {
        return Ok(adapter);
    }
    let driver = &adapter.description.driver;
    let reason = match probe::runs_long_loops(&adapter) {
        Ok(true) => return Ok(adapter),
        Ok(false) => format!(
            "its driver ({driver}) silently leaves loops after 65,535 laps, which gives wrong results; \
             lavapipe from Mesa 25 or later runs them in full"
        ),
        Err(why) => format!("it couldn't run a test shader: {why}"),
    };
    Err(LeftOut { name: adapter.description.name, reason })
}

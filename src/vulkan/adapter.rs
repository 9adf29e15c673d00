//! Finds the machine's Vulkan devices, and says why any of them isn't offered.

use super::description::{Abilities, Description, Kind};
use super::instance::{Identity, Instance, NO_DEVICE};
use super::{Gpu, Sharing, probe};
use crate::error::Result;
use crate::settings;
use ash::vk;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};

/// What the machine has. It is taken once, unless it is provisional, and holds no Vulkan object.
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
    pub(super) identity: Identity,
    pub(super) abilities: Abilities,
    opened: Mutex<Option<Arc<Gpu>>>,
    pub(super) sharing: OnceLock<Sharing>,
}

impl Adapter {
    /// The same device, to be opened with buffers that are bound by descriptors.
    pub(super) fn without_addresses(&self) -> Self {
        let mut description = Description { max_bindings: Some(1), ..self.description.clone() };
        description.target.emulated.addresses = true;
        let (identity, abilities) = (self.identity, self.abilities.clone());
        Self { description, identity, abilities, opened: Mutex::new(None), sharing: OnceLock::new() }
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

pub fn survey() -> &'static Survey {
    static LATEST: Mutex<Option<&Survey>> = Mutex::new(None);
    let take = || take_survey().unwrap_or_else(|why| Survey { advice: Some(why.message), ..Survey::default() });
    let mut latest = LATEST.lock();
    latest.take_if(|survey| survey.is_provisional());
    latest.get_or_insert_with(|| Box::leak(Box::new(take())))
}

impl Survey {
    /// It has no device, but another might, once the process has threads or memory to spare.
    pub fn is_provisional(&self) -> bool {
        self.adapters.is_empty() && self.left_out.iter().any(|it| it.reason.starts_with(PROBE_FAILED))
    }
}

const PROBE_FAILED: &str = "it couldn't run a test shader";

fn take_survey() -> Result<Survey> {
    let instance = Instance::shared()?;
    let mut survey = Survey::default();
    for (identity, physical) in instance.physical_devices()? {
        match examine(&instance, identity, physical) {
            Ok(adapter) => survey.adapters.push(adapter),
            Err(left_out) => survey.left_out.push(left_out),
        }
    }
    survey.adapters.sort_by_key(|adapter| adapter.description.kind);
    survey.advice = survey.adapters.is_empty().then(|| format!("no Vulkan device is usable: {NO_DEVICE}"));
    Ok(survey)
}

fn examine(
    instance: &Instance,
    identity: Identity,
    physical: vk::PhysicalDevice,
) -> std::result::Result<Adapter, LeftOut> {
    let (description, abilities) =
        Description::of(instance.entry, &instance.raw, physical, settings::get().device_profile)?;
    let mut adapter = Adapter { description, identity, abilities, opened: Mutex::new(None), sharing: OnceLock::new() };
    if !adapter.abilities.needs_probe {
        return Ok(adapter);
    }
    let reason = match probe::run(&adapter) {
        Ok(findings) if findings.runs_long_loops() || adapter.description.kind != Kind::Cpu => {
            findings.confirm(&mut adapter.description.target);
            return Ok(adapter);
        }
        Ok(_) => format!(
            "its driver ({}) silently leaves loops after 65,535 laps, which gives wrong results; \
             lavapipe from Mesa 25 or later runs them in full",
            adapter.description.driver
        ),
        Err(why) => format!("{PROBE_FAILED}: {why}"),
    };
    Err(LeftOut { name: adapter.description.name, reason })
}

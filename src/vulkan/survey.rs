//! Finds the machine's Vulkan devices, and says why any of them isn't offered.

use super::adapter::{Adapter, Instance, Kind, LeftOut, NO_DEVICE, probe};
use super::{Gpu, Shader, Specialisation};
use crate::error::Result;
use parking_lot::Mutex;

/// What the machine has. It is taken once, unless it is provisional, and holds no Vulkan object.
#[derive(Default)]
pub struct Survey {
    /// The usable devices, real GPUs first.
    pub adapters: Vec<Adapter>,
    pub left_out: Vec<LeftOut>,
    /// What to install, where no device is usable.
    pub advice: Option<String>,
}

pub fn survey() -> &'static Survey {
    static LATEST: Mutex<Option<&Survey>> = Mutex::new(None);
    let take = || take_survey().unwrap_or_else(|why| Survey { advice: Some(why.message), ..Survey::default() });
    let mut latest = LATEST.lock();
    latest.take_if(|survey| survey.is_provisional());
    latest.get_or_insert_with(|| Box::leak(Box::new(take())))
}

impl Survey {
    /// It has no device, but a later survey might, once the process has threads or memory to spare.
    pub fn is_provisional(&self) -> bool {
        self.adapters.is_empty() && self.left_out.iter().any(|it| it.reason.starts_with(PROBE_FAILED))
    }
}

const PROBE_FAILED: &str = "it couldn't run a test shader";

fn take_survey() -> Result<Survey> {
    let instance = Instance::shared()?;
    let mut survey = Survey::default();
    for (identity, physical) in instance.physical_devices()? {
        match Adapter::new(&instance, identity, physical).and_then(probed) {
            Ok(adapter) => survey.adapters.push(adapter),
            Err(left_out) => survey.left_out.push(left_out),
        }
    }
    survey.adapters.sort_by_key(|adapter| adapter.description.kind);
    survey.advice = survey.adapters.is_empty().then(|| format!("no Vulkan device is usable: {NO_DEVICE}"));
    Ok(survey)
}

/// Runs the probe where the device needs it, and corrects its target or leaves it out.
fn probed(mut adapter: Adapter) -> std::result::Result<Adapter, LeftOut> {
    if !adapter.needs_probe {
        return Ok(adapter);
    }
    let reason = match run_probe(&adapter) {
        Ok(findings) if findings.shows_nothing() && adapter.description.kind != Kind::Cpu => return Ok(adapter),
        Ok(findings) if findings.runs_long_loops() || adapter.description.kind != Kind::Cpu => {
            findings.confirm(&mut adapter.description.target);
            return Ok(adapter);
        }
        Ok(_) => format!(
            "its driver ({}) silently leaves loops after 65,535 iterations, which gives wrong results; \
             lavapipe from Mesa 25 or later runs them in full",
            adapter.description.driver
        ),
        Err(why) => format!("{PROBE_FAILED}: {why}"),
    };
    Err(LeftOut { name: adapter.description.name, reason })
}

fn run_probe(adapter: &Adapter) -> Result<probe::Findings> {
    let (code, input) = (probe::code(&adapter.description.target)?, probe::input());
    // It opens a device of its own, so that listing devices leaves no driver threads behind. Not every device has
    // addresses, but every one can do without them.
    let gpu = Gpu::new(&adapter.without_addresses())?;
    let specialisation = Specialisation::row(probe::INVOCATIONS as u32);
    let pipeline = Shader::new(&gpu.samplers, "probe", &code, 0, &[], 1, None)?.pipeline(specialisation)?;
    let (batch, scratch) = gpu.commands.run(|batch| {
        let scratch = batch.scratch(input.len())?;
        batch.bytes(scratch).write(&input);
        batch.bind(&pipeline, &[], &[batch.span(scratch)])?;
        batch.dispatch(&pipeline, &[], [1; 3]);
        Ok(scratch)
    })?;
    Ok(probe::Findings::new(&batch.bytes(scratch).to_vec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This is what makes a version of a driver a tested one.
    #[test]
    fn the_probe_bears_out_every_device_on_offer() {
        let survey = survey();
        assert!(!survey.adapters.is_empty(), "{:?}: {:?}", survey.advice, survey.left_out);
        for adapter in &survey.adapters {
            let (findings, mut target) = (run_probe(adapter).unwrap(), adapter.description.target.clone());
            findings.confirm(&mut target);
            assert!(findings.runs_long_loops(), "{}", adapter.description.name);
            assert_eq!(target, adapter.description.target, "{}", adapter.description.name);
        }
    }
}

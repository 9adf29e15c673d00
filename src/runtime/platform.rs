//! The devices that the platform offers: the usable Vulkan devices, less those that `VULCL_DEVICE` doesn't pick.

use super::device::Device;
use crate::handle::Handle;
use crate::settings;
use crate::sys;
use crate::sys::fork::Unforkable;
use crate::vulkan::{self, Adapter, LeftOut, Survey};
use std::sync::{Arc, Once, OnceLock};
use vulcl_interface::{Dialect, Target};

pub struct Offer {
    pub devices: Vec<Arc<Device>>,
    pub left_out: Vec<LeftOut>,
    /// What to do, where there is no device.
    pub advice: Option<String>,
}

/// Which extensions a device's kernels may use. The API layer knows that.
type DialectOf = fn(&Target) -> Dialect;

pub fn offer(dialect: DialectOf) -> &'static Offer {
    static OFFER: OnceLock<Offer> = OnceLock::new();
    OFFER.get().unwrap_or_else(|| {
        // A child forked now would wait for ever for this thread to finish the survey.
        let _unforkable = Unforkable::new();
        match vulkan::survey() {
            survey if survey.is_provisional() => Box::leak(Box::new(Offer::of(survey, dialect))),
            survey => OFFER.get_or_init(|| Offer::of(survey, dialect)),
        }
    })
}

impl Offer {
    fn of(survey: &'static Survey, dialect: DialectOf) -> Self {
        let device = |(number, adapter): (usize, &'static Adapter)| {
            let target = &adapter.description.target;
            let target = Target { dialect: dialect(target), ..target.clone() };
            Arc::new(Device { handle: Handle::default(), adapter, number, target })
        };
        let mut rest: Vec<_> = survey.adapters.iter().enumerate().map(device).collect();
        let mut offer = Offer { devices: Vec::new(), left_out: survey.left_out.clone(), advice: survey.advice.clone() };
        let choice = settings::get().device.as_deref().unwrap_or_default();
        for word in choice.split(',').map(str::trim).filter(|word| !word.is_empty() || choice.is_empty()) {
            offer.devices.extend(rest.extract_if(.., |device| device.answers_to(word)));
        }
        if offer.devices.is_empty() {
            let advice = format!("VULCL_DEVICE={choice:?} picks no device; give a number or part of a name");
            offer.advice.get_or_insert(advice);
        }
        offer.left_out.extend(rest.iter().map(|device| LeftOut {
            name: device.description().name.clone(),
            reason: format!("VULCL_DEVICE doesn't pick it (its number is {})", device.number),
        }));
        offer
    }
}

/// The devices, for an application. Where there is none, a user who asked for vulcl is told why.
pub fn devices(dialect: DialectOf) -> &'static [Arc<Device>] {
    let offer = offer(dialect);
    if let Some(advice) = &offer.advice {
        static TOLD: Once = Once::new();
        TOLD.call_once(|| {
            if was_asked_for() {
                offer.left_out.iter().for_each(|it| sys::tell_user(&format!("{} is left out: {}", it.name, it.reason)));
                sys::tell_user(advice);
            }
        });
    }
    &offer.devices
}

/// Installed beside other drivers, vulcl is loaded into every OpenCL program, most of which never meant to use it.
fn was_asked_for() -> bool {
    let names_us = |variable| std::env::var_os(variable).is_some_and(|value| value.to_string_lossy().contains("vulcl"));
    let settings = settings::get();
    settings.log.is_some()
        || settings.device.is_some()
        || ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"].into_iter().any(names_us)
}

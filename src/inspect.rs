//! What the `vulcl` command shows of the driver, without the ICD loader.

use crate::api::extensions;
use crate::guest;
use crate::runtime::command::launch::preview;
use crate::runtime::platform;
use crate::runtime::program::{cache, compiler};
use crate::vulkan::{Gpu, LeftOut, MachineCode};
use std::{ffi::OsStr, path::Path};
use vulcl_interface::{Job, Kernel, Reply, Target};

/// The platform as a program would find it with the same environment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// In the order in which they are offered.
    pub devices: Vec<Device>,
    pub left_out: Vec<LeftOut>,
    /// What to install or change, where there is no device.
    pub advice: Option<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Device {
    /// The number by which `VULCL_DEVICE` picks it.
    pub number: usize,
    pub name: String,
    /// The type that OpenCL reports: `cpu`, `gpu` or `accelerator`.
    pub device_type: &'static str,
    /// The Vulkan driver's name and version.
    pub driver: String,
    pub memory_bytes: u64,
    /// The host reads and writes its buffers directly.
    pub shares_memory: bool,
    /// It has no double precision, which kernels get in software.
    pub has_software_doubles: bool,
    /// The extensions that kernels may use.
    pub extensions: Vec<&'static str>,
}

pub fn survey() -> Survey {
    let _inside = guest::enter();
    let offer = platform::offer(extensions::dialect);
    let devices = offer.devices.iter().map(|device| {
        let description = device.description();
        Device {
            number: device.number,
            name: description.name.clone(),
            device_type: device.reported_type().name(),
            driver: description.driver.clone(),
            memory_bytes: description.memory_bytes,
            shares_memory: description.shares_memory,
            has_software_doubles: device.target.software_float64,
            extensions: extensions::of(&device.target).filter(|it| it.is_for_kernels()).map(|it| it.name).collect(),
        }
    });

    Survey { devices: devices.collect(), left_out: offer.left_out.clone(), advice: offer.advice.clone() }
}

/// Runs a job as a build does, with its limits and its cache. Its types are the compiler's, which change between
/// releases, so this is for the `vulcl` command alone.
#[doc(hidden)]
pub fn compile(job: Job, options: &OsStr, target: &Target) -> Reply {
    let _inside = guest::enter();
    compiler::run(job, options, &Target { dialect: extensions::dialect(target), ..target.clone() }).0
}

/// The target of the first device that is offered, or advice if there is none. For the `vulcl` command alone.
#[doc(hidden)]
pub fn device_target() -> Result<Target, String> {
    let _inside = guest::enter();
    let offer = platform::offer(extensions::dialect);
    offer.devices.first().map(|device| device.target.clone()).ok_or_else(|| offer.advice.clone().unwrap_or_default())
}

/// The first device that is offered, opened to show machine code. For the `vulcl` command alone.
pub struct Inspector(Gpu);

impl Inspector {
    pub fn open() -> Result<Self, String> {
        let _inside = guest::enter();
        let offer = platform::offer(extensions::dialect);
        let device = offer.devices.first().ok_or_else(|| offer.advice.clone().unwrap_or_default())?;
        device.adapter.open_to_inspect().map(Self).map_err(|why| why.message)
    }

    /// The code that a launch of so many groups would run. The kernel must be compiled for [`device_target`].
    pub fn machine_code(&self, kernel: &Kernel, group: Option<[u32; 3]>, groups: u32) -> Result<MachineCode, String> {
        let _inside = guest::enter();
        preview::machine_code(&self.0, kernel, group, groups).map_err(|why| why.message)
    }
}

/// Whether `VULCL_DEVICE_PROFILE` takes this name. It reads no setting. For the `vulcl` command alone.
#[doc(hidden)]
pub fn check_profile(name: &str) -> Result<(), String> {
    name.parse::<crate::settings::Profile>().map(drop)
}

/// For the `vulcl` command alone.
#[doc(hidden)]
pub fn compiler_path() -> &'static Path {
    compiler::locate()
}

/// For the `vulcl` command alone. `None` where the cache is off.
#[doc(hidden)]
pub fn cache_folder() -> Option<&'static Path> {
    cache::folder()
}

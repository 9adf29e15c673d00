//! What the doctor's children do. Each writes its answer to its standard input, a file where no driver prints.

use super::kernel;
use super::self_test::Choice;
use crate::loader::{self, Loader, function};
use anyhow::Result;
use opencl_sys::CL_PLATFORM_VERSION;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::os::fd::AsFd;
use std::process::ExitCode;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Probe {
    /// Gives the driver's `CL_PLATFORM_VERSION`.
    Driver,
    /// Gives [`Platforms`].
    Platforms,
    /// Gives [`Devices`].
    Devices,
    /// Runs a kernel on the first device of the first platform.
    Kernel,
    /// Runs one test of `--report` on that device, and gives its findings.
    SelfTest,
}

#[derive(Serialize, Deserialize)]
pub struct Platforms {
    /// The loader's path.
    pub loader: String,
    pub names: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Devices {
    /// The number and description of each.
    pub usable: Vec<(usize, String)>,
    /// Each with its reason.
    pub left_out: Vec<String>,
    pub advice: Option<String>,
}

impl Probe {
    pub fn answer(self, choice: &Choice) -> Result<ExitCode> {
        match self {
            Self::Driver => send(driver_version()),
            Self::Platforms => send(platforms()),
            Self::Devices => send(Ok(devices())),
            Self::Kernel => send(kernel::run()),
            Self::SelfTest => send(choice.run()),
        }
    }
}

fn send(answer: Result<impl Serialize>) -> Result<ExitCode> {
    let file = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    vulcl_interface::write_frame(file, &answer.map_err(|why| format!("{why:#}")))?;
    Ok(ExitCode::SUCCESS)
}

fn driver_version() -> Result<String> {
    let driver = Loader::open(crate::driver_library()?)?;
    // SAFETY: the driver exports this query, and takes null for its one platform.
    unsafe { driver.platform_text(std::ptr::null_mut(), CL_PLATFORM_VERSION) }
}

fn platforms() -> Result<Platforms> {
    let loader = Loader::open(loader::SYSTEM)?;
    let path = loader::library_of(function!(loader, clGetPlatformIDs) as *const _);
    Ok(Platforms { loader: path.unwrap_or(loader::SYSTEM.into()), names: loader.platform_names()? })
}

fn devices() -> Devices {
    let survey = vulcl::survey();
    Devices {
        usable: survey.devices.iter().map(|it| (it.number, format!("{}, on {}", it.name, it.driver))).collect(),
        left_out: survey.left_out.iter().map(|it| format!("{} is left out: {}", it.name, it.reason)).collect(),
        advice: survey.advice,
    }
}

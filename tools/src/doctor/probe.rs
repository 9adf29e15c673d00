//! What the doctor's children do. Each writes its answer to its standard input, a file where no driver prints.

use super::kernel;
use super::self_test::Choice;
use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::os::fd::AsFd;
use std::process::ExitCode;
use vulcl_client::{self as client, SYSTEM_LOADER, function};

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
    /// The devices that can't be used, each with the reason.
    pub left_out: Vec<String>,
    pub advice: Option<String>,
}

impl Probe {
    pub fn answer(self, choice: &Choice) -> Result<ExitCode> {
        match self {
            Self::Driver => send(client::driver_version(&crate::driver_library()?)),
            Self::Platforms => send(platforms()),
            Self::Devices => send(Ok(devices())),
            Self::Kernel => send_even_a_panic(kernel::run),
            Self::SelfTest => send_even_a_panic(|| choice.run()),
        }
    }
}

fn send(answer: Result<impl Serialize>) -> Result<ExitCode> {
    let file = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    vulcl_interface::write_frame(file, &answer.map_err(|why| format!("{why:#}")))?;
    Ok(ExitCode::SUCCESS)
}

/// The client's wrappers panic when an OpenCL call fails, and that message is then the answer.
fn send_even_a_panic<T: Serialize>(test: impl FnOnce() -> Result<T>) -> Result<ExitCode> {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload().downcast_ref::<String>().cloned().unwrap_or_else(|| panic.to_string());
        std::process::exit(send(Err::<(), _>(Error::msg(message))).is_err().into())
    }));
    send(test())
}

fn platforms() -> Result<Platforms> {
    client::load(SYSTEM_LOADER)?;
    let path = client::library_of(function!(clGetPlatformIDs) as usize);
    Ok(Platforms { loader: path.unwrap_or(SYSTEM_LOADER.into()), names: client::platform_names() })
}

fn devices() -> Devices {
    let survey = vulcl::survey();
    Devices {
        usable: survey.devices.iter().map(|it| (it.number, format!("{}, on {}", it.name, it.driver))).collect(),
        left_out: survey.left_out.iter().map(|it| format!("{} is left out: {}", it.name, it.reason)).collect(),
        advice: survey.advice,
    }
}

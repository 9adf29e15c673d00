//! `vulcl info`: the devices that a program under `vulcl run` would find, and those that it wouldn't.

use anyhow::Result;
use std::fmt::Write;
use std::process::ExitCode;

/// Show the devices, and why any was left out
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Info {}

const AFTER_HELP: &str = "\
The exit status is 1 if there is no usable device.

Examples:
  vulcl info
  VULCL_DEVICE=intel vulcl info";

impl Info {
    pub fn run(self) -> Result<ExitCode> {
        crate::select_driver()?;
        let survey = vulcl::survey();
        let mut text = format!("vulcl {}\n", env!("CARGO_PKG_VERSION"));
        for device in &survey.devices {
            let gibibytes = device.memory_bytes as f64 / f64::from(1 << 30);
            let place = if device.shares_memory { "shared with the host" } else { "on the device" };
            writeln!(text, "\nDevice {}: {}", device.number, device.name)?;
            writeln!(text, "  type           {}", device.device_type)?;
            writeln!(text, "  Vulkan driver  {}", device.driver)?;
            writeln!(text, "  memory         {gibibytes:.1} GiB, {place}")?;
            if device.has_software_doubles {
                writeln!(
                    text,
                    "  doubles        in software: exact, but slow (VULCL_SOFTWARE_DOUBLES=0 leaves them out)"
                )?;
            }
            writeln!(text, "  extensions     {}", device.extensions.join("\n                 "))?;
        }
        for device in &survey.left_out {
            writeln!(text, "\nLeft out: {}\n  {}", device.name, device.reason)?;
        }
        if let Some(advice) = &survey.advice {
            writeln!(text, "\n{advice}")?;
        }
        crate::print(&text)?;
        Ok(if survey.devices.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

//! Finds the platform and device that the user chose, and says which they really are.

use crate::stress::protocol::{Choice, Target};
use anyhow::{Context, Result};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use vulcl_client::{self as client, Device, Platform};

/// The version of `cl_khr_command_buffer` whose calls and rules the cases follow: 0.9.8.
const COMMAND_BUFFER_VERSION: cl_version = 9 << CL_VERSION_PATCH_BITS | 8;

pub fn find(choice: &Choice) -> Result<(Device, Target)> {
    client::load(client::SYSTEM_LOADER).context("no OpenCL loader (install ocl-icd-libopencl1)")?;
    let platforms = client::platforms();
    let name = |it: &Platform| format!("{} ({})", it.text(CL_PLATFORM_NAME), it.text(CL_PLATFORM_VENDOR));
    let platform = match &choice.platform {
        Some(wanted) => choose("platform", &platforms, name, wanted)?,
        None => choose("platform", &platforms, name, "vulcl").context(
            "couldn't select vulcl; see `vulcl info`, and put ocl-icd's or Khronos's libOpenCL.so.1 first in \
             LD_LIBRARY_PATH",
        )?,
    };
    let devices = platform.select().devices();
    let wanted = choice.device.as_deref().unwrap_or("0");
    let device = choose("device", &devices, |it| it.text(CL_DEVICE_NAME), wanted)
        .with_context(|| format!("on {}", name(&platform)))?;

    // A device that doesn't know a query has none of its flags.
    let has =
        |name, flags| device.try_info_vec::<cl_bitfield>(name).is_ok_and(|all| all.iter().any(|it| it & flags != 0));
    let command_buffers = device.version_of(CL_DEVICE_EXTENSIONS_WITH_VERSION, "cl_khr_command_buffer");
    let target = Target {
        platform: platform.text(CL_PLATFORM_NAME),
        platform_version: platform.text(CL_PLATFORM_VERSION),
        library: library_of(platform).unwrap_or_else(|| "library unknown".into()),
        device: device.text(CL_DEVICE_NAME),
        driver_version: device.text(CL_DRIVER_VERSION),
        has_out_of_order: has(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        has_doubles: device.has_extension("cl_khr_fp64"),
        has_svm: client::functions().clSVMAlloc.is_some() && has(CL_DEVICE_SVM_CAPABILITIES, !0),
        has_command_buffers: command_buffers == Some(COMMAND_BUFFER_VERSION),
    };
    Ok((device, target))
}

/// `wanted` is a number of one or two digits, or part of a name in either case.
fn choose<T: Copy>(kind: &str, all: &[T], name: impl Fn(&T) -> String, wanted: &str) -> Result<T> {
    let names: Vec<String> = all.iter().map(name).collect();
    let number = wanted.parse().ok().filter(|_| wanted.len() <= 2);
    let index = number.or_else(|| names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase())));
    index.and_then(|index| all.get(index).copied()).with_context(|| {
        let listing: String = names.iter().enumerate().map(|(index, name)| format!("\n  {index}: {name}")).collect();
        format!("no {kind} matches {wanted:?}; the loader lists{}", if all.is_empty() { " none" } else { &listing })
    })
}

/// The file whose code answers for the platform.
fn library_of(platform: Platform) -> Option<String> {
    // SAFETY: by cl_khr_icd, a platform begins with the address of its dispatch table, of which one early slot is read.
    let function = unsafe { (**platform.raw().cast::<*const cl_icd_dispatch>()).clGetPlatformInfo }?;
    client::library_of(function as usize)
}

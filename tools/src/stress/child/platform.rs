//! Finds the platform and device that the user chose, and says which they really are.

use super::opencl::{self, Called, Raw, call, text};
use crate::stress::protocol::{Choice, Target};
use anyhow::{Context, Result};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;

pub fn find(choice: &Choice) -> Result<(Raw, Target)> {
    opencl::load()?;
    // SAFETY: `list` gives room for as many as it says.
    let platforms = list(|room, ids, count| unsafe { call!(clGetPlatformIDs(room, ids, count)) });
    let name =
        |&it: &Raw| format!("{} ({})", platform_text(it, CL_PLATFORM_NAME), platform_text(it, CL_PLATFORM_VENDOR));
    let platform = match &choice.platform {
        Some(wanted) => choose("platform", &platforms, name, wanted)?,
        None => choose("platform", &platforms, name, "vulcl").context(
            "couldn't select vulcl; see `vulcl info`, and put ocl-icd's or Khronos's libOpenCL.so.1 first in \
             LD_LIBRARY_PATH",
        )?,
    };
    // SAFETY: as above, and the platform is the loader's.
    let devices = list(|room, ids, n| unsafe { call!(clGetDeviceIDs(platform.0, CL_DEVICE_TYPE_ALL, room, ids, n)) });
    let wanted = choice.device.as_deref().unwrap_or("0");
    let device = choose("device", &devices, |&it| device_text(it, CL_DEVICE_NAME), wanted)
        .with_context(|| format!("on {}", name(&platform)))?;

    let bits = |name| {
        let mut bits: cl_bitfield = 0;
        // SAFETY: there is room for a bit field. A device that doesn't know the query leaves it empty.
        let _ = unsafe { call!(clGetDeviceInfo(device.0, name, 8, (&raw mut bits).cast(), null_mut())) };
        bits
    };
    let target = Target {
        platform: platform_text(platform, CL_PLATFORM_NAME),
        platform_version: platform_text(platform, CL_PLATFORM_VERSION),
        library: library_of(platform).unwrap_or_else(|| "library unknown".into()),
        device: device_text(device, CL_DEVICE_NAME),
        driver_version: device_text(device, CL_DRIVER_VERSION),
        has_out_of_order: bits(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        has_doubles: device_text(device, CL_DEVICE_EXTENSIONS).split(' ').any(|name| name == "cl_khr_fp64"),
        has_svm: opencl::functions().clSVMAlloc.is_some() && bits(CL_DEVICE_SVM_CAPABILITIES) != 0,
        has_command_buffers: super::recordings::are_offered(device),
    };
    Ok((device, target))
}

fn list(query: impl Fn(u32, *mut *mut c_void, *mut u32) -> Called) -> Vec<Raw> {
    let (mut ids, mut count) = ([null_mut(); 64], 0);
    // An error means that there are none.
    let _ = query(ids.len() as u32, ids.as_mut_ptr(), &mut count);
    ids.into_iter().take(count as usize).map(Raw).collect()
}

/// `wanted` is a number of one or two digits, or part of a name in either case.
fn choose(kind: &str, all: &[Raw], name: impl Fn(&Raw) -> String, wanted: &str) -> Result<Raw> {
    let names: Vec<String> = all.iter().map(name).collect();
    let number = wanted.parse().ok().filter(|_| wanted.len() <= 2);
    let index = number.or_else(|| names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase())));
    index.and_then(|index| all.get(index).copied()).with_context(|| {
        let listing: String = names.iter().enumerate().map(|(index, name)| format!("\n  {index}: {name}")).collect();
        format!("no {kind} matches {wanted:?}; the loader lists{}", if all.is_empty() { " none" } else { &listing })
    })
}

fn platform_text(platform: Raw, name: cl_platform_info) -> String {
    // SAFETY: the platform is the loader's, and `text` gives the room that it says.
    text(|room, value, size| unsafe { call!(clGetPlatformInfo(platform.0, name, room, value, size)) })
}

fn device_text(device: Raw, name: cl_device_info) -> String {
    // SAFETY: as above.
    text(|room, value, size| unsafe { call!(clGetDeviceInfo(device.0, name, room, value, size)) })
}

/// The file whose code answers for the platform.
fn library_of(platform: Raw) -> Option<String> {
    // SAFETY: by cl_khr_icd, a platform begins with the address of its dispatch table, of which one early slot is read.
    let function = unsafe { (**platform.0.cast::<*const cl_icd_dispatch>()).clGetPlatformInfo }?;
    crate::loader::library_of(function as *const _)
}

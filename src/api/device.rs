//! Listing devices. They last as long as the process, so their references aren't counted.

use super::device_info::{describe, device_type};
use super::entry::entry;
use super::info::Info;
use super::object::{Object, Raw};
use super::platform::Platform;
use super::pointers::{put, put_list};
use crate::error::{Result, ensure};
use crate::handle::Handle;
use crate::runtime::{Device, platform};
use crate::sys::clock;
use opencl_sys::*;
use std::ffi::c_void;
use std::sync::Arc;

impl Object for Device {
    const KIND: &str = "device";
    const INVALID: i32 = CL_INVALID_DEVICE;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

/// The devices that handles name, without repeats. Each must be among `known`.
pub fn device_list(handles: &[Raw], known: &[Arc<Device>]) -> Result<Vec<Arc<Device>>> {
    let mut devices = Vec::new();
    for (index, raw) in handles.iter().enumerate() {
        let device = Device::from_raw(*raw)?;
        ensure!(
            known.iter().any(|it| Arc::ptr_eq(it, &device)),
            CL_INVALID_DEVICE,
            "{device} isn't one of the object's devices"
        );
        if !handles[..index].contains(raw) {
            devices.push(device);
        }
    }
    Ok(devices)
}

pub fn raw_devices(devices: &[Arc<Device>]) -> Info {
    devices.iter().map(Object::as_raw).collect()
}

/// At least one device. The default is the first.
pub fn devices_of_type(types: cl_device_type) -> Result<Vec<Arc<Device>>> {
    const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let valid = types == CL_DEVICE_TYPE_ALL || types != 0 && types & !KNOWN == 0;
    ensure!(valid, CL_INVALID_DEVICE_TYPE, "{types:#x} is not a set of device types");
    let all = platform::devices();
    let wanted = |index, device| types & device_type(device) != 0 || index == 0 && types & CL_DEVICE_TYPE_DEFAULT != 0;
    let devices: Vec<_> =
        all.iter().enumerate().filter(|(index, device)| wanted(*index, device)).map(|(_, it)| it.clone()).collect();
    ensure!(!all.is_empty(), CL_DEVICE_NOT_FOUND, "there is no usable device; `vulcl info` says why");
    ensure!(
        !devices.is_empty(),
        CL_DEVICE_NOT_FOUND,
        "no device has type {types:#x}; VULCL_DEVICE_TYPE changes the type"
    );
    Ok(devices)
}

entry!(
    fn clGetDeviceIDs(
        platform: cl_platform_id,
        types: cl_device_type,
        room: cl_uint,
        devices: *mut cl_device_id,
        count: *mut cl_uint,
    ) -> Result<()> {
        Platform::check_optional(platform)?;
        ensure!(devices.is_null() || room > 0, CL_INVALID_VALUE, "there is room for no device");
        ensure!(!devices.is_null() || !count.is_null(), CL_INVALID_VALUE, "there is nowhere to put the answer");
        let found = devices_of_type(types);
        // Many programs read the count without looking at the code.
        let handles: Vec<_> = found.iter().flatten().map(Object::as_raw).collect();
        // SAFETY: the caller gives null or room for each.
        unsafe { put_list(&handles, room, devices, count) };
        found.map(drop)
    }

    fn clGetDeviceInfo(
        device: cl_device_id,
        name: cl_device_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<()> {
        let info = describe(&*Device::from_raw(device)?, name)?;
        // SAFETY: the caller gives null or room for each.
        unsafe { info.write(size, value, size_ret) }
    }

    fn clRetainDevice(device: cl_device_id) -> Result<()> {
        Device::from_raw(device).map(drop)
    }

    fn clReleaseDevice(device: cl_device_id) -> Result<()> {
        Device::from_raw(device).map(drop)
    }

    fn clGetDeviceAndHostTimer(
        device: cl_device_id,
        device_time: *mut cl_ulong,
        host_time: *mut cl_ulong,
    ) -> Result<()> {
        // SAFETY: these are the caller's arguments.
        unsafe { read_clock(device, &[device_time, host_time]) }
    }

    fn clGetHostTimer(device: cl_device_id, host_time: *mut cl_ulong) -> Result<()> {
        // SAFETY: these are the caller's arguments.
        unsafe { read_clock(device, &[host_time]) }
    }
);

/// Profiling gives device times in the host's clock, so the two timers are one.
///
/// # Safety
/// Each place is null or writable.
unsafe fn read_clock(device: Raw, places: &[*mut cl_ulong]) -> Result<()> {
    Device::from_raw(device)?;
    ensure!(places.iter().all(|place| !place.is_null()), CL_INVALID_VALUE, "the place for a time is null");
    let now = clock::now();
    // SAFETY: as the caller promises.
    places.iter().for_each(|place| unsafe { put(*place, now) });
    Ok(())
}

//! Devices. They last as long as the process, so their references aren't counted.

use super::ffi::{Info, Object, Raw, entry, object, put};
use crate::error::{Result, ensure};
use crate::runtime::Device;
use crate::settings::DeviceType;
use crate::sys::clock;
use opencl_sys::*;
use std::sync::Arc;

object!(Device, "device", CL_INVALID_DEVICE);

/// The devices that handles name, without repeats. Each must be among `known`.
pub fn device_list(handles: &[Raw], known: &[Arc<Device>]) -> Result<Vec<Arc<Device>>> {
    let mut devices = Vec::new();
    for (index, raw) in handles.iter().enumerate() {
        let device = Device::from_raw(*raw)?;
        let is_known = known.iter().any(|it| Arc::ptr_eq(it, &device));
        ensure!(is_known, CL_INVALID_DEVICE, "{device} isn't one of the object's devices");
        if !handles[..index].contains(raw) {
            devices.push(device);
        }
    }
    Ok(devices)
}

pub fn raw_devices(devices: &[Arc<Device>]) -> Info {
    devices.iter().map(Object::as_raw).collect()
}

pub fn device_type(device: &Device) -> cl_device_type {
    match device.reported_type() {
        DeviceType::Cpu => CL_DEVICE_TYPE_CPU,
        DeviceType::Gpu => CL_DEVICE_TYPE_GPU,
        DeviceType::Accelerator => CL_DEVICE_TYPE_ACCELERATOR,
    }
}

entry!(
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

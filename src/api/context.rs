//! Creating and querying contexts.

use super::device::{device_list, raw_devices};
use super::ffi::{Object, Platform, Raw, entry, object, property_list, slice, unknown_query};
use super::platform::devices_of_type;
use crate::error::{Result, bail, ensure, error};
use crate::runtime::{Context, Device, platform};
use opencl_sys::*;
use std::ffi::{CString, c_char, c_void};
use std::{ptr::with_exposed_provenance_mut, sync::Arc};

object!(Context, "context", CL_INVALID_CONTEXT, clRetainContext, clReleaseContext);

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

/// # Safety
/// The arguments are as `clCreateContext` requires.
unsafe fn create(
    properties: *const cl_context_properties,
    notify: Notify,
    user_data: *mut c_void,
    devices: impl FnOnce() -> Result<Vec<Arc<Device>>>,
) -> Result<Raw> {
    // SAFETY: as the caller promises.
    let properties = unsafe { property_list(properties) };
    for (index, pair) in properties.chunks_exact(2).enumerate() {
        let (name, value) = (pair[0], pair[1]);
        let repeated = properties.iter().step_by(2).take(index).any(|earlier| *earlier == name);
        ensure!(!repeated, CL_INVALID_PROPERTY, "property {name:#x} is given twice");
        match name {
            CL_CONTEXT_PLATFORM => drop(Platform::from_raw(with_exposed_provenance_mut(value as usize))?),
            CL_CONTEXT_INTEROP_USER_SYNC => {
                ensure!(matches!(value, 0 | 1), CL_INVALID_PROPERTY, "{value} is not a cl_bool")
            }
            _ => bail!(CL_INVALID_PROPERTY, "{name:#x} is not a context property that vulcl has"),
        }
    }
    ensure!(notify.is_some() || user_data.is_null(), CL_INVALID_VALUE, "there is user data but no callback");
    let user_data = user_data.expose_provenance();
    let listener = notify.map(|notify| {
        Arc::new(move |message: &str| {
            let message = CString::new(message).unwrap_or_default();
            // SAFETY: the application gave this function for the context's errors.
            unsafe { notify(message.as_ptr(), std::ptr::null(), 0, with_exposed_provenance_mut(user_data)) };
        }) as _
    });
    Ok(Context::new(devices()?, properties.to_vec(), listener)?.hand_out())
}

entry!(
    fn clCreateContext(
        properties: *const cl_context_properties,
        count: cl_uint,
        devices: *const cl_device_id,
        notify: Notify,
        user_data: *mut c_void,
    ) -> Result<cl_context> {
        // SAFETY: these are the caller's arguments.
        unsafe {
            let devices = slice(devices, count as usize);
            ensure!(!devices.is_empty(), CL_INVALID_VALUE, "there are no devices");
            create(properties, notify, user_data, || {
                device_list(devices, platform::devices(super::extensions::dialect))
            })
        }
    }

    fn clCreateContextFromType(
        properties: *const cl_context_properties,
        types: cl_device_type,
        notify: Notify,
        user_data: *mut c_void,
    ) -> Result<cl_context> {
        // SAFETY: these are the caller's arguments.
        unsafe { create(properties, notify, user_data, || devices_of_type(types)) }
    }

    fn clGetContextInfo(context: cl_context, name: cl_context_info) -> Result<Info> {
        let context = Context::from_raw(context)?;
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => context.handle.references().into(),
            CL_CONTEXT_NUM_DEVICES => (context.devices.len() as u32).into(),
            CL_CONTEXT_DEVICES => raw_devices(&context.devices),
            CL_CONTEXT_PROPERTIES => context.properties.as_slice().into(),
            _ => return Err(unknown_query(name)),
        })
    }

    fn clSetContextDestructorCallback(
        raw: cl_context,
        notify: Option<unsafe extern "C" fn(cl_context, *mut c_void)>,
        user_data: *mut c_void,
    ) -> Result<()> {
        let context = Context::from_raw(raw)?;
        let notify = notify.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))?;
        let (raw, user_data) = (raw.expose_provenance(), user_data.expose_provenance());
        // SAFETY: the application gave this function for this moment.
        let call = move || unsafe { notify(with_exposed_provenance_mut(raw), with_exposed_provenance_mut(user_data)) };
        context.destructors.add(call);
        Ok(())
    }
);

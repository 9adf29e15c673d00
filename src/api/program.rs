//! Creating, building and querying programs. A build's callback runs on the caller's thread, once the build is over.

use super::device::{device_list, raw_devices};
use super::ffi::{Info, Object, Raw, c_str, call, entry, list, object, pointer, put, slice, unknown_query};
use crate::error::{Result, bail, ensure, error};
use crate::runtime::{Context, Device, Program, program::binary::Binary, program::compiler};
use crate::sys::file::os_str;
use opencl_sys::*;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::sync::Arc;

object!(Program, "program", CL_INVALID_PROGRAM, clRetainProgram, clReleaseProgram);

type Notify = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;

/// The arguments that the three kinds of build share.
struct BuildCall<'a> {
    devices: Vec<Arc<Device>>,
    options: &'a OsStr,
    notify: Notify,
    user_data: *mut c_void,
}

impl BuildCall<'_> {
    /// # Safety
    /// The arguments are as `clBuildProgram` requires.
    unsafe fn new(
        known: &[Arc<Device>],
        (count, devices): (cl_uint, *const cl_device_id),
        options: *const c_char,
        (notify, user_data): (Notify, *mut c_void),
    ) -> Result<Self> {
        ensure!(notify.is_some() || user_data.is_null(), CL_INVALID_VALUE, "there is user data but no callback");
        // SAFETY: as the caller promises.
        let (devices, options) = unsafe { (list(devices, count, "devices")?, c_str(options)) };
        let devices = if devices.is_empty() { known.to_vec() } else { device_list(devices, known)? };
        Ok(Self { devices, options: os_str(options.unwrap_or_default().to_bytes()), notify, user_data })
    }

    fn finish(self, program: &Arc<Program>, outcome: Result<()>) -> Result<()> {
        if let Some(notify) = self.notify {
            // SAFETY: the application gave this function for this call.
            crate::sys::float_mode::as_caller(|| unsafe { notify(program.as_raw(), self.user_data) });
        }
        outcome
    }
}

fn program_in(context: &Arc<Context>, raw: Raw) -> Result<Arc<Program>> {
    let program = Program::from_raw(raw)?;
    ensure!(Arc::ptr_eq(&program.context, context), CL_INVALID_CONTEXT, "program {raw:?} is of another context");
    Ok(program)
}

entry!(
    fn clCreateProgramWithSource(
        context: cl_context,
        count: cl_uint,
        strings: *mut *const c_char,
        lengths: *const usize,
    ) -> Result<cl_program> {
        let context = Context::from_raw(context)?;
        // SAFETY: the caller gives null or `count` of each.
        let (strings, lengths) = unsafe { (slice(strings, count as usize), slice(lengths, count as usize)) };
        ensure!(!strings.is_empty(), CL_INVALID_VALUE, "there are no source strings");
        let strings = strings.iter().enumerate().map(|(index, &string)| {
            ensure!(!string.is_null(), CL_INVALID_VALUE, "source string {index} is null");
            let bytes = match lengths.get(index) {
                // SAFETY: a string without a length is a C string.
                None | Some(0) => unsafe { CStr::from_ptr(string) }.to_bytes(),
                // SAFETY: the caller gave this length.
                Some(&length) => unsafe { slice(string.cast(), length) },
            };
            crate::sys::headroom::ensure_for_copies(bytes.len(), 1)?;
            // Applications often count the terminating zero in a source's length.
            Ok(bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)].to_vec())
        });
        Ok(Program::from_source(context, strings.collect::<Result<_>>()?).hand_out())
    }

    fn clCreateProgramWithIL(context: cl_context, il: *const c_void, length: usize) -> Result<cl_program> {
        // SAFETY: the caller gives null or `length` bytes.
        Ok(Program::from_il(Context::from_raw(context)?, unsafe { slice(il.cast(), length) })?.hand_out())
    }

    fn clSetProgramSpecializationConstant(
        program: cl_program,
        id: cl_uint,
        size: usize,
        value: *const c_void,
    ) -> Result<()> {
        // SAFETY: the caller gives null or `size` bytes.
        Program::from_raw(program)?.specialise(id, unsafe { slice(value.cast(), size) })
    }

    fn clCreateProgramWithBinary(
        context: cl_context,
        count: cl_uint,
        devices: *const cl_device_id,
        lengths: *const usize,
        binaries: *mut *const u8,
        statuses: *mut cl_int,
    ) -> Result<cl_program> {
        let context = Context::from_raw(context)?;
        let count = count as usize;
        // SAFETY: the caller gives null or `count` of each.
        let (devices, lengths, binaries) =
            unsafe { (slice(devices, count), slice(lengths, count), slice(binaries, count)) };
        ensure!(!devices.is_empty(), CL_INVALID_VALUE, "there are no devices");
        let devices: Vec<_> =
            devices.iter().map(|raw| Ok(device_list(&[*raw], &context.devices)?.remove(0))).collect::<Result<_>>()?;
        let are_given = !lengths.is_empty() && !binaries.is_empty();
        ensure!(are_given, CL_INVALID_VALUE, "the binaries or their lengths are null");
        let decode = |(index, device): (usize, Arc<Device>)| {
            // SAFETY: the caller gave this length.
            let binary = match unsafe { slice(binaries[index], lengths[index]) } {
                [] => Err(error!(CL_INVALID_VALUE, "binary {index} is null or empty")),
                bytes => crate::sys::headroom::ensure_for_copies(bytes.len(), 2)
                    .and_then(|()| Binary::decode(bytes, compiler::stamp(&device.target))),
            };
            if !statuses.is_null() {
                // SAFETY: there is a status for each device.
                unsafe { put(statuses.add(index), binary.as_ref().map_or_else(|why| why.code, |_| CL_SUCCESS)) };
            }
            Ok((device, binary?))
        };
        // Every status is set, whichever binary is bad.
        let decoded: Vec<Result<_>> = devices.into_iter().enumerate().map(decode).collect();
        Ok(Program::from_binaries(context, decoded.into_iter().collect::<Result<_>>()?).hand_out())
    }

    fn clCreateProgramWithBuiltInKernels(
        context: cl_context,
        count: cl_uint,
        devices: *const cl_device_id,
        _names: *const c_char,
    ) -> Result<cl_program> {
        let context = Context::from_raw(context)?;
        // SAFETY: the caller gives null or `count` devices.
        device_list(unsafe { list(devices, count, "devices") }?, &context.devices)?;
        bail!(CL_INVALID_VALUE, "the device has no built-in kernels")
    }

    fn clBuildProgram(
        program: cl_program,
        device_count: cl_uint,
        devices: *const cl_device_id,
        options: *const c_char,
        notify: Notify,
        user_data: *mut c_void,
    ) -> Result<()> {
        let program = Program::from_raw(program)?;
        // SAFETY: these are the caller's arguments.
        let call = unsafe { BuildCall::new(&program.devices, (device_count, devices), options, (notify, user_data)) }?;
        let outcome = program.build(&call.devices, call.options)?;
        call.finish(&program, outcome)
    }

    fn clCompileProgram(
        program: cl_program,
        device_count: cl_uint,
        devices: *const cl_device_id,
        options: *const c_char,
        header_count: cl_uint,
        headers: *const cl_program,
        names: *mut *const c_char,
        notify: Notify,
        user_data: *mut c_void,
    ) -> Result<()> {
        let program = Program::from_raw(program)?;
        // SAFETY: these are the caller's arguments.
        let (call, headers, names) = unsafe {
            let call = BuildCall::new(&program.devices, (device_count, devices), options, (notify, user_data))?;
            (call, list(headers, header_count, "headers")?, list(names, header_count, "header names")?)
        };
        let headers = headers.iter().zip(names).map(|(header, name)| {
            // SAFETY: each name is null or a C string.
            let name = unsafe { c_str(*name) }.ok_or_else(|| error!(CL_INVALID_VALUE, "a header's name is null"))?;
            program_in(&program.context, *header)?.file(os_str(name.to_bytes()))
        });
        let outcome = program.compile(&call.devices, call.options, &headers.collect::<Result<Vec<_>>>()?)?;
        call.finish(&program, outcome)
    }

    fn clGetProgramInfo(
        program: cl_program,
        name: cl_program_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<()> {
        let program = Program::from_raw(program)?;
        let binaries = || program.builds().into_iter().map(|build| build.binary.map_or(Vec::new(), |it| it.encode()));
        let info: Info = match name {
            CL_PROGRAM_REFERENCE_COUNT => program.handle.references().into(),
            CL_PROGRAM_CONTEXT => program.context.as_raw().into(),
            CL_PROGRAM_NUM_DEVICES => (program.devices.len() as u32).into(),
            CL_PROGRAM_DEVICES => raw_devices(&program.devices),
            CL_PROGRAM_SOURCE => Info::text(&program.source()),
            CL_PROGRAM_IL => program.il().into(),
            CL_PROGRAM_BINARY_SIZES => binaries().map(|bytes| bytes.len()).collect(),
            CL_PROGRAM_BINARIES => {
                let needed = program.devices.len() * size_of::<*mut u8>();
                let has_room = value.is_null() || size >= needed;
                ensure!(has_room, CL_INVALID_VALUE, "the list of binaries takes {needed} bytes");
                // SAFETY: `value` is null or holds, for each device, null or room for that device's binary.
                unsafe {
                    for (place, bytes) in slice(value.cast::<*mut u8>(), program.devices.len()).iter().zip(binaries()) {
                        if !place.is_null() {
                            place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                        }
                    }
                    put(size_ret, needed);
                }
                return Ok(());
            }
            CL_PROGRAM_NUM_KERNELS => program.kernel_names()?.len().into(),
            CL_PROGRAM_KERNEL_NAMES => program.kernel_names()?.join(";").into(),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                program.kernel_names().map(|_| false)?.into()
            }
            _ => return Err(unknown_query(name)),
        };
        // SAFETY: the caller gives null or room for each.
        unsafe { info.write(size, value, size_ret) }
    }

    fn clGetProgramBuildInfo(program: cl_program, device: cl_device_id, name: cl_program_build_info) -> Result<Info> {
        let build = Program::from_raw(program)?.build_for(&Device::from_raw(device)?)?;
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => build.status.into(),
            CL_PROGRAM_BUILD_OPTIONS => Info::text(build.options.as_encoded_bytes()),
            CL_PROGRAM_BUILD_LOG => Info::text(&build.log),
            CL_PROGRAM_BINARY_TYPE => build.binary.map_or(CL_PROGRAM_BINARY_TYPE_NONE, |it| it.kind as u32).into(),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                build.module.map_or(0, |it| it.variable_bytes() as usize).into()
            }
            _ => return Err(unknown_query(name)),
        })
    }
);

/// Unlike any other call, it returns an object along with an error: the log of a failed link is that program's.
#[allow(non_snake_case)]
pub unsafe extern "C" fn clLinkProgram(
    context: cl_context,
    device_count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    input_count: cl_uint,
    inputs: *const cl_program,
    notify: Notify,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_program {
    let mut linked = std::ptr::null_mut();
    let result = call!(clLinkProgram(context: cl_context, device_count: cl_uint, options: *const c_char, input_count: cl_uint), || {
        let context = Context::from_raw(context)?;
        // SAFETY: these are the caller's arguments.
        let (call, inputs) = unsafe {
            let call = BuildCall::new(&context.devices, (device_count, devices), options, (notify, user_data))?;
            (call, slice(inputs, input_count as usize))
        };
        ensure!(!inputs.is_empty(), CL_INVALID_VALUE, "there are no programs to link");
        let inputs: Vec<_> = inputs.iter().map(|raw| program_in(&context, *raw)).collect::<Result<_>>()?;
        let (program, outcome) = Program::link(context, call.devices.clone(), call.options, &inputs)?;
        linked = program.hand_out();
        call.finish(&program, outcome).map(|()| linked)
    });
    // SAFETY: the caller gives null or a place for the code.
    unsafe { pointer(result, errcode_ret) };
    linked
}

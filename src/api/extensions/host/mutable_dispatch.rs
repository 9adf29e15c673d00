//! Recording a launch, and changing its arguments and range between a command buffer's replays.

use crate::api::commands::{launch, record, svm};
use crate::api::extensions::{Extension, Kind, always, functions};
use crate::api::ffi::{
    Info, Object, entry, list, named_properties, object, property_list, put, unknown_query, version,
};
use crate::api::{arguments, ffi::ensure_room};
use crate::error::{Result, ensure, error};
use crate::runtime::command::buffer::{Dispatch, Mutability, MutableLaunch};
use crate::runtime::{self, CommandBuffer, Kernel, command::launch::Launch};
use opencl_sys::*;
use std::ffi::c_void;

pub const EXTENSIONS: &[Extension] = &[Extension {
    // The calls have changed between versions, so programs check this.
    version: version(0, 9) | 5,
    functions: functions! { self: clUpdateMutableCommandsKHR clGetMutableCommandInfoKHR; },
    describe: |_, name| (name == CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR).then(|| ALL_FIELDS.into()),
    ..Extension::new("cl_khr_command_buffer_mutable_dispatch", Kind::Host, always)
}];

/// opencl-sys 0.6 has another number for it.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: cl_command_buffer_properties_khr = 0x12b7;

const ALL_FIELDS: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

object!(MutableLaunch, "mutable command", CL_INVALID_MUTABLE_COMMAND_KHR);

/// Reads a command buffer's properties. Its replays may always overlap, so that flag changes nothing.
pub fn mutability(properties: &[cl_command_buffer_properties_khr]) -> Result<Mutability> {
    let names = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR];
    let [flags, asserts] = named_properties(properties, names, "command buffer")?;
    let (flags, known) = (flags.unwrap_or(0), CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR);
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "{flags:#x} aren't a command buffer's flags");
    Ok(Mutability { is_mutable: flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0, adds_no_groups: adds_no_groups(asserts)? })
}

fn adds_no_groups(asserts: Option<cl_mutable_dispatch_asserts_khr>) -> Result<bool> {
    let asserts = asserts.unwrap_or(0);
    let is_known = asserts & !CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR == 0;
    ensure!(is_known, CL_INVALID_VALUE, "{asserts:#x} aren't assertions about a launch");
    Ok(asserts != 0)
}

/// Changes what a config names.
///
/// # Safety
/// The config's pointers are as the specification requires.
unsafe fn apply(config: &cl_mutable_dispatch_config_khr, fields: cl_bitfield, dispatch: &mut Dispatch) -> Result<()> {
    let Dispatch { kernel, sizes } = dispatch;
    let (given, own) = (config.work_dim, sizes.dimensions);
    ensure!([0, own].contains(&given), CL_INVALID_OPERATION, "the launch has {own} dimensions, and not {given}");
    for (is_changed, field, what) in [
        (!config.global_work_offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, "offset"),
        (!config.global_work_size.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, "global size"),
        (!config.local_work_size.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, "group size"),
        (config.num_args > 0 || config.num_svm_args > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, "arguments"),
        (config.num_exec_infos > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, "execution information"),
    ] {
        ensure!(!is_changed || fields & field != 0, CL_INVALID_OPERATION, "the launch was recorded with fixed {what}");
    }
    // SAFETY: as the caller promises.
    unsafe {
        for it in list(config.arg_list, config.num_args, "arguments")? {
            arguments::set(kernel, it.arg_index, it.arg_size, it.arg_value)?;
        }
        for it in list(config.arg_svm_list, config.num_svm_args, "pointer arguments")? {
            runtime::memory::svm::home(kernel.context())?;
            svm::set_pointer(kernel, it.arg_index, it.arg_value.addr() as u64, CL_INVALID_ARG_VALUE)?;
        }
        for it in list(config.exec_info_list, config.num_exec_infos, "execution information")? {
            arguments::set_exec_info(kernel, it.param_name, it.param_value_size, it.param_value)?;
        }
        sizes.offset = launch::read_axes(config.global_work_offset, own, 0).unwrap_or(sizes.offset);
        sizes.global = launch::read_axes(config.global_work_size, own, 1).unwrap_or(sizes.global);
        sizes.local = launch::read_axes(config.local_work_size, own, 1).or(sizes.local);
    }
    Ok(())
}

entry!(
    fn clCommandNDRangeKernelKHR(
        buffer: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        kernel: cl_kernel,
        dimensions: cl_uint,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        sync_point_ret: *mut cl_sync_point_khr,
        mutable_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the caller gives null or a list for each.
        let ((buffer, points), properties) =
            unsafe { (record::begin((buffer, queue), (wait_count, wait_list))?, property_list(properties)) };
        let names = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR];
        let [fields, asserts] = named_properties(properties, names, "launch")?;
        let fields = fields.unwrap_or(ALL_FIELDS);
        ensure!(fields & !ALL_FIELDS == 0, CL_INVALID_OPERATION, "{fields:#x} aren't fields that can be updated");
        let counts_groups = adds_no_groups(asserts)? || buffer.mutability.adds_no_groups;
        ensure!(!counts_groups || !local.is_null(), CL_INVALID_VALUE, "an assertion about groups needs a group size");
        let kernel = Kernel::from_raw(kernel)?;
        // SAFETY: the caller gives null or a value for each dimension.
        let sizes = unsafe { launch::read_sizes(dimensions, [offset, global, local]) }?;
        let point = if mutable_ret.is_null() {
            buffer.record(Launch::task(&buffer.queue, &kernel, sizes)?, points)?
        } else {
            let (point, launch) = buffer.record_mutable(kernel, sizes, fields, properties, points)?;
            // SAFETY: the caller gives a place for the handle.
            unsafe { put(mutable_ret, launch.as_raw()) };
            point
        };
        // SAFETY: the caller gives null or a place for the sync point.
        unsafe { put(sync_point_ret, point) };
        Ok(())
    }

    fn clUpdateMutableCommandsKHR(
        buffer: cl_command_buffer_khr,
        count: cl_uint,
        types: *const cl_command_buffer_update_type_khr,
        configs: *const *const c_void,
    ) -> Result<()> {
        let buffer = CommandBuffer::from_raw(buffer)?;
        let mut update = buffer.begin_update()?;
        // SAFETY: the caller gives null or a list of that length for each.
        let (types, configs) = unsafe { (list(types, count, "types")?, list(configs, count, "configs")?) };
        ensure_room()?;
        for (&kind, &config) in types.iter().zip(configs) {
            let is_known = kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
            ensure!(is_known, CL_INVALID_VALUE, "{kind:#x} isn't a type of config");
            // SAFETY: the caller gives null or a struct of the type that it names.
            let config = unsafe { config.cast::<cl_mutable_dispatch_config_khr>().as_ref() };
            let config = config.ok_or_else(|| error!(CL_INVALID_VALUE, "a config is null"))?;
            let launch = MutableLaunch::from_raw(config.command)?;
            // SAFETY: the caller gives what the specification requires of a config.
            unsafe { apply(config, launch.fields, update.dispatch(&launch)?) }?;
        }
        update.commit()
    }

    fn clGetMutableCommandInfoKHR(command: cl_mutable_command_khr, name: cl_mutable_command_info_khr) -> Result<Info> {
        let launch = MutableLaunch::from_raw(command)?;
        let (buffer, sizes) = (launch.buffer()?, launch.sizes());
        let axes =
            |values: [u64; 3]| values[..sizes.dimensions as usize].iter().map(|&it| it as usize).collect::<Info>();
        Ok(match name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => buffer.queue.as_raw().into(),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => buffer.as_raw().into(),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => CL_COMMAND_NDRANGE_KERNEL.into(),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => launch.properties[..].into(),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => launch.kernel.as_raw().into(),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => sizes.dimensions.into(),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => axes(sizes.offset),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => axes(sizes.global),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => axes(sizes.local.unwrap_or_default()),
            _ => return Err(unknown_query(name)),
        })
    }
);

//! How a kernel's work-groups divide into sub-groups.

use super::ffi::{Info, Object, entry, slice, unknown_query};
use super::kernel::code_on;
use crate::error::{Result, ensure, error};
use crate::runtime::{Kernel, command::launch::range::most_group_items};
use opencl_sys::*;
use std::ffi::c_void;

/// The number of `size_t`s in a list with one for each dimension.
fn dimensions(bytes: usize) -> Result<usize> {
    let count = bytes / size_of::<usize>();
    let is_whole = bytes.is_multiple_of(size_of::<usize>()) && (1..=3).contains(&count);
    ensure!(is_whole, CL_INVALID_VALUE, "{bytes} bytes aren't a size for each of 1 to 3 dimensions");
    Ok(count)
}

entry!(
    fn clGetKernelSubGroupInfo(
        kernel: cl_kernel,
        device: cl_device_id,
        name: cl_kernel_sub_group_info,
        input_size: usize,
        input: *const c_void,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<()> {
        let kernel = Kernel::from_raw(kernel)?;
        let (device, code) = code_on(&kernel, device)?;
        let subgroups =
            device.target.subgroups().ok_or_else(|| error!(CL_INVALID_OPERATION, "{device} has no sub-groups"))?;
        let (own, most_items) =
            (code.signature().subgroups, most_group_items(device.description(), code.signature()) as usize);
        let lanes = own.map_or(subgroups.usual, |own| own.size) as usize;
        let given = || {
            ensure!(!input.is_null(), CL_INVALID_VALUE, "the query's input is null");
            // SAFETY: the caller gives `input_size` bytes.
            Ok(unsafe { slice(input.cast::<usize>(), dimensions(input_size)?) })
        };
        let info: Info = match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => given().map(|_| lanes)?.into(),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
                given()?.iter().fold(1usize, |items, &size| items.saturating_mul(size)).div_ceil(lanes).into()
            }
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let count = <[usize; 1]>::try_from(given()?)
                    .map_err(|_| error!(CL_INVALID_VALUE, "the input isn't one count"))?;
                let items = count[0].saturating_mul(lanes);
                let required = code.signature().required_group_size.map(|sizes| sizes.map(|size| size as usize));
                let fits = (1..=most_items).contains(&items) && required.is_none_or(|it| it == [items, 1, 1]);
                let group = if fits { [items, 1, 1] } else { [0; 3] };
                group[..if value.is_null() { 3 } else { dimensions(size.min(size_of_val(&group)))? }].into()
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => most_items.div_ceil(lanes).into(),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0usize.into(),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                if own.is_some_and(|own| own.is_required) { lanes } else { 0 }.into()
            }
            _ => return Err(unknown_query(name)),
        };
        // SAFETY: the caller gives null or room for each.
        unsafe { info.write(size, value, size_ret) }
    }
);

/// The same call, under the name that `cl_khr_subgroups` gives it.
#[allow(non_upper_case_globals)]
pub const clGetKernelSubGroupInfoKHR: unsafe extern "C" fn(
    cl_kernel,
    cl_device_id,
    cl_kernel_sub_group_info,
    usize,
    *const c_void,
    usize,
    *mut c_void,
    *mut usize,
) -> cl_int = clGetKernelSubGroupInfo;

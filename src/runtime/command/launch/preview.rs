//! Compiles the pipeline that a launch would run, without launching it, to show its machine code.

use super::pipelines;
use super::range::NdRange;
use crate::error::{Result, ensure, error};
use crate::runtime::program;
use crate::vulkan::{Gpu, MachineCode};
use vulcl_interface::{ArgumentKind, Kernel};

/// What each local argument is taken to be given.
const LOCAL_ARGUMENT_BYTES: u32 = 4096;

/// For a row of `groups` groups. Their size is the one that the kernel requires, or else `group`, or else the device's
/// preferred one.
pub fn machine_code(gpu: &Gpu, kernel: &Kernel, group: Option<[u32; 3]>, groups: u32) -> Result<MachineCode> {
    let device = &gpu.description;
    let group = kernel.required_group_size.or(group).unwrap_or([device.preferred_group_items, 1, 1]).map(u64::from);
    let global = [group[0] * u64::from(groups), group[1], group[2]];
    let range = NdRange::new(device, kernel, 3, [0; 3], global, Some(group))?.coarsened(kernel);

    let locals = kernel.arguments.iter().filter(|it| matches!(it.kind, ArgumentKind::Local { .. })).count() as u32;
    let (name, own, limit) = (&kernel.name, kernel.local_bytes, device.local_bytes);
    ensure!(own <= limit, CL_OUT_OF_RESOURCES, "`{name}` needs {own} bytes of local memory; the device has {limit}");
    let local_bytes = pipelines::local_bytes(device, own + locals * LOCAL_ARGUMENT_BYTES, locals > 0);
    let specialisation = pipelines::all(&range, local_bytes).next();
    let specialisation =
        specialisation.ok_or_else(|| error!(CL_INVALID_GLOBAL_WORK_SIZE, "the launch has no group"))?;
    let (pipeline, _) = program::shader(gpu, kernel, None)?.create(specialisation, None)?;
    pipeline.machine_code().ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "the Vulkan driver told nothing of `{name}`"))
}

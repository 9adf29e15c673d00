//! Shaders that only spill registers, and never run.
//!
//! Where kernels share scratch buffers, the first pipeline that needs one decides its size. So these come first.

use super::{Samplers, Shader, Specialisation};
use crate::error::{Result, error};
use rspirv::spirv::{self, Capability, Scope, StorageClass};
use rspirv::{binary::Assemble, dr::Builder};
use std::sync::Arc;

/// A group of this size runs as one thread of the narrowest kind.
const GROUP_ITEMS: u32 = 8;

/// With so many live words a thread on Ivy Bridge spills 11, 9 and 5 KiB, the most for each of its three buffers. If a
/// release of Mesa spills otherwise, `scratch` refuses the kernels that then don't fit.
const LIVE_WORDS: [u32; 3] = [228, 196, 132];

/// Has the Vulkan driver make each shared scratch buffer at its full size. It must come before any other pipeline.
pub fn reserve_scratch(samplers: &Arc<Samplers>) -> Result<()> {
    let device = &samplers.device;
    if !device.description.private_memory.shares_scratch_buffers {
        return Ok(());
    }
    let mut sizes = Vec::new();
    for words in LIVE_WORDS {
        let code = shader(words).map_err(|why| error!(CL_OUT_OF_RESOURCES, "a spilling shader is malformed: {why}"))?;
        let pipeline =
            Shader::new(samplers, "spiller", &code, 0, &[], 0, None)?.pipeline(Specialisation::row(GROUP_ITEMS))?;
        sizes.extend(pipeline.machine_code().and_then(|code| code.scratch_bytes()));
    }
    tracing::debug!("the shared scratch buffers hold {sizes:?} bytes for a thread");
    device.scratch_buffers.get_or_init(|| sizes);
    Ok(())
}

/// Reads `words` values and then writes them. It uses atomics, whose order no compiler changes.
fn shader(words: u32) -> std::result::Result<Vec<u32>, rspirv::dr::Error> {
    let mut b = Builder::new();
    b.set_version(1, 5);
    b.capability(Capability::Shader);
    b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let (void, uint) = (b.type_void(), b.type_int(32, 0));
    let (pointer, signature) = (b.type_pointer(None, StorageClass::Workgroup, uint), b.type_function(void, []));
    let cell = b.variable(pointer, None, StorageClass::Workgroup, None);
    let [zero, scope] = [0, Scope::Workgroup as u32].map(|value| b.constant_bit32(uint, value));
    let main = b.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    b.entry_point(spirv::ExecutionModel::GLCompute, main, vulcl_interface::ENTRY_POINT, [cell]);
    b.execution_mode(main, spirv::ExecutionMode::LocalSize, [GROUP_ITEMS, 1, 1]);
    b.begin_block(None)?;
    let mut exchange = |value| b.atomic_exchange(uint, None, cell, scope, zero, value);
    let values: Vec<_> = (0..words).map(|_| exchange(zero)).collect();
    values.into_iter().try_for_each(|value| exchange(value?).map(drop))?;
    b.ret()?;
    b.end_function()?;
    Ok(b.module().assemble())
}

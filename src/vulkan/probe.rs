//! Finds out whether a CPU device runs long loops to their end. Older lavapipe leaves them after 65,535 laps, and
//! reports nothing.

use super::{Adapter, Gpu, Shader, Variant, Window};
use crate::error::{Result, error};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{self, Capability, Decoration, StorageClass};

const LAPS: u32 = 70_000;

/// One lap, which no optimiser can sum up over many.
fn lap(state: u32, index: u32) -> u32 {
    (state ^ index).wrapping_mul(state | 1).wrapping_add(index)
}

pub(super) fn runs_long_loops(adapter: &Adapter) -> Result<bool> {
    // A device of its own, so that listing devices leaves no driver threads behind. Any device can do without addresses.
    let gpu = Gpu::new(&adapter.without_addresses())?;
    let code = shader().map_err(|why| error!(CL_OUT_OF_RESOURCES, "the loop probe is malformed: {why}"))?;
    let pipeline = Shader::new(&gpu, "loop probe", &code, 0, &[], 1, None)?.pipeline(Variant {
        group_size: [1; 3],
        local_bytes: 16,
        overhangs: false,
        twins: false,
    })?;
    let (batch, word) = gpu.run(|batch| {
        let word = batch.scratch(4)?;
        batch.bytes(word).write(&LAPS.to_ne_bytes());
        batch.bind(&pipeline, &[], &[Window { address: batch.address(word), bytes: 4 }])?;
        batch.dispatch(&pipeline, &[], [1; 3]);
        Ok(word)
    })?;
    Ok(batch.bytes(word).to_vec() == (0..LAPS).fold(1, lap).to_ne_bytes())
}

/// `*word = (0..*word).fold(1, lap)`, with `word` as its one buffer.
fn shader() -> std::result::Result<Vec<u32>, rspirv::dr::Error> {
    let mut b = Builder::new();
    b.set_version(1, 5);
    b.capability(Capability::Shader);
    b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let (void, boolean, uint) = (b.type_void(), b.type_bool(), b.type_int(32, 0));
    let (zero, one) = (b.constant_bit32(uint, 0), b.constant_bit32(uint, 1));
    let block = b.type_struct([uint]);
    b.decorate(block, Decoration::Block, []);
    b.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let block_pointer = b.type_pointer(None, StorageClass::StorageBuffer, block);
    let word_pointer = b.type_pointer(None, StorageClass::StorageBuffer, uint);
    let buffer = b.variable(block_pointer, None, StorageClass::StorageBuffer, None);
    b.decorate(buffer, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
    b.decorate(buffer, Decoration::Binding, [Operand::LiteralBit32(vulcl_interface::FIRST_IMAGE_BINDING)]);
    let signature = b.type_function(void, []);
    let main = b.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    b.entry_point(spirv::ExecutionModel::GLCompute, main, vulcl_interface::ENTRY_POINT, [buffer]);
    b.execution_mode(main, spirv::ExecutionMode::LocalSize, [1, 1, 1]);
    let [header, body, exit, next_state, next_index] = std::array::from_fn(|_| b.id());

    let start = b.begin_block(None)?;
    let word = b.access_chain(word_pointer, None, buffer, [zero])?;
    let laps = b.load(uint, None, word, None, [])?;
    b.branch(header)?;

    b.begin_block(Some(header))?;
    let state = b.phi(uint, None, [(one, start), (next_state, body)])?;
    let index = b.phi(uint, None, [(zero, start), (next_index, body)])?;
    let more = b.u_less_than(boolean, None, index, laps)?;
    b.loop_merge(exit, body, spirv::LoopControl::NONE, [])?;
    b.branch_conditional(more, body, exit, [])?;

    b.begin_block(Some(body))?;
    let (mixed, odd) = (b.bitwise_xor(uint, None, state, index)?, b.bitwise_or(uint, None, state, one)?);
    let product = b.i_mul(uint, None, mixed, odd)?;
    b.i_add(uint, Some(next_state), product, index)?;
    b.i_add(uint, Some(next_index), index, one)?;
    b.branch(header)?;

    b.begin_block(Some(exit))?;
    b.store(word, state, None, [])?;
    b.ret()?;
    b.end_function()?;
    Ok(b.module().assemble())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_that_is_cut_short_gives_another_answer() {
        let full = (0..LAPS).fold(1, lap);
        assert!((65_530..65_540).all(|laps| (0..laps).fold(1, lap) != full));
    }

    #[test]
    fn every_device_on_offer_runs_long_loops() {
        let survey = crate::vulkan::survey();
        assert!(!survey.adapters.is_empty(), "{:?}: {:?}", survey.advice, survey.left_out);
        // A profile may have cut the device addresses that the probe needs.
        for adapter in survey.adapters.iter().filter(|_| crate::settings::get().device_profile.is_none()) {
            assert_eq!(runs_long_loops(adapter), Ok(true), "{}", adapter.description.name);
        }
    }
}

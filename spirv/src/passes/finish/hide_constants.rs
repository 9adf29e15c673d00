//! Keeps the Vulkan driver from folding the operations that its compiler and its GPU round differently.
//!
//! One variant of a kernel may know an operand that another doesn't, and both must give the same bits. So an operand
//! that may be a constant is mixed with a zero that comes from the launch.

use crate::analysis::control::nest::Nest;
use crate::analysis::intrinsics::{HardwareOp::*, Intrinsic, Query, opaque};
use crate::error::Result;
use crate::llvm::{Block, Module, Opcode::*, Space, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::optimiser;
use std::collections::{HashMap, HashSet};
use vulcl_interface::Target;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    for kernel in optimiser::kernels(module) {
        let (nest, mut known, mut hidden) = (Nest::of(kernel), Known::default(), HashMap::new());
        for instruction in nest.blocks().flat_map(Block::instructions).collect::<Vec<_>>() {
            if let Some(index) = culprit(instruction, &known, build.target) {
                let operand = instruction.operand(index);
                instruction.set_operand(index, *hidden.entry(operand).or_insert_with(|| hide(module, kernel, operand)));
            }
            if known.follows(instruction, &nest) {
                known.0.insert(instruction);
            }
        }
    }
    Ok(())
}

/// The index of the operand to hide.
fn culprit<'m>(call: Value<'m>, known: &Known<'m>, target: &Target) -> Option<usize> {
    let Intrinsic::Hardware(op) = Intrinsic::of(call)? else { return None };
    let traits = target.traits(call.ty().lane().number_bits()?);
    let is_known = |index| known.contains(call.operand(index));
    match op {
        MulAdd if traits.fused_fma && !target.miscompiles.constant_factors => None,
        // A constant costs least to hide, since that is done once.
        MulAdd => (is_known(0) && is_known(1)).then(|| call.operand(1).bits().is_some().into()),
        Divide if traits.exact_division => None,
        Divide => is_known(1).then_some(1),
        Sqrt if traits.exact_sqrt => None,
        Sqrt | InverseSqrt | Sin | Cos | Exp2 | Log2 => is_known(0).then_some(0),
        Fma | Min | Max => None,
    }
}

fn hide<'m>(module: &'m Module, kernel: Value<'m>, value: Value<'m>) -> Value<'m> {
    let place = match value.kind() {
        ValueKind::Instruction(LLVMPHI) => value.block().after_phis(),
        ValueKind::Instruction(_) => value.next(),
        _ => kernel.entry().after_phis(),
    };
    module.before(place).pure_call(&opaque(value.ty()), value.ty(), &[value])
}

/// The instructions that the Vulkan driver may fold, once it has the group size and has unrolled loops.
#[derive(Default)]
struct Known<'m>(HashSet<Value<'m>>);

impl<'m> Known<'m> {
    fn contains(&self, value: Value<'m>) -> bool {
        match value.kind() {
            ValueKind::Instruction(_) => self.0.contains(&value),
            kind => kind != ValueKind::Parameter,
        }
    }

    /// All that dominate the instruction must have been asked about.
    fn follows(&self, instruction: Value<'m>, nest: &Nest<'m>) -> bool {
        let ValueKind::Instruction(opcode) = instruction.kind() else { return false };
        let has = |index| self.contains(instruction.operand(index));
        let is_set = |index| has(index) && !instruction.operand(index).is_undefined();
        match (opcode, Intrinsic::of(instruction)) {
            (LLVMPHI, _) => nest.entries(instruction.block()).all(|from| self.contains(instruction.value_from(from))),
            (LLVMSelect, _) => [[0, 1], [0, 2], [1, 2]].into_iter().any(|pair| pair.into_iter().all(has)),
            // One lane is enough.
            (LLVMInsertElement | LLVMShuffleVector, _) => is_set(0) || is_set(1),
            (LLVMLoad, _) => instruction.operand(0).ty().space() == Some(Space::Private) && has(0),
            (_, Some(Intrinsic::Launch(query))) => query == Query::GroupSize,
            (_, Some(Intrinsic::Opaque)) => false,
            _ => instruction.operands().all(|operand| self.contains(operand)),
        }
    }
}

//! Lowers each kernel to a Vulkan SPIR-V module of its own.
//!
//! A kernel must be one function that calls only intrinsics, with reducible control flow and two-way branches.
//! `structure` nests that control flow, `control` walks the result, and `instruction` hands each instruction to the
//! module for its kind. Those work on flat lists of scalars, reach memory only through `memory`, and write through
//! `builder`.

mod arguments;
mod arithmetic;
mod builder;
mod calls;
mod casts;
mod control;
mod data;
mod images;
mod instruction;
mod launch;
mod memory;
mod printf;
mod structure;
mod subgroup;

pub use data::lay_out as lay_out_data;

use crate::analysis::{foldable::Foldable, signature, usage::Usage};
use crate::error::{Result, error};
use crate::llvm::{Layout, Type, Value};
use builder::scalars::{self, Scalar};
use builder::{Builder, Val};
use rspirv::spirv::{Capability, ExecutionMode};
use std::collections::HashMap;
use vulcl_interface::{Assumptions, ENTRY_POINT, Hidden, Kernel, Target};

struct Emitter<'a, 'm> {
    spirv: Builder,
    layout: Layout<'m>,
    target: &'a Target,
    flow: control::Flow<'m>,
    memory: memory::Memory<'m>,
    launch: launch::Launch,
    images: images::Images<'m>,
    /// Present where the Vulkan driver must not know both factors of a fused multiply-add.
    foldable: Option<Foldable<'m>>,
    /// The scalars of the parameters, and of the instructions so far.
    values: HashMap<Value<'m>, Vec<Val>>,
}

/// The data segment must have been laid out. What only the passes know of the kernel is left empty.
pub fn kernel<'m>(
    function: Value<'m>,
    layout: Layout<'m>,
    target: &Target,
    assumptions: Assumptions,
) -> Result<Kernel> {
    let mut usage = Usage::of(function);
    let mut arguments = signature::arguments(function, layout, target)?;
    let required_group_size = signature::group_size(function, "reqd_work_group_size");
    let subgroups = subgroup::plan(function, &usage, target)?;
    let may_overhang =
        required_group_size.is_none() && subgroups.is_none() && launch::ignores_groups(&usage, &arguments);
    usage.hidden.extend((0..3).filter(|_| may_overhang).map(Hidden::DispatchItems));
    usage.hidden.extend(target.miscompiles.need_opaque_zero().then_some(Hidden::Dimensions));

    let mut spirv = Builder::new(target.emulated);
    let mut launch = launch::Launch::new(&mut spirv, required_group_size.unwrap_or([1; 3]), subgroups);
    let mut memory = memory::Memory::plan(&mut spirv, function, &usage, layout, target)?;
    if memory.workspace_bytes() > 0 {
        usage.hidden.insert(Hidden::Workspace);
        let (item, group_items) = (launch.number_in_dispatch(&mut spirv), launch.group_items(&mut spirv));
        memory.enter_workspace(&mut spirv, item, group_items);
    }
    let block = arguments::Block::lay_out(&usage.hidden, &mut arguments, target)?;
    let (flow, body) = control::Flow::analyse(&mut spirv, function)?;
    let mut emitter = Emitter {
        spirv,
        layout,
        target,
        flow,
        memory,
        launch,
        images: Default::default(),
        foldable: target.miscompiles.constant_factors.then(|| Foldable::of(function, layout)),
        values: HashMap::new(),
    };
    emitter.receive_arguments(function, &arguments, &block)?;
    if emitter.launch.has(Hidden::Dimensions) {
        emitter.spirv.work_around(target.miscompiles, emitter.launch.hidden(Hidden::Dimensions));
    }
    if may_overhang {
        let is_in_range = emitter.launch.is_in_range(&mut emitter.spirv);
        emitter.spirv.begin_if(is_in_range);
    }
    emitter.statements(&body)?;
    if may_overhang {
        emitter.spirv.end();
    }

    let Emitter { mut spirv, memory, launch, .. } = emitter;
    for (needed, offered, extension) in [
        (Capability::Float16, target.float16.is_some(), "cl_khr_fp16"),
        (Capability::Float64, target.float64.is_some(), "cl_khr_fp64"),
        // The passes have given locks to all but those that clang's own built-ins make on generic pointers.
        (
            Capability::Int64Atomics,
            target.global_int64_atomics && (target.local_int64_atomics || !usage.wide_local_atomics),
            "64-bit atomics in hardware",
        ),
    ] {
        if spirv.requires(needed) && !offered {
            return Err(error!("kernel '{}' needs {extension}, which the device lacks", function.name()));
        }
    }
    if spirv.requires(Capability::Int64) && target.emulated.int64 {
        return Err(error!("kernel '{}' needs an operation on 64-bit integers that the device lacks", function.name()));
    }
    let bindings = memory.finish(&mut spirv, &arguments, assumptions.facts);
    let mut modes = float_modes(&mut spirv, target);
    if usage.sees_subgroups && target.subgroups().is_some_and(|it| !it.in_lockstep) {
        modes.push((ExecutionMode::SubgroupUniformControlFlowKHR, None));
    }
    Ok(Kernel {
        name: function.name().into(),
        assumptions,
        usual: None,
        numbers: Vec::new(),
        divisors: Vec::new(),
        spirv: spirv.finish(ENTRY_POINT, &modes),
        bindings,
        arguments,
        hidden: block.hidden,
        block_bytes: block.bytes,
        push_bytes: block.push_bytes,
        local_bytes: memory.local_bytes(),
        private_bytes: memory.private_bytes(),
        workspace_bytes: memory.workspace_bytes(),
        required_group_size,
        subgroups,
        uniform_groups: signature::needs_uniform_groups(function),
        most_coarsening: launch.most_coarsening,
        finds_pointers: usage.finds_pointers,
        attributes: signature::attributes(function),
        legend: Default::default(),
    })
}

fn float_modes(spirv: &mut Builder, target: &Target) -> Vec<(ExecutionMode, Option<u32>)> {
    let half = target.float16.filter(|_| spirv.requires(Capability::Float16));
    let double = target.float64.filter(|_| spirv.requires(Capability::Float64));
    let mut modes = Vec::new();
    for (traits, bits) in [(half, 16), (Some(target.float32), 32), (double, 64)] {
        for (capability, mode) in traits.unwrap_or_default().execution_modes() {
            spirv.require(capability);
            modes.push((mode, Some(bits)));
        }
    }
    modes
}

impl<'m> Emitter<'_, 'm> {
    /// The scalars of a type, with their offsets in memory. A number that the device has no type for is only its bits.
    fn placed(&self, ty: Type<'m>) -> Result<Vec<(u64, Scalar)>> {
        let held = |scalar| match scalar {
            Scalar::Double if self.target.software_float64 => Scalar::Integer(64),
            Scalar::Half if self.target.float16.is_none() => Scalar::Integer(16),
            other => other,
        };
        Ok(scalars::placed(ty, self.layout)?.into_iter().map(|(offset, scalar)| (offset, held(scalar))).collect())
    }

    fn scalars(&self, ty: Type<'m>) -> Result<Vec<Scalar>> {
        Ok(self.placed(ty)?.into_iter().map(|(_, scalar)| scalar).collect())
    }

    /// The one scalar of a type, or of each of a vector's lanes.
    fn lane_scalar(&self, ty: Type<'m>) -> Result<Scalar> {
        match self.scalars(ty.lane())?[..] {
            [scalar] if ty.lane().kind() != crate::llvm::TypeKind::Half || scalar == Scalar::Half => Ok(scalar),
            [_] => Err(error!("arithmetic on half needs cl_khr_fp16, which the device lacks")),
            _ => Err(error!("this operation on integers of more than 64 bits isn't part of OpenCL C")),
        }
    }
}

//! Makes kernels look for data races and for reads of unwritten memory, with `kernels/builtins/instruments/races.cl`.
//!
//! It adds a call beside each access to shared memory, and beside each barrier, fence and atomic.

mod private;
mod values;

use crate::analysis::aliases;
use crate::analysis::effects::atomic_access;
use crate::analysis::intrinsics::{Intrinsic, SubgroupOp};
use crate::error::Result;
use crate::llvm::{AtomicOp, IntPredicate, Module, Opcode::*, Space, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::instruments::{self, SharedAccess, is_call_of};
use crate::passes::common::legend::Numbering;
use crate::passes::common::llvm_passes;
use crate::passes::common::origin::{Origins, make_prologue};
use std::collections::HashMap;
use vulcl_interface::guard::{Action, Referent};
use vulcl_interface::races::{Legend, MOST_SITES, NO_REFERENT, UNIT_BYTES};

/// The sizes of `Item` and `Region` in `races.cl`.
const ITEM_WORDS: usize = 8;
const REGION_WORDS: usize = 3;
/// `CLK_GLOBAL_MEM_FENCE`.
const GLOBAL_FENCE: u32 = 2;
const SUB_GROUP_BARRIER: Intrinsic = Intrinsic::Subgroup(SubgroupOp::Barrier);

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    let mut variables = Vec::new();
    private::watch_scalars(module, &mut variables);
    llvm_passes::inline(module, "mem2reg")?;
    private::watch_objects(module, &mut variables);
    instruments::expose_pointers(module)?;
    for kernel in module.kernels() {
        instrument(module, kernel, build.legends.of(kernel), &variables);
    }
    instruments::drop_marks(module, private::READ_MARK);
    instruments::finish(module, build.target)
}

struct Detector<'m> {
    module: &'m Module<'m>,
    prologue_end: Value<'m>,
    item: Value<'m>,
    legend: Legend,
    objects: aliases::Origins<'m>,
    /// The region of each argument and variable, which is looked up once.
    regions: HashMap<Value<'m>, Value<'m>>,
}

fn instrument<'m>(module: &'m Module, kernel: Value<'m>, numbering: &mut Numbering, variables: &[Referent]) {
    let (prologue_end, accesses) = (make_prologue(module, kernel), instruments::shared_accesses(module, kernel));
    let calls: Vec<_> = kernel.instructions().filter(|it| it.is(LLVMCall) || it.is(LLVMFence)).collect();
    let item = module.before(prologue_end).allocate(module.integer_type(64).array(ITEM_WORDS));
    let (legend, (objects, regions)) = (survey(kernel, &accesses, &calls), Default::default());
    let mut detector = Detector { module, prologue_end, item, legend, objects, regions };

    let Legend { has_atomics, has_releases, global_granule, local_granule, .. } = detector.legend;
    let traits = bits([has_atomics, has_releases, calls.iter().any(|&it| SUB_GROUP_BARRIER.is_called_by(it))]);
    detector.call(prologue_end, "begin", &[traits, global_granule, local_granule].map(|it| module.word(it)));
    for call in calls {
        if !is_call_of(call, private::READ_MARK) {
            detector.synchronisation(call);
        } else if call.operand(1).bits().is_none_or(|is_written| is_written == 0) {
            let variable = &variables[call.operand(0).bits().expect("a variable's number is constant") as usize];
            let [site, referent] = [numbering.access(Action::Read, call), numbering.referent(variable.clone())];
            detector.call(call, "private", &[module.word(site), module.word(referent), call.operand(1)]);
        }
    }
    let mut origins = Origins::new(module, kernel, prologue_end, numbering);
    accesses.iter().for_each(|access| detector.access(access, &mut origins));
    numbering.legend.races = Some(detector.legend.into());
}

fn bits<const N: usize>(flags: [bool; N]) -> u32 {
    flags.into_iter().rev().fold(0, |high, flag| high << 1 | u32::from(flag))
}

fn is_fence(instruction: Value) -> bool {
    instruction.is(LLVMFence) || matches!(Intrinsic::of(instruction), Some(Intrinsic::Fence | Intrinsic::GroupFence))
}

fn survey<'m>(kernel: Value<'m>, accesses: &[SharedAccess<'m>], calls: &[Value<'m>]) -> Legend {
    let writes = |space| accesses.iter().filter(move |it| it.access.action != Action::Read && it.may_be_in(space));
    let granule = |space| {
        let sizes = writes(space).fold(UNIT_BYTES, |all, it| all | it.alignment | it.bytes.bits().unwrap_or(1));
        1 << sizes.trailing_zeros()
    };
    let mut origins = aliases::Origins::default();
    let objects: Option<Vec<_>> =
        writes(Space::Global).map(|it| origins.of(it.access.pointer).map(Vec::from)).collect();
    let objects = objects.map(|all| all.concat());
    let arguments = |objects: &Vec<_>| {
        (0..).zip(kernel.parameters()).filter(|(_, it)| objects.contains(it)).map(|(index, _)| index).collect()
    };
    let has_atomics = accesses.iter().any(|it| atomic_access(it.access.instruction).is_some());
    Legend {
        global_granule: granule(Space::Global),
        local_granule: granule(Space::Local),
        has_atomics,
        has_releases: has_atomics && calls.iter().any(|&it| is_fence(it)),
        written: objects.as_ref().map(arguments),
        writes_variables: objects.is_none_or(|all| all.iter().any(|it| it.kind() == ValueKind::Variable)),
    }
}

impl<'m> Detector<'m> {
    /// Calls a function of `races.cl` for this work-item.
    fn call(&self, before: Value<'m>, name: &str, arguments: &[Value<'m>]) {
        let arguments = [&[self.item], arguments].concat();
        self.module.before(before).call(&format!("__vulcl_race_{name}"), self.module.void_type(), &arguments);
    }

    fn synchronisation(&self, instruction: Value<'m>) {
        let (module, intrinsic) = (self.module, Intrinsic::of(instruction));
        if is_fence(instruction) {
            let is_for_device = module.integer_type(1).integer((intrinsic != Some(Intrinsic::GroupFence)).into());
            self.call(instruction, "fence", &[is_for_device]);
        } else if intrinsic == Some(Intrinsic::Barrier) {
            self.call(instruction, "arrive", &[]);
            self.call(instruction.next(), "depart", &[instruction.operand(0)]);
        } else if intrinsic == Some(SUB_GROUP_BARRIER) {
            self.call(instruction, "sub_group_barrier", &[instruction.operand(0)]);
        } else {
            return;
        }
        // The shadow of local memory is in global memory, and must be ordered as that is.
        if intrinsic.is_some() {
            let (at, flags) = (module.before(instruction), instruction.operand(0));
            let is_empty = at.compare(IntPredicate::LLVMIntEQ, flags, module.word(0));
            let others = at.integer_operation(LLVMAnd, flags, module.word(!GLOBAL_FENCE));
            instruction.set_operand(0, at.select(is_empty, flags, at.add(others, module.word(GLOBAL_FENCE))));
        }
    }

    fn access(&mut self, shared: &SharedAccess<'m>, origins: &mut Origins<'_, 'm>) {
        let (module, instruction, pointer) = (self.module, shared.access.instruction, shared.access.pointer);
        let (at, word) = (module.before(instruction), module.integer_type(32));
        let site = origins.numbering.access(shared.access.action, instruction);
        let (writes, is_atomic) = (shared.access.action != Action::Read, atomic_access(instruction).is_some());
        if is_atomic && self.legend.has_releases {
            let address = at.cast_pointer(pointer, module.integer_type(64));
            writes.then(|| self.call(instruction, "release", &[address]));
            self.call(instruction.next(), "acquire", &[address]);
        }
        if site >= MOST_SITES {
            return;
        }
        let value = match writes && !is_atomic {
            // A value that can't be hashed counts as unlike any other work-item's.
            true => values::hash(module, shared).unwrap_or_else(|| values::unique(module, instruction)),
            false => module.word(0),
        };
        let is_volatile = instruction.is(LLVMLoad) && instruction.is_volatile();
        let granules = [(Space::Global, self.legend.global_granule), (Space::Local, self.legend.local_granule)];
        for (space, granule) in granules {
            let Some([address, bytes]) = shared.within(module, space) else { continue };
            let is_aligned = shared.alignment >= shared.bytes.bits().unwrap_or(u64::MAX).min(granule.into());
            let kind = bits([writes, is_atomic, is_volatile, needs_value(instruction), false, is_aligned]);
            let common = [module.word(kind), module.word(site), value, address, bytes];
            if space == Space::Global {
                let region = self.region(instruction, pointer, address);
                self.call(instruction, "global", &[&common[..], &[region]].concat());
            } else {
                let place = origins.of(pointer).map_or([module.word(NO_REFERENT), module.word(0)], |origin| {
                    [origin.referent, at.add(at.resize(origin.offset, word, false), word.integer(shared.skipped))]
                });
                self.call(instruction, "local", &[&common[..], &place].concat());
            }
        }
    }

    /// A variable with the region of an access.
    fn region(&mut self, instruction: Value<'m>, pointer: Value<'m>, address: Value<'m>) -> Value<'m> {
        let (module, prologue_end, long) = (self.module, self.prologue_end, self.module.integer_type(64));
        let find = |before, address| {
            let region = module.before(prologue_end).allocate(long.array(REGION_WORDS));
            module.before(before).call("__vulcl_race_find", module.void_type(), &[region, address]);
            region
        };
        match self.objects.of(pointer) {
            Some(&[object]) if object.ty().space() == Some(Space::Global) => *self
                .regions
                .entry(object)
                .or_insert_with(|| find(prologue_end, module.before(prologue_end).cast_pointer(object, long))),
            _ => find(instruction, address),
        }
    }
}

/// Whether it matters what the memory held. A copy may take along members that nothing will use.
fn needs_value(instruction: Value) -> bool {
    match instruction.kind() {
        ValueKind::Instruction(LLVMAtomicRMW) if instruction.atomic_op() == AtomicOp::LLVMAtomicRMWBinOpXchg => {
            instruction.is_used()
        }
        ValueKind::Instruction(opcode) => matches!(opcode, LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg),
        _ => false,
    }
}

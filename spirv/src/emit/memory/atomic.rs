//! Atomics, barriers and fences, in the Vulkan memory model.

use super::bound::Candidates;
use super::cell::{Cell, Unit};
use super::{Access, Pointer};
use crate::analysis::effects;
use crate::emit::Emitter;
use crate::emit::builder::scalars::Piece;
use crate::emit::builder::{Builder, Prim, Val, id_of};
use crate::error::{Result, error};
use crate::llvm::{AtomicOp, AtomicOp::*, Opcode, Ordering, Type, Value};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GlslStd450Op as Glsl, LoopControl, MemorySemantics, Op, Scope};

/// An operation on a 32-bit or 64-bit integer.
#[derive(Clone, Copy)]
pub enum Atomic {
    Load,
    /// One of [`NATIVE`].
    Update(AtomicOp, Val),
    CompareExchange {
        expected: Val,
        new: Val,
    },
}

const NATIVE: &[(AtomicOp, Op)] = &[
    (LLVMAtomicRMWBinOpXchg, Op::AtomicExchange),
    (LLVMAtomicRMWBinOpAdd, Op::AtomicIAdd),
    (LLVMAtomicRMWBinOpSub, Op::AtomicISub),
    (LLVMAtomicRMWBinOpAnd, Op::AtomicAnd),
    (LLVMAtomicRMWBinOpOr, Op::AtomicOr),
    (LLVMAtomicRMWBinOpXor, Op::AtomicXor),
    (LLVMAtomicRMWBinOpMax, Op::AtomicSMax),
    (LLVMAtomicRMWBinOpMin, Op::AtomicSMin),
    (LLVMAtomicRMWBinOpUMax, Op::AtomicUMax),
    (LLVMAtomicRMWBinOpUMin, Op::AtomicUMin),
];

fn native(update: AtomicOp) -> Option<Op> {
    NATIVE.iter().find(|(known, _)| *known == update).map(|&(_, op)| op)
}

impl Atomic {
    /// What memory holds afterwards.
    fn apply(self, spirv: &mut Builder, old: Val) -> Val {
        match self {
            Self::Load => old,
            Self::CompareExchange { expected, new } => {
                let matches = spirv.compare(Op::IEqual, old, expected);
                spirv.select(matches, new, old)
            }
            Self::Update(update, operand) => match update {
                LLVMAtomicRMWBinOpAdd => spirv.binary(Op::IAdd, old, operand),
                LLVMAtomicRMWBinOpSub => spirv.binary(Op::ISub, old, operand),
                LLVMAtomicRMWBinOpAnd => spirv.binary(Op::BitwiseAnd, old, operand),
                LLVMAtomicRMWBinOpOr => spirv.binary(Op::BitwiseOr, old, operand),
                LLVMAtomicRMWBinOpXor => spirv.binary(Op::BitwiseXor, old, operand),
                LLVMAtomicRMWBinOpMax => spirv.glsl(Glsl::SMax, &[old, operand]),
                LLVMAtomicRMWBinOpMin => spirv.glsl(Glsl::SMin, &[old, operand]),
                LLVMAtomicRMWBinOpUMax => spirv.glsl(Glsl::UMax, &[old, operand]),
                LLVMAtomicRMWBinOpUMin => spirv.glsl(Glsl::UMin, &[old, operand]),
                _ => operand,
            },
        }
    }
}

impl<'m> Emitter<'_, 'm> {
    /// Local memory is always ordered: it costs nothing, and programs often forget to ask.
    fn ordering_all(&mut self, global: bool) -> Operand {
        let mut semantics =
            MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
        semantics.set(MemorySemantics::UNIFORM_MEMORY, global);
        semantics.set(MemorySemantics::IMAGE_MEMORY, global && self.images.any_is_read_and_written());
        self.semantics(semantics | MemorySemantics::WORKGROUP_MEMORY)
    }

    pub(in crate::emit) fn barrier(&mut self, scope: Scope, global: bool) {
        let (group, semantics) = (self.scope(scope), self.ordering_all(global));
        self.spirv.effect(Op::ControlBarrier, vec![group.clone(), group, semantics]);
    }

    pub(in crate::emit) fn fence(&mut self, global: bool) {
        self.fence_within(if global { Scope::QueueFamily } else { Scope::Workgroup }, global);
    }

    pub(in crate::emit) fn fence_within(&mut self, scope: Scope, global: bool) {
        let operands = vec![self.scope(scope), self.ordering_all(global)];
        self.spirv.effect(Op::MemoryBarrier, operands);
    }

    /// Goes before a load that a loop may repeat until another work-item stores. No driver deletes a loop with a fence.
    pub(super) fn keep_waiting_loop(&mut self, cell: &Cell) {
        if self.target.miscompiles.local_waits && cell.scope == Some(Scope::Workgroup) {
            self.fence(false);
        }
    }

    /// `None` unless the instruction is a relaxed sum of floats that the device has.
    fn float_sum(&mut self, instruction: Value<'m>, pointer: &Pointer, prim: Prim) -> Result<Option<Val>> {
        let language = self.target.language.unwrap_or_default();
        let capability = match (prim, pointer) {
            _ if !instruction.is(Opcode::LLVMAtomicRMW) || instruction.atomic_op() != LLVMAtomicRMWBinOpFAdd => {
                return Ok(None);
            }
            _ if !effects::is_relaxed(instruction.ordering()) => return Ok(None),
            (Prim::F32, Pointer::Global(_)) if language.atomic_add32 => Capability::AtomicFloat32AddEXT,
            (Prim::F64, Pointer::Global(_)) if language.atomic_add64 => Capability::AtomicFloat64AddEXT,
            _ => return Ok(None),
        };
        self.spirv.require(capability);
        let (cell, value) = (self.cell(pointer, Unit::scalar(prim)), self.single(instruction.operand(1))?);
        let (scope, relaxed) = (self.scope(Scope::QueueFamily), self.semantics(MemorySemantics::empty()));
        Ok(Some(self.spirv.scalar(Op::AtomicFAddEXT, prim, vec![id_of(cell.pointer), scope, relaxed, value.into()])))
    }

    pub(super) fn atomic_instruction(
        &mut self,
        instruction: Value<'m>,
        pointer: Value<'m>,
        ty: Type<'m>,
        ordering: Ordering,
    ) -> Result<Vec<Val>> {
        let (pointer, scalar) = (self.pointer(pointer)?, self.lane_scalar(ty)?);
        if let Some(old) = self.float_sum(instruction, &pointer, scalar.prim())? {
            return Ok(vec![old]);
        }
        let bits = scalar.bits();
        if !matches!(bits, 32 | 64)
            || (instruction.is(Opcode::LLVMAtomicRMW) && native(instruction.atomic_op()).is_none())
        {
            return Err(error!("this atomic operation isn't part of OpenCL C"));
        }
        let mut operand = |index| -> Result<Val> {
            let value = self.single(instruction.operand(index))?;
            Ok(self.spirv.piece_of(value, bits).value)
        };
        let atomic = match instruction {
            _ if instruction.is(Opcode::LLVMLoad) => Atomic::Load,
            _ if instruction.is(Opcode::LLVMStore) => Atomic::Update(LLVMAtomicRMWBinOpXchg, operand(0)?),
            _ if instruction.is(Opcode::LLVMAtomicRMW) => Atomic::Update(instruction.atomic_op(), operand(1)?),
            _ => Atomic::CompareExchange { expected: operand(1)?, new: operand(2)? },
        };
        // A fence on each side is as strong as any ordering.
        let fence = |this: &mut Self| (!effects::is_relaxed(ordering)).then(|| this.fence(true));
        fence(self);
        let old = self.atomic(&pointer, Prim::holding(bits), atomic);
        fence(self);
        let mut results = vec![self.spirv.scalar_of(Piece { value: old, bits }, scalar)];
        if let Atomic::CompareExchange { expected, .. } = atomic {
            results.push(self.spirv.compare(Op::IEqual, old, expected));
        }
        Ok(results)
    }

    /// A relaxed atomic on an integer of type `prim`. Gives what memory held before.
    pub(in crate::emit) fn atomic(&mut self, pointer: &Pointer, prim: Prim, atomic: Atomic) -> Val {
        self.in_named_space(pointer, |this, pointer| {
            if let Pointer::Private(..)
            | Pointer::Constant(_)
            | Pointer::Bound(Candidates { is_global: false, .. }, _) = pointer
            {
                return vec![this.unshared_atomic(pointer, prim.bits(), atomic)];
            }
            let cell = this.cell(pointer, Unit::scalar(prim));
            vec![match cell.shift {
                Some(shift) => this.atomic_on_half(&cell, shift, atomic),
                None => this.atomic_on_cell(&cell, atomic),
            }]
        })[0]
    }

    fn unshared_atomic(&mut self, pointer: &Pointer, bits: u32, atomic: Atomic) -> Val {
        let access = Access::aligned(bits / 8);
        let pieces = self.load_bytes(pointer, bits / 8, access);
        let old = self.spirv.recut(&pieces, [bits])[0].value;
        if !matches!(atomic, Atomic::Load) {
            let value = atomic.apply(&mut self.spirv, old);
            self.store_bytes(pointer, &[Piece { value, bits }], access);
        }
        old
    }

    pub(super) fn atomic_on_cell(&mut self, cell: &Cell, atomic: Atomic) -> Val {
        if cell.unit.prim == Prim::U64 {
            self.spirv.require(Capability::Int64Atomics);
        }
        if matches!(atomic, Atomic::Load) {
            self.keep_waiting_loop(cell);
        }
        let scope = self.scope(cell.scope.expect("the cell is shared"));
        let relaxed = self.semantics(MemorySemantics::empty());
        let is_cached = self.target.miscompiles.cached_atomic_loads && cell.scope == Some(Scope::QueueFamily);
        let (op, operands) = match atomic {
            // An update goes past the cache, and this one changes nothing.
            Atomic::Load if is_cached => (Op::AtomicOr, vec![self.spirv.constant(cell.unit.prim, 0).into()]),
            Atomic::Load => (Op::AtomicLoad, vec![]),
            Atomic::Update(update, operand) => (native(update).expect("the update is native"), vec![operand.into()]),
            Atomic::CompareExchange { expected, new } => {
                (Op::AtomicCompareExchange, vec![relaxed.clone(), new.into(), expected.into()])
            }
        };
        self.spirv.scalar(op, cell.unit.prim, [vec![id_of(cell.pointer), scope, relaxed], operands].concat())
    }

    /// A 32-bit atomic in a local array that has 64-bit words because the kernel also has a 64-bit atomic.
    fn atomic_on_half(&mut self, cell: &Cell, shift: Val, atomic: Atomic) -> Val {
        let half = |spirv: &mut Builder, word| {
            let field = spirv.field(word, shift, 32);
            spirv.resize(field, Prim::U32)
        };
        let first = self.atomic_on_cell(cell, Atomic::Load);
        let word = self.swap_until_done(cell, first, |spirv, word| {
            let old = half(spirv, word);
            let updated = atomic.apply(spirv, old);
            let (others, placed) = spirv.place_field(Prim::U64, shift, 32, updated);
            let kept = spirv.binary(Op::BitwiseAnd, word, others);
            spirv.binary(Op::BitwiseOr, kept, placed)
        });
        half(&mut self.spirv, word)
    }

    /// Applies any `change` to a word atomically, starting from a `guess` of the word. Gives what it held before.
    pub(super) fn swap_until_done(
        &mut self,
        cell: &Cell,
        guess: Val,
        change: impl FnOnce(&mut Builder, Val) -> Val,
    ) -> Val {
        let latest = self.spirv.variable(guess.prim);
        self.spirv.set(latest, guess);
        self.spirv.begin_loop(LoopControl::NONE);
        let expected = self.spirv.get(latest);
        let new = change(&mut self.spirv, expected);
        let found = self.atomic_on_cell(cell, Atomic::CompareExchange { expected, new });
        self.spirv.set(latest, found);
        let is_done = self.spirv.compare(Op::IEqual, found, expected);
        self.spirv.break_if(is_done);
        self.spirv.end();
        self.spirv.get(latest)
    }

    fn scope(&mut self, scope: Scope) -> Operand {
        Operand::IdScope(self.spirv.word(scope as u32).id)
    }

    fn semantics(&mut self, semantics: MemorySemantics) -> Operand {
        Operand::IdMemorySemantics(self.spirv.word(semantics.bits()).id)
    }
}

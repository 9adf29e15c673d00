//! Atomics, barriers and fences, as the C11 built-ins. An order or scope that isn't constant is the strongest.

use super::mangle::Argument;
use super::types::{BOOL, INT, Ty};
use super::{Instruction, Reader, Val, unsupported, word};
use crate::error::Result;
use rspirv::spirv::{MemorySemantics as Semantics, Op::*, Scope};

impl Reader<'_> {
    pub(super) fn synchronise(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        match it.op {
            ControlBarrier => {
                let name = format!("{}_barrier", self.group_kind(word(it, 0)?)?);
                Ok(self.built_in(&name, ty, [self.fence_flags(word(it, 2)?), self.scope(word(it, 1)?)]))
            }
            // Each work-item has already copied its share.
            GroupWaitEvents => Ok(self.built_in("barrier", ty, [Argument::unsigned(Val::word(3))])),
            MemoryBarrier => {
                let (scope, semantics) = (word(it, 0)?, word(it, 1)?);
                let arguments = [self.fence_flags(semantics), self.order(semantics), self.scope(scope)];
                Ok(self.built_in("atomic_work_item_fence", ty, arguments))
            }
            ReadClockKHR => {
                let scope = word(it, 0)?;
                let scope = if self.known(scope)? == Scope::Device as u64 { "device" } else { self.group_kind(scope)? };
                let form = if ty.lanes() == 2 { "hilo_" } else { "" };
                Ok(self.built_in(&format!("clock_read_{form}{scope}"), ty, []))
            }
            _ => self.atomic(it, ty),
        }
    }

    fn atomic(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let name = match it.op {
            AtomicLoad => "load",
            AtomicStore => "store",
            AtomicExchange => "exchange",
            AtomicCompareExchange | AtomicCompareExchangeWeak => "compare_exchange_strong",
            AtomicIAdd | AtomicIIncrement | AtomicFAddEXT => "fetch_add",
            AtomicISub | AtomicIDecrement => "fetch_sub",
            AtomicSMin | AtomicUMin | AtomicFMinEXT => "fetch_min",
            AtomicSMax | AtomicUMax | AtomicFMaxEXT => "fetch_max",
            AtomicAnd => "fetch_and",
            AtomicOr => "fetch_or",
            AtomicXor => "fetch_xor",
            AtomicFlagTestAndSet => "flag_test_and_set",
            AtomicFlagClear => "flag_clear",
            _ => return unsupported(),
        };
        let (name, is_signed) = (format!("atomic_{name}_explicit"), !matches!(it.op, AtomicUMin | AtomicUMax));
        let pointer = self.operand(it, 0)?;
        let contents = self.pointee(&pointer.ty)?;
        let object = Argument::pointer(pointer, "V", &contents, is_signed);
        let (scope, order) = (self.scope(word(it, 1)?), self.order(word(it, 2)?));
        let value = match it.op {
            AtomicLoad | AtomicFlagTestAndSet | AtomicFlagClear => {
                return Ok(self.built_in(&name, ty, [object, order, scope]));
            }
            AtomicIIncrement | AtomicIDecrement => contents.constant(1),
            AtomicCompareExchange | AtomicCompareExchangeWeak => {
                let (new, comparator, seen) = (self.operand(it, 4)?, self.operand(it, 5)?, self.allocate(ty, 8));
                self.effect(format!("store {comparator}, {seen}"));
                let (expected, on_failure) = (Argument::pointer(seen.clone(), "", ty, true), self.order(word(it, 3)?));
                self.built_in(&name, &BOOL, [object, expected, Argument::signed(new), order, on_failure, scope]);
                return Ok(self.emit(ty, format!("load {ty}, {seen}")));
            }
            _ => self.operand(it, 3)?,
        };
        Ok(self.built_in(&name, ty, [object, Argument::number(value, is_signed), order, scope]))
    }

    /// The start of the names of a scope's built-ins.
    pub(super) fn group_kind(&self, scope: u32) -> Result<&'static str> {
        match Scope::from_u32(self.known(scope)? as u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => unsupported(),
        }
    }

    /// The numbers are those of clang's `memory_scope`.
    fn scope(&self, id: u32) -> Argument {
        let number = match self.known(id).ok().and_then(|scope| Scope::from_u32(scope as u32)) {
            Some(Scope::Invocation) => 0,
            Some(Scope::Workgroup) => 1,
            Some(Scope::Subgroup) => 4,
            _ => 2,
        };
        Argument::enumerated("memory_scope", number)
    }

    fn semantics(&self, id: u32) -> Semantics {
        self.known(id).map_or(Semantics::all(), |bits| Semantics::from_bits_retain(bits as u32))
    }

    /// The numbers are those of clang's `memory_order`.
    fn order(&self, id: u32) -> Argument {
        let orders = [
            (Semantics::SEQUENTIALLY_CONSISTENT, 5),
            (Semantics::ACQUIRE_RELEASE, 4),
            (Semantics::RELEASE, 3),
            (Semantics::ACQUIRE, 2),
        ];
        let order = orders.into_iter().find(|&(bit, _)| self.semantics(id).contains(bit));
        Argument::enumerated("memory_order", order.map_or(0, |(_, number)| number))
    }

    fn fence_flags(&self, id: u32) -> Argument {
        let memories = [Semantics::WORKGROUP_MEMORY, Semantics::CROSS_WORKGROUP_MEMORY, Semantics::IMAGE_MEMORY];
        let flags = (0..).zip(memories).map(|(bit, memory)| u64::from(self.semantics(id).contains(memory)) << bit);
        Argument::unsigned(INT.constant(flags.sum()))
    }
}

//! Finds the SPIR-V pointer through which some bytes are reached.

use super::{Access, Pointer};
use crate::emit::Emitter;
use crate::emit::builder::{Builder, Prim, Val, id_of};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, MemoryAccess, Op, Scope, StorageClass, Word};
use vulcl_interface::{Binding, Hidden};

/// What one instruction moves: an integer, or a short vector of them. It is aligned to its size.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Unit {
    pub prim: Prim,
    pub lanes: u32,
}

impl Unit {
    pub fn scalar(prim: Prim) -> Self {
        Self { prim, lanes: 1 }
    }

    /// `bytes` is a power of two, at most 16.
    pub fn of(bytes: u32, wide_lanes: bool) -> Self {
        let prim = match bytes {
            1 => Prim::U8,
            2 => Prim::U16,
            8.. if wide_lanes => Prim::U64,
            _ => Prim::U32,
        };
        Self { prim, lanes: 8 * bytes / prim.bits() }
    }

    pub fn bytes(self) -> u32 {
        self.lanes * self.prim.bits() / 8
    }

    pub fn ty(self, spirv: &mut Builder) -> Word {
        spirv.vector(self.prim, self.lanes)
    }
}

pub struct Cell {
    pub pointer: Word,
    /// What the pointer points to, which in an array of words may be more than was asked for.
    pub unit: Unit,
    /// If the unit is larger than what was asked for, the position of the first wanted bit.
    pub shift: Option<Val>,
    /// The work-items that can reach it. `None` for private and constant memory.
    pub scope: Option<Scope>,
    /// Whether barriers must order its plain loads and stores.
    is_shared: bool,
    is_physical: bool,
}

impl Cell {
    /// The operands that follow a load's or store's own. `publish` makes a volatile access reach other work-items.
    pub fn memory_operands(&self, spirv: &mut Builder, access: Access, publish: MemoryAccess) -> Vec<Operand> {
        let (mut flags, mut operands) = (MemoryAccess::NONE, Vec::new());
        if self.is_physical {
            flags |= MemoryAccess::ALIGNED;
            operands.push(Operand::LiteralBit32(self.unit.bytes()));
        }
        if self.is_shared {
            flags |= MemoryAccess::NON_PRIVATE_POINTER;
        }
        if let Some(scope) = self.scope.filter(|_| access.is_volatile) {
            flags |= MemoryAccess::VOLATILE | MemoryAccess::NON_PRIVATE_POINTER | publish;
            operands.push(Operand::IdScope(spirv.word(scope as u32).id));
        }
        (!flags.is_empty()).then_some(flags.into()).into_iter().chain(operands).collect()
    }
}

impl Emitter<'_, '_> {
    /// The element type of the array behind a pointer, if the array can be accessed with only one.
    pub(super) fn only_unit(&self, pointer: &Pointer) -> Option<Unit> {
        match pointer {
            Pointer::Local(_) => self.memory.local.only_unit,
            Pointer::Private(..) => Some(Unit::scalar(Prim::U32)),
            _ => None,
        }
    }

    /// `wanted` must be no larger than [`Self::only_unit`], and the pointer's space and buffer must be known.
    pub(super) fn cell(&mut self, pointer: &Pointer, wanted: Unit) -> Cell {
        let needs_word = wanted.bytes() < 4 && !self.memory.has_narrow_access && !matches!(pointer, Pointer::Local(_));
        let unit = self.only_unit(pointer).unwrap_or(if needs_word { Unit::scalar(Prim::U32) } else { wanted });
        let spirv = &mut self.spirv;
        let shift_to =
            |spirv: &mut Builder, byte| (wanted.bytes() < unit.bytes()).then(|| spirv.with(Op::IMul, byte, 8u32));
        let mut locate = |offset: &super::Offset| {
            let (index, byte) = offset.locate(spirv, unit.bytes());
            (index, shift_to(spirv, byte))
        };
        let in_buffer = |spirv: &mut Builder, pointer, shift, is_global: bool, is_physical| {
            match unit.prim {
                Prim::U8 => spirv.require(Capability::StorageBuffer8BitAccess),
                Prim::U16 => spirv.require(Capability::StorageBuffer16BitAccess),
                _ => {}
            }
            let is_shared = is_global && self.memory.shares_global_memory;
            Cell { pointer, unit, shift, scope: is_global.then_some(Scope::QueueFamily), is_shared, is_physical }
        };
        match pointer {
            Pointer::Global(address) | Pointer::Constant(address) => {
                let (mut address, mut shift) = (*address, None);
                if needs_word {
                    let low = spirv.resize(address, Prim::U32);
                    let byte = spirv.low_bits(low, 2);
                    (address, shift) = (spirv.with(Op::BitwiseAnd, address, !3u64), shift_to(spirv, byte));
                }
                let element = physical(spirv, address, unit);
                in_buffer(spirv, element, shift, matches!(pointer, Pointer::Global(_)), true)
            }
            Pointer::Bound(candidates, address) => {
                let (element, byte) = self.memory.bound.element(spirv, candidates, address, unit);
                let shift = shift_to(spirv, byte);
                in_buffer(spirv, element, shift, candidates.is_global, false)
            }
            Pointer::Local(offset) => {
                let (index, shift) = locate(offset);
                let pointer = self.memory.local.element(spirv, unit, index);
                Cell { pointer, unit, shift, scope: Some(Scope::Workgroup), is_shared: true, is_physical: false }
            }
            Pointer::Private(class, offset) => {
                let (index, shift) = locate(offset);
                if let Some(byte) = self.memory.private.in_workspace(spirv, *class, index) {
                    let word = self.in_record(Binding::Workspace, Hidden::Workspace, 0).advanced(&mut self.spirv, byte);
                    return Cell { shift, scope: None, is_shared: false, ..self.cell(&word, unit) };
                }
                let pointer = self.memory.private.element(spirv, *class, index);
                Cell { pointer, unit, shift, scope: None, is_shared: false, is_physical: false }
            }
            Pointer::Generic(_) => panic!("a generic pointer has no one cell"),
        }
    }
}

fn physical(spirv: &mut Builder, address: Val, unit: Unit) -> Word {
    let pointee = unit.ty(spirv);
    let ty = spirv.pointer(StorageClass::PhysicalStorageBuffer, pointee);
    spirv.result(Op::ConvertUToPtr, ty, vec![id_of(address.id)])
}

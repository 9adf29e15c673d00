//! Loads and stores of any type at any alignment, as the fewest aligned units that touch only its bytes.

use super::cell::{Cell, Unit};
use super::{Access, Pointer};
use crate::analysis::effects;
use crate::emit::Emitter;
use crate::emit::builder::scalars::{Piece, Scalar};
use crate::emit::builder::{Prim, Val, id_of, mask};
use crate::error::Result;
use crate::llvm::{Opcode, Value};
use rspirv::spirv::{MemoryAccess, Op};

/// The widest access that GPUs have.
const MAX_UNIT_BYTES: u32 = 16;

impl<'m> Emitter<'_, 'm> {
    /// A load, a store or an atomic instruction.
    pub(in crate::emit) fn access(&mut self, instruction: Value<'m>) -> Result<Vec<Val>> {
        if let Some((pointer, ty, ordering)) = effects::atomic_access(instruction) {
            return self.atomic_instruction(instruction, pointer, ty, ordering);
        }
        let stored = instruction.is(Opcode::LLVMStore).then(|| instruction.operand(0));
        let pointer = instruction.operand(stored.is_some().into());
        if self.memory.is_variable(pointer) {
            return self.access_variable(pointer, stored);
        }
        let pointer = self.pointer(pointer)?;
        let pointer = if instruction.is_invariant() { pointer.unchanging() } else { pointer };
        let placed = self.placed(stored.unwrap_or(instruction).ty())?;
        let mut stored = stored.map(|value| self.value(value)).transpose()?.map(Vec::into_iter);
        let mut loaded = Vec::new();
        // Padding between the runs is left alone.
        for run in placed.chunk_by(|(offset, scalar), (next, _)| offset + u64::from(scalar.bytes()) == *next) {
            let (start, scalars): (_, Vec<Scalar>) = (run[0].0, run.iter().map(|&(_, scalar)| scalar).collect());
            let (is_volatile, wide_lanes) = (instruction.is_volatile(), scalars.iter().all(|it| it.bytes() == 8));
            let access = Access { alignment: instruction.alignment(), is_volatile, wide_lanes }.after(start);
            let (pointer, widths) = (pointer.plus(&mut self.spirv, start), scalars.iter().map(|it| 8 * it.bytes()));
            if let Some(values) = &mut stored {
                let pieces: Vec<_> = widths.zip(values).map(|(bits, value)| self.spirv.piece_of(value, bits)).collect();
                self.store_bytes(&pointer, &pieces, access);
            } else {
                let pieces = self.load_bytes(&pointer, widths.clone().sum::<u32>() / 8, access);
                let pieces = self.spirv.recut(&pieces, widths);
                loaded.extend(pieces.into_iter().zip(&scalars).map(|(piece, &it)| self.spirv.scalar_of(piece, it)));
            }
        }
        Ok(loaded)
    }

    fn access_variable(&mut self, object: Value<'m>, stored: Option<Value<'m>>) -> Result<Vec<Val>> {
        let variables = self.variables(object)?.into_iter();
        let Some(stored) = stored else { return Ok(variables.map(|variable| self.spirv.get(variable)).collect()) };
        variables.zip(self.value(stored)?).for_each(|(variable, value)| self.spirv.set(variable, value));
        Ok(Vec::new())
    }

    pub(in crate::emit) fn load_bytes(&mut self, pointer: &Pointer, bytes: u32, access: Access) -> Vec<Piece> {
        if pointer.is_undecided() {
            // Each space cuts the bytes its own way, and the branches must agree.
            let widths = (0..bytes).step_by(4).map(|start| 8 * (bytes - start).min(4));
            let words = self.in_named_space(pointer, |this, pointer| {
                let pieces = this.load_bytes(pointer, bytes, access);
                this.spirv.recut(&pieces, widths.clone()).into_iter().map(|piece| piece.value).collect()
            });
            return words.into_iter().zip(widths).map(|(value, bits)| Piece { value, bits }).collect();
        }
        if let Some(place) = self.place_in_word(pointer, bytes, access) {
            return self.load_words(pointer, place, bytes, access);
        }
        let is_address = matches!(pointer, Pointer::Global(_) | Pointer::Constant(_));
        let moved = self.spirv.load_offset().filter(|_| is_address).map(|zero| pointer.advanced(&mut self.spirv, zero));
        let (pointer, mut pieces) = (moved.as_ref().unwrap_or(pointer), Vec::new());
        for (start, unit) in self.units(pointer, bytes, access) {
            let pointer = pointer.plus(&mut self.spirv, start.into());
            let cell = self.cell(&pointer, unit);
            let bits = unit.prim.bits();
            for mut value in self.load_cell(&cell, access) {
                if let Some(shift) = cell.shift {
                    value = self.spirv.field(value, shift, bits);
                }
                pieces.push(Piece { value: self.spirv.resize(value, Prim::holding(bits)), bits });
            }
        }
        pieces
    }

    pub(in crate::emit) fn store_bytes(&mut self, pointer: &Pointer, pieces: &[Piece], access: Access) {
        let bytes = pieces.iter().map(|piece| piece.bits).sum::<u32>() / 8;
        self.in_named_space(pointer, |this, pointer| {
            if let Some(place) = this.place_in_word(pointer, bytes, access) {
                this.store_words(pointer, place, pieces, access);
                return Vec::new();
            }
            let units = this.units(pointer, bytes, access);
            let widths = units.iter().flat_map(|(_, unit)| (0..unit.lanes).map(|_| unit.prim.bits()));
            let mut lanes = this.spirv.recut(pieces, widths).into_iter().map(|piece| piece.value);
            for (start, unit) in units {
                let lanes: Vec<_> = lanes.by_ref().take(unit.lanes as usize).collect();
                let pointer = pointer.plus(&mut this.spirv, start.into());
                let cell = this.cell(&pointer, unit);
                match cell.shift {
                    Some(shift) => this.store_field(&cell, shift, unit.prim.bits(), lanes[0], access),
                    None => this.store_cell(&cell, &lanes, access),
                }
            }
            Vec::new()
        });
    }

    /// Cuts a run of bytes into units, with the offset of each.
    fn units(&self, pointer: &Pointer, bytes: u32, access: Access) -> Vec<(u32, Unit)> {
        let only = self.only_unit(pointer);
        let (most, wide_lanes) = only.map_or((MAX_UNIT_BYTES, access.wide_lanes), |word| (word.bytes(), true));
        let wide_lanes = wide_lanes && !self.spirv.is_paired(Prim::U64);
        let at = |start: u32| {
            let size = 1 << (bytes - start).checked_ilog2()?;
            Some((start, Unit::of(most.min(size).min(access.after(start.into()).alignment), wide_lanes)))
        };
        std::iter::successors(at(0), |(start, unit)| at(start + unit.bytes())).collect()
    }

    fn load_cell(&mut self, cell: &Cell, access: Access) -> Vec<Val> {
        if access.is_volatile {
            self.keep_waiting_loop(cell);
        }
        let operands = cell.memory_operands(&mut self.spirv, access, MemoryAccess::MAKE_POINTER_VISIBLE);
        let ty = cell.unit.ty(&mut self.spirv);
        let loaded = self.spirv.result(Op::Load, ty, [vec![id_of(cell.pointer)], operands].concat());
        self.spirv.scatter(loaded, cell.unit.prim, cell.unit.lanes)
    }

    fn store_cell(&mut self, cell: &Cell, lanes: &[Val], access: Access) {
        let lanes: Vec<_> = lanes.iter().map(|&lane| self.spirv.resize(lane, cell.unit.prim)).collect();
        let value = self.spirv.gather(&lanes);
        let operands = cell.memory_operands(&mut self.spirv, access, MemoryAccess::MAKE_POINTER_AVAILABLE);
        self.spirv.effect(Op::Store, [vec![id_of(cell.pointer), id_of(value)], operands].concat());
    }

    /// Stores part of a word.
    fn store_field(&mut self, cell: &Cell, shift: Val, bits: u32, value: Val, access: Access) {
        let (others, placed) = self.spirv.place_field(cell.unit.prim, shift, bits, value);
        if cell.scope.is_some() {
            return self.store_in_shared_word(cell, others, placed, access);
        }
        let old = self.load_cell(cell, access)[0];
        let kept = self.spirv.binary(Op::BitwiseAnd, old, others);
        let new = self.spirv.binary(Op::BitwiseOr, kept, placed);
        self.store_cell(cell, &[new], access);
    }
}

impl crate::emit::Builder {
    /// The `bits` bits of a word that start at `shift`.
    pub(super) fn field(&mut self, word: Val, shift: Val, bits: u32) -> Val {
        let lowered = self.binary(Op::ShiftRightLogical, word, shift);
        self.low_bits(lowered, bits)
    }

    /// For a word of type `prim`: the mask of the bits outside a field, and a value moved into the field.
    pub(super) fn place_field(&mut self, prim: Prim, shift: Val, bits: u32, value: Val) -> (Val, Val) {
        let [field, placed] = [self.constant(prim, mask(bits)), self.resize(value, prim)]
            .map(|low| self.binary(Op::ShiftLeftLogical, low, shift));
        (self.with(Op::BitwiseXor, field, u64::MAX), placed)
    }
}

//! Gives the scalars of any value. It lowers constants and the instructions that only move scalars, and hands each
//! other instruction to the module for its kind.

use super::Emitter;
use super::builder::Val;
use crate::analysis::pointers;
use crate::error::{Result, error};
use crate::llvm::{Opcode::*, TypeKind, Value, ValueKind};
use rspirv::spirv::Op;
use std::ops::Range;
use vulcl_interface::Hidden;

impl<'m> Emitter<'_, 'm> {
    pub(super) fn value(&mut self, value: Value<'m>) -> Result<Vec<Val>> {
        if let Some(offset) = self.offset_in_parts(value)? {
            return Ok(vec![offset.total(&mut self.spirv)]);
        }
        match value.kind() {
            ValueKind::Instruction(_) if !self.flow.sees(value) => Ok(self.carried(value)),
            ValueKind::Instruction(_) | ValueKind::Parameter => {
                // Only an image has no scalars.
                self.values
                    .get(&value)
                    .cloned()
                    .ok_or_else(|| error!("an image can't be stored, or chosen at run time"))
            }
            ValueKind::Expression(_) => self.compute(value),
            ValueKind::Variable if pointers::is_in_segment(value) => {
                Ok(vec![self.spirv.with(Op::IAdd, self.launch.hidden(Hidden::Data), pointers::segment_offset(value))])
            }
            ValueKind::Zero => {
                Ok(self.scalars(value.ty())?.iter().map(|it| self.spirv.constant(it.prim(), 0)).collect())
            }
            ValueKind::Aggregate => {
                let members = (0..value.ty().member_count()).map(|index| self.value(value.member(index)));
                Ok(members.collect::<Result<Vec<_>>>()?.concat())
            }
            _ => {
                let limbs = self.scalars(value.ty())?.into_iter().zip(0..);
                let limbs = limbs.map(|(scalar, index)| Some(self.spirv.constant(scalar.prim(), value.limb(index)?)));
                limbs
                    .collect::<Option<_>>()
                    .ok_or_else(|| error!("'{}' can't be used as a value in a kernel", value.name()))
            }
        }
    }

    /// A value of one scalar.
    pub(super) fn single(&mut self, value: Value<'m>) -> Result<Val> {
        Ok(self.value(value)?[0])
    }

    /// Applies a scalar operation to each lane of operands with equally many.
    pub(super) fn lanewise<const N: usize>(
        &mut self,
        operation: Value<'m>,
        mut apply: impl FnMut(&mut super::Builder, [Val; N]) -> Val,
    ) -> Result<Vec<Val>> {
        let operands = operation.operands().take(N).map(|operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
        let lanes = 0..operands[0].len();
        Ok(lanes.map(|lane| apply(&mut self.spirv, std::array::from_fn(|index| operands[index][lane]))).collect())
    }

    /// Emits an instruction or a constant expression.
    pub(super) fn compute(&mut self, operation: Value<'m>) -> Result<Vec<Val>> {
        let (ValueKind::Instruction(opcode) | ValueKind::Expression(opcode)) = operation.kind() else {
            panic!("`{operation}` is no operation")
        };
        let operand = |index| operation.operand(index);
        match opcode {
            LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMShl | LLVMLShr | LLVMAShr
            | LLVMAnd | LLVMOr | LLVMXor => self.integer_arithmetic(operation, opcode),
            LLVMFNeg | LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv => self.float_arithmetic(operation, opcode),
            LLVMICmp => self.compare_integers(operation),
            LLVMFCmp => self.compare_floats(operation),
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc
            | LLVMFPExt | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr | LLVMBitCast | LLVMAddrSpaceCast => {
                self.cast(operation, opcode)
            }
            LLVMGetElementPtr => self.element_address(operation),
            LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg => self.access(operation),
            LLVMFence => {
                self.fence(true);
                Ok(Vec::new())
            }
            LLVMCall => self.call(operation),
            LLVMFreeze => self.value(operand(0)),
            LLVMSelect => {
                let (conditions, yes, no) = (self.value(operand(0))?, self.value(operand(1))?, self.value(operand(2))?);
                let each = yes.len() / conditions.len();
                let pairs = yes.into_iter().zip(no).enumerate();
                Ok(pairs.map(|(index, (yes, no))| self.spirv.select(conditions[index / each], yes, no)).collect())
            }
            LLVMExtractElement => {
                let (lanes, index) = (self.lanes(operand(0))?, self.single(operand(1))?);
                let others = lanes.iter().zip(0..).skip(1);
                Ok(others.fold(lanes[0].clone(), |found, (lane, number)| self.select_at(index, number, lane, &found)))
            }
            LLVMInsertElement => {
                let (lanes, new, index) = (self.lanes(operand(0))?, self.value(operand(1))?, self.single(operand(2))?);
                Ok(lanes.iter().zip(0..).flat_map(|(old, number)| self.select_at(index, number, &new, old)).collect())
            }
            LLVMShuffleVector => {
                let lanes = [self.lanes(operand(0))?, self.lanes(operand(1))?].concat();
                let zero: Vec<_> = lanes[0].iter().map(|limb| self.spirv.constant(limb.prim, 0)).collect();
                let chosen = operation.shuffle_mask().into_iter().map(|lane| lane.map_or(&zero, |lane| &lanes[lane]));
                Ok(chosen.flatten().copied().collect())
            }
            LLVMExtractValue => Ok(self.value(operand(0))?[self.member_range(operation)?].to_vec()),
            LLVMInsertValue => {
                let (mut all, member) = (self.value(operand(0))?, self.value(operand(1))?);
                all[self.member_range(operation)?].copy_from_slice(&member);
                Ok(all)
            }
            _ => Err(error!("`{operation}` has no meaning in OpenCL C")),
        }
    }

    /// The scalars of each lane of a vector. LLVM's passes make lanes of 128 bits, which have several.
    fn lanes(&mut self, vector: Value<'m>) -> Result<Vec<Vec<Val>>> {
        let each = self.scalars(vector.ty().lane())?.len();
        Ok(self.value(vector)?.chunks(each).map(Vec::from).collect())
    }

    fn select_at(&mut self, index: Val, lane: u64, there: &[Val], elsewhere: &[Val]) -> Vec<Val> {
        match self.spirv.known(index) {
            Some(index) if index == lane => there.into(),
            Some(_) => elsewhere.into(),
            None => {
                let index = self.spirv.resize(index, super::builder::Prim::U32);
                let matches = self.spirv.compare_with(Op::IEqual, index, lane);
                there.iter().zip(elsewhere).map(|(&yes, &no)| self.spirv.select(matches, yes, no)).collect()
            }
        }
    }

    /// Which of an aggregate's scalars an `extractvalue` or `insertvalue` names.
    fn member_range(&self, operation: Value<'m>) -> Result<Range<usize>> {
        let (mut ty, mut start) = (operation.operand(0).ty(), 0);
        for &index in operation.member_path() {
            start += match ty.kind() {
                TypeKind::Array(element, _) => index as usize * self.scalars(element)?.len(),
                _ => {
                    let before = self.layout.members(ty).take(index as usize);
                    before.map(|(_, member)| Ok(self.scalars(member)?.len())).sum::<Result<usize>>()?
                }
            };
            ty = self.layout.member(ty, index.into()).1;
        }
        Ok(start..start + self.scalars(ty)?.len())
    }
}

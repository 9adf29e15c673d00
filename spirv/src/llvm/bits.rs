//! Edits that build integer operations, and that take away what LLVM may assume about a value. None frees anything.

use super::edit::{Inserter, UNNAMED};
use super::value::attribute_kind;
use super::{IntPredicate, Opcode, Opcode::*, Type, TypeKind, Value, ValueKind};
use llvm_sys::core::*;
use llvm_sys::{LLVMFastMathNoInfs, LLVMFastMathNoNaNs};

impl Type<'_> {
    /// Of an integer or a floating-point number; `None` for any other type.
    pub fn number_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Integer(bits) => Some(bits),
            TypeKind::Half => Some(16),
            TypeKind::Float => Some(32),
            TypeKind::Double => Some(64),
            _ => None,
        }
    }
}

impl<'m> Value<'m> {
    /// Whether it is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        // SAFETY: the value is live.
        unsafe { LLVMIsUndef(self.raw) != 0 }
    }

    /// Of a number or a vector: the same, with zero in place of whatever is undefined.
    pub fn with_zeros_for_undefined(self) -> Self {
        if self.kind() != ValueKind::Aggregate {
            return if self.is_undefined() { self.ty().zero() } else { self };
        }
        assert!(matches!(self.ty().kind(), TypeKind::Vector(..)));
        let lanes = (0..self.ty().member_count()).map(|lane| self.member(lane).with_zeros_for_undefined());
        vector(lanes)
    }

    /// Of an instruction or a function: forgets the promise that no NaN or infinity goes in or comes out.
    pub fn allow_nans_and_infinities(self) {
        let (remove, values): (unsafe extern "C" fn(_, _, _), _) = match self.kind() {
            ValueKind::Function => (LLVMRemoveEnumAttributeAtIndex, self.parameters().len()),
            ValueKind::Instruction(LLVMCall) => (LLVMRemoveCallSiteEnumAttribute, self.arguments().len()),
            _ => return self.clear_fast_math(LLVMFastMathNoNaNs | LLVMFastMathNoInfs),
        };
        // SAFETY: the call is the one for this kind of value. Index 0 is the result, and the parameters follow.
        (0..=values as u32).for_each(|index| unsafe { remove(self.raw, index, attribute_kind("nofpclass")) });
        self.clear_fast_math(LLVMFastMathNoNaNs | LLVMFastMathNoInfs);
    }

    fn clear_fast_math(self, flags: llvm_sys::LLVMFastMathFlags) {
        // SAFETY: only an instruction that can have the flags is asked for them.
        unsafe {
            if matches!(self.kind(), ValueKind::Instruction(_)) && LLVMCanValueUseFastMathFlags(self.raw) != 0 {
                LLVMSetFastMathFlags(self.raw, LLVMGetFastMathFlags(self.raw) & !flags);
            }
        }
    }
}

fn vector<'m>(lanes: impl Iterator<Item = Value<'m>>) -> Value<'m> {
    let mut lanes: Vec<_> = lanes.map(|lane| lane.raw).collect();
    // SAFETY: the callers pass constants of one type.
    Value::new(unsafe { LLVMConstVector(lanes.as_mut_ptr(), lanes.len() as u32) })
}

impl<'m> Inserter<'m> {
    pub fn integer_operation(&self, opcode: Opcode, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let is_integer = matches!(a.ty().kind(), TypeKind::Integer(_));
        let is_operation = matches!(opcode, LLVMSub | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem);
        assert!(is_operation && is_integer && a.ty() == b.ty());
        // SAFETY: the operation takes two integers of one type.
        Value::new(unsafe { LLVMBuildBinOp(self.raw, opcode, a.raw, b.raw, UNNAMED) })
    }

    pub fn integer_comparison(&self, predicate: IntPredicate, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        assert!(matches!(a.ty().kind(), TypeKind::Integer(_)) && a.ty() == b.ty());
        // SAFETY: the operands are integers of one type.
        Value::new(unsafe { LLVMBuildICmp(self.raw, predicate, a.raw, b.raw, UNNAMED) })
    }

    /// The mask numbers the lanes of `a`, and then those of `b`.
    pub fn shuffle(&self, a: Value<'m>, b: Value<'m>, mask: &[usize]) -> Value<'m> {
        assert!(matches!(a.ty().kind(), TypeKind::Vector(..)) && a.ty() == b.ty());
        assert!(mask.iter().all(|&lane| (lane as u64) < 2 * a.ty().member_count()));
        let mask = vector(mask.iter().map(|&lane| self.module.integer_type(32).integer(lane as u64)));
        // SAFETY: the operands are vectors of one type, and the mask is a constant that stays within them.
        Value::new(unsafe { LLVMBuildShuffleVector(self.raw, a.raw, b.raw, mask.raw, UNNAMED) })
    }

    /// Has all uses of an instruction take what `wrap` makes of it. The inserter must stand after the instruction.
    pub fn wrap(&self, instruction: Value<'m>, wrap: impl FnOnce(Value<'m>) -> Value<'m>) {
        let users = instruction.users();
        let wrapped = wrap(instruction);
        for user in users {
            let places: Vec<_> = user.operands().enumerate().filter(|&(_, operand)| operand == instruction).collect();
            places.into_iter().for_each(|(index, _)| user.set_operand(index, wrapped));
        }
    }
}

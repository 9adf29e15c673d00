//! Changes the operands, attributes and flags of existing values.

use super::value::attribute_kind;
use super::{Block, Linkage, Opcode::*, Value, ValueKind};
use llvm_sys::core::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMFastMathNoInfs, LLVMFastMathNoNaNs};

/// What a function may do to memory, as LLVM's `memory` attribute encodes it.
#[derive(Clone, Copy)]
pub enum Effects {
    /// An unused call is dropped.
    None = 0,
    /// A call stays where it is, but loads and stores may move across it.
    Unseen = 0b1100,
}

impl<'m> Value<'m> {
    pub fn set_linkage(self, linkage: Linkage) {
        assert!(matches!(self.kind(), ValueKind::Function | ValueKind::Variable));
        // SAFETY: functions and variables have a linkage.
        unsafe { LLVMSetLinkage(self.raw, linkage) }
    }

    /// Adds an attribute to a function or a call.
    pub fn add_attribute(self, name: &str) {
        let add = match self.kind() {
            ValueKind::Function => LLVMAddAttributeAtIndex,
            ValueKind::Instruction(LLVMCall) => LLVMAddCallSiteAttribute,
            _ => panic!("`{self}` has no attributes"),
        };
        // SAFETY: the call is the one for this kind of value, and the attribute is made in its context.
        unsafe {
            let attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(self.ty().raw), attribute_kind(name), 0);
            add(self.raw, LLVMAttributeFunctionIndex, attribute);
        }
    }

    /// Removes an attribute from a function or a call.
    pub fn remove_attribute(self, name: &str) {
        let remove = match self.kind() {
            ValueKind::Function => LLVMRemoveEnumAttributeAtIndex,
            ValueKind::Instruction(LLVMCall) => LLVMRemoveCallSiteEnumAttribute,
            _ => panic!("`{self}` has no attributes"),
        };
        // SAFETY: the call is the one for this kind of value.
        unsafe { remove(self.raw, LLVMAttributeFunctionIndex, attribute_kind(name)) }
    }

    pub fn replace_uses(self, replacement: Self) {
        assert!(
            self.ty() == replacement.ty() && self != replacement && matches!(self.kind(), ValueKind::Instruction(_))
        );
        // SAFETY: the types agree, and no constant, which would be freed, can use an instruction.
        unsafe { LLVMReplaceAllUsesWith(self.raw, replacement.raw) }
    }

    pub fn set_operand(self, index: usize, operand: Self) {
        assert!(matches!(self.kind(), ValueKind::Instruction(_)) && self.operand(index).ty() == operand.ty());
        // SAFETY: the instruction has such an operand, of the same type.
        unsafe { LLVMSetOperand(self.raw, index as u32, operand.raw) }
    }

    /// Replaces every operand of an instruction that is `from`.
    pub(super) fn replace_operands(self, from: Self, to: Self) {
        self.operands().enumerate().filter(|&(_, it)| it == from).for_each(|(index, _)| self.set_operand(index, to));
    }

    pub fn add_incoming(self, from: Block<'m>, value: Self) {
        assert!(self.is(LLVMPHI) && self.ty() == value.ty());
        // SAFETY: the value is a phi of this type, and each list has one entry.
        unsafe { LLVMAddIncoming(self.raw, [value.raw].as_mut_ptr(), [from.raw].as_mut_ptr(), 1) }
    }

    /// Changes one target of a branch. Phis are left as they are.
    pub fn set_successor(self, index: usize, to: Block<'m>) {
        assert!(self.is(LLVMBr) && index < self.block().successors().len());
        // SAFETY: the value is a branch with such a successor.
        unsafe { LLVMSetSuccessor(self.raw, index as u32, to.raw) }
    }

    pub fn add_case(self, case: u32, to: Block<'m>) {
        assert!(self.is(LLVMSwitch));
        // SAFETY: the value is a switch, and the case is a constant of the type that it tests.
        unsafe { LLVMAddCase(self.raw, self.operand(0).ty().integer(case.into()).raw, to.raw) }
    }

    pub fn made_volatile(self) -> Self {
        assert!(self.is(LLVMLoad) || self.is(LLVMStore));
        // SAFETY: the value is a load or a store.
        unsafe { LLVMSetVolatile(self.raw, 1) };
        self
    }

    /// Says whether the passes may read a variable's initialiser in place of the variable. Gives what held before.
    pub fn replace_constancy(self, is_constant: bool) -> bool {
        assert_eq!(self.kind(), ValueKind::Variable);
        // SAFETY: the value is a variable.
        unsafe {
            let former = LLVMIsGlobalConstant(self.raw) != 0;
            LLVMSetGlobalConstant(self.raw, is_constant.into());
            former
        }
    }

    /// Tells LLVM that a function always returns, and what it does to memory.
    pub fn set_effects(self, effects: Effects) {
        assert_eq!(self.kind(), ValueKind::Function);
        ["nounwind", "willreturn"].into_iter().for_each(|name| self.add_attribute(name));
        // SAFETY: the value is a function, and the attribute is made in its context.
        unsafe {
            let context = LLVMGetTypeContext(self.ty().raw);
            let attribute = LLVMCreateEnumAttribute(context, attribute_kind("memory"), effects as u64);
            LLVMAddAttributeAtIndex(self.raw, LLVMAttributeFunctionIndex, attribute);
        }
    }

    /// Removes the promise of an instruction or a function that no NaN or infinity goes in or comes out.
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

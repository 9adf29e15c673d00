//! Changes the operands, attributes and flags of existing values.

use super::value::attribute_kind;
use super::{Block, Linkage, Opcode::*, Value, ValueKind};
use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::core::*;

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

    /// Adds an attribute that has text for its name and value to a function.
    pub fn add_string_attribute(self, name: &str, value: &str) {
        assert_eq!(self.kind(), ValueKind::Function);
        let [(name, name_length), (value, length)] = [name, value].map(|it| (it.as_ptr().cast(), it.len() as u32));
        // SAFETY: the value is a function, and the attribute is made in its context, of two strings.
        unsafe {
            let context = LLVMGetTypeContext(self.ty().raw);
            let attribute = LLVMCreateStringAttribute(context, name, name_length, value, length);
            LLVMAddAttributeAtIndex(self.raw, LLVMAttributeFunctionIndex, attribute);
        }
    }

    /// Removes an attribute from all the parameters of a function, or all the arguments of a call.
    pub fn remove_parameter_attributes(self, name: &str) {
        self.remove_attributes_from(1, name);
    }

    /// Index 0 is the result, and the parameters follow.
    fn remove_attributes_from(self, first: u32, name: &str) {
        let (remove, values): (unsafe extern "C" fn(_, _, _), _) = match self.kind() {
            ValueKind::Function => (LLVMRemoveEnumAttributeAtIndex, self.parameters().len()),
            ValueKind::Instruction(LLVMCall) => (LLVMRemoveCallSiteEnumAttribute, self.arguments().len()),
            _ => return,
        };
        // SAFETY: the call is the one for this kind of value.
        (first..=values as u32).for_each(|index| unsafe { remove(self.raw, index, attribute_kind(name)) });
    }

    /// Of a variable or an access, or of what a parameter points to.
    pub fn set_alignment(self, bytes: u32) {
        let set = match self.kind() {
            ValueKind::Variable | ValueKind::Instruction(LLVMLoad | LLVMStore) => LLVMSetAlignment,
            ValueKind::Parameter => LLVMSetParamAlignment,
            _ => panic!("`{self}` has no alignment to set"),
        };
        // SAFETY: the call is the one for this kind of value.
        unsafe { set(self.raw, bytes) }
    }

    pub fn replace_uses(self, replacement: Self) {
        let is_local = matches!(self.kind(), ValueKind::Instruction(_) | ValueKind::Parameter);
        assert!(self.ty() == replacement.ty() && self != replacement && is_local);
        // SAFETY: the types agree, and no constant, which would be freed, can use an instruction or a parameter.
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

    /// Removes the promise of a function or a call that no NaN or infinity goes in or comes out.
    pub fn remove_float_classes(self) {
        self.remove_attributes_from(0, "nofpclass");
    }
}

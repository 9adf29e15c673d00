//! The few edits that the compiler makes to LLVM IR. None frees anything.

use super::value::attribute_kind;
use super::{Linkage, Module, Opcode, Type, TypeKind, Value, ValueKind};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv};
use std::ffi::CString;

pub(super) const UNNAMED: *const std::ffi::c_char = c"".as_ptr();
const CONVENTION: u32 = LLVMCallConv::LLVMSPIRFUNCCallConv as u32;

impl<'m> Value<'m> {
    pub fn set_linkage(self, linkage: Linkage) {
        assert!(matches!(self.kind(), ValueKind::Function | ValueKind::Variable));
        // SAFETY: functions and variables have a linkage.
        unsafe { LLVMSetLinkage(self.raw, linkage) }
    }

    /// To a function or a call.
    pub fn add_attribute(self, name: &str) {
        let add = match self.kind() {
            ValueKind::Function => LLVMAddAttributeAtIndex,
            ValueKind::Instruction(Opcode::LLVMCall) => LLVMAddCallSiteAttribute,
            _ => panic!("`{self}` has no attributes"),
        };
        // SAFETY: the call is the one for this kind of value, and the attribute is made in its context.
        unsafe {
            let attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(self.ty().raw), attribute_kind(name), 0);
            add(self.raw, LLVMAttributeFunctionIndex, attribute);
        }
    }

    /// Of a function or a call.
    pub fn remove_attribute(self, name: &str) {
        let remove = match self.kind() {
            ValueKind::Function => LLVMRemoveEnumAttributeAtIndex,
            ValueKind::Instruction(Opcode::LLVMCall) => LLVMRemoveCallSiteEnumAttribute,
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
}

impl<'m> Type<'m> {
    pub fn integer(self, value: u64) -> Value<'m> {
        assert!(matches!(self.kind(), TypeKind::Integer(_)));
        // SAFETY: the type is an integer.
        Value::new(unsafe { LLVMConstInt(self.raw, value, 0) })
    }
}

/// Adds instructions in front of a given one, or at a block's end.
pub struct Inserter<'m> {
    pub(super) raw: LLVMBuilderRef,
    pub(super) module: &'m Module<'m>,
}

impl<'c> Module<'c> {
    pub fn before<'m>(&'m self, instruction: Value<'m>) -> Inserter<'m> {
        assert!(matches!(instruction.kind(), ValueKind::Instruction(_)));
        // SAFETY: the instruction is live, and the inserter frees the builder.
        unsafe {
            let raw = LLVMCreateBuilderInContext(LLVMGetModuleContext(self.raw));
            LLVMPositionBuilderBefore(raw, instruction.raw);
            Inserter { raw, module: self }
        }
    }

    /// Makes a call go to the function of this name, which has the same type.
    pub fn redirect(&self, call: Value, name: &str) {
        assert!(call.is(Opcode::LLVMCall));
        // SAFETY: the value is a call, whose last operand is its callee.
        unsafe {
            let function = self.declare(name, LLVMGetCalledFunctionType(call.raw));
            LLVMSetOperand(call.raw, LLVMGetNumOperands(call.raw) as u32 - 1, function);
        }
    }

    /// # Safety
    /// `signature` is a function type of this module's context.
    unsafe fn declare(&self, name: &str, signature: LLVMTypeRef) -> LLVMValueRef {
        let name = CString::new(name).expect("a symbol is plain text");
        // SAFETY: the module is live, and the caller vouches for the type.
        unsafe {
            let mut function = LLVMGetNamedFunction(self.raw, name.as_ptr());
            if function.is_null() {
                function = LLVMAddFunction(self.raw, name.as_ptr(), signature);
                LLVMSetFunctionCallConv(function, CONVENTION);
            }
            function
        }
    }
}

impl<'m> Inserter<'m> {
    pub fn call(&self, name: &str, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let mut types: Vec<_> = arguments.iter().map(|argument| argument.ty().raw).collect();
        let mut values: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
        let count = values.len() as u32;
        // SAFETY: the call's type is made from its own arguments, and the arrays have `count` elements.
        unsafe {
            let signature = LLVMFunctionType(result.raw, types.as_mut_ptr(), count, 0);
            let function = self.module.declare(name, signature);
            let call = LLVMBuildCall2(self.raw, signature, function, values.as_mut_ptr(), count, UNNAMED);
            LLVMSetInstructionCallConv(call, CONVENTION);
            Value::new(call)
        }
    }

    /// Calls a scalar function on each lane of arguments that all have one type, vector or not.
    pub fn call_lanewise(&self, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
        let ty = arguments[0].ty();
        assert!(arguments.iter().all(|argument| argument.ty() == ty));
        let TypeKind::Vector(lane_type, lanes) = ty.kind() else { return self.call(name, ty, arguments) };
        // SAFETY: the arguments and the result are vectors of one type, and each index is in range.
        unsafe {
            let mut result = LLVMGetPoison(ty.raw);
            for lane in 0..lanes {
                let index = LLVMConstInt(LLVMInt32TypeInContext(LLVMGetTypeContext(ty.raw)), lane, 0);
                let extract =
                    |vector: &Value| Value::new(LLVMBuildExtractElement(self.raw, vector.raw, index, UNNAMED));
                let scalar = self.call(name, lane_type, &arguments.iter().map(extract).collect::<Vec<_>>());
                result = LLVMBuildInsertElement(self.raw, result, scalar.raw, index, UNNAMED);
            }
            Value::new(result)
        }
    }

    pub fn divide(&self, dividend: Value<'m>, divisor: Value<'m>) -> Value<'m> {
        assert!(dividend.ty() == divisor.ty() && matches!(dividend.ty().kind(), TypeKind::Float | TypeKind::Double));
        // SAFETY: the operands are floating-point numbers of one type.
        Value::new(unsafe { LLVMBuildFDiv(self.raw, dividend.raw, divisor.raw, UNNAMED) })
    }
}

impl Drop for Inserter<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

//! Makes types, constants and global variables.

use super::{Module, Space, Type, TypeKind, UNNAMED, Value, ValueKind};
use llvm_sys::core::*;
use std::ffi::CStr;

impl Module<'_> {
    pub fn void_type(&self) -> Type<'_> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMVoidTypeInContext(self.raw_context()) })
    }

    pub fn integer_type(&self, bits: u32) -> Type<'_> {
        assert!((1..=64).contains(&bits));
        // SAFETY: the context is live, and the width is one that LLVM has.
        Type::new(unsafe { LLVMIntTypeInContext(self.raw_context(), bits) })
    }

    pub fn word(&self, value: u32) -> Value<'_> {
        self.integer_type(32).integer(value.into())
    }

    pub fn pointer_type(&self, space: Space) -> Type<'_> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMPointerTypeInContext(self.raw_context(), space as u32) })
    }

    pub fn float_type(&self) -> Type<'_> {
        // SAFETY: the module is live.
        Type::new(unsafe { LLVMFloatTypeInContext(self.raw_context()) })
    }

    pub fn float_constant(&self, value: f32) -> Value<'_> {
        // SAFETY: the type is a floating-point one.
        Value::new(unsafe { LLVMConstReal(self.float_type().raw, value.into()) })
    }

    /// The variable of this name, which is made without a value if there is none.
    pub fn variable<'m>(&'m self, name: &CStr, contents: Type<'m>, space: Space) -> Value<'m> {
        // SAFETY: the module is live, and the type has a size.
        unsafe {
            let mut variable = LLVMGetNamedGlobal(self.raw, name.as_ptr());
            if variable.is_null() {
                variable = LLVMAddGlobalInAddressSpace(self.raw, contents.sized(), name.as_ptr(), space as u32);
                LLVMSetInitializer(variable, LLVMGetUndef(contents.raw));
            }
            Value::new(variable)
        }
    }

    /// A new array in constant memory, of numbers that have one type.
    pub fn table<'m>(&'m self, numbers: &[Value<'m>]) -> Value<'m> {
        let ty = numbers[0].ty();
        assert!(numbers.iter().all(|it| it.kind() == ValueKind::Number && it.ty() == ty));
        let mut numbers: Vec<_> = numbers.iter().map(|it| it.raw).collect();
        // SAFETY: the module is live, and the list holds so many constants of the type.
        unsafe {
            let contents = LLVMConstArray2(ty.raw, numbers.as_mut_ptr(), numbers.len() as u64);
            let table = LLVMAddGlobalInAddressSpace(self.raw, LLVMTypeOf(contents), UNNAMED, Space::Constant as u32);
            LLVMSetInitializer(table, contents);
            LLVMSetGlobalConstant(table, 1);
            LLVMSetLinkage(table, super::Linkage::LLVMInternalLinkage);
            Value::new(table)
        }
    }
}

impl<'m> Type<'m> {
    pub fn integer(self, value: u64) -> Value<'m> {
        assert!(matches!(self.kind(), TypeKind::Integer(_)));
        // SAFETY: the type is an integer.
        Value::new(unsafe { LLVMConstInt(self.raw, value, 0) })
    }

    pub fn zero(self) -> Value<'m> {
        // SAFETY: a type with a size has a zero.
        Value::new(unsafe { LLVMConstNull(self.sized()) })
    }

    pub fn vector(self, lanes: u32) -> Self {
        assert!(self.number_bits().is_some() && lanes > 0);
        // SAFETY: the type is a number's.
        Self::new(unsafe { LLVMVectorType(self.raw, lanes) })
    }

    pub fn array(self, length: usize) -> Self {
        // SAFETY: the type has a size.
        Self::new(unsafe { LLVMArrayType2(self.sized(), length as u64) })
    }
}

impl Value<'_> {
    /// The same number or vector, with zero in place of whatever is undefined.
    pub fn with_zeros_for_undefined(self) -> Self {
        if self.kind() != ValueKind::Aggregate {
            return if self.is_undefined() { self.ty().zero() } else { self };
        }
        assert!(matches!(self.ty().kind(), TypeKind::Vector(..)));
        let lanes = (0..self.ty().member_count()).map(|lane| self.member(lane).with_zeros_for_undefined());
        vector(lanes)
    }
}

pub(super) fn vector<'m>(lanes: impl Iterator<Item = Value<'m>>) -> Value<'m> {
    let mut lanes: Vec<_> = lanes.map(|lane| lane.raw).collect();
    // SAFETY: the callers pass constants of one type.
    Value::new(unsafe { LLVMConstVector(lanes.as_mut_ptr(), lanes.len() as u32) })
}

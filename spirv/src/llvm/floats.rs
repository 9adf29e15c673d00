//! Edits that build floating-point operations. None frees anything.

use super::edit::{Inserter, UNNAMED};
use super::{FloatPredicate, Module, Opcode, Opcode::*, Type, TypeKind, Value};
use llvm_sys::core::*;

impl Module<'_> {
    pub fn float_type(&self) -> Type<'_> {
        // SAFETY: the module is live.
        Type::new(unsafe { LLVMFloatTypeInContext(LLVMGetModuleContext(self.raw)) })
    }

    pub fn float_constant(&self, value: f32) -> Value<'_> {
        // SAFETY: the type is a floating-point one.
        Value::new(unsafe { LLVMConstReal(self.float_type().raw, value.into()) })
    }
}

impl Type<'_> {
    /// Of a scalar.
    pub fn is_floating(self) -> bool {
        matches!(self.kind(), TypeKind::Half | TypeKind::Float | TypeKind::Double)
    }
}

impl<'m> Inserter<'m> {
    pub fn float_operation(&self, opcode: Opcode, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        assert!(matches!(opcode, LLVMFAdd | LLVMFSub | LLVMFMul) && a.ty().is_floating() && a.ty() == b.ty());
        // SAFETY: the operation takes two floating-point numbers of one type.
        Value::new(unsafe { LLVMBuildBinOp(self.raw, opcode, a.raw, b.raw, UNNAMED) })
    }

    pub fn float_negation(&self, value: Value<'m>) -> Value<'m> {
        assert!(value.ty().is_floating());
        // SAFETY: the operand is a floating-point number.
        Value::new(unsafe { LLVMBuildFNeg(self.raw, value.raw, UNNAMED) })
    }

    pub fn float_comparison(&self, predicate: FloatPredicate, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        assert!(a.ty().is_floating() && a.ty() == b.ty());
        // SAFETY: the operands are floating-point numbers of one type.
        Value::new(unsafe { LLVMBuildFCmp(self.raw, predicate, a.raw, b.raw, UNNAMED) })
    }

    /// Between a floating-point number and an integer, or from a half to a float.
    pub fn float_conversion(&self, opcode: Opcode, value: Value<'m>, to: Type<'m>) -> Value<'m> {
        assert!(match (opcode, value.ty().kind(), to.kind()) {
            (LLVMSIToFP | LLVMUIToFP, TypeKind::Integer(_), _) => to.is_floating(),
            (LLVMFPToSI | LLVMFPToUI, _, TypeKind::Integer(_)) => value.ty().is_floating(),
            (LLVMFPExt, TypeKind::Half, TypeKind::Float) => true,
            _ => false,
        });
        // SAFETY: the types are those of the conversion.
        Value::new(unsafe { LLVMBuildCast(self.raw, opcode, value.raw, to.raw, UNNAMED) })
    }

    /// Some fixed value in place of an undefined one.
    pub fn frozen(&self, value: Value<'m>) -> Value<'m> {
        assert!(value.ty().lane().number_bits().is_some());
        // SAFETY: any number or vector of numbers can be frozen.
        Value::new(unsafe { LLVMBuildFreeze(self.raw, value.raw, UNNAMED) })
    }

    /// Builds a value of type `ty`, vector or not, from each lane of operands that have as many.
    pub fn each_lane(
        &self,
        ty: Type<'m>,
        operands: &[Value<'m>],
        make: impl Fn(&[Value<'m>]) -> Value<'m>,
    ) -> Value<'m> {
        let TypeKind::Vector(lane_type, lanes) = ty.kind() else { return make(operands) };
        assert!(operands.iter().all(|it| matches!(it.ty().kind(), TypeKind::Vector(_, count) if count == lanes)));
        // SAFETY: the operands and the result are vectors, each index is in range, and a lane's type is checked.
        unsafe {
            let mut result = LLVMGetPoison(ty.raw);
            for lane in 0..lanes {
                let index = self.module.integer_type(32).integer(lane).raw;
                let extract = |it: &Value| Value::new(LLVMBuildExtractElement(self.raw, it.raw, index, UNNAMED));
                let scalar = make(&operands.iter().map(extract).collect::<Vec<_>>());
                assert!(scalar.ty() == lane_type);
                result = LLVMBuildInsertElement(self.raw, result, scalar.raw, index, UNNAMED);
            }
            Value::new(result)
        }
    }
}

//! Builds instructions. Each method checks the types of its operands, since LLVM doesn't.

use super::constants::vector;
use super::{
    Block, Effects, FloatPredicate, IntPredicate, Module, Opcode, Opcode::*, Type, TypeKind, UNNAMED, Value, ValueKind,
};
use llvm_sys::core::*;
use llvm_sys::{LLVMCallConv, prelude::*};
use std::ffi::CString;

const CONVENTION: u32 = LLVMCallConv::LLVMSPIRFUNCCallConv as u32;

/// Adds instructions in front of a given one, or at a block's end.
pub struct Inserter<'m> {
    pub(super) raw: LLVMBuilderRef,
    module: &'m Module<'m>,
}

impl Drop for Inserter<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

impl Module<'_> {
    pub fn before<'m>(&'m self, instruction: Value<'m>) -> Inserter<'m> {
        assert!(matches!(instruction.kind(), ValueKind::Instruction(_)));
        // SAFETY: the instruction is live, and the inserter frees the builder.
        unsafe {
            let raw = LLVMCreateBuilderInContext(self.raw_context());
            LLVMPositionBuilderBefore(raw, instruction.raw);
            Inserter { raw, module: self }
        }
    }

    pub fn at_end<'m>(&'m self, block: Block<'m>) -> Inserter<'m> {
        // SAFETY: the block is live, and the inserter frees the builder.
        unsafe {
            let raw = LLVMCreateBuilderInContext(self.raw_context());
            LLVMPositionBuilderAtEnd(raw, block.raw);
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

/// Defines an instruction that is one call of LLVM's builder, sound where the condition holds.
macro_rules! instructions {
    ($(
        $(#[$doc:meta])*
        $name:ident($($operand:ident: $type:ty),*) if $condition:expr => $build:ident($($raw:expr),*);
    )+) => {$(
        $(#[$doc])*
        pub fn $name(&self, $($operand: $type),*) -> Value<'m> {
            assert!($condition, "the operands don't suit `{}`", stringify!($name));
            // SAFETY: the operands are live, and of the kinds that the instruction takes.
            Value::new(unsafe { $build(self.raw, $($raw),*) })
        }
    )+};
}

fn is_integer(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Integer(_))
}

fn is_condition(value: Value) -> bool {
    value.ty().kind() == TypeKind::Integer(1)
}

fn is_pointer(value: Value) -> bool {
    value.ty().space().is_some()
}

impl<'m> Inserter<'m> {
    instructions! {
        add(a: Value<'m>, b: Value<'m>) if is_integer(a.ty()) && a.ty() == b.ty()
            => LLVMBuildAdd(a.raw, b.raw, UNNAMED);
        multiply(a: Value<'m>, b: Value<'m>) if is_integer(a.ty()) && a.ty() == b.ty()
            => LLVMBuildMul(a.raw, b.raw, UNNAMED);
        resize(value: Value<'m>, to: Type<'m>, is_signed: bool) if is_integer(value.ty()) && is_integer(to)
            => LLVMBuildIntCast2(value.raw, to.raw, is_signed.into(), UNNAMED);
        select(condition: Value<'m>, yes: Value<'m>, no: Value<'m>) if is_condition(condition) && yes.ty() == no.ty()
            => LLVMBuildSelect(condition.raw, yes.raw, no.raw, UNNAMED);
        compare(predicate: IntPredicate, a: Value<'m>, b: Value<'m>) if is_integer(a.ty()) && a.ty() == b.ty()
            => LLVMBuildICmp(predicate, a.raw, b.raw, UNNAMED);
        integer_operation(opcode: Opcode, a: Value<'m>, b: Value<'m>)
            if matches!(opcode, LLVMSub | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMLShr | LLVMAShr | LLVMAnd | LLVMXor)
                && is_integer(a.ty()) && a.ty() == b.ty()
            => LLVMBuildBinOp(opcode, a.raw, b.raw, UNNAMED);
        float_operation(opcode: Opcode, a: Value<'m>, b: Value<'m>)
            if matches!(opcode, LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv) && a.ty().is_floating() && a.ty() == b.ty()
            => LLVMBuildBinOp(opcode, a.raw, b.raw, UNNAMED);
        float_negation(value: Value<'m>) if value.ty().lane().is_floating() => LLVMBuildFNeg(value.raw, UNNAMED);
        float_comparison(predicate: FloatPredicate, a: Value<'m>, b: Value<'m>)
            if a.ty().is_floating() && a.ty() == b.ty() => LLVMBuildFCmp(predicate, a.raw, b.raw, UNNAMED);
        /// The same value if it is defined, and otherwise some fixed one.
        frozen(value: Value<'m>) if value.ty().lane().number_bits().is_some() => LLVMBuildFreeze(value.raw, UNNAMED);
        lane(vector: Value<'m>, index: Value<'m>) if vector.ty() != vector.ty().lane() && is_integer(index.ty())
            => LLVMBuildExtractElement(vector.raw, index.raw, UNNAMED);
        /// The same bits as another type.
        reinterpret(value: Value<'m>, to: Type<'m>) if value.ty().lane().number_bits().is_some() && to.lane().number_bits().is_some()
            => LLVMBuildBitCast(value.raw, to.raw, UNNAMED);
        phi(ty: Type<'m>) if ty.kind() != TypeKind::Void => LLVMBuildPhi(ty.raw, UNNAMED);
        /// To an integer, or to a pointer of another space.
        cast_pointer(pointer: Value<'m>, to: Type<'m>)
            if is_pointer(pointer) && (is_integer(to) || to.space().is_some())
            => LLVMBuildPointerCast(pointer.raw, to.raw, UNNAMED);
        /// A pointer to `array[index]`.
        element(ty: Type<'m>, array: Value<'m>, index: Value<'m>) if is_pointer(array) && is_integer(index.ty())
            => LLVMBuildGEP2(ty.sized(), array.raw, [index.raw].as_mut_ptr(), 1, UNNAMED);
        allocate(ty: Type<'m>) if ty.kind() != TypeKind::Void => LLVMBuildAlloca(ty.sized(), UNNAMED);
        load(ty: Type<'m>, from: Value<'m>) if is_pointer(from) => LLVMBuildLoad2(ty.sized(), from.raw, UNNAMED);
        store(value: Value<'m>, to: Value<'m>) if is_pointer(to) => LLVMBuildStore(value.raw, to.raw);
        branch(condition: Value<'m>, yes: Block<'m>, no: Block<'m>) if is_condition(condition)
            => LLVMBuildCondBr(condition.raw, yes.raw, no.raw);
    }

    pub fn jump(&self, to: Block<'m>) -> Value<'m> {
        // SAFETY: the block is live.
        Value::new(unsafe { LLVMBuildBr(self.raw, to.raw) })
    }

    pub fn switch(&self, value: Value<'m>, otherwise: Block<'m>, cases: &[(u32, Block<'m>)]) {
        assert!(is_integer(value.ty()));
        // SAFETY: the cases are constants of the value's type.
        unsafe {
            let switch = LLVMBuildSwitch(self.raw, value.raw, otherwise.raw, cases.len() as u32);
            cases.iter().for_each(|&(case, to)| LLVMAddCase(switch, value.ty().integer(case.into()).raw, to.raw));
        }
    }

    pub fn leave(&self) {
        // SAFETY: the builder has a place.
        unsafe { LLVMBuildRetVoid(self.raw) };
    }

    /// Returns a value, which may be the void of a call.
    pub fn give(&self, value: Value<'m>) {
        if value.ty().kind() == TypeKind::Void {
            return self.leave();
        }
        // SAFETY: the builder has a place, and the value is live.
        unsafe { LLVMBuildRet(self.raw, value.raw) };
    }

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

    /// Calls a function without a body that does nothing but give its result, so that LLVM may move or drop the call.
    pub fn pure_call(&self, name: &str, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let call = self.call(name, result, arguments);
        let callee = call.callee().expect("the call is direct");
        if !callee.has_attribute("speculatable") {
            callee.set_effects(Effects::None);
            callee.add_attribute("speculatable");
        }
        call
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
        users.into_iter().for_each(|user| user.replace_operands(instruction, wrapped));
    }

    /// Adds a copy of an instruction that is no phi, with its operands passed through `replace`.
    pub fn copy(&self, instruction: Value<'m>, replace: impl Fn(Value<'m>) -> Value<'m>) -> Value<'m> {
        assert!(matches!(instruction.kind(), ValueKind::Instruction(opcode) if opcode != Opcode::LLVMPHI));
        // SAFETY: the value is an instruction, and its copy gets a place at once.
        let copy = Value::new(unsafe {
            let copy = LLVMInstructionClone(instruction.raw);
            LLVMInsertIntoBuilderWithName(self.raw, copy, UNNAMED);
            copy
        });
        instruction.operands().enumerate().for_each(|(index, operand)| copy.set_operand(index, replace(operand)));
        copy
    }

    /// Moves an instruction here from elsewhere.
    pub fn take(&self, instruction: Value<'m>) {
        assert!(matches!(instruction.kind(), ValueKind::Instruction(_)));
        // Inserting gives a name anew.
        let name = CString::new(&*instruction.name()).unwrap_or_default();
        // SAFETY: the instruction is live, and in one block before and after.
        unsafe {
            LLVMInstructionRemoveFromParent(instruction.raw);
            LLVMInsertIntoBuilderWithName(self.raw, instruction.raw, name.as_ptr());
        }
    }
}

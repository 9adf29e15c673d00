//! Edits that add control flow and memory to a function. None frees anything.
//!
//! A block may be left without its terminator between two calls. LLVM's verifier judges the result.

use super::edit::{Inserter, UNNAMED};
use super::value::attribute_kind;
use super::{Block, IntPredicate, Module, Opcode, Space, Type, TypeKind, Value, ValueKind, list};
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMStripModuleDebugInfo;
use llvm_sys::{LLVMAttributeFunctionIndex, prelude::*};
use std::ffi::{CStr, CString};

/// What a function may do to memory, as LLVM's `memory` attribute encodes it.
#[derive(Clone, Copy)]
pub enum Effects {
    /// An unused call is dropped.
    None = 0,
    /// A call stays where it is, and no load or store need mind it.
    Unseen = 0b1100,
}

impl<'m> Value<'m> {
    /// Once for each use.
    pub fn users(self) -> Vec<Self> {
        // SAFETY: the value is live, and so are its uses.
        unsafe { list(LLVMGetFirstUse(self.raw), LLVMGetNextUse).map(|it| Self::new(LLVMGetUser(it))).collect() }
    }

    /// The instruction after one that isn't a terminator.
    pub fn next(self) -> Self {
        assert!(matches!(self.kind(), ValueKind::Instruction(_)));
        // SAFETY: the value is an instruction.
        Self::new(unsafe { LLVMGetNextInstruction(self.raw) })
    }

    pub fn set_operand(self, index: usize, operand: Self) {
        assert!(matches!(self.kind(), ValueKind::Instruction(_)) && self.operand(index).ty() == operand.ty());
        // SAFETY: the instruction has such an operand, of the same type.
        unsafe { LLVMSetOperand(self.raw, index as u32, operand.raw) }
    }

    pub fn add_incoming(self, from: Block<'m>, value: Self) {
        assert!(self.is(Opcode::LLVMPHI) && self.ty() == value.ty());
        // SAFETY: the value is a phi of this type, and each list has one entry.
        unsafe { LLVMAddIncoming(self.raw, [value.raw].as_mut_ptr(), [from.raw].as_mut_ptr(), 1) }
    }

    /// Of a branch. Phis are left as they are.
    pub fn set_successor(self, index: usize, to: Block<'m>) {
        assert!(self.is(Opcode::LLVMBr) && index < self.block().successors().len());
        // SAFETY: the value is a branch with such a successor.
        unsafe { LLVMSetSuccessor(self.raw, index as u32, to.raw) }
    }

    pub fn add_case(self, case: u32, to: Block<'m>) {
        assert!(self.is(Opcode::LLVMSwitch));
        // SAFETY: the value is a switch, and the case is a constant of the type that it tests.
        unsafe { LLVMAddCase(self.raw, self.operand(0).ty().integer(case.into()).raw, to.raw) }
    }

    pub fn made_volatile(self) -> Self {
        assert!(self.is(Opcode::LLVMLoad) || self.is(Opcode::LLVMStore));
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

    /// Of a function that always returns.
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
}

impl<'m> Type<'m> {
    pub fn zero(self) -> Value<'m> {
        // SAFETY: a type with a size has a zero.
        Value::new(unsafe { LLVMConstNull(self.sized()) })
    }

    pub fn array(self, length: usize) -> Self {
        // SAFETY: the type has a size.
        Self::new(unsafe { LLVMArrayType2(self.sized(), length as u64) })
    }
}

impl<'m> Block<'m> {
    /// Makes every jump to this block go to another. Phis are left as they are.
    pub fn divert(self, to: Self) {
        // SAFETY: the blocks are live.
        let [from, to] = [self, to].map(|block| Value::new(unsafe { LLVMBasicBlockAsValue(block.raw) }));
        for jump in from.users().into_iter().filter(|user| matches!(user.kind(), ValueKind::Instruction(_))) {
            let places: Vec<_> = jump.operands().enumerate().filter(|&(_, operand)| operand == from).collect();
            places.into_iter().for_each(|(index, _)| jump.set_operand(index, to));
        }
    }

    /// Where code can be added at the start.
    pub fn after_phis(self) -> Value<'m> {
        self.instructions().find(|it| !it.is(Opcode::LLVMPHI)).expect("a block has a terminator")
    }
}

impl Module<'_> {
    fn raw_context(&self) -> LLVMContextRef {
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleContext(self.raw) }
    }

    pub fn void_type(&self) -> Type<'_> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMVoidTypeInContext(self.raw_context()) })
    }

    pub fn integer_type(&self, bits: u32) -> Type<'_> {
        assert!((1..=64).contains(&bits));
        // SAFETY: the context is live, and the width is one that LLVM has.
        Type::new(unsafe { LLVMIntTypeInContext(self.raw_context(), bits) })
    }

    pub fn pointer_type(&self, space: Space) -> Type<'_> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMPointerTypeInContext(self.raw_context(), space as u32) })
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

    /// An empty block at a function's end.
    pub fn add_block<'m>(&'m self, function: Value<'m>) -> Block<'m> {
        assert_eq!(function.kind(), ValueKind::Function);
        // SAFETY: the value is a function.
        Block::new(unsafe { LLVMAppendBasicBlockInContext(self.raw_context(), function.raw, UNNAMED) })
    }

    /// Moves all that precedes an instruction to a new block, which takes the old one's entries and has no terminator.
    /// The old block keeps its own, so the phis that name it stay right.
    pub fn split_before<'m>(&'m self, instruction: Value<'m>) -> Block<'m> {
        let tail = instruction.block();
        // SAFETY: the block is live, and in a function.
        let head = Block::new(unsafe { LLVMInsertBasicBlockInContext(self.raw_context(), tail.raw, UNNAMED) });
        tail.divert(head);
        let earlier: Vec<_> = tail.instructions().take_while(|&it| it != instruction).collect();
        let end = self.at_end(head);
        earlier.into_iter().for_each(|it| end.take(it));
        head
    }

    pub fn at_end<'m>(&'m self, block: Block<'m>) -> Inserter<'m> {
        // SAFETY: the block is live, and the inserter frees the builder.
        unsafe {
            let raw = LLVMCreateBuilderInContext(self.raw_context());
            LLVMPositionBuilderAtEnd(raw, block.raw);
            Inserter { raw, module: self }
        }
    }

    pub fn strip_line_tables(&mut self) {
        // SAFETY: no handle into the module is live.
        unsafe { LLVMStripModuleDebugInfo(self.raw) };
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

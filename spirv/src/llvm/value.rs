//! Reading values: functions, blocks, instructions, constants and metadata.

use super::{AtomicOp, FloatPredicate, IntPredicate, Linkage, Opcode, Ordering, Type, TypeKind, list, text};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv, LLVMValueKind::*};
use std::borrow::Cow;
use std::collections::HashMap;
use std::marker::PhantomData;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'m> {
    pub(super) raw: LLVMValueRef,
    module: PhantomData<&'m ()>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueKind {
    Parameter,
    Function,
    Variable,
    Instruction(Opcode),
    Expression(Opcode),
    /// An integer of at most 64 bits, or a floating-point number.
    Number,
    /// Null, all zeros, or undefined.
    Zero,
    /// A constant with [`Value::member`]s.
    Aggregate,
    Other,
}

/// Defines a query that is one call, sound for the kinds of value that the pattern matches.
macro_rules! queries {
    ($($(#[$doc:meta])* $name:ident($kinds:pat) -> $result:ty = |$raw:ident| $call:expr;)+) => {$(
        $(#[$doc])*
        pub fn $name(self) -> $result {
            assert!(matches!(self.kind(), $kinds), "`{self}` has no {}", stringify!($name));
            let $raw = self.raw;
            // SAFETY: the value is live, and of a kind that the call takes.
            unsafe { $call }
        }
    )+};
}

use Opcode::*;
use ValueKind::{Expression, Function, Instruction, Variable};

impl<'m> Value<'m> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        assert!(!raw.is_null());
        Self { raw, module: PhantomData }
    }

    fn optional(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self::new(raw))
    }

    pub fn kind(self) -> ValueKind {
        // SAFETY: the value is live, and each query is made of the kind that it is meant for.
        unsafe {
            match LLVMGetValueKind(self.raw) {
                LLVMArgumentValueKind => ValueKind::Parameter,
                LLVMFunctionValueKind => Function,
                LLVMGlobalVariableValueKind => Variable,
                LLVMInstructionValueKind => Instruction(LLVMGetInstructionOpcode(self.raw)),
                LLVMConstantExprValueKind => Expression(LLVMGetConstOpcode(self.raw)),
                LLVMConstantIntValueKind | LLVMConstantFPValueKind => match self.ty().kind() {
                    TypeKind::Vector(..) => ValueKind::Aggregate,
                    TypeKind::Integer(65..) => ValueKind::Other,
                    _ => ValueKind::Number,
                },
                LLVMUndefValueValueKind
                | LLVMPoisonValueKind
                | LLVMConstantAggregateZeroValueKind
                | LLVMConstantPointerNullValueKind
                | LLVMConstantTargetNoneValueKind => ValueKind::Zero,
                LLVMConstantArrayValueKind
                | LLVMConstantStructValueKind
                | LLVMConstantVectorValueKind
                | LLVMConstantDataArrayValueKind
                | LLVMConstantDataVectorValueKind => ValueKind::Aggregate,
                _ => ValueKind::Other,
            }
        }
    }

    pub fn ty(self) -> Type<'m> {
        // SAFETY: the value is live.
        Type::new(unsafe { LLVMTypeOf(self.raw) })
    }

    pub fn name(self) -> Cow<'m, str> {
        let mut length = 0;
        // SAFETY: the name lasts until the module changes under `&mut`.
        unsafe { text(LLVMGetValueName2(self.raw, &mut length), length) }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.kind() == Instruction(opcode)
    }

    pub fn is_used(self) -> bool {
        // SAFETY: the value is live.
        unsafe { !LLVMGetFirstUse(self.raw).is_null() }
    }

    /// Whether it is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        // SAFETY: the value is live.
        unsafe { LLVMIsUndef(self.raw) != 0 }
    }

    /// The values that have this one as an operand, once for each use.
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

    /// A phi's value on the way from a block that leads to it.
    pub fn value_from(self, block: Block<'m>) -> Self {
        self.incoming().into_iter().find(|&(from, _)| from == block).expect("the block leads to the phi").1
    }

    queries! {
        is_declaration(Function | Variable) -> bool = |raw| LLVMIsDeclaration(raw) != 0;
        linkage(Function | Variable) -> Linkage = |raw| LLVMGetLinkage(raw);
        is_kernel(Function) -> bool = |raw| LLVMGetFunctionCallConv(raw) == LLVMCallConv::LLVMSPIRKERNELCallConv as u32;
        parameters(Function) -> Vec<Self> = |raw| list(LLVMGetFirstParam(raw), LLVMGetNextParam).map(Self::new).collect();
        blocks(Function) -> Vec<Block<'m>> = |raw| {
            list(LLVMGetFirstBasicBlock(raw), LLVMGetNextBasicBlock).map(Block::new).collect()
        };
        entry(Function) -> Block<'m> = |raw| Block::new(LLVMGetFirstBasicBlock(raw));
        initializer(Variable) -> Option<Self> = |raw| Self::optional(LLVMGetInitializer(raw));
        result_type(Function) -> Type<'m> = |raw| Type::new(LLVMGetReturnType(LLVMGlobalGetValueType(raw)));
        called_type(Instruction(LLVMCall)) -> Type<'m> = |raw| Type::new(LLVMGetCalledFunctionType(raw));
        /// The type of what a variable holds, or a function's signature.
        contents(Variable | Function) -> Type<'m> = |raw| Type::new(LLVMGlobalGetValueType(raw));
        /// 0 where a variable leaves it open.
        alignment(Variable | Instruction(LLVMAlloca | LLVMLoad | LLVMStore)) -> u32 = |raw| LLVMGetAlignment(raw);
        block(Instruction(_)) -> Block<'m> = |raw| Block::new(LLVMGetInstructionParent(raw));
        allocated_type(Instruction(LLVMAlloca)) -> Type<'m> = |raw| Type::new(LLVMGetAllocatedType(raw));
        indexed_type(Instruction(LLVMGetElementPtr) | Expression(LLVMGetElementPtr)) -> Type<'m> = |raw| {
            Type::new(LLVMGetGEPSourceElementType(raw))
        };
        is_volatile(Instruction(LLVMLoad | LLVMStore)) -> bool = |raw| LLVMGetVolatile(raw) != 0;
        ordering(Instruction(LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMFence)) -> Ordering = |raw| LLVMGetOrdering(raw);
        success_ordering(Instruction(LLVMAtomicCmpXchg)) -> Ordering = |raw| LLVMGetCmpXchgSuccessOrdering(raw);
        atomic_op(Instruction(LLVMAtomicRMW)) -> AtomicOp = |raw| LLVMGetAtomicRMWBinOp(raw);
        int_predicate(Instruction(LLVMICmp)) -> IntPredicate = |raw| LLVMGetICmpPredicate(raw);
        float_predicate(Instruction(LLVMFCmp)) -> FloatPredicate = |raw| LLVMGetFCmpPredicate(raw);
        member_path(Instruction(LLVMExtractValue | LLVMInsertValue)) -> &'m [u32] = |raw| {
            std::slice::from_raw_parts(LLVMGetIndices(raw), LLVMGetNumIndices(raw) as usize)
        };
        /// `None` for an undefined lane.
        shuffle_mask(Instruction(LLVMShuffleVector)) -> Vec<Option<usize>> = |raw| {
            (0..LLVMGetNumMaskElements(raw)).map(|lane| LLVMGetMaskValue(raw, lane).try_into().ok()).collect()
        };
        incoming(Instruction(LLVMPHI)) -> Vec<(Block<'m>, Self)> = |raw| {
            let edge = |i| (Block::new(LLVMGetIncomingBlock(raw, i)), Self::new(LLVMGetIncomingValue(raw, i)));
            (0..LLVMCountIncoming(raw)).map(edge).collect()
        };
        arguments(Instruction(LLVMCall)) -> Vec<Self> = |raw| {
            (0..LLVMGetNumArgOperands(raw)).map(|i| Self::new(LLVMGetOperand(raw, i))).collect()
        };
        condition(Instruction(LLVMBr)) -> Option<Self> = |raw| {
            (LLVMIsConditional(raw) != 0).then(|| Self::new(LLVMGetCondition(raw)))
        };
        /// Whether the program was built to let this operation be approximated and reordered.
        is_relaxed(Instruction(_)) -> bool = |raw| {
            LLVMCanValueUseFastMathFlags(raw) != 0 && LLVMGetFastMathFlags(raw) & llvm_sys::LLVMFastMathApproxFunc != 0
        };
        /// Whether the program was built to let this operation fuse with its neighbour.
        may_contract(Instruction(_)) -> bool = |raw| {
            LLVMCanValueUseFastMathFlags(raw) != 0 && LLVMGetFastMathFlags(raw) & llvm_sys::LLVMFastMathAllowContract != 0
        };
        has_no_signed_wrap(Instruction(LLVMAdd | LLVMSub | LLVMMul | LLVMShl)) -> bool = |raw| LLVMGetNSW(raw) != 0;
        /// Whether no bit is set in both operands, so that it is a sum.
        is_disjoint(Instruction(LLVMOr)) -> bool = |raw| LLVMGetIsDisjoint(raw) != 0;
        extends_no_negative(Instruction(LLVMZExt)) -> bool = |raw| LLVMGetNNeg(raw) != 0;
        /// The file, line and column, in a module with line tables.
        location(Instruction(_)) -> Option<(Vec<u8>, u32, u32)> = |raw| {
            let (mut length, line) = (0, LLVMGetDebugLocLine(raw));
            let name = if line == 0 { return None } else { LLVMGetDebugLocFilename(raw, &mut length) };
            let file = if name.is_null() { &[][..] } else { std::slice::from_raw_parts(name.cast(), length as usize) };
            Some((file.to_vec(), line, LLVMGetDebugLocColumn(raw)))
        };
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    /// A function's control-flow graph, with its blocks numbered in order.
    pub fn successor_lists(self) -> Vec<Vec<usize>> {
        let blocks = self.blocks();
        let numbers: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        blocks.iter().map(|block| block.successors().iter().map(|next| numbers[next]).collect()).collect()
    }

    /// The operands of an instruction or a constant expression; none for other values.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Self> {
        let has_operands = matches!(self.kind(), Instruction(_) | Expression(_));
        // SAFETY: instructions and expressions have operands.
        let count = if has_operands { unsafe { LLVMGetNumOperands(self.raw) } } else { 0 };
        // SAFETY: the index is in range.
        (0..count as u32).map(move |index| Self::new(unsafe { LLVMGetOperand(self.raw, index) }))
    }

    pub fn operand(self, index: usize) -> Self {
        assert!(index < self.operands().len(), "the operand exists");
        // SAFETY: the index is in range.
        Self::new(unsafe { LLVMGetOperand(self.raw, index as u32) })
    }

    /// The function that a direct call calls.
    pub fn callee(self) -> Option<Self> {
        // SAFETY: the value is a call.
        let called = self.is(LLVMCall).then(|| Self::new(unsafe { LLVMGetCalledValue(self.raw) }))?;
        (called.kind() == Function).then_some(called)
    }

    pub fn member(self, index: u64) -> Self {
        assert_eq!(self.kind(), ValueKind::Aggregate);
        // SAFETY: the value is a constant; an index out of range gives null, which `new` refuses.
        Self::new(unsafe { LLVMGetAggregateElement(self.raw, index as u32) })
    }

    /// The bits of a constant number, zero-extended.
    pub fn bits(self) -> Option<u64> {
        (self.kind() == ValueKind::Number).then(|| self.limb(0))?
    }

    /// The bits of a constant integer, sign-extended.
    pub fn signed_bits(self) -> Option<i64> {
        let TypeKind::Integer(width) = self.ty().kind() else { return None };
        Some((self.bits()? << (64 - width)) as i64 >> (64 - width))
    }

    /// 64 bits of a constant integer of any width, or of a floating-point constant.
    pub fn limb(self, index: u32) -> Option<u64> {
        // SAFETY: each call is made of a constant of the type that it is meant for. Casts of constants fold, and
        // keep the payload of a NaN, which asking for the number's value would not.
        unsafe {
            let context = LLVMGetTypeContext(self.ty().raw);
            let float_bits = match self.ty().kind() {
                TypeKind::Half => 16,
                TypeKind::Float => 32,
                TypeKind::Double => 64,
                TypeKind::Integer(_) if LLVMIsAConstantInt(self.raw).is_null() => return None,
                TypeKind::Integer(..=64) => return Some(LLVMConstIntGetZExtValue(self.raw)),
                TypeKind::Integer(_) => {
                    let builder = LLVMCreateBuilderInContext(context);
                    let shift = LLVMConstInt(self.ty().raw, u64::from(index) * 64, 0);
                    let shifted = LLVMBuildLShr(builder, self.raw, shift, c"".as_ptr());
                    LLVMDisposeBuilder(builder);
                    return Self::new(LLVMConstTrunc(shifted, LLVMInt64TypeInContext(context))).bits();
                }
                _ => return None,
            };
            Self::optional(LLVMIsAConstantFP(self.raw))?;
            Self::new(LLVMConstBitCast(self.raw, LLVMIntTypeInContext(context, float_bits))).bits()
        }
    }

    /// A function's or a variable's metadata of this name: its strings, and its constants.
    pub fn metadata(self, name: &str) -> Option<Vec<Self>> {
        assert!(matches!(self.kind(), Function | Variable));
        // SAFETY: the value is a global; entries are read within their count.
        unsafe {
            let context = LLVMGetTypeContext(self.ty().raw);
            let kind = LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32);
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(self.raw, &mut count);
            let found = (0..count as u32).find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == kind);
            let node =
                found.map(|index| LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, index)));
            LLVMDisposeValueMetadataEntries(entries);
            Some(members(Self::new(node?)))
        }
    }

    /// The text of a metadata string; empty for other values.
    pub fn string(self) -> Cow<'m, str> {
        let mut length = 0;
        // SAFETY: the string lasts as long as the context.
        unsafe { text(LLVMGetMDString(self.raw, &mut length), length as usize) }
    }

    pub fn has_attribute(self, name: &str) -> bool {
        self.attribute(LLVMAttributeFunctionIndex, name).is_some()
    }

    pub fn string_attribute(self, name: &str) -> Option<Cow<'m, str>> {
        assert_eq!(self.kind(), Function);
        // SAFETY: the value is a function, and the attribute, a string, lasts as long as the context.
        unsafe {
            let (index, mut length) = (LLVMAttributeFunctionIndex, 0);
            let attribute = LLVMGetStringAttributeAtIndex(self.raw, index, name.as_ptr().cast(), name.len() as u32);
            (!attribute.is_null()).then(|| text(LLVMGetStringAttributeValue(attribute, &mut length), length as usize))
        }
    }

    /// The type of a function's parameter that is a pointer to the function's own copy of a struct.
    pub fn by_value_type(self, parameter: usize) -> Option<Type<'m>> {
        // SAFETY: `byval` carries a type.
        self.attribute(parameter as u32 + 1, "byval")
            .map(|found| Type::new(unsafe { LLVMGetTypeAttributeValue(found) }))
    }

    /// The alignment of what a function's parameter points to.
    pub fn pointee_alignment(self, parameter: usize) -> Option<u32> {
        // SAFETY: `align` carries a number.
        self.attribute(parameter as u32 + 1, "align").map(|found| unsafe { LLVMGetEnumAttributeValue(found) } as u32)
    }

    /// The alignment of what a call's argument points to.
    pub fn argument_alignment(self, argument: usize) -> Option<u32> {
        assert!(self.is(LLVMCall));
        // SAFETY: the value is a call, and `align` carries a number.
        unsafe {
            let found = LLVMGetCallSiteEnumAttribute(self.raw, argument as u32 + 1, attribute_kind("align"));
            (!found.is_null()).then(|| LLVMGetEnumAttributeValue(found) as u32)
        }
    }

    fn attribute(self, index: u32, name: &str) -> Option<LLVMAttributeRef> {
        assert_eq!(self.kind(), Function);
        // SAFETY: the value is a function.
        Some(unsafe { LLVMGetEnumAttributeAtIndex(self.raw, index, attribute_kind(name)) }).filter(|raw| !raw.is_null())
    }
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    // SAFETY: the pointer and length are those of a string.
    let kind = unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) };
    assert_ne!(kind, 0, "LLVM has no attribute {name}");
    kind
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block<'m> {
    pub(super) raw: LLVMBasicBlockRef,
    module: PhantomData<&'m ()>,
}

impl<'m> Block<'m> {
    pub(super) fn new(raw: LLVMBasicBlockRef) -> Self {
        assert!(!raw.is_null());
        Self { raw, module: PhantomData }
    }

    pub fn instructions(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the block is live.
        list(unsafe { LLVMGetFirstInstruction(self.raw) }, LLVMGetNextInstruction).map(Value::new)
    }

    pub fn function(self) -> Value<'m> {
        // SAFETY: the block is live.
        Value::new(unsafe { LLVMGetBasicBlockParent(self.raw) })
    }

    pub fn phis(self) -> impl Iterator<Item = Value<'m>> {
        self.instructions().take_while(|instruction| instruction.is(LLVMPHI))
    }

    /// The first instruction that is no phi, before which code can be added.
    pub fn after_phis(self) -> Value<'m> {
        self.instructions().find(|it| !it.is(Opcode::LLVMPHI)).expect("a block has a terminator")
    }

    pub fn terminator(self) -> Value<'m> {
        // SAFETY: the block is live.
        Value::new(unsafe { LLVMGetBasicBlockTerminator(self.raw) })
    }

    /// Whether it ends in a branch, a return or `unreachable`, and so not in a switch or a computed goto.
    pub fn ends_plainly(self) -> bool {
        matches!(self.terminator().kind(), Instruction(LLVMBr | LLVMRet | LLVMUnreachable))
    }

    /// For a conditional branch: where true leads, then where false does.
    pub fn successors(self) -> Vec<Self> {
        let end = self.terminator().raw;
        // SAFETY: the value is a terminator, and the index is in range.
        unsafe { (0..LLVMGetNumSuccessors(end)).map(|index| Self::new(LLVMGetSuccessor(end, index))).collect() }
    }
}

/// The members of a metadata node; none for other values.
pub(super) fn members(node: Value) -> Vec<Value> {
    // SAFETY: the operands are read from a node, into room for them.
    unsafe {
        if LLVMIsAMDNode(node.raw).is_null() {
            return Vec::new();
        }
        let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node.raw) as usize];
        LLVMGetMDNodeOperands(node.raw, operands.as_mut_ptr());
        operands.into_iter().filter(|raw| !raw.is_null()).map(Value::new).collect()
    }
}

//! Edits that repeat code, and the hints that loops carry. None frees anything.

use super::edit::{Inserter, UNNAMED};
use super::{Block, Module, Opcode, Value, ValueKind};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};

impl<'m> Inserter<'m> {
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
}

impl<'m> Value<'m> {
    /// A phi's value on the way from a block that leads to it.
    pub fn value_from(self, block: Block<'m>) -> Self {
        self.incoming().into_iter().find(|&(from, _)| from == block).expect("the block leads to the phi").1
    }
}

impl Module<'_> {
    /// An empty block that becomes the function's entry.
    pub fn add_entry<'m>(&'m self, function: Value<'m>) -> Block<'m> {
        let (former, entry) = (function.blocks()[0], self.add_block(function));
        // SAFETY: both blocks are live, and in one function.
        unsafe { LLVMMoveBasicBlockBefore(entry.raw, former.raw) };
        entry
    }
}

impl<'m> Block<'m> {
    /// For a block that jumps back to a loop's start: whether the loop has a hint whose name starts so.
    pub fn has_loop_hint(self, prefix: &str) -> bool {
        // SAFETY: the value is an instruction.
        let hints = unsafe { LLVMGetMetadata(self.terminator().raw, self.loop_hints()) };
        let is_named = |hint: Value| members(hint).first().is_some_and(|name| name.string().starts_with(prefix));
        !hints.is_null() && members(Value::new(hints)).into_iter().any(is_named)
    }

    /// For such a block: makes this the loop's only hint.
    pub fn set_loop_hint(self, name: &str, number: Value<'m>) {
        assert_eq!(number.kind(), ValueKind::Number);
        // SAFETY: each list has the length that is given. The list of hints must start with itself, so it is made with
        // a placeholder, which the replacement frees.
        unsafe {
            let context = LLVMGetTypeContext(number.ty().raw);
            let name = LLVMMDStringInContext2(context, name.as_ptr().cast(), name.len());
            let hint = LLVMMDNodeInContext2(context, [name, LLVMValueAsMetadata(number.raw)].as_mut_ptr(), 2);
            let placeholder = LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0);
            let hints = LLVMMDNodeInContext2(context, [placeholder, hint].as_mut_ptr(), 2);
            LLVMMetadataReplaceAllUsesWith(placeholder, hints);
            LLVMSetMetadata(self.terminator().raw, self.loop_hints(), LLVMMetadataAsValue(context, hints));
        }
    }

    /// The kind of metadata that holds them.
    fn loop_hints(self) -> u32 {
        let name = "llvm.loop";
        // SAFETY: the pointer and length are those of a string.
        unsafe {
            let context = LLVMGetTypeContext(self.terminator().ty().raw);
            LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32)
        }
    }
}

/// Of a metadata node; none for other values.
fn members(node: Value) -> Vec<Value> {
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

//! Reads and writes the hints that loops carry, such as that of `#pragma unroll`.

use super::value::members;
use super::{Block, Value, ValueKind};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};

impl<'m> Block<'m> {
    /// Whether the loop has a hint whose name has this prefix. The block must be the one that jumps back to its start.
    pub fn has_loop_hint(self, prefix: &str) -> bool {
        // SAFETY: the value is an instruction.
        let hints = unsafe { LLVMGetMetadata(self.terminator().raw, self.loop_hints()) };
        let is_named = |hint: Value| members(hint).first().is_some_and(|name| name.string().starts_with(prefix));
        !hints.is_null() && members(Value::new(hints)).into_iter().any(is_named)
    }

    /// Makes this the only hint of the loop that the block closes.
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

    /// Removes the hints of the loop that the block closes.
    pub fn remove_loop_hints(self) {
        // SAFETY: the value is an instruction, and null removes its metadata of that kind.
        unsafe { LLVMSetMetadata(self.terminator().raw, self.loop_hints(), std::ptr::null_mut()) }
    }

    /// The kind of metadata that holds a loop's hints.
    fn loop_hints(self) -> u32 {
        let name = "llvm.loop";
        // SAFETY: the pointer and length are those of a string.
        unsafe {
            let context = LLVMGetTypeContext(self.terminator().ty().raw);
            LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32)
        }
    }
}

//! Reads and writes metadata: the hints of loops, what an access may alias, and the range of a value.

use super::value::members;
use super::{Block, Module, Opcode, Value, ValueKind};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use llvm_sys::prelude::*;
use std::ptr::null_mut;

const LOOP: &str = "llvm.loop";
const INVARIANT: &str = "invariant.load";

/// A node or a string of the context of some value.
#[derive(Clone, Copy)]
struct Node(LLVMMetadataRef);

impl<'m> Value<'m> {
    fn context(self) -> LLVMContextRef {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeContext(self.ty().raw) }
    }

    fn kind_of(self, name: &str) -> u32 {
        // SAFETY: the pointer and length are those of a string.
        unsafe { LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32) }
    }

    fn text_node(self, text: &str) -> Node {
        // SAFETY: the pointer and length are those of a string.
        Node(unsafe { LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len()) })
    }

    fn list_node(self, members: impl IntoIterator<Item = Node>) -> Node {
        let mut members: Vec<_> = members.into_iter().map(|node| node.0).collect();
        // SAFETY: the list has the length that is given.
        Node(unsafe { LLVMMDNodeInContext2(self.context(), members.as_mut_ptr(), members.len()) })
    }

    fn number_node(self) -> Node {
        assert_eq!(self.kind(), ValueKind::Number);
        // SAFETY: the value is a constant.
        Node(unsafe { LLVMValueAsMetadata(self.raw) })
    }

    fn attached(self, name: &str) -> Option<Self> {
        assert!(matches!(self.kind(), ValueKind::Instruction(_)));
        // SAFETY: the value is an instruction.
        let node = unsafe { LLVMGetMetadata(self.raw, self.kind_of(name)) };
        (!node.is_null()).then(|| Self::new(node))
    }

    fn attach(self, name: &str, node: Option<Node>) {
        assert!(matches!(self.kind(), ValueKind::Instruction(_)));
        // SAFETY: the value is an instruction, and null removes its metadata of that kind.
        unsafe {
            let node = node.map_or(null_mut(), |node| LLVMMetadataAsValue(self.context(), node.0));
            LLVMSetMetadata(self.raw, self.kind_of(name), node);
        }
    }

    /// Gives a variable a number that [`Self::metadata`] finds under this name, also in copies of the module.
    pub fn set_metadata(self, name: &str, number: Self) {
        assert_eq!(self.kind(), ValueKind::Variable);
        // SAFETY: the value is a global, and the node is of its context.
        unsafe { LLVMGlobalSetMetadata(self.raw, self.kind_of(name), self.list_node([number.number_node()]).0) }
    }

    /// Promises that the result of a call lies between these bounds, the upper one included.
    pub fn set_range(self, least: u64, most: u64) {
        assert!(self.is(Opcode::LLVMCall));
        let bounds = [least, most + 1].map(|bound| self.ty().integer(bound).number_node());
        self.attach("range", Some(self.list_node(bounds)));
    }

    /// Promises that a load gives the same wherever in the kernel it runs.
    pub fn set_invariant(self) {
        assert!(self.is(Opcode::LLVMLoad));
        self.attach(INVARIANT, Some(self.list_node([])));
    }

    pub fn is_invariant(self) -> bool {
        self.is(Opcode::LLVMLoad) && self.attached(INVARIANT).is_some()
    }
}

impl Module<'_> {
    /// Promises that accesses which touch only the classes of memory in `own` don't alias those that touch only the
    /// `others`.
    pub fn set_alias_scopes(&self, accesses: &[Value], own: &[usize], others: &[usize]) {
        let Some(&any) = accesses.first() else { return };
        let domain = any.list_node([any.text_node("vulcl")]);
        let scope = |class: &usize| any.list_node([any.text_node(&class.to_string()), domain]);
        let [own, others] = [own, others].map(|classes| any.list_node(classes.iter().map(scope)));
        for access in accesses {
            access.attach("alias.scope", Some(own));
            access.attach("noalias", Some(others));
        }
    }
}

impl<'m> Block<'m> {
    /// Whether the loop has a hint whose name has this prefix. The block must be the one that jumps back to its start.
    pub fn has_loop_hint(self, prefix: &str) -> bool {
        let is_named = |hint: Value| members(hint).first().is_some_and(|name| name.string().starts_with(prefix));
        self.terminator().attached(LOOP).is_some_and(|hints| members(hints).into_iter().any(is_named))
    }

    /// Makes this the only hint of the loop that the block closes.
    pub fn set_loop_hint(self, name: &str, number: Option<Value<'m>>) {
        let end = self.terminator();
        let hint = end.list_node([end.text_node(name)].into_iter().chain(number.map(Value::number_node)));
        // SAFETY: the list of hints must start with itself, so it is made with a placeholder, which the replacement
        // frees.
        unsafe {
            let placeholder = LLVMTemporaryMDNode(end.context(), null_mut(), 0);
            let hints = end.list_node([Node(placeholder), hint]);
            LLVMMetadataReplaceAllUsesWith(placeholder, hints.0);
            end.attach(LOOP, Some(hints));
        }
    }

    /// Removes the hints of the loop that the block closes.
    pub fn remove_loop_hints(self) {
        self.terminator().attach(LOOP, None);
    }
}

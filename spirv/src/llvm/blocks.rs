//! Adds, splits and removes a function's blocks.
//!
//! A block may be left without its terminator between two edits. LLVM's verifier judges the result.

use super::{Block, Linkage, Module, Opcode, TypeKind, UNNAMED, Value, ValueKind};
use llvm_sys::core::*;
use std::collections::HashSet;

impl Block<'_> {
    /// Makes every jump to this block go to another. Phis are left as they are.
    pub fn divert(self, to: Self) {
        // SAFETY: the blocks are live.
        let [from, to] = [self, to].map(|block| Value::new(unsafe { LLVMBasicBlockAsValue(block.raw) }));
        let jumps = from.users().into_iter().filter(|user| matches!(user.kind(), ValueKind::Instruction(_)));
        jumps.for_each(|jump| jump.replace_operands(from, to));
    }
}

impl Module<'_> {
    /// An empty block at a function's end.
    pub fn add_block<'m>(&'m self, function: Value<'m>) -> Block<'m> {
        assert_eq!(function.kind(), ValueKind::Function);
        // SAFETY: the value is a function.
        Block::new(unsafe { LLVMAppendBasicBlockInContext(self.raw_context(), function.raw, UNNAMED) })
    }

    /// An empty block that becomes the function's entry.
    pub fn add_entry<'m>(&'m self, function: Value<'m>) -> Block<'m> {
        let (former, entry) = (function.blocks()[0], self.add_block(function));
        // SAFETY: both blocks are live, and in one function.
        unsafe { LLVMMoveBasicBlockBefore(entry.raw, former.raw) };
        entry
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

    /// Moves instructions to a block that nothing leads to, for [`Self::remove_unreachable_blocks`] to erase.
    pub fn discard<'m>(&'m self, function: Value<'m>, instructions: impl IntoIterator<Item = Value<'m>>) {
        for instruction in instructions {
            let block = self.add_block(function);
            self.at_end(block).take(instruction);
            if !instruction.is(Opcode::LLVMRet) {
                self.at_end(block).leave();
            }
        }
    }

    /// Deletes the kernels that aren't `wanted`, and whatever only they used.
    pub fn retain_kernels(&mut self, wanted: impl Fn(Value) -> bool) -> Result<(), String> {
        self.kernels().filter(|&it| !wanted(it)).for_each(|it| it.set_linkage(Linkage::LLVMInternalLinkage));
        self.run_passes("globaldce")
    }

    /// LLVM 19 has no pass that does only this.
    pub fn remove_unreachable_blocks(&mut self) {
        for function in self.functions().filter(|function| !function.is_declaration()) {
            let (mut reached, mut pending) = (HashSet::from([function.entry()]), vec![function.entry()]);
            while let Some(block) = pending.pop() {
                pending.extend(block.successors().into_iter().filter(|&next| reached.insert(next)));
            }
            let (live, dead): (Vec<_>, Vec<_>) =
                function.blocks().into_iter().partition(|block| reached.contains(block));
            if dead.is_empty() {
                continue;
            }
            let phis: Vec<_> = live.into_iter().flat_map(Block::phis).collect();
            let mut erased: Vec<_> = phis.into_iter().filter(|&phi| self.replace_phi(phi, &reached)).collect();
            erased.extend(dead.iter().flat_map(|block| block.instructions()));
            // SAFETY: no other handle into the module is live. Nothing uses an instruction when it is erased, and only
            // the erased ones led to the blocks.
            unsafe {
                for &instruction in erased.iter().filter(|it| it.ty().kind() != TypeKind::Void) {
                    LLVMReplaceAllUsesWith(instruction.raw, LLVMGetPoison(instruction.ty().raw));
                }
                erased.into_iter().for_each(|instruction| LLVMInstructionEraseFromParent(instruction.raw));
                dead.into_iter().for_each(|block| LLVMDeleteBasicBlock(block.raw));
            }
        }
    }

    /// The C interface can't remove an entry from a phi, so one that names an unreachable block is replaced. Tells
    /// whether it was.
    fn replace_phi<'m>(&'m self, phi: Value<'m>, reached: &HashSet<Block<'m>>) -> bool {
        let (kept, lost): (Vec<_>, Vec<_>) = phi.incoming().into_iter().partition(|(from, _)| reached.contains(from));
        if lost.is_empty() {
            return false;
        }
        if let [(_, only)] = kept[..] {
            phi.replace_uses(only);
        } else {
            let successor = self.before(phi).phi(phi.ty());
            kept.into_iter().for_each(|(from, value)| successor.add_incoming(from, value));
            phi.replace_uses(successor);
        }
        true
    }
}

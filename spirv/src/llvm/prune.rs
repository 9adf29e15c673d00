//! Removes the blocks that edits have cut off. LLVM 19 has no pass that does only this.

use super::{Block, Module, Opcode, TypeKind, Value};
use crate::structure::reverse_postorder;
use llvm_sys::core::*;
use std::collections::HashSet;

impl Module<'_> {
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

    pub fn remove_unreachable_blocks(&mut self) {
        for function in self.functions().filter(|function| !function.is_declaration()) {
            let blocks = function.blocks();
            let reached = reverse_postorder(&function.successor_lists()).into_iter().map(|node| blocks[node]);
            let reached: HashSet<_> = reached.collect();
            let (live, dead): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|block| reached.contains(block));
            if dead.is_empty() {
                continue;
            }
            let phis: Vec<_> = live.into_iter().flat_map(Block::phis).collect();
            let mut doomed: Vec<_> = phis.into_iter().filter(|&phi| self.replace_phi(phi, &reached)).collect();
            doomed.extend(dead.iter().flat_map(|block| block.instructions()));
            // SAFETY: no other handle into the module is live. Nothing uses an instruction when it is erased, and only
            // the erased ones led to the blocks.
            unsafe {
                for &instruction in doomed.iter().filter(|it| it.ty().kind() != TypeKind::Void) {
                    LLVMReplaceAllUsesWith(instruction.raw, LLVMGetPoison(instruction.ty().raw));
                }
                doomed.into_iter().for_each(|instruction| LLVMInstructionEraseFromParent(instruction.raw));
                dead.into_iter().for_each(|block| LLVMDeleteBasicBlock(block.raw));
            }
        }
    }

    /// The C interface can't take an entry from a phi, so one that names other blocks gets a successor. Tells if it did.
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

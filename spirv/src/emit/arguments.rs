//! Lays out a kernel's argument block, and reads the arguments from it at the kernel's start.

use super::Emitter;
use super::builder::scalars::Piece;
use super::builder::{Prim, id_of};
use super::memory::Access;
use crate::error::{Result, error};
use crate::llvm::Value;
use rspirv::spirv::{Op, StorageClass, Word};
use std::collections::BTreeSet;
use vulcl_interface::{Argument, ArgumentKind, Binding, Hidden, Target};

/// Far above the 1,024 bytes that OpenCL asks for. Reading each word of the block takes an instruction, so there is a
/// limit.
const MAX_BLOCK_BYTES: u64 = 1 << 16;

/// Where everything is in the argument block.
pub struct Block {
    pub hidden: Vec<(Hidden, u32)>,
    pub bytes: u32,
    pub push_bytes: u32,
}

impl Block {
    /// Assigns the arguments' offsets. The hidden arguments come first, in an order that keeps those which must be push
    /// constants at the front.
    pub fn lay_out(hidden: &BTreeSet<Hidden>, arguments: &mut [Argument], target: &Target) -> Result<Self> {
        let (push_limit, address_bytes) = (target.push_constant_bytes, target.address_bytes());
        let mut end = 0u64;
        let mut place = |bytes: u32| {
            let offset = end.next_multiple_of(if bytes.is_multiple_of(8) { 8 } else { 4 });
            end = (offset + u64::from(bytes)).next_multiple_of(4);
            offset as u32
        };
        let placed = hidden.iter().map(|&value| (value, place(value.bytes()))).collect();
        arguments.iter_mut().for_each(|argument| argument.offset = place(argument.kind.bytes(address_bytes)));
        if end > MAX_BLOCK_BYTES {
            return Err(error!("a kernel's arguments take {end} bytes, and the most is {MAX_BLOCK_BYTES}"));
        }
        if end > push_limit.into() && !hidden.contains(&Hidden::Spill) {
            return Self::lay_out(&(hidden | &BTreeSet::from([Hidden::Spill])), arguments, target);
        }
        Ok(Self { hidden: placed, bytes: end as u32, push_bytes: (end as u32).min(push_limit / 4 * 4) })
    }
}

impl<'m> Emitter<'_, 'm> {
    /// Reads the whole block. Vulkan drivers move each read to where it is needed, or drop it.
    pub(super) fn receive_arguments(&mut self, kernel: Value<'m>, arguments: &[Argument], block: &Block) -> Result<()> {
        if block.bytes == 0 {
            return Ok(());
        }
        let (word, length) = (self.spirv.ty(Prim::U32), self.spirv.word(block.push_bytes / 4));
        let pushed = self.spirv.array_block(word, 4, length.id);
        let pushed = self.spirv.storage(StorageClass::PushConstant, pushed);
        let read = |this: &mut Self, offset: u32, bytes: u32| -> Vec<Piece> {
            (offset..offset + bytes).step_by(4).map(|offset| this.block_word(pushed, block, offset)).collect()
        };
        for &(which, offset) in &block.hidden {
            let words = read(self, offset, which.bytes());
            let value = self.spirv.recut(&words, [8 * which.bytes()])[0].value;
            self.launch.hidden.insert(which, value);
        }
        for ((index, parameter), argument) in kernel.parameters().into_iter().enumerate().zip(arguments) {
            // A pointer that was stored by an earlier launch may lead into a buffer that this one doesn't name.
            let is_bound = self.memory.binds(parameter);
            let bytes = argument.kind.bytes(self.layout.address_bytes());
            let words = read(self, argument.offset, if parameter.is_used() || is_bound { bytes } else { 0 });
            if let ArgumentKind::Image(usage) = argument.kind {
                self.images.receive(parameter, usage, words.iter().map(|word| word.value).collect());
            } else if is_bound {
                self.receive_buffer(parameter, Binding::Argument(index as u16), words[0].value);
            } else if !parameter.is_used() {
                continue;
            } else if let ArgumentKind::Local { .. } = argument.kind {
                self.memory.receive_local_argument(parameter, words[0].value);
            } else if kernel.by_value_type(index).is_some() {
                let copy = self.pointer(parameter)?;
                self.store_bytes(&copy, &words, Access::aligned(4));
            } else {
                let scalars = self.scalars(parameter.ty())?;
                self.values.insert(parameter, self.spirv.scalars_of(&words, &scalars));
            }
        }
        self.receive_data();
        Ok(())
    }

    fn block_word(&mut self, pushed: Word, block: &Block, offset: u32) -> Piece {
        if let Some(spilled) = offset.checked_sub(block.push_bytes) {
            let pointer = self.in_record(Binding::Spill, Hidden::Spill, spilled.into());
            return self.load_bytes(&pointer, 4, Access::aligned(4))[0];
        }
        let word = self.spirv.ty(Prim::U32);
        let pointer = self.spirv.pointer(StorageClass::PushConstant, word);
        let path = [0, offset / 4].map(|index| self.spirv.word(index).into());
        let pointer = self.spirv.result(Op::AccessChain, pointer, [&[id_of(pushed)], &path[..]].concat());
        Piece { value: self.spirv.scalar(Op::Load, Prim::U32, vec![id_of(pointer)]), bits: 32 }
    }
}

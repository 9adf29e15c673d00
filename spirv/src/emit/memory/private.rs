//! Private memory: the objects that LLVM couldn't turn into plain values.
//!
//! Objects that one pointer may choose between form a *class*, and share an array of words. Others get an array
//! each, so that the Vulkan driver can decide for each whether it stays in registers. Every object whose address is
//! stored, or cast to an integer, is in the one class that pointers of unknown origin point into.
//!
//! Where the arrays are more than the target leaves to the Vulkan driver, the largest are in the *workspace*: a buffer
//! with a part for each work-item of the dispatch. Neighbouring work-items' parts are interleaved word by word, so that
//! they share a cache line where they use the same index.

use super::offset::Offset;
use crate::analysis::{intrinsics::Intrinsic, usage::is_variable};
use crate::emit::builder::{Builder, Prim, Val, id_of};
use crate::error::{Result, error};
use crate::llvm::{Layout, Opcode::*, Space, Value, ValueKind};
use rspirv::spirv::{GlslStd450Op, Op, StorageClass, Word};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

/// The most that NVIDIA's GPUs give a work-item. Far more would overflow a CPU device's stack in the host's process.
const MAX_BYTES: u64 = 512 << 10;

/// The most work-items whose parts of the workspace are interleaved.
const INTERLEAVED_ITEMS: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class(usize);

pub const ESCAPED: Class = Class(0);

pub struct Private<'m> {
    pub bytes: u32,
    /// The objects that are in no array: see [`is_variable`].
    pub variables: HashSet<Value<'m>>,
    classes: Classes<'m>,
    arrays: BTreeMap<Class, Word>,
    /// The classes in the workspace, with their bytes in a work-item's part.
    parts: BTreeMap<Class, Range<u32>>,
    pub workspace_bytes: u32,
    /// The byte at which this work-item's part starts, and the bytes from each of its words to the next.
    own_part: Option<(Val, Val)>,
}

impl<'m> Private<'m> {
    pub fn plan(
        spirv: &mut Builder,
        kernel: Value<'m>,
        layout: Layout<'m>,
        most_bytes: u32,
        offsets: &mut HashMap<Value<'m>, Offset>,
    ) -> Result<Self> {
        let mut classes = Classes { numbers: HashMap::new(), parents: vec![ESCAPED.0] };
        kernel.instructions().for_each(|instruction| classes.follow(instruction));

        let by_value = kernel.parameters().into_iter().enumerate().filter(|(_, parameter)| parameter.is_used());
        let mut objects: Vec<_> = by_value
            .filter_map(|(index, parameter)| {
                Some((parameter, kernel.by_value_type(index)?, kernel.pointee_alignment(index)))
            })
            .map(|(parameter, ty, alignment)| (parameter, layout.size(ty), alignment.unwrap_or(layout.alignment(ty))))
            .collect();
        let variables: HashSet<_> = kernel.instructions().filter(|&it| is_variable(it)).collect();
        for object in kernel.instructions().filter(|it| it.is(LLVMAlloca) && !variables.contains(it)) {
            let count =
                object.operand(0).bits().ok_or_else(|| error!("an array's size must be a constant").at(object))?;
            objects.push((object, layout.size(object.allocated_type()).saturating_mul(count), object.alignment()));
        }

        let (mut ends, mut bytes) = (BTreeMap::<Class, u64>::new(), 0u64);
        for (object, size, alignment) in objects {
            let end = ends.entry(classes.of(object)).or_default();
            let start = end.next_multiple_of(alignment.into());
            let new_end = start + size.clamp(1, MAX_BYTES + 1).next_multiple_of(4);
            bytes += new_end - std::mem::replace(end, new_end);
            if bytes > MAX_BYTES {
                let (name, most) = (kernel.name(), MAX_BYTES >> 10);
                return Err(error!("kernel '{name}' needs more than {most} KiB of private memory for a work-item"));
            }
            offsets.insert(object, Offset::at(start as u32));
        }
        let (mut parts, mut workspace_bytes) = (BTreeMap::new(), 0);
        let mut by_size: Vec<_> = ends.iter().map(|(&class, &end)| (end as u32, class)).collect();
        by_size.sort_unstable();
        while bytes as u32 - workspace_bytes > most_bytes
            && let Some((size, class)) = by_size.pop()
        {
            ends.remove(&class);
            parts.insert(class, workspace_bytes..workspace_bytes + size);
            workspace_bytes += size;
        }
        let arrays = ends.into_iter().map(|(class, end)| (class, declare_array(spirv, end as u32 / 4))).collect();
        Ok(Self { bytes: bytes as u32, variables, classes, arrays, parts, workspace_bytes, own_part: None })
    }

    /// `item` is the work-item's number in its dispatch, and `group_items` the size of its group.
    pub fn enter_workspace(&mut self, spirv: &mut Builder, item: Val, group_items: Val) {
        // The workspace has room for whole groups, so the number that are interleaved must divide a group.
        let multiple = spirv.with(Op::BitwiseOr, group_items, INTERLEAVED_ITEMS);
        let negated = spirv.unary(Op::SNegate, Prim::U32, multiple);
        let interleaved = spirv.binary(Op::BitwiseAnd, multiple, negated);
        let last_lane = spirv.with(Op::ISub, interleaved, 1u32);
        let lane = spirv.binary(Op::BitwiseAnd, item, last_lane);
        let first = spirv.binary(Op::ISub, item, lane);
        let (block, within) = (spirv.with(Op::IMul, first, self.workspace_bytes), spirv.with(Op::IMul, lane, 4u32));
        self.own_part = Some((spirv.binary(Op::IAdd, block, within), spirv.with(Op::IMul, interleaved, 4u32)));
    }

    /// For a class in the workspace: the byte there at which a word of its array starts.
    pub fn in_workspace(&self, spirv: &mut Builder, class: Class, index: Val) -> Option<Val> {
        let (part, (own_start, stride)) = (self.parts.get(&class)?, self.own_part?);
        // A stray index stays within the array, as it does in one of the Vulkan driver's.
        let last = spirv.word(part.len() as u32 / 4 - 1);
        let index = spirv.glsl(GlslStd450Op::UMin, &[index, last]);
        let word = spirv.with(Op::IAdd, index, part.start / 4);
        let bytes = spirv.binary(Op::IMul, word, stride);
        Some(spirv.binary(Op::IAdd, own_start, bytes))
    }

    pub fn class_of(&mut self, pointer: Value<'m>) -> Class {
        self.classes.of(pointer)
    }

    /// A pointer to a word of a class's array.
    pub fn element(&mut self, spirv: &mut Builder, class: Class, index: Val) -> Word {
        // A class without objects is reached only by code that never runs.
        let array = *self.arrays.entry(class).or_insert_with(|| declare_array(spirv, 1));
        let word = spirv.ty(Prim::U32);
        let pointer = spirv.pointer(StorageClass::Function, word);
        spirv.result(Op::AccessChain, pointer, vec![id_of(array), index.into()])
    }
}

fn declare_array(spirv: &mut Builder, words: u32) -> Word {
    let (word, length) = (spirv.ty(Prim::U32), spirv.word(words));
    let array = spirv.declare(Op::TypeArray, None, vec![id_of(word), length.into()]);
    spirv.storage(StorageClass::Function, array)
}

/// Union-find over private pointers. A class's smallest number represents it.
struct Classes<'m> {
    numbers: HashMap<Value<'m>, usize>,
    parents: Vec<usize>,
}

impl<'m> Classes<'m> {
    fn follow(&mut self, instruction: Value<'m>) {
        let ValueKind::Instruction(opcode) = instruction.kind() else { return };
        let is_private = |value: Value| value.ty().space() == Some(Space::Private);
        let is_copy = || matches!(Intrinsic::of(instruction), Some(Intrinsic::Llvm(_)));
        // Null and undefined pointers belong to no class, and so join none.
        let pointers = instruction.operands().enumerate().filter(|&(_, operand)| {
            is_private(operand) && matches!(operand.kind(), ValueKind::Instruction(_) | ValueKind::Parameter)
        });
        for (position, pointer) in pointers {
            let class = match (opcode, position) {
                (LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg, 0) | (LLVMStore, 1) => continue,
                (LLVMCall, _) if is_copy() => continue,
                // Offsets can be compared only within one array, so a comparison puts its operands in one class too.
                (LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze | LLVMICmp, _) => self.of(instruction),
                _ => ESCAPED,
            };
            self.join(pointer, class);
        }
        if is_private(instruction)
            && !matches!(opcode, LLVMAlloca | LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze)
        {
            self.join(instruction, ESCAPED);
        }
    }

    fn of(&mut self, pointer: Value<'m>) -> Class {
        let fresh = self.parents.len();
        let mut number = *self.numbers.entry(pointer).or_insert(fresh);
        if number == fresh {
            self.parents.push(fresh);
        }
        while self.parents[number] != number {
            self.parents[number] = self.parents[self.parents[number]];
            number = self.parents[number];
        }
        Class(number)
    }

    fn join(&mut self, pointer: Value<'m>, Class(other): Class) {
        let Class(own) = self.of(pointer);
        self.parents[own.max(other)] = own.min(other);
    }
}

//! Lets segments that differ only in their constants share their code, which then reads those from tables.
//!
//! A Vulkan driver's time grows faster than the number of segments, and a long run of calls has thousands, in few
//! shapes. Slots are elements of arrays here, so a slot's number is one more constant.

use crate::analysis::effects::atomic_access;
use crate::analysis::intrinsics::{FloatOp, Intrinsic, Llvm, Marker};
use crate::llvm::{Block, Module, Opcode::*, Type, TypeKind, Value, ValueKind};
use std::collections::HashMap;

/// What reading a constant from a table costs the Vulkan driver's compiler, in instructions.
const LOOKUP_SIZE: usize = 20;
/// What one more segment in the dispatch costs it.
const SEGMENT_SIZE: usize = 20;

#[derive(PartialEq, Eq, Hash)]
enum Token<'m> {
    /// An opcode, a predicate, an alignment and the like.
    Detail(u64),
    Type(Type<'m>),
    /// An instruction or block of the segment, by its position there.
    Own(usize),
    /// A constant that a table may give.
    Number(Type<'m>),
    Value(Value<'m>),
    Block(Block<'m>),
}

struct Segment<'m> {
    place: usize,
    start: Block<'m>,
    size: usize,
    /// For each [`Token::Number`], its instruction and the operand's index.
    numbers: Vec<(Value<'m>, usize)>,
}

/// The segments that are left after folding. Segments are numbered anew, so that those with the same code are
/// consecutive.
pub struct Folded<'m> {
    /// The first number that leads to each block.
    pub starts: Vec<(u32, Block<'m>)>,
    /// The new number of each place.
    pub numbers: Vec<u32>,
    lookups: Vec<Lookup<'m>>,
}

/// An operand that comes from a table, with the first number of its segments, and its value in each.
struct Lookup<'m> {
    user: Value<'m>,
    index: usize,
    start: Block<'m>,
    first: u32,
    values: Vec<Value<'m>>,
}

impl<'m> Folded<'m> {
    /// `segments` has the blocks of each place, with the entry first.
    pub fn new(segments: &[Vec<Block<'m>>]) -> Self {
        let (mut shapes, mut classes) = (HashMap::new(), Vec::<Vec<Segment>>::new());
        for (place, blocks) in segments.iter().enumerate() {
            let (shape, segment) = describe(place, blocks);
            let class = *shapes.entry(shape).or_insert(classes.len());
            classes.resize_with(classes.len().max(class + 1), Vec::new);
            classes[class].push(segment);
        }
        let mut folded = Self { starts: Vec::new(), numbers: vec![0; segments.len()], lookups: Vec::new() };
        let mut first = 0;
        for class in classes {
            let (start, values_of) = (class[0].start, |number: usize| {
                class.iter().map(|it| it.numbers[number].0.operand(it.numbers[number].1)).collect::<Vec<_>>()
            });
            let lookups = class[0].numbers.iter().enumerate();
            let lookups =
                lookups.map(|(at, &(user, index))| Lookup { user, index, start, first, values: values_of(at) });
            let lookups: Vec<_> = lookups.filter(|it| it.values.iter().any(|&value| value != it.values[0])).collect();
            let gains = (class.len() - 1) * (class[0].size + SEGMENT_SIZE) > lookups.len() * LOOKUP_SIZE;
            for (number, segment) in (first..).zip(&class) {
                folded.numbers[segment.place] = number;
                folded.starts.extend((number == first || !gains).then_some((number, segment.start)));
            }
            folded.lookups.extend(lookups.into_iter().filter(|_| gains));
            first += class.len() as u32;
        }
        folded
    }

    /// Makes the shared code read its constants, where `number` is that of the segment that runs.
    pub fn look_up(&self, module: &'m Module, number: Value<'m>) {
        for Lookup { user, index, start, first, values } in &self.lookups {
            let (at, ty) = (module.before(start.after_phis()), values[0].ty());
            let row = at.add(number, number.ty().integer(first.wrapping_neg().into()));
            user.set_operand(*index, at.load(ty, at.element(ty, module.table(values), row)));
        }
    }
}

/// Two segments with equal tokens have the same code, apart from their constants.
fn describe<'m>(place: usize, blocks: &[Block<'m>]) -> (Vec<Token<'m>>, Segment<'m>) {
    let code: Vec<_> =
        blocks.iter().flat_map(|block| block.instructions()).filter(|&it| Marker::of(it).is_none()).collect();
    let own_values: HashMap<_, _> = code.iter().copied().zip(0..).collect();
    let own_blocks: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let of_block = |block| own_blocks.get(&block).map_or(Token::Block(block), |&it| Token::Own(it));
    let (mut tokens, mut numbers) = (Vec::new(), Vec::new());
    for &instruction in &code {
        tokens.push(Token::Type(instruction.ty()));
        tokens.extend(details(instruction).unwrap_or_else(|| vec![Token::Value(instruction)]));
        let mut operands: Vec<_> = instruction.operands().collect();
        if instruction.is(LLVMBr) {
            tokens.extend(instruction.block().successors().into_iter().map(of_block));
            operands = instruction.condition().into_iter().collect();
        } else if instruction.is(LLVMPHI) {
            tokens.extend(instruction.incoming().into_iter().map(|(from, _)| of_block(from)));
        }
        for (index, operand) in operands.into_iter().enumerate() {
            tokens.push(if operand.kind() == ValueKind::Number && may_vary(instruction, index) {
                numbers.push((instruction, index));
                Token::Number(operand.ty())
            } else {
                own_values.get(&operand).map_or(Token::Value(operand), |&it| Token::Own(it))
            });
        }
    }
    (tokens, Segment { place, start: blocks[0], size: code.len(), numbers })
}

/// All that the emitter reads of an instruction besides its type and operands. `None` for one that is never shared.
fn details(instruction: Value) -> Option<Vec<Token>> {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return None };
    let mut details = vec![opcode as u64, instruction.is_relaxed().into(), instruction.operands().len() as u64];
    let mut ty = None;
    match opcode {
        _ if atomic_access(instruction).is_some() => return None,
        LLVMAlloca | LLVMFence => return None,
        LLVMLoad | LLVMStore => {
            details.extend([instruction.alignment(), instruction.is_volatile().into()].map(u64::from))
        }
        LLVMICmp => details.push(instruction.int_predicate() as u64),
        LLVMFCmp => details.push(instruction.float_predicate() as u64),
        LLVMGetElementPtr => ty = Some(Token::Type(instruction.indexed_type())),
        LLVMExtractValue | LLVMInsertValue => details.extend(instruction.member_path().iter().map(|&it| u64::from(it))),
        LLVMShuffleVector => {
            details.extend(instruction.shuffle_mask().iter().map(|it| it.map_or(0, |it| it as u64 + 1)))
        }
        LLVMCall => {
            let alignment = |index| u64::from(instruction.argument_alignment(index).unwrap_or(1));
            details.extend((0..instruction.arguments().len()).map(alignment))
        }
        _ => {}
    }
    Some(details.into_iter().map(Token::Detail).chain(ty).collect())
}

/// Whether a constant operand may come from a table. It may not if it must be a constant, or if a variable one would
/// need far longer code.
fn may_vary(instruction: Value, index: usize) -> bool {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return false };
    match opcode {
        LLVMCall => matches!(
            Intrinsic::of(instruction),
            Some(Intrinsic::Llvm(Llvm::Float(FloatOp::MulAdd)) | Intrinsic::Hardware(_) | Intrinsic::MulHigh { .. })
        ),
        LLVMGetElementPtr => {
            index == 1 || (index == 2 && matches!(instruction.indexed_type().kind(), TypeKind::Array(..)))
        }
        LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMExtractElement => false,
        LLVMInsertElement => index == 1,
        _ => true,
    }
}

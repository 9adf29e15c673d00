//! Global and constant memory in buffers that are bound by descriptors.
//!
//! On a device with addresses, those are the ones that `index_memory` has chosen, and a pointer is an offset into one.
//!
//! On a device without, they are all. The driver gives every buffer a place in a 32-bit address space, and a descriptor starts at the address that its
//! argument holds. So a pointer is still an integer. Where it can reach only one buffer, the address cancels out of
//! the index. Any other is compared with the buffers that it can reach, and the access has a branch for each.
//! Where it is in none of them, the access is skipped and the launch fails.

use super::cell::Unit;
use super::offset::Offset;
use super::{Access, Pointer, private};
use crate::analysis::buffers::{Buffers, Reach, binding_of};
use crate::analysis::pointers::segment_offset;
use crate::emit::Emitter;
use crate::emit::builder::{Builder, Prim, Val, Variable, id_of, scalars::Piece};
use crate::error::Result;
use crate::llvm::Value;
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass, Word};
use std::collections::HashMap;
use vulcl_interface::{Argument, ArgumentKind, Binding, FIRST_IMAGE_BINDING, Facts, Hidden};

/// The place of an address that is in none of its candidates.
const STRAY: u32 = u32::MAX;

/// The buffers that a pointer may be in. There is at least one, unless it may stray.
#[derive(Clone)]
pub struct Candidates {
    pub(super) buffers: Vec<Binding>,
    /// It may also be in a buffer that the kernel wasn't given.
    pub(super) may_stray: bool,
    pub is_global: bool,
}

impl Candidates {
    pub fn is_decided(&self) -> bool {
        self.buffers.len() == 1 && !self.may_stray
    }
}

pub struct Bound<'m> {
    /// Present where addresses are emulated.
    pub reach: Option<Reach<'m>>,
    /// The addresses of arguments and of the data segment. Each of the driver's records counts from 0.
    starts: HashMap<Binding, Val>,
    sizes: HashMap<Binding, Val>,
    /// In the order of their first use, which is that of their bindings.
    used: Vec<Buffer>,
}

struct Buffer {
    binding: Binding,
    /// A variable for each type of element that the buffer is accessed with.
    views: Vec<(Unit, Word)>,
    may_change: bool,
}

impl<'m> Bound<'m> {
    pub fn new(reach: Option<Reach<'m>>) -> Self {
        Self { reach, starts: HashMap::new(), sizes: HashMap::new(), used: Vec::new() }
    }

    fn ambiguous(&self) -> Buffers {
        self.reach.as_ref().map(Reach::ambiguous).unwrap_or_default()
    }

    /// Asks for the sizes that accesses will need, once, at the kernel's start.
    fn measure(&mut self, spirv: &mut Builder) {
        for binding in self.ambiguous() {
            let size = self.size(spirv, binding);
            self.sizes.insert(binding, size);
        }
    }

    fn size(&mut self, spirv: &mut Builder, binding: Binding) -> Val {
        if let Some(&size) = self.sizes.get(&binding) {
            return size;
        }
        let view = self.view(spirv, binding, Unit::scalar(Prim::U32), false);
        let words = spirv.scalar(Op::ArrayLength, Prim::U32, vec![id_of(view), Operand::LiteralBit32(0)]);
        spirv.with(Op::IMul, words, 4u32)
    }

    pub fn pointer(mut buffers: Buffers, is_global: bool, address: Offset) -> Pointer {
        if buffers.is_empty() {
            return Self::nowhere();
        }
        let may_stray = buffers.remove(&Binding::Stray);
        Pointer::Bound(Candidates { buffers: buffers.into_iter().collect(), may_stray, is_global }, address)
    }

    /// A pointer for code that never runs.
    fn nowhere() -> Pointer {
        Pointer::Private(private::ESCAPED, Offset::at(0))
    }

    /// The start of one of the driver's records.
    pub fn record(binding: Binding, is_global: bool) -> Pointer {
        Pointer::Bound(Candidates { buffers: vec![binding], may_stray: false, is_global }, Offset::default())
    }

    /// An address as an offset into its buffer. There must be only one candidate.
    pub fn offset(&self, candidates: &Candidates, address: &Offset) -> Offset {
        let [binding] = candidates.buffers[..] else { panic!("a pointer into several buffers has no one offset") };
        address.within(self.starts.get(&binding).copied())
    }

    /// The element that holds the byte at an address, and the byte's place in it.
    pub fn element(
        &mut self,
        spirv: &mut Builder,
        candidates: &Candidates,
        address: &Offset,
        unit: Unit,
    ) -> (Word, Val) {
        let (index, byte) = self.offset(candidates, address).locate(spirv, unit.bytes());
        let (view, ty) = (self.view(spirv, candidates.buffers[0], unit, candidates.is_global), unit.ty(spirv));
        let (pointer, member) = (spirv.pointer(StorageClass::StorageBuffer, ty), spirv.word(0));
        (spirv.result(Op::AccessChain, pointer, vec![id_of(view), member.into(), index.into()]), byte)
    }

    fn view(&mut self, spirv: &mut Builder, binding: Binding, unit: Unit, may_change: bool) -> Word {
        let number = self.used.iter().position(|buffer| buffer.binding == binding).unwrap_or_else(|| {
            self.used.push(Buffer { binding, views: Vec::new(), may_change });
            self.used.len() - 1
        });
        let buffer = &mut self.used[number];
        buffer.may_change |= may_change;
        if let Some(&(_, view)) = buffer.views.iter().find(|(known, _)| *known == unit) {
            return view;
        }
        let element = unit.ty(spirv);
        let array = spirv.declare_unique(Op::TypeRuntimeArray, None, vec![id_of(element)]);
        spirv.decorate(array, Decoration::ArrayStride, Some(Operand::LiteralBit32(unit.bytes())));
        let block = spirv.block(array, None);
        let view = spirv.storage(StorageClass::StorageBuffer, block);
        buffer.views.push((unit, view));
        view
    }

    /// Numbers the buffers that were used, and says what may alias them. Arguments that aren't distinct may be one.
    pub fn finish(&self, spirv: &mut Builder, arguments: &[Argument], facts: Facts) -> Vec<Binding> {
        let images: usize = arguments
            .iter()
            .map(|it| if let ArgumentKind::Image(image) = it.kind { image.bindings() } else { 0 })
            .sum();
        let ambiguous = self.ambiguous();
        for (number, buffer) in (FIRST_IMAGE_BINDING + images as u32..).zip(&self.used) {
            let is_distinct = |index: usize| arguments[index].is_restrict || facts.is_distinct(index);
            let is_restrict = matches!(buffer.binding, Binding::Argument(index) if is_distinct(index.into()));
            let decorations = match buffer.may_change {
                false => &[Decoration::NonWritable, Decoration::Restrict][..],
                true if is_restrict && buffer.views.len() == 1 && !ambiguous.contains(&buffer.binding) => {
                    &[Decoration::Restrict]
                }
                true => &[Decoration::Aliased],
            };
            for &(_, view) in &buffer.views {
                spirv.decorate(view, Decoration::DescriptorSet, Some(Operand::LiteralBit32(0)));
                spirv.decorate(view, Decoration::Binding, Some(Operand::LiteralBit32(number)));
                decorations.iter().for_each(|&decoration| spirv.decorate(view, decoration, None));
            }
        }
        self.used.iter().map(|buffer| buffer.binding).collect()
    }

    /// The place among the candidates of the one that holds an address, or [`STRAY`]. Sub-buffers may overlap. Then the
    /// one that extends furthest is chosen, since it holds all of the access.
    fn search(&mut self, spirv: &mut Builder, candidates: &Candidates, address: Val) -> Val {
        let (mut found, mut most_room) = (spirv.word(if candidates.may_stray { STRAY } else { 0 }), spirv.word(0));
        for (place, &binding) in (0..).zip(&candidates.buffers) {
            let (offset, size) = (spirv.binary(Op::ISub, address, self.starts[&binding]), self.size(spirv, binding));
            let (is_inside, room) = (spirv.compare(Op::ULessThan, offset, size), spirv.binary(Op::ISub, size, offset));
            let is_roomier = spirv.compare(Op::UGreaterThan, room, most_room);
            let (is_best, place) = (spirv.compare(Op::LogicalAnd, is_inside, is_roomier), spirv.word(place));
            (found, most_room) = (spirv.select(is_best, place, found), spirv.select(is_best, room, most_room));
        }
        found
    }
}

impl<'m> Emitter<'_, 'm> {
    pub(in crate::emit) fn receive_buffer(&mut self, parameter: Value<'m>, binding: Binding, address: Val) {
        self.memory.bound.starts.insert(binding, address);
        self.values.insert(parameter, vec![address]);
    }

    /// Notes the data segment's address and the buffers' sizes. To be called after the arguments are received.
    pub(in crate::emit) fn receive_data(&mut self) {
        let bound = &mut self.memory.bound;
        if bound.reach.is_some() && self.launch.has(Hidden::Data) {
            bound.starts.insert(Binding::Data, self.spirv.resize(self.launch.hidden(Hidden::Data), Prim::U32));
        }
        bound.measure(&mut self.spirv);
    }

    /// The address of a variable in the data segment.
    pub(super) fn bound_variable(&mut self, variable: Value<'m>) -> Offset {
        let segment = self.memory.bound.starts[&Binding::Data];
        let mut address = Offset::whole(&self.spirv, segment);
        address.add_constant(segment_offset(variable) as u32);
        address
    }

    /// Emits an access in the buffer that a pointer is in. If there are several candidates, each gets a branch.
    pub(super) fn in_one_buffer(
        &mut self,
        pointer: &Pointer,
        access: &mut dyn FnMut(&mut Self, &Pointer) -> Vec<Val>,
    ) -> Vec<Val> {
        let (candidates, address) = match pointer {
            Pointer::Bound(candidates, address) if !candidates.is_decided() => {
                (candidates, address.total(&mut self.spirv))
            }
            _ => return access(self, pointer),
        };
        let found = self.memory.bound.search(&mut self.spirv, candidates, address);
        let address = Offset::whole(&self.spirv, address);
        let in_buffer = |&binding| Bound::pointer([binding].into(), candidates.is_global, address.clone());
        // Without a buffer there is still one branch, to give the results their types.
        let pointers =
            candidates.buffers.iter().map(in_buffer).chain(candidates.buffers.is_empty().then(Bound::nowhere));
        let mut results = None;
        // The branches follow one another, since Vulkan drivers limit how deep branches nest.
        for (place, pointer) in (0u32..).zip(pointers) {
            let is_here = self.spirv.compare_with(Op::IEqual, found, place);
            self.spirv.begin_if(is_here);
            let values = access(self, &pointer);
            self.keep_results(&mut results, values);
            self.spirv.end();
        }
        let results = results.unwrap_or_default();
        if candidates.may_stray {
            self.skip_if_stray(found, &results);
        }
        results.into_iter().map(|variable| self.spirv.get(variable)).collect()
    }

    /// Tells the driver of an access that found no buffer. It gives zeros, which end a walk along a list.
    fn skip_if_stray(&mut self, found: Val, results: &[Variable]) {
        let is_stray = self.spirv.compare_with(Op::IEqual, found, STRAY);
        self.spirv.begin_if(is_stray);
        let flag = Piece { value: self.spirv.word(1), bits: 32 };
        self.store_bytes(&Bound::record(Binding::Stray, true), &[flag], Access::aligned(4));
        results.iter().for_each(|&variable| self.spirv.clear(variable));
        self.spirv.end();
    }

    pub(super) fn bound_pointer(&mut self, pointer: Value<'m>, is_global: bool) -> Result<Pointer> {
        let reach = self.memory.bound.reach.as_ref();
        let buffers = reach.map_or_else(|| Buffers::from_iter(binding_of(pointer)), |reach| reach.buffers(pointer));
        Ok(Bound::pointer(buffers, is_global, self.offset(pointer)?))
    }
}

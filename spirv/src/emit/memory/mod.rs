//! Memory. Pointers are integers, so any cast, choice or arithmetic on them is plain integer work.
//!
//! | Space | A pointer is |
//! |---|---|
//! | global, constant | a buffer device address, or one that `bound` emulates |
//! | local | an offset into the group's one array |
//! | private | an offset into the array of the objects that it may point to |
//! | generic | an address, or a tagged offset |
//!
//! All that the rest of the compiler does is load bytes, store bytes, or apply an atomic at a [`Pointer`]. `cell` turns
//! each of those into SPIR-V pointers, and is the only code that knows how memory is reached.

mod atomic;
mod bound;
mod cell;
mod copy;
pub mod generic;
mod local;
mod offset;
mod private;
mod transfer;
mod words;

pub use atomic::Atomic;

use super::Emitter;
use super::builder::{Builder, Prim, Val, Variable};
use crate::analysis::intrinsics::Intrinsic;
use crate::analysis::{buffers, pointers, usage::Usage};
use crate::error::{Result, error};
use crate::llvm::{Layout, Opcode, Space, Value, ValueKind};
use bound::Bound;
use offset::Offset;
use rspirv::spirv::Op;
use std::collections::HashMap;
use vulcl_interface::{Argument, Binding, Facts, Hidden, Target};

#[derive(Clone)]
pub enum Pointer {
    Global(Val),
    Constant(Val),
    /// A global or constant pointer into buffers that have descriptors.
    Bound(bound::Candidates, Offset),
    Local(Offset),
    Private(private::Class, Offset),
    Generic(Val),
}

impl Pointer {
    /// `bytes` is unsigned.
    pub fn advanced(&self, spirv: &mut Builder, bytes: Val) -> Self {
        let mut advanced = self.clone();
        match &mut advanced {
            Self::Global(address) | Self::Constant(address) | Self::Generic(address) => {
                let bytes = spirv.resize(bytes, address.prim);
                *address = spirv.binary(Op::IAdd, *address, bytes);
            }
            Self::Bound(_, offset) | Self::Local(offset) | Self::Private(_, offset) => {
                let bytes = spirv.resize(bytes, Prim::U32);
                offset.add(spirv, bytes, 1);
            }
        }
        advanced
    }

    fn plus(&self, spirv: &mut Builder, bytes: u64) -> Self {
        let bytes = spirv.constant(Prim::U64, bytes);
        self.advanced(spirv, bytes)
    }

    /// The same pointer, for a load of memory that doesn't change while the kernel runs.
    fn unchanging(self) -> Self {
        match self {
            Self::Global(address) => Self::Constant(address),
            Self::Bound(candidates, offset) => {
                Self::Bound(bound::Candidates { is_global: false, ..candidates }, offset)
            }
            other => other,
        }
    }

    /// Whether an access must first find out which space or buffer it is in.
    fn is_undecided(&self) -> bool {
        match self {
            Self::Bound(candidates, _) => !candidates.is_decided(),
            _ => matches!(self, Self::Generic(_)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub alignment: u32,
    pub is_volatile: bool,
    /// The bytes are 64-bit values, best moved as such.
    pub wide_lanes: bool,
}

impl Access {
    pub fn aligned(alignment: u32) -> Self {
        Self { alignment, is_volatile: false, wide_lanes: false }
    }

    /// The same access at a later byte, whose alignment may be lower.
    fn after(self, bytes: u64) -> Self {
        Self { alignment: 1 << (bytes | u64::from(self.alignment)).trailing_zeros(), ..self }
    }
}

pub struct Memory<'m> {
    local: local::Local,
    private: private::Private<'m>,
    bound: Bound<'m>,
    /// Whether buffers can be reached in units of less than a word.
    has_narrow_access: bool,
    /// The 32-bit pointers that are held as a sum of terms.
    offsets: HashMap<Value<'m>, Offset>,
    shares_global_memory: bool,
}

impl<'m> Memory<'m> {
    pub fn plan(
        spirv: &mut Builder,
        kernel: Value<'m>,
        usage: &Usage<'m>,
        layout: Layout<'m>,
        target: &Target,
    ) -> Result<Self> {
        let mut offsets = HashMap::new();
        let local = local::Local::plan(spirv, usage, layout, target, &mut offsets)?;
        let private = private::Private::plan(spirv, kernel, layout, target.most_private_bytes, &mut offsets)?;
        let bound = Bound::new(target.emulated.addresses.then(|| buffers::Reach::of(kernel, usage)));
        let has_narrow_access = !target.emulated.narrow_access;
        Ok(Self { local, private, bound, has_narrow_access, offsets, shares_global_memory: usage.orders_global_memory })
    }

    /// Whether a pointer leads into buffers that have descriptors.
    pub fn binds(&self, pointer: Value) -> bool {
        buffers::is_in_buffer(pointer) && (self.lacks_addresses() || buffers::binding_of(pointer).is_some())
    }

    fn lacks_addresses(&self) -> bool {
        self.bound.reach.is_some()
    }

    /// Whether a value is a private object that needs no address.
    pub fn is_variable(&self, value: Value<'m>) -> bool {
        self.private.variables.contains(&value)
    }

    fn is_offset(&self, pointer: Value) -> bool {
        matches!(pointer.ty().space(), Some(Space::Local | Space::Private)) || self.binds(pointer)
    }

    /// Gives the kernel's storage buffers. To be called after its last access.
    pub fn finish(&self, spirv: &mut Builder, arguments: &[Argument], facts: Facts) -> Vec<Binding> {
        self.bound.finish(spirv, arguments, facts)
    }

    pub fn local_bytes(&self) -> u32 {
        self.local.static_bytes
    }

    pub fn private_bytes(&self) -> u32 {
        self.private.bytes
    }

    pub fn workspace_bytes(&self) -> u32 {
        self.private.workspace_bytes
    }

    /// `item` is the work-item's number in its dispatch, and `group_items` the size of its group.
    pub fn enter_workspace(&mut self, spirv: &mut Builder, item: Val, group_items: Val) {
        self.private.enter_workspace(spirv, item, group_items);
    }

    pub fn receive_local_argument(&mut self, parameter: Value<'m>, start: Val) {
        self.offsets.insert(parameter, Offset::at_dynamic_start(start));
    }
}

/// The pointer to this byte of the group's local memory.
pub fn local_pointer(spirv: &mut Builder, start: Val) -> Val {
    Offset::at_dynamic_start(start).total(spirv)
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn pointer(&mut self, pointer: Value<'m>) -> Result<Pointer> {
        Ok(match pointer.ty().space().ok_or_else(|| error!("`{pointer}` is in no address space of OpenCL C"))? {
            space if self.memory.binds(pointer) => self.bound_pointer(pointer, space == Space::Global)?,
            Space::Global => Pointer::Global(self.single(pointer)?),
            Space::Constant => Pointer::Constant(self.single(pointer)?),
            Space::Generic => Pointer::Generic(self.single(pointer)?),
            Space::Local => Pointer::Local(self.offset(pointer)?),
            Space::Private => Pointer::Private(self.memory.private.class_of(pointer), self.offset(pointer)?),
        })
    }

    /// A pointer into a record of the driver's, whose address is a hidden argument.
    pub(super) fn in_record(&mut self, binding: Binding, hidden: Hidden, offset: u64) -> Pointer {
        let is_global = binding != Binding::Spill;
        let start = match self.memory.lacks_addresses() {
            true => Bound::record(binding, is_global),
            false if is_global => Pointer::Global(self.launch.hidden(hidden)),
            false => Pointer::Constant(self.launch.hidden(hidden)),
        };
        start.plus(&mut self.spirv, offset)
    }

    /// The result of an intrinsic that points to the start of a record or of a bound buffer.
    pub(super) fn record_start(&mut self, call: Value<'m>) -> Result<Val> {
        match call.arguments()[..] {
            _ if self.memory.binds(call) => Ok(self.spirv.word(0)),
            [address] => self.single(address),
            _ => {
                let hidden = Intrinsic::of(call).and_then(|record| record.hidden_argument(call));
                Ok(self.launch.hidden(hidden.expect("a record without an operand has a hidden argument")))
            }
        }
    }

    /// Sets the variables in which the branches of one access leave their results.
    fn keep_results(&mut self, results: &mut Option<Vec<Variable>>, values: Vec<Val>) {
        let variables = results.get_or_insert_with(|| values.iter().map(|it| self.spirv.variable(it.prim)).collect());
        variables.iter().zip(values).for_each(|(&variable, value)| self.spirv.set(variable, value));
    }

    /// Records the terms of an instruction that makes an offset, and tells whether it is one. The terms become code
    /// only where they are used.
    pub(super) fn define_offset(&mut self, instruction: Value<'m>) -> Result<bool> {
        if instruction.is(Opcode::LLVMGetElementPtr) && self.memory.is_offset(instruction) {
            let offset = self.element_offset(instruction)?;
            self.memory.offsets.insert(instruction, offset);
        }
        Ok(self.memory.offsets.contains_key(&instruction))
    }

    pub(super) fn offset_in_parts(&mut self, value: Value<'m>) -> Result<Option<Offset>> {
        if value.kind() == ValueKind::Expression(Opcode::LLVMGetElementPtr) && self.memory.is_offset(value) {
            return self.element_offset(value).map(Some);
        }
        if value.kind() == ValueKind::Variable && self.memory.binds(value) {
            return Ok(Some(self.bound_variable(value)));
        }
        Ok(self.memory.offsets.get(&value).filter(|offset| offset.is_constant() || self.flow.sees(value)).cloned())
    }

    fn offset(&mut self, pointer: Value<'m>) -> Result<Offset> {
        if let Some(offset) = self.offset_in_parts(pointer)? {
            return Ok(offset);
        }
        let whole = self.single(pointer)?;
        Ok(Offset::whole(&self.spirv, whole))
    }

    fn element_offset(&mut self, element_pointer: Value<'m>) -> Result<Offset> {
        let (mut offset, steps) =
            (self.offset(element_pointer.operand(0))?, pointers::steps(element_pointer, self.layout));
        for (index, stride) in steps.scaled {
            let index = self.index(index, Prim::U32)?;
            offset.add(&self.spirv, index, stride as u32);
        }
        offset.add_constant(steps.constant as u32);
        offset.bound(&mut self.spirv);
        Ok(offset)
    }

    pub(super) fn element_address(&mut self, element_pointer: Value<'m>) -> Result<Vec<Val>> {
        if element_pointer.ty().space().is_none() {
            return Err(error!("vectors of pointers aren't part of OpenCL C"));
        }
        let (mut address, steps) =
            (self.single(element_pointer.operand(0))?, pointers::steps(element_pointer, self.layout));
        for (index, stride) in steps.scaled {
            let index = self.index(index, address.prim)?;
            let bytes = self.spirv.with(Op::IMul, index, stride);
            address = self.spirv.binary(Op::IAdd, address, bytes);
        }
        Ok(vec![self.spirv.with(Op::IAdd, address, steps.constant)])
    }

    fn index(&mut self, index: Value<'m>, prim: Prim) -> Result<Val> {
        let (value, bits) = (self.single(index)?, self.lane_scalar(index.ty())?.bits());
        Ok(self.spirv.sign_extend(value, bits, prim))
    }
}

//! Which buffers each global or constant pointer of a kernel may point into.
//!
//! A pointer that is made by arithmetic and choices reaches what its sources do. One that comes from memory or from an
//! integer may reach any buffer of its address space, or one that the kernel wasn't given. [`Binding::Stray`] stands
//! for all of those.

use super::intrinsics::Intrinsic;
use super::pointers;
use super::usage::{Usage, is_found_pointer};
use crate::llvm::{Opcode::*, Space, Value, ValueKind};
use std::collections::{BTreeSet, HashMap};
use vulcl_interface::Binding;

pub type Buffers = BTreeSet<Binding>;

pub struct Reach<'m> {
    /// The buffers of each parameter and instruction.
    known: HashMap<Value<'m>, Buffers>,
    any_global: Buffers,
    any_constant: Buffers,
    has_generic_pointers: bool,
}

pub fn is_in_buffer(pointer: Value) -> bool {
    matches!(pointer.ty().space(), Some(Space::Global | Space::Constant))
}

impl<'m> Reach<'m> {
    pub fn of(kernel: Value<'m>, usage: &Usage<'m>) -> Self {
        let arguments = kernel.parameters().into_iter().zip((0..).map(Binding::Argument));
        let arguments: Vec<_> = arguments.filter(|&(parameter, _)| is_in_buffer(parameter)).collect();
        let any = |space| -> Buffers {
            let objects = arguments.iter().copied().chain(usage.data_variables.iter().map(|&it| (it, Binding::Data)));
            let given = objects.filter(|(object, _)| object.ty().space() == Some(space)).map(|(_, binding)| binding);
            given.chain(usage.finds_pointers.then_some(Binding::Stray)).collect()
        };
        let mut reach = Self {
            known: arguments.iter().map(|&(parameter, binding)| (parameter, [binding].into())).collect(),
            any_global: any(Space::Global),
            any_constant: any(Space::Constant),
            has_generic_pointers: (kernel.instructions().flat_map(Value::operands))
                .any(|operand| operand.ty().space() == Some(Space::Generic)),
        };
        let mut pending: Vec<_> = kernel.instructions().filter(|&it| is_in_buffer(it)).collect();
        pending.reverse();
        while let Some(pointer) = pending.pop() {
            let buffers = reach.of_sources(pointer);
            if reach.known.get(&pointer) != Some(&buffers) {
                reach.known.insert(pointer, buffers);
                pending.extend(pointer.users().into_iter().filter(|&user| is_in_buffer(user)));
            }
        }
        reach
    }

    /// The set is empty for a pointer that is always null.
    pub fn buffers(&self, pointer: Value<'m>) -> Buffers {
        match pointer.kind() {
            ValueKind::Parameter | ValueKind::Instruction(_) => self.known.get(&pointer).cloned().unwrap_or_default(),
            _ => self.of_sources(pointer),
        }
    }

    pub fn any_global(&self) -> Buffers {
        self.any_global.clone()
    }

    /// The buffers that some pointer may or may not be in, so that an access has to find out at run time.
    pub fn ambiguous(&self) -> Buffers {
        let all = self.known.values().chain(self.has_generic_pointers.then_some(&self.any_global));
        all.filter(|buffers| buffers.len() > 1).flatten().copied().filter(|&it| it != Binding::Stray).collect()
    }

    fn of_sources(&self, pointer: Value<'m>) -> Buffers {
        match pointer.kind() {
            ValueKind::Zero => Buffers::new(),
            ValueKind::Variable if pointers::is_in_segment(pointer) => [Binding::Data].into(),
            ValueKind::Instruction(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze)
            | ValueKind::Expression(LLVMGetElementPtr)
                if !is_found_pointer(pointer) =>
            {
                pointer.operands().filter(|&it| is_in_buffer(it)).flat_map(|it| self.buffers(it)).collect()
            }
            _ => match Intrinsic::of(pointer) {
                Some(Intrinsic::Record(record)) => [record].into(),
                _ if pointer.ty().space() == Some(Space::Global) => self.any_global(),
                _ => self.any_constant.clone(),
            },
        }
    }
}

/// The argument or the data segment from whose descriptor a pointer counts, on a device that also has addresses.
pub fn binding_of(mut pointer: Value) -> Option<Binding> {
    // `index_memory` adds an index and a displacement.
    for _ in 0..2 {
        pointer = if pointer.is(LLVMGetElementPtr) { pointer.operand(0) } else { pointer };
    }
    let Intrinsic::Record(binding @ (Binding::Argument(_) | Binding::Data)) = Intrinsic::of(pointer)? else {
        return None;
    };
    Some(binding)
}

//! Gives each access to local memory or a small buffer the address `base + unit * index + displacement`.
//!
//! The index has 32 bits, whatever the program's integers were, and the displacement is a constant. GPUs do that sum in
//! one instruction or within the access, and accesses that lie a constant apart share the rest. On a device that does
//! better with descriptors, the base is the start of one.

mod bindings;
mod forms;
mod indices;

use crate::analysis::accesses::{Access, accesses};
use crate::analysis::aliases::Origins;
use crate::analysis::control::nest::Nest;
use crate::analysis::intrinsics::bound_buffer;
use crate::analysis::pointers::{segment_offset, steps};
use crate::analysis::usage::Usage;
use crate::error::Result;
use crate::llvm::{Module, Opcode::*, Space, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::optimiser;
use forms::{Form, gcd};
use indices::Indices;
use std::collections::HashMap;
use vulcl_interface::guard::Action;
use vulcl_interface::{Binding, MOST_DISPLACEMENT, SMALL_BUFFER_ALIGNMENT};

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    for variable in optimiser::kernels(module).flat_map(|kernel| Usage::of(kernel).local_variables) {
        // That lets its accesses merge, and takes no padding.
        if module.layout().size(variable.contents()).is_multiple_of(SMALL_BUFFER_ALIGNMENT) {
            variable.set_alignment(variable.alignment().max(SMALL_BUFFER_ALIGNMENT as u32));
        }
    }
    optimiser::run(module, "infer-alignment,loop-simplify", |_| true)?;
    optimiser::kernels(module).for_each(|kernel| rewrite(module, kernel, build));
    optimiser::run(module, "early-cse,adce", |_| true)
}

fn rewrite<'m>(module: &'m Module, kernel: Value<'m>, build: &Build) {
    let (target, facts, nest) = (build.target, build.assumptions.facts, Nest::of(kernel));
    let ranks: HashMap<_, _> = nest.blocks().zip(0..).collect();
    let mut accesses = accesses(kernel, module.layout());
    accesses.retain(|access| ranks.contains_key(&access.instruction.block()));
    accesses.sort_by_key(|access| ranks[&access.instruction.block()]);

    let mut origins = Origins::default();
    let most_bindings = if facts.has_small_buffers { target.tuning.most_bindings as usize } else { 0 };
    let bindings = (most_bindings > 0).then(|| bindings::choose(kernel, &accesses, &mut origins, facts, most_bindings));
    let bindings = bindings.unwrap_or_default();
    let mut rewriter = Rewriter { module, indices: Indices::new(module, &nest), offsets: HashMap::new() };
    for access in accesses {
        let objects = origins.of(access.pointer);
        let binding = objects.and_then(|objects| bindings.get(&objects[0]).copied());
        let is_small = match access.pointer.ty().space() {
            Some(Space::Global | Space::Constant) => {
                target.emulated.addresses || (facts.has_small_buffers && objects.is_some())
            }
            space => space == Some(Space::Local),
        };
        if is_small {
            access.instruction.set_operand(place_of_pointer(access), rewriter.address(access, binding));
        }
    }
}

fn place_of_pointer(access: Access) -> usize {
    match access.instruction.kind() {
        ValueKind::Instruction(LLVMStore) => 1,
        ValueKind::Instruction(LLVMCall) => (access.action == Action::Read).into(),
        _ => 0,
    }
}

struct Rewriter<'a, 'm> {
    module: &'m Module<'m>,
    indices: Indices<'a, 'm>,
    /// For each phi or choice of pointers into a bound buffer, its offset in bytes.
    offsets: HashMap<Value<'m>, Value<'m>>,
}

impl<'m> Rewriter<'_, 'm> {
    fn address(&mut self, Access { instruction, pointer, .. }: Access<'m>, binding: Option<Binding>) -> Value<'m> {
        let module = self.module;
        let (mut base, mut bytes) = match binding {
            Some(binding) => {
                let start =
                    module.before(instruction).pure_call(&bound_buffer(binding, pointer.ty()), pointer.ty(), &[]);
                (start, self.offset(pointer))
            }
            None => self.split(pointer),
        };
        let most = MOST_DISPLACEMENT as i64;
        let (displacement, far) = (bytes.constant % most, bytes.constant / most * most);
        let one = self.indices.forms.leaf(module.word(1));
        bytes = bytes.clone().plus(&one, far).unwrap_or(bytes);

        let unit = bytes.terms.values().fold(bytes.period, |unit, factor| gcd(unit, factor.unsigned_abs()));
        if !bytes.terms.is_empty() {
            // Any divisor of the unit would do as well.
            let unit = if unit <= MOST_DISPLACEMENT { unit } else { gcd(unit, MOST_DISPLACEMENT) };
            bytes.terms.values_mut().for_each(|factor| *factor /= unit as i64);
            let index = self.indices.index(&bytes.terms, instruction);
            // The emitter sees the parts of an offset only in the construct where it is made.
            let is_offset = binding.is_some() || pointer.ty().space() == Some(Space::Local);
            let code =
                if is_offset { module.before(instruction) } else { self.indices.hoisted(&[base, index], instruction) };
            base = code.element(module.integer_type(8).array(unit as usize), base, index);
        }
        match displacement {
            0 => base,
            _ => module.before(instruction).element(module.integer_type(8), base, module.word(displacement as u32)),
        }
    }

    /// The pointer that a chain of `getelementptr`s starts from, and the bytes that they add.
    fn split(&mut self, mut pointer: Value<'m>) -> (Value<'m>, Form) {
        let mut bytes = Form::default();
        while let ValueKind::Instruction(LLVMGetElementPtr) | ValueKind::Expression(LLVMGetElementPtr) = pointer.kind()
        {
            let steps = steps(pointer, self.module.layout());
            bytes = self.sum(bytes, Form::constant(steps.constant as i64), 1);
            for (index, stride) in steps.scaled {
                let index = self.indices.forms.of(index);
                bytes = self.sum(bytes, index, stride as i64);
            }
            pointer = pointer.operand(0);
        }
        (pointer, bytes)
    }

    /// `form + factor * other`. Where that overflows, only the low words are kept, and a small buffer needs no more.
    fn sum(&self, form: Form, other: Form, factor: i64) -> Form {
        let low_words = |form: Form| {
            let terms = form.terms.into_iter().map(|(atom, factor)| (atom, i64::from(factor as i32)));
            Form {
                terms: terms.filter(|term| term.1 != 0).collect(),
                constant: (form.constant as i32).into(),
                period: 1,
            }
        };
        let exact = form.clone().plus(&other, factor);
        exact.or_else(|| low_words(form).plus(&low_words(other), (factor as i32).into())).expect("words don't overflow")
    }

    /// The bytes from the start of its descriptor to a pointer.
    fn offset(&mut self, pointer: Value<'m>) -> Form {
        let (base, bytes) = self.split(pointer);
        let start = match base.kind() {
            ValueKind::Variable => Form::constant(segment_offset(base) as i64),
            ValueKind::Instruction(_) => {
                let offset = self.offsets.get(&base).copied().unwrap_or_else(|| self.follow(base));
                self.indices.forms.leaf(offset)
            }
            _ => Form::default(),
        };
        self.sum(bytes, start, 1)
    }

    /// Does with offsets what a phi, a select or a freeze does with pointers.
    fn follow(&mut self, choice: Value<'m>) -> Value<'m> {
        let module = self.module;
        let at = |this: &mut Self, pointer, before| {
            let form = this.offset(pointer);
            this.indices.whole(&form, before)
        };
        let offset = match choice.kind() {
            ValueKind::Instruction(LLVMPHI) => module.before(choice).phi(module.integer_type(32)),
            ValueKind::Instruction(LLVMSelect) => {
                let [yes, no] = [1, 2].map(|index| at(self, choice.operand(index), choice));
                module.before(choice).select(choice.operand(0), yes, no)
            }
            _ => at(self, choice.operand(0), choice),
        };
        self.offsets.insert(choice, offset);
        if choice.is(LLVMPHI) {
            let mut values = HashMap::new();
            for (from, pointer) in choice.incoming() {
                offset.add_incoming(from, *values.entry(from).or_insert_with(|| at(self, pointer, from.terminator())));
            }
        }
        offset
    }
}

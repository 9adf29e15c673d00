//! Follows a pointer back to the object that it was made from, through arithmetic, casts between spaces and choices.
//!
//! This adds code that computes an [`Origin`] beside the pointer, in constants wherever it can. The pointer itself is
//! left alone, so no object loses its place in registers.

use super::legend::Numbering;
use crate::analysis::accesses::{Access, Length};
use crate::analysis::intrinsics::Query;
use crate::analysis::pointers::{parents, steps};
use crate::llvm::{Effects, Module, Opcode::*, Space, Value, ValueKind};
use std::collections::{HashMap, HashSet};
use vulcl_interface::guard::Referent;

#[derive(Clone, Copy)]
pub struct Origin<'m> {
    /// The pointer's distance in bytes from the start of its object.
    pub offset: Value<'m>,
    pub size: Value<'m>,
    pub referent: Value<'m>,
}

impl<'m> Origin<'m> {
    fn parts(self) -> [Value<'m>; 3] {
        [self.offset, self.size, self.referent]
    }

    fn from_parts([offset, size, referent]: [Value<'m>; 3]) -> Self {
        Self { offset, size, referent }
    }

    /// Whether an access of this length lies within the object. `None` if that isn't known at compile time.
    pub fn holds(self, bytes: Value) -> Option<bool> {
        self.holds_at(self.offset.bits()?, bytes)
    }

    /// As [`Self::holds`], for a pointer at this offset.
    pub fn holds_at(self, offset: u64, bytes: Value) -> Option<bool> {
        let (bytes, size) = (bytes.bits()?, self.size.bits()?);
        Some(bytes == 0 || offset.checked_add(bytes).is_some_and(|end| end <= size))
    }
}

pub struct Origins<'a, 'm> {
    module: &'m Module<'m>,
    kernel: Value<'m>,
    prologue_end: Value<'m>,
    pub numbering: &'a mut Numbering,
    /// The instructions whose pointer may have come from memory or from an integer.
    unknown: HashSet<Value<'m>>,
    known: HashMap<Value<'m>, Origin<'m>>,
}

fn is_instruction(value: Value) -> bool {
    matches!(value.kind(), ValueKind::Instruction(_))
}

/// Whether a pointer's origin is unknown in itself, and not merely through an instruction that it is made from.
fn is_opaque(pointer: Value) -> bool {
    parents(pointer).is_none_or(|parents| parents.into_iter().any(|it| !is_instruction(it) && is_opaque(it)))
}

impl<'a, 'm> Origins<'a, 'm> {
    pub fn new(module: &'m Module, kernel: Value<'m>, prologue_end: Value<'m>, numbering: &'a mut Numbering) -> Self {
        let is_pointer = |value: &Value| value.ty().space().is_some();
        let mut pending: Vec<_> = kernel.instructions().filter(is_pointer).filter(|&it| is_opaque(it)).collect();
        let mut unknown = HashSet::new();
        while let Some(pointer) = pending.pop() {
            if unknown.insert(pointer) {
                pending.extend(pointer.users().into_iter().filter(is_pointer));
            }
        }
        Self { module, kernel, prologue_end, numbering, unknown, known: HashMap::new() }
    }

    pub fn of(&mut self, pointer: Value<'m>) -> Option<Origin<'m>> {
        let is_unknown = if is_instruction(pointer) { self.unknown.contains(&pointer) } else { is_opaque(pointer) };
        (!is_unknown).then(|| self.follow(pointer))
    }

    fn follow(&mut self, pointer: Value<'m>) -> Origin<'m> {
        if let Some(&origin) = self.known.get(&pointer) {
            return origin;
        }
        let (module, parents) = (self.module, parents(pointer).expect("the pointer is known"));
        let at = module.before(if is_instruction(pointer) { pointer } else { self.prologue_end });
        let origin = match pointer.kind() {
            ValueKind::Instruction(LLVMPHI) => {
                let phis = [64, 64, 32].map(|bits| at.phi(module.integer_type(bits)));
                // Recorded first, since following a loop's back edge leads to this phi again.
                self.known.insert(pointer, Origin::from_parts(phis));
                for (from, value) in pointer.incoming() {
                    phis.iter().zip(self.follow(value).parts()).for_each(|(phi, part)| phi.add_incoming(from, part));
                }
                Origin::from_parts(phis)
            }
            ValueKind::Instruction(LLVMSelect) => {
                let [yes, no] = [0, 1].map(|arm| self.follow(parents[arm]).parts());
                Origin::from_parts([0, 1, 2].map(|part| at.select(pointer.operand(0), yes[part], no[part])))
            }
            ValueKind::Instruction(LLVMGetElementPtr) | ValueKind::Expression(LLVMGetElementPtr) => {
                let (base, steps, long) =
                    (self.follow(parents[0]), steps(pointer, module.layout()), module.integer_type(64));
                let scaled = steps.scaled.into_iter().fold(base.offset, |sum, (index, stride)| {
                    at.add(sum, at.multiply(at.resize(index, long, true), long.integer(stride)))
                });
                Origin { offset: at.add(scaled, long.integer(steps.constant)), ..base }
            }
            _ if parents.is_empty() => self.object(pointer),
            _ => self.follow(parents[0]),
        };
        self.known.insert(pointer, origin);
        origin
    }

    fn object(&mut self, object: Value<'m>) -> Origin<'m> {
        let (layout, long, word) = (self.module.layout(), self.module.integer_type(64), self.module.integer_type(32));
        let variable = |bytes: u64| {
            let space = format!("{:?}", object.ty().space().unwrap_or(Space::Private)).to_lowercase();
            (long.integer(bytes), Referent::Variable { space, name: source_name(object), bytes })
        };
        let (size, referent) = match object.kind() {
            ValueKind::Zero => (long.integer(0), Referent::Null),
            ValueKind::Variable => variable(layout.size(object.contents())),
            ValueKind::Parameter => {
                let index = self.kernel.parameters().iter().position(|&it| it == object).expect("it is the kernel's");
                let size =
                    self.kernel.by_value_type(index).map(|ty| long.integer(layout.size(ty))).unwrap_or_else(|| {
                        let at = self.module.before(self.prologue_end);
                        let call = at.call(&Query::ArgumentBytes.symbol(), long, &[word.integer(index as u64)]);
                        call.callee().expect("the call is direct").set_effects(Effects::None);
                        call
                    });
                (size, Referent::Argument(index as u16))
            }
            _ => variable(layout.size(object.allocated_type()).saturating_mul(object.operand(0).bits().unwrap_or(0))),
        };
        Origin { offset: long.integer(0), size, referent: word.integer(self.numbering.referent(referent).into()) }
    }
}

/// What the source calls a variable, or nothing. The passes add suffixes to a private one's name, as in `sum.i.sroa.0`.
/// clang adds its function's name to any other's, as in `reduce.tile` and `__const.reduce.weights.1`.
pub fn source_name(object: Value) -> String {
    let name = object.name();
    let mut parts = name.split('.').filter(|part| !part.starts_with(|first: char| first.is_ascii_digit()));
    let is_literal = name.starts_with('.');
    if object.is(LLVMAlloca) || is_literal { parts.next() } else { parts.next_back() }.unwrap_or_default().into()
}

/// Gives a kernel an entry block that holds its private objects and nothing else, and returns that block's jump.
pub fn make_prologue<'m>(module: &'m Module, kernel: Value<'m>) -> Value<'m> {
    let is_object = |it: &Value| it.is(LLVMAlloca) && it.operand(0).bits().is_some();
    let (objects, body): (Vec<_>, _) = (kernel.instructions().filter(is_object).collect(), kernel.blocks()[0]);
    let prologue = module.at_end(module.split_before(body.after_phis()));
    objects.into_iter().for_each(|object| prologue.take(object));
    prologue.jump(body)
}

/// The bytes that an access touches, as a 64-bit value.
pub fn length<'m>(module: &'m Module, access: &Access<'m>) -> Value<'m> {
    let long = module.integer_type(64);
    match access.length {
        Length::Bytes(bytes) => long.integer(bytes),
        Length::Operand(length) => module.before(access.instruction).resize(length, long, false),
    }
}

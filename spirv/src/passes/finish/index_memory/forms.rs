//! Sees an index as a constant plus multiples of *atoms*: values, and products that can't be taken further apart.
//!
//! That shows which accesses lie a constant apart, and which part of an index each loop changes.

use crate::analysis::control::nest::Nest;
use crate::analysis::intrinsics::{Intrinsic, Query};
use crate::llvm::{Block, Opcode::*, TypeKind, Value, ValueKind};
use std::collections::{BTreeMap, HashMap};

/// A longer sum stays as the program wrote it.
const MOST_TERMS: usize = 8;

/// An index into [`Forms::atoms`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AtomId(usize);

/// Each atom's factor, which isn't 0.
pub type Terms = BTreeMap<AtomId, i64>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Atom<'m> {
    /// An integer, taken as signed.
    Leaf(Value<'m>),
    Sum(Terms),
    Product([AtomId; 2]),
}

#[derive(Clone, Default)]
pub struct Form {
    pub terms: Terms,
    pub constant: i64,
    /// Arithmetic that wraps makes the value differ from the form by a multiple of this times 2^32. 0 if it is exact.
    pub period: u64,
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Form {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    /// Adds a multiple of another form. `None` on an overflow.
    pub fn plus(mut self, other: &Self, factor: i64) -> Option<Self> {
        for (&atom, own) in &other.terms {
            let sum = self.terms.entry(atom).or_default();
            *sum = sum.checked_add(own.checked_mul(factor)?)?;
        }
        self.terms.retain(|_, factor| *factor != 0);
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        self.period = gcd(self.period, other.period.checked_mul(factor.unsigned_abs()).unwrap_or(other.period));
        Some(self)
    }

    fn wrapping_at(self, bits: u32) -> Self {
        Self { period: gcd(self.period, 1 << (bits - 32)), ..self }
    }
}

pub struct Forms<'a, 'm> {
    nest: &'a Nest<'m>,
    /// Each with the blocks that make its leaves.
    atoms: Vec<(Atom<'m>, Vec<Block<'m>>)>,
    ids: HashMap<Atom<'m>, AtomId>,
    known: HashMap<Value<'m>, Form>,
}

impl<'a, 'm> Forms<'a, 'm> {
    pub fn new(nest: &'a Nest<'m>) -> Self {
        Self { nest, atoms: Vec::new(), ids: HashMap::new(), known: HashMap::new() }
    }

    pub fn atom(&self, AtomId(index): AtomId) -> &Atom<'m> {
        &self.atoms[index].0
    }

    pub fn varies_in(&self, header: Block<'m>, AtomId(index): AtomId) -> bool {
        self.atoms[index].1.iter().any(|&block| self.nest.contains(header, block))
    }

    /// In how many of the loops around a block an atom changes.
    pub fn depth(&self, atom: AtomId, block: Block<'m>) -> usize {
        self.nest.loops_around(block).filter(|&header| self.varies_in(header, atom)).count()
    }

    /// The form of a value that isn't looked into.
    pub fn leaf(&mut self, value: Value<'m>) -> Form {
        Form { terms: [(self.intern(Atom::Leaf(value)), 1)].into(), ..Form::default() }
    }

    pub fn of(&mut self, value: Value<'m>) -> Form {
        if let Some(constant) = value.signed_bits() {
            return Form::constant(constant);
        }
        if let Some(form) = self.known.get(&value) {
            return form.clone();
        }
        let form = self.expand(value).filter(|form| form.terms.len() <= MOST_TERMS).unwrap_or_else(|| self.leaf(value));
        self.known.insert(value, form.clone());
        form
    }

    fn expand(&mut self, value: Value<'m>) -> Option<Form> {
        let (ValueKind::Instruction(opcode), TypeKind::Integer(bits @ (32 | 64))) = (value.kind(), value.ty().kind())
        else {
            return None;
        };
        let operand = |index| value.operand(index);
        let is_from_word = || matches!(operand(0).ty().kind(), TypeKind::Integer(32 | 64));
        let form = match opcode {
            LLVMAdd if value.operands().any(is_id_base) => return None,
            LLVMAdd => self.of(operand(0)).plus(&self.of(operand(1)), 1)?,
            LLVMSub => self.of(operand(0)).plus(&self.of(operand(1)), -1)?,
            LLVMMul => self.product(value)?,
            LLVMShl => {
                Form::default().plus(&self.of(operand(0)), 1 << operand(1).bits().filter(|&count| count < 31)?)?
            }
            LLVMOr if value.is_disjoint() => return self.of(operand(0)).plus(&self.of(operand(1)), 1),
            LLVMXor if operand(1).signed_bits() == Some(-1) => {
                return Form::constant(-1).plus(&self.of(operand(0)), -1);
            }
            LLVMSExt if is_from_word() => return Some(self.of(operand(0))),
            LLVMZExt if is_from_word() && value.extends_no_negative() => return Some(self.of(operand(0))),
            LLVMZExt | LLVMTrunc if is_from_word() => return Some(self.of(operand(0)).wrapping_at(32)),
            _ => return None,
        };
        Some(if value.has_no_signed_wrap() { form } else { form.wrapping_at(bits) })
    }

    /// Multiplies out, but keeps together the terms of a factor that change in the same loops.
    fn product(&mut self, product: Value<'m>) -> Option<Form> {
        let [a, b] = [0, 1].map(|index| self.of(product.operand(index)));
        let (period, terms_of_b) = (gcd(a.period, b.period), Form { constant: 0, ..b.clone() });
        let mut sum = Form::default().plus(&a, b.constant)?.plus(&terms_of_b, a.constant)?;
        let [parts_of_a, parts_of_b] = [a, b].map(|factor| self.parts(factor.terms, product.block()));
        for &(one, own) in &parts_of_a {
            for &(other, others) in &parts_of_b {
                let atom = self.intern(Atom::Product([one.min(other), one.max(other)]));
                sum = sum.plus(&Form { terms: [(atom, own)].into(), constant: 0, period }, others)?;
            }
        }
        sum.plus(&Form { period, ..Form::default() }, 1)
    }

    /// One multiple of an atom for each depth of loops.
    fn parts(&mut self, terms: Terms, block: Block<'m>) -> Vec<(AtomId, i64)> {
        let mut parts = BTreeMap::<usize, Terms>::new();
        terms
            .into_iter()
            .for_each(|(atom, factor)| _ = parts.entry(self.depth(atom, block)).or_default().insert(atom, factor));
        let as_one = |mut part: Terms| match part.len() {
            1 => part.pop_first().expect("there is a term"),
            _ => (self.intern(Atom::Sum(part)), 1),
        };
        parts.into_values().map(as_one).collect()
    }

    fn intern(&mut self, atom: Atom<'m>) -> AtomId {
        if let Some(&id) = self.ids.get(&atom) {
            return id;
        }
        let mut blocks = Vec::new();
        let members = match &atom {
            Atom::Leaf(value) => {
                blocks.extend(matches!(value.kind(), ValueKind::Instruction(_)).then(|| value.block()));
                Vec::new()
            }
            Atom::Sum(terms) => terms.keys().copied().collect(),
            Atom::Product(factors) => factors.to_vec(),
        };
        for &block in members.into_iter().flat_map(|AtomId(index)| &self.atoms[index].1) {
            blocks.extend((!blocks.contains(&block)).then_some(block));
        }
        self.ids.insert(atom.clone(), AtomId(self.atoms.len()));
        self.atoms.push((atom, blocks));
        AtomId(self.atoms.len() - 1)
    }
}

/// An id is a base plus the dispatch's own. The two never appear apart, so their sum is one atom.
fn is_id_base(value: Value) -> bool {
    let call = if value.is(LLVMZExt) || value.is(LLVMTrunc) { value.operand(0) } else { value };
    matches!(Intrinsic::of(call), Some(Intrinsic::Launch(Query::GlobalIdBase | Query::GroupIdBase)))
}

//! Writes the 32-bit code of indices, with as little of it in loops as can be.
//!
//! An index is an earlier one plus their difference where that is cheaper. Otherwise each of its terms is added outside
//! the loops that don't change it. One that grows by the same amount in each iteration becomes a phi of its own.

use super::forms::{Atom, AtomId, Form, Forms, Terms};
use crate::analysis::control::nest::Nest;
use crate::llvm::{Block, Inserter, Module, Opcode::*, Value};
use std::collections::HashMap;

/// An index is compared with this many earlier ones.
const LOOKBACK: usize = 32;

pub struct Indices<'a, 'm> {
    module: &'m Module<'m>,
    nest: &'a Nest<'m>,
    pub forms: Forms<'a, 'm>,
    /// The indices that each block has made so far.
    made: HashMap<Block<'m>, Vec<(Terms, Value<'m>)>>,
}

/// Where code is wanted, and the values that stand in for some of its leaves there.
struct Site<'a, 'm> {
    before: Value<'m>,
    stand_ins: &'a HashMap<Value<'m>, Value<'m>>,
}

impl<'a, 'm> Indices<'a, 'm> {
    pub fn new(module: &'m Module<'m>, nest: &'a Nest<'m>) -> Self {
        Self { module, nest, forms: Forms::new(nest), made: HashMap::new() }
    }

    /// The sum of the terms. Within a block, calls must come in the order of their instructions.
    pub fn index(&mut self, terms: &Terms, before: Value<'m>) -> Value<'m> {
        let (block, site) = (before.block(), Site { before, stand_ins: &HashMap::new() });
        let index = match self.nearest(terms, block) {
            Some((earlier, difference)) if difference.is_empty() => return earlier,
            Some((earlier, difference)) => self.add(earlier, self.sum(&difference, &site), before),
            None => self.stepped(terms, block).unwrap_or_else(|| self.sum(terms, &site)),
        };
        self.made.entry(block).or_default().push((terms.clone(), index));
        index
    }

    /// The sum of a form, at any place.
    pub fn whole(&self, form: &Form, before: Value<'m>) -> Value<'m> {
        let terms = self.sum(&form.terms, &Site { before, stand_ins: &HashMap::new() });
        self.add(terms, self.module.word(form.constant as u32), before)
    }

    /// An inserter ahead of an instruction, and outside the loops around it in which none of the operands changes.
    pub fn hoisted(&self, operands: &[Value<'m>], before: Value<'m>) -> Inserter<'m> {
        let is_steady = |&header: &Block<'m>| operands.iter().all(|&operand| !self.nest.varies_in(header, operand));
        let left = self.nest.loops_around(before.block()).take_while(is_steady);
        self.module
            .before(left.filter_map(|header| self.nest.preheader(header)).last().map_or(before, Block::terminator))
    }

    /// The earlier index of the same iteration from which this one is cheapest to make, and what it lacks.
    fn nearest(&self, terms: &Terms, block: Block<'m>) -> Option<(Value<'m>, Terms)> {
        let header = self.nest.innermost(block);
        let blocks = self.nest.dominators(block).take(LOOKBACK).filter(|&it| self.nest.innermost(it) == header);
        let earlier = blocks.filter_map(|it| self.made.get(&it)).flat_map(|made| made.iter().rev()).take(LOOKBACK);
        let as_form = |terms: &Terms| Form { terms: terms.clone(), ..Form::default() };
        let differences =
            earlier.filter_map(|(known, index)| Some((*index, as_form(terms).plus(&as_form(known), -1)?.terms)));
        let pays =
            |difference: &Terms| match header.filter(|&it| terms.keys().any(|&atom| self.forms.varies_in(it, atom))) {
                Some(header) => difference.keys().all(|&atom| !self.forms.varies_in(header, atom)),
                None => difference.is_empty() || self.cost(difference) + 1 < self.cost(terms),
            };
        differences.filter(|(_, difference)| pays(difference)).min_by_key(|(_, difference)| self.cost(difference))
    }

    /// The instructions that it takes to add the terms to something.
    fn cost(&self, terms: &Terms) -> usize {
        let is_product = |atom| matches!(self.forms.atom(atom), Atom::Product(_));
        terms
            .iter()
            .map(|(&atom, factor)| 1 + usize::from(factor.unsigned_abs() != 1) + usize::from(is_product(atom)))
            .sum()
    }

    /// A new phi for the sum, where it takes a multiplication in a loop and grows steadily.
    fn stepped(&mut self, terms: &Terms, block: Block<'m>) -> Option<Value<'m>> {
        let header =
            self.nest.loops_around(block).find(|&it| terms.keys().any(|&atom| self.forms.varies_in(it, atom)))?;
        let varying: Terms =
            terms.clone().into_iter().filter(|&(atom, _)| self.forms.varies_in(header, atom)).collect();
        let preheader = self.nest.preheader(header).filter(|_| self.cost(&varying) > 1)?;
        let before = preheader.terminator();
        let step = self.step_of_sum(&varying, header, before)?;
        let stand_ins = header.phis().map(|phi| (phi, phi.value_from(preheader))).collect();
        let start = self.sum(terms, &Site { before, stand_ins: &stand_ins });

        let edges = header.phis().next()?.incoming();
        let index = self.module.before(header.after_phis()).phi(start.ty());
        for (from, _) in edges {
            let next = || self.module.before(from.terminator()).add(index, step);
            index.add_incoming(from, if from == preheader { start } else { next() });
        }
        Some(index)
    }

    fn step_of_sum(&mut self, terms: &Terms, header: Block<'m>, before: Value<'m>) -> Option<Value<'m>> {
        terms.iter().try_fold(self.module.word(0), |sum, (&atom, &factor)| {
            let step = self.step(atom, header, before)?;
            Some(self.add(sum, self.multiply(step, self.module.word(factor as u32), before), before))
        })
    }

    /// By how much an atom grows in each iteration of a loop, if that is always the same.
    fn step(&mut self, atom: AtomId, header: Block<'m>, before: Value<'m>) -> Option<Value<'m>> {
        match self.forms.atom(atom).clone() {
            _ if !self.forms.varies_in(header, atom) => Some(self.module.word(0)),
            Atom::Leaf(phi) => {
                let incoming = (phi.is(LLVMPHI) && phi.block() == header).then(|| phi.incoming())?;
                let mut latches = incoming.into_iter().filter(|&(from, _)| self.nest.contains(header, from));
                let (Some((_, next)), None) = (latches.next(), latches.next()) else { return None };
                let step = self.forms.of(next).plus(&self.forms.leaf(phi), -1)?;
                step.terms.keys().all(|&atom| !self.forms.varies_in(header, atom)).then(|| self.whole(&step, before))
            }
            Atom::Sum(terms) => self.step_of_sum(&terms, header, before),
            Atom::Product([a, b]) => {
                let (varying, steady) = if self.forms.varies_in(header, a) { (a, b) } else { (b, a) };
                let step = (!self.forms.varies_in(header, steady)).then(|| self.step(varying, header, before))??;
                Some(self.multiply(step, self.value(steady, &Site { before, stand_ins: &HashMap::new() }), before))
            }
        }
    }

    fn sum(&self, terms: &Terms, site: &Site<'_, 'm>) -> Value<'m> {
        let mut ordered: Vec<_> = terms.iter().collect();
        ordered.sort_by_key(|&(&atom, &factor)| (self.forms.depth(atom, site.before.block()), factor < 0));
        ordered.into_iter().fold(self.module.word(0), |sum, (&atom, &factor)| {
            let size = self.module.word(factor.unsigned_abs() as u32);
            let term = self.multiply(self.value(atom, site), size, site.before);
            match factor < 0 {
                true => self.hoisted(&[sum, term], site.before).integer_operation(LLVMSub, sum, term),
                false => self.add(sum, term, site.before),
            }
        })
    }

    fn value(&self, atom: AtomId, site: &Site<'_, 'm>) -> Value<'m> {
        match self.forms.atom(atom) {
            Atom::Leaf(leaf) => {
                let leaf = *site.stand_ins.get(leaf).unwrap_or(leaf);
                self.hoisted(&[leaf], site.before).resize(leaf, self.module.integer_type(32), true)
            }
            Atom::Sum(terms) => self.sum(terms, site),
            &Atom::Product([a, b]) => self.multiply(self.value(a, site), self.value(b, site), site.before),
        }
    }

    fn add(&self, a: Value<'m>, b: Value<'m>, before: Value<'m>) -> Value<'m> {
        match (a.bits(), b.bits()) {
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.hoisted(&[a, b], before).add(a, b),
        }
    }

    fn multiply(&self, a: Value<'m>, b: Value<'m>, before: Value<'m>) -> Value<'m> {
        if b.bits() == Some(1) { a } else { self.hoisted(&[a, b], before).multiply(a, b) }
    }
}

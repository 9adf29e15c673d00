//! Makes kernels count their accesses and operations by source line, as `vulcl_interface::counters` describes.
//!
//! All that a block does is known, so most counters only say how often a block ran. They stay in registers until the
//! work-item ends.

use crate::error::Result;
use crate::llvm::{Block, Module, Opcode::LLVMRet, Space, Value};
use crate::passes::Build;
use crate::passes::common::instruments::{self, BRANCH_MARK, OPERATION_MARK, SharedAccess, is_call_of};
use crate::passes::common::legend::location;
use crate::passes::common::llvm_passes;
use crate::passes::common::origin::make_prologue;
use std::collections::HashMap;
use vulcl_interface::counters::{Legend, Probe, Quantity, Quantity::*, Tally};
use vulcl_interface::guard::Action;

/// Each takes a register throughout the kernel.
const MOST_PROBES: usize = 256;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    llvm_passes::inline(module, "mem2reg")?;
    instruments::expose_pointers(module)?;
    for kernel in module.kernels() {
        build.legends.of(kernel).legend.counters = Some(instrument(module, kernel).into());
    }
    [OPERATION_MARK, BRANCH_MARK].into_iter().for_each(|name| instruments::drop_marks(module, name));
    instruments::finish(module, build.target)
}

struct Counting<'m> {
    module: &'m Module<'m>,
    prologue_end: Value<'m>,
    legend: Legend,
    counters: Vec<Value<'m>>,
    probes: Vec<Value<'m>>,
    of_blocks: HashMap<Block<'m>, usize>,
}

fn instrument<'m>(module: &'m Module, kernel: Value<'m>) -> Legend {
    let (prologue_end, (legend, counters, probes, of_blocks)) = (make_prologue(module, kernel), Default::default());
    let mut counting = Counting { module, prologue_end, legend, counters, probes, of_blocks };
    instruments::shared_accesses(module, kernel).iter().for_each(|access| counting.access(access));
    for mark in kernel.instructions().collect::<Vec<_>>() {
        if is_call_of(mark, OPERATION_MARK) {
            let amounts = [Flops, DoubleFlops, Functions].into_iter().zip(mark.arguments());
            amounts.for_each(|(quantity, amount)| counting.tally(mark, quantity, amount));
        } else if is_call_of(mark, BRANCH_MARK) && mark.operand(0).bits().is_none() {
            counting.tally(mark, Branches, module.word(1));
            counting.probe(mark, Probe::Branch, "branch", mark.operand(0));
        }
    }
    kernel.instructions().filter(|it| it.is(LLVMRet)).for_each(|end| counting.publish(end));
    Legend { counters: counting.counters.len(), ..counting.legend }
}

impl<'m> Counting<'m> {
    fn access(&mut self, shared: &SharedAccess<'m>) {
        let (instruction, action, one) = (shared.access.instruction, shared.access.action, self.module.word(1));
        let Some([address, bytes]) = shared.within(self.module, Space::Global) else {
            return self.tally(instruction, LocalAccesses, one);
        };
        let quantities = [
            (BytesRead, bytes, action != Action::Write),
            (BytesWritten, bytes, action != Action::Read),
            (Accesses, one, true),
            (Atomics, one, action == Action::Atomic),
        ];
        for (quantity, amount, _) in quantities.into_iter().filter(|it| it.2) {
            self.tally(instruction, quantity, amount);
        }
        if let Some(bytes) = bytes.bits() {
            let probe = Probe::Access { writes: action != Action::Read, bytes: bytes as u32 };
            self.probe(instruction, probe, "address", address);
        }
    }

    fn tally(&mut self, instruction: Value<'m>, quantity: Quantity, amount: Value<'m>) {
        let (counter, amount) = match (amount.bits(), self.of_blocks.get(&instruction.block())) {
            (Some(0), _) => return,
            (Some(amount), Some(&counter)) => (counter, amount),
            (Some(amount), None) => {
                let counter = self.add_counter(instruction, self.module.word(1));
                (*self.of_blocks.entry(instruction.block()).or_insert(counter), amount)
            }
            (None, _) => (self.add_counter(instruction, amount), 1),
        };
        self.legend.tallies.push(Tally { counter, location: location(instruction), quantity, amount });
    }

    /// A new counter, which grows by `step` before the instruction.
    fn add_counter(&mut self, instruction: Value<'m>, step: Value<'m>) -> usize {
        let (counter, at, word) = (self.variable(), self.module.before(instruction), self.module.integer_type(32));
        at.store(at.add(at.load(word, counter), at.resize(step, word, false)), counter);
        self.counters.push(counter);
        self.counters.len() - 1
    }

    fn probe(&mut self, instruction: Value<'m>, probe: Probe, function: &str, observed: Value<'m>) {
        if self.probes.len() < MOST_PROBES {
            let variable = self.variable();
            self.call(instruction, function, &[variable, observed]);
            self.probes.push(variable);
            self.legend.probes.push((location(instruction), probe));
        }
    }

    fn variable(&self) -> Value<'m> {
        let prologue = self.module.before(self.prologue_end);
        let variable = prologue.allocate(self.module.integer_type(32));
        prologue.store(self.module.word(0), variable);
        variable
    }

    fn publish(&self, end: Value<'m>) {
        let (at, word) = (self.module.before(end), self.module.integer_type(32));
        let [counters, probes] = [&self.counters, &self.probes].map(|all| self.module.word(all.len() as u32));
        for (&counter, index) in self.counters.iter().zip(0..) {
            self.call(end, "total", &[self.module.word(index), counters, at.load(word, counter)]);
        }
        let place = at.call("__vulcl_count_place", word, &[counters, probes]);
        for (&probe, index) in self.probes.iter().zip(0..) {
            self.call(end, "probe", &[place, self.module.word(index), at.load(word, probe)]);
        }
    }

    fn call(&self, before: Value<'m>, name: &str, arguments: &[Value<'m>]) {
        self.module.before(before).call(&format!("__vulcl_count_{name}"), self.module.void_type(), arguments);
    }
}

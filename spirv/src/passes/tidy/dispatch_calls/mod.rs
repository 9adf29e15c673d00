//! Replaces the markers of shared calls with jumps through a dispatch loop.
//!
//! A *body* is the kernel's own code or its copy of a shared function, and is cut into *segments* at calls and
//! barriers. Each segment gets a number, and a work-item's `place` is the number of the one that it runs next:
//!
//! ```text
//! loop {
//!     while (place < WAITS) switch (place) { each segment, which ends by setting `place` }
//!     if (place == ENDED) return;
//!     barrier(); place -= WAITS;
//! }
//! ```
//!
//! Work-items take different numbers of iterations to reach a barrier, so the only one left is behind the inner loop.
//!
//! Sub-group operations need the lanes that part at a branch to meet again where it ends. So where a kernel has any,
//! only the lanes with the lowest place run. Callees have lower numbers than their callers, and a body's numbers are in
//! the order of its code, so that is the order in which the inlined kernel would run.

mod fold;
mod search;
mod segments;
mod slots;

use crate::analysis::effects::joint_flags;
use crate::analysis::intrinsics::{Body, Effect, Intrinsic, Marker, SUBGROUP_UNSIGNED_MIN};
use crate::error::Result;
use crate::llvm::{Block, Inserter, IntPredicate::*, Module, Opcode, Value};
use crate::passes::Build;
use crate::passes::common::{markers, optimiser};
use fold::Folded;
use search::Way;
use segments::Segments;
use slots::{Slot, Slots};
use std::collections::{BTreeMap, HashMap, HashSet};

/// Added to the place that follows a barrier, while a work-item waits there.
const WAITS: u32 = 1 << 30;
const ENDED: u32 = u32::MAX;

/// Folding adds table look-ups at run time. So segments are folded only where there are more than this many, and more
/// than one for each [`SEGMENT_BUDGET`] instructions of the target's budget.
const FEW_SEGMENTS: usize = 16;
const SEGMENT_BUDGET: usize = 40;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    if !module.kernels().any(markers::is_gathered) {
        return Ok(());
    }
    module.run_function_passes("loop-simplify", |it| it.is_kernel() && markers::is_gathered(it))?;
    for kernel in module.kernels().filter(|&kernel| markers::is_gathered(kernel)) {
        if let Some(block) = kernel.blocks().into_iter().find(|block| !block.ends_plainly()) {
            return Err(crate::error::error!("a computed goto isn't part of OpenCL C").at(block.terminator()));
        }
        // LLVM would turn the variables that segments share back into a web of phis.
        optimiser::exempt(kernel);
        Dispatch::build(module, kernel, FEW_SEGMENTS.max(build.target.inline_budget as usize / SEGMENT_BUDGET));
    }
    markers::retire_all(module);
    module.remove_unreachable_blocks();
    module.run_passes("function(dce),globaldce")?;
    Ok(module.verify().map_err(|why| format!("the shared calls are malformed: {why}"))?)
}

/// What a kernel's markers say. Each call, return and barrier is at the end of its block, before a plain jump.
#[derive(Default)]
struct Outline<'m> {
    starts: BTreeMap<Body, Block<'m>>,
    /// Each body's parameters that are used, with their indices.
    parameters: HashMap<Body, Vec<(usize, Value<'m>)>>,
    /// The call, return or barrier of each block that has one.
    ends: HashMap<Block<'m>, Value<'m>>,
    barriers: Vec<Value<'m>>,
    has_subgroup_operations: bool,
}

impl<'m> Outline<'m> {
    fn of(module: &'m Module, kernel: Value<'m>) -> Self {
        let (mut outline, mut enters) = (Self::default(), Vec::new());
        for instruction in kernel.instructions().collect::<Vec<_>>() {
            let needs_other_lanes = |it: Intrinsic| it.sees_subgroups() && it.effect() == Effect::Synchronises;
            outline.has_subgroup_operations |= Intrinsic::of(instruction).is_some_and(needs_other_lanes);
            let is_barrier = Intrinsic::Barrier.is_called_by(instruction);
            outline.barriers.extend(is_barrier.then_some(instruction));
            let marker = Marker::of(instruction);
            match marker {
                Some(Marker::Enter(body)) => enters.push((body, instruction)),
                Some(Marker::Parameter(body, index)) if instruction.is_used() => {
                    outline.parameters.entry(body).or_default().push((index, instruction))
                }
                _ if is_barrier || matches!(marker, Some(Marker::Call(_) | Marker::Return(_))) => {
                    let next = instruction.next();
                    module.at_end(module.split_before(next)).jump(next.block());
                    outline.ends.insert(instruction.block(), instruction);
                }
                _ => {}
            }
        }
        Self { starts: enters.into_iter().map(|(body, enter)| (body, enter.block())).collect(), ..outline }
    }

    fn callees(&self, body: &Segments<'m>) -> impl Iterator<Item = Body> {
        let markers = body.blocks.iter().filter_map(|block| Marker::of(*self.ends.get(block)?));
        markers.filter_map(|marker| if let Marker::Call(callee) = marker { Some(callee) } else { None })
    }

    /// The bodies that can still be reached, callees first, so the kernel's own is last.
    fn bodies(&self) -> Vec<(Body, Segments<'m>)> {
        let is_return = |block: &Block<'m>| matches!(Marker::of(self.ends[block]), Some(Marker::Return(_)));
        let (returns, pauses): (HashSet<_>, HashSet<_>) = self.ends.keys().copied().partition(is_return);
        let (mut bodies, mut called) = (Vec::new(), HashSet::new());
        for (&body, &start) in &self.starts {
            if bodies.is_empty() || called.contains(&body) {
                let segments = Segments::new(start, &pauses, &returns);
                called.extend(self.callees(&segments));
                bodies.push((body, segments));
            }
        }
        bodies.reverse();
        bodies
    }
}

struct Dispatch<'m> {
    module: &'m Module<'m>,
    kernel: Value<'m>,
    outline: Outline<'m>,
    slots: Slots<'m>,
    place: Slot<'m>,
    /// The number of the segment that each block starts.
    places: HashMap<Block<'m>, u32>,
    /// Where every segment ends.
    latch: Block<'m>,
}

impl<'m> Dispatch<'m> {
    fn build(module: &'m Module, kernel: Value<'m>, most_unfolded: usize) {
        let outline = Outline::of(module, kernel);
        let bodies = outline.bodies();
        let starts: Vec<_> = bodies.iter().flat_map(|(_, segments)| segments.starts()).collect();
        let [top, latch] = [(); 2].map(|()| module.add_block(kernel));
        // This makes the entry's switch among the bodies unreachable.
        let prologue_end = module.at_end(module.split_before(kernel.entry().terminator())).jump(top);
        let folds = starts.len() > most_unfolded;
        let slots = Slots::new(module, prologue_end, folds);
        let (place, places) = (slots.fresh(module.integer_type(32)), starts.iter().copied().zip(0..).collect());
        let mut dispatch = Self { module, kernel, outline, slots, place, places, latch };

        let own = &bodies[bodies.len() - 1].1;
        place.set(&module.before(prologue_end), module.word(dispatch.places[&own.blocks[0]]));
        let (mut heights, mut code) = (HashMap::new(), vec![Vec::new(); starts.len()]);
        for (body, segments) in &bodies {
            let height = dispatch.outline.callees(segments).map(|callee| heights[&callee] + 1).max().unwrap_or(0);
            heights.insert(*body, height);
            let exits = dispatch.link(*body, segments);
            dispatch.slots.carry(segments, &exits, height);
            for (block, &entry) in segments.blocks.iter().zip(&segments.entries) {
                let blocks = [block].into_iter().chain(exits.get(block).into_iter().flatten());
                code[dispatch.places[&segments.blocks[entry]] as usize].extend(blocks);
            }
        }
        let weights = dispatch.weights(&bodies);
        let (runs, place) = dispatch.add_loops(top);
        dispatch.outline.barriers.iter().for_each(|&barrier| markers::retire(module, barrier));
        dispatch.choose(runs, place, &code, &weights, folds);
    }

    /// For each place, a guess at how often it runs: once for each call of its body.
    fn weights(&self, bodies: &[(Body, Segments<'m>)]) -> Vec<usize> {
        let mut calls = HashMap::<_, usize>::new();
        bodies.iter().flat_map(|(_, it)| self.outline.callees(it)).for_each(|it| *calls.entry(it).or_default() += 1);
        let weight = |body| calls.get(body).copied().unwrap_or(1);
        bodies
            .iter()
            .flat_map(|(body, segments)| std::iter::repeat_n(weight(body), segments.starts().count()))
            .collect()
    }

    /// Adds the two loops. Returns the empty block that is to choose the next segment, and the value of `place` there.
    fn add_loops(&self, top: Block<'m>) -> (Block<'m>, Value<'m>) {
        let (module, word) = (self.module, self.module.integer_type(32));
        let [head, runs, stopped, exit] = [(); 4].map(|()| module.add_block(self.kernel));
        [top, self.latch].into_iter().for_each(|block| _ = module.at_end(block).jump(head));
        module.at_end(exit).leave();

        let at = module.at_end(head);
        let place = self.place.get(&at);
        let lowest = match self.outline.has_subgroup_operations {
            true => at.call(SUBGROUP_UNSIGNED_MIN, word, &[place]),
            false => place,
        };
        let continues = if lowest == place { runs } else { module.add_block(self.kernel) };
        at.branch(at.compare(LLVMIntULT, lowest, self.module.word(WAITS)), continues, stopped);
        if lowest != place {
            let at = module.at_end(continues);
            at.branch(at.compare(LLVMIntEQ, place, lowest), runs, self.latch);
        }
        self.wait_or_leave(stopped, top, exit);
        (runs, place)
    }

    fn wait_or_leave(&self, stopped: Block<'m>, top: Block<'m>, exit: Block<'m>) {
        let (at, barriers) = (self.module.at_end(stopped), &self.outline.barriers);
        if barriers.is_empty() {
            at.jump(exit);
            return;
        }
        let (waits, place) = (self.module.add_block(self.kernel), self.place.get(&at));
        at.branch(at.compare(LLVMIntEQ, place, self.module.word(ENDED)), exit, waits);
        let at = self.module.at_end(waits);
        at.copy(barriers[0], |operand| operand).set_operand(0, self.module.word(joint_flags(barriers)));
        self.place.set(&at, at.add(place, self.module.word(WAITS.wrapping_neg())));
        at.jump(top);
    }

    /// Goes on from `runs` to the segment of `place`. `code` has the blocks of each.
    fn choose(&self, runs: Block<'m>, place: Value<'m>, code: &[Vec<Block<'m>>], weights: &[usize], folds: bool) {
        let at = self.module.at_end(runs);
        let Some(folded) = folds.then(|| Folded::new(code)).filter(|folded| folded.starts.len() < code.len()) else {
            let way = |((first, blocks), &weight): ((_, &Vec<_>), _)| Way { first, start: blocks[0], weight };
            let ways: Vec<_> = (0..).zip(code).zip(weights).map(way).collect();
            at.jump(search::add(self.module, self.kernel, place, &ways));
            return;
        };
        let numbers = self.module.table(&folded.numbers.iter().map(|&it| self.module.word(it)).collect::<Vec<_>>());
        let number = at.load(place.ty(), at.element(place.ty(), numbers, place));
        folded.look_up(self.module, number);
        let mut ways: Vec<_> = folded.starts.iter().map(|&(first, start)| Way { first, start, weight: 0 }).collect();
        for (&number, weight) in folded.numbers.iter().zip(weights) {
            ways[folded.starts.partition_point(|&(first, _)| first <= number) - 1].weight += weight;
        }
        at.jump(search::add(self.module, self.kernel, number, &ways));
    }

    /// The slots of a call: the one for the place to return to, and those of the parameters that are used.
    fn call_slots(&mut self, body: Body) -> (Slot<'m>, Vec<(usize, Value<'m>, Slot<'m>)>) {
        let parameters = self.outline.parameters.get(&body).map_or(&[][..], Vec::as_slice);
        let types = parameters.iter().map(|(_, parameter)| parameter.ty());
        let slots = self.slots.passing([self.module.integer_type(32)].into_iter().chain(types));
        (slots[0], parameters.iter().zip(&slots[1..]).map(|(&(index, it), &slot)| (index, it, slot)).collect())
    }

    /// Sends every way out of a body's segments to the latch. Gives the blocks that were added on those ways.
    fn link(&mut self, body: Body, segments: &Segments<'m>) -> HashMap<Block<'m>, Vec<Block<'m>>> {
        let (module, (caller, parameters)) = (self.module, self.call_slots(body));
        let at = module.before(segments.blocks[0].after_phis());
        parameters.into_iter().for_each(|(_, parameter, slot)| parameter.replace_uses(slot.get(&at)));
        let returns =
            |block| self.outline.ends.get(block).is_some_and(|&it| Marker::of(it) == Some(Marker::Return(body)));
        let caller = segments.blocks.iter().any(returns).then(|| caller.get(&at));

        // For each edge that leads to a segment, the instruction before which its phis' values are passed.
        let (mut edges, mut exits) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for &block in &segments.blocks {
            let end = block.terminator();
            if let Some(&pause) = self.outline.ends.get(&block) {
                let place = self.pause(&module.before(end), pause, block.successors()[0], caller);
                self.place.set(&module.before(end), place);
                end.set_successor(0, self.latch);
                continue;
            }
            if end.is(Opcode::LLVMRet) {
                module.discard(self.kernel, [end]);
                self.place.set(&module.at_end(block), self.module.word(ENDED));
                module.at_end(block).jump(self.latch);
            }
            for (index, next) in block.successors().into_iter().enumerate() {
                let Some(&place) = self.places.get(&next) else { continue };
                let jump = *edges.entry((block, next)).or_insert_with(|| {
                    let exit = module.add_block(self.kernel);
                    exits.entry(block).or_default().push(exit);
                    self.place.set(&module.at_end(exit), self.module.word(place));
                    module.at_end(exit).jump(self.latch)
                });
                end.set_successor(index, jump.block());
            }
        }
        segments.starts().for_each(|start| self.pass_phis(start, &edges));
        exits
    }

    /// Stores the arguments of a call or the result of a return, and gives the next place. `next` is the block after
    /// the call, return or barrier.
    fn pause(&mut self, at: &Inserter<'m>, pause: Value<'m>, next: Block<'m>, caller: Option<Value<'m>>) -> Value<'m> {
        match Marker::of(pause) {
            Some(Marker::Call(callee)) => {
                let (caller, parameters) = self.call_slots(callee);
                caller.set(at, self.module.word(self.places[&next]));
                parameters.into_iter().for_each(|(index, _, slot)| slot.set(at, pause.operand(index)));
                if pause.is_used() {
                    pause.replace_uses(self.slots.passing([pause.ty()])[0].get(&self.module.before(next.after_phis())));
                }
                self.module.word(self.places[&self.outline.starts[&callee]])
            }
            Some(_) => {
                pause.arguments().into_iter().for_each(|result| self.slots.passing([result.ty()])[0].set(at, result));
                caller.expect("the body returns")
            }
            None => self.module.word(WAITS + self.places[&next]),
        }
    }

    fn pass_phis(&mut self, start: Block<'m>, edges: &HashMap<(Block<'m>, Block<'m>), Value<'m>>) {
        let (module, phis, first) = (self.module, start.phis().collect::<Vec<_>>(), start.after_phis());
        for (&phi, slot) in phis.iter().zip(self.slots.passing(phis.iter().map(|phi| phi.ty()))) {
            for (from, value) in phi.incoming() {
                edges.get(&(from, start)).into_iter().for_each(|&jump| slot.set(&module.before(jump), value));
            }
            phi.replace_uses(slot.get(&module.before(first)));
        }
        module.discard(self.kernel, phis);
    }
}

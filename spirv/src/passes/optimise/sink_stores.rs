//! Moves a store out of a loop that makes it only in some iterations, as in `if (x < least[i]) least[i] = x`.
//!
//! LLVM keeps the value in a register but leaves the store, since it may not add one that the work-item wouldn't have
//! made. Here a flag says whether it would have, and the store after the loop depends on that.

use crate::analysis::accesses::accesses;
use crate::analysis::aliases::Aliases;
use crate::analysis::control::nest::Nest;
use crate::analysis::effects::{Effect, effect};
use crate::error::Result;
use crate::llvm::{Block, Module, Opcode, Value};
use crate::passes::Build;
use crate::passes::common::optimiser;
use std::collections::HashSet;

/// Each takes two registers all through its loop.
const MOST_STORES: usize = 4;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    optimiser::run(module, "loop-simplify", |_| true)?;
    let mut changed = HashSet::new();
    for kernel in optimiser::kernels(module) {
        let mut aliases = optimiser::aliases(kernel, build.assumptions.facts);
        for _ in 0..MOST_STORES {
            let nest = Nest::of(kernel);
            let Some((header, store)) = find(module, kernel, &nest, &mut aliases) else { break };
            sink(module, &nest, header, store);
            changed.insert(kernel.name().into_owned());
        }
    }
    module.remove_unreachable_blocks();
    optimiser::run(module, "mem2reg", |kernel| changed.contains(&*kernel.name()))?;
    optimiser::run(module, "simplifycfg", |_| true)
}

/// A store to one place all through a loop, and the outermost loop in which nothing else may touch that place.
fn find<'m>(
    module: &'m Module,
    kernel: Value<'m>,
    nest: &Nest<'m>,
    aliases: &mut Aliases<'m>,
) -> Option<(Block<'m>, Value<'m>)> {
    let is_fixed_store = |header, it: Value<'m>| {
        it.is(Opcode::LLVMStore) && !it.operand(1).is(Opcode::LLVMAlloca) && !nest.varies_in(header, it.operand(1))
    };
    let stores = nest.blocks().flat_map(Block::instructions);
    let mut stores = stores.filter(|&it| nest.innermost(it.block()).is_some_and(|header| is_fixed_store(header, it)));
    let accesses = accesses(kernel, module.layout());
    stores.find_map(|store| {
        let classes = aliases.classes(store.operand(1));
        let is_free = |&header: &Block<'m>| {
            let mut code = nest.blocks().filter(|&block| nest.contains(header, block)).flat_map(Block::instructions);
            let mut others =
                accesses.iter().filter(|it| it.instruction != store && nest.varies_in(header, it.instruction));
            is_fixed_store(header, store)
                && nest.preheader(header).is_some()
                && code.all(is_simple)
                && others.all(|other| aliases.classes(other.pointer) & classes == 0)
        };
        Some((nest.loops_around(store.block()).take_while(is_free).last()?, store))
    })
}

fn is_simple(instruction: Value) -> bool {
    match effect(instruction) {
        Some(Effect::Writes(_)) => instruction.is(Opcode::LLVMStore),
        effect => effect.is_some(),
    }
}

fn sink<'m>(module: &'m Module, nest: &Nest<'m>, header: Block<'m>, store: Value<'m>) {
    let (kernel, value, flag) = (header.function(), store.operand(0), module.integer_type(1));
    let [latest, is_owed] = [value.ty(), flag].map(|ty| module.before(kernel.entry().after_phis()).allocate(ty));
    let start = module.before(nest.preheader(header).expect("the loop has one").terminator());
    start.store(value.ty().zero(), latest);
    start.store(flag.integer(0), is_owed);
    module.before(store).store(value, latest);
    module.before(store).store(flag.integer(1), is_owed);

    let next = nest.blocks().filter(|&block| nest.contains(header, block)).flat_map(Block::successors);
    let mut seen = HashSet::new();
    for exit in next.filter(|&block| !nest.contains(header, block) && seen.insert(block)).collect::<Vec<_>>() {
        let (test, storing) = (module.split_before(exit.after_phis()), module.add_block(kernel));
        module.at_end(test).branch(module.at_end(test).load(flag, is_owed), storing, exit);
        let code = module.at_end(storing);
        let latest = code.load(value.ty(), latest);
        code.copy(store, |operand| operand).set_operand(0, latest);
        code.jump(exit);
    }
    module.discard(kernel, [store]);
}

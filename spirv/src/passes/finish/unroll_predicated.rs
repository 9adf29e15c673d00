//! Unrolls short loops with a predicate for each iteration, and puts the loads of all the iterations first.
//!
//! Iterations past the last are switched off, so the loop needs no trip count and leaves no remainder. That suits what
//! Vulkan drivers unroll badly or not at all: strides that are known only at run time, and trip counts that differ from
//! one work-item to the next.

use crate::analysis::control::loops::Loop;
use crate::analysis::effects::is_buffer_load;
use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::passes::Build;
use crate::passes::common::interleave::{Interleaver, Replica};

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    // In loop-closed form, the code after a loop sees the loop's values only through the phis of its exit.
    module.run_function_passes("lcssa", may_gain)?;
    for kernel in module.kernels() {
        for found in kernel.blocks().into_iter().filter_map(Loop::of).filter(|found| !found.is_regular()) {
            if let Some(iterations) = found.unroll_factor(module, build.target.tuning) {
                unroll(module, kernel, &found, iterations);
            }
        }
    }
    module.remove_unreachable_blocks();
    Ok(module.run_passes("function(dce)")?)
}

fn may_gain(kernel: Value) -> bool {
    kernel.blocks().into_iter().filter_map(Loop::of).any(|found| found.early.into_iter().any(is_buffer_load))
}

fn unroll<'m>(module: &'m Module<'m>, kernel: Value<'m>, found: &Loop<'m>, iterations: usize) {
    let Loop { block, exit, .. } = *found;
    let head = module.add_block(kernel);
    let mut writer = Interleaver { module, kernel, block: head };
    let phis: Vec<_> = block.phis().map(|phi| (phi, writer.end().phi(phi.ty()))).collect();
    let next_value = |iteration: &Replica<'m>, phi: Value<'m>| (phi, iteration.get(phi.value_from(block)));

    let (mut replicas, mut next) = (Vec::new(), Replica { values: phis.iter().copied().collect(), predicate: None });
    for _ in 0..iterations {
        writer.write(&found.counting, std::slice::from_mut(&mut next));
        let predicate = Some(writer.and(next.predicate, next.get(found.condition), found.continues));
        let values = found.counters.iter().map(|&phi| next_value(&next, phi)).collect();
        replicas.push(std::mem::replace(&mut next, Replica { values, predicate }));
    }
    writer.write(&found.early, &mut replicas);
    for iteration in 0..iterations {
        if let ([.., last], [this, ..]) = replicas.split_at_mut(iteration) {
            this.values.extend(found.carried.iter().map(|&phi| next_value(last, phi)));
        }
        writer.write(&found.late, &mut replicas[iteration..=iteration]);
    }

    // What follows the loop sees its values only through these phis, and must get those of the last iteration that ran.
    for phi in exit.phis() {
        let value = phi.value_from(block);
        let latest = |earlier, iteration: &Replica<'m>| match iteration.predicate {
            Some(predicate) if iteration.get(value) != earlier => {
                writer.end().select(predicate, iteration.get(value), earlier)
            }
            _ => earlier,
        };
        phi.add_incoming(writer.block, replicas.iter().fold(replicas[0].get(value), latest));
    }
    for &(phi, new) in &phis {
        let entries = phi.incoming().into_iter().filter(|&(from, _)| from != block);
        entries.for_each(|(from, value)| new.add_incoming(from, value));
        new.add_incoming(writer.block, next_value(&replicas[iterations - 1], phi).1);
    }
    writer.end().branch(next.predicate.expect("a later iteration may be off"), head, exit);
    // The old block's jump to itself is diverted too, and goes when the block does.
    block.divert(head);
    phis.iter().for_each(|&(phi, new)| new.add_incoming(block, phi));
}

//! The binary search for the segment that runs next.
//!
//! Each comparison halves the weight that is left, and not the count. So a function that is called from hundreds of
//! places is found in two or three steps.

use crate::llvm::{Block, IntPredicate::LLVMIntULT, Module, Value};

/// Where the numbers from `first` up to the next way's lead.
pub struct Way<'m> {
    pub first: u32,
    pub start: Block<'m>,
    /// How often it is taken, beside the others.
    pub weight: usize,
}

/// Adds the search among `ways`, which are in order, to a kernel. Gives its first block.
pub fn add<'m>(module: &'m Module<'m>, kernel: Value<'m>, number: Value<'m>, ways: &[Way<'m>]) -> Block<'m> {
    if let [only] = ways {
        return only.start;
    }
    let (total, mut below) = (ways.iter().map(|way| way.weight).sum::<usize>(), 0);
    let imbalances = (1..ways.len()).map(|split| {
        below += ways[split - 1].weight;
        (total.abs_diff(2 * below), split)
    });
    let (lower, upper) = ways.split_at(imbalances.min().expect("there are two ways").1);
    let block = module.add_block(kernel);
    let at = module.at_end(block);
    let is_lower = at.compare(LLVMIntULT, number, module.word(upper[0].first));
    at.branch(is_lower, add(module, kernel, number, lower), add(module, kernel, number, upper));
    block
}

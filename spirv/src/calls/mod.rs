//! Calls. Vulkan drivers inline every function, so a function that is called often has to be shared in our own output.
//!
//! An ordinary kernel has all its calls inlined. One that would grow past the target's budget that way gets a single
//! copy of its costliest functions, and becomes a loop that runs one stretch between two calls in each iteration.
//!
//! | Step | Leaves |
//! |---|---|
//! | [`inline`] | only the calls that are worth sharing, as `budget` finds them |
//! | [`gather`] | a copy of each of those functions in the kernel, with a `marker` for each call and return |
//! | [`connect`] | jumps through a dispatch loop in place of the markers |
//!
//! The optimiser runs between the last two, where each copy still looks like the body of a function.

mod budget;
mod dispatch;
mod fold;
mod gather;
mod marker;
mod segments;
mod slots;

pub use dispatch::connect;
pub use gather::gather;

use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::optimize;
use std::collections::{HashMap, HashSet};
use vulcl_interface::Target;

/// Calls that nest less deeply than this are inlined in one go.
const PIECE_LEVELS: usize = 32;

/// Runs the function passes `first`, and then inlines every call that the target's budget allows.
pub fn inline(module: &mut Module, first: &str, target: &Target) -> Result<()> {
    optimize::prepare_inlining(module, first)?;
    let plan = budget::plan(module, target)?;
    plan.shared.iter().filter_map(|name| module.function(name)).for_each(|it| it.remove_attribute("alwaysinline"));
    inline_marked(module)?;
    // The program's other kernels needn't pay for what is shared in some.
    let inlines_all = |function: &Value| [&plan.shared, &plan.kernels].iter().all(|it| !it.contains(&*function.name()));
    for _ in 0..plan.shared.len() {
        let left: Vec<_> = module.functions().filter(inlines_all).flat_map(calls_in).collect();
        if left.is_empty() {
            break;
        }
        left.into_iter().for_each(|(call, _)| call.add_attribute("alwaysinline"));
        module.run_passes("always-inline,globaldce")?;
    }
    Ok(())
}

/// LLVM copies a function into its caller, and then both into the next, which takes a chain of calls the square of its
/// length. So a long chain is joined in pieces, and then those are.
fn inline_marked(module: &mut Module) -> Result<()> {
    let (levels, mut stride) = (levels(module), PIECE_LEVELS);
    loop {
        let ends = levels.iter().skip(stride - 1).step_by(stride).flatten();
        let is_marked = |name: &&String| module.function(name).is_some_and(|it| it.has_attribute("alwaysinline"));
        let held: Vec<_> = ends.filter(is_marked).collect();
        held.iter().filter_map(|name| module.function(name)).for_each(|it| it.remove_attribute("alwaysinline"));
        module.run_passes("always-inline,globaldce")?;
        if stride > levels.len() {
            return Ok(());
        }
        held.iter().filter_map(|name| module.function(name)).for_each(|it| it.add_attribute("alwaysinline"));
        stride *= PIECE_LEVELS;
    }
}

/// The names of the kernels that are among these functions, or lead to one.
pub fn kernels_that_reach<'m>(module: &'m Module, functions: &HashSet<Value<'m>>) -> Vec<String> {
    let graph = CallGraph::of(module);
    let reaches = |kernel: &Value<'m>| graph.bottom_up([*kernel]).iter().any(|it| functions.contains(it));
    module.kernels().filter(reaches).map(|kernel| kernel.name().into()).collect()
}

/// The names of the functions that kernels call, by the longest chain of calls that leads to each.
fn levels(module: &Module) -> Vec<Vec<String>> {
    let (graph, mut depths, mut levels) = (CallGraph::of(module), HashMap::new(), Vec::new());
    for function in graph.bottom_up(module.kernels()).into_iter().rev() {
        let depth = depths.get(&function).copied().unwrap_or(0);
        for &callee in graph.callees(function) {
            depths.entry(callee).and_modify(|it| *it = usize::max(*it, depth + 1)).or_insert(depth + 1);
        }
        if depth > 0 {
            levels.resize_with(levels.len().max(depth), Vec::new);
            levels[depth - 1].push(function.name().into_owned());
        }
    }
    levels
}

/// The function that an instruction calls, if that has a body which suits the call.
fn called_body(call: Value) -> Option<Value> {
    call.callee().filter(|callee| !callee.is_declaration() && callee.contents() == call.called_type())
}

/// Each call with its [`called_body`].
fn calls_in(function: Value) -> impl Iterator<Item = (Value, Value)> {
    function.instructions().filter_map(|call| Some((call, called_body(call)?)))
}

/// For each function with a body, what it calls, once for each call.
struct CallGraph<'m>(HashMap<Value<'m>, Vec<Value<'m>>>);

impl<'m> CallGraph<'m> {
    fn of(module: &'m Module) -> Self {
        let bodies = module.functions().filter(|function| !function.is_declaration());
        Self(bodies.map(|function| (function, calls_in(function).map(|(_, callee)| callee).collect())).collect())
    }

    fn callees(&self, function: Value<'m>) -> &[Value<'m>] {
        &self.0[&function]
    }

    /// These functions and all that they lead to, each after those that it calls.
    fn bottom_up(&self, roots: impl IntoIterator<Item = Value<'m>>) -> Vec<Value<'m>> {
        let (mut seen, mut order) = (HashSet::new(), Vec::new());
        roots.into_iter().for_each(|root| self.visit(root, &mut seen, &mut order));
        order
    }

    fn visit(&self, function: Value<'m>, seen: &mut HashSet<Value<'m>>, order: &mut Vec<Value<'m>>) {
        if seen.insert(function) {
            self.callees(function).iter().for_each(|&callee| self.visit(callee, seen, order));
            order.push(function);
        }
    }
}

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

/// Runs the function passes `first`, and then inlines every call that the target's budget allows.
pub fn inline(module: &mut Module, first: &str, target: &Target) -> Result<()> {
    optimize::prepare_inlining(module, first)?;
    let plan = budget::plan(module, target)?;
    let shared = module.functions().filter(|function| plan.shared.contains(&*function.name()));
    shared.for_each(|function| function.remove_attribute("alwaysinline"));
    module.run_passes("always-inline,globaldce")?;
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

/// The names of the kernels that are among these functions, or lead to one.
pub fn kernels_that_reach<'m>(module: &'m Module, functions: &HashSet<Value<'m>>) -> Vec<String> {
    let graph = CallGraph::of(module);
    let reaches = |kernel: &Value<'m>| graph.bottom_up([*kernel]).iter().any(|it| functions.contains(it));
    module.kernels().filter(reaches).map(|kernel| kernel.name().into()).collect()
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

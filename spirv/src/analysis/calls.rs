//! The call graph of a module, which must have no recursion.

use crate::llvm::{Module, Value};
use std::collections::{HashMap, HashSet};

/// The names of the kernels that are among these functions, or lead to one.
pub fn kernels_that_reach<'m>(module: &'m Module, functions: &HashSet<Value<'m>>) -> Vec<String> {
    let graph = CallGraph::of(module);
    let reaches = |kernel: &Value<'m>| graph.bottom_up([*kernel]).iter().any(|it| functions.contains(it));
    module.kernels().filter(reaches).map(|kernel| kernel.name().into()).collect()
}

/// The names of the functions that kernels call, by the longest chain of calls that leads to each.
pub fn levels(module: &Module) -> Vec<Vec<String>> {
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
pub fn called_body(call: Value) -> Option<Value> {
    call.callee().filter(|callee| !callee.is_declaration() && callee.contents() == call.called_type())
}

/// Each call with its [`called_body`].
pub fn calls_in(function: Value) -> impl Iterator<Item = (Value, Value)> {
    function.instructions().filter_map(|call| Some((call, called_body(call)?)))
}

/// For each function with a body, what it calls, once for each call.
pub struct CallGraph<'m>(pub HashMap<Value<'m>, Vec<Value<'m>>>);

impl<'m> CallGraph<'m> {
    pub fn of(module: &'m Module) -> Self {
        let bodies = module.functions().filter(|function| !function.is_declaration());
        Self(bodies.map(|function| (function, calls_in(function).map(|(_, callee)| callee).collect())).collect())
    }

    pub fn callees(&self, function: Value<'m>) -> &[Value<'m>] {
        &self.0[&function]
    }

    /// These functions and all that they lead to, each after those that it calls.
    pub fn bottom_up(&self, roots: impl IntoIterator<Item = Value<'m>>) -> Vec<Value<'m>> {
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

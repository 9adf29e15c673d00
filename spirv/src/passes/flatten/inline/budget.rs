//! Chooses the functions to share. A kernel's *growth* is the size of all the copies that inlining makes of each
//! function after the first, so code that is merely long has none.

use crate::analysis::calls::{CallGraph, called_body};
use crate::analysis::cost;
use crate::error::Result;
use crate::llvm::{Layout, Linkage, Module, Opcode::*, Value};
use crate::passes::common::{library, llvm_passes};
use std::collections::{HashMap, HashSet};
use vulcl_interface::Target;

/// What a shared call costs the Vulkan driver's compiler, in instructions. No function this small is shared.
const CALL_SIZE: u64 = 20;

/// A kernel that shares functions has lost its straight code anyway, so it may keep only this fraction of the budget.
const KEPT_FRACTION: u64 = 4;

/// Constant arguments may leave little of a function. So up to this many times the budget, inlining is tried on a copy.
const TRIAL_FACTOR: u64 = 10;
/// The limit on those trials for a whole program, in budgets. The smallest kernels are tried first.
const PROGRAM_TRIAL_FACTOR: u64 = 30;

/// Each inlined copy of a function has its own arrays. From this size on they count, an instruction for each 16 bytes.
const LARGE_ARRAY_BYTES: u64 = 1024;

/// The functions to share. They are held by name, since LLVM's passes invalidate handles.
#[derive(Default)]
pub struct Plan {
    pub shared: HashSet<String>,
    /// The kernels that share them.
    pub kernels: HashSet<String>,
}

pub fn plan(module: &Module, target: &Target) -> Result<Plan> {
    let (mut plan, budget) = (Plan::default(), u64::from(target.inline_budget));
    // Checks need everything inlined, to name the line of each access and to follow each pointer to its object.
    if target.guards.checks {
        return Ok(plan);
    }
    let graph = CallGraph::of(module);
    let sizes = graph.0.keys().map(|&function| (function, own_size(function, module.layout(), target))).collect();
    let trees = module.kernels().map(|kernel| Tree::new(kernel, &graph, &sizes));
    let trees = trees.map(|tree| (tree.share(u64::MAX).1, tree));
    let mut large: Vec<_> = trees.filter(|&(growth, _)| budget == 0 || growth > budget).collect();
    large.sort_by_key(|&(growth, _)| growth);
    let mut tried = 0;
    let doubtful = large.iter().take_while(|&&(growth, _)| {
        tried += growth.min(TRIAL_FACTOR * budget);
        budget > 0 && growth <= TRIAL_FACTOR * budget && tried <= PROGRAM_TRIAL_FACTOR * budget
    });
    let inlined = inlined_sizes(module, doubtful.map(|(_, tree)| tree.name()).collect(), target)?;
    for (_, tree) in large {
        if inlined.get(&tree.name()).is_some_and(|&size| size <= tree.single_size() + budget) {
            continue;
        }
        let shared = if budget == 0 { tree.functions.clone() } else { tree.share_within(budget / KEPT_FRACTION) };
        let has_name = |function: &Value| module.function(&function.name()) == Some(*function);
        plan.shared
            .extend(shared.into_iter().filter(|it| !it.is_kernel()).filter(has_name).map(|it| it.name().into_owned()));
        plan.kernels.insert(tree.name());
    }
    Ok(plan)
}

/// Roughly the scalar instructions of a function, without those of its callees.
fn own_size<'m>(function: Value<'m>, layout: Layout<'m>, target: &Target) -> u64 {
    let size = |instruction: Value<'m>| {
        if instruction.is(LLVMAlloca) {
            let bytes = layout.size(instruction.allocated_type());
            return if bytes < LARGE_ARRAY_BYTES { 0 } else { bytes / 16 };
        }
        let only_moves = [LLVMInsertElement, LLVMShuffleVector, LLVMInsertValue].iter().any(|&it| instruction.is(it));
        if only_moves || called_body(instruction).is_some() {
            return 0;
        }
        let each = match target {
            _ if target.software_float64 => cost::size_in_software(instruction),
            _ if target.flushes_doubles() => cost::size_with_subnormals(instruction),
            _ => 1,
        };
        each * instruction.ty().member_count().max(1)
    };
    function.instructions().map(size).fold(0, u64::saturating_add)
}

/// What is really left of these kernels once everything is inlined.
fn inlined_sizes(module: &Module, kernels: HashSet<String>, target: &Target) -> Result<HashMap<String, u64>> {
    if kernels.is_empty() {
        return Ok(HashMap::new());
    }
    let mut trial = module.clone();
    let others = trial.kernels().filter(|kernel| !kernels.contains(&*kernel.name()));
    others.for_each(|kernel| kernel.set_linkage(Linkage::LLVMInternalLinkage));
    trial.run_passes("globaldce,always-inline,globaldce,function(sroa)")?;
    library::resolve_samplers(&trial);
    trial.run_passes(&format!("function({0},{0},adce)", llvm_passes::SIMPLIFY))?;
    Ok(trial.kernels().map(|kernel| (kernel.name().into(), own_size(kernel, trial.layout(), target))).collect())
}

/// A kernel and all that it calls.
struct Tree<'a, 'm> {
    graph: &'a CallGraph<'m>,
    own_sizes: &'a HashMap<Value<'m>, u64>,
    /// Callees come before their callers, so the kernel is last.
    functions: Vec<Value<'m>>,
    /// How often each function is called.
    calls: HashMap<Value<'m>, u64>,
}

impl<'a, 'm> Tree<'a, 'm> {
    fn new(kernel: Value<'m>, graph: &'a CallGraph<'m>, own_sizes: &'a HashMap<Value<'m>, u64>) -> Self {
        let (functions, mut calls) = (graph.bottom_up([kernel]), HashMap::from([(kernel, 1)]));
        functions.iter().flat_map(|&it| graph.callees(it)).for_each(|&callee| *calls.entry(callee).or_default() += 1);
        Self { graph, own_sizes, functions, calls }
    }

    fn name(&self) -> String {
        self.functions[self.functions.len() - 1].name().into()
    }

    /// The kernel's size with one copy of each function.
    fn single_size(&self) -> u64 {
        self.functions.iter().map(|function| self.own_sizes[function]).fold(0, u64::saturating_add)
    }

    /// Shares each function whose copies would add more than `most`. Gives those, and the growth that is left.
    fn share(&self, most: u64) -> (Vec<Value<'m>>, u64) {
        let (mut shared, mut growth, mut sizes) = (Vec::new(), 0u64, HashMap::new());
        for &function in &self.functions {
            let callees = self.graph.callees(function).iter().map(|callee| sizes[callee]);
            let mut size = callees.fold(self.own_sizes[&function], u64::saturating_add);
            let added = size.saturating_sub(CALL_SIZE).saturating_mul(self.calls[&function] - 1);
            if added > most && !function.is_kernel() {
                shared.push(function);
                size = CALL_SIZE;
            } else {
                growth = growth.saturating_add(added);
            }
            sizes.insert(function, size);
        }
        (shared, growth)
    }

    /// A small set of functions whose sharing brings the growth down to this.
    fn share_within(&self, growth: u64) -> Vec<Value<'m>> {
        let halves = std::iter::successors(Some(growth), |&most| (most > 0).then_some(most / 2));
        halves.map(|most| self.share(most)).find(|(_, left)| *left <= growth).unwrap_or_else(|| self.share(0)).0
    }
}

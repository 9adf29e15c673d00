//! Adds a time limit and checks to optimised kernels. `docs/contributing/compiler.md` explains the design.
//!
//! The code that is added calls `kernels/builtins/guard.cl`, which is then linked in and inlined. A kernel with
//! nothing to guard is left as it is.

mod bounds;
mod frame;
mod rendezvous;
mod witnesses;

use crate::analysis::accesses::accesses;
use crate::analysis::control::uniformity::Flow;
use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::passes::Build;
use crate::passes::common::legend::Numbering;
use crate::passes::common::{instruments, library, llvm_passes};
use frame::Frame;
use vulcl_interface::guard::Guards;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    // A kernel with a computed goto is skipped, for the emitter to report.
    let is_plain = |kernel: &Value| kernel.blocks().iter().all(|block| block.ends_plainly());
    for kernel in module.kernels().filter(is_plain) {
        guard_kernel(module, kernel, build.target.guards, build.legends.of(kernel));
    }
    witnesses::drop_all(module);
    module.remove_unreachable_blocks();
    module.verify().map_err(|why| format!("the guards are malformed: {why}"))?;
    library::link(module, build.target, |_| {})?;
    llvm_passes::inline(module, "mem2reg")?;
    // `simplifycfg` could thread a jump past the head of the rendezvous's loop.
    module.run_passes("function(sroa,early-cse,instsimplify,dce)")?;
    llvm_passes::make_structurable(module)
}

fn guard_kernel<'m>(module: &'m Module, kernel: Value<'m>, guards: Guards, numbering: &mut Numbering) {
    let flow = Flow::new(kernel);
    let loops = flow.loops_to_poll(guards);
    let needs_rendezvous = flow.barrier_follows(&loops) || (guards.checks && flow.barrier_may_diverge());
    let mut accesses = if guards.checks { accesses(kernel, module.layout()) } else { Vec::new() };
    accesses.retain(|access| !instruments::leads_into_record(access.pointer));
    let witnesses = witnesses::needed(kernel, &accesses);
    if loops.is_empty() && !needs_rendezvous && accesses.is_empty() && witnesses.is_empty() {
        return;
    }
    let frame = Frame::new(module, kernel, guards);
    frame.poll(&loops);
    witnesses.into_iter().for_each(|call| witnesses::check(&frame, call));
    bounds::check(&frame, &accesses, numbering);
    if needs_rendezvous {
        rendezvous::join_barriers(&frame, guards, numbering);
    }
}

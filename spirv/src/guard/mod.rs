//! Adds a time limit and checks to optimised kernels. `docs/contributing/compiler.md` explains the design.
//!
//! The code that is added calls `kernels/builtins/guard.cl`, which is then linked in and inlined. A kernel with
//! nothing to guard is left as it is.

mod bounds;
mod ceiling;
mod flow;
mod frame;
mod legend;
mod meeting;
mod origin;
mod witness;

use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::{library, optimize};
use flow::Flow;
use frame::Frame;
use legend::Numbering;
use std::collections::HashMap;
use vulcl_interface::Target;
use vulcl_interface::guard::{Guards, Legend};

/// What the guards have numbered so far, by kernel.
#[derive(Default)]
pub struct Legends(HashMap<String, Numbering>);

impl Legends {
    fn of(&mut self, kernel: Value) -> &mut Numbering {
        self.0.entry(kernel.name().into()).or_default()
    }

    pub fn take(&mut self, kernel: &str) -> Legend {
        self.0.remove(kernel).unwrap_or_default().finish()
    }
}

/// Comes before the passes, which would drop some faults that the checks must report.
pub fn prepare(module: &mut Module, guards: Guards) -> Result<Legends> {
    let mut legends = Legends::default();
    if guards.checks {
        witness::add(module, &mut legends)?;
    }
    Ok(legends)
}

/// Comes after the passes, and leaves the kernels in the form in which those do.
pub fn add(module: &mut Module, target: &Target, legends: &mut Legends) -> Result<()> {
    if target.guards == Guards::default() {
        return Ok(());
    }
    // The emitter has the message for a kernel with any other way out of a block.
    let is_plain = |kernel: &Value| kernel.blocks().iter().all(|block| block.ends_plainly());
    for kernel in module.kernels().filter(is_plain) {
        guard_kernel(module, kernel, target.guards, legends.of(kernel));
    }
    witness::drop_all(module);
    module.remove_unreachable_blocks();
    module.verify().map_err(|why| format!("the guards are malformed: {why}"))?;
    library::link_unrouted(module, target)?;
    optimize::inline(module, "mem2reg")?;
    // `simplifycfg` could thread a jump past the head of the meeting's loop.
    module.run_passes("function(sroa,early-cse,instsimplify,dce)")?;
    optimize::make_structurable(module)
}

fn guard_kernel<'m>(module: &'m Module, kernel: Value<'m>, guards: Guards, numbering: &mut Numbering) {
    let flow = Flow::new(kernel);
    let loops = flow.loops_to_poll(guards);
    let needs_meeting = flow.barrier_follows(&loops) || (guards.checks && flow.barrier_may_diverge());
    let accesses = if guards.checks { bounds::accesses(kernel, module.layout()) } else { Vec::new() };
    let witnesses = witness::needed(kernel, &accesses);
    if loops.is_empty() && !needs_meeting && accesses.is_empty() && witnesses.is_empty() {
        return;
    }
    let frame = Frame::new(module, kernel, guards);
    frame.poll(&loops);
    witnesses.into_iter().for_each(|call| witness::check(&frame, call));
    bounds::check(&frame, &accesses, numbering);
    if needs_meeting {
        meeting::join_barriers(&frame, guards, numbering);
    }
}

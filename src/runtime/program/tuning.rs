//! Compiles a tuned variant on a worker. No command waits for that, and a failure only leaves the kernel as it was.

use super::code::{Code, Tuned};
use super::compilation::Missing;
use super::history::Sighting;
use crate::error::{Error, Result, ensure};
use crate::runtime::engine::{Engine, Turn, pipeline_workers};
use crate::settings::{self, Variants};
use std::sync::{Arc, Weak};

/// Notes a launch of one of a build's variants, and gives the tuned one that it should run once that is ready.
pub fn note(base: &Arc<Code>, engine: &Arc<Engine>, launch: &Sighting) -> Option<Arc<Tuned>> {
    let is_eager = settings::get().variants == Some(Variants::Eager);
    let tuned = base.history.note(launch, base.signature().assumptions.facts, is_eager, |new| {
        let turn = Turn::new(engine.clone());
        pipeline_workers::add(Arc::new(Tuning { base: Arc::downgrade(base), tuned: new.clone(), turn }));
    })?;
    is_eager.then(|| tuned.outcome.wait());
    Some(tuned)
}

struct Tuning {
    /// A program that has been released needs no variant.
    base: Weak<Code>,
    tuned: Arc<Tuned>,
    turn: Turn,
}

impl pipeline_workers::Compilation for Tuning {
    fn turn(&self) -> &Turn {
        &self.turn
    }

    fn is_awaited(&self) -> bool {
        false
    }

    fn run(&self) -> Result<()> {
        let Some(base) = self.base.upgrade() else { return Ok(()) };
        let Tuned { assumptions, specialisation, outcome } = &*self.tuned;
        let (kernel, variant) = (&*base.name, assumptions.name(&base.signature().arguments));
        let _span = tracing::info_span!(target: "vulcl::build", "variant", kernel, variant).entered();
        crate::sys::headroom::ensure_for_copies(base.object().0.len(), 4)?;
        let code = base.tuned(base.compile_variant(assumptions.clone(), &base.device().target)?)?;
        let heeds_range = code.signature().ignores_groups() || !specialisation.overhangs;
        ensure!(heeds_range, CL_BUILD_PROGRAM_FAILURE, "it can't be launched in the same groups");

        let slot = code.pipelines.slot(*specialisation);
        Missing { code: code.clone(), slot: slot.clone() }.compile(&self.turn, false)?;
        outcome.get_or_init(|| Some((code, slot)));
        base.history.trim();
        Ok(())
    }

    fn conclude(&self, outcome: Result<()>) {
        outcome.err().into_iter().for_each(|why| self.abandon(why));
        self.tuned.outcome.get_or_init(|| None);
    }

    fn abandon(&self, why: Error) {
        self.turn.end();
        tracing::warn!(target: "vulcl::build", "a kernel goes without a tuned variant: {}", why.message.escape_debug());
        self.tuned.outcome.get_or_init(|| None);
    }
}

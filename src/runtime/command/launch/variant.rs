//! Moves a launch from the variant of the build that it was made for to a tuned one.
//!
//! A program may enqueue thousands of launches before a tuned variant is ready. So a launch notes the one that suits it
//! when it is enqueued, and takes it when it is recorded, if it is ready by then.

use super::Launch;
use super::range::NdRange;
use crate::runtime::engine::Engine;
use crate::runtime::program::{Sighting, Tuned, tuning};
use crate::sys::clock;
use std::sync::Arc;
use vulcl_interface::{Kernel, Number};

impl Launch {
    /// Whether a tuned variant could serve it, and would know more.
    pub fn may_be_tuned(&self) -> bool {
        let Kernel { assumptions, numbers, usual, .. } = self.base.signature();
        let has_variants = usual.is_some() || *assumptions != Default::default();
        has_variants
            && (!numbers.is_empty() || self.arguments.facts != assumptions.facts)
            && self.pipelines.len() == 1
            && self.range.coarsening == 1
            && !self.is_guarded()
    }

    /// Counts it in its kernel's history, and gives the tuned variant that suits it.
    pub fn note(&self, engine: &Arc<Engine>) -> Option<Arc<Tuned>> {
        self.may_be_tuned().then_some(())?;
        let value =
            |&number: &Number| (number, value_of(number, self.code.signature(), &self.arguments.block, &self.range));
        let launch = Sighting {
            facts: self.arguments.facts,
            specialisation: self.pipelines[0].specialisation,
            numbers: self.base.signature().numbers.iter().map(value).collect(),
            items: self.range.items(),
            time: clock::now(),
        };
        tuning::note(&self.base, engine, &launch)
    }

    /// Has it, and the copies made of it from now on, take this variant once that is ready. It keeps its first.
    pub fn expect(&self, tuned: Arc<Tuned>) -> &Arc<Tuned> {
        self.tuned.get_or_init(|| tuned)
    }

    pub(super) fn take_tuned(&mut self) {
        if let Some((code, slot)) = self.tuned.get().and_then(|tuned| tuned.ready())
            && !Arc::ptr_eq(code, &self.code)
        {
            self.arguments.lay_out_for(code, &self.code);
            (self.code, self.pipelines[0]) = (code.clone(), slot.clone());
        }
    }
}

/// The bits of a number, for a launch whose block is laid out for this kernel.
pub fn value_of(number: Number, kernel: &Kernel, block: &[u8], range: &NdRange) -> u64 {
    match number {
        Number::Argument { index, offset, bytes } => {
            let start = kernel.arguments[usize::from(index)].offset as usize + usize::from(offset);
            block[start..][..bytes.into()].iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
        }
        Number::GlobalSize(axis) => range.global[usize::from(axis)],
        Number::GroupCount(axis) => range.group_count(axis.into()),
        // Only a range of one part is asked, and that part's groups may be partial ones.
        Number::GroupSize(axis) => range.parts().next().map_or(1, |part| part.group[usize::from(axis)].into()),
    }
}

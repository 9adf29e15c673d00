//! What is sure to have happened before some moment, in every run of a case on a correct driver.

use crate::stress::case::Id;
use fixedbitset::FixedBitSet;

#[derive(Clone, Default)]
pub struct Past {
    /// Steps whose calls have returned.
    pub taken: FixedBitSet,
    /// Events that have completed or failed.
    pub ended: FixedBitSet,
    /// Events and `clFinish` steps whose progress was needed to get here.
    pub needed: FixedBitSet,
}

impl Past {
    pub fn add(&mut self, other: &Self) {
        self.taken.union_with(&other.taken);
        self.ended.union_with(&other.ended);
        self.needed.union_with(&other.needed);
    }

    pub fn add_end(&mut self, event: Id) {
        self.ended.grow_and_insert(event);
        self.needed.grow_and_insert(event);
    }
}

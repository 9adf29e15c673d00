//! How long a kernel's work-groups have taken, which decides how its later launches are cut into slices.

use parking_lot::Mutex;
use std::collections::HashMap;

/// A kernel that has this many classes forgets them all.
const KEPT_CLASSES: usize = 4096;

/// The nanoseconds of one work-group, for each class of similar launches.
#[derive(Default)]
pub struct Costs(Mutex<HashMap<u64, f64>>);

impl Costs {
    pub fn get(&self, class: u64) -> Option<f64> {
        self.0.lock().get(&class).copied()
    }

    pub fn learn(&self, class: u64, cost: f64) {
        let mut costs = self.0.lock();
        if costs.len() >= KEPT_CLASSES {
            costs.clear();
        }
        // One quick launch among slow ones proves little, so an estimate at most halves.
        costs.entry(class).and_modify(|known| *known = cost.max(*known / 2.0)).or_insert(cost);
    }

    pub fn forget(&self, class: u64) {
        self.0.lock().remove(&class);
    }
}

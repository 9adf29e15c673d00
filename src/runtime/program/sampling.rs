//! Chooses the launches of a kernel that count what they do.

use std::collections::HashMap;

/// A kernel whose arguments keep changing has a new class in each launch, and most of its launches must still be timed.
const FIRST_SAMPLES: u64 = 3;
const LAUNCHES_PER_SAMPLE: u64 = 4;
const MOST_CLASSES: usize = 64;
/// The work of a class may depend on its data, so it is counted again after this many times as many launches.
const SAMPLE_GROWTH: u64 = 16;

#[derive(Default)]
pub struct Sampling {
    launches: u64,
    samples: u64,
    /// The launches of each class, from the one that was first counted.
    classes: HashMap<u64, u64>,
}

impl Sampling {
    /// Notes a launch, and tells whether to count it.
    pub fn is_sample(&mut self, class: u64) -> bool {
        let may_add = self.samples < FIRST_SAMPLES + self.launches / LAUNCHES_PER_SAMPLE
            && (self.classes.len() < MOST_CLASSES || self.launches.is_power_of_two());
        let is_sample = match self.classes.get_mut(&class) {
            Some(launches) => {
                *launches += 1;
                *launches == SAMPLE_GROWTH.pow(launches.ilog(SAMPLE_GROWTH))
            }
            None if may_add => {
                self.classes.insert(class, 1);
                true
            }
            None => false,
        };
        (self.launches, self.samples) = (self.launches + 1, self.samples + u64::from(is_sample));
        is_sample
    }
}

//! What a kernel's launches have been like, which decides when it gets a tuned variant, and for which numbers.
//!
//! Each launch earns *heat* for the value that it gives each number. A value with enough heat is *steady*, and a launch
//! wants the variant for its steady values. A number that keeps changing, such as a time step, has none. The heat that
//! is enough grows with the variants made, so a program can't keep the compiler busy.

use crate::vulkan::Specialisation;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};
use vulcl_interface::{Assumptions, Facts, Number};

/// So it takes 4 large or slow launches, or 64 small and quick ones.
const FIRST_HEAT: u64 = 64;
const MOST_HEAT_OF_A_LAUNCH: u64 = 16;
/// A launch earns 1, and 1 more for each so many work-items, and for each so many nanoseconds since the one before.
const ITEMS_PER_HEAT: u64 = 1 << 16;
const NANOSECONDS_PER_HEAT: u64 = 1_000_000;

/// The values that are remembered of each number, and the variants that are kept.
const KEPT: usize = 8;

/// A tuned variant, from the moment that it is wanted. `T` is what its compilation gives.
pub struct Tuned<T> {
    pub assumptions: Assumptions,
    pub specialisation: Specialisation,
    /// Set when the compilation ends, to `None` if it failed.
    pub outcome: OnceLock<Option<T>>,
}

/// What matters of a launch.
pub struct Sighting {
    pub facts: Facts,
    pub specialisation: Specialisation,
    /// The kernel's numbers, always in the same order.
    pub numbers: SmallVec<[(Number, u64); 8]>,
    pub items: u64,
    pub time: u64,
}

pub struct History<T>(Mutex<State<T>>);

struct State<T> {
    shapes: Heats<(Facts, Specialisation)>,
    numbers: Vec<Heats<u64>>,
    last_time: Option<u64>,
    /// The most recently used first.
    tuned: Vec<Arc<Tuned<T>>>,
    made: u32,
}

/// The hottest values of one thing.
struct Heats<V>(Vec<(V, u64)>);

impl<V: PartialEq> Heats<V> {
    /// Gives the value's heat so far. A new one takes the place of the coldest.
    fn add(&mut self, value: V, heat: u64) -> u64 {
        if let Some((_, sum)) = self.0.iter_mut().find(|(known, _)| *known == value) {
            *sum = sum.saturating_add(heat);
            return *sum;
        }
        let coldest = (0..self.0.len()).min_by_key(|&index| self.0[index].1);
        coldest.filter(|_| self.0.len() == KEPT).map(|index| self.0.swap_remove(index));
        self.0.push((value, heat));
        heat
    }
}

impl<T> Tuned<T> {
    pub fn ready(&self) -> Option<&T> {
        self.outcome.get()?.as_ref()
    }

    pub fn is_pending(&self) -> bool {
        self.outcome.get().is_none()
    }

    fn suits(&self, launch: &Sighting) -> bool {
        (self.assumptions.facts, self.specialisation) == (launch.facts, launch.specialisation)
            && self.assumptions.numbers.iter().all(|number| launch.numbers.contains(number))
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(Mutex::new(State {
            shapes: Heats(Vec::new()),
            numbers: Vec::new(),
            last_time: None,
            tuned: Vec::new(),
            made: 0,
        }))
    }
}

impl<T> History<T> {
    /// Notes a launch that would run a variant which `knows` these facts. Gives the tuned variant that suits it best, one
    /// that is ready if there is any. A new one is first given to `compile`. An eager launch finds all its values steady.
    pub fn note(
        &self,
        launch: &Sighting,
        knows: Facts,
        is_eager: bool,
        compile: impl FnOnce(&Arc<Tuned<T>>),
    ) -> Option<Arc<Tuned<T>>> {
        let mut state = self.0.lock();
        let pause = state.last_time.replace(launch.time).map_or(0, |last| launch.time.saturating_sub(last));
        let heat = (1 + launch.items / ITEMS_PER_HEAT + pause / NANOSECONDS_PER_HEAT).min(MOST_HEAT_OF_A_LAUNCH);
        let enough = if is_eager { 0 } else { FIRST_HEAT << (state.made / 2).min(32) };
        let is_hot = state.shapes.add((launch.facts, launch.specialisation), heat) >= enough;
        state.numbers.resize_with(launch.numbers.len(), || Heats(Vec::new()));
        let steady: SmallVec<[_; 8]> = (launch.numbers.iter().zip(&mut state.numbers))
            .filter_map(|(&number, heats)| (heats.add(number.1, heat) >= enough).then_some(number))
            .collect();

        let covers = |it: &Arc<Tuned<T>>| {
            it.suits(launch) && steady.iter().all(|number| it.assumptions.numbers.contains(number))
        };
        let is_wanted = is_hot && (!steady.is_empty() || launch.facts != knows) && !state.tuned.iter().any(covers);
        let new = (is_wanted && (is_eager || !state.tuned.iter().any(|it| it.is_pending()))).then(|| {
            let assumptions = Assumptions { facts: launch.facts, numbers: steady.to_vec() };
            Arc::new(Tuned { assumptions, specialisation: launch.specialisation, outcome: OnceLock::new() })
        });
        state.made = state.made.saturating_add(new.is_some().into());
        state.tuned.extend(new.clone());

        let usable = state
            .tuned
            .iter()
            .enumerate()
            .filter(|(_, it)| it.suits(launch) && (it.is_pending() || it.ready().is_some()));
        let (best, _) =
            usable.max_by_key(|(_, it)| (!is_eager && it.ready().is_some(), it.assumptions.numbers.len()))?;
        state.tuned[..=best].rotate_right(1);
        let best = state.tuned[0].clone();
        drop(state);
        new.as_ref().map(compile);
        Some(best)
    }

    /// Drops the least recently used variants. Only workers call it, since that may wait for the device.
    pub(super) fn trim(&self) {
        let mut state = self.0.lock();
        let surplus = KEPT.min(state.tuned.len())..;
        let evicted: Vec<_> = state.tuned.extract_if(surplus, |it| !it.is_pending() && it.ready().is_some()).collect();
        drop((state, evicted));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Number = Number::GlobalSize(0);
    const STEP: Number = Number::GlobalSize(1);

    /// Notes small launches with these sizes and steps. Gives the numbers of each variant that is made.
    fn variants_for(launches: impl Iterator<Item = [u64; 2]>) -> Vec<Vec<(Number, u64)>> {
        let (history, mut made) = (History::default(), Vec::new());
        for [size, step] in launches {
            let specialisation =
                Specialisation { group_size: [1; 3], local_bytes: 16, overhangs: false, coarsening: 1 };
            let numbers = [(SIZE, size), (STEP, step)].into_iter().collect();
            let launch = Sighting { facts: Facts::USUAL, specialisation, numbers, items: 1, time: 0 };
            let chosen = history.note(&launch, Facts::USUAL, false, |new| {
                made.push(new.assumptions.numbers.clone());
                new.outcome.get_or_init(|| Some(()));
            });
            history.trim();
            assert!(chosen.is_none_or(|it| it.suits(&launch)) && history.0.lock().tuned.len() <= KEPT);
        }
        made
    }

    #[test]
    fn a_steady_size_is_assumed_and_a_time_step_is_left_alone() {
        assert!(variants_for((0..63).map(|step| [5, step])).is_empty());
        assert_eq!(variants_for((0..10_000).map(|step| [5, step])), [[(SIZE, 5)]]);
    }

    #[test]
    fn sizes_that_take_turns_each_get_a_variant() {
        let made = variants_for((0..10_000).map(|step| [step % 3, step]));
        assert_eq!(made, [0, 1, 2].map(|size| [(SIZE, size)]));
    }

    #[test]
    fn numbers_that_change_slowly_for_ever_get_few_variants() {
        assert!(variants_for((0..1_000_000).map(|step| [step / 1000, 7])).len() <= 10);
    }
}

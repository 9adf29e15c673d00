//! Cuts a launch into slices, so that each submission stays within the device's time budget.
//!
//! A launch that is long, or whose time isn't known yet, goes to the device in *slices* of whole groups, in order and
//! one at a time. The time of each decides the size of the next. Times are remembered by kernel and by *class*, so a
//! launch like an earlier short one goes whole and untimed, and counts in its batch by the time that it should take.

use super::range::NdRange;
use crate::event::{BATCH_WEIGHT, Portion};
use crate::runtime::engine::watchdog::{self, OVERRUN, TIMED_SHARE};
use crate::runtime::program::Costs;
use crate::vulkan::Description;
use std::ops::Range;
use vulcl_interface::{ArgumentKind, Kernel};

/// Even the smallest GPUs run about this many work-items at once, so a smaller slice would be no shorter.
const LEAST_ITEMS: u64 = 2048;
/// Groups may differ in their time, so a slice is at most this many times the one before.
const GROWTH: u64 = 4;
/// For the same reason, a launch of an unknown class is cut into at least this many slices, if it has the groups.
const FIRST_SLICES: u64 = 16;
/// The bytes of a struct argument that count towards its class.
const CLASS_BYTES: usize = 256;

/// Launches of one class have the same group size, and about the same range and numbers for arguments. So a warm-up
/// with ten iterations says nothing about a million, while a step's number or a seed soon stops making a difference.
fn class(kernel: &Kernel, block: &[u8], range: &NdRange) -> u64 {
    let order = |number: u64| u64::from((u64::BITS - number.leading_zeros()).div_ceil(2));
    let values = kernel.arguments.iter().filter_map(|argument| match argument.kind {
        ArgumentKind::Value { bytes } => {
            Some(&block[argument.offset as usize..][..CLASS_BYTES.min(bytes.next_multiple_of(4) as usize)])
        }
        _ => None,
    });
    // Floats, seeds and negative numbers all look like huge counts.
    let words = values.flat_map(|bytes| bytes.as_chunks().0).map(|&word| u32::from_le_bytes(word).min(1 << 24));
    let parts = range.group.map(u64::from).into_iter().chain(range.global.map(order));
    let parts = parts.chain(words.map(|word| order(word.into())));
    parts.fold(0, |hash, part| (hash.rotate_left(11) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// The smallest slice of groups of this size. Some kernels launch a group for each compute unit and have them wait for
/// each other, so it has that many, as far as the device can run them at once.
fn least_groups(device: &Description, items: u64) -> u64 {
    let resident = device.hardware.most_resident_items().map_or(u64::MAX, |most| most / items);
    resident.min(device.reported_compute_units().into()).max(LEAST_ITEMS.div_ceil(items))
}

/// How far a launch has come. Sizes are in groups.
pub struct Slices {
    budget: u64,
    pub class: u64,
    groups: u64,
    /// The bounds on the size of a slice.
    least: u64,
    most: u64,
    /// The size of the next slice.
    size: u64,
    /// The slice that is being recorded or run.
    slice: Range<u64>,
    is_timed: bool,
    /// The nanoseconds of the slices so far, and when the first started.
    spent: u64,
    started: Option<u64>,
}

impl Slices {
    /// Gives `None` on a device without a time budget, where launches always go whole.
    pub fn of(device: &Description, kernel: &Kernel, block: &[u8], range: &NdRange) -> Option<Box<Self>> {
        let budget = watchdog::budget(device)?;
        let least = least_groups(device, range.group_items().into());
        Some(Box::new(Self::new(budget, class(kernel, block, range), range.groups(), least)))
    }

    fn new(budget: u64, class: u64, groups: u64, least: u64) -> Self {
        let most = groups / FIRST_SLICES;
        let (slice, spent, started) = Default::default();
        Self { budget, class, groups, least, most, size: least, slice, is_timed: true, spent, started }
    }

    /// Starts afresh, for another launch of the same kernel with the same arguments.
    pub fn again(&self) -> Box<Self> {
        Box::new(Self::new(self.budget, self.class, self.groups, self.least))
    }

    /// The nanoseconds that the whole launch should take, where its class is known.
    pub fn expected(&self, costs: &Costs) -> Option<u64> {
        costs.get(self.class).map(|cost| (cost * self.groups as f64) as u64)
    }

    /// Chooses the next slice, when the launch is taken into a batch.
    pub fn advance(&mut self, costs: &Costs) -> Portion {
        let start = self.slice.end;
        let mut share = 1.0;
        if let Some(cost) = costs.get(self.class).filter(|_| start == 0) {
            share = (cost * self.groups as f64 / self.budget as f64).min(1.0);
            self.most = (self.budget as f64 / cost) as u64;
            (self.size, self.is_timed) = (self.most.max(self.least), share > TIMED_SHARE);
        }
        let end = start.saturating_add(self.size);
        self.slice = start..if end.saturating_add(self.least) > self.groups { self.groups } else { end };
        Portion { weight: (share * f64::from(BATCH_WEIGHT)) as u32, is_timed: self.is_timed, is_last: !self.goes_on() }
    }

    /// The groups to record, unless that is all of them.
    pub fn current(&self) -> Option<Range<u64>> {
        Some(self.slice.clone()).filter(|slice| !slice.is_empty() && *slice != (0..self.groups))
    }

    /// Whether another slice follows the one that was chosen.
    pub fn goes_on(&self) -> bool {
        (1..self.groups).contains(&self.slice.end)
    }

    /// Learns from a slice that has run: from its own `times` if it has them, or else from the nanoseconds of its whole
    /// batch. Gives the times of the launch so far.
    pub fn note(&mut self, costs: &Costs, times: Option<(u64, u64)>, batch_ns: u64) -> Option<(u64, u64)> {
        if !self.is_timed {
            if batch_ns / OVERRUN > self.budget {
                costs.forget(self.class);
            }
            return times;
        }
        let (size, taken) =
            (self.slice.end - self.slice.start, times.map_or(batch_ns, |(from, to)| to.saturating_sub(from)));
        let fitting = (size as f64 * self.budget as f64 / taken.max(1) as f64) as u64;
        self.size = fitting.min(size.saturating_mul(GROWTH)).min(self.most).max(self.least);
        self.spent += taken.max(1);
        if !self.goes_on() {
            costs.learn(self.class, self.spent as f64 / self.groups as f64);
        }
        times.map(|(from, to)| (*self.started.get_or_insert(from), to))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET: u64 = 30_000_000;

    /// Runs a launch on a device where each group takes `cost(group)`. Gives each slice's portion and time.
    fn launch(costs: &Costs, groups: u64, cost: impl Fn(u64) -> u64) -> Vec<(Portion, u64)> {
        let (mut state, mut slices, mut next) = (Slices::new(BUDGET, 7, groups, 32), Vec::new(), 0);
        while next < groups {
            let portion = state.advance(costs);
            let slice = state.current().unwrap_or(0..groups);
            assert!(
                slice.start == next && slice.end - next >= groups.min(32) && portion.is_last == (slice.end == groups)
            );
            let time = slice.clone().map(&cost).sum();
            let times = state.note(costs, portion.is_timed.then_some((next, next + time)), time);
            assert_eq!(times, portion.is_timed.then_some((0, next + time)));
            slices.push((portion, time));
            next = slice.end;
        }
        slices
    }

    fn longest(slices: &[(Portion, u64)]) -> u64 {
        slices.iter().map(|&(_, time)| time).max().unwrap()
    }

    #[test]
    fn a_long_launch_keeps_to_the_budget_from_its_first_run_on_with_few_slices() {
        let costs = Costs::default();
        for _ in 0..2 {
            let slices = launch(&costs, 100_000, |_| 600_000);
            assert!(longest(&slices) < 2 * BUDGET && slices.len() <= 2002, "{}", slices.len());
        }
    }

    #[test]
    fn a_known_launch_whose_groups_differ_isnt_fooled_by_the_cheap_ones() {
        let (costs, cost) = (Costs::default(), |group| if group < 50_000 { 10 } else { 100_000 });
        assert!(longest(&launch(&costs, 100_000, cost)) <= 100_000 / FIRST_SLICES * 100_000);
        assert!(longest(&launch(&costs, 100_000, cost)) <= 2 * BUDGET);
    }

    #[test]
    fn short_launches_go_whole_and_untimed_and_fill_a_batch_by_their_time() {
        for (cost, weight, is_timed) in [(1, 0, false), (90, 7, false), (1500, 128, true)] {
            let costs = Costs::default();
            assert!(launch(&costs, 10_000, |_| cost).iter().all(|(portion, _)| portion.weight == BATCH_WEIGHT));
            let expected = Portion { weight, is_timed, is_last: true };
            assert_eq!(launch(&costs, 10_000, |_| cost), [(expected, cost * 10_000)]);
        }
    }

    #[test]
    fn a_kernel_that_turns_slow_is_measured_again() {
        let costs = Costs::default();
        launch(&costs, 10_000, |_| 1);
        assert_eq!(launch(&costs, 10_000, |_| 20_000).len(), 1);
        assert!(longest(&launch(&costs, 10_000, |_| 20_000)) < 2 * BUDGET);
    }

    #[test]
    fn the_smallest_slice_has_a_group_for_each_unit_only_as_far_as_they_run_at_once() {
        let mut device = crate::vulkan::survey().adapters[0].description.clone();
        for (units, least) in [(Some(96), [128, 96, 30]), (Some(4), [128, 8, 2]), (None, [128, 32, 32])] {
            (device.compute_units, device.hardware.execution_units) = (None, units);
            assert_eq!([16, 256, 1024].map(|items| least_groups(&device, items)), least);
        }
    }

    #[test]
    fn few_groups_are_never_parted() {
        let costs = Costs::default();
        for _ in 0..2 {
            assert_eq!(launch(&costs, 63, |_| BUDGET).len(), 1);
        }
    }
}

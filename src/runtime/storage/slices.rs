//! Cuts a long copy or fill into slices, so that each submission stays within the device's time budget.
//!
//! The first slice is sized for the slowest GPUs, and the rest by the speed so far. Nothing is remembered between
//! commands, so one that is too long for the slowest GPU takes two submissions even on the fastest.

use super::shape::{Layout, Shape};
use crate::event::{BATCH_WEIGHT, Portion};
use crate::runtime::engine::watchdog;
use crate::vulkan::Description;

/// What the slowest GPUs are taken to need for a byte, and for a run of bytes, which Mesa makes a draw of its own.
const BYTE_NS: u64 = 1;
const RUN_NS: u64 = 8000;
/// Rows are cut at multiples of this, which every pattern and texel divides.
const GRANULE: usize = 4096;

/// How far a copy or fill has come. Its bytes are numbered row after row.
#[derive(Clone)]
pub struct Slices {
    whole: Shape,
    /// `None` on a device where it always goes whole.
    budget: Option<u64>,
    /// The bytes to record: the slice that was chosen last, and before that all.
    pub current: Shape,
    /// The bytes of the slices that have been chosen.
    done: usize,
    /// The nanoseconds of the slices so far, and when the first started.
    spent: u64,
    started: Option<u64>,
}

/// The nanoseconds that the slowest GPUs take to move these bytes.
pub fn longest_time(shape: Shape) -> u64 {
    (shape.bytes() as u64 * BYTE_NS).saturating_add((shape.runs() as u64).saturating_mul(RUN_NS))
}

/// How many of the shape's bytes any GPU moves within the device's budget. It may be more than all.
pub fn safe_bytes(device: &Description, shape: Shape) -> usize {
    watchdog::budget(device).map_or(usize::MAX, |budget| scaled(shape.bytes(), budget, longest_time(shape)))
}

/// What is moved in `budget` at the rate of these bytes in this time, in whole granules.
fn scaled(bytes: usize, budget: u64, time: u64) -> usize {
    ((bytes as f64 * budget as f64 / time.max(1) as f64) as usize / GRANULE).max(1) * GRANULE
}

/// The largest box of at most `most` bytes, which is whole granules, that starts with this byte of the shape.
fn box_at(shape: Shape, start: usize, most: usize) -> Shape {
    let [width, height, depth] = shape.extent;
    let [x, y, z] = [start % width, start / width % height, start / (width * height)];
    let extent = if x > 0 || most < width {
        [(width - x).min(most), 1, 1]
    } else if y > 0 || most < width * height {
        [width, (height - y).min(most / width), 1]
    } else {
        [width, height, (depth - z).min(most / (width * height))]
    };
    let moved = |side: Layout| side.shifted(x + y * side.row_pitch + z * side.slice_pitch);
    Shape { extent, from: moved(shape.from), to: moved(shape.to) }
}

impl Slices {
    pub fn new(device: &Description, whole: Shape) -> Self {
        Self { whole, budget: watchdog::budget(device), current: whole, done: 0, spent: 0, started: None }
    }

    /// Chooses the next slice, when the command is taken into a batch.
    pub fn advance(&mut self) -> Option<Portion> {
        let (budget, start, all) = (self.budget?, self.done, self.whole.bytes());
        let most = scaled(all, budget, longest_time(self.whole)).max(scaled(start, budget, self.spent));
        self.current = box_at(self.whole, start, most);
        self.done += self.current.bytes();
        let is_last = self.done == all;
        let share = (longest_time(self.current) as f64 / budget as f64).min(1.0);
        Some(Portion { weight: (share * f64::from(BATCH_WEIGHT)) as u32, is_timed: !is_last, is_last })
    }

    /// Logs the slice that is being recorded, unless it is the whole.
    pub fn log(&self) {
        if self.current != self.whole {
            let (bytes, all) = (self.done - self.current.bytes()..self.done, self.whole.bytes());
            tracing::debug!(target: "vulcl::slice", "bytes {bytes:?} of a copy or fill of {all}");
        }
    }

    /// Learns from a slice that has run: from its own `times` if it has them, or else from the nanoseconds of its whole
    /// batch. Gives the times of the command so far.
    pub fn note(&mut self, times: Option<(u64, u64)>, batch_ns: u64) -> Option<(u64, u64)> {
        self.spent += times.map_or(batch_ns, |(from, to)| to.saturating_sub(from));
        times.map(|(from, to)| (*self.started.get_or_insert(from), to))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET: u64 = 1_000_000;

    /// Gives the slices on a device that takes `time` for each.
    fn slices(whole: Shape, time: impl Fn(Shape) -> u64) -> Vec<Shape> {
        let (mut state, mut all) =
            (Slices { whole, budget: Some(BUDGET), done: 0, current: whole, spent: 0, started: None }, Vec::new());
        loop {
            let is_last = state.advance().unwrap().is_last;
            all.push(state.current);
            state.note(None, time(state.current));
            if is_last {
                return all;
            }
        }
    }

    #[test]
    fn slices_cover_a_box_in_order_and_keep_to_the_budget() {
        for extent in [[50 << 20, 1, 1], [3_000_016, 3, 2], [100_000, 70, 3], [5008, 9, 80], [16, 300, 40]] {
            let to = Layout::of_rect("test", [16, 1, 1], extent, extent[0] + 32, 0).unwrap();
            let (whole, mut done) = (Shape { extent, from: Layout::packed(extent), to }, 0);
            for slice in slices(whole, |slice| longest_time(slice) / 3) {
                assert!(slice.regions().eq(whole.regions_in(done..done + slice.bytes())), "{slice:?}");
                assert!(longest_time(slice) <= 4 * BUDGET && slice.extent[0].is_multiple_of(16), "{slice:?}");
                done += slice.bytes();
            }
            assert_eq!(done, whole.bytes());
        }
    }

    #[test]
    fn a_fast_device_needs_two_slices_and_a_short_copy_one() {
        let count = |len| slices(Shape::linear(0, 0, len), |slice| slice.bytes() as u64 / 100).len();
        assert_eq!([1, 900_000, 90_000_000].map(count), [1, 1, 2]);
    }
}

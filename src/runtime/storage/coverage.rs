//! A changing set of byte ranges that may overlap. Each operation costs only what lies within its own range.

use std::{collections::BTreeMap, ops::Range};

/// For each place where it changes, how many ranges cover the bytes from there on.
#[derive(Default)]
pub struct Coverage(BTreeMap<usize, usize>);

impl Coverage {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, range: Range<usize>) {
        self.change(range, |count| count + 1);
    }

    /// The range must have been added.
    pub fn remove(&mut self, range: Range<usize>) {
        self.change(range, |count| count - 1);
    }

    /// The parts of a range that nothing covers.
    pub fn gaps(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.pieces(range).filter_map(|(piece, count)| (count == 0).then_some(piece))
    }

    /// The parts of a range that something covers.
    pub fn covered(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.pieces(range).filter_map(|(piece, count)| (count > 0).then_some(piece))
    }

    /// Divides a range, which must not be empty, wherever the count changes.
    fn pieces(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = (Range<usize>, usize)> {
        let changes = self.0.range(start + 1..end).map(|(&place, &count)| (place, count)).chain([(end, 0)]);
        changes.scan((start, self.count_before(start + 1)), |current, next| {
            let (place, count) = std::mem::replace(current, next);
            Some((place..next.0, count))
        })
    }

    fn count_before(&self, place: usize) -> usize {
        self.0.range(..place).next_back().map_or(0, |(_, &count)| count)
    }

    fn change(&mut self, range: Range<usize>, changed: fn(usize) -> usize) {
        let ends = [range.start, range.end];
        for place in ends {
            self.0.insert(place, self.count_before(place + 1));
        }
        self.0.range_mut(range).for_each(|(_, count)| *count = changed(*count));
        for place in ends {
            if self.0.get(&place) == Some(&self.count_before(place)) {
                self.0.remove(&place);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_agree_with_a_look_at_every_byte() {
        let (mut random, mut coverage, mut ranges) = (fastrand::Rng::with_seed(1), Coverage::default(), Vec::new());
        for _ in 0..5000 {
            let [changed, asked] =
                [8, 40].map(|most| (random.usize(..40), random.usize(1..most))).map(|(a, n)| a..a + n);
            if random.usize(..12) < ranges.len() {
                coverage.remove(ranges.swap_remove(random.usize(..ranges.len())));
            } else {
                coverage.add(changed.clone());
                ranges.push(changed);
            }
            let (covered, free): (Vec<_>, _) =
                asked.clone().partition(|byte| ranges.iter().any(|it| it.contains(byte)));
            assert_eq!(coverage.gaps(asked.clone()).flatten().collect::<Vec<_>>(), free);
            assert_eq!(coverage.covered(asked).flatten().collect::<Vec<_>>(), covered);
        }
        ranges.into_iter().for_each(|range| coverage.remove(range));
        assert!(coverage.is_empty());
    }
}

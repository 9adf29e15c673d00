//! The device work that is ready, in the order in which batches take it: by priority, and then by age.

use crate::event::Priority;
use std::collections::VecDeque;

/// One batch in this many starts with a lower priority, so that no queue starves.
const FAIR_BATCH: usize = 4;

#[derive(Default)]
pub struct Backlog {
    /// By [`Priority`].
    lists: [VecDeque<usize>; 3],
    batches: usize,
}

impl Backlog {
    pub fn push(&mut self, node: usize, priority: Priority) {
        self.lists[priority as usize].push_back(node);
    }

    pub fn is_empty(&self) -> bool {
        self.lists.iter().all(VecDeque::is_empty)
    }

    pub fn begin_batch(&mut self) {
        self.batches = self.batches.wrapping_add(1);
    }

    pub fn pop(&mut self) -> Option<usize> {
        let first = match self.batches % (2 * FAIR_BATCH) {
            0 => Priority::Low,
            FAIR_BATCH => Priority::Medium,
            _ => Priority::High,
        };
        self.lists[first as usize].pop_front().or_else(|| self.lists.iter_mut().find_map(VecDeque::pop_front))
    }

    pub fn into_nodes(self) -> impl Iterator<Item = usize> {
        self.lists.into_iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_higher_priority_comes_first_but_starves_no_other() {
        let (mut backlog, priorities) = (Backlog::default(), [Priority::Low, Priority::Medium, Priority::High]);
        (0..30).for_each(|node| backlog.push(node, priorities[node / 10]));
        let taken = [(); 8].map(|()| {
            backlog.begin_batch();
            backlog.pop().unwrap()
        });
        assert_eq!(taken, [20, 21, 22, 10, 23, 24, 25, 0]);
    }
}

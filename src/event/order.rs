//! The order that a command queue imposes, as edges for the graph. These edges carry no errors.

use super::status::Event;
use crate::sync::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How a command is ordered against the others of its queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// It depends on every earlier command.
    pub follows_all: bool,
    /// Every later command depends on it.
    pub precedes_all: bool,
}

impl Place {
    pub const IN_ORDER: Self = Self { follows_all: true, precedes_all: true };
    pub const FREE: Self = Self { follows_all: false, precedes_all: false };
}

/// What the application has said of a command queue's urgency.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub priority: Priority,
    /// Saving power matters more than latency, so nobody polls for its commands.
    pub is_throttled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    High,
    #[default]
    Medium,
    Low,
}

/// The order of one command queue's commands.
pub struct Order {
    /// Queues are numbered from 1, in the order of their creation.
    pub id: u64,
    pub hints: Hints,
    /// Changed only under the scheduler's lock, so the order of the queue is the order of the graph.
    tail: Mutex<Tail>,
}

/// Every command of the queue that hasn't ended is one of these, or a dependency of one.
#[derive(Default)]
struct Tail {
    /// The last command that precedes all later ones.
    barrier: Option<Arc<Event>>,
    /// The commands that no later one depends on yet.
    unordered: Vec<Arc<Event>>,
}

impl Default for Order {
    fn default() -> Self {
        Self::with(Hints::default())
    }
}

impl Order {
    pub fn with(hints: Hints) -> Self {
        static ORDERS: AtomicU64 = AtomicU64::new(1);
        Self { id: ORDERS.fetch_add(1, Relaxed), hints, tail: Mutex::default() }
    }

    /// For one command that belongs to no queue.
    pub fn none() -> Self {
        Self { id: 0, hints: Hints::default(), tail: Mutex::default() }
    }

    /// Adds a command, and calls `follow` with each earlier one that it depends on.
    pub(super) fn append(&self, event: &Arc<Event>, place: Place, mut follow: impl FnMut(&Event)) {
        let mut tail = self.tail.lock();
        if let Some(barrier) = &tail.barrier {
            follow(barrier);
        }
        if place.follows_all {
            tail.unordered.drain(..).for_each(|earlier| follow(&earlier));
        }
        if place.precedes_all {
            tail.barrier = Some(event.clone());
            return;
        }
        // Pruning only a full list, and then leaving it half empty, takes amortised constant time.
        if tail.unordered.len() == tail.unordered.capacity() {
            tail.unordered.retain(|earlier| earlier.node().is_some());
            let left = tail.unordered.len();
            tail.unordered.shrink_to(2 * left);
            tail.unordered.reserve(left);
        }
        tail.unordered.push(event.clone());
    }

    /// The commands that nothing in the queue depends on yet, less those that have ended.
    pub(super) fn last_commands(&self) -> smallvec::SmallVec<[Arc<Event>; 1]> {
        let tail = self.tail.lock();
        tail.unordered.iter().chain(&tail.barrier).filter(|event| event.node().is_some()).cloned().collect()
    }

    /// Whether the queue would let an ordinary command start at once. It may be out of date when it returns.
    pub fn is_clear(&self) -> bool {
        self.tail.lock().barrier.as_ref().is_none_or(|barrier| barrier.node().is_none())
    }
}

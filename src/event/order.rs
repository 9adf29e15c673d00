//! The order that a command queue imposes, as edges for the graph. These edges carry no errors.

use super::Event;
use crate::sync::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How a command stands to the others of its queue.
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

/// One command queue's commands.
pub struct Order {
    /// Queues are numbered from 1, in the order of their creation.
    pub id: u64,
    /// Changed only under the scheduler's lock, so the order of the queue is the order of the graph.
    tail: Mutex<Tail>,
}

/// Every command of the queue that hasn't ended is one of these, or a dependency of one.
#[derive(Default)]
struct Tail {
    /// The last command that precedes all later ones.
    fence: Option<Arc<Event>>,
    loose: Vec<Arc<Event>>,
}

impl Default for Order {
    fn default() -> Self {
        static ORDERS: AtomicU64 = AtomicU64::new(1);
        Self { id: ORDERS.fetch_add(1, Relaxed), tail: Mutex::default() }
    }
}

impl Order {
    /// For one command that belongs to no queue.
    pub fn none() -> Self {
        Self { id: 0, tail: Mutex::default() }
    }

    /// Adds a command, and calls `follow` with each earlier one that it depends on.
    pub(super) fn append(&self, event: &Arc<Event>, place: Place, mut follow: impl FnMut(&Event)) {
        let mut tail = self.tail.lock();
        if let Some(fence) = &tail.fence {
            follow(fence);
        }
        if place.follows_all {
            tail.loose.drain(..).for_each(|earlier| follow(&earlier));
        }
        if place.precedes_all {
            tail.fence = Some(event.clone());
            return;
        }
        // Pruning only when full, and then leaving as much room again, costs a constant for each command.
        if tail.loose.len() == tail.loose.capacity() {
            tail.loose.retain(|earlier| earlier.node().is_some());
            let left = tail.loose.len();
            tail.loose.shrink_to(2 * left);
            tail.loose.reserve(left);
        }
        tail.loose.push(event.clone());
    }

    /// The commands that nothing in the queue depends on yet, less those that have ended.
    pub(super) fn last_commands(&self) -> smallvec::SmallVec<[Arc<Event>; 1]> {
        let tail = self.tail.lock();
        tail.loose.iter().chain(&tail.fence).filter(|event| event.node().is_some()).cloned().collect()
    }

    /// Whether the queue would let an ordinary command start at once. It may be out of date when it returns.
    pub fn is_clear(&self) -> bool {
        self.tail.lock().fence.as_ref().is_none_or(|fence| fence.node().is_none())
    }
}

//! Keeps what a launch may reach by pointers that it finds for itself: in memory, in a struct or in an integer.
//!
//! Such a pointer may lead to anything whose address the application knew when it made the launch. Listing all that
//! would cost each launch as much as the context has. So a launch only notes the time, in a *hold*, and what the
//! application frees afterwards is kept for as long as a hold from its lifetime is left.

use parking_lot::Mutex;
use std::{collections::BTreeMap, sync::Arc};

#[derive(Default)]
pub struct Holds(Mutex<State>);

#[derive(Default)]
struct State {
    /// A logical clock, which advances whenever an address is given out or taken back.
    now: u64,
    by_time: BTreeMap<u64, Holders>,
}

/// The holds that were taken at one time.
#[derive(Default)]
struct Holders {
    count: usize,
    /// Freed objects for which these are the latest holds.
    kept: Vec<(Since, Arc<dyn Send + Sync>)>,
}

/// The time from which the application has known an object's address.
#[derive(Clone, Copy)]
pub struct Since(u64);

impl Holds {
    /// Must be called before the application learns an object's address.
    pub fn expose(&self) -> Since {
        let mut state = self.0.lock();
        state.now += 1;
        Since(state.now)
    }

    /// Takes an object that the application has freed, and drops it once no launch can reach it.
    pub fn retire(&self, object: Arc<dyn Send + Sync>, since: Since) {
        let mut state = self.0.lock();
        // Later launches can't know of it, and mustn't join the holds that keep it.
        state.now += 1;
        if let Some((_, holders)) = state.by_time.range_mut(since.0..).next_back() {
            holders.kept.push((since, object));
        }
    }

    /// Takes a hold, and gives its time for [`Self::release`]. Gives `None` if the application knows no address yet.
    pub fn take(&self) -> Option<u64> {
        let mut state = self.0.lock();
        let time = Some(state.now).filter(|&now| now > 0)?;
        state.by_time.entry(time).or_default().count += 1;
        Some(time)
    }

    /// Ends a hold. What only it kept passes to the latest earlier hold that can reach it, or else is dropped.
    pub fn release(&self, time: u64) {
        let mut state = self.0.lock();
        let holders = state.by_time.get_mut(&time).expect("each hold is counted");
        holders.count -= 1;
        if holders.count > 0 {
            return;
        }
        let mut freed = std::mem::take(&mut holders.kept);
        state.by_time.remove(&time);
        if let Some((&time, earlier)) = state.by_time.range_mut(..time).next_back() {
            earlier.kept.extend(freed.extract_if(.., |(since, _)| since.0 <= time));
        }
        // The lock goes first, since destroying an object may take it again.
        drop((state, freed));
    }
}

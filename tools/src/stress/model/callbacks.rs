//! What a callback can count on when it starts.

use super::Model;
use super::past::Past;
use crate::stress::case::{Id, Status};

/// A callback checks only the latest few of those that must start before it. Those in turn check the earlier ones.
const CHECKED: usize = 4;

impl Model {
    /// What is sure to have happened when a callback starts. Only `CL_COMPLETE` implies anything about other commands
    /// or memory.
    pub(super) fn callback_start(&self, id: Id) -> Past {
        let (event, status) = self.case.callback(id).expect("the caller has a callback");
        let mut past = self.nodes[id].past.clone();
        past.taken.remove(id);
        past.needed.grow_and_insert(event);
        if status == Status::Complete {
            self.add_end(&mut past, event);
            self.add_setters(&mut past, &self.nodes[id].past);
        }
        past
    }

    /// Fills in what each callback must see. It runs last, when every user event is set and each callback's past is
    /// known.
    pub(super) fn expect_of_callbacks(&mut self) {
        let callbacks: Vec<_> = self.case.callbacks().filter(|&(_, event, _)| !self.fails(event)).collect();
        for &(id, event, status) in &callbacks {
            let registered = &self.nodes[id].past;
            let mut due = registered.clone();
            if status != Status::Submitted {
                due.add(&self.nodes[event].start);
                self.add_setters(&mut due, registered);
            }
            let is_due_first = |&&(other, its_event, its_status): &&(Id, Id, Status)| {
                if its_event == event && its_status >= status {
                    other != id && its_status == status && registered.taken.contains(other)
                } else {
                    due.taken.contains(other) && (its_event == event || due.ended.contains(its_event))
                }
            };
            let earlier = callbacks.iter().rev().filter(is_due_first).take(CHECKED).map(|&(other, ..)| other).collect();
            self.expected[id].arrived = self.arrivals(&self.callback_start(id), registered);
            self.expected[id].earlier_callbacks = earlier;
        }
    }
}

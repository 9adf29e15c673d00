//! Times the phases of a job, for the driver's trace.

use std::time::{Duration, Instant};

pub struct Phases {
    pub ended: Vec<(String, Duration)>,
    since: Instant,
}

impl Phases {
    pub fn start() -> Self {
        Self { ended: Vec::new(), since: Instant::now() }
    }

    /// Names the time since the last phase ended. Neighbouring phases of one name count as one.
    pub fn end(&mut self, name: &str) {
        let began = std::mem::replace(&mut self.since, Instant::now());
        match self.ended.last_mut() {
            Some((last, time)) if last == name => *time += self.since - began,
            _ => self.ended.push((name.into(), self.since - began)),
        }
    }
}

//! The watch thread, which says what a wait that makes no progress is waiting for.
//!
//! It counts time in its own ticks, so a process that was stopped or suspended gets no report on waking. It ticks
//! only while there is something to watch, and copies the graph only at a tick at which some wait is due.

use super::watch::{RunningCallback, Wait};
use super::{Scheduler, state::State};
use crate::event::graph::{Blockers, Cause};
use crate::event::{Backend, Event};
use opencl_sys::{CL_COMPLETE, CL_RUNNING, CL_SUBMITTED};
use std::{sync::Arc, time::Duration};

/// The time limit, in ticks.
const TICKS: u64 = 10;
/// The most callbacks or running commands that a report lists.
const LISTED: usize = 4;

/// When a stall is reported, and to whom.
pub struct StallAlarm {
    pub limit: Duration,
    pub report: Box<dyn Fn(&str) + Send + Sync>,
}

impl<B: Backend> Scheduler<B> {
    /// Gives its key in `Watch::waits`, from which the caller removes it when the wait ends.
    pub(super) fn watch_wait(&self, state: &mut State<B>, call: &'static str, event: &Arc<Event>) -> usize {
        self.wake_watch(state);
        let deadline = Some(state.graph.tick + TICKS + 1);
        state.watch.waits.insert(Wait { call, event: event.clone(), deadline })
    }

    /// Gives its key in `Watch::callbacks`, from which the caller removes it when the callback returns.
    pub(super) fn watch_callback(&self, state: &mut State<B>, subject: Option<(Arc<Event>, i32)>) -> usize {
        self.wake_watch(state);
        let started = state.graph.tick;
        state.watch.callbacks.insert(RunningCallback { subject, started, is_active: true, is_reported: false })
    }

    fn wake_watch(&self, state: &mut State<B>) {
        if std::mem::take(&mut state.watch.is_asleep) {
            self.watch_wakes.notify_one();
        }
    }

    pub(super) fn blockers(&self) -> Blockers {
        Blockers::find(|read| read(&self.state.lock().graph))
    }

    /// The watch thread.
    pub(super) fn watch(&self, alarm: &StallAlarm) {
        loop {
            let mut state = self.state.lock();
            state.watch.is_asleep = !state.watch.has_work();
            self.watch_wakes.wait_while(&mut state, |state| state.watch.is_asleep);
            drop(state);
            crate::sync::sleep(alarm.limit / TICKS as u32);
            self.tick(alarm.limit).iter().for_each(|report| (alarm.report)(report));
        }
    }

    /// Moves the watch's clock on, and gives the reports that have become due.
    pub fn tick(&self, limit: Duration) -> Vec<String> {
        let (due, seconds) = (self.state.lock().tick(), limit.as_secs_f64());
        let mut reports = Vec::new();
        if !due.is_empty() {
            let blockers = self.blockers();
            reports.extend(due.into_iter().filter_map(|key| self.state.lock().examine(key, &blockers, seconds)));
        }
        reports.extend(self.state.lock().examine_callbacks(seconds));
        reports
    }
}

impl<B: Backend> State<B> {
    /// Gives the keys of the waits that are due.
    fn tick(&mut self) -> Vec<usize> {
        self.graph.tick += 1;
        self.watch.waits.iter().filter(|(_, wait)| wait.is_due(self.graph.tick)).map(|(key, _)| key).collect()
    }

    /// Reports a callback that holds up later ones. The host may be waiting for those by means that we can't see.
    fn examine_callbacks(&mut self, seconds: f64) -> Option<String> {
        let (now, has_followers) = (self.graph.tick, !self.graph.due.is_empty() && !self.is_paused);
        let is_new_blocker = |it: &RunningCallback| it.is_active && !it.is_reported && it.started + TICKS < now;
        (has_followers && self.watch.callbacks.iter().any(|(_, callback)| is_new_blocker(callback)))
            .then(|| format!("callbacks have made no progress for {seconds} s:{}", self.stuck_callbacks()))
    }

    fn examine(&mut self, key: usize, blockers: &Blockers, seconds: f64) -> Option<String> {
        // The wait may have ended since the tick, and another may have its key.
        let now = self.graph.tick;
        let wait = self.watch.waits.get_mut(key).filter(|wait| wait.is_due(now))?;
        wait.deadline = None;
        let blocker = blockers.of(self.graph.key_of(&wait.event)?)?;
        let causes: Vec<_> = blocker.routes.iter().filter_map(|route| self.graph.cause(route)).collect();
        let moved = if causes.len() < blocker.routes.len().max(1) { now } else { blocker.moved };
        if moved + TICKS >= now {
            wait.deadline = Some(moved + TICKS + 1);
            return None;
        }
        let (mut report, event) = (format!("{} has made no progress for {seconds} s:", wait.call), wait.event.clone());
        let mut is_news = false;
        for cause @ Cause { root, queue, .. } in &causes {
            let queue = queue.filter(|_| !root.label.is_hidden);
            is_news |=
                self.watch.reported.insert(queue.map_or_else(|| root.to_string(), |queue| self.running(queue, root)));
            report += &self.explain(&event, cause);
        }
        is_news.then(|| report + &self.stuck_callbacks())
    }

    fn explain(&self, event: &Event, Cause { root, steps, next, queue, has_started }: &Cause) -> String {
        let mut text = format!("\n  it waits for {event}");
        match steps {
            0 => {}
            1 => text += &format!(",\n  which waits for {root}"),
            2 => text += &format!(",\n  which waits for {next},\n  which waits for {root}"),
            _ => text += &format!(",\n  which waits, through {} commands, for {root}", steps - 1),
        }
        let Some(queue) = *queue else { return text + ",\n  which nobody has set" };
        text += if *has_started { ",\n  which hasn't ended" } else { ",\n  which hasn't had its turn" };
        match self.queues[queue].running_steps().next() {
            Some(_) => format!("{text}\n  the device is running {}", self.running(queue, event)),
            None => text,
        }
    }

    /// Names all the commands of the running batch, since they can't be told apart before it ends. Where there is
    /// no such batch, it names the host step.
    fn running(&self, queue: usize, host_step: &Event) -> String {
        let mut names: Vec<String> = Vec::new();
        for name in self.queues[queue].running_steps().map(|node| self.graph.event(node).label.to_string()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        match names.len() {
            0 => host_step.label.to_string(),
            1..=LISTED => names.join(" or "),
            count => format!("{} or {} other commands", names[..LISTED].join(", "), count - LISTED),
        }
    }

    /// A line for each callback that has run for long. Half the limit is enough, as it may have begun after the wait.
    fn stuck_callbacks(&mut self) -> String {
        let (now, followers) = (self.graph.tick, self.graph.due.len());
        let stuck = self.watch.callbacks.iter_mut().map(|(_, it)| it).filter(|it| it.started + TICKS / 2 < now);
        let line = |callback: &mut RunningCallback| {
            callback.is_reported = true;
            let name = match &callback.subject {
                Some((event, status)) => format!("the {} callback of {event}", status_name(*status)),
                None => "a destructor callback or a context's error callback".into(),
            };
            match (callback.is_active, followers) {
                (false, _) => format!("\n  {name} hasn't returned; it has blocked in an OpenCL call"),
                (true, 0) => format!("\n  {name} hasn't returned"),
                (true, _) => format!("\n  {name} hasn't returned, and later callbacks ({followers}) wait for it"),
            }
        };
        stuck.take(LISTED).map(line).collect()
    }
}

fn status_name(status: i32) -> &'static str {
    match status {
        CL_SUBMITTED => "CL_SUBMITTED",
        CL_RUNNING => "CL_RUNNING",
        CL_COMPLETE => "CL_COMPLETE",
        _ => "failure",
    }
}

//! Ends a case that has stopped making progress, and says where it stands.
//!
//! A slow machine isn't a hung driver. So while a thread could run, only half the CPU time that the process gets counts
//! toward the deadline. That ends a driver that spins, and leaves time for one that compiles at a kernel's first launch.

use super::steps::{RUN, Run};
use super::{end, send, stop, violate};
use crate::stress::case::{Action, Id, Status, Step};
use crate::stress::protocol::{HEARTBEAT, Report};
use crate::stress::rule::Rule;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

const TICK: Duration = Duration::from_millis(20);

/// Loading a driver and building kernels shows no progress, and may happen in other processes.
const SETUP_DEADLINE: Duration = Duration::from_secs(60);

static HAS_PROGRESSED: AtomicBool = AtomicBool::new(false);

pub fn note_progress() {
    HAS_PROGRESSED.store(true, SeqCst);
}

pub fn watch(deadline: Duration) -> ! {
    let (mut stalled, mut cpu, mut beat) = (Duration::ZERO, cpu_time(), Instant::now());
    loop {
        thread::sleep(TICK);
        if beat.elapsed() > HEARTBEAT {
            send(&Report::Alive);
            beat = Instant::now();
        }
        let (run, before) = (RUN.get(), std::mem::replace(&mut cpu, cpu_time()));
        if HAS_PROGRESSED.swap(false, SeqCst) {
            stalled = Duration::ZERO;
        } else {
            stalled += if is_busy() { (cpu - before).min(TICK) / 2 } else { TICK };
        }
        match run {
            Some(run) if stalled >= deadline => run.diagnose(deadline),
            None if stalled >= deadline.max(SETUP_DEADLINE) => {
                stop(Rule::Hang, None, "the driver hung while it was loaded, or made the case's objects".into())
            }
            _ => {}
        }
    }
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: there is room for a time.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Whether a thread besides this one is running, or waiting for a core.
fn is_busy() -> bool {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let stats = threads.filter_map(|thread| fs::read(thread.path().join("stat")).ok());
    let is_running = |stat: &Vec<u8>| stat.rsplit(|&byte| byte == b')').next().is_some_and(|it| it.starts_with(b" R"));
    stats.filter(is_running).count() > 1
}

impl Run {
    fn diagnose(&'static self, deadline: Duration) -> ! {
        let case = &self.plan.case;
        let is_open = |&id: &Id| self.slots[id].has_begun.load(SeqCst) && self.slots[id].taken.get().is_none();
        let open: Vec<Id> = (0..self.slots.len()).filter(is_open).collect();
        let is_running =
            |id: Id| self.slots[id].callback_started.load(SeqCst) && self.slots[id].callback_returned.get().is_none();
        // The specification lets an enqueue wait for room. That excuses it only while a user event may hold work back.
        let is_unset = |step: &Step| {
            let has_begun = |id: Id| self.slots[id].has_begun.load(SeqCst);
            matches!(step.action, Action::Set(event) if has_begun(event) && !has_begun(step.id))
        };
        let enqueue = open.iter().find(|&&id| case.enqueue(id).is_some_and(|enqueue| !enqueue.blocking));
        if let Some(&id) = enqueue.filter(|_| case.steps.iter().any(is_unset)) {
            stop(Rule::EnqueueBlocks, Some(id), format!("{} doesn't return", case.describe(id)));
        }
        // A callback that hasn't returned may be what holds the others up.
        let running = case.callbacks().map(|(id, ..)| id).find(|&id| is_running(id));
        if running.is_none() {
            let lost = self.lost_callbacks(deadline);
            for &(id, status) in &lost {
                let (rule, fate) = match status {
                    ..0 => (Rule::CallbackLostOnError, format!("failed with {status}")),
                    _ => (Rule::CallbackLost, "reached that status".into()),
                };
                violate(rule, Some(id), format!("{} never ran, though its event {fate}", case.describe(id)));
            }
            if !lost.is_empty() {
                end(Report::Stopped);
            }
        }
        let in_opencl = open.iter().find(|&&id| !matches!(case.steps[id].action, Action::Join(_)));
        let (step, place) = match (enqueue.or(in_opencl).or(open.first()), running, self.waiting_callbacks().next()) {
            (Some(&id), ..) => (Some(id), format!("{} doesn't return", case.describe(id))),
            (None, Some(id), _) => (Some(id), format!("{} doesn't return from querying events", case.describe(id))),
            (None, None, Some((id, ..))) => (Some(id), format!("{} isn't called", case.describe(id))),
            (None, None, None) => (None, format!("the case is stuck {}", self.stage.lock().unwrap())),
        };
        stop(Rule::Hang, step, place)
    }

    /// Those that are registered and haven't started.
    fn waiting_callbacks(&self) -> impl Iterator<Item = (Id, Id, Status)> {
        let is_waiting = |id: Id| self.slots[id].taken.get().is_some() && !self.slots[id].callback_started.load(SeqCst);
        self.plan.case.callbacks().filter(move |&(id, ..)| is_waiting(id))
    }

    /// The callbacks that haven't run though their events have the status, each with its event's status.
    fn lost_callbacks(&'static self, deadline: Duration) -> Vec<(Id, i32)> {
        // A driver that hangs may hang in a query too.
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let reached = self.waiting_callbacks().filter_map(|(id, event, awaited)| {
                self.status(event).filter(|&status| status <= awaited.code()).map(|status| (id, status))
            });
            sender.send(reached.collect::<Vec<_>>())
        });
        let reached = receiver.recv_timeout(deadline.clamp(HEARTBEAT, 10 * HEARTBEAT)).unwrap_or_default();
        // A query may itself start work that wasn't flushed, and then the callbacks are only now on their way.
        thread::sleep((deadline / 10).min(HEARTBEAT));
        if HAS_PROGRESSED.load(SeqCst) { Vec::new() } else { reached }
    }
}

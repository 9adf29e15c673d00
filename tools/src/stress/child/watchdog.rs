//! Measures how long a case has gone without progress, and tells the command that the child is alive.
//!
//! A slow machine isn't a hung driver. So while a thread could run, only half the CPU time that the process gets counts
//! toward the deadline. That ends a driver that spins, and leaves time for one that compiles at a kernel's first
//! launch.

use super::send;
use crate::stress::protocol::{HEARTBEAT, Report};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

const TICK: Duration = Duration::from_millis(20);

static HAS_PROGRESSED: AtomicBool = AtomicBool::new(false);

pub fn note_progress() {
    HAS_PROGRESSED.store(true, SeqCst);
}

/// Whether there has been progress since the last tick.
pub fn has_progressed() -> bool {
    HAS_PROGRESSED.load(SeqCst)
}

/// Calls `check` on every tick, with the time since the last progress.
pub fn watch(check: impl Fn(Duration)) -> ! {
    let (mut stalled, mut cpu, mut beat) = (Duration::ZERO, cpu_time(), Instant::now());
    loop {
        thread::sleep(TICK);
        if beat.elapsed() > HEARTBEAT {
            send(&Report::Alive);
            beat = Instant::now();
        }
        let before = std::mem::replace(&mut cpu, cpu_time());
        if HAS_PROGRESSED.swap(false, SeqCst) {
            stalled = Duration::ZERO;
        } else {
            stalled += if is_busy() { (cpu - before).min(TICK) / 2 } else { TICK };
        }
        check(stalled);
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

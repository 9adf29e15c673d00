//! The threads that compile pipelines, and the one that holds them to the time limit.
//!
//! Vulkan can't cancel a compilation, so a worker that passes the limit is abandoned: it no longer counts, and another
//! takes its place. The timer counts its own ticks, so the time in which the process is stopped doesn't count.

use super::turn::Turn;
use crate::error::{Error, Result, error};
use crate::sys::{late_faults::COMPILING_THREAD, thread};
use crate::{guest, settings};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{collections::VecDeque, sync::Arc, time::Duration};

const TICK: Duration = Duration::from_millis(100);
/// One compilation runs for each core. One that has lasted this long may never end, so it gives up its core.
const SLOW: Duration = Duration::from_millis(500);
/// The most compilations beyond one for each core, since each may take gigabytes.
const MOST_SLOW: usize = 16;

static POOL: Mutex<Pool> = Mutex::new(Pool {
    waiting: VecDeque::new(),
    running: Vec::new(),
    workers: 0,
    idle: 0,
    abandoned: 0,
    has_timer: false,
});
static WORKER_WAKES: Condvar = Condvar::new();
static TIMER_WAKES: Condvar = Condvar::new();

/// One attempt to compile a pipeline.
pub trait Compilation: Send + Sync {
    fn turn(&self) -> &Turn;
    /// Whether a command waits for it. The others run one at a time, and never keep such a one from starting.
    fn is_awaited(&self) -> bool;
    /// Compiles the pipeline. It may never return.
    fn run(&self) -> Result<()>;
    /// Takes the outcome of [`Self::run`], or the reason why it can't run.
    fn conclude(&self, outcome: Result<()>);
    /// Hears that [`Self::run`] has passed the time limit.
    fn abandon(&self, why: Error);
}

struct Pool {
    waiting: VecDeque<Arc<dyn Compilation>>,
    running: Vec<Running>,
    workers: usize,
    /// Workers that are starting, or waiting for a compilation.
    idle: usize,
    /// Workers that are still in a compilation that has passed the limit.
    abandoned: usize,
    has_timer: bool,
}

struct Running {
    compilation: Arc<dyn Compilation>,
    /// The time that counts against the limit.
    spent: Duration,
    /// What [`Turn::awaited_batch`] gave at the last tick.
    awaited_batch: Option<u64>,
}

/// Starts the timer and one worker, which never end, so that launches work after the process has run out of threads.
pub fn start_threads() -> Result<()> {
    let mut pool = POOL.lock();
    if !pool.has_timer {
        pool.ensure_idle_worker()?;
        spawn("vulcl-deadline", keep_time)?;
        pool.has_timer = true;
    }
    Ok(())
}

pub fn abandoned_threads() -> usize {
    POOL.lock().abandoned
}

pub fn add(compilation: Arc<dyn Compilation>) {
    extern "C" fn rest() {
        crate::exit::rest_compilations(abandoned_threads);
    }
    // A program may well exit during this one. Earlier compilations have registered the destructors of the Vulkan
    // driver's statics, and only a newer handler runs before those.
    if !compilation.is_awaited() {
        crate::sys::at_exit(rest);
    }
    let mut pool = POOL.lock();
    pool.waiting.push_back(compilation);
    // If no thread can start, the compilation waits for a busy worker, and the timer tries again.
    _ = pool.wake_worker();
    TIMER_WAKES.notify_one();
}

fn spawn(name: &str, run: fn()) -> Result<()> {
    let failure = |why| error!(CL_OUT_OF_HOST_MEMORY, "a thread for compiling pipelines didn't start: {why}");
    guest::spawn(name, run).map(drop).map_err(failure)
}

impl Pool {
    /// The place among the waiting compilations of the one that can start now.
    fn next(&self) -> Option<usize> {
        let running = |is_awaited| self.running.iter().filter(move |it| it.compilation.is_awaited() == is_awaited);
        let recent = running(true).filter(|running| running.spent < SLOW).count();
        let has_core = recent < thread::cores() && self.running.len() < thread::cores() + MOST_SLOW;
        let first = |is_awaited| self.waiting.iter().position(|it| it.is_awaited() == is_awaited);
        first(true).filter(|_| has_core).or_else(|| first(false).filter(|_| running(false).next().is_none()))
    }

    fn ensure_idle_worker(&mut self) -> Result<()> {
        if self.idle == 0 {
            spawn(COMPILING_THREAD, work)?;
            (self.workers, self.idle) = (self.workers + 1, 1);
        }
        Ok(())
    }

    fn wake_worker(&mut self) -> Result<()> {
        if self.next().is_some() {
            self.ensure_idle_worker()?;
            WORKER_WAKES.notify_one();
        }
        Ok(())
    }

    fn index_of(&self, compilation: &Arc<dyn Compilation>) -> Option<usize> {
        self.running.iter().position(|running| Arc::ptr_eq(&running.compilation, compilation))
    }

    /// Counts a tick against a compilation, unless it may have spent that waiting for its turn or for one long batch.
    /// Gives the error of one that has now passed the limit.
    fn charge(&mut self, compilation: &Arc<dyn Compilation>, awaited_batch: Option<u64>) -> Option<Error> {
        let (index, limit) = (self.index_of(compilation)?, settings::get().build_time_limit());
        let running = &mut self.running[index];
        let former = std::mem::replace(&mut running.awaited_batch, awaited_batch);
        if (former != awaited_batch || awaited_batch.is_none()) && !compilation.turn().is_awaited() {
            running.spent += TICK;
        }
        (running.spent > limit).then(|| {
            self.running.remove(index);
            self.abandoned += 1;
            error!(
                CL_OUT_OF_RESOURCES,
                "the Vulkan driver's compilation passed its time limit of {} s; VULCL_BUILD_TIMEOUT_S raises it",
                limit.as_secs()
            )
        })
    }
}

/// A worker. It ends when there is nothing to do and another is idle too.
fn work() {
    let mut pool = POOL.lock();
    loop {
        let Some(compilation) = pool.next().and_then(|place| pool.waiting.remove(place)) else {
            if pool.idle > 1 {
                (pool.workers, pool.idle) = (pool.workers - 1, pool.idle - 1);
                return;
            }
            WORKER_WAKES.wait(&mut pool);
            continue;
        };
        pool.idle -= 1;
        let running = Running { compilation: compilation.clone(), spent: Duration::ZERO, awaited_batch: None };
        pool.running.push(running);
        _ = pool.wake_worker();
        MutexGuard::unlocked(&mut pool, || {
            let outcome = catch_unwind(AssertUnwindSafe(|| compilation.run()));
            compilation
                .conclude(outcome.unwrap_or_else(|_| Err(error!(CL_OUT_OF_RESOURCES, "internal error in vulcl"))));
        });
        match pool.index_of(&compilation) {
            Some(index) => drop(pool.running.remove(index)),
            None => pool.abandoned -= 1,
        }
        // This may be the last hold on the kernel, and destroying that may wait for the device.
        MutexGuard::unlocked(&mut pool, || drop(compilation));
        pool.idle += 1;
    }
}

/// The timer. It ticks only while there are compilations.
fn keep_time() {
    loop {
        TIMER_WAKES.wait_while(&mut POOL.lock(), |pool| pool.waiting.is_empty() && pool.running.is_empty());
        std::thread::sleep(TICK);
        let running: Vec<_> = POOL.lock().running.iter().map(|running| running.compilation.clone()).collect();
        for compilation in running {
            compilation.turn().end_if_lapsed();
            let awaited_batch = compilation.turn().awaited_batch();
            let overdue = POOL.lock().charge(&compilation, awaited_batch);
            overdue.into_iter().for_each(|error| compilation.abandon(error));
        }
        let mut pool = POOL.lock();
        // Where every worker is abandoned and no other can start, the waiting compilations would never run.
        if let Err(error) = pool.wake_worker()
            && pool.abandoned == pool.workers
        {
            let stranded = std::mem::take(&mut pool.waiting);
            drop(pool);
            stranded.iter().for_each(|compilation| compilation.conclude(Err(error.clone())));
        }
    }
}

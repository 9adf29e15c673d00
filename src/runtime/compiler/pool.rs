//! Compiler processes that stay warm between builds. There is a bounded number, and none outlasts a short idle time.

use super::Installation;
use super::process::Process;
use crate::guest;
use parking_lot::{Condvar, Mutex};
use std::io::ErrorKind::{BrokenPipe, ConnectionReset, InvalidData, WouldBlock};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use vulcl_interface::{Reply, Request};

const IDLE_TIME: Duration = Duration::from_secs(5);

/// At least a few, so that one build which runs to its time limit doesn't hold up the others.
static MOST_BUSY: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).max(4));
static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), busy: 0, has_sweeper: false });
static TURN_ENDED: Condvar = Condvar::new();

struct Pool {
    /// The longest idle comes first.
    idle: Vec<Idle>,
    busy: usize,
    has_sweeper: bool,
}

struct Idle {
    process: Process,
    identity: blake3::Hash,
    until: Instant,
}

/// The right to keep one process busy.
struct Turn;

impl Turn {
    fn wait() -> Self {
        let mut pool = POOL.lock();
        TURN_ENDED.wait_while(&mut pool, |pool| pool.busy >= *MOST_BUSY);
        pool.busy += 1;
        Self
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        POOL.lock().busy -= 1;
        TURN_ENDED.notify_one();
    }
}

/// The compiler's reply, or a build log that says why there is none.
pub fn ask(compiler: &Installation, request: &Request, limit: Duration) -> Result<Reply, String> {
    let _turn = Turn::wait();
    loop {
        let warm = take_idle(compiler);
        let was_warm = warm.is_some();
        let mut process = warm.map_or_else(|| start(compiler), Ok)?;
        match process.ask(request, limit) {
            Ok(reply) => {
                keep_warm(process, compiler);
                return Ok(reply);
            }
            // It died while idle, which is no fault of this program's.
            Err(why) if was_warm && matches!(why.kind(), BrokenPipe | ConnectionReset) => {}
            Err(why) => return Err(failure_log(process, &why, limit)),
        }
    }
}

/// Ends the processes that aren't building.
pub fn end_idle() {
    let _idle = std::mem::take(&mut POOL.lock().idle);
}

fn start(compiler: &Installation) -> Result<Process, String> {
    tracing::debug!(path = ?compiler.path, "starting a compiler");
    Process::start(compiler.path).map_err(|why| format!("error: can't start the compiler {:?}: {why}\n", compiler.path))
}

fn take_idle(compiler: &Installation) -> Option<Process> {
    let mut pool = POOL.lock();
    let latest = pool.idle.iter().rposition(|idle| idle.identity == compiler.identity)?;
    Some(pool.idle.remove(latest).process)
}

fn keep_warm(process: Process, compiler: &Installation) {
    let mut pool = POOL.lock();
    pool.has_sweeper = pool.has_sweeper || guest::spawn("vulcl-sweeper", sweep).is_ok();
    if pool.has_sweeper {
        pool.idle.push(Idle { process, identity: compiler.identity, until: Instant::now() + IDLE_TIME });
    }
}

/// Runs for as long as any process is idle.
fn sweep() {
    loop {
        let mut pool = POOL.lock();
        let Some(first) = pool.idle.first() else { break pool.has_sweeper = false };
        let wait = first.until.saturating_duration_since(Instant::now());
        let expired = wait.is_zero().then(|| pool.idle.remove(0));
        drop(pool);
        drop(expired);
        std::thread::sleep(wait);
    }
}

fn failure_log(process: Process, why: &std::io::Error, limit: Duration) -> String {
    let (status, output) = process.autopsy();
    let cause = match (why.kind(), status) {
        (WouldBlock, _) => {
            format!("the build passed its time limit of {} s; VULCL_BUILD_TIMEOUT_S raises it", limit.as_secs())
        }
        (InvalidData, _) => "the compiler's reply makes no sense; is it from another release of vulcl?".into(),
        (_, Some(status)) => format!("the compiler crashed or was killed ({status})"),
        (_, None) => "the compiler crashed or was killed".into(),
    };
    format!("error: {cause}\n{output}")
}

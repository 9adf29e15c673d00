//! Compiler processes that stay warm between builds. There is a bounded number, and none outlasts a short idle time.

use super::Installation;
use crate::guest;
use crate::sys::child::{Child, Inheritance};
use crate::sys::thread;
use parking_lot::{Condvar, Mutex};
use std::io::ErrorKind::{BrokenPipe, ConnectionReset, InvalidData, OutOfMemory, WouldBlock};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use vulcl_interface::{Failure, FileVersion, Log, Reply, Request, Tool, read_frame, write_frame};

const IDLE_TIME: Duration = Duration::from_secs(5);

/// There are at least four, so that one build which runs to its time limit doesn't hold up the others.
static MOST_BUSY: LazyLock<usize> = LazyLock::new(|| thread::cores().max(4));
static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), busy: 0, has_sweeper: false });
static TURN_ENDED: Condvar = Condvar::new();

struct Pool {
    /// The longest idle comes first.
    idle: Vec<Idle>,
    busy: usize,
    has_sweeper: bool,
}

struct Idle {
    process: Child,
    origin: Origin,
    /// The programs and libraries that its last job used.
    tools: Vec<Tool>,
    until: Instant,
}

/// What a process was started from. It is reused only while a new one would get the same.
#[derive(PartialEq)]
struct Origin {
    compiler: FileVersion,
    inheritance: Inheritance,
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

/// The compiler's reply, or one whose log says why there is none.
pub fn ask(compiler: &Installation, request: &Request, limit: Duration) -> Reply {
    let _turn = Turn::wait();
    let origin = Origin { compiler: compiler.version, inheritance: Inheritance::now() };
    loop {
        let warm = take_idle(&origin);
        let was_warm = warm.is_some();
        let mut process = match warm.map_or_else(|| start(compiler), Ok) {
            Ok(process) => process,
            Err(why) => {
                let log = format!("error: can't start the compiler {:?}: {why}\n", compiler.path);
                return Reply::failed(Failure::of(&why), log);
            }
        };
        match process.exchange(limit, |socket| write_frame(&mut *socket, request).and_then(|()| read_frame(socket))) {
            // The process isn't kept, since ending it frees some of the resource that ran out.
            Ok(reply @ Reply { outcome: Err(Failure::Shortage), .. }) => return reply,
            Ok(reply) => {
                keep_warm(process, origin, reply.tools.clone());
                return reply;
            }
            // It died while idle, which is no fault of this program's.
            Err(why) if was_warm && matches!(why.kind(), BrokenPipe | ConnectionReset) => {}
            Err(why) => return explain_failure(process, &why, limit),
        }
    }
}

/// Ends the processes that aren't building.
pub fn end_idle() {
    let _idle = std::mem::take(&mut POOL.lock().idle);
}

fn start(compiler: &Installation) -> std::io::Result<Child> {
    tracing::debug!(path = ?compiler.path, "starting a compiler");
    Child::start(compiler.path, &[])
}

/// Takes an idle process, and ends any that it finds out of date, such as one with the LLVM from before an upgrade.
fn take_idle(origin: &Origin) -> Option<Child> {
    let mut latest_first = std::iter::from_fn(|| POOL.lock().idle.pop());
    Some(latest_first.find(|idle| idle.origin == *origin && idle.tools.iter().all(Tool::is_unchanged))?.process)
}

fn keep_warm(process: Child, origin: Origin, tools: Vec<Tool>) {
    let mut pool = POOL.lock();
    pool.has_sweeper = pool.has_sweeper || guest::spawn("vulcl-sweeper", sweep).is_ok();
    if pool.has_sweeper {
        pool.idle.push(Idle { process, origin, tools, until: Instant::now() + IDLE_TIME });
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

fn explain_failure(process: Child, why: &std::io::Error, limit: Duration) -> Reply {
    let (status, output) = process.end();
    let cause = match (why.kind(), status) {
        (WouldBlock, _) => {
            format!("the build passed its time limit of {} s; VULCL_BUILD_TIMEOUT_S raises it", limit.as_secs())
        }
        (OutOfMemory, _) => "the process has no memory for the compiler's reply".into(),
        (InvalidData, _) => "the compiler's reply makes no sense; is it from another release of vulcl?".into(),
        (_, Some(status)) => format!("the compiler crashed or was killed ({status})"),
        (_, None) => "the compiler crashed or was killed".into(),
    };
    let mut log = Log::from(format!("error: {cause}\n"));
    log += &output;
    Reply::failed(Failure::of_crash(&output), log)
}

//! `vulcl-compile`: answers the driver's requests on the socket that is its standard input, until that closes.

mod hold_clock;

use std::io::{self, IsTerminal};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use vulcl_interface::{Failure, Reply, Request, read_frame, write_frame};

/// LLVM recurses as deep as a program nests. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 512 << 20;

/// How often to check a running job's memory, and whether the driver is still there.
const WATCH_PERIOD: Duration = Duration::from_millis(25);

fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq(["--version"]) {
        println!("vulcl-compile {} with LLVM {}", env!("CARGO_PKG_VERSION"), env!("VULCL_BUILD_LLVM"));
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().skip(1).eq(["--list-passes"]) {
        vulcl_spirv::steps().for_each(|name| println!("{name}"));
        return ExitCode::SUCCESS;
    }
    if let [flag, uuid] = &Vec::from_iter(std::env::args_os().skip(1))[..]
        && flag == "--hold-clock"
        && let Ok(uuid) = u128::from_str_radix(&uuid.to_string_lossy(), 16)
    {
        let held = hold_clock::run(uuid).inspect_err(|why| eprintln!("vulcl-compile: {why}"));
        return held.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if std::env::args_os().len() > 1 || io::stdin().is_terminal() {
        eprintln!("vulcl-compile is run by the vulcl driver. To compile a file, use `vulcl compile FILE.cl`.");
        return ExitCode::from(2);
    }
    // SAFETY: Rust's start-up leaves the standard input open, and nothing else here uses it.
    match serve(&unsafe { UnixStream::from_raw_fd(libc::STDIN_FILENO) }) {
        Err(why) if why.kind() != io::ErrorKind::UnexpectedEof => {
            eprintln!("vulcl-compile: {why}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn serve(driver: &UnixStream) -> io::Result<()> {
    loop {
        write_frame(driver, &answer(driver, read_frame(driver)?)?)?;
    }
}

fn answer(driver: &UnixStream, request: Request) -> io::Result<Reply> {
    let limit = request.memory_limit;
    let (sender, replies) = mpsc::channel();
    let job = move || drop(sender.send(vulcl_spirv::compile(&request)));
    if let Err(why) = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job) {
        return Ok(Reply::failed(Failure::of(&why), format!("error: the compiler can't start a thread: {why}\n")));
    }
    loop {
        match replies.recv_timeout(WATCH_PERIOD) {
            Ok(reply) => return Ok(reply),
            Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("the job panicked")),
            Err(RecvTimeoutError::Timeout) if has_hung_up(driver) => abandon_job(),
            Err(RecvTimeoutError::Timeout) if resident_bytes().is_some_and(|bytes| bytes > limit) => {
                // The driver logs what a compiler said before it died.
                eprint!("{}", vulcl_spirv::out_of_memory(limit));
                abandon_job()
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

fn has_hung_up(driver: &UnixStream) -> bool {
    let mut watched = libc::pollfd { fd: driver.as_raw_fd(), events: libc::POLLRDHUP, revents: 0 };
    // SAFETY: the pointer is to one live entry.
    unsafe { libc::poll(&mut watched, 1, 0) > 0 }
}

/// The process's anonymous memory, so the pages of LLVM's library don't count.
fn resident_bytes() -> Option<u64> {
    // The file starts with the executable's name, which may have any encoding.
    let status = String::from_utf8_lossy(&std::fs::read("/proc/self/status").ok()?).into_owned();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

/// Ends this process, and with it any clang in the process group that it leads.
fn abandon_job() -> ! {
    // SAFETY: neither call touches memory. `_exit` runs no destructors that the job's thread could race with.
    unsafe {
        libc::killpg(libc::getpid(), libc::SIGKILL);
        libc::_exit(1)
    }
}

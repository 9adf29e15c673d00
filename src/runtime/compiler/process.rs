//! One compiler process, started and ended without disturbing the host.
//!
//! The host may ignore `SIGCHLD`, reap our child itself, block signals or have closed its standard streams. So only
//! the socket says whether a job succeeded, and an exit status is no more than a detail for the log.

use libc::{c_char, c_int, pid_t};
use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::{ffi::OsStrExt, net::UnixStream, process::ExitStatusExt};
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use vulcl_interface::{Reply, Request, read_frame, write_frame};

/// How much of a failed compiler's own output goes into the build log.
const OUTPUT_LIMIT: u64 = 64 << 10;

pub struct Process {
    /// Also the id of the process group, which holds any clang that it started. `None` once it has ended.
    pid: Option<pid_t>,
    socket: UnixStream,
    /// Its standard output and error.
    output: File,
}

impl Process {
    pub fn start(path: &Path) -> io::Result<Self> {
        // A clone's descriptor is above 2, so that none of these can be taken for a stream that the host closed.
        let (socket, input) = UnixStream::pair().and_then(|(a, b)| Ok((a.try_clone()?, b.try_clone()?)))?;
        let output = memory_file()?.try_clone()?;
        let pid = spawn(path, input.as_raw_fd(), output.as_raw_fd())?;
        Ok(Self { pid: Some(pid), socket, output })
    }

    /// Fails with `WouldBlock` at the time limit, and with `BrokenPipe` or `ConnectionReset` where the process
    /// ended before it had read the request.
    pub fn ask(&mut self, request: &Request, limit: Duration) -> io::Result<Reply> {
        let mut socket = TimedSocket { socket: &self.socket, started: Instant::now(), limit };
        write_frame(&mut socket, request)?;
        let reply = read_frame(&mut socket)?;
        self.output.set_len(0)?;
        self.output.rewind()?;
        Ok(reply)
    }

    /// Ends a process that failed a job. Gives how it ended, if the host left that for us to see, and what it wrote.
    pub fn autopsy(mut self) -> (Option<ExitStatus>, String) {
        let status = self.end();
        let mut text = Vec::new();
        let _ = self.output.rewind().and_then(|()| (&self.output).take(OUTPUT_LIMIT).read_to_end(&mut text));
        (status, String::from_utf8_lossy(&text).into_owned())
    }

    fn end(&mut self) -> Option<ExitStatus> {
        let pid = self.pid.take()?;
        let mut status = 0;
        // SAFETY: the calls touch no memory but `status`.
        unsafe {
            libc::kill(-pid, libc::SIGKILL);
            while libc::waitpid(pid, &mut status, 0) != pid {
                if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                    return None;
                }
            }
        }
        Some(ExitStatus::from_raw(status))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // If it died while idle and the host reaped it, the id may be another process's by now.
        // SAFETY: `waitpid` accepts a null status.
        if self.pid.is_some_and(|pid| unsafe { libc::waitpid(pid, std::ptr::null_mut(), libc::WNOHANG) } == 0) {
            self.end();
        }
    }
}

struct TimedSocket<'a> {
    socket: &'a UnixStream,
    started: Instant,
    limit: Duration,
}

impl TimedSocket<'_> {
    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = self.limit.saturating_sub(self.started.elapsed());
        if left.is_zero() { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(Some(left)) }
    }
}

impl Read for TimedSocket<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.socket.set_read_timeout(self.time_left()?)?;
        self.socket.read(bytes)
    }
}

impl Write for TimedSocket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(self.time_left()?)?;
        // SAFETY: the pointer and length are a slice's.
        let sent =
            unsafe { libc::send(self.socket.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) };
        usize::try_from(sent).map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and a new descriptor has no other owner.
    match unsafe { libc::memfd_create(c"vulcl-compile output".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: as above.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

/// `std::process::Command` would pass on the host's ignored and blocked signals, and its open files.
fn spawn(path: &Path, input: c_int, output: c_int) -> io::Result<pid_t> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let arguments = [path.as_ptr().cast_mut(), std::ptr::null_mut()];
    let variables: Vec<CString> = std::env::vars_os()
        .map(|(name, value)| CString::new([name, value].join(OsStr::new("=")).as_bytes()))
        .collect::<Result<_, _>>()?;
    let environment: Vec<*mut c_char> =
        variables.iter().map(|variable| variable.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect();
    let flags = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;

    let check = |code| if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) };
    let (mut actions, mut attributes, mut signals) =
        (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes, signals) = (actions.as_mut_ptr(), attributes.as_mut_ptr(), signals.as_mut_ptr());
    let mut pid = 0;
    // SAFETY: each structure is initialised before its use, and both arrays end in null and outlive the call.
    unsafe {
        libc::posix_spawnattr_init(attributes);
        libc::posix_spawnattr_setflags(attributes, flags as _);
        libc::sigfillset(signals);
        libc::posix_spawnattr_setsigdefault(attributes, signals);
        libc::sigemptyset(signals);
        libc::posix_spawnattr_setsigmask(attributes, signals);
        libc::posix_spawn_file_actions_init(actions);
        let started = [(input, 0), (output, 1), (output, 2)]
            .into_iter()
            .try_for_each(|(from, to)| check(libc::posix_spawn_file_actions_adddup2(actions, from, to)))
            .and_then(|()| check(libc::posix_spawn_file_actions_addclosefrom_np(actions, 3)))
            .and_then(|()| {
                let (arguments, environment) = (arguments.as_ptr(), environment.as_ptr());
                check(libc::posix_spawn(&mut pid, path.as_ptr(), actions, attributes, arguments, environment))
            });
        libc::posix_spawn_file_actions_destroy(actions);
        libc::posix_spawnattr_destroy(attributes);
        started.map(|()| pid)
    }
}

//! One compiler process, and the exchange of a request and its reply.
//!
//! The host may ignore `SIGCHLD`, reap our child itself, block signals or have closed its standard streams. So only
//! the socket says whether a job succeeded, and an exit status is no more than a detail for the log.

use super::child::Child;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use vulcl_interface::{Reply, Request, read_frame, write_frame};

/// How much of a failed compiler's own output goes into the build log.
const OUTPUT_LIMIT: u64 = 64 << 10;

pub struct Process {
    /// Its group holds any clang that it started.
    child: Child,
    socket: UnixStream,
    /// Its standard output and error.
    output: File,
}

impl Process {
    pub fn start(path: &Path) -> io::Result<Self> {
        // A clone's descriptor is above 2, so that none of these can be taken for a stream that the host closed.
        let (socket, input) = UnixStream::pair().and_then(|(a, b)| Ok((a.try_clone()?, b.try_clone()?)))?;
        let output = memory_file()?.try_clone()?;
        Ok(Self { child: Child::start(path, input.into(), &output)?, socket, output })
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
    pub fn autopsy(mut self) -> (Option<ExitStatus>, Vec<u8>) {
        let status = self.child.end();
        let mut text = Vec::new();
        let _ = self.output.rewind().and_then(|()| (&self.output).take(OUTPUT_LIMIT).read_to_end(&mut text));
        (status, text)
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

//! A child process that takes requests over a socket, started and ended without disturbing the host.
//!
//! The host may ignore `SIGCHLD`, reap our child itself, block signals or have closed its standard streams. So only
//! the socket says whether a job succeeded, and an exit status is no more than a detail for the log.

mod group;

pub use group::Inheritance;

use group::Group;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{SendFlags, send};
use std::io::{self, Read, Seek, Write};
use std::time::{Duration, Instant};
use std::{fs::File, os::unix::net::UnixStream, path::Path, process::ExitStatus};

/// How much of a failed child's output is kept.
const OUTPUT_LIMIT: u64 = 64 << 10;

pub struct Child {
    /// The child, and any process that it started.
    group: Group,
    socket: UnixStream,
    /// Its standard output and error.
    output: File,
}

impl Child {
    pub fn start(path: &Path, arguments: &[&str]) -> io::Result<Self> {
        // A clone's descriptor is above 2, so that none of these can be taken for a stream that the host closed.
        let (socket, input) = UnixStream::pair().and_then(|(a, b)| Ok((a.try_clone()?, b.try_clone()?)))?;
        let output = File::from(memfd_create(c"vulcl child output", MemfdFlags::CLOEXEC)?).try_clone()?;
        Ok(Self { group: Group::start(path, arguments, input.into(), &output)?, socket, output })
    }

    /// Fails with `WouldBlock` at the time limit, and with `BrokenPipe` or `ConnectionReset` where the process
    /// ended before it had read the request.
    pub fn exchange<T>(
        &mut self,
        limit: Duration,
        ask: impl FnOnce(&mut TimedSocket) -> io::Result<T>,
    ) -> io::Result<T> {
        let reply = ask(&mut TimedSocket { socket: &self.socket, started: Instant::now(), limit })?;
        self.output.set_len(0)?;
        self.output.rewind()?;
        Ok(reply)
    }

    pub fn is_running(&self) -> bool {
        self.group.is_running()
    }

    /// Ends a process that failed a job. Gives how it ended, if the host left that for us to see, and what it wrote.
    pub fn end(mut self) -> (Option<ExitStatus>, Vec<u8>) {
        let status = self.group.end();
        let mut text = Vec::new();
        let _ = self.output.rewind().and_then(|()| (&self.output).take(OUTPUT_LIMIT).read_to_end(&mut text));
        (status, text)
    }
}

pub struct TimedSocket<'a> {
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
        Ok(send(self.socket, bytes, SendFlags::NOSIGNAL)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

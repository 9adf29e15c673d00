//! A process group, which the child that we start leads.
//!
//! The host may ignore `SIGCHLD` or reap every child. The system can then give a dead child's id to another process at
//! any moment, so the child is signalled and awaited through a pidfd, which stands for it alone.

use libc::{c_char, c_int};
use rustix::process::{Pid, PidfdFlags, Resource, Signal, WaitId, WaitIdOptions, WaitIdStatus};
use rustix::process::{getrlimit, kill_process_group, pidfd_open, waitid};
use std::ffi::{CString, OsStr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::{ffi::OsStrExt, process::ExitStatusExt};
use std::{io, mem::MaybeUninit, path::Path, process::ExitStatus};

/// Dropping it kills its processes.
pub struct Group {
    /// The child's id, which is also the group's. `None` once it has ended.
    pid: Option<Pid>,
    /// `None` where the system has none to give, as before Linux 5.4.
    pidfd: Option<OwnedFd>,
}

impl Group {
    /// `output` is its standard output and error.
    pub fn start(path: &Path, arguments: &[&str], input: OwnedFd, output: &impl AsRawFd) -> io::Result<Self> {
        let pid = spawn(path, arguments, input.as_raw_fd(), output.as_raw_fd())?;
        // This frees a descriptor for the pidfd.
        drop(input);
        let pidfd = pidfd_open(pid, PidfdFlags::empty()).ok();
        let mut child = Self { pid: Some(pid), pidfd };
        // Linux 5.3 can't wait for a pidfd.
        if !child.is_unreaped() {
            child.pidfd = None;
        }
        // One that has died and been reaped already was given no job, and so leaves nothing to end.
        if !child.is_unreaped() {
            child.pid = None;
        }
        Ok(child)
    }

    /// Kills the group. Gives how the child ended, if the host left that for us to see.
    pub fn end(&mut self) -> Option<ExitStatus> {
        self.kill_group();
        let ending = self.wait(WaitIdOptions::empty());
        self.pid = None;
        let ending = ending??;
        let exited = ending.exit_status().map(|code| code << 8);
        exited.or(ending.terminating_signal()).map(ExitStatus::from_raw)
    }

    fn kill_group(&self) {
        let Some(pid) = self.pid else { return };
        if let Some(pidfd) = &self.pidfd {
            let (no_details, whole_group) = (std::ptr::null::<libc::siginfo_t>(), libc::PIDFD_SIGNAL_PROCESS_GROUP);
            // rustix has no flags for this call.
            // SAFETY: the call takes null for the details, and touches no other memory.
            let result = unsafe {
                libc::syscall(libc::SYS_pidfd_send_signal, pidfd.as_raw_fd(), libc::SIGKILL, no_details, whole_group)
            };
            if result == 0 {
                return;
            }
        }
        // Before Linux 6.9 a group is known only by its id, which is certain to be ours until the child is reaped.
        if self.is_unreaped() {
            _ = kill_process_group(pid, Signal::KILL);
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.wait(WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT), Some(None))
    }

    fn is_unreaped(&self) -> bool {
        self.wait(WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_some()
    }

    /// `None` where the child has been reaped, and `Some(None)` where it still runs.
    fn wait(&self, options: WaitIdOptions) -> Option<Option<WaitIdStatus>> {
        let pid = self.pid?;
        let id = || self.pidfd.as_ref().map_or(WaitId::Pid(pid), |pidfd| WaitId::PidFd(pidfd.as_fd()));
        rustix::io::retry_on_intr(|| waitid(id(), WaitIdOptions::EXITED | options)).ok()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}

/// What a child takes from the host as it starts, and a build can notice. One that took something else is out of date.
#[derive(PartialEq)]
pub struct Inheritance {
    search_paths: [Option<std::ffi::OsString>; 2],
    limits: [Option<u64>; 4],
}

impl Inheritance {
    pub fn now() -> Self {
        Self {
            search_paths: ["PATH", "LD_LIBRARY_PATH"].map(std::env::var_os),
            limits: [Resource::As, Resource::Data, Resource::Nofile, Resource::Nproc].map(|it| getrlimit(it).current),
        }
    }
}

/// `std::process::Command` would pass on the host's ignored and blocked signals, and its open files.
fn spawn(path: &Path, arguments: &[&str], input: c_int, output: c_int) -> io::Result<Pid> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let words = arguments.iter().map(|&word| CString::new(word));
    let words: Vec<CString> = [Ok(path.clone())].into_iter().chain(words).collect::<Result<_, _>>()?;
    let variables: Vec<CString> = std::env::vars_os()
        .map(|(name, value)| CString::new([name, value].join(OsStr::new("=")).as_bytes()))
        .collect::<Result<_, _>>()?;
    let [arguments, environment] = [&words, &variables].map(|strings| -> Vec<*mut c_char> {
        strings.iter().map(|string| string.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect()
    });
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
        started.map(|()| Pid::from_raw_unchecked(pid))
    }
}

//! A child process that leads a process group, started and ended without disturbing the host.
//!
//! The host may ignore `SIGCHLD` or reap every child. The system can then give a dead child's id to another process at
//! any moment, so the child is signalled and awaited through a pidfd, which stands for it alone.

use libc::{c_char, c_int, pid_t};
use std::ffi::{CString, OsStr};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::{ffi::OsStrExt, process::ExitStatusExt};
use std::path::Path;
use std::process::ExitStatus;

/// Dropping it ends its group.
pub struct Child {
    /// Also the group's id. `None` once it has ended.
    pid: Option<pid_t>,
    /// `None` where the system has none to give, as before Linux 5.4.
    pidfd: Option<OwnedFd>,
}

impl Child {
    /// `output` is its standard output and error.
    pub fn start(path: &Path, input: OwnedFd, output: &impl AsRawFd) -> io::Result<Self> {
        let pid = spawn(path, input.as_raw_fd(), output.as_raw_fd())?;
        // This frees a descriptor for the pidfd.
        drop(input);
        // SAFETY: the call touches no memory, and a new descriptor has no other owner.
        let pidfd = unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, pid, 0);
            (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as c_int))
        };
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
        let ending = self.wait(0);
        self.pid = None;
        let ending = ending?;
        // SAFETY: the record is of a child that has ended, and so has a status.
        let status = unsafe { ending.si_status() };
        Some(ExitStatus::from_raw(if ending.si_code == libc::CLD_EXITED { status << 8 } else { status }))
    }

    fn kill_group(&self) {
        let Some(pid) = self.pid else { return };
        if let Some(pidfd) = &self.pidfd {
            let (no_details, whole_group) = (std::ptr::null::<libc::siginfo_t>(), libc::PIDFD_SIGNAL_PROCESS_GROUP);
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
            // SAFETY: the call touches no memory.
            unsafe { libc::kill(-pid, libc::SIGKILL) };
        }
    }

    fn is_unreaped(&self) -> bool {
        self.wait(libc::WNOHANG | libc::WNOWAIT).is_some()
    }

    /// `None` where the child has been reaped.
    fn wait(&self, flags: c_int) -> Option<libc::siginfo_t> {
        let pid = self.pid?;
        let (kind, id) = self.pidfd.as_ref().map_or((libc::P_PID, pid), |pidfd| (libc::P_PIDFD, pidfd.as_raw_fd()));
        // SAFETY: a zeroed `siginfo_t` is valid, and is all that the call writes to.
        unsafe {
            let mut record = std::mem::zeroed();
            while libc::waitid(kind, id as libc::id_t, &mut record, libc::WEXITED | flags) != 0 {
                if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                    return None;
                }
            }
            Some(record)
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}

/// What a child takes from the host as it starts, and a build can notice. One that took something else is out of date.
#[derive(PartialEq)]
pub struct Inheritance {
    search_paths: [Option<std::ffi::OsString>; 2],
    limits: [libc::rlim_t; 4],
}

impl Inheritance {
    pub fn now() -> Self {
        let limit = |resource| {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: the call writes only to `limit`.
            unsafe { libc::getrlimit(resource, &mut limit) };
            limit.rlim_cur
        };
        Self {
            search_paths: ["PATH", "LD_LIBRARY_PATH"].map(std::env::var_os),
            limits: [libc::RLIMIT_AS, libc::RLIMIT_DATA, libc::RLIMIT_NOFILE, libc::RLIMIT_NPROC].map(limit),
        }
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

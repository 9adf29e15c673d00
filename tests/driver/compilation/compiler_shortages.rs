//! A build that the system has no room for gets its error code, and works once there is room. The pool signals no
//! process but its own.

use crate::compilation::compiler_process::is_running;
use crate::helpers::building::*;
use std::fs::File;
use support::cl::*;
use support::{BuildError, Context, driver_dir};

#[track_caller]
fn assert_short(outcome: Result<(), BuildError>) {
    let error = outcome.unwrap_err();
    assert!(error.code == CL_OUT_OF_HOST_MEMORY && error.log.starts_with("error: "), "{error:?}");
}

/// Gives the former limit.
fn limit_descriptors(most: libc::rlim_t) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a live limit.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: most, ..limit }), 0);
    }
    limit.rlim_cur
}

/// Makes these system calls fail from now on, in the calling thread and whatever it starts.
fn refuse(calls: &[libc::c_long], error: i32) {
    intercept(calls, libc::SECCOMP_RET_ERRNO | error as u32);
}

fn intercept(calls: &[libc::c_long], action: u32) {
    let instruction = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for &call in calls {
        filter.push(instruction(libc::BPF_JMP | libc::BPF_JEQ, 1, call as u32));
        filter.push(instruction(libc::BPF_RET, 0, action));
    }
    filter.push(instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the program is live, and has the length that it states.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program), 0);
    }
}

#[test]
fn a_host_without_descriptors() {
    Workshop::run(&[], |workshop| {
        let context = Context::new();
        let bytes = binary(&context.build(answering("1"), ""));
        workshop.use_real_compiler();
        let (unbuilt, program) = (from_binary(&context, &bytes).unwrap(), context.program(answering("2")));
        // SAFETY: the platform is live.
        support::check(unsafe { clUnloadPlatformCompiler(support::platform().raw()) });

        let former = limit_descriptors(100);
        let mut files: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        // SAFETY: the name is a C string.
        let kernel = support::create(|code| unsafe { clCreateKernel(unbuilt.raw(), c"answer".as_ptr(), code) });
        assert_eq!(kernel, Err(CL_OUT_OF_HOST_MEMORY));
        while let outcome @ Err(_) = program.try_build("") {
            assert_short(outcome);
            files.pop().unwrap();
        }
        limit_descriptors(former);
        assert_eq!([&unbuilt, &program].map(|program| answer(&context, program)), [1, 2]);
    });
}

#[test]
fn a_host_without_processes_or_threads() {
    Workshop::run(&[], |_| {
        let context = Context::new();
        let program = context.program(answering("1"));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                refuse(&[libc::SYS_clone, libc::SYS_clone3], libc::EAGAIN);
                assert_short(program.try_build(""));
            });
        });
        program.try_build("").unwrap();
        assert_eq!(answer(&context, &program), 1);
    });
}

#[test]
fn a_compiler_without_descriptors_or_address_space() {
    Workshop::run(&[], |workshop| {
        let context = Context::new();
        let program = context.program(answering("1"));
        // The last two leave no room for LLVM's library, and for the job's thread.
        for limit in ["-n 3", "-n 4", "-n 7", "-v 50000", "-v 500000"] {
            workshop.use_compiler(&format!("ulimit {limit}; exec '{}'", driver_dir().join("vulcl-compile").display()));
            assert_short(program.try_build(""));
        }
        workshop.use_real_compiler();
        program.try_build("").unwrap();
    });
}

/// Once the host has reaped a compiler, its id may be anyone's.
#[test]
fn the_id_of_a_compiler_that_the_host_has_reaped_is_never_signalled() {
    Workshop::run(&[], |workshop| {
        let context = Context::new();
        // SAFETY: ignoring a signal has no preconditions.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        // The script's child keeps the socket open until the script has been reaped.
        workshop.use_compiler("exec 3<&0; while [ -e /proc/$$ ]; do sleep 0.01; done &");
        intercept(&[libc::SYS_kill], libc::SECCOMP_RET_KILL_PROCESS);
        assert!(context.try_build("", "").unwrap_err().log.contains("crashed or was killed"));
        // As on a system without pidfds.
        refuse(&[libc::SYS_pidfd_open], libc::ENOSYS);
        assert!(context.try_build("", "").unwrap_err().log.contains("crashed or was killed"));
    });
}

#[test]
fn older_systems_still_end_a_compiler_and_what_it_started() {
    Workshop::run(&[("VULCL_BUILD_TIMEOUT_S", "1")], |workshop| {
        let context = Context::new();
        workshop.use_compiler("sleep 1000 & echo $! >> starts; wait");
        for (call, error) in [(libc::SYS_pidfd_send_signal, libc::EINVAL), (libc::SYS_pidfd_open, libc::ENOSYS)] {
            refuse(&[call], error);
            assert!(context.try_build("", "").unwrap_err().log.contains("VULCL_BUILD_TIMEOUT_S"));
            wait_until(|| !workshop.starts().into_iter().any(is_running));
        }
    });
}

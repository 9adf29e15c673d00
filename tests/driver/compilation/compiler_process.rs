//! Nothing that befalls the compiler harms its host, and nothing in the host's state harms the compiler.

use crate::helpers::building::{Workshop, answer, answering, wait_until};
use std::fs;
use std::io::Read;
use std::os::fd::AsRawFd;
use support::cl::*;
use support::{Context, in_child};

fn failure_log(context: &Context, source: &str) -> String {
    let error = context.try_build(source, "").unwrap_err();
    assert_eq!(error.code, CL_BUILD_PROGRAM_FAILURE, "{}", error.log);
    error.log
}

fn assert_builds(context: &Context, number: i32) {
    assert_eq!(answer(context, &context.build(answering(&number.to_string()), "")), number);
}

/// A zombie waits only for a parent, which a container may lack.
pub fn is_running(id: i32) -> bool {
    fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn kill(id: i32) {
    // SAFETY: the process is one that this test caused.
    assert_eq!(unsafe { libc::kill(id, libc::SIGKILL) }, 0);
}

/// Keeps the preprocessor busy for hours, in little memory.
fn endless_source() -> String {
    "#if __INCLUDE_LEVEL__ < 40\n#include \"twice.h\"\n#include \"twice.h\"\n#endif\n".into()
}

#[test]
fn a_broken_compiler_fails_the_build_and_the_host_goes_on() {
    Workshop::run(&[], |workshop| {
        // SAFETY: the default action is what a C host has.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let context = Context::new();
        // Larger than the socket holds, so that the compiler dies while the driver still writes.
        let source = answering("1") + &" ".repeat(4 << 20);
        for (commands, expected) in [
            ("ulimit -c 0; echo last words >&2; kill -SEGV $$", &["crashed", "SIGSEGV", "last words"][..]),
            ("exit 3", &["crashed", "exit status: 3"]),
            ("printf '\\1\\0\\0\\0\\0\\0\\0\\0\\377' >&0; cat > /dev/null", &["makes no sense"]),
        ] {
            workshop.use_compiler(commands);
            let log = failure_log(&context, &source);
            assert!(expected.iter().all(|text| log.contains(text)), "{log}");
        }
        fs::remove_file("compiler").unwrap();
        assert!(failure_log(&context, &source).contains("VULCL_COMPILER"));
        workshop.use_real_compiler();
        assert_builds(&context, 7);
    });
}

#[test]
fn a_compiler_killed_in_mid_build_fails_that_build_alone() {
    Workshop::run(&[], |workshop| {
        let context = Context::new();
        fs::write("twice.h", endless_source()).unwrap();
        let program = context.program(endless_source());
        std::thread::scope(|scope| {
            let build = scope.spawn(|| program.try_build("").unwrap_err());
            wait_until(|| !workshop.starts().is_empty());
            assert_eq!(
                crate::helpers::building::build_info::<i32>(&program, CL_PROGRAM_BUILD_STATUS),
                CL_BUILD_IN_PROGRESS
            );
            assert_eq!(program.try_build("").unwrap_err().code, CL_INVALID_OPERATION);
            assert_builds(&context, 1);
            kill(workshop.starts()[0]);
            let error = build.join().unwrap();
            assert!(error.code == CL_BUILD_PROGRAM_FAILURE && error.log.contains("SIGKILL"), "{error:?}");
        });
        assert_builds(&context, 2);
    });
}

#[test]
fn the_time_limit_ends_the_compiler_and_what_it_started() {
    Workshop::run(&[("VULCL_BUILD_TIMEOUT_S", "1")], |workshop| {
        workshop.use_compiler("sleep 1000 & echo $! >> starts; wait");
        assert!(failure_log(&Context::new(), "").contains("VULCL_BUILD_TIMEOUT_S"));
        wait_until(|| !workshop.starts().into_iter().any(is_running));
    });
}

#[test]
fn the_memory_limit_is_a_build_failure() {
    Workshop::run(&[("VULCL_BUILD_MEMORY_MB", "500")], |_| {
        let context = Context::new();
        let doublings: String = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
        let log = failure_log(&context, &format!("{doublings}#define WHOLE(x) x\nWHOLE(M40)"));
        assert!(log.contains("VULCL_BUILD_MEMORY_MB"), "{log}");
        assert_builds(&context, 1);
    });
}

#[test]
fn a_compiler_stays_warm_is_replaced_if_killed_and_ends_when_idle() {
    Workshop::run(&[], |workshop| {
        let context = Context::new();
        let build = |number: i32| drop(context.build(answering(&number.to_string()), ""));
        (1..4).for_each(build);
        assert_eq!(workshop.starts().len(), 1);
        kill(workshop.starts()[0]);
        wait_until(|| !is_running(workshop.starts()[0]));
        assert_builds(&context, 4);
        // Not even zombies remain.
        wait_until(|| workshop.starts().iter().all(|id| !fs::exists(format!("/proc/{id}")).unwrap()));
    });
}

#[test]
fn compilers_end_with_their_host() {
    let output = Workshop::run(&[], |workshop| {
        let context = Context::new();
        fs::write("twice.h", endless_source()).unwrap();
        let program = context.program(endless_source());
        std::thread::spawn(move || program.try_build(""));
        wait_until(|| !workshop.starts().is_empty());
        assert_builds(&context, 1);
        workshop.starts().iter().for_each(|id| println!("{id}"));
    });
    let (busy_and_idle, ids) = (2, output.stdout.lines().map(|id| id.parse().unwrap()));
    assert_eq!(ids.clone().count(), busy_and_idle);
    wait_until(|| !ids.clone().any(is_running));
}

#[test]
fn a_host_may_ignore_and_block_signals_and_close_its_input() {
    Workshop::run(&[], |workshop| {
        let context = Context::new();
        // SAFETY: the set is filled before its use, and nothing here reads descriptor 0.
        unsafe {
            let mut all = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            libc::close(0);
        }
        assert_builds(&context, 1);
        assert!(failure_log(&context, "error").contains("program.cl:1:1"));
        workshop.use_compiler("kill -TERM $$; sleep 1000");
        assert!(failure_log(&context, "").contains("crashed or was killed"));
    });
}

#[test]
fn a_warm_compiler_holds_none_of_the_hosts_files() {
    Workshop::run(&[], |workshop| {
        let (mut reader, writer) = std::io::pipe().unwrap();
        // SAFETY: clearing close-on-exec makes it a pipe as C opens one.
        unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_SETFD, 0) };
        Context::new().build(answering("1"), "");
        drop(writer);
        assert_eq!(reader.read(&mut [0]).unwrap(), 0);
        assert!(is_running(workshop.starts()[0]));
    });
}

#[test]
fn many_threads_build_at_once() {
    let context = Context::new();
    std::thread::scope(|scope| {
        for number in 1000..1012 {
            let context = &context;
            scope.spawn(move || assert_builds(context, number));
        }
    });
}

#[test]
fn without_clang_the_user_is_told_once_what_to_install() {
    let output = in_child(&[("VULCL_CLANG", "/nonexistent/clang")], || {
        let context = Context::new();
        (0..2).for_each(|_| assert!(failure_log(&context, "").contains("/nonexistent/clang")));
    });
    let stderr = output.assert_success().stderr;
    assert!(stderr.matches("vulcl: ").count() == 1 && stderr.contains("install"), "{stderr}");
}

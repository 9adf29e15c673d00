//! A process that can start no more threads.

use crate::helpers::common::*;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::mpsc;
use std::time::Duration;
use support::cl::*;
use support::{ChildOutput, Context, Event, QueueExt, rerun, role};

/// `RLIMIT_NPROC` doesn't bind root, so this library is preloaded in its place.
const LIMITER: &str = r#"#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
_Atomic int threads_left = 1 << 30;
int pthread_create(void *thread, void *attributes, void *run, void *data) {
    int (*real)(void *, void *, void *, void *) = dlsym(RTLD_NEXT, "pthread_create");
    return threads_left-- > 0 ? real(thread, attributes, run, data) : EAGAIN;
}"#;

/// Lets this many more threads start. Tells whether any was refused under the former limit.
fn allow_threads(count: i32) -> bool {
    // SAFETY: the preloaded library has an atomic int of this name.
    let left = unsafe { &*libc::dlsym(libc::RTLD_DEFAULT, c"threads_left".as_ptr()).cast::<AtomicI32>() };
    left.swap(count, SeqCst) < 0
}

/// Runs `body` in a child that can call [`allow_threads`].
fn with_limiter(body: impl FnOnce()) {
    if role().is_some() {
        return body();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.c"), LIMITER).unwrap();
    let flags = ["-shared", "-fPIC", "-o", "out.so", "in.c"];
    ChildOutput::of(Command::new("cc").args(flags).current_dir(&folder)).assert_success();
    // The validation layer needs threads of its own.
    let (mut child, limiter) = (rerun("limited"), folder.path().join("out.so"));
    ChildOutput::of(child.envs(UNVALIDATED.iter().copied()).env("LD_PRELOAD", limiter)).assert_success();
}

/// Runs `wait` in a callback, with a user event that only a later callback sets. Gives its result once both have run.
fn wait_for_later_callback(context: &Context, wait: impl FnOnce(&Event) -> cl_int + Send + 'static) -> cl_int {
    let (start, awaited, (sender, results)) = (context.user_event(), context.user_event(), mpsc::channel());
    let (waited, set) = (awaited.clone(), awaited.clone());
    start.on(CL_COMPLETE, move |_| sender.send(wait(&waited)).unwrap());
    start.on(CL_COMPLETE, move |_| set.set_status(CL_COMPLETE));
    start.set_status(CL_COMPLETE);
    awaited.wait();
    results.recv().unwrap()
}

#[test]
fn a_callback_that_waits_for_a_later_one_gets_an_error_until_there_are_threads_again() {
    with_limiter(|| {
        let context = Context::new();
        let (queue, digits) = (context.queue(), Digits::new(&context));
        digits.append(&queue, 1, &[]).wait();
        allow_threads(0);
        let twice = |event: &Event| event.try_wait() + event.try_wait();
        assert_eq!(wait_for_later_callback(&context, twice), 2 * CL_OUT_OF_HOST_MEMORY);

        let finishing = queue.clone();
        let finish = move |event: &Event| {
            finishing.marker(&[event]);
            // SAFETY: the queue is live.
            unsafe { clFinish(finishing.raw()) }
        };
        assert_eq!(wait_for_later_callback(&context, finish), CL_OUT_OF_HOST_MEMORY);

        static READ: AtomicI32 = AtomicI32::new(-1);
        let (reading, number) = (queue.clone(), digits.number.clone());
        // SAFETY: the handles are live, and the destination has four bytes for ever.
        let read = move |event: &Event| unsafe {
            let host = READ.as_ptr().cast();
            clEnqueueReadBuffer(reading.raw(), number.raw(), CL_TRUE, 0, 4, host, 1, &event.raw(), null_mut())
        };
        assert_eq!(wait_for_later_callback(&context, read), CL_OUT_OF_HOST_MEMORY);
        digits.append(&queue, 2, &[]);
        assert_eq!((digits.read(&queue), READ.load(SeqCst)), (12, -1), "the refused read never runs");

        allow_threads(i32::MAX);
        assert_eq!(wait_for_later_callback(&context, Event::try_wait), CL_SUCCESS);
    });
}

#[test]
fn a_blocked_callback_is_relieved_when_a_thread_can_start_again() {
    with_limiter(|| {
        let context = Context::new();
        let (start, awaited) = (context.user_event(), context.user_event());
        let (waited, (sender, results)) = (awaited.clone(), mpsc::channel());
        start.on(CL_COMPLETE, move |_| sender.send(waited.try_wait()).unwrap());
        allow_threads(0);
        start.set_status(CL_COMPLETE);
        eventually(|| allow_threads(0));
        // No callback is due, so there is no reason to give up.
        assert!(results.recv_timeout(Duration::from_millis(1500)).is_err());
        allow_threads(i32::MAX);
        start.on(CL_COMPLETE, move |_| awaited.set_status(CL_COMPLETE));
        assert_eq!(results.recv().unwrap(), CL_SUCCESS);
    });
}

#[test]
fn devices_and_contexts_can_be_asked_for_again_and_need_no_further_threads() {
    with_limiter(|| {
        let (platform, mut device) = (support::platform(), null_mut());
        for threads in 0.. {
            allow_threads(threads);
            // SAFETY: the platform is live, there is room for one device, and a context that is made is released.
            let code = unsafe {
                match clGetDeviceIDs(platform.raw(), CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()) {
                    CL_SUCCESS => support::create(|code| clCreateContext(null(), 1, &device, None, null_mut(), code))
                        .map_or_else(|code| code, |context| clReleaseContext(context)),
                    code => code,
                }
            };
            if code == CL_SUCCESS {
                break;
            }
            assert!([CL_DEVICE_NOT_FOUND, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY].contains(&code), "{code}");
            assert!(allow_threads(0), "{code} with threads to spare");
        }
        allow_threads(i32::MAX);
        let context = Context::new();
        allow_threads(0);
        let (queue, bytes) = (context.queue(), random_bytes(1, 32 << 20));
        let launches: Vec<_> =
            (0..4).map(|_| (context.queue_with(CL_QUEUE_PROFILING_ENABLE), Digits::new(&context))).collect();
        launches.iter().for_each(|(queue, digits)| drop(digits.append(queue, 7, &[])));
        assert!(launches.iter().all(|(queue, digits)| digits.read(queue) == 7));
        assert!(queue.read(&context.buffer(&bytes)) == bytes);
    });
}

//! Ends the process, naming the test, when a test's thread outlives its deadline.

use crate::scratch::fail;
use crate::settings::setting;
use std::cell::RefCell;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

const DEFAULT_TIMEOUT_S: u64 = 180;

thread_local! {
    /// The name of the test on this thread. Dropping the sender calls the watch off.
    static WATCH: RefCell<Option<(String, Sender<()>)>> = const { RefCell::new(None) };
}

/// Gives this thread a fresh deadline, under the name `test`. A `#[test]` gets one when it first asks for a platform.
pub fn watch(test: &str) {
    let seconds = setting("TIMEOUT_S").map_or(DEFAULT_TIMEOUT_S, |text| {
        text.to_string_lossy().parse().expect("VULCL_TEST_TIMEOUT_S must be a whole number")
    });
    let message = format!("test {test} hangs: it is still running after {seconds} s (VULCL_TEST_TIMEOUT_S)");
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if receiver.recv_timeout(Duration::from_secs(seconds)) == Err(RecvTimeoutError::Timeout) {
            fail(&message);
        }
    });
    WATCH.set(Some((test.into(), sender)));
    crate::validation::start_reading();
}

/// The test harness names each thread after its test. Threads without a name aren't tests.
pub(crate) fn watch_current_test() {
    if let Some(test) = thread::current().name()
        && WATCH.with_borrow(Option::is_none)
    {
        watch(test);
    }
}

/// The name of the test that this thread runs.
pub(crate) fn current_test() -> String {
    watch_current_test();
    WATCH.with_borrow(|watch| watch.as_ref().expect("this is no test's thread").0.clone())
}

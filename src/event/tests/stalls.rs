//! What stall reports say, and when there is none.

use super::fake::{Rig, eventually, kernel};
use crate::event::{Job, Order, PollTimes, Scheduler, StallAlarm};
use opencl_sys::CL_COMPLETE;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

fn watched() -> (Rig, Receiver<String>) {
    let (sender, reports) = mpsc::channel();
    let alarm =
        StallAlarm { limit: Duration::from_millis(20), report: Box::new(move |text| _ = sender.send(text.into())) };
    (Rig::on(Scheduler::new(Some(alarm)), PollTimes::default()), reports)
}

#[test]
fn a_report_follows_a_long_chain_to_its_user_event_once_for_all_waiters() {
    let ((rig, reports), order) = (watched(), Order::default());
    let gate = rig.user_event();
    gate.set_handle(0x40);
    rig.add(&order, kernel(|| ()), &[&gate]);
    (0..999).for_each(|_| _ = rig.add(&order, Job::Marker, &[]));
    let last = rig.add_as("read buffer", &order, kernel(|| ()), &[]);
    std::thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(|| rig.wait(&last)));
        let (first, second) = (reports.recv().unwrap(), reports.recv_timeout(Duration::from_millis(100)));
        rig.scheduler.set_user_status(&gate, CL_COMPLETE);
        assert_eq!(
            first,
            "a wait has made no progress for 0.02 s:\n  it waits for read buffer,\n  \
             which waits, through 1000 commands, for user event 0x40,\n  which nobody has set"
        );
        assert!(second.is_err(), "{second:?}");
    });
}

#[test]
fn a_report_names_another_queues_command_that_occupies_the_device() {
    let (rig, reports) = watched();
    rig.queue.backend.with(|device| device.is_paused = true);
    rig.add_as("spinner", &Order::default(), kernel(|| ()), &[]);
    let behind = rig.add_as("victim", &Order::default(), kernel(|| ()), &[]);
    std::thread::scope(|scope| {
        scope.spawn(|| rig.wait(&behind));
        let report = reports.recv().unwrap();
        rig.queue.backend.with(|device| device.is_paused = false);
        assert!(report.ends_with("for victim,\n  which hasn't ended\n  the device is running spinner"), "{report}");
    });
}

#[test]
fn a_callback_that_holds_up_later_ones_is_reported_without_any_wait() {
    let (rig, reports) = watched();
    let done = rig.add_as("first", &Order::default(), Job::Marker, &[]);
    let (release, released) = mpsc::channel::<()>();
    rig.scheduler.on_status(&done, CL_COMPLETE, move |_| _ = released.recv());
    rig.scheduler.on_status(&done, CL_COMPLETE, |_| ());
    assert_eq!(
        reports.recv().unwrap(),
        "callbacks have made no progress for 0.02 s:\n  \
         the CL_COMPLETE callback of first hasn't returned, and later callbacks (1) wait for it"
    );
    drop(release);
}

/// The test is the clock here, so that a busy machine can't make a step look late.
#[test]
fn a_long_wait_is_no_stall_while_its_dependencies_keep_ending() {
    let (rig, order) = (Rig::new(), Order::default());
    let gates: Vec<_> = (0..20).map(|_| rig.user_event()).collect();
    let markers: Vec<_> = gates.iter().map(|gate| rig.add(&order, Job::Marker, &[gate])).collect();
    let reports_in = |ticks| (0..ticks).flat_map(|_| rig.scheduler.tick(Duration::ZERO)).count();
    std::thread::scope(|scope| {
        scope.spawn(|| rig.wait(&markers[19]));
        let mut early = 0;
        for gate in &gates[..19] {
            early += reports_in(9);
            rig.scheduler.set_user_status(gate, CL_COMPLETE);
        }
        eventually(|| reports_in(1) == 1);
        rig.scheduler.set_user_status(&gates[19], CL_COMPLETE);
        assert_eq!(early, 0);
    });
}

#[test]
fn the_nearest_causes_are_found_among_thousands_of_edges() {
    let (rig, order) = (Rig::new(), Order::default());
    let gates: Vec<_> = (1..=6).map(|_| rig.user_event()).collect();
    gates.iter().zip(1..).for_each(|(gate, handle)| gate.set_handle(handle));
    // The first gate has more dependants than are copied at once, and only the last of them matters.
    (0..3000).for_each(|_| _ = rig.add(&Order::default(), Job::Marker, &[&gates[0]]));
    gates[1..].iter().for_each(|gate| _ = rig.add(&order, Job::Marker, &[gate]));
    let last = rig.add_as("last", &order, Job::Marker, &[&gates[0], &gates[1]]);
    let mut reports = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| rig.wait(&last));
        eventually(|| {
            reports = rig.scheduler.tick(Duration::ZERO);
            !reports.is_empty()
        });
        gates.iter().for_each(|gate| _ = rig.scheduler.set_user_status(gate, CL_COMPLETE));
    });
    assert_eq!(
        reports[0].replace("\n  it waits for last,\n  ", "").split(",\n  which nobody has set").collect::<Vec<_>>(),
        [
            "a wait has made no progress for 0 s:which waits for user event 0x1",
            "which waits for user event 0x2",
            "which waits for command,\n  which waits for user event 0x6",
            "which waits, through 2 commands, for user event 0x5",
            ""
        ]
    );
}

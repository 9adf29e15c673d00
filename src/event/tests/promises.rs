//! The cases that need control of the device. The tests in `tests/driver` show each promise on a real one.

use super::fake::{Rig, eventually, kernel, kernel_in_portions};
use crate::event::{BATCH_WEIGHT, Job, Order, PollTimes};
use opencl_sys::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

const DEPENDENCY_FAILED: i32 = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

fn nothing() -> Job<super::fake::Work> {
    kernel(|| ())
}

#[test]
fn an_idle_device_gets_work_at_once_and_a_busy_one_gets_it_in_batches() {
    let (rig, order) = (Rig::new(), Order::default());
    rig.queue.backend.with(|device| device.is_paused = true);
    let first = rig.add(&order, nothing(), &[]);
    assert_eq!(first.status(), CL_RUNNING);
    let rest: Vec<_> = (0..1001).map(|_| rig.add(&order, nothing(), &[])).collect();
    assert_eq!(rig.queue.backend.with(|device| device.batches.clone()), [1, 1]);
    assert_eq!((rest[0].status(), rest[1].status()), (CL_SUBMITTED, CL_QUEUED));

    rig.queue.backend.with(|device| device.is_paused = false);
    eventually(|| rest[1000].status() == CL_COMPLETE);
    let full = BATCH_WEIGHT as usize;
    assert_eq!(rig.queue.backend.with(|device| device.batches.clone()), [1, 1, full, full, full, 1000 - 3 * full]);
}

#[test]
fn a_marker_between_kernels_costs_no_trip_through_the_host() {
    let (rig, order) = (Rig::new(), Order::default());
    let gate = rig.user_event();
    rig.add(&order, nothing(), &[&gate]);
    rig.add(&order, Job::Marker, &[]);
    let last = rig.add(&order, nothing(), &[]);
    rig.scheduler.set_user_status(&gate, CL_COMPLETE);
    assert_eq!(rig.wait(&last), CL_COMPLETE);
    assert_eq!(rig.queue.backend.with(|device| device.batches.clone()), [2]);
}

#[test]
fn a_backlog_on_one_queue_doesnt_starve_another() {
    let (rig, busy, other) = (Rig::new(), Order::default(), Order::default());
    rig.queue.backend.with(|device| device.is_paused = true);
    let ran = Arc::new(AtomicUsize::new(0));
    for _ in 0..10_000 {
        let ran = ran.clone();
        rig.add(&busy, kernel(move || _ = ran.fetch_add(1, SeqCst)), &[]);
    }
    let (report, ran_before) = mpsc::channel();
    rig.add(&other, kernel(move || report.send(ran.load(SeqCst)).unwrap()), &[]);
    rig.queue.backend.with(|device| device.is_paused = false);
    assert!(ran_before.recv().unwrap() < 10);
}

#[test]
fn work_in_portions_goes_one_at_a_time_and_lets_other_queues_in_between() {
    let (rig, busy, other) = (Rig::new(), Order::default(), Order::default());
    rig.queue.backend.with(|device| device.is_paused = true);
    let (log, order) = mpsc::channel();
    let noting = |number| {
        let log = log.clone();
        move || log.send(number).unwrap()
    };
    let long = rig.add(&busy, kernel_in_portions(4, noting(1)), &[]);
    let follower = rig.add(&busy, kernel(noting(2)), &[]);
    rig.add(&other, kernel(noting(3)), &[]);
    assert_eq!((long.status(), follower.status()), (CL_RUNNING, CL_QUEUED));
    rig.queue.backend.with(|device| device.is_paused = false);
    assert_eq!(rig.wait(&follower), CL_COMPLETE);
    assert_eq!(order.try_iter().collect::<Vec<_>>(), [3, 1, 2]);
    assert_eq!(rig.queue.backend.with(|device| device.batches.clone()), [1; 6]);
}

#[test]
fn long_chains_complete_and_fail_on_a_small_stack() {
    let run = || {
        let (rig, order) = (Rig::new(), Order::default());
        for status in [CL_COMPLETE, -5] {
            let gate = rig.user_event();
            let mut last = gate.clone();
            for link in 0..300_000 {
                let job = match link / 100_000 {
                    0 => Job::Marker,
                    1 => Job::Quick(Box::new(|| Ok(()))),
                    _ => nothing(),
                };
                last = rig.add(&order, job, &[&last]);
            }
            rig.scheduler.set_user_status(&gate, status);
            assert_eq!(rig.wait(&last), if status == CL_COMPLETE { CL_COMPLETE } else { DEPENDENCY_FAILED });
            assert_eq!(rig.nodes(), 0);
        }
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_refused_batch_fails_what_lists_it_and_the_queue_goes_on() {
    let (rig, order) = (Rig::new(), Order::default());
    let (gate, later_gate) = (rig.user_event(), rig.user_event());
    let refused = rig.add(&order, kernel(|| panic!("it ran")), &[&gate]);
    let listing = rig.add(&order, kernel(|| panic!("it ran")), &[&refused, &later_gate]);
    let following = rig.add(&order, nothing(), &[]);
    rig.queue.backend.with(|device| device.refuses = true);
    rig.scheduler.set_user_status(&gate, CL_COMPLETE);
    assert_eq!((rig.wait(&refused), rig.wait(&listing)), (CL_OUT_OF_RESOURCES, DEPENDENCY_FAILED));
    assert_eq!(rig.queue.backend.with(|device| device.reports.clone()), ["refused"]);

    rig.queue.backend.with(|device| device.refuses = false);
    rig.scheduler.set_user_status(&later_gate, CL_COMPLETE);
    assert_eq!(rig.wait(&following), CL_COMPLETE);
}

#[test]
fn a_host_step_that_panics_fails_only_itself() {
    let (rig, order) = (Rig::new(), Order::default());
    let broken = rig.add(&order, Job::Slow(Box::new(|| panic!("on purpose"))), &[]);
    let next = rig.add(&order, Job::Slow(Box::new(|| Ok(()))), &[]);
    eventually(|| next.is_finished());
    assert_eq!((broken.status(), next.status()), (CL_OUT_OF_RESOURCES, CL_COMPLETE));
}

#[test]
fn a_slow_host_step_delays_neither_its_enqueue_nor_the_device() {
    let (rig, slow, other) = (Rig::new(), Order::default(), Order::default());
    let (release, released) = mpsc::channel::<()>();
    let step = rig.add(&slow, Job::Slow(Box::new(move || released.recv().or(Ok(())))), &[]);
    eventually(|| step.status() == CL_RUNNING);
    assert_eq!(rig.wait(&rig.add(&other, nothing(), &[])), CL_COMPLETE);
    drop(release);
    assert_eq!(rig.wait(&step), CL_COMPLETE);
}

#[test]
fn device_loss_fails_all_its_commands_and_none_of_another_devices() {
    let (rig, order, held_order) = (Rig::new(), Order::default(), Order::default());
    let other = Rig::on(rig.scheduler.clone(), PollTimes::default());
    rig.queue.backend.with(|device| device.is_paused = true);
    let never_set = rig.user_event();
    let mut doomed: Vec<_> = (0..10).map(|_| rig.add(&order, nothing(), &[])).collect();
    doomed.push(rig.add(&order, Job::Quick(Box::new(|| panic!("it ran"))), &[]));
    doomed.push(rig.add(&held_order, nothing(), &[&never_set]));
    let following = other.add(&order, nothing(), &[]);
    let (report, statuses) = mpsc::channel();
    for event in &doomed {
        let report = report.clone();
        rig.scheduler.on_status(event, CL_COMPLETE, move |status| report.send(status).unwrap());
    }
    drop(report);

    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| rig.wait(&doomed[5]));
        rig.queue.backend.with(|device| device.is_lost = true);
        assert_eq!(waiter.join().unwrap(), CL_OUT_OF_RESOURCES);
    });
    rig.scheduler.finish(&held_order).unwrap();
    assert_eq!(statuses.iter().collect::<Vec<_>>(), [CL_OUT_OF_RESOURCES; 12]);
    assert_eq!(rig.add(&Order::default(), nothing(), &[]).status(), CL_OUT_OF_RESOURCES);
    assert_eq!(other.wait(&following), CL_COMPLETE);
    eventually(|| rig.queue.backend.with(|device| device.reports == ["lost"]));
    // Its threads have ended.
    eventually(|| Arc::strong_count(&rig.queue) == 1);
}

//! Model-checks the event layer. Its own source is compiled here over shuttle, with the fake device of its unit tests.
//!
//! Each scenario runs under thousands of schedules. A deadlock or a failed assertion prints the schedule that caused it.
//! Shuttle takes atomics to be sequentially consistent, so it can't find a memory order that is too weak.

#[allow(dead_code, unused_imports, reason = "the driver uses the rest")]
#[path = "../../src/error.rs"]
mod error;
#[allow(dead_code, unused_imports, reason = "the driver uses the rest")]
#[path = "../../src/event/mod.rs"]
mod event;
#[allow(dead_code, reason = "the unit tests use the rest")]
#[path = "../../src/event/tests/fake.rs"]
mod fake;
mod sync;

mod sys {
    pub mod clock {
        pub fn now() -> u64 {
            crate::sync::Instant::now().0.as_nanos() as u64
        }
    }
}

use event::{Event, Job, Order, PollTimes, Scheduler};
use fake::{Rig, Work, kernel, kernel_in_portions};
use opencl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_RUNNING, CL_SUBMITTED};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::mpsc::{self, Receiver, Sender};
use shuttle::{Config, Runner, thread};
use std::sync::Arc;
use std::time::Duration;

/// For each of two schedulers, on a device that is polled and on one that isn't.
const SCHEDULES: usize = 1000;

fn check(scenario: fn(Rig)) {
    let [waiter, background, gathering] = [3, 4, 2].map(Duration::from_micros);
    for poll_times in [PollTimes::default(), PollTimes { waiter, background, gathering }] {
        let run = move || scenario(Rig::on(Scheduler::new(None), poll_times));
        let mut config = Config::new();
        config.stack_size = 256 << 10;
        Runner::new(RandomScheduler::new_from_seed(1, SCHEDULES), config.clone()).run(run);
        // It favours the rare schedules in which a thread stops for long at a bad moment.
        Runner::new(PctScheduler::new_from_seed(1, 4, SCHEDULES), config).run(run);
    }
}

/// A kernel that sends its number.
fn noting(log: &Sender<i32>, number: i32) -> Job<Work> {
    let log = log.clone();
    kernel(move || log.send(number).unwrap())
}

/// The status that a new callback is given. A callback that is lost closes the channel.
fn callback(rig: &Rig, event: &Arc<Event>, status: i32) -> Receiver<i32> {
    let (sender, receiver) = mpsc::channel();
    rig.scheduler.on_status(event, status, move |reached| sender.send(reached).unwrap());
    receiver
}

fn beside<T: Send + 'static>(rig: &Rig, run: impl FnOnce(&Rig) -> T + Send + 'static) -> thread::JoinHandle<T> {
    let rig = rig.clone();
    thread::spawn(move || run(&rig))
}

fn take(log: &Receiver<i32>, count: usize) -> Vec<i32> {
    log.iter().take(count).collect()
}

#[test]
fn work_of_every_kind_runs_in_order_without_a_flush_or_a_wait() {
    check(|rig| {
        let (order, (log, ran)) = (Order::default(), mpsc::channel());
        let host = |number| {
            let log = log.clone();
            Box::new(move || log.send(number).or(Ok(())))
        };
        let jobs = [noting(&log, 1), Job::Quick(host(2)), noting(&log, 3), Job::Slow(host(4)), Job::Marker];
        for job in jobs.into_iter().chain((5..9).map(|number| noting(&log, number))) {
            rig.add(&order, job, &[]);
        }
        assert_eq!(take(&ran, 8), [1, 2, 3, 4, 5, 6, 7, 8]);
    });
}

#[test]
fn threads_that_enqueue_and_wait_on_one_queue_see_their_own_results() {
    check(|rig| {
        let order = Arc::new(Order::default());
        let user = |_| {
            let order = order.clone();
            beside(&rig, move |rig| {
                let (log, ran) = mpsc::channel();
                let first = rig.add(&order, noting(&log, 1), &[]);
                rig.add(&order, Job::Slow(Box::new(move || log.send(2).or(Ok(())))), &[]);
                rig.scheduler.finish(&order).unwrap();
                assert_eq!((first.status(), ran.try_iter().collect()), (CL_COMPLETE, vec![1, 2]));
            })
        };
        (0..3).map(user).collect::<Vec<_>>().into_iter().for_each(|user| user.join().unwrap());
    });
}

#[test]
fn callbacks_run_by_status_and_then_by_dependency() {
    check(|rig| {
        let (gate, (log, called)) = (rig.user_event(), mpsc::channel());
        let first = rig.add(&Order::default(), kernel(|| ()), &[&gate]);
        let second = rig.add(&Order::default(), kernel(|| ()), &[&first]);
        let wanted = [(&second, CL_COMPLETE, 5), (&first, CL_COMPLETE, 3), (&second, CL_RUNNING, 4)];
        for (event, status, rank) in wanted.into_iter().chain([(&first, CL_RUNNING, 2), (&first, CL_SUBMITTED, 1)]) {
            let log = log.clone();
            rig.scheduler.on_status(event, status, move |_| log.send(rank).unwrap());
        }
        let waiter = beside(&rig, move |rig| rig.wait(&second));
        rig.scheduler.set_user_status(&gate, CL_COMPLETE);
        assert_eq!(take(&called, 5), [1, 2, 3, 4, 5]);
        assert_eq!(waiter.join().unwrap(), CL_COMPLETE);
    });
}

#[test]
fn callbacks_can_wait_for_work_that_later_callbacks_release() {
    check(|rig| {
        let (log, returned) = mpsc::channel();
        let (start, gates) = (rig.add(&Order::default(), kernel(|| ()), &[]), [rig.user_event(), rig.user_event()]);
        for link in 0..3_usize {
            let (inner, gates, log) = (rig.clone(), gates.clone(), log.clone());
            rig.scheduler.on_status(&start, CL_COMPLETE, move |_| {
                if let Some(gate) = gates.get(link) {
                    inner.wait(&inner.add(&Order::default(), kernel(|| ()), &[gate]));
                }
                log.send(link as i32).unwrap();
                link.checked_sub(1).map(|earlier| inner.scheduler.set_user_status(&gates[earlier], CL_COMPLETE));
            });
        }
        assert_eq!(take(&returned, 3), [2, 1, 0]);
    });
}

#[test]
fn an_error_that_races_with_enqueues_and_registrations_reaches_them_all() {
    check(|rig| {
        let (gate, order, (log, ran)) = (rig.user_event(), Order::default(), mpsc::channel());
        let failing = gate.clone();
        let setter = beside(&rig, move |rig| rig.scheduler.set_user_status(&failing, -9));
        let listing = rig.add(&order, noting(&log, 1), &[&gate]);
        let transitive = rig.add(&Order::default(), noting(&log, 2), &[&listing]);
        let following = rig.add(&order, noting(&log, 3), &[]);
        let statuses = [callback(&rig, &gate, CL_COMPLETE), callback(&rig, &transitive, CL_RUNNING)];
        assert_eq!(statuses.map(|it| it.recv().unwrap()), [-9, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]);
        assert_eq!((rig.wait(&following), ran.try_iter().collect()), (CL_COMPLETE, vec![3]));
        assert!(setter.join().unwrap());
    });
}

#[test]
fn a_loss_at_any_moment_wakes_every_waiter_and_calls_every_callback() {
    check(|rig| {
        let (order, never_set) = (Order::default(), rig.user_event());
        let held = rig.add(&Order::default(), kernel(|| ()), &[&never_set]);
        let waiter = beside(&rig, move |rig| rig.wait(&held));
        let breaker = beside(&rig, |rig| {
            rig.queue.backend.with(|device| device.is_lost = true);
            rig.wait(&rig.add(&Order::default(), kernel(|| ()), &[]))
        });
        let jobs = [kernel_in_portions(2, || ()), kernel(|| ()), Job::Slow(Box::new(|| Ok(()))), kernel(|| ())];
        let events = jobs.map(|job| rig.add(&order, job, &[]));
        let statuses = events.each_ref().map(|event| callback(&rig, event, CL_COMPLETE));
        rig.scheduler.finish(&order).unwrap();
        assert_eq!(statuses.map(|it| it.recv().unwrap()), events.map(|event| event.status()));
        assert!(waiter.join().unwrap() < 0 && breaker.join().unwrap() < 0);
    });
}

#[test]
fn what_lists_a_refused_command_never_runs_and_the_queue_goes_on() {
    check(|rig| {
        let (order, (log, ran)) = (Order::default(), mpsc::channel());
        let breaker =
            beside(&rig, |rig| [true, false].map(|refuses| rig.queue.backend.with(|it| it.refuses = refuses)));
        let mut chain = vec![rig.add(&order, noting(&log, 0), &[])];
        for number in 1..4 {
            chain.push(rig.add(&order, noting(&log, number), &[&chain[number as usize - 1]]));
        }
        rig.scheduler.finish(&order).unwrap();
        breaker.join().unwrap();
        assert_eq!(rig.wait(&rig.add(&order, kernel(|| ()), &[])), CL_COMPLETE);
        let complete = chain.iter().take_while(|event| event.status() == CL_COMPLETE).count();
        assert!(chain[complete..].iter().all(|event| event.has_failed()));
        assert_eq!(ran.try_iter().collect::<Vec<_>>(), (0..complete as i32).collect::<Vec<_>>());
    });
}

#[test]
fn work_passes_between_two_devices() {
    check(|rig| {
        let (other, (log, ran)) = (Rig::on(rig.scheduler.clone(), PollTimes::default()), mpsc::channel());
        let mut last = rig.add(&Order::default(), noting(&log, 0), &[]);
        for (number, rig) in (1..).zip([&other, &rig, &other]) {
            last = rig.add(&Order::default(), noting(&log, number), &[&last]);
        }
        assert_eq!((rig.wait(&last), ran.try_iter().collect()), (CL_COMPLETE, vec![0, 1, 2, 3]));
    });
}

#[test]
fn the_watch_copies_a_graph_that_is_changing() {
    check(|rig| {
        let (gate, order) = (rig.user_event(), Order::default());
        let first = rig.add(&order, kernel(|| ()), &[&gate]);
        let waiter = beside(&rig, move |rig| rig.wait(&first));
        let watch = beside(&rig, |rig| (0..24).flat_map(|_| rig.scheduler.tick(Duration::ZERO)).count());
        rig.scheduler.set_user_status(&gate, CL_COMPLETE);
        rig.add(&order, kernel(|| ()), &[&rig.user_event()]);
        assert_eq!(waiter.join().unwrap(), CL_COMPLETE);
        assert!(watch.join().unwrap() <= 1);
    });
}

//! Random programs on two device queues, checked against a model of the promises.

use super::fake::{Action, Rig, Work, eventually};
use crate::event::{Command, Event, Job, Label, Order, Place, PollTimes};
use opencl_sys::{CL_COMPLETE, CL_RUNNING, CL_SUBMITTED};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

/// What the model knows of a command or a user event.
struct Item {
    event: Arc<Event>,
    dependencies: Vec<usize>,
    fails: bool,
    has_effect: bool,
}

#[derive(Default)]
struct History {
    /// Items in the order in which they had their effect. A user event has it when it is set.
    effects: Vec<usize>,
    /// The item, the status awaited and the status given.
    callbacks: Vec<(usize, i32, i32)>,
}

#[derive(Default)]
struct ModelQueue {
    order: Order,
    commands: Vec<usize>,
    fence: Option<usize>,
}

struct Program {
    random: fastrand::Rng,
    items: Vec<Item>,
    unset: Vec<usize>,
    history: Arc<Mutex<History>>,
    /// The items with callbacks for each status, and whether those were registered in time.
    watched: Vec<(usize, bool)>,
}

impl Program {
    fn effect(&self, item: usize) -> Action {
        let history = self.history.clone();
        Arc::new(move || history.lock().effects.push(item))
    }

    fn add_user_event(&mut self, rig: &Rig) {
        self.unset.push(self.items.len());
        let fails = self.random.u8(..5) == 0;
        self.items.push(Item { event: rig.user_event(), dependencies: Vec::new(), fails, has_effect: true });
    }

    /// Sets a user event, at once or from a callback.
    fn set_user_event(&mut self, rig: &Rig) {
        let index = self.unset.swap_remove(self.random.usize(..self.unset.len()));
        let Item { event, fails, .. } = &self.items[index];
        let (scheduler, event, status) = (rig.scheduler.clone(), event.clone(), if *fails { -9 } else { CL_COMPLETE });
        let effect = self.effect(index);
        let set = move || {
            effect();
            assert!(scheduler.set_user_status(&event, status));
        };
        if self.random.bool() { set() } else { rig.scheduler.defer(set) }
    }

    fn add_command(&mut self, rig: &Rig, queue: &mut ModelQueue, is_in_order: bool) {
        let index = self.items.len();
        let count = self.random.usize(..4).saturating_sub(1).min(index);
        let listed: Vec<_> = (0..count).map(|_| self.random.usize(index.saturating_sub(12)..index)).collect();
        let (effect, weight) = (self.effect(index), self.random.u32(1..100));
        let idle_portions = self.random.u32(..6).saturating_sub(3);
        let device = |on_device, on_host: Option<_>| {
            let ends_on_host = on_host.is_some();
            Job::Device { work: Work { on_device, on_host, idle_portions }, weight, ends_on_host }
        };
        let on_host = |effect: Action| {
            Box::new(move || {
                effect();
                Ok(())
            })
        };
        let job = match self.random.u8(..10) {
            0 | 1 => Job::Marker,
            2 => Job::Quick(on_host(effect)),
            3 => Job::Slow(on_host(effect)),
            4 => device(Arc::new(|| ()), Some(effect)),
            _ => device(effect, None),
        };
        let has_effect = !matches!(job, Job::Marker);
        let place = match (is_in_order, has_effect) {
            (true, _) => Place::IN_ORDER,
            (false, true) => Place::FREE,
            (false, false) => Place { follows_all: listed.is_empty(), precedes_all: self.random.bool() },
        };
        let wait_list: Vec<_> = listed.iter().map(|&item| self.items[item].event.clone()).collect();
        let command = Command { job, order: &queue.order, place, wait_list: &wait_list, is_profiled: true };
        let event = rig.scheduler.enqueue(&rig.queue, command, Label::of("command"));

        let fails = listed.iter().any(|&item| self.items[item].fails);
        let mut dependencies = listed;
        dependencies.extend(queue.fence);
        dependencies.extend(queue.commands.iter().filter(|_| place.follows_all));
        queue.commands.push(index);
        queue.fence = if place.precedes_all { Some(index) } else { queue.fence };
        self.items.push(Item { event, dependencies, fails, has_effect });
    }

    fn watch_last(&mut self, rig: &Rig) {
        let index = self.items.len() - 1;
        let event = &self.items[index].event;
        for awaited in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
            let history = self.history.clone();
            rig.scheduler
                .on_status(event, awaited, move |given| history.lock().callbacks.push((index, awaited, given)));
        }
        self.watched.push((index, event.status() > CL_SUBMITTED));
    }

    fn check(&self) {
        let history = self.history.lock();
        let called = |item, status| history.callbacks.iter().position(|it| (it.0, it.1) == (item, status)).unwrap();
        // For each item, the latest effect that it or anything before it had.
        let mut latest: Vec<Option<usize>> = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            assert_eq!((item.event.is_finished(), item.event.has_failed()), (true, item.fails), "P8, item {index}");
            let should_run = item.has_effect && (!item.fails || item.event.status() == -9);
            assert_eq!(
                history.effects.iter().filter(|&&it| it == index).count(),
                usize::from(should_run),
                "item {index}"
            );
            let own = history.effects.iter().position(|&it| it == index);
            let before = item.dependencies.iter().filter_map(|&dependency| latest[dependency]).max();
            assert!(own.is_none() || own > before, "P4, item {index}");
            latest.push(own.max(before));
            if let Some(times) = item.event.times() {
                assert!([times.queued, times.submitted, times.started, times.ended].is_sorted());
                let earlier = item.dependencies.iter().filter_map(|&dependency| self.items[dependency].event.times());
                assert!(earlier.map(|it| it.ended).all(|ended| ended <= times.started), "times, item {index}");
            }
        }
        assert_eq!(history.callbacks.len(), 3 * self.watched.len(), "P5");
        for &(index, awaited, given) in &history.callbacks {
            let Item { event, fails, .. } = &self.items[index];
            // A user event is submitted from the start.
            assert!(if *fails && given != CL_SUBMITTED { given == event.status() } else { given == awaited }, "P5");
        }
        for &(index, _) in self.watched.iter().filter(|(_, is_in_time)| *is_in_time) {
            assert!([CL_SUBMITTED, CL_RUNNING, CL_COMPLETE].map(|status| called(index, status)).is_sorted(), "P6");
            let item = &self.items[index];
            for &(earlier, _) in self.watched.iter().filter(|(it, _)| !item.fails && item.dependencies.contains(it)) {
                assert!(called(earlier, CL_COMPLETE) < called(index, CL_RUNNING), "P6, items {earlier} and {index}");
            }
        }
    }
}

fn run(rigs: &[Rig; 2], seed: u64) {
    let (items, unset, history, watched) = Default::default();
    let mut program = Program { random: fastrand::Rng::with_seed(seed), items, unset, history, watched };
    let mut queues: [ModelQueue; 4] = Default::default();
    for _ in 0..program.random.usize(1..150) {
        let (queue, rig) = (program.random.usize(..4), &rigs[usize::from(program.random.u8(..4) == 0)]);
        match program.random.u8(..20) {
            0 | 1 => program.add_user_event(rig),
            2 | 3 if !program.unset.is_empty() => {
                program.set_user_event(rig);
                continue;
            }
            4 if program.unset.is_empty() => {
                rig.scheduler.finish(&queues[queue].order).unwrap();
                assert!(queues[queue].commands.iter().all(|&item| program.items[item].event.is_finished()));
                continue;
            }
            _ => program.add_command(rig, &mut queues[queue], queue < 2),
        }
        if program.random.u8(..3) == 0 {
            program.watch_last(rig);
        }
    }
    while !program.unset.is_empty() {
        program.set_user_event(&rigs[0]);
    }
    // Half of the programs never wait, so the layer's own threads must finish them.
    if program.random.bool() {
        queues.iter().for_each(|queue| rigs[0].scheduler.finish(&queue.order).unwrap());
    }
    eventually(|| program.items.iter().all(|item| item.event.is_finished()));
    eventually(|| program.history.lock().callbacks.len() >= 3 * program.watched.len());
    program.check();
}

#[test]
fn random_programs_from_several_threads_keep_the_promises() {
    let first = Rig::new();
    let [waiter, background, gathering] = [50, 20, 3].map(Duration::from_micros);
    let polling = PollTimes { waiter, background, gathering };
    let rigs = [Rig::on(first.scheduler.clone(), polling), first];
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let rigs = &rigs;
            scope.spawn(move || {
                for seed in thread * 1000..thread * 1000 + 400 {
                    // The harness shows this only after a failure.
                    println!("seed {seed}");
                    run(rigs, seed);
                }
            });
        }
    });
    eventually(|| rigs[0].nodes() == 0);
}

//! Makes a case smaller while it still shows a finding. Every candidate goes through the [`Builder`], so it is valid,
//! and relies on no more promises than the original.

use super::builder::{Builder, MAIN};
use crate::stress::case::{Action, Actor, Case, Command, Enqueue, Id, Memory, Queue, Recording};
use crate::stress::kernels::CHAIN_GROUP;
use crate::stress::model::{Model, Plan};
use crate::stress::rule::Promises;
use std::ops::Range;

/// Says whether a plan shows the finding, or `None` when time is up.
type Test<'a> = dyn FnMut(&Plan) -> Option<bool> + 'a;

struct Shrinker<'a> {
    best: Case,
    allowed: Promises,
    test: &'a mut Test<'a>,
}

pub fn shrink<'a>(plan: &Plan, test: &'a mut Test<'a>) -> Case {
    let mut shrinker = Shrinker { best: plan.case.clone(), allowed: plan.relies_on, test };
    loop {
        let before = size(&shrinker.best);
        if shrinker.pass().is_none() || size(&shrinker.best) == before {
            return shrinker.best;
        }
    }
}

/// Only a smaller candidate is tried, so shrinking ends.
fn size(case: &Case) -> [usize; 5] {
    let command = |(_, it): (Id, &Enqueue)| {
        it.waits.len() + it.command.links() as usize + usize::from(it.command != Command::Marker) + it.queue
    };
    let queues = case.queues.iter().map(|it| 1 + usize::from(it.out_of_order) + usize::from(it.profiling));
    let buffers = case.buffers.iter().map(|it| it.words + usize::from(it.memory != Memory::Device));
    let in_callbacks = case.steps.iter().filter(|step| matches!(step.by, Actor::Callback(_))).count();
    [
        case.steps.len(),
        in_callbacks,
        case.thread_count(),
        case.enqueues().map(command).sum(),
        queues.chain(buffers).chain(case.recordings.iter().map(|it| it.commands.len() + it.queue)).sum(),
    ]
}

impl Shrinker<'_> {
    fn pass(&mut self) -> Option<()> {
        self.edit(|case| {
            case.steps.iter_mut().filter(|it| matches!(it.by, Actor::Thread(_))).for_each(|it| it.by = MAIN);
        })?;
        let mut length = self.best.steps.len();
        while length > 1 {
            length = length.min(self.best.steps.len()).div_ceil(2);
            let mut end = self.best.steps.len();
            while end > 0 {
                let start = end.saturating_sub(length);
                self.attempt(self.best.clone(), start..end)?;
                end = start.min(self.best.steps.len());
            }
        }
        self.simplify()
    }

    fn simplify(&mut self) -> Option<()> {
        for callback in self.best.scripts().into_keys().filter(|actor| matches!(actor, Actor::Callback(_))).rev() {
            self.edit(|case| case.steps.iter_mut().filter(|it| it.by == callback).for_each(|it| it.by = MAIN))?;
        }
        self.edit(|case| enqueues(case).for_each(|enqueue| enqueue.queue = 0))?;
        self.edit(|case| case.queues.iter_mut().for_each(|queue| *queue = Queue::default()))?;
        self.edit(|case| case.buffers.iter_mut().for_each(|buffer| buffer.memory = Memory::Device))?;
        self.edit(|case| case.buffers.iter_mut().for_each(|buffer| buffer.words = CHAIN_GROUP))?;
        self.edit(|case| case.recordings.iter_mut().for_each(|recording| recording.queue = 0))?;
        (0..self.best.recordings.len()).rev().try_for_each(|index| self.shorten(index))?;
        for index in 0..self.best.enqueues().count() {
            let mut edit =
                |change: &dyn Fn(&mut Enqueue)| self.edit(|case| enqueues(case).skip(index).take(1).for_each(change));
            edit(&|it| *it = Enqueue::new(it.queue, Command::Marker, &it.waits))?;
            while edit(&|it| it.waits.truncate(it.waits.len().saturating_sub(1)))? {}
            while edit(&|it| it.waits = it.waits.iter().skip(1).copied().collect())? {}
            while edit(&|it| {
                if let Command::Chain { length, .. } = &mut it.command {
                    *length = length.div_ceil(2);
                }
            })? {}
        }
        Some(())
    }

    /// Leaves out ever shorter stretches of a recording's commands.
    fn shorten(&mut self, recording: usize) -> Option<()> {
        let mut length = self.best.recordings.get(recording).map_or(0, |it| it.commands.len());
        while length > 1 {
            length = length.div_ceil(2);
            let all = self.best.recordings.get(recording).map_or(0, |it| it.commands.len());
            for start in (0..all).step_by(length).rev() {
                self.edit(|case| {
                    if let Some(Recording { commands, .. }) = case.recordings.get_mut(recording) {
                        commands.drain(start.min(commands.len())..commands.len().min(start + length));
                    }
                })?;
            }
        }
        Some(())
    }

    fn edit(&mut self, change: impl FnOnce(&mut Case)) -> Option<bool> {
        let mut case = self.best.clone();
        change(&mut case);
        self.attempt(case, 0..0)
    }

    /// Returns whether the candidate became the best.
    fn attempt(&mut self, mut case: Case, left_out: Range<Id>) -> Option<bool> {
        drop_unused(&mut case);
        let plan = rebuild(case, left_out, self.allowed).filter(|plan| self.allowed.contains(plan.relies_on));
        let Some(plan) = plan.filter(|plan| size(&plan.case) < size(&self.best)) else { return Some(false) };
        let shows = (self.test)(&plan)?;
        if shows {
            self.best = plan.case;
        }
        Some(shows)
    }
}

fn enqueues(case: &mut Case) -> impl Iterator<Item = &mut Enqueue> {
    case.steps.iter_mut().filter_map(|step| if let Action::Enqueue(it) = &mut step.action { Some(it) } else { None })
}

/// Leaves out some steps, and all that can't do without them.
fn rebuild(case: Case, left_out: Range<Id>, allowed: Promises) -> Option<Plan> {
    Model::new(&case).ok()?;
    let mut builder = Builder::new(&case, allowed);
    let mut new_ids: Vec<Option<Id>> = Vec::new();
    for step in case.steps {
        let kept = (!left_out.contains(&step.id)).then(|| renumber(step.by, step.action, &new_ids)).flatten();
        new_ids.push(kept.and_then(|(by, action)| builder.push(by, action)));
    }
    builder.finish()
}

fn renumber(by: Actor, mut action: Action, new_ids: &[Option<Id>]) -> Option<(Actor, Action)> {
    if let Action::Enqueue(Enqueue { waits: events, .. }) | Action::Wait(events) = &mut action {
        *events = events.iter().filter_map(|&event| new_ids[event]).collect();
    }
    if let Action::Enqueue(Enqueue { command: Command::Unmap { map: id }, .. })
    | Action::Callback { event: id, .. }
    | Action::Set(id)
    | Action::Query(id)
    | Action::Release(id)
    | Action::Await(id)
    | Action::Join(id) = &mut action
    {
        *id = new_ids[*id]?;
    }
    Some((if let Actor::Callback(id) = by { Actor::Callback(new_ids[id]?) } else { by }, action))
}

/// Drops the recordings, queues and buffers that nothing names.
fn drop_unused(case: &mut Case) {
    let mut recordings = std::mem::take(&mut case.recordings);
    let replayed = enqueues(case).filter_map(|it| match &mut it.command {
        Command::Replay { recording } => Some(recording),
        _ => None,
    });
    keep_named(&mut recordings, replayed.collect());
    case.recordings = recordings;

    let (mut queues, mut commands, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
    for recording in &mut case.recordings {
        queues.push(&mut recording.queue);
        commands.extend(&mut recording.commands);
    }
    for step in &mut case.steps {
        match &mut step.action {
            Action::Flush(queue) | Action::Finish(queue) => queues.push(queue),
            Action::Enqueue(Enqueue { queue, command, .. }) => {
                queues.push(queue);
                commands.push(command);
            }
            _ => {}
        }
    }
    for command in commands {
        match command {
            Command::Launch { buffers: used, .. } => buffers.extend(used),
            Command::Copy { from, to } => buffers.extend([from, to]),
            Command::Chain { buffer, .. }
            | Command::Write { buffer, .. }
            | Command::Read { buffer }
            | Command::Fill { buffer, .. }
            | Command::Map { buffer, .. } => buffers.push(buffer),
            Command::Unmap { .. } | Command::Marker | Command::Barrier | Command::Replay { .. } => {}
        }
    }
    keep_named(&mut case.buffers, buffers);
    keep_named(&mut case.queues, queues);
    if case.queues.is_empty() {
        case.queues.push(Queue::default());
    }
}

fn keep_named<T: Clone>(items: &mut Vec<T>, names: Vec<&mut usize>) {
    let kept: Vec<usize> = (0..items.len()).filter(|index| names.iter().any(|name| **name == *index)).collect();
    names.into_iter().for_each(|name| *name = kept.partition_point(|index| index < name));
    *items = kept.into_iter().map(|index| items[index].clone()).collect();
}

//! One enqueue of a command buffer. It is one command, which goes to the device in as few portions as it can.
//!
//! A portion ends where its batch is full, with a launch that the host must look at, or with a slice. A command that
//! fails ends the replay.

use super::plan::{Plan, Run};
use crate::error::Result;
use crate::event::{BATCH_WEIGHT, Portion};
use crate::runtime::context::Hold;
use crate::runtime::engine::{Job, Work};
use crate::runtime::queue::{Action, Queue, Subject, Task};
use crate::vulkan::Batch;
use smallvec::SmallVec;
use std::sync::Arc;

pub struct Replay {
    /// The pieces of the current portion. Between portions, only a launch that has more slices is left here.
    pieces: SmallVec<[Piece; 1]>,
    /// The first entry that no portion has had.
    next: usize,
    /// When the first portion started, where the replay is profiled.
    started: Option<u64>,
    plan: Arc<Plan>,
    /// The launches' own holds don't keep memory that was allocated after they were recorded.
    _hold: Option<Hold>,
}

/// A recorded run, or a single command.
struct Piece {
    entry: usize,
    /// A copy of the entry's work, to be recorded anew. `None` stands for the run that starts with the entry.
    fresh: Option<Box<dyn Work>>,
    portion: Portion,
    /// The indices of the batch's timestamps before and after it.
    timestamps: Option<(usize, usize)>,
}

impl Piece {
    /// Gives the piece that starts with an entry, and the entry after it. Gives `None` for a step on the host.
    fn at(plan: &Plan, entry: usize) -> Option<(Self, usize)> {
        let piece = |fresh, portion| Self { entry, fresh, portion, timestamps: None };
        if let Some((run, portion)) = plan.run_at(entry).and_then(|run| Some((run, plan.portion(run)?))) {
            return Some((piece(None, portion), run.entries.end));
        }
        let mut work = plan.entries.get(entry)?.work()?.again();
        let whole = Portion { weight: work.weight(), is_timed: false, is_last: true };
        let portion = work.portion().unwrap_or(whole);
        Some((piece(Some(work), Portion { weight: portion.weight.max(whole.weight), ..portion }), entry + 1))
    }

    fn run<'a>(&self, plan: &'a Plan) -> &'a Run {
        plan.run_at(self.entry).expect("a piece without work is a run")
    }

    /// Whether the rest of the replay must wait until this has run.
    fn ends_portion(&self) -> bool {
        !self.portion.is_last || self.fresh.as_ref().is_some_and(|work| work.ends_on_host())
    }
}

impl Replay {
    pub fn task(plan: &Arc<Plan>, queue: &Queue) -> Result<Task> {
        queue.note_launch();
        let _hold = plan.is_indirect.then(|| Hold::new(&queue.context)).flatten();
        let replay = Self { pieces: SmallVec::new(), next: 0, started: None, plan: plan.clone(), _hold };
        let job = match (plan.entries.is_empty(), plan.has_routines) {
            (true, _) => Job::Marker,
            (false, true) => Job::Slow(Box::new(move || replay.run_on_host())),
            (false, false) => replay.into_job(),
        };
        let (number, commands, kernels) = (plan.number, plan.entries.len(), plan.kernels.clone());
        let task = Task::new(job).about(Subject::Replay { number, commands, kernels });
        if plan.is_recorded() {
            let gains = plan.note_replay(&queue.engine).then(|| plan.clone());
            let Some(plan) = gains else { return Ok(task) };
            let record = move || {
                plan.record_tuned();
                Ok(())
            };
            return Ok(task.after_step("the recording of its tuned kernels", Box::new(record)));
        }
        let (task, plan) = (task.needing(plan.missing.clone(), queue)?, plan.clone());
        Ok(task.after_step("the recording of its commands", Box::new(move || plan.record())))
    }

    /// Does each routine, and waits for the device's work between them.
    fn run_on_host(self) -> Result<()> {
        let (plan, mut start) = (self.plan, 0);
        while let Some(entry) = plan.entries.get(start) {
            if let Action::Host(routine) = &*entry.action {
                routine()?;
                start += 1;
            } else {
                let mut stretch =
                    Self { pieces: SmallVec::new(), next: start, started: None, plan: plan.clone(), _hold: None };
                stretch.run_alone(&plan.gpu)??;
                start += plan.entries[start..].iter().take_while(|entry| entry.work().is_some()).count();
            }
        }
        Ok(())
    }
}

impl Work for Replay {
    /// Each portion has its own weight instead.
    fn cost(&self) -> usize {
        0
    }

    fn ends_on_host(&self) -> bool {
        self.plan.ends_on_host
    }

    /// Names only the kernels of the current portion.
    fn kernels(&self) -> SmallVec<[&str; 1]> {
        let works = self.plan.works(self.pieces.first().map_or(self.next, |piece| piece.entry)..self.next);
        works.flat_map(Work::kernels).collect()
    }

    /// Chooses the pieces that are recorded next. The last portion is the one before the end, or before a routine.
    fn portion(&mut self) -> Option<Portion> {
        if let Some(Piece { fresh: Some(work), portion, .. }) = self.pieces.first_mut() {
            *portion = work.portion().expect("the launch goes in slices");
        }
        let mut weight = self.pieces.first().map_or(0, |piece| piece.portion.weight);
        while !self.pieces.last().is_some_and(Piece::ends_portion)
            && let Some((piece, next)) = Piece::at(&self.plan, self.next)
            && (self.pieces.is_empty() || weight + piece.portion.weight <= BATCH_WEIGHT)
        {
            (weight, self.next) = (weight + piece.portion.weight, next);
            self.pieces.push(piece);
        }
        let has_more = self.plan.entries.get(self.next).is_some_and(|entry| entry.work().is_some());
        let is_last = !has_more && self.pieces.last().is_none_or(|piece| piece.portion.is_last);
        Some(Portion { weight, is_timed: false, is_last })
    }

    fn record(&mut self, batch: &mut Batch) -> Result<()> {
        for piece in &mut self.pieces {
            // A run has its own barriers.
            if piece.fresh.is_some() && self.plan.entries[piece.entry].is_dependent {
                batch.barrier();
            }
            let before = if piece.portion.is_timed { batch.timestamp() } else { None };
            match &mut piece.fresh {
                Some(work) => work.record(batch)?,
                None => batch.replay(piece.run(&self.plan).recording()),
            }
            piece.timestamps = before.and_then(|before| Some((before, batch.timestamp()?)));
        }
        Ok(())
    }

    fn note_time(&mut self, times: Option<(u64, u64)>, all: &[u64], batch_ns: u64) -> Option<(u64, u64)> {
        for piece in &mut self.pieces {
            let own = piece.timestamps.and_then(|(before, after)| Some((*all.get(before)?, *all.get(after)?)));
            match &mut piece.fresh {
                Some(work) => _ = work.note_time(own, all, batch_ns),
                None => {
                    let taken = own.map_or(batch_ns, |(from, to)| to.saturating_sub(from));
                    self.plan.note(piece.run(&self.plan), piece.portion.is_timed.then_some(taken), batch_ns);
                }
            }
        }
        times.map(|(from, to)| (*self.started.get_or_insert(from), to))
    }

    fn finish(&mut self, batch: &Batch) -> Result<()> {
        self.pieces.iter_mut().flat_map(|piece| &mut piece.fresh).try_for_each(|work| work.finish(batch))?;
        // They are dropped here, because the next portion is chosen under the event layer's lock.
        self.pieces.retain(|piece| !piece.portion.is_last);
        Ok(())
    }
}

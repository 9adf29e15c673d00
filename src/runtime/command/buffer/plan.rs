//! A finalized command buffer: its commands, and a reusable Vulkan recording of each *run* of consecutive ones.
//!
//! Where submissions must stay short, runs are short too, and a run's recording is used only while the run is known
//! to be quick. Until then its commands go one by one, as if they were enqueued, and so get measured.

use super::tuning::Tuning;
use crate::error::Result;
use crate::event::{BATCH_WEIGHT, Portion};
use crate::runtime::engine::{Engine, Work, watchdog};
use crate::runtime::{command::launch::Launch, program::Missing, queue::Action};
use crate::vulkan::{Gpu, Recording};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::{any::Any, ops::Range};

/// Where submissions must stay short, a run has at most this many commands. If they are too slow for a submission,
/// recording them anew costs little beside them.
const LONGEST_BUDGETED_RUN: usize = 64;
/// A run that takes this many budgets is no longer quick. With 1, a run near the limit would keep being measured.
const SLACK: u64 = 2;
/// Traces and stall reports name this many of the kernels.
const NAMED_KERNELS: usize = 3;

pub struct Entry {
    pub action: Arc<Action>,
    /// It may depend on earlier entries, so those must run first.
    pub is_dependent: bool,
}

pub struct Run {
    pub entries: Range<usize>,
    recording: Recording,
    /// Takes its place once launches have got tuned variants.
    tuned: OnceLock<Recording>,
    /// Its share of a batch, on a device without a time budget.
    weight: u32,
    /// On a device with one, the nanoseconds that it should take, or 0 while it isn't known to be quick.
    expected: AtomicU64,
}

pub struct Plan {
    /// They are in order. They are dropped before `entries`, which hold the resources that the recordings use.
    runs: OnceLock<Vec<Run>>,
    pub entries: Vec<Entry>,
    /// The pipelines that it lacked when it was made. With any, the runs are left for the first replay to record.
    pub missing: Vec<Missing>,
    pub gpu: Arc<Gpu>,
    budget: Option<u64>,
    tuning: Tuning,
    /// Some entry is an [`Action::Host`].
    pub has_routines: bool,
    /// Some entry's work ends on the host.
    pub ends_on_host: bool,
    /// Some entry may reach memory that it wasn't given.
    pub is_indirect: bool,
    /// That of its command buffer.
    pub number: u64,
    /// The names of its first kernels, as in "step, blur".
    pub kernels: Option<Arc<str>>,
}

impl Entry {
    pub fn work(&self) -> Option<&dyn Work> {
        if let Action::Device(work) = &*self.action { Some(&**work) } else { None }
    }

    /// Whether it can be part of a run. A launch that prints or is guarded needs new memory each time.
    fn can_be_kept(&self) -> bool {
        self.work().is_some_and(|work| !work.ends_on_host())
    }
}

fn launches(entries: &[Entry]) -> impl Iterator<Item = &Launch> {
    entries.iter().filter_map(|entry| (entry.work()? as &dyn Any).downcast_ref())
}

impl Plan {
    pub fn new(gpu: &Arc<Gpu>, entries: Vec<Entry>, missing: Vec<Missing>, number: u64) -> Result<Self> {
        let budget = watchdog::budget(&gpu.description);
        let is_complete = missing.is_empty() && !launches(&entries).any(Launch::lacks_views);
        let runs = if is_complete { Run::all(gpu, &entries)?.into() } else { OnceLock::new() };
        let works = || entries.iter().filter_map(Entry::work);
        let mut names = watchdog::distinct(works().flat_map(Work::kernels), NAMED_KERNELS + 1);
        names.iter_mut().skip(NAMED_KERNELS).for_each(|name| *name = "...");
        let has_routines = works().count() < entries.len();
        Ok(Self {
            runs,
            missing,
            gpu: gpu.clone(),
            budget,
            tuning: Tuning::new(launches(&entries)),
            has_routines,
            is_indirect: has_routines || launches(&entries).any(Launch::is_indirect),
            ends_on_host: works().any(Work::ends_on_host),
            number,
            kernels: (!names.is_empty()).then(|| names.join(", ").into()),
            entries,
        })
    }

    pub fn is_recorded(&self) -> bool {
        self.runs.get().is_some()
    }

    /// Records the runs, unless that is done. The missing pipelines must be there by now.
    pub fn record(&self) -> Result<()> {
        if !self.is_recorded() {
            launches(&self.entries).try_for_each(Launch::make_views)?;
            let runs = Run::all(&self.gpu, &self.entries)?;
            self.runs.get_or_init(|| runs);
        }
        Ok(())
    }

    /// Notes a replay, and tells whether it is time for [`Self::record_tuned`].
    pub fn note_replay(&self, engine: &Arc<Engine>) -> bool {
        self.tuning.note(launches(&self.entries), engine)
    }

    /// Records the runs again. One for which that fails stays as it is.
    pub fn record_tuned(&self) {
        for run in self.runs.get().into_iter().flatten() {
            match record(&self.gpu, &self.entries[run.entries.clone()]) {
                Ok(tuned) => _ = run.tuned.set(tuned),
                Err(why) => tracing::info!("a command buffer keeps its untuned kernels: {why}"),
            }
        }
    }

    /// The run that starts with this entry, if any.
    pub fn run_at(&self, entry: usize) -> Option<&Run> {
        let runs = self.runs.get()?;
        runs.binary_search_by_key(&entry, |run| run.entries.start).ok().map(|index| &runs[index])
    }

    pub fn works(&self, entries: Range<usize>) -> impl Iterator<Item = &dyn Work> {
        self.entries[entries].iter().filter_map(Entry::work)
    }

    /// How a run goes into a batch. `None` where it may be too slow for one.
    pub fn portion(&self, run: &Run) -> Option<Portion> {
        let Some(budget) = self.budget else {
            return Some(Portion { weight: run.weight, is_timed: false, is_last: true });
        };
        let mut expected = run.expected.load(Relaxed);
        if expected == 0 {
            let mut works = self.works(run.entries.clone());
            let add = |sum: u64, work: &dyn Work| Some(sum.saturating_add(work.expected_time(budget)?));
            expected = works.try_fold(1, add).filter(|&sum| sum <= budget)?;
            run.expected.store(expected, Relaxed);
        }
        let share = expected as f64 / budget as f64;
        let weight = 1 + (share * f64::from(BATCH_WEIGHT)) as u32;
        Some(Portion { weight, is_timed: share > watchdog::TIMED_SHARE, is_last: true })
    }

    /// Learns how long a run took: from the nanoseconds `taken` if it was timed, or else from those of its batch.
    pub fn note(&self, run: &Run, taken: Option<u64>, batch_ns: u64) {
        let Some(budget) = self.budget else { return };
        if taken.map_or(batch_ns / watchdog::OVERRUN, |taken| taken / SLACK) > budget {
            self.works(run.entries.clone()).for_each(Work::forget_time);
            run.expected.store(0, Relaxed);
        } else if let Some(taken) = taken {
            // One quick replay among slow ones proves little.
            let learnt = |known: u64| (known > 0).then_some(taken.max(known.div_ceil(2)));
            _ = run.expected.fetch_update(Relaxed, Relaxed, learnt);
        }
    }
}

impl Run {
    fn all(gpu: &Gpu, entries: &[Entry]) -> Result<Vec<Self>> {
        let longest = watchdog::budget(&gpu.description).map_or(usize::MAX, |_| LONGEST_BUDGETED_RUN);
        let (mut runs, mut start) = (Vec::new(), 0);
        let alike = entries.chunk_by(|one, next| one.can_be_kept() == next.can_be_kept());
        for some in alike.flat_map(|alike| alike.chunks(longest)) {
            if some[0].can_be_kept() {
                match Self::new(gpu, start, some) {
                    Ok(run) => runs.push(run),
                    Err(why) if gpu.is_lost() => return Err(why),
                    // Each replay records them anew then, and needs only what one batch takes.
                    Err(why) => tracing::info!("a recording of {} commands isn't kept: {why}", some.len()),
                }
            }
            start += some.len();
        }
        Ok(runs)
    }

    fn new(gpu: &Gpu, start: usize, entries: &[Entry]) -> Result<Self> {
        let weight = entries.iter().filter_map(Entry::work).fold(0, |sum, work| BATCH_WEIGHT.min(sum + work.weight()));
        let (recording, tuned) = (record(gpu, entries)?, OnceLock::new());
        Ok(Self { entries: start..start + entries.len(), recording, tuned, weight, expected: 0.into() })
    }

    pub fn recording(&self) -> &Recording {
        self.tuned.get().unwrap_or(&self.recording)
    }
}

fn record(gpu: &Gpu, entries: &[Entry]) -> Result<Recording> {
    gpu.recording(|batch| {
        for Entry { action, is_dependent } in entries {
            let Action::Device(work) = &**action else { continue };
            if *is_dependent {
                batch.barrier();
            }
            work.again().record(batch)?;
        }
        Ok(())
    })
}

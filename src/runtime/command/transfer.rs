//! Transfers between the host and a memory object, each as the kind of job that suits its size and the object's memory.
//!
//! They run on the device that the object lives on, whichever queue they were given to.

use crate::error::Result;
use crate::runtime::engine::{Job, Work};
use crate::runtime::queue::{Queue, Subject, Task};
use crate::runtime::storage::table::{self, Owner};
use crate::runtime::storage::{Allocation, Coverage, repeats, slices, staging};
use crate::runtime::{Memory, memory::usm, storage::open_maps::Mapping, storage::shape::Shape};
use crate::sys::memory::HostBytes;
use crate::vulkan::{Batch, Region, Resource, Scratch};
use std::sync::Arc;

/// A transfer up to this size is done at once by whoever finds it ready, or is recorded into a batch.
const SMALL_BYTES: usize = 256 << 10;
/// Keeps the transfers in one batch to about one chunk of scratch memory.
const BYTES_PER_COST: usize = 8 << 10;
/// Keeps them to a few thousand rows, each of which is a copy of its own to the device.
const RUNS_PER_COST: usize = 16;
/// The host fetches this much across the bus in less time than the device takes to send it.
const PEEK_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

pub struct Transfer {
    memory: Arc<Memory>,
    direction: Direction,
    host: Host,
    /// On the buffer's side, offsets count from the start of its storage.
    shape: Shape,
    scratch: Option<Scratch>,
}

/// The host's side of a transfer.
enum Host {
    Application {
        bytes: HostBytes<'static>,
        _owner: Option<Arc<Owner>>,
    },
    /// The memory that the buffer's maps point into.
    Map {
        mapping: Arc<Mapping>,
        /// What a read in a batch must not overwrite.
        spared: Coverage,
    },
}

impl Transfer {
    /// A transfer between the application's memory and an object. `can_start` says that it probably waits for nothing.
    pub fn task(
        queue: &Queue,
        memory: Arc<Memory>,
        direction: Direction,
        host: HostBytes<'static>,
        mut shape: Shape,
        can_start: bool,
    ) -> Result<Task> {
        let (side, other) = match direction {
            Direction::Read => (&mut shape.from, &mut shape.to),
            Direction::Write => (&mut shape.to, &mut shape.from),
        };
        let located = memory.locate(*side, shape.extent)?;
        memory.ensure_host_access(direction == Direction::Read, direction == Direction::Write)?;
        // SYCL copies between a buffer and a device allocation this way. The host has none of that allocation's bytes.
        if let Some((allocation, offset)) = usm::device_view(&queue.context, host.start().addr()) {
            *other = other.shifted(offset);
            return match direction {
                Direction::Read => super::copy(queue, memory, allocation, shape),
                Direction::Write => super::copy(queue, allocation, memory, shape),
            };
        }
        *side = located;
        let engine = memory.settle(&queue.engine)?.engine.clone();
        if is_in_place(&memory, direction, host, shape) {
            // A marker wouldn't do: a later write could then be recorded, and take these bytes, before they are ready.
            return Ok(Task::on(engine, holding(memory)).about(Subject::Bytes(0)));
        }
        if direction == Direction::Write {
            repeats::note_upload(host, shape);
        }
        let owner = table::host_owner(host.start().addr());
        let is_svm = owner.as_deref().is_some_and(<Owner>::is::<Allocation>);
        let host = Host::Application { bytes: host, _owner: owner };
        let transfer = Self { memory, direction, host, shape, scratch: None };
        // A write in a batch takes its bytes when it is recorded, and an earlier kernel may have yet to write these.
        let job = match direction == Direction::Write && is_svm {
            true => Job::Slow(Box::new(move || transfer.run())),
            false => transfer.job(can_start),
        };
        Ok(Task::on(engine, job).about(Subject::Bytes(shape.bytes())))
    }

    /// The read of a map, or the write of its unmap.
    pub(super) fn of_map(memory: Arc<Memory>, direction: Direction, mapping: Arc<Mapping>) -> Self {
        let (shape, spared) = (mapping.shape, Coverage::default());
        Self { memory, direction, host: Host::Map { mapping, spared }, shape, scratch: None }
    }

    pub(super) fn job(self, can_start: bool) -> Job {
        let is_reachable = self.memory.home().resource.host().is_some();
        // Even a few bytes take a device long if each is a row of its own.
        let small = SMALL_BYTES.min(slices::safe_bytes(&self.memory.home().engine.gpu.description, self.shape));
        match self.shape.bytes() {
            0 => Job::Marker,
            bytes if bytes > small => Job::Slow(Box::new(move || self.run())),
            _ if self.memory.storage().needs_host_writes() => Job::Quick(Box::new(move || self.run())),
            // A write between two kernels would leave the device idle for a round trip, were the host to do it.
            _ if is_reachable && (can_start || self.is_read()) => Job::Quick(Box::new(move || self.run())),
            _ => self.into_job(),
        }
    }

    /// Does the whole transfer, and waits for it.
    pub fn run(&self) -> Result<()> {
        let home = self.memory.home();
        let host = self.host()?;
        match (self.direction, &self.host) {
            (Direction::Read, Host::Application { .. }) => home.read(host, self.shape),
            (Direction::Write, Host::Application { .. }) => home.write(host, self.shape),
            (Direction::Read, Host::Map { mapping, .. }) => {
                mapping.fetch(|parts| parts.iter().try_for_each(|&part| home.read(host, part)))
            }
            (Direction::Write, Host::Map { mapping, .. }) => mapping.write_back(|shape| home.write(host, shape)),
        }
    }

    fn host(&self) -> Result<HostBytes<'_>> {
        match self.host {
            Host::Application { bytes, .. } => Ok(bytes),
            Host::Map { .. } => self.memory.storage().mirror(),
        }
    }

    fn is_read(&self) -> bool {
        self.direction == Direction::Read
    }

    /// The buffer's own bytes, if this read is so short that the host fetches them itself once the batch has run.
    fn direct_source(&self) -> Option<HostBytes<'_>> {
        let Resource::Buffer(buffer) = &self.memory.home().resource else { return None };
        buffer.readback().filter(|_| self.is_read() && self.shape.bytes() <= PEEK_BYTES)
    }
}

impl Work for Transfer {
    fn cost(&self) -> usize {
        self.shape.bytes() / BYTES_PER_COST + self.shape.runs() / RUNS_PER_COST
    }

    fn ends_on_host(&self) -> bool {
        self.is_read()
    }

    fn has_commands(&self) -> bool {
        self.direct_source().is_none()
    }

    fn record(&mut self, batch: &mut Batch) -> Result<()> {
        let (buffer, all) = (&self.memory.home().resource, 0..self.shape.bytes());
        match self.direction {
            Direction::Read if self.direct_source().is_some() => batch.allow_readback(),
            Direction::Read => self.scratch = Some(staging::record_read(batch, buffer, self.shape, all)?),
            Direction::Write => {
                let write = |shape| staging::record_write(batch, buffer, self.host()?, shape, all);
                return match &self.host {
                    Host::Application { .. } => write(self.shape),
                    Host::Map { mapping, .. } => mapping.write_back(write),
                };
            }
        }
        if let Host::Map { mapping, spared } = &mut self.host {
            *spared = mapping.start_fetch();
        }
        Ok(())
    }

    fn finish(&mut self, batch: &Batch) -> Result<()> {
        let (source, shape) = match (self.scratch, self.direct_source()) {
            (Some(scratch), _) => (batch.fetch(scratch)?, self.shape.scatter()),
            (None, Some(bytes)) => (bytes, self.shape),
            (None, None) => return Ok(()),
        };
        let Ok(host) = self.host() else { return Ok(()) };
        let copy = |region: Region| staging::copy(source, host, std::iter::once(region));
        match &self.host {
            Host::Application { .. } => shape.regions().for_each(copy),
            Host::Map { mapping, spared } => mapping.finish_fetch(spared, shape.regions(), copy),
        }
        Ok(())
    }
}

/// Whether both sides of a transfer are the same bytes, as in a read of an imported buffer into its host pointer.
fn is_in_place(memory: &Memory, direction: Direction, host: HostBytes, Shape { from, to, .. }: Shape) -> bool {
    let Some(own) = memory.home().resource.host().filter(|_| memory.home().incoherent().is_none()) else {
        return false;
    };
    let (source, target) = if direction == Direction::Read { (own, host) } else { (host, own) };
    from.shifted(source.start().addr()) == to.shifted(target.start().addr())
}

/// A job that moves nothing, but keeps objects alive until it runs.
pub fn holding(objects: impl Send + 'static) -> Job {
    Job::Quick(Box::new(move || {
        drop(objects);
        Ok(())
    }))
}

/// Migration is a hint, and moves nothing. One that `can_start` is over at once, and so needn't hold its objects.
pub fn migrate(objects: Vec<Arc<Memory>>, can_start: bool) -> Task {
    Task::new(if can_start { Job::Marker } else { holding(objects) })
}

pub fn between_hosts(from: HostBytes<'static>, to: HostBytes<'static>) -> Task {
    let owners = [from, to].map(|side| table::host_owner(side.start().addr()));
    let step = Box::new(move || {
        let _held = owners;
        to.copy_from(from);
        Ok(())
    });
    Task::new(if from.size() > SMALL_BYTES { Job::Slow(step) } else { Job::Quick(step) })
        .about(Subject::Bytes(from.size()))
}

//! Reads, writes, copies and fills, each as the kind of job that suits its size and its buffer's memory.
//!
//! They run on the device that the buffer lives on, whichever queue they were given to.

use crate::error::{Result, ensure};
use crate::runtime::engine::Job;
use crate::runtime::engine::work::Work;
use crate::runtime::queue::Task;
use crate::runtime::queue::label::Subject;
use crate::runtime::storage::coverage::Coverage;
use crate::runtime::storage::open_maps::Mapping;
use crate::runtime::storage::shape::Shape;
use crate::runtime::storage::staging;
use crate::runtime::storage::table::{self, Lender};
use crate::runtime::{Memory, Queue};
use crate::sys::memory::HostBytes;
use crate::vulkan::{Batch, Region, Resource, Scratch};
use std::sync::Arc;

/// A transfer up to this size is done at once by whoever finds it ready, or rides in a batch.
const SMALL_BYTES: usize = 256 << 10;
/// Keeps the transfers that ride in a batch to about one chunk of scratch memory.
const BYTES_PER_WEIGHT: usize = 8 << 10;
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
        _lender: Option<Lender>,
    },
    /// The memory that the buffer's maps point into.
    Map {
        mapping: Arc<Mapping>,
        /// What a read that rides in a batch must leave alone.
        spared: Coverage,
    },
}

impl Transfer {
    /// Between the application's memory and a buffer. `can_start` says that nothing is likely to hold it back.
    pub fn task(
        queue: &Queue,
        memory: Arc<Memory>,
        direction: Direction,
        host: HostBytes<'static>,
        mut shape: Shape,
        can_start: bool,
    ) -> Result<Task> {
        let side = if direction == Direction::Read { &mut shape.from } else { &mut shape.to };
        *side = memory.locate(*side, shape.extent)?;
        memory.ensure_host_access(direction == Direction::Read, direction == Direction::Write)?;
        let engine = memory.settle(queue.engine())?.engine.clone();
        if is_in_place(&memory, direction, host, shape) {
            // Not a marker, which a write from these bytes could follow onto the device before they are there.
            return Ok(Task::on(engine, holding(memory)).about(Subject::Bytes(0)));
        }
        let lender = table::find(host.start());
        let is_svm = matches!(lender, Some(Lender::Svm(_)));
        let host = Host::Application { bytes: host, _lender: lender };
        let transfer = Self { memory, direction, host, shape, scratch: None };
        // A write that rides in a batch takes its bytes at once, and an earlier kernel may have yet to write these.
        let job = match direction == Direction::Write && is_svm {
            true => Job::Slow(Box::new(move || transfer.run())),
            false => transfer.into_job(can_start),
        };
        Ok(Task::on(engine, job).about(Subject::Bytes(shape.bytes())))
    }

    /// The read of a map, or the write of its unmap.
    pub fn of_map(memory: Arc<Memory>, direction: Direction, mapping: Arc<Mapping>) -> Self {
        let (shape, spared) = (mapping.shape, Coverage::default());
        Self { memory, direction, host: Host::Map { mapping, spared }, shape, scratch: None }
    }

    pub fn into_job(self, can_start: bool) -> Job {
        let is_reachable = self.memory.home().resource().host().is_some();
        match self.shape.bytes() {
            0 => Job::Marker,
            bytes if bytes > SMALL_BYTES => Job::Slow(Box::new(move || self.run())),
            // A write between two kernels would leave the device idle for a round trip, were the host to do it.
            _ if is_reachable && (can_start || self.is_read()) => Job::Quick(Box::new(move || self.run())),
            _ => Work::Transfer(self).into_job(),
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

    pub fn is_read(&self) -> bool {
        self.direction == Direction::Read
    }

    pub fn weight(&self) -> usize {
        self.shape.bytes() / BYTES_PER_WEIGHT
    }

    /// Where the host does this read itself, once the batch has run: the buffer's bytes.
    pub fn peephole(&self) -> Option<HostBytes<'_>> {
        let Resource::Buffer(buffer) = self.memory.home().resource() else { return None };
        buffer.readback().filter(|_| self.is_read() && self.shape.bytes() <= PEEK_BYTES)
    }

    pub fn record(&mut self, batch: &mut Batch) -> Result<()> {
        let (buffer, all) = (self.memory.home().resource(), 0..self.shape.bytes());
        match self.direction {
            Direction::Read if self.peephole().is_some() => batch.allow_readback(),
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

    pub fn finish(&self, batch: &Batch) {
        let (source, shape) = match (self.scratch, self.peephole()) {
            (Some(scratch), _) => (batch.bytes(scratch), self.shape.scatter()),
            (None, Some(bytes)) => (bytes, self.shape),
            (None, None) => return,
        };
        let Ok(host) = self.host() else { return };
        let copy = |region: Region| staging::copy(source, host, std::iter::once(region));
        match &self.host {
            Host::Application { .. } => shape.regions().for_each(copy),
            Host::Map { mapping, spared } => mapping.finish_fetch(spared, shape.regions(), copy),
        }
    }
}

/// Whether both sides of a transfer are the same bytes, as when a program reads an imported buffer into its own pointer.
fn is_in_place(memory: &Memory, direction: Direction, host: HostBytes, Shape { from, to, .. }: Shape) -> bool {
    let Some(own) = memory.home().resource().host().filter(|_| memory.home().incoherent().is_none()) else {
        return false;
    };
    let (source, target) = if direction == Direction::Read { (own, host) } else { (host, own) };
    from.shifted(source.start().addr()) == to.shifted(target.start().addr())
}

pub fn copy(queue: &Queue, from: Arc<Memory>, to: Arc<Memory>, shape: Shape) -> Result<Task> {
    let extent = shape.extent;
    let shape = Shape { from: from.locate(shape.from, extent)?, to: to.locate(shape.to, extent)?, extent };
    if shape.bytes() == 0 {
        return Ok(Task::new(Job::Marker));
    }
    let overlaps = std::ptr::eq(from.storage(), to.storage()) && shape.overlaps();
    ensure!(!overlaps, CL_MEM_COPY_OVERLAP, "the source and the destination of the copy overlap");
    let engine = from.settle(queue.engine())?.engine.clone();
    // Vulkan copies between a buffer and an image only from a whole texel on.
    let texel = [&from, &to].iter().find_map(|it| Some(it.image().ok()?.geometry.format.texel_bytes())).unwrap_or(1);
    let is_whole = shape.from.offset.is_multiple_of(texel) && shape.to.offset.is_multiple_of(texel);
    let task = match Arc::ptr_eq(&engine, &to.settle(queue.engine())?.engine) && is_whole {
        true => Task::on(engine, Work::Copy { from, to, shape }.into_job()),
        false => Task::routine(engine, move || from.home().send(shape, to.home())),
    };
    Ok(task.about(Subject::Bytes(shape.bytes())))
}

/// A job that moves nothing, but has objects last until its turn.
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
    let lenders = [from, to].map(|side| table::find(side.start()));
    let step = Box::new(move || {
        let _held = lenders;
        to.copy_from(from);
        Ok(())
    });
    Task::new(if from.size() > SMALL_BYTES { Job::Slow(step) } else { Job::Quick(step) })
        .about(Subject::Bytes(from.size()))
}

pub fn fill(queue: &Queue, memory: Arc<Memory>, offset: usize, len: usize, pattern: &[u8]) -> Result<Task> {
    let unit = pattern.len();
    ensure!(
        offset.is_multiple_of(unit) && len.is_multiple_of(unit),
        CL_INVALID_VALUE,
        "the offset {offset} and the size {len} must be multiples of the pattern's size {unit}"
    );
    let offset = memory.locate_range(offset, len)?.start;
    let engine = memory.settle(queue.engine())?.engine.clone();
    let job =
        if len == 0 { Job::Marker } else { Work::Fill { memory, offset, len, pattern: pattern.into() }.into_job() };
    Ok(Task::on(engine, job).about(Subject::Bytes(len)))
}

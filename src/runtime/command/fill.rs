//! Fills of buffers and images. They run on the device that the object lives on, unless only the host may write it.

use crate::error::{Result, ensure};
use crate::event::Portion;
use crate::runtime::engine::{Job, Work};
use crate::runtime::queue::{Queue, Subject, Task};
use crate::runtime::storage::shape::{Extent, Layout, Shape};
use crate::runtime::storage::slices::{self, Slices};
use crate::runtime::{Memory, memory::texel, storage::staging};
use crate::vulkan::Batch;
use smallvec::SmallVec;
use std::sync::Arc;

/// The host fills by copying this many bytes at a time, which is a multiple of every pattern's size.
const SEED_BYTES: usize = 16 << 10;

#[derive(Clone)]
struct Fill {
    memory: Arc<Memory>,
    /// Its destination is the bytes to fill, in the object's storage.
    slices: Slices,
    pattern: SmallVec<[u8; 16]>,
}

impl Fill {
    fn task(queue: &Queue, memory: Arc<Memory>, shape: Shape, pattern: SmallVec<[u8; 16]>) -> Result<Task> {
        let engine = memory.settle(&queue.engine)?.engine.clone();
        let fill = Self { memory, slices: Slices::new(&engine.gpu.description, shape), pattern };
        let task = match shape.bytes() {
            0 => Task::on(engine, Job::Marker),
            _ if fill.memory.storage().needs_host_writes() => Task::routine(engine, move || fill.run_on_host()),
            _ => Task::on(engine, fill.into_job()),
        };
        Ok(task.about(Subject::Bytes(shape.bytes())))
    }

    fn run_on_host(&self) -> Result<()> {
        let (target, seed) = (self.memory.storage().mirror()?, self.pattern.repeat(SEED_BYTES / self.pattern.len()));
        for run in self.slices.current.targets() {
            for start in run.clone().step_by(SEED_BYTES) {
                let len = SEED_BYTES.min(run.end - start);
                target.part(start, len).write(&seed[..len]);
            }
        }
        Ok(())
    }
}

impl Work for Fill {
    fn record(&mut self, batch: &mut Batch) -> Result<()> {
        self.slices.log();
        let shape = self.slices.current;
        match self.memory.is_image() {
            true => staging::record_fill(batch, &self.memory.home().resource, shape, &self.pattern),
            false => batch.fill(self.memory.home().buffer(), shape.to.offset, shape.bytes(), &self.pattern),
        }
    }

    fn cost(&self) -> usize {
        self.slices.current.bytes() / super::BYTES_PER_COST
    }

    fn again(&self) -> Box<dyn Work> {
        Box::new(self.clone())
    }

    fn portion(&mut self) -> Option<Portion> {
        self.slices.advance()
    }

    fn note_time(&mut self, times: Option<(u64, u64)>, _all: &[u64], batch_ns: u64) -> Option<(u64, u64)> {
        self.slices.note(times, batch_ns)
    }

    fn expected_time(&self, _budget: u64) -> Option<u64> {
        Some(slices::longest_time(self.slices.current))
    }
}

pub fn fill(queue: &Queue, memory: Arc<Memory>, offset: usize, len: usize, pattern: &[u8]) -> Result<Task> {
    let unit = pattern.len();
    ensure!(
        offset.is_multiple_of(unit) && len.is_multiple_of(unit),
        CL_INVALID_VALUE,
        "the offset {offset} and the size {len} must be multiples of the pattern's size {unit}"
    );
    let offset = memory.locate_range(offset, len)?.start;
    Fill::task(queue, memory, Shape::linear(0, offset, len), pattern.into())
}

/// `colour` is four floats or four integers, depending on the image's channel type.
pub fn fill_image(
    queue: &Queue,
    memory: Arc<Memory>,
    (place, extent): (Layout, Extent),
    colour: [u32; 4],
) -> Result<Task> {
    let pattern = texel::encode(memory.image()?.geometry.format, colour);
    let shape = Shape { extent, from: Layout::packed(extent), to: memory.locate(place, extent)? };
    Fill::task(queue, memory, shape, pattern)
}

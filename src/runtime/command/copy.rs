//! Copies between memory objects: on the source's device where Vulkan can do them, and by way of the host otherwise.

use crate::error::{Result, ensure};
use crate::event::Portion;
use crate::runtime::engine::{Job, Work};
use crate::runtime::queue::{Queue, Subject, Task};
use crate::runtime::storage::slices::{self, Slices};
use crate::runtime::{Memory, storage::shape::Shape};
use crate::vulkan::{Batch, Resource};
use std::sync::Arc;

#[derive(Clone)]
struct DeviceCopy {
    from: Arc<Memory>,
    to: Arc<Memory>,
    /// Its offsets count from the start of each object's storage.
    slices: Slices,
}

pub fn copy(queue: &Queue, from: Arc<Memory>, to: Arc<Memory>, shape: Shape) -> Result<Task> {
    let extent = shape.extent;
    let shape = Shape { from: from.locate(shape.from, extent)?, to: to.locate(shape.to, extent)?, extent };
    if shape.bytes() == 0 {
        return Ok(Task::new(Job::Marker));
    }
    let overlaps = std::ptr::eq(from.storage(), to.storage()) && shape.overlaps();
    ensure!(!overlaps, CL_MEM_COPY_OVERLAP, "the source and the destination of the copy overlap");
    let engine = from.settle(&queue.engine)?.engine.clone();
    // Vulkan copies between a buffer and an image only from a whole texel on.
    let texel = [&from, &to].iter().find_map(|it| Some(it.image().ok()?.geometry.format.texel_bytes())).unwrap_or(1);
    let is_whole = shape.from.offset.is_multiple_of(texel) && shape.to.offset.is_multiple_of(texel);
    let is_one_device = Arc::ptr_eq(&engine, &to.settle(&queue.engine)?.engine);
    let task = match is_one_device && is_whole && !to.storage().needs_host_writes() {
        true => {
            let slices = Slices::new(&engine.gpu.description, shape);
            Task::on(engine, DeviceCopy { from, to, slices }.into_job())
        }
        false => Task::routine(engine, move || from.home().send(shape, to.home())),
    };
    Ok(task.about(Subject::Bytes(shape.bytes())))
}

impl Work for DeviceCopy {
    fn record(&mut self, batch: &mut Batch) -> Result<()> {
        self.slices.log();
        let shape = self.slices.current;
        match (&self.from.home().resource, &self.to.home().resource) {
            (Resource::Image(from), Resource::Image(to)) => {
                batch.copy_texels((from, shape.from.offset), (to, shape.to.offset), shape.extent);
            }
            (from, to) => batch.copy(from, to, shape.regions()),
        }
        Ok(())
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

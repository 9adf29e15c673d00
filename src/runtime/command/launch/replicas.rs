//! A launch's arguments that live on another device. The kernel works on their replicas, and the host does the copying.

use crate::error::{Result, ensure};
use crate::runtime::{Memory, Queue, engine::Work, storage::Residence};
use opencl_sys::CL_MEM_READ_ONLY;
use std::sync::Arc;

#[derive(Default)]
pub struct Replicas(Vec<Replicated>);

struct Replicated {
    memory: Arc<Memory>,
    replica: Arc<Residence>,
    may_change: bool,
}

impl Replicas {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives the residence in which a kernel of this queue finds an object, and lists it if that is a replica.
    pub fn locate<'a>(&'a mut self, queue: &Queue, memory: &'a Arc<Memory>, writes: bool) -> Result<&'a Residence> {
        let (engine, home) = (&queue.engine, memory.settle(&queue.engine)?);
        let is_shared = || !memory.is_image() && memory.allocation().is_some_and(|it| it.is_within_reach(engine));
        if Arc::ptr_eq(&home.engine, engine) || is_shared() {
            return Ok(home);
        }
        let (replica, may_change) = (memory.storage().replica(engine)?, writes && memory.flags & CL_MEM_READ_ONLY == 0);
        self.0.push(Replicated { memory: memory.clone(), replica, may_change });
        Ok(&self.0[self.0.len() - 1].replica)
    }

    /// Finds the object that a pointer leads into.
    pub fn object_at(queue: &Queue, address: u64) -> Result<Option<Arc<Memory>>> {
        let (device, engine) = (&queue.device, &queue.engine);
        ensure!(!device.target.emulated.addresses, CL_INVALID_OPERATION, "{device} takes only buffers, not pointers");
        let Some(memory) = Memory::at_address(&queue.context, engine, address) else { return Ok(None) };
        ensure!(
            memory.allocation().is_none_or(|allocation| allocation.is_within_reach(engine)),
            CL_INVALID_OPERATION,
            "{address:#x} is shared virtual memory of another device, which {device} can't have at that address"
        );
        Ok(Some(memory))
    }

    /// Fills the replicas, runs the launch, waits for it, and copies home what it may have changed.
    pub fn run(&self, mut launch: impl Work) -> Result<()> {
        self.0.iter().try_for_each(|it| it.memory.home().send(it.memory.whole(), &it.replica))?;
        let outcome = launch.run_alone(&self.0[0].replica.engine.gpu)?;
        let mut changed = self.0.iter().filter(|it| it.may_change);
        changed.try_for_each(|it| it.replica.send(it.memory.whole(), it.memory.home()))?;
        outcome
    }
}

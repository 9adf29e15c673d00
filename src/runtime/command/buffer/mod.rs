//! Command buffers: checked commands are gathered in a draft, which becomes a [`Plan`] that each enqueue replays.

mod draft;
mod mutable;
mod plan;
mod replay;
mod tuning;

pub use mutable::{Dispatch, Mutability, MutableLaunch};

use crate::error::{Result, bail, ensure};
use crate::handle::Handle;
use crate::runtime::queue::{Queue, Task};
use draft::{Draft, Recorded};
use opencl_sys::*;
use parking_lot::Mutex;
use plan::Plan;
use replay::Replay;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct CommandBuffer {
    pub handle: Handle,
    contents: Mutex<Contents>,
    pub queue: Arc<Queue>,
    /// As the application gave them.
    pub properties: Vec<cl_command_buffer_properties_khr>,
    pub mutability: Mutability,
}

#[derive(Default)]
struct Contents {
    /// Present once it is finalized, and each launch has all its arguments.
    plan: Option<Arc<Plan>>,
    /// Once it is finalized, only a mutable one keeps this.
    draft: Draft,
    /// The launches that have handles.
    launches: Vec<Arc<MutableLaunch>>,
    /// Command buffers are numbered from 1, as they are finalized.
    number: Option<u64>,
}

impl Contents {
    fn ensure_open(&self) -> Result<()> {
        ensure!(self.number.is_none(), CL_INVALID_OPERATION, "the command buffer was finalized");
        Ok(())
    }
}

impl CommandBuffer {
    pub fn new(
        queue: Arc<Queue>,
        properties: &[cl_command_buffer_properties_khr],
        mutability: Mutability,
    ) -> Arc<Self> {
        let (handle, contents) = Default::default();
        Arc::new(Self { handle, contents, queue, properties: properties.to_vec(), mutability })
    }

    pub fn state(&self) -> cl_command_buffer_state_khr {
        match &*self.contents.lock() {
            Contents { plan: Some(_), .. } => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            Contents { number: Some(_), .. } => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
            _ => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
        }
    }

    /// Whether a command with this wait list can be recorded.
    pub fn check(&self, wait_list: &[cl_sync_point_khr]) -> Result<()> {
        let contents = self.contents.lock();
        contents.ensure_open()?;
        if let Some(stray) = wait_list.iter().find(|&point| !(1..=contents.draft.last_sync_point()).contains(point)) {
            bail!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "{stray} isn't a sync point of the command buffer");
        }
        Ok(())
    }

    fn is_in_order(&self) -> bool {
        self.queue.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Adds a command whose wait list was checked, and gives its sync point.
    pub fn record(&self, task: Task, wait_list: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        let (follows_all, command) = (self.is_in_order() || task.place.follows_all, Recorded::new(task, &self.queue)?);
        let mut contents = self.contents.lock();
        contents.ensure_open()?;
        contents.draft.add(command, follows_all, wait_list)
    }

    /// After an error the command buffer is as it was.
    pub fn finalize(&self) -> Result<()> {
        static FINALIZED: AtomicU64 = AtomicU64::new(1);
        let mut contents = self.contents.lock();
        contents.ensure_open()?;
        let (number, is_complete) =
            (FINALIZED.fetch_add(1, Relaxed), contents.launches.iter().all(|it| it.is_complete()));
        contents.plan = is_complete.then(|| contents.draft.plan(&self.queue, number)).transpose()?;
        contents.number = Some(number);
        if !self.mutability.is_mutable {
            contents.draft = Draft::default();
        }
        Ok(())
    }

    /// Makes one replay. The queue may be another than the command buffer's own, on the same device.
    pub fn task(&self, queue: &Queue) -> Result<Task> {
        let plan = match &*self.contents.lock() {
            Contents { plan: Some(plan), .. } => plan.clone(),
            Contents { number: Some(_), .. } => {
                bail!(CL_INVALID_OPERATION, "a recorded launch still lacks an argument")
            }
            _ => bail!(CL_INVALID_OPERATION, "the command buffer isn't finalized"),
        };
        queue.ensure_context(&self.queue.context, "command buffer")?;
        let (own, other) = (&self.queue.device, &queue.device);
        ensure!(Arc::ptr_eq(own, other), CL_INVALID_DEVICE, "the command buffer is for {own}, and not for {other}");
        Replay::task(&plan, queue)
    }
}

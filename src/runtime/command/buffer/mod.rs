//! Command buffers: checked commands are gathered in a draft, which becomes a [`Plan`] that each enqueue replays.
//!
//! Commands run in the order of their recording, which respects every sync point, since one can only name an earlier
//! command. So all that sync points decide is where the device needs a barrier.

mod plan;
mod replay;
mod tuning;

use crate::error::{Result, bail, ensure, error};
use crate::handle::Handle;
use crate::runtime::program::Missing;
use crate::runtime::queue::{Queue, Task};
use opencl_sys::*;
use parking_lot::Mutex;
use plan::{Entry, Plan};
use replay::Replay;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub struct CommandBuffer {
    pub handle: Handle,
    /// It is set only under the draft's lock.
    plan: OnceLock<Arc<Plan>>,
    draft: Mutex<Draft>,
    pub queue: Arc<Queue>,
    /// As the application gave them.
    pub properties: Vec<cl_command_buffer_properties_khr>,
}

#[derive(Default)]
struct Draft {
    /// The commands, except markers and barriers.
    entries: Vec<Entry>,
    /// The pipelines that weren't there when their launches were recorded, by the address of their slot.
    missing: BTreeMap<usize, Missing>,
    /// The last sync point. They are numbered from 1.
    count: cl_sync_point_khr,
    /// Sync points up to this one have a barrier after them, or get one before the next entry if `owes_barrier`.
    fenced: cl_sync_point_khr,
    owes_barrier: bool,
}

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, properties: &[cl_command_buffer_properties_khr]) -> Arc<Self> {
        let (handle, plan, draft) = Default::default();
        Arc::new(Self { handle, plan, draft, queue, properties: properties.to_vec() })
    }

    pub fn is_final(&self) -> bool {
        self.plan.get().is_some()
    }

    fn ensure_open(&self) -> Result<()> {
        ensure!(!self.is_final(), CL_INVALID_OPERATION, "the command buffer was finalized");
        Ok(())
    }

    /// Whether a command with this wait list can be recorded.
    pub fn check(&self, wait_list: &[cl_sync_point_khr]) -> Result<()> {
        self.ensure_open()?;
        let known = 1..=self.draft.lock().count;
        if let Some(stray) = wait_list.iter().find(|point| !known.contains(point)) {
            bail!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "{stray} isn't a sync point of the command buffer");
        }
        Ok(())
    }

    /// Adds a command whose wait list was checked, and gives its sync point.
    pub fn record(&self, task: Task, wait_list: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        let is_in_order = self.queue.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let missing = task.missing().to_vec();
        let (follows_all, action) = (is_in_order || task.place.follows_all, task.into_action(&self.queue.engine)?);
        let mut draft = self.draft.lock();
        self.ensure_open()?;
        ensure!(draft.entries.try_reserve(1).is_ok(), CL_OUT_OF_HOST_MEMORY, "the host has no room for more commands");
        ensure!(draft.count < cl_sync_point_khr::MAX, CL_OUT_OF_RESOURCES, "the command buffer is full");
        if follows_all || wait_list.iter().any(|&point| point > draft.fenced) {
            (draft.fenced, draft.owes_barrier) = (draft.count, true);
        }
        if let Some(action) = action {
            let is_dependent = std::mem::take(&mut draft.owes_barrier) && !draft.entries.is_empty();
            draft.entries.push(Entry { action, is_dependent });
        }
        draft.missing.extend(missing.into_iter().map(|it| (Arc::as_ptr(&it.slot).addr(), it)));
        draft.count += 1;
        Ok(draft.count)
    }

    /// After an error the command buffer is as it was.
    pub fn finalize(&self) -> Result<()> {
        let mut draft = self.draft.lock();
        self.ensure_open()?;
        let missing = draft.missing.values().filter(|it| it.slot.pipeline().is_none()).cloned().collect();
        let plan = Plan::new(&self.queue.engine.gpu, &mut draft.entries, missing)?;
        self.plan.get_or_init(|| Arc::new(plan));
        Ok(())
    }

    /// Makes one replay. The queue may be another than the command buffer's own, on the same device.
    pub fn task(&self, queue: &Queue) -> Result<Task> {
        let plan = self.plan.get().ok_or_else(|| error!(CL_INVALID_OPERATION, "the command buffer isn't finalized"))?;
        queue.ensure_context(&self.queue.context, "command buffer")?;
        let (own, other) = (&self.queue.device, &queue.device);
        ensure!(Arc::ptr_eq(own, other), CL_INVALID_DEVICE, "the command buffer is for {own}, and not for {other}");
        Replay::task(plan, queue)
    }
}

//! The commands that a command buffer has recorded, from which its plan is made.
//!
//! Commands run in the order of their recording, which respects every sync point, since one can only name an earlier
//! command. So all that sync points decide is where the device needs a barrier.

use super::plan::{Entry, Plan};
use crate::error::{Result, ensure};
use crate::runtime::program::Missing;
use crate::runtime::queue::{Action, Queue, Task};
use opencl_sys::cl_sync_point_khr;
use std::{collections::BTreeMap, sync::Arc};

/// What a command does. The default does nothing, as a marker or an empty launch.
#[derive(Default)]
pub struct Recorded {
    /// Plans share it, since replays of an earlier plan may outlast an update.
    action: Option<Arc<Action>>,
    /// The pipelines that weren't there when it was recorded.
    missing: Vec<Missing>,
}

#[derive(Default)]
pub struct Draft {
    /// Each with whether a barrier comes before it. The sync point of the first is 1.
    commands: Vec<(Recorded, bool)>,
    /// Sync points up to this one have a barrier after them.
    fenced: cl_sync_point_khr,
}

impl Recorded {
    pub fn new(task: Task, queue: &Queue) -> Result<Self> {
        Ok(Self { missing: task.missing().to_vec(), action: task.into_action(&queue.engine)?.map(Arc::new) })
    }
}

impl Draft {
    pub fn last_sync_point(&self) -> cl_sync_point_khr {
        self.commands.len() as cl_sync_point_khr
    }

    pub fn add(
        &mut self,
        command: Recorded,
        follows_all: bool,
        wait_list: &[cl_sync_point_khr],
    ) -> Result<cl_sync_point_khr> {
        ensure!(self.commands.try_reserve(1).is_ok(), CL_OUT_OF_HOST_MEMORY, "the host has no room for more commands");
        ensure!(self.last_sync_point() < cl_sync_point_khr::MAX, CL_OUT_OF_RESOURCES, "the command buffer is full");
        let needs_barrier = follows_all || wait_list.iter().any(|&point| point > self.fenced);
        if needs_barrier {
            self.fenced = self.last_sync_point();
        }
        self.commands.push((command, needs_barrier));
        Ok(self.last_sync_point())
    }

    /// Exchanges the command of a sync point for another.
    pub fn swap(&mut self, point: cl_sync_point_khr, other: &mut Recorded) {
        std::mem::swap(&mut self.commands[point as usize - 1].0, other);
    }

    /// `number` names the command buffer in traces.
    pub fn plan(&self, queue: &Queue, number: u64) -> Result<Arc<Plan>> {
        let (mut entries, mut owes_barrier) = (Vec::new(), false);
        let has_room = entries.try_reserve(self.commands.len()).is_ok();
        ensure!(has_room, CL_OUT_OF_HOST_MEMORY, "the host has no room for so many commands");
        for (Recorded { action, .. }, needs_barrier) in &self.commands {
            owes_barrier |= needs_barrier;
            if let Some(action) = action {
                let is_dependent = std::mem::take(&mut owes_barrier) && !entries.is_empty();
                entries.push(Entry { action: action.clone(), is_dependent });
            }
        }
        let missing = self.commands.iter().flat_map(|(it, _)| &it.missing).filter(|it| it.slot.pipeline().is_none());
        let missing: BTreeMap<_, _> = missing.map(|it| (Arc::as_ptr(&it.slot), it.clone())).collect();
        Plan::new(&queue.engine.gpu, entries, missing.into_values().collect(), number).map(Arc::new)
    }
}

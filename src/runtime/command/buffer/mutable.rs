//! Recorded launches that the application may change.
//!
//! An update makes a new plan, with new launches in place of the changed ones. Replays that were enqueued before it
//! keep the old plan.

use super::{CommandBuffer, Contents, draft::Recorded};
use crate::error::{Result, ensure, error};
use crate::handle::Handle;
use crate::runtime::command::launch::{Launch, range::Sizes};
use crate::runtime::{Kernel, Queue};
use opencl_sys::*;
use parking_lot::{Mutex, MutexGuard};
use std::collections::{BTreeMap, btree_map::Entry};
use std::sync::{Arc, Weak};

/// What the application said of a command buffer as it made it.
#[derive(Clone, Copy)]
pub struct Mutability {
    pub is_mutable: bool,
    /// It promises that no update adds work-groups.
    pub adds_no_groups: bool,
}

/// All that an update may change.
pub struct Dispatch {
    /// A copy of the application's kernel, which holds the launch's arguments.
    pub kernel: Arc<Kernel>,
    pub sizes: Sizes,
}

pub struct MutableLaunch {
    pub handle: Handle,
    buffer: Weak<CommandBuffer>,
    sync_point: cl_sync_point_khr,
    /// This and the next are as the application gave them.
    pub kernel: Arc<Kernel>,
    pub properties: Vec<cl_command_properties_khr>,
    /// What may be updated.
    pub fields: cl_mutable_dispatch_fields_khr,
    /// It changes only under the command buffer's lock.
    dispatch: Mutex<Dispatch>,
}

/// Changes that take effect together, or not at all.
pub struct Update<'a> {
    contents: MutexGuard<'a, Contents>,
    buffer: &'a CommandBuffer,
    number: u64,
    /// By sync point.
    changes: BTreeMap<cl_sync_point_khr, (Arc<MutableLaunch>, Dispatch)>,
}

impl Dispatch {
    fn is_complete(&self) -> bool {
        self.kernel.first_unset().is_none()
    }

    /// It does nothing while an argument is missing.
    fn recorded(&self, queue: &Queue) -> Result<Recorded> {
        match self.is_complete() {
            true => Recorded::new(Launch::task(queue, &self.kernel, self.sizes)?, queue),
            false => Launch::check(queue, &self.kernel, self.sizes).map(|_| Recorded::default()),
        }
    }
}

impl MutableLaunch {
    pub fn buffer(&self) -> Result<Arc<CommandBuffer>> {
        self.buffer.upgrade().ok_or_else(|| error!(CL_INVALID_MUTABLE_COMMAND_KHR, "its command buffer was released"))
    }

    pub fn sizes(&self) -> Sizes {
        self.dispatch.lock().sizes
    }

    pub(super) fn is_complete(&self) -> bool {
        self.dispatch.lock().is_complete()
    }
}

impl CommandBuffer {
    /// Adds a launch that has a handle, and whose wait list was checked.
    pub fn record_mutable(
        self: &Arc<Self>,
        kernel: Arc<Kernel>,
        sizes: Sizes,
        fields: cl_mutable_dispatch_fields_khr,
        properties: &[cl_command_properties_khr],
        wait_list: &[cl_sync_point_khr],
    ) -> Result<(cl_sync_point_khr, Arc<MutableLaunch>)> {
        let dispatch = Dispatch { kernel: kernel.duplicate()?, sizes };
        let command = match self.mutability.is_mutable && fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0 {
            true => dispatch.recorded(&self.queue)?,
            false => Recorded::new(Launch::task(&self.queue, &dispatch.kernel, sizes)?, &self.queue)?,
        };
        let mut contents = self.contents.lock();
        contents.ensure_open()?;
        let sync_point = contents.draft.add(command, self.is_in_order(), wait_list)?;
        let (handle, buffer, properties) = (Handle::default(), Arc::downgrade(self), properties.to_vec());
        let launch =
            MutableLaunch { handle, buffer, sync_point, kernel, properties, fields, dispatch: dispatch.into() };
        let launch = Arc::new(launch);
        contents.launches.push(launch.clone());
        Ok((sync_point, launch))
    }

    pub fn begin_update(&self) -> Result<Update<'_>> {
        let contents = self.contents.lock();
        let number =
            contents.number.ok_or_else(|| error!(CL_INVALID_OPERATION, "the command buffer isn't finalized"))?;
        ensure!(self.mutability.is_mutable, CL_INVALID_OPERATION, "the command buffer wasn't made mutable");
        Ok(Update { contents, buffer: self, number, changes: BTreeMap::new() })
    }
}

impl Update<'_> {
    /// The launch as this update has it so far.
    pub fn dispatch(&mut self, launch: &Arc<MutableLaunch>) -> Result<&mut Dispatch> {
        let is_own = std::ptr::eq(launch.buffer.as_ptr(), self.buffer);
        ensure!(is_own, CL_INVALID_MUTABLE_COMMAND_KHR, "the command is of another command buffer");
        let (_, dispatch) = match self.changes.entry(launch.sync_point) {
            Entry::Occupied(changed) => changed.into_mut(),
            Entry::Vacant(unchanged) => {
                let Dispatch { kernel, sizes } = &*launch.dispatch.lock();
                unchanged.insert((launch.clone(), Dispatch { kernel: kernel.duplicate()?, sizes: *sizes }))
            }
        };
        Ok(dispatch)
    }

    pub fn commit(mut self) -> Result<()> {
        let (queue, mut commands) = (&self.buffer.queue, Vec::new());
        for (&point, (launch, dispatch)) in &self.changes {
            commands.push((point, dispatch.recorded(queue)?));
            let is_alike = dispatch.sizes.is_uniform() == launch.sizes().is_uniform();
            ensure!(is_alike, CL_INVALID_OPERATION, "an update can't change whether the group size divides the range");
        }
        let is_complete = self.contents.launches.iter().all(|launch| match self.changes.get(&launch.sync_point) {
            Some((_, changed)) => changed.is_complete(),
            None => launch.is_complete(),
        });
        let Contents { draft, plan, .. } = &mut *self.contents;
        commands.iter_mut().for_each(|(point, command)| draft.swap(*point, command));
        match is_complete.then(|| draft.plan(queue, self.number)).transpose() {
            Ok(new) => *plan = new,
            Err(why) => {
                commands.iter_mut().for_each(|(point, former)| draft.swap(*point, former));
                return Err(why);
            }
        }
        self.changes.into_values().for_each(|(launch, dispatch)| *launch.dispatch.lock() = dispatch);
        Ok(())
    }
}

//! A kernel launch: the argument block that `vulcl_interface::kernel` describes, and the dispatches that use it.

pub mod bindings;
pub mod guards;
pub mod printf;
pub mod range;
pub mod slices;
pub mod time_limit;
pub mod workspace;

use crate::error::{Result, bail, ensure, error};
use crate::event::{BATCH_WEIGHT, Portion};
use crate::runtime::engine::Job;
use crate::runtime::engine::work::Work;
use crate::runtime::memory::device_address;
use crate::runtime::program::code::Code;
use crate::runtime::program::compilation::{Missing, Slot};
use crate::runtime::program::kernel::{Value, place_local_arguments};
use crate::runtime::queue::Task;
use crate::runtime::storage::Residence;
use crate::runtime::storage::holds::Hold;
use crate::runtime::{Kernel, Memory, Queue};
use crate::vulkan::{Batch, Variant, View};
use bindings::Windows;
use guards::Guard;
use opencl_sys::CL_MEM_READ_ONLY;
use printf::Output;
use range::NdRange;
use slices::Pace;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;
use vulcl_interface::{ArgumentKind, Binding, Hidden, ImageUse};
use workspace::Workspace;

/// Work-items that a GPU gets through in about the time of the smallest launch.
const ITEMS_PER_WEIGHT: u64 = 1 << 20;

pub struct Launch {
    code: Arc<Code>,
    range: NdRange,
    most_groups: [u32; 3],
    local_bytes: u32,
    /// One for each of the range's parts. They are filled by the time that the launch is recorded.
    pipelines: SmallVec<[Arc<Slot>; 2]>,
    /// Its hidden arguments are filled in while it is recorded.
    block: SmallVec<[u8; 96]>,
    buffers: SmallVec<[Arc<Memory>; 6]>,
    /// It may reach more than `buffers`, and then has a hold on all that the context had.
    is_indirect: bool,
    hold: Option<Hold>,
    /// One for each image argument.
    views: Vec<View>,
    windows: Windows,
    /// Present where the kernel has large private arrays.
    workspace: Option<Workspace>,
    /// Present where the kernel prints.
    output: Option<Box<Output>>,
    guard: Option<Box<Guard>>,
    /// Present where launches go in slices.
    pace: Option<Box<Pace>>,
}

/// An argument whose home is another device.
struct Visitor {
    memory: Arc<Memory>,
    replica: Arc<Residence>,
    may_change: bool,
}

impl Visitor {
    /// Gives where a kernel of this queue finds an object, and lists the object if that is a replica.
    fn admit<'a>(
        queue: &Queue,
        memory: &'a Arc<Memory>,
        writes: bool,
        visitors: &'a mut Vec<Self>,
    ) -> Result<&'a Residence> {
        let (engine, home) = (queue.engine(), memory.settle(queue.engine())?);
        let is_shared = || !memory.is_image() && memory.allocation().is_some_and(|it| it.is_within_reach(engine));
        if Arc::ptr_eq(&home.engine, engine) || is_shared() {
            return Ok(home);
        }
        let (replica, may_change) = (memory.storage().replica(engine)?, writes && memory.flags & CL_MEM_READ_ONLY == 0);
        visitors.push(Self { memory: memory.clone(), replica, may_change });
        Ok(&visitors[visitors.len() - 1].replica)
    }

    /// As [`Self::admit`] for the object that a pointer leads into, which it gives.
    fn admit_target(queue: &Queue, address: u64, visitors: &mut Vec<Self>) -> Result<Option<Arc<Memory>>> {
        let (device, engine) = (&queue.device, queue.engine());
        ensure!(!device.target().emulated.addresses, CL_INVALID_OPERATION, "{device} takes only buffers, not pointers");
        let Some(memory) = device_address::target(&queue.context, engine, address) else { return Ok(None) };
        ensure!(
            memory.allocation().is_none_or(|allocation| allocation.is_within_reach(engine)),
            CL_INVALID_OPERATION,
            "{address:#x} is shared virtual memory of another device, which {device} can't have at that address"
        );
        Self::admit(queue, &memory, true, visitors)?;
        Ok(Some(memory))
    }
}

impl Launch {
    /// Takes the kernel's arguments as they are now.
    pub fn task(queue: &Queue, kernel: &Kernel, code: &Arc<Code>, range: NdRange) -> Result<Task> {
        let device = queue.device.description();
        let mut launch = Self {
            code: code.clone(),
            range,
            most_groups: device.max_group_count,
            local_bytes: 0,
            pipelines: SmallVec::new(),
            block: smallvec![0; code.signature().block_bytes as usize],
            buffers: SmallVec::new(),
            is_indirect: code.signature().finds_pointers,
            hold: None,
            views: Vec::new(),
            windows: Windows::new(code.signature()),
            output: code.signature().hidden_offset(Hidden::Printf).map(|_| Output::new(Arc::downgrade(&queue.context))),
            workspace: None,
            guard: None,
            pace: None,
        };
        let mut visitors = Vec::new();
        let needed = launch.take_arguments(queue, kernel, &mut visitors)?;
        ensure!(
            needed <= device.local_bytes.into(),
            CL_OUT_OF_RESOURCES,
            "kernel `{}` needs {needed} bytes of local memory, and the device has {}",
            kernel.name(),
            device.local_bytes
        );
        let is_fixed = needed == u64::from(code.signature().local_bytes);
        let needed = guards::place_board(code.signature(), &mut launch.block, needed as u32, device.local_bytes);
        launch.local_bytes = round_local_bytes(needed, is_fixed).min(device.local_bytes);
        if range.items() == 0 {
            return Ok(Task::new(Job::Marker));
        }
        launch.hold = launch.is_indirect.then(|| Hold::new(&queue.context)).flatten();
        launch.workspace = code.workspaces.get(&code.gpu, code.signature().workspace_bytes, &range)?;
        launch.pace = Pace::of(device, code.signature(), &launch.block, &range);
        launch.pipelines = launch.variants().map(|variant| code.variants.slot(variant)).collect();
        let empty = launch.pipelines.iter().filter(|slot| slot.pipeline().is_none());
        let missing = empty.map(|slot| Missing { code: code.clone(), slot: slot.clone() }).collect();
        // The copy holds the memory objects, even if the launch fails meanwhile.
        let viewer = launch.lacks_views().then(|| launch.again());
        let task = match visitors.is_empty() {
            true => Task::new(Work::Launch(launch).into_job()),
            false => Task::routine(queue.engine().clone(), move || launch.again().run_with(&visitors)),
        };
        let mut task = task.needing(missing, queue)?;
        if let Some(viewer) = viewer {
            task = task.after_step("the making of its images' views", Box::new(move || viewer.make_views()));
        }
        Ok(task)
    }

    /// Whether recording it may wait for the device, until [`Self::make_views`] has.
    pub fn lacks_views(&self) -> bool {
        !self.views.iter().all(View::is_made)
    }

    pub fn make_views(&self) -> Result<()> {
        self.views.iter().try_for_each(View::make)
    }

    /// The same launch, as it was before it ran. It relies on this one's hold.
    pub fn again(&self) -> Self {
        Self {
            code: self.code.clone(),
            pipelines: self.pipelines.clone(),
            block: self.block.clone(),
            buffers: self.buffers.clone(),
            hold: None,
            views: self.views.clone(),
            windows: self.windows.clone(),
            workspace: self.workspace.clone(),
            output: self.output.as_ref().map(|output| output.again()),
            guard: None,
            pace: self.pace.as_ref().map(|pace| pace.again()),
            ..*self
        }
    }

    fn variants(&self) -> impl Iterator<Item = Variant> + use<> {
        let (local_bytes, NdRange { overhangs, twins, .. }) = (self.local_bytes, self.range);
        let invocations = move |[x, y, z]: [u32; 3]| [x >> u32::from(twins), y, z];
        self.range.parts().map(move |part| Variant {
            group_size: invocations(part.group),
            local_bytes,
            overhangs,
            is_coarsened: twins,
        })
    }

    /// Gives the bytes of local memory that the launch needs.
    fn take_arguments(&mut self, queue: &Queue, kernel: &Kernel, visitors: &mut Vec<Visitor>) -> Result<u64> {
        let signature = self.code.signature();
        let values = kernel.values();
        let mut pointers: SmallVec<[u64; 4]> = kernel.further_pointers().iter().flatten().copied().collect();
        for (index, (argument, value)) in signature.arguments.iter().zip(values.iter()).enumerate() {
            let mut put = |bytes: &[u8]| self.block[argument.offset as usize..][..bytes.len()].copy_from_slice(bytes);
            match value {
                Value::Unset => bail!(CL_INVALID_KERNEL_ARGS, "{} was never set", kernel.describe(index)),
                Value::Null | Value::Local(_) => {}
                Value::Bytes(bytes) => put(bytes),
                Value::Pointer(address) => {
                    put(&address.to_le_bytes()[..queue.device.target().address_bytes() as usize]);
                    pointers.push(*address);
                }
                Value::Buffer(memory) => {
                    let released = || error!(CL_INVALID_KERNEL_ARGS, "{} was released", kernel.describe(index));
                    let memory = memory.upgrade().ok_or_else(released)?;
                    let image = memory.is_image().then(|| memory.image()).transpose()?;
                    image.map(|image| image.ensure_suits(queue)).transpose()?;
                    let writes = matches!(
                        argument.kind,
                        ArgumentKind::Global | ArgumentKind::Image(ImageUse { writes: true, .. })
                    );
                    let here = Visitor::admit(queue, &memory, writes, visitors)?;
                    if let Some(image) = image {
                        put(image.words().map(u32::to_le_bytes).as_flattened());
                        self.views.push(image.view(here, memory.origin)?);
                    } else {
                        let address = here.buffer().address() + memory.origin as u64;
                        put(&address.to_le_bytes()[..queue.device.target().address_bytes() as usize]);
                        self.windows.set(signature, Binding::Argument(index as u16), address, memory.size);
                    }
                    self.buffers.push(memory);
                }
            }
        }
        for &address in &pointers {
            let target = Visitor::admit_target(queue, address, visitors)?;
            // A pointer may lie outside its allocation, as one to the end does.
            self.is_indirect |= target.is_none() && address != 0;
            self.buffers.extend(target);
        }
        for &(hidden, offset) in &signature.hidden {
            let Hidden::ArgumentBytes(index) = hidden else { continue };
            let bytes = match &values[usize::from(index)] {
                Value::Local(size) => *size,
                Value::Null => 0,
                // Such pointers may lead anywhere, so checks can give no bounds.
                _ if !pointers.is_empty() || self.buffers.iter().any(|it| it.allocation().is_some()) => usize::MAX,
                Value::Buffer(memory) => memory.upgrade().map_or(0, |memory| memory.size),
                _ => 0,
            };
            self.block[offset as usize..][..8].copy_from_slice(&(bytes as u64).to_le_bytes());
        }
        Ok(place_local_arguments(signature, &values, |argument, start| {
            self.block[argument.offset as usize..][..4].copy_from_slice(&(start as u32).to_le_bytes());
        }))
    }

    /// Brings the visitors' bytes, runs the kernel, waits for it, and takes home what it may have changed.
    fn run_with(self, visitors: &[Visitor]) -> Result<()> {
        for Visitor { memory, replica, .. } in visitors {
            memory.home().send(memory.whole(), replica)?;
        }
        let outcome = Work::Launch(self).run_alone(&visitors[0].replica.engine.backend.gpu)?;
        let mut changed = visitors.iter().filter(|visitor| visitor.may_change);
        changed.try_for_each(|Visitor { memory, replica, .. }| replica.send(memory.whole(), memory.home()))?;
        outcome
    }

    pub fn is_indirect(&self) -> bool {
        self.is_indirect
    }

    pub fn name(&self) -> &str {
        &self.code.shader.name
    }

    /// Chooses the slice that is recorded next. Without this call, or with `None` from it, that is the whole range.
    pub fn portion(&mut self) -> Option<Portion> {
        Some(self.pace.as_mut()?.advance(&self.code.costs))
    }

    /// See [`Pace::note`].
    pub fn note_time(&mut self, times: Option<(u64, u64)>, batch_ns: u64) -> Option<(u64, u64)> {
        self.pace.as_mut().map_or(times, |pace| pace.note(&self.code.costs, times, batch_ns))
    }

    /// Known only where launches go in slices.
    pub fn expected_time(&self) -> Option<u64> {
        self.pace.as_ref()?.expected(&self.code.costs)
    }

    pub fn forget_time(&self) {
        self.pace.iter().for_each(|pace| pace.forget(&self.code.costs));
    }

    /// A guarded launch may fail as it runs, and what lists it mustn't start before that is known.
    pub fn ends_on_host(&self) -> bool {
        self.output.is_some() || self.uses(Hidden::Control)
    }

    fn uses(&self, hidden: Hidden) -> bool {
        self.code.signature().hidden_offset(hidden).is_some()
    }

    pub fn weight(&self) -> usize {
        // Each launch that prints takes a large buffer.
        let printing = if self.output.is_some() { BATCH_WEIGHT / 4 } else { 0 };
        (self.range.items() / ITEMS_PER_WEIGHT).max(printing.into()) as usize
    }

    pub fn record(&mut self, batch: &mut Batch) -> Result<()> {
        let (signature, range) = (self.code.signature(), &self.range);
        self.windows.set(signature, Binding::Data, self.code.data_address(), self.code.data_bytes());
        let printed = self.output.as_mut().map(|output| output.record(batch)).transpose()?;
        if let Some(buffer) = printed {
            self.windows.set(signature, Binding::Printf, batch.address(buffer), batch.bytes(buffer).size());
        }
        if let Some(Workspace { buffer, .. }) = &self.workspace {
            self.windows.set(signature, Binding::Workspace, buffer.address(), buffer.size());
        }
        if self.uses(Hidden::Control) {
            let (gpu, earlier) = (&self.code.gpu, self.guard.take().map(|guard| *guard));
            self.guard = Some(Box::new(Guard::record(gpu, batch, signature, &mut self.windows, earlier)?));
        }
        let put = |block: &mut [u8], value_of: &dyn Fn(Hidden) -> Option<u64>| {
            for &(hidden, offset) in &signature.hidden {
                if let Some(value) = value_of(hidden) {
                    let len = hidden.bytes() as usize;
                    block[offset as usize..][..len].copy_from_slice(&value.to_le_bytes()[..len]);
                }
            }
        };
        put(&mut self.block, &|hidden| match hidden {
            Hidden::Data => Some(self.code.data_address()),
            Hidden::Printf => printed.map(|buffer| batch.address(buffer)),
            Hidden::Workspace => self.workspace.as_ref().map(|workspace| workspace.buffer.address()),
            Hidden::GlobalOffset(axis) => Some(range.offset[axis as usize]),
            Hidden::GlobalSize(axis) => Some(range.global[axis as usize]),
            Hidden::GroupCount(axis) => Some(range.group_count(axis.into())),
            Hidden::EnqueuedGroupSize(axis) => Some(range.group[axis as usize].into()),
            Hidden::Dimensions => Some(range.dimensions.into()),
            Hidden::Control => self.guard.as_ref().map(|guard| guard.control),
            Hidden::Spill
            | Hidden::DispatchItems(_)
            | Hidden::GlobalIdBase(_)
            | Hidden::GroupIdBase(_)
            | Hidden::RendezvousStart
            | Hidden::ArgumentBytes(_) => None,
        });
        let (pushed, spilled) = self.block.split_at_mut(signature.push_bytes as usize);
        let spill = if spilled.is_empty() { None } else { Some(batch.constants(spilled)?) };
        spill.iter().for_each(|&address| self.windows.set(signature, Binding::Spill, address, spilled.len()));
        let windows = self.windows.complete(batch)?;
        let slice = self.pace.as_ref().and_then(|pace| pace.slice());
        if let Some(groups) = &slice {
            tracing::debug!(target: "vulcl::slice", "groups {groups:?} of kernel `{}`", signature.name);
        }
        for (index, part) in range.boxes(slice) {
            let pipeline = self.pipelines[index].pipeline().expect("the launch has waited for its pipelines");
            batch.bind(pipeline, &self.views, &windows)?;
            let most_groups = self.workspace.as_ref().map_or(self.most_groups, |it| it.limit(&part, self.most_groups));
            for (first, groups) in part.dispatches(most_groups) {
                if self.workspace.is_some() {
                    batch.barrier();
                }
                let first_id = |axis: usize| range.offset[axis] + first[axis] * u64::from(range.group[axis]);
                put(pushed, &|hidden| match hidden {
                    Hidden::Spill => spill,
                    Hidden::GlobalIdBase(axis) => Some(first_id(axis.into())),
                    Hidden::DispatchItems(axis) => Some(range.items_from(first, axis.into()).into()),
                    Hidden::GroupIdBase(axis) => Some(first[axis as usize]),
                    _ => None,
                });
                batch.dispatch(pipeline, pushed, groups);
            }
        }
        Ok(())
    }

    pub fn finish(&mut self, batch: &Batch) -> Result<()> {
        let goes_on = self.pace.as_ref().is_some_and(|pace| pace.goes_on());
        self.output.iter_mut().for_each(|output| output.print(batch, &self.code));
        let guard = self.guard.as_ref();
        let verdict = guard.map_or(Ok(()), |guard| guard.verdict(batch, self.code.signature(), &self.block, goes_on));
        if !goes_on || verdict.is_err() {
            self.output.iter().for_each(|output| output.report_loss(&self.code));
        }
        verdict
    }
}

/// Each amount is a pipeline to compile, so amounts that arguments decide go up in steps of at most a quarter.
fn round_local_bytes(needed: u32, is_fixed: bool) -> u32 {
    let step = if is_fixed { 16 } else { (needed.next_power_of_two() / 8).max(256) };
    needed.max(1).next_multiple_of(step)
}

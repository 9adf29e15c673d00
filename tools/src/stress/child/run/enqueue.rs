//! The `clEnqueue*` call for each command.

use super::Run;
use crate::stress::case::{Actor, Command, Enqueue, Id};
use crate::stress::child::opencl::{Event, OrStop, Raw};
use crate::stress::child::resources::{host_memory, replay};
use crate::stress::child::watchdog::note_progress;
use crate::stress::kernels::{CHAIN_GROUP, Kernel, Line, PULSE};
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use vulcl_client::{Outcome, call, create};

/// What the launches of one step share.
struct Launcher<'a> {
    run: &'a Run,
    id: Id,
    queue: Raw,
    kernel: Kernel,
    object: Raw,
    buffers: &'a [usize],
    group: usize,
}

impl Run {
    /// # Safety
    /// The events in `waits` are alive.
    pub unsafe fn enqueue(&self, id: Id, by: Actor, enqueue: &Enqueue, waits: &[cl_event]) {
        let (queue, blocking, (count, list)) =
            (self.resources.queues[enqueue.queue].0, enqueue.blocking.into(), vulcl_client::list(waits));
        let mut event = null_mut();
        let made = if enqueue.no_event { null_mut() } else { &raw mut event };
        let mem = |buffer: usize| self.resources.buffers[buffer].0;
        let svm = |buffer: usize| self.resources.svm.get(&buffer).map(|pointer| pointer.0);
        let words = |buffer: usize| self.plan.case.buffers[buffer].words;
        let size = |buffer: usize| 4 * words(buffer);
        let launcher = |kernel, buffers, group| {
            let object = self.resources.kernels[&(kernel, by)];
            Launcher { run: self, id, queue: Raw(queue), kernel, object, buffers, group }
        };
        macro_rules! enqueue {
            ($name:ident($($argument:expr),*)) => {
                call!($name(queue, $($argument,)* count, list, made))
            };
        }
        // SAFETY: the objects are alive, and host memory has its buffer's size and lives for ever. The model has
        // checked the sizes, and that a map is complete before its unmap's step.
        let called = unsafe {
            match enqueue.command {
                Command::Launch { kernel, ref buffers, value, group } => {
                    launcher(kernel, buffers, group).launch(value, waits, made)
                }
                Command::Chain { ref buffer, length } => {
                    launcher(Kernel::Tile, std::slice::from_ref(buffer), CHAIN_GROUP).chain(length, waits, made)
                }
                Command::Write { buffer: it, value } => {
                    let from = host_memory(Line::of(value), words(it));
                    match svm(it) {
                        Some(to) => enqueue!(clEnqueueSVMMemcpy(blocking, to, from.0, size(it))),
                        _ => enqueue!(clEnqueueWriteBuffer(mem(it), blocking, 0, size(it), from.0)),
                    }
                }
                Command::Read { buffer: it } => {
                    let to = self.slots[id].memory.get_or_init(|| host_memory(Line::UNREAD, words(it)));
                    match svm(it) {
                        Some(from) => enqueue!(clEnqueueSVMMemcpy(blocking, to.0, from, size(it))),
                        _ => enqueue!(clEnqueueReadBuffer(mem(it), blocking, 0, size(it), to.0)),
                    }
                }
                Command::Copy { from, to } => match svm(from).zip(svm(to)) {
                    Some((source, target)) => enqueue!(clEnqueueSVMMemcpy(CL_FALSE, target, source, size(to))),
                    _ => enqueue!(clEnqueueCopyBuffer(mem(from), mem(to), 0, 0, size(to))),
                },
                Command::Fill { buffer: it, value } => {
                    let pattern = (&raw const value).cast();
                    match svm(it) {
                        Some(to) => enqueue!(clEnqueueSVMMemFill(to, pattern, 4, size(it))),
                        _ => enqueue!(clEnqueueFillBuffer(mem(it), pattern, 4, 0, size(it))),
                    }
                }
                Command::Map { buffer: it, write } => {
                    let flags = CL_MAP_READ | write.map_or(0, |_| CL_MAP_WRITE);
                    let mapped = match svm(it) {
                        Some(pointer) => {
                            enqueue!(clEnqueueSVMMap(blocking, flags, pointer, size(it))).or_stop(Some(id));
                            Raw(pointer)
                        }
                        None => {
                            let (mem, size) = (mem(it), size(it));
                            let map =
                                create!(clEnqueueMapBuffer(queue, mem, blocking, flags, 0, size, count, list, made));
                            Raw(map.or_stop(Some(id)))
                        }
                    };
                    self.slots[id].memory.get_or_init(|| mapped);
                    Outcome { call: "a map", code: CL_SUCCESS, value: () }
                }
                Command::Unmap { map } => {
                    let (it, write) = self.plan.case.map(map).expect("the model has checked it");
                    let mapped = self.slots[map].memory.wait().0;
                    self.check_memory(map);
                    if let Some(line) = write.map(Line::of) {
                        (0..words(it)).for_each(|index| mapped.cast::<u32>().add(index).write(line.word(index)));
                    }
                    match svm(it) {
                        Some(_) => enqueue!(clEnqueueSVMUnmap(mapped)),
                        _ => enqueue!(clEnqueueUnmapMemObject(mem(it), mapped)),
                    }
                }
                Command::Marker => enqueue!(clEnqueueMarkerWithWaitList()),
                Command::Barrier => enqueue!(clEnqueueBarrierWithWaitList()),
                Command::Replay { recording } => {
                    let other = (enqueue.queue != self.plan.case.recordings[recording].queue).then_some(Raw(queue));
                    replay(self.resources.recordings[recording], other, (count, list), made)
                }
            }
        };
        if enqueue.blocking {
            self.check_wait(id, called)
        } else {
            called.or_stop(Some(id))
        }
        if !enqueue.no_event {
            self.keep(id, Raw(event));
        }
    }
}

extern "C" fn pulse(_: cl_event, _: cl_int, _: *mut c_void) {
    note_progress();
}

impl Launcher<'_> {
    /// # Safety
    /// The events in `waits` are alive, and `made` is null or writable.
    unsafe fn launch(&self, value: u32, waits: &[cl_event], made: *mut cl_event) -> Outcome {
        let (words, (count, list)) = (self.run.plan.case.buffers[self.buffers[0]].words, vulcl_client::list(waits));
        let (queue, object) = (self.queue.0, self.object.0);
        // SAFETY: as the caller promises, and no other actor uses this kernel object.
        unsafe {
            self.run.resources.set_arguments(Some(self.id), (self.kernel, self.object), self.buffers, value);
            call!(clEnqueueNDRangeKernel(queue, object, 1, null(), &words, &self.group, count, list, made))
        }
    }

    /// Enqueues `length` launches, each of which waits for the one before it.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    unsafe fn chain(&self, length: u32, waits: &[cl_event], made: *mut cl_event) -> Outcome {
        let (mut waits, mut last) = (waits.to_vec(), None);
        // SAFETY: as the caller promises, and `last` keeps the listed event alive.
        unsafe {
            for link in 0..length - 1 {
                let mut event = null_mut();
                self.launch(link, &waits, &mut event).or_stop(Some(self.id));
                if link % PULSE == PULSE - 1 {
                    call!(clSetEventCallback(event, CL_COMPLETE, Some(pulse), null_mut())).or_stop(Some(self.id));
                }
                waits = vec![event];
                drop(last.replace(Event(Raw(event))));
                note_progress();
            }
            self.launch(length - 1, &waits, made)
        }
    }
}

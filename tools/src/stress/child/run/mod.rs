//! Takes a plan's steps, on threads and in callbacks. `evidence/c_program` does the same in C.

mod checks;
mod enqueue;
mod hang;

use super::opencl::{Event, OrStop, Raw};
use super::resources::{Resources, host_memory};
use super::watchdog::note_progress;
use super::{stop, violate};
use crate::stress::case::{Action, Actor, Command, Fate, Id, Step};
use crate::stress::kernels::Line;
use crate::stress::model::Plan;
use crate::stress::rule::Rule;
use opencl_sys::*;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{null, null_mut, without_provenance_mut};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;
use vulcl_client::{Device, call, create};

/// Set once the resources are made.
pub static RUN: OnceLock<Run> = OnceLock::new();

pub struct Run {
    plan: Plan,
    resources: Resources,
    scripts: BTreeMap<Actor, Vec<Step>>,
    /// Indexed by the step's id.
    slots: Vec<Slot>,
    /// What the end of the case is doing.
    stage: Mutex<&'static str>,
}

#[derive(Default)]
struct Slot {
    has_begun: AtomicBool,
    taken: OnceLock<()>,
    /// A check may be using the event when a step releases it. Then the check releases it.
    event: Mutex<Option<Arc<Event>>>,
    /// The lowest status that a query has returned.
    status: Mutex<Option<i32>>,
    /// The host memory of a read or a map.
    memory: OnceLock<Raw>,
    callback_started: AtomicBool,
    callback_returned: OnceLock<()>,
}

pub fn run(plan: Plan, device: Device) {
    let resources = Resources::new(&plan.case, Raw(device.raw()));
    let slots = plan.case.steps.iter().map(|_| Slot::default()).collect();
    note_progress();
    let run = RUN.get_or_init(|| Run {
        scripts: plan.case.scripts(),
        plan,
        resources,
        slots,
        stage: "running its steps".into(),
    });
    thread::scope(|scope| {
        for number in 0..run.plan.case.thread_count() {
            scope.spawn(move || run.act(Actor::Thread(number)));
        }
    });
    run.enter("waiting for callbacks");
    run.plan.case.callbacks().for_each(|(id, ..)| *run.slots[id].callback_returned.wait());
    if run.plan.ends_in_error { run.end_after_error() } else { run.end() }
}

extern "C" fn callback(event: cl_event, status: cl_int, id: *mut c_void) {
    let (run, id) = (RUN.wait(), id.addr());
    if run.slots[id].callback_started.swap(true, SeqCst) {
        return violate(Rule::CallbackRepeated, Some(id), format!("{} ran again", run.plan.case.describe(id)));
    }
    run.check_callback(id, Raw(event), status);
    run.act(Actor::Callback(id));
    run.slots[id].callback_returned.get_or_init(|| ());
    note_progress();
}

impl Run {
    fn event(&self, id: Id) -> Option<Arc<Event>> {
        self.slots[id].event.lock().unwrap().clone()
    }

    fn keep(&self, id: Id, event: Raw) {
        *self.slots[id].event.lock().unwrap() = Some(Arc::new(Event(event)));
    }

    fn release(&self, id: Id) {
        let event = self.slots[id].event.lock().unwrap().take();
        drop(event);
    }

    fn enter(&self, stage: &'static str) {
        *self.stage.lock().unwrap() = stage;
        note_progress();
    }

    fn act(&self, actor: Actor) {
        for step in self.scripts.get(&actor).into_iter().flatten() {
            let (slot, expected) = (&self.slots[step.id], &self.plan.expected[step.id]);
            expected.after.iter().for_each(|&other| *self.slots[other].taken.wait());
            slot.has_begun.store(true, SeqCst);
            self.take(step);
            expected.ends.iter().for_each(|&event| self.check_ended(event, step.id));
            if step.action.blocks() {
                expected.arrived.iter().for_each(|&read| self.check_memory(read));
            }
            slot.taken.get_or_init(|| ());
            note_progress();
        }
    }

    fn take(&self, &Step { id, by, ref action }: &Step) {
        let too_soon = |event| {
            let message = format!("{} was reached before step {event}, which leads to it", self.plan.case.describe(id));
            stop(Rule::RanEarly, Some(id), message)
        };
        let held: Vec<_> = action.events().iter().map(|&it| self.event(it).unwrap_or_else(|| too_soon(it))).collect();
        let events: Vec<cl_event> = held.iter().map(|event| event.0.0).collect();
        let (step, queues) = (Some(id), &self.resources.queues);
        // SAFETY: `held` keeps the events alive, and the resources outlive all steps.
        unsafe {
            match *action {
                Action::Enqueue(ref enqueue) => self.enqueue(id, by, enqueue, &events),
                Action::UserEvent(_) => {
                    self.keep(id, Raw(create!(clCreateUserEvent(self.resources.context.0)).or_stop(step)))
                }
                Action::Set(event) => {
                    self.plan.case.listers(event).for_each(|lister| self.check_status(lister));
                    match self.plan.case.fate(event) {
                        Some(Fate::Complete) => call!(clSetUserEventStatus(events[0], CL_COMPLETE)).or_stop(step),
                        Some(Fate::Error(code)) => call!(clSetUserEventStatus(events[0], code)).or_stop(step),
                        Some(Fate::Abandoned) | None => self.release(event),
                    }
                }
                Action::Callback { status, .. } => {
                    call!(clSetEventCallback(events[0], status.code(), Some(callback), without_provenance_mut(id)))
                        .or_stop(step);
                }
                Action::Query(event) => self.check_status(event),
                Action::Release(event) => self.release(event),
                Action::Wait(_) => {
                    let (count, list) = vulcl_client::list(&events);
                    self.check_wait(id, call!(clWaitForEvents(count, list)));
                }
                Action::Flush(queue) => call!(clFlush(queues[queue].0)).or_stop(step),
                Action::Finish(queue) => call!(clFinish(queues[queue].0)).or_stop(step),
                Action::Await(_) => {}
                Action::Join(callback) => *self.slots[callback].callback_returned.wait(),
                Action::PauseMicroseconds(time) => thread::sleep(Duration::from_micros(time.into())),
            }
        }
    }

    /// The context may be unusable, so only the failed commands are looked at.
    fn end_after_error(&self) {
        self.enter("waiting for the failed commands");
        for (id, _) in self.plan.case.enqueues().filter(|&(id, _)| self.plan.expected[id].fails) {
            if let Some(event) = self.event(id) {
                // SAFETY: the event is alive.
                let _ = unsafe { call!(clWaitForEvents(1, &event.0.0)) };
                self.check_ended(id, id);
            }
        }
    }

    fn end(&self) {
        let Resources { queues, buffers, .. } = &self.resources;
        for queue in queues {
            self.enter("in the last clFinish");
            // SAFETY: the queue is alive.
            unsafe { call!(clFinish(queue.0)) }.or_stop(None);
        }
        for (id, enqueue) in self.plan.case.enqueues() {
            self.enter("querying events");
            self.check_ended(id, id);
            self.check_times(id);
            if let Command::Read { .. } = enqueue.command {
                self.check_memory(id);
            }
        }
        for (number, buffer) in buffers.iter().enumerate() {
            self.enter("reading the buffers back");
            let words = self.plan.case.buffers[number].words;
            let (queue, size, memory) = (queues[0].0, 4 * words, host_memory(Line::UNREAD, words));
            // SAFETY: the memory has the buffer's size, and the read is over before it is compared.
            unsafe {
                call!(clEnqueueReadBuffer(queue, buffer.0, CL_TRUE, 0, size, memory.0, 0, null(), null_mut()))
                    .or_stop(None);
                if let Some(fault) = checks::compare(memory, self.plan.contents[number], words) {
                    violate(Rule::WrongData, None, format!("at the end, in buffer {number}, {fault}"));
                }
            }
        }
        self.enter("releasing its objects");
        (0..self.slots.len()).for_each(|id| self.release(id));
        // SAFETY: all steps have been taken.
        unsafe { self.resources.release() };
    }
}

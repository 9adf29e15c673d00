//! A case: an OpenCL program as a list of steps, each taken by a host thread or by a callback.
//!
//! These types are the stored format of replay files. Add variants, and fields that have a default; never rename or
//! remove one, or change what it means.

use super::kernels::Kernel;
use opencl_sys::{CL_COMPLETE, CL_RUNNING, CL_SUBMITTED};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// A step's place in the list. It also names the event that the step makes, or the callback that it registers.
pub type Id = usize;

/// The actor whose kernel objects are used to record command buffers, before its thread starts.
pub const RECORDER: Actor = Actor::Thread(0);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub queues: Vec<Queue>,
    pub buffers: Vec<Buffer>,
    #[serde(default)]
    pub recordings: Vec<Recording>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Queue {
    pub out_of_order: bool,
    pub profiling: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Buffer {
    pub words: usize,
    pub memory: Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    Device,
    AllocHostPtr,
    UseHostPtr,
    /// Coarse-grained shared virtual memory. Commands take its pointer, but for a copy from or to other memory.
    Svm,
}

/// A command buffer, which is finalized before the first step. Its commands take effect in the order of the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recording {
    /// The queue that it is made for. Any other may stand in for that.
    pub queue: usize,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: Id,
    pub by: Actor,
    #[serde(rename = "do")]
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    Thread(usize),
    Callback(Id),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    Enqueue(Enqueue),
    UserEvent(Fate),
    /// Completes, fails or abandons a user event, as its [`Fate`] says.
    Set(Id),
    Callback {
        event: Id,
        status: Status,
    },
    Query(Id),
    Release(Id),
    Wait(Vec<Id>),
    Flush(usize),
    Finish(usize),
    /// Waits, outside OpenCL, until another step has been taken.
    Await(Id),
    /// Waits, outside OpenCL, until a callback has returned.
    Join(Id),
    PauseMicroseconds(u16),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Enqueue {
    pub queue: usize,
    pub command: Command,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Id>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blocking: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_event: bool,
}

/// Every command works on whole buffers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    Launch { kernel: Kernel, buffers: Vec<usize>, value: u32, group: usize },
    Chain { buffer: usize, length: u32 },
    Write { buffer: usize, value: u32 },
    Read { buffer: usize },
    Copy { from: usize, to: usize },
    Fill { buffer: usize, value: u32 },
    Map { buffer: usize, write: Option<u32> },
    Unmap { map: Id },
    Marker,
    Barrier,
    Replay { recording: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Complete,
    Error(i32),
    /// Released without being set.
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Submitted,
    Running,
    Complete,
}

impl Status {
    pub fn code(self) -> i32 {
        [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["CL_SUBMITTED", "CL_RUNNING", "CL_COMPLETE"][self as usize]
    }
}

impl Case {
    pub fn enqueue(&self, id: Id) -> Option<&Enqueue> {
        self.steps.get(id)?.action.enqueue()
    }

    pub fn enqueues(&self) -> impl Iterator<Item = (Id, &Enqueue)> {
        self.steps.iter().filter_map(|step| Some((step.id, step.action.enqueue()?)))
    }

    /// The commands that have `event` in their wait lists.
    pub fn listers(&self, event: Id) -> impl Iterator<Item = Id> {
        self.enqueues().filter(move |(_, enqueue)| enqueue.waits.contains(&event)).map(|(id, _)| id)
    }

    pub fn fate(&self, id: Id) -> Option<Fate> {
        if let Action::UserEvent(fate) = self.steps.get(id)?.action { Some(fate) } else { None }
    }

    /// The event and status that a callback is registered for.
    pub fn callback(&self, id: Id) -> Option<(Id, Status)> {
        if let Action::Callback { event, status } = self.steps.get(id)?.action { Some((event, status)) } else { None }
    }

    pub fn callbacks(&self) -> impl DoubleEndedIterator<Item = (Id, Id, Status)> {
        (0..self.steps.len()).filter_map(|id| self.callback(id).map(|(event, status)| (id, event, status)))
    }

    /// A map's buffer, and the value that it writes.
    pub fn map(&self, id: Id) -> Option<(usize, Option<u32>)> {
        if let Command::Map { buffer, write } = self.enqueue(id)?.command { Some((buffer, write)) } else { None }
    }

    pub fn is_svm(&self, buffer: usize) -> bool {
        self.buffers[buffer].memory == Memory::Svm
    }

    pub fn uses_svm(&self) -> bool {
        (0..self.buffers.len()).any(|buffer| self.is_svm(buffer))
    }

    pub fn thread_count(&self) -> usize {
        self.steps.iter().map(|step| if let Actor::Thread(n) = step.by { n + 1 } else { 0 }).max().unwrap_or(0)
    }

    /// The steps of each actor that has any.
    pub fn scripts(&self) -> BTreeMap<Actor, Vec<Step>> {
        let mut scripts = BTreeMap::<_, Vec<_>>::new();
        self.steps.iter().for_each(|step| scripts.entry(step.by).or_default().push(step.clone()));
        scripts
    }

    /// Each kernel that is launched, once for each actor that does: setting arguments isn't thread-safe.
    pub fn kernel_users(&self) -> BTreeSet<(Kernel, Actor)> {
        let enqueued = self.enqueues().filter_map(|(id, enqueue)| Some((enqueue.command.kernel()?, self.steps[id].by)));
        let recorded = self.recordings.iter().flat_map(|it| &it.commands).filter_map(Command::kernel);
        enqueued.chain(recorded.map(|kernel| (kernel, RECORDER))).collect()
    }

    /// The buffers that a command uses, each with whether it must have it to itself.
    pub fn uses(&self, command: &Command) -> Vec<(usize, bool)> {
        match *command {
            Command::Launch { kernel, ref buffers, .. } => {
                buffers.iter().copied().zip(kernel.writes().to_vec()).collect()
            }
            Command::Chain { buffer, .. }
            | Command::Write { buffer, .. }
            | Command::Fill { buffer, .. }
            | Command::Map { buffer, .. } => vec![(buffer, true)],
            Command::Read { buffer } => vec![(buffer, false)],
            Command::Copy { from, to } => vec![(to, true), (from, false)],
            Command::Unmap { map } => self.map(map).map(|(buffer, _)| (buffer, true)).into_iter().collect(),
            Command::Marker | Command::Barrier => Vec::new(),
            Command::Replay { recording } => {
                self.recordings.get(recording).iter().flat_map(|it| &it.commands).flat_map(|it| self.uses(it)).collect()
            }
        }
    }

    /// For each command of a recording, the earlier ones whose sync points it lists: no more than it needs.
    pub fn sync_points(&self, recording: &Recording) -> Vec<Vec<usize>> {
        // By buffer, since the last barrier: its writer, and its readers after that.
        let mut users = BTreeMap::<usize, (Option<usize>, Vec<usize>)>::new();
        let needs = |(index, command): (usize, &Command)| {
            if *command == Command::Barrier || !self.queues[recording.queue].out_of_order {
                users.clear();
            }
            let mut earlier = BTreeSet::new();
            for (buffer, is_exclusive) in self.uses(command) {
                let (writer, readers) = users.entry(buffer).or_default();
                earlier.extend(*writer);
                if is_exclusive {
                    *writer = Some(index);
                    earlier.extend(readers.drain(..));
                } else {
                    readers.push(index);
                }
            }
            earlier.into_iter().collect()
        };
        recording.commands.iter().enumerate().map(needs).collect()
    }

    /// Names a step in a message.
    pub fn describe(&self, id: Id) -> String {
        format!("step {id} ({}, by {})", self.steps[id].action, self.steps[id].by)
    }
}

impl Action {
    pub fn enqueue(&self) -> Option<&Enqueue> {
        if let Self::Enqueue(enqueue) = self { Some(enqueue) } else { None }
    }

    /// The events whose handles it passes to OpenCL.
    pub fn events(&self) -> &[Id] {
        match self {
            Self::Enqueue(Enqueue { waits: events, .. }) | Self::Wait(events) => events,
            Self::Set(event) | Self::Callback { event, .. } | Self::Query(event) | Self::Release(event) => {
                std::slice::from_ref(event)
            }
            _ => &[],
        }
    }

    /// Whether it waits inside OpenCL.
    pub fn blocks(&self) -> bool {
        matches!(self, Self::Wait(_) | Self::Finish(_) | Self::Enqueue(Enqueue { blocking: true, .. }))
    }
}

impl Enqueue {
    pub fn new(queue: usize, command: Command, waits: &[Id]) -> Self {
        Self { queue, command, waits: waits.into(), blocking: false, no_event: false }
    }
}

impl Command {
    pub fn kernel(&self) -> Option<Kernel> {
        match self {
            Self::Launch { kernel, .. } => Some(*kernel),
            Self::Chain { .. } => Some(Kernel::Tile),
            _ => None,
        }
    }

    pub fn can_block(&self) -> bool {
        matches!(self, Self::Read { .. } | Self::Write { .. } | Self::Map { .. })
    }

    /// How many launches it makes if it is a chain, and otherwise 0.
    pub fn links(&self) -> u64 {
        if let Self::Chain { length, .. } = self { (*length).into() } else { 0 }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Thread(n) => write!(f, "thread {n}"),
            Self::Callback(id) => write!(f, "callback {id}"),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Enqueue(Enqueue { command, blocking: true, .. }) => write!(f, "blocking {command}"),
            Self::Enqueue(Enqueue { command, .. }) => command.fmt(f),
            Self::UserEvent(Fate::Complete) => write!(f, "user event"),
            Self::UserEvent(Fate::Error(code)) => write!(f, "user event that gets {code}"),
            Self::UserEvent(Fate::Abandoned) => write!(f, "user event that is abandoned"),
            Self::Set(event) => write!(f, "end user event {event}"),
            Self::Callback { event, status } => write!(f, "callback on {} of {event}", status.name()),
            Self::Query(event) => write!(f, "query {event}"),
            Self::Release(event) => write!(f, "release {event}"),
            Self::Wait(events) => write!(f, "wait for {events:?}"),
            Self::Flush(queue) => write!(f, "flush queue {queue}"),
            Self::Finish(queue) => write!(f, "finish queue {queue}"),
            Self::Await(step) => write!(f, "await step {step}"),
            Self::Join(callback) => write!(f, "await callback {callback}"),
            Self::PauseMicroseconds(time) => write!(f, "pause {time} us"),
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Launch { kernel, buffers, .. } => write!(f, "launch {} on {buffers:?}", kernel.name()),
            Self::Chain { buffer, length } => write!(f, "{length} launches on buffer {buffer}"),
            Self::Write { buffer, .. } => write!(f, "write buffer {buffer}"),
            Self::Read { buffer } => write!(f, "read buffer {buffer}"),
            Self::Copy { from, to } => write!(f, "copy buffer {from} to {to}"),
            Self::Fill { buffer, .. } => write!(f, "fill buffer {buffer}"),
            Self::Map { buffer, .. } => write!(f, "map buffer {buffer}"),
            Self::Unmap { map } => write!(f, "unmap {map}"),
            Self::Marker => write!(f, "marker"),
            Self::Barrier => write!(f, "barrier"),
            Self::Replay { recording } => write!(f, "replay recording {recording}"),
        }
    }
}

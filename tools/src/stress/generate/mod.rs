//! Makes cases: random ones here, fixed ones in `scenarios`, and smaller ones in `shrink`.
//!
//! All three propose steps freely, and the [`Builder`] keeps those that are safe.

mod builder;
pub mod scenarios;
pub mod shrink;

use super::case::{Action, Actor, Buffer, Case, Command, Enqueue, Fate, Id, Memory, Queue, Recording, Status};
use super::kernels::{CHAIN_GROUP, Kernel};
use super::model::Plan;
use super::rule::Promises;
use builder::{Builder, MAIN};
use fastrand::Rng;

pub const LONG_CHAIN: u32 = 100_000;

/// One seed in this many has a long chain. The periods share no factor with each other or with the number of
/// [`STYLES`], so that every combination occurs.
const LONG_CHAIN_PERIOD: u64 = 101;

/// Two seeds in this many have shared virtual memory.
const SVM_PERIOD: u64 = 7;

/// Three seeds in this many have command buffers.
const RECORDING_PERIOD: u64 = 11;

/// Seeds take turns at these: the promises that a case may rely on, and whether it ends with an error. Most rely on
/// one promise or none, so that a finding names its cause.
const STYLES: [(Promises, bool); 10] = [
    (Promises::NONE, false),
    (Promises::NONE, true),
    (Promises::NO_FLUSH, false),
    (Promises::ALL, false),
    (Promises::BLOCKING_CALLBACKS, false),
    (Promises::NONE, false),
    (Promises::INDEPENDENCE, false),
    (Promises::ERRORS, false),
    (Promises::ALL, false),
    (Promises::of(&[8, 9]), false),
];

#[derive(Clone, Copy)]
pub struct Shape {
    pub threads: usize,
    pub commands: usize,
    /// Rely on no promise.
    pub is_portable: bool,
    pub has_out_of_order: bool,
    pub has_svm: bool,
    pub has_command_buffers: bool,
}

struct Generator {
    rng: Rng,
    builder: Builder,
    threads: usize,
    /// Some cases go without these, so that a driver's fault in one doesn't stop every case.
    has_user_events: bool,
    has_early_callbacks: bool,
    events: Vec<Id>,
    callbacks: Vec<Id>,
    commands: usize,
}

pub fn generate(seed: u64, shape: Shape) -> Plan {
    let mut rng = Rng::with_seed(seed);
    let styles = if shape.is_portable { &STYLES[..2] } else { &STYLES };
    let (allowed, ends_in_error) = styles[(seed % styles.len() as u64) as usize];
    // Findings in small cases are quick to shrink.
    let commands = shape.commands.div_ceil([50, 4, 1, 1][rng.usize(..4)]);
    // A driver's other faults mustn't keep every case from reaching its error.
    let commands = if ends_in_error { rng.usize(..=commands / 100) } else { commands };
    let threads = if rng.bool() { shape.threads } else { rng.usize(1..=shape.threads) };
    let mut case = resources(&mut rng, shape);
    if shape.has_svm && seed % SVM_PERIOD >= SVM_PERIOD - 2 {
        case.buffers.iter_mut().filter(|_| rng.u8(..3) > 0).for_each(|buffer| buffer.memory = Memory::Svm);
    }
    if shape.has_command_buffers && seed % RECORDING_PERIOD >= RECORDING_PERIOD - 3 {
        case.recordings = (0..rng.usize(1..=6)).map(|_| recording(&mut rng, &case)).collect();
    }
    let builder = Builder::new(&case, allowed);
    let (has_user_events, has_early_callbacks) = (rng.u8(..6) > 0, rng.u8(..3) > 0);
    let (events, callbacks) = Default::default();
    let mut generator =
        Generator { rng, builder, threads, has_user_events, has_early_callbacks, events, callbacks, commands: 0 };
    if seed % LONG_CHAIN_PERIOD == LONG_CHAIN_PERIOD - 1 {
        generator.long_chain();
    }
    while generator.commands < commands {
        generator.propose();
    }
    if ends_in_error {
        generator.last_error();
    }
    generator.builder.finish().expect("a generated case can be closed")
}

/// Buffers come in pairs of one size. The first pair is small, and a large one reaches drivers' other paths.
fn resources(rng: &mut Rng, shape: Shape) -> Case {
    let queues = (0..rng.usize(1..=5))
        .map(|_| Queue { out_of_order: rng.u8(..3) == 0 && shape.has_out_of_order, profiling: rng.bool() })
        .collect();
    let mut sizes = vec![16];
    sizes.extend((0..rng.usize(2..=6)).map(|_| [16, 64, 256, 1024][rng.usize(..4)]));
    sizes.extend([16_384, 131_072].get(rng.usize(..10)));
    let memories = [Memory::Device, Memory::Device, Memory::AllocHostPtr, Memory::UseHostPtr];
    let buffers = sizes.iter().flat_map(|&words| [words; 2]);
    let buffers = buffers.map(|words| Buffer { words, memory: memories[rng.usize(..4)] }).collect();
    Case { queues, buffers, ..Case::default() }
}

/// A recording uses only two pairs of buffers, so that other commands can run beside its replays. Only one on small
/// buffers gets many commands.
fn recording(rng: &mut Rng, case: &Case) -> Recording {
    let pairs = [(); 2].map(|()| rng.usize(..case.buffers.len()));
    let is_small = pairs.iter().all(|&buffer| case.buffers[buffer].words <= 256);
    let most = [1, 8, 8, if is_small { 200 } else { 8 }][rng.usize(..4)];
    let (queue, length) = (rng.usize(..case.queues.len()), rng.usize(1..=most));
    let command = |index| {
        let (buffer, value) = (pairs[rng.usize(..2)] ^ rng.usize(..2), rng.u32(..));
        let launch =
            |kernel, buffers: &[usize]| Command::Launch { kernel, buffers: buffers.into(), value, group: CHAIN_GROUP };
        match rng.u8(..16) {
            0 if index > 0 => Command::Barrier,
            1 => Command::Fill { buffer, value },
            2..4 => Command::Copy { from: buffer ^ 1, to: buffer },
            4 if is_small => launch(Kernel::Spin, &[buffer]),
            5..8 if is_small => launch(Kernel::Tile, &[buffer]),
            _ => launch(Kernel::MixIn, &[buffer, buffer ^ 1]),
        }
    };
    Recording { queue, commands: (0..length).map(command).collect() }
}

fn pick_recent(rng: &mut Rng, ids: &[Id], reach: usize) -> Option<Id> {
    rng.choice(&ids[ids.len().saturating_sub(reach)..]).copied()
}

impl Generator {
    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn push(&mut self, by: Actor, action: Action) -> Option<Id> {
        let id = self.builder.push(by, action)?;
        let model = &self.builder.model;
        self.events.extend(model.has_handle(id).then_some(id));
        self.callbacks.extend(model.case().callback(id).map(|_| id));
        self.commands += usize::from(model.case().enqueue(id).is_some());
        Some(id)
    }

    fn thread(&mut self) -> Actor {
        Actor::Thread(self.rng.usize(..self.threads))
    }

    fn queue(&mut self) -> usize {
        self.rng.usize(..self.builder.model.case().queues.len())
    }

    fn event(&mut self) -> Option<Id> {
        let reach = [1, 4, 16, 64][self.rng.usize(..4)];
        pick_recent(&mut self.rng, &self.events, reach).filter(|&event| self.builder.model.has_handle(event))
    }

    fn propose(&mut self) {
        let callback = pick_recent(&mut self.rng, &self.callbacks, 6).filter(|_| self.one_in(2));
        let by = callback.map_or_else(|| self.thread(), Actor::Callback);
        self.propose_for(by, 0);
    }

    fn propose_for(&mut self, by: Actor, depth: u32) -> Option<Id> {
        let action = match self.rng.u8(..100) {
            0..50 => return self.enqueue(by),
            50..62 => return self.callback(by, depth),
            62..66 => return self.has_user_events.then(|| self.user_event())?,
            66..71 => Action::Set(*self.rng.choice(self.builder.model.unset())?),
            71..74 => return self.set_from_callback(),
            74..79 => return self.unmap(by),
            79..84 => Action::Query(self.event()?),
            84..90 => Action::Release(self.event()?),
            90..94 => Action::Wait((0..self.rng.u8(1..=3)).filter_map(|_| self.event()).collect()),
            94..96 => Action::Finish(self.queue()),
            96..99 => Action::Join(pick_recent(&mut self.rng, &self.callbacks, 6)?),
            _ => Action::PauseMicroseconds(self.rng.u16(..500)),
        };
        self.push(by, action)
    }

    fn command(&mut self) -> Command {
        let buffers = &self.builder.model.case().buffers;
        let (buffer, value) = (self.rng.usize(..buffers.len()), self.rng.u32(..));
        let is_small = buffers[buffer].words <= 256;
        let launch =
            |kernel, buffers: &[usize]| Command::Launch { kernel, buffers: buffers.into(), value, group: CHAIN_GROUP };
        match self.rng.u8(..100) {
            0..8 if is_small => launch(Kernel::Spin, &[buffer]),
            8..16 if is_small => launch(Kernel::Tile, &[buffer]),
            16 if is_small => Command::Chain { buffer, length: self.rng.u32(2..40) },
            0..32 => launch(Kernel::MixIn, &[buffer, buffer ^ 1]),
            32..42 => Command::Write { buffer, value },
            42..62 => Command::Read { buffer },
            62..70 => Command::Copy { from: buffer ^ 1, to: buffer },
            70..75 => Command::Fill { buffer, value },
            75..85 => Command::Map { buffer, write: self.rng.bool().then_some(value) },
            85..95 => Command::Marker,
            _ => Command::Barrier,
        }
    }

    fn enqueue(&mut self, by: Actor) -> Option<Id> {
        let count = [0, 0, 0, 1, 1, 3][self.rng.usize(..6)];
        let mut waits: Vec<Id> = (0..count).filter_map(|_| self.event()).collect();
        if self.one_in(6) {
            waits.extend(self.rng.choice(self.builder.model.unset()));
        }
        waits.sort_unstable();
        waits.dedup();
        let mut enqueue = Enqueue::new(self.queue(), self.command(), &waits);
        let recordings = self.builder.model.case().recordings.len();
        if recordings > 0 && self.one_in(5) {
            enqueue.command = Command::Replay { recording: self.rng.usize(..recordings) };
        }
        let fails = waits.iter().any(|&event| self.builder.model.fails(event));
        enqueue.blocking = enqueue.command.can_block() && self.one_in(6);
        enqueue.no_event = self.one_in(16) || (fails && enqueue.blocking);
        let id = self.push(by, Action::Enqueue(enqueue))?;
        let flushes_in_thirty = if self.builder.allows(Promises::NO_FLUSH) { 1 } else { 20 };
        if self.rng.u8(..30) < flushes_in_thirty {
            self.builder.flush(by);
        }
        Some(id)
    }

    fn callback(&mut self, by: Actor, depth: u32) -> Option<Id> {
        let event = self.event()?;
        let status = match self.rng.u8(..4) {
            0 if self.has_early_callbacks => Status::Submitted,
            1 if self.has_early_callbacks => Status::Running,
            _ => Status::Complete,
        };
        let id = self.push(by, Action::Callback { event, status })?;
        for _ in 0..self.rng.u32(..6u32.saturating_sub(depth).max(1)) {
            self.propose_for(Actor::Callback(id), depth + 1);
        }
        if self.one_in(6) {
            self.push(Actor::Callback(id), Action::Release(event));
        }
        Some(id)
    }

    fn user_event(&mut self) -> Option<Id> {
        let fate = match self.rng.u8(..6) {
            0 if self.builder.allows(Promises::ABANDONING) => Fate::Abandoned,
            0 | 1 if self.builder.allows(Promises::ERRORS) => Fate::Error(-self.rng.i32(1..100)),
            _ => Fate::Complete,
        };
        let by = self.thread();
        (self.builder.model.unset().len() < 4).then(|| self.push(by, Action::UserEvent(fate)))?
    }

    fn set_from_callback(&mut self) -> Option<Id> {
        let user = *self.rng.choice(self.builder.model.unset())?;
        let (by, event) = (self.builder.model.case().steps[user].by, self.event()?);
        let callback = self.push(by, Action::Callback { event, status: Status::Complete })?;
        self.push(Actor::Callback(callback), Action::Set(user))
    }

    fn unmap(&mut self, by: Actor) -> Option<Id> {
        let map = self.rng.choice(self.builder.model.open_maps().collect::<Vec<_>>())?;
        let by = if self.one_in(2) {
            Actor::Callback(self.push(by, Action::Callback { event: map, status: Status::Complete })?)
        } else {
            self.push(by, Action::Wait(vec![map])).map(|_| by)?
        };
        let unmap = Enqueue::new(self.queue(), Command::Unmap { map }, &[]);
        let id = self.push(by, Action::Enqueue(unmap));
        self.builder.flush(by);
        id
    }

    fn long_chain(&mut self) {
        let gate = self.one_in(2).then(|| self.push(MAIN, Action::UserEvent(Fate::Complete))).flatten();
        let chain = Enqueue::new(self.queue(), Command::Chain { buffer: 0, length: LONG_CHAIN }, gate.as_slice());
        self.push(MAIN, Action::Enqueue(chain));
    }

    /// The one use of an error that the specification defines: a last user event, and commands that list it.
    fn last_error(&mut self) -> Option<Id> {
        let fate = Fate::Error(-self.rng.i32(1..100));
        let user = self.push(MAIN, Action::UserEvent(fate))?;
        for _ in 0..self.rng.u8(1..=4) {
            let enqueue = Enqueue::new(self.queue(), self.command(), &[user]);
            if enqueue.command.links() == 0
                && let Some(event) = self.push(MAIN, Action::Enqueue(enqueue))
            {
                self.push(MAIN, Action::Callback { event, status: Status::Complete });
            }
        }
        self.builder.flush(MAIN);
        self.push(MAIN, Action::Set(user))
    }
}

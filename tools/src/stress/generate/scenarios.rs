//! The programs that have frozen other drivers, as cases.

use super::LONG_CHAIN;
use super::builder::{Builder, MAIN};
use crate::stress::case::{Action, Actor, Buffer, Case, Command, Enqueue, Fate, Memory, Queue, Status};
use crate::stress::kernels::Kernel;
use crate::stress::model::Plan;
use crate::stress::rule::Promises;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Scenario {
    /// Callbacks that enqueue and register callbacks, with no flush
    NestedCallbacks,
    /// 100,000 launches with local arguments, behind a user event
    LongChain,
    /// Loops with barriers, on a counter in local memory
    BarrierLoop,
    /// Global, local and private pointers chosen at run time
    PointerChoice,
    /// A constant table of doubles
    ConstantTable,
}

impl Scenario {
    pub fn plan(self) -> Plan {
        let words = if self == Self::LongChain { 16 } else { 192 };
        let buffers = [Memory::Device, Memory::UseHostPtr].map(|memory| Buffer { words, memory });
        let case = Case { queues: vec![Queue::default()], buffers: buffers.into(), ..Case::default() };
        let allowed = if self == Self::NestedCallbacks { Promises::ALL } else { Promises::NONE };
        let mut builder = Builder::new(&case, allowed);
        let built = match self {
            Self::NestedCallbacks => (0..40).try_for_each(|round| nested_callbacks(&mut builder, round)),
            Self::LongChain => long_chain(&mut builder),
            Self::BarrierLoop => launches(&mut builder, Kernel::BarrierLoop, &[1, 8, 32, 64]),
            Self::PointerChoice => launches(&mut builder, Kernel::PointerChoice, &[1, 16, 64]),
            Self::ConstantTable => launches(&mut builder, Kernel::ConstantTable, &[4]),
        };
        built.and_then(|()| builder.finish()).expect("the scenarios are valid")
    }
}

/// A launch's callback enqueues a read, whose callback sets the user event that the host waits for.
fn nested_callbacks(builder: &mut Builder, round: u32) -> Option<()> {
    let buffer = round as usize % 2;
    let launch = Command::Launch { kernel: Kernel::MixIn, buffers: vec![buffer, 1 - buffer], value: round, group: 16 };
    let launched = builder.enqueue(MAIN, 0, launch, &[])?;
    let done = builder.push(MAIN, Action::UserEvent(Fate::Complete))?;
    let outer = Actor::Callback(builder.push(MAIN, Action::Callback { event: launched, status: Status::Complete })?);
    let read = builder.enqueue(outer, 0, Command::Read { buffer }, &[])?;
    let inner = Actor::Callback(builder.push(outer, Action::Callback { event: read, status: Status::Complete })?);
    builder.push(outer, Action::Release(read))?;
    builder.push(inner, Action::Set(done))?;
    builder.push(MAIN, Action::Wait(vec![done])).map(drop)
}

fn long_chain(builder: &mut Builder) -> Option<()> {
    let gate = builder.push(MAIN, Action::UserEvent(Fate::Complete))?;
    let last = builder.enqueue(MAIN, 0, Command::Chain { buffer: 0, length: LONG_CHAIN }, &[gate])?;
    builder.flush(MAIN);
    builder.push(MAIN, Action::Set(gate))?;
    builder.push(MAIN, Action::Wait(vec![last])).map(drop)
}

fn launches(builder: &mut Builder, kernel: Kernel, groups: &[usize]) -> Option<()> {
    for (&group, value) in groups.iter().flat_map(|group| (3..6).map(move |value| (group, value))) {
        let buffers = (0..kernel.writes().len()).collect();
        builder.enqueue(MAIN, 0, Command::Launch { kernel, buffers, value, group }, &[])?;
        let read = Enqueue { blocking: true, ..Enqueue::new(0, Command::Read { buffer: 0 }, &[]) };
        builder.push(MAIN, Action::Enqueue(read))?;
    }
    Some(())
}

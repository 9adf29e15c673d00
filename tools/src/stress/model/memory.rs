//! What buffers hold. Commands that share a buffer must be ordered as in the list unless both only read it, so the
//! list's order gives every value.

use super::past::Past;
use super::{Refusal, require};
use crate::stress::case::{Buffer, Case, Command, Id, Recording};
use crate::stress::kernels::{CHAIN_GROUP, Kernel, Line};

const MAX_WORDS: usize = 1 << 20;
const MAX_HOST_WORDS: usize = 1 << 29;
const MAX_RECORDED: usize = 10_000;
const MAX_LINKS: u32 = 1_000_000;

#[derive(Default)]
pub struct Memory {
    buffers: Vec<BufferState>,
    /// Each read and write has host memory of its own.
    host_words: usize,
}

struct BufferState {
    line: Line,
    writer: Option<Id>,
    /// The commands that have read the buffer since it was last written.
    readers: Vec<Id>,
    open_map: Option<Id>,
    last_unmap: Option<Id>,
}

impl Memory {
    pub fn new(buffers: &[Buffer]) -> Result<Self, Refusal> {
        let fits =
            |buffer: &Buffer| (1..=MAX_WORDS).contains(&buffer.words) && buffer.words.is_multiple_of(CHAIN_GROUP);
        require(buffers.len() <= 64, "a case has at most 64 buffers")?;
        require(buffers.iter().all(fits), "a buffer's words are a multiple of 16, up to 1,048,576")?;
        let state =
            |n| BufferState { line: Line::of(n), writer: None, readers: Vec::new(), open_map: None, last_unmap: None };
        Ok(Self { buffers: (0..buffers.len() as u32).map(state).collect(), host_words: 0 })
    }

    /// Checks a command that is enqueued after `host` and starts after `start`. Returns what it shows to the host.
    pub fn check(
        &self,
        case: &Case,
        command: &Command,
        fails: bool,
        host: &Past,
        start: &Past,
    ) -> Result<Option<(Line, usize)>, Refusal> {
        let uses = case.uses(command);
        check_bounds(case, command, &uses)?;
        require(self.host_words < MAX_HOST_WORDS, "the case reads and writes more than 2 GiB")?;
        if let Command::Unmap { map } = *command {
            require(self.open_maps().any(|open| open == map), "it unmaps what isn't mapped")?;
            require(host.ended.contains(map), "it uses a map that may not be complete")?;
            return Ok(None);
        }
        for &(buffer, is_exclusive) in &uses {
            let state = &self.buffers[buffer];
            require(state.open_map.is_none(), "it uses a mapped buffer")?;
            let readers = state.readers.iter().rev().filter(|_| is_exclusive);
            match readers.chain(&state.writer).find(|&&other| !start.ended.contains(other)) {
                Some(&other) if !fails => return Err(Refusal::Races(other)),
                _ => {}
            }
        }
        let (Command::Read { buffer } | Command::Map { buffer, .. }) = *command else { return Ok(None) };
        if let (Command::Map { .. }, Some(unmap)) = (command, self.buffers[buffer].last_unmap) {
            // A driver may refuse the call itself where a map for writing overlaps another.
            require(host.ended.contains(unmap), "it maps a buffer whose last unmap may not be complete")?;
        }
        Ok(Some((if fails { Line::UNREAD } else { self.buffers[buffer].line }, case.buffers[buffer].words)))
    }

    pub fn commit(&mut self, case: &Case, id: Id, fails: bool) {
        let Some(enqueue) = case.enqueue(id) else { return };
        if let Command::Read { buffer } | Command::Write { buffer, .. } = enqueue.command {
            self.host_words += case.buffers[buffer].words;
        }
        if !fails {
            self.apply(case, id, &enqueue.command);
        }
    }

    fn apply(&mut self, case: &Case, id: Id, command: &Command) {
        let uses = case.uses(command);
        let mut lines: Vec<Line> = uses.iter().map(|&(buffer, _)| self.buffers[buffer].line).collect();
        match *command {
            Command::Replay { recording } => {
                return case.recordings[recording].commands.iter().for_each(|it| self.apply(case, id, it));
            }
            Command::Launch { kernel, value, .. } => kernel.apply(&mut lines, value),
            Command::Chain { length, .. } => (0..length).for_each(|link| Kernel::Tile.apply(&mut lines, link)),
            Command::Write { value, .. } => lines[0] = Line::of(value),
            Command::Copy { .. } => lines[0] = lines[1],
            Command::Fill { value, .. } => lines[0] = Line { first: value, rise: 0 },
            Command::Map { buffer, write } => {
                self.buffers[buffer].open_map = Some(id);
                lines[0] = write.map_or(lines[0], Line::of);
            }
            Command::Unmap { .. } => {
                (self.buffers[uses[0].0].open_map, self.buffers[uses[0].0].last_unmap) = (None, Some(id))
            }
            Command::Read { .. } | Command::Marker | Command::Barrier => {}
        }
        for ((buffer, is_exclusive), line) in uses.into_iter().zip(lines) {
            let state = &mut self.buffers[buffer];
            if is_exclusive {
                (state.line, state.writer, state.readers) = (line, Some(id), Vec::new());
            } else {
                state.readers.push(id);
            }
        }
    }

    pub fn open_maps(&self) -> impl Iterator<Item = Id> {
        self.buffers.iter().filter_map(|state| state.open_map)
    }

    pub fn contents(&self) -> Vec<Line> {
        self.buffers.iter().map(|state| state.line).collect()
    }
}

/// Each recording must write to a buffer. Its replays are then ordered, as the specification demands.
pub fn check_recordings(case: &Case) -> Result<(), Refusal> {
    require(case.recordings.len() <= 64, "a case has at most 64 recordings")?;
    for Recording { queue, commands } in &case.recordings {
        require(*queue < case.queues.len(), "a recording is for a queue that doesn't exist")?;
        require(commands.len() <= MAX_RECORDED, "a recording has at most 10,000 commands")?;
        require(commands.iter().any(|it| *it != Command::Barrier), "a recording does nothing")?;
        for command in commands {
            require(
                matches!(
                    command,
                    Command::Launch { .. } | Command::Copy { .. } | Command::Fill { .. } | Command::Barrier
                ),
                "a recording has only launches, copies, fills and barriers",
            )?;
            check_bounds(case, command, &case.uses(command))?;
        }
    }
    Ok(())
}

/// Checks the command's arguments, so that no replay file can make a kernel or a transfer go out of bounds.
fn check_bounds(case: &Case, command: &Command, uses: &[(usize, bool)]) -> Result<(), Refusal> {
    if let Command::Replay { recording } = *command {
        return require(recording < case.recordings.len(), "there is no such recording");
    }
    require(uses.iter().all(|&(buffer, _)| buffer < case.buffers.len()), "there is no such buffer")?;
    let words = |buffer: usize| case.buffers[buffer].words;
    if let [(a, _), (b, _)] = *uses {
        require(a != b && words(a) == words(b), "it needs two different buffers of one size")?;
    }
    match *command {
        Command::Launch { kernel, ref buffers, group, .. } => {
            require(buffers.len() == kernel.writes().len(), "the kernel takes another number of buffers")?;
            require(kernel.takes_group(group) && words(buffers[0]).is_multiple_of(group), "the group size doesn't fit")
        }
        Command::Chain { length, .. } => require((1..=MAX_LINKS).contains(&length), "a chain has 1 to 1,000,000 links"),
        _ => Ok(()),
    }
}

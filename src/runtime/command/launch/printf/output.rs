//! One launch's `printf` buffer, and the account of what didn't fit into it.

use super::{CAPACITY, Strings, little_endian};
use crate::error::Result;
use crate::runtime::{Context, engine, program::Code};
use crate::vulkan::{Batch, Scratch};
use std::sync::Weak;
use vulcl_interface::printf::{CAPACITY_OFFSET, HEADER_BYTES, LOST_OFFSET, MOST_LOST, RESERVED_OFFSET};

pub struct Output {
    context: Weak<Context>,
    /// The buffer of the slice that was recorded last.
    buffer: Option<Scratch>,
    /// The bytes that the slices so far have asked for, and the number of their calls that found no room.
    reserved: u32,
    lost: u32,
}

impl Output {
    pub fn new(context: Weak<Context>) -> Box<Self> {
        Box::new(Self { context, buffer: None, reserved: 0, lost: 0 })
    }

    /// Starts afresh, for another run of the same launch.
    pub fn again(&self) -> Box<Self> {
        Self::new(self.context.clone())
    }

    /// Gives the next slice its buffer. The slices of a launch share the room that it would have had.
    pub fn record(&mut self, batch: &mut Batch) -> Result<Scratch> {
        let capacity = CAPACITY.saturating_sub(self.reserved);
        let mut header = [0; HEADER_BYTES as usize];
        header[CAPACITY_OFFSET as usize..][..4].copy_from_slice(&capacity.to_le_bytes());
        Ok(*self.buffer.insert(batch.results(&header, header.len() + capacity as usize)?))
    }

    /// Prints what a slice wrote.
    pub fn print(&mut self, batch: &Batch, code: &Code) -> Result<()> {
        let Some(buffer) = self.buffer.take() else { return Ok(()) };
        let header = batch.fetch(buffer.first(HEADER_BYTES as usize))?;
        let word = |offset| little_endian(&header.part(offset as usize, 4).to_vec()) as u32;
        let (reserved, lost) = (word(RESERVED_OFFSET), word(LOST_OFFSET));
        (self.reserved, self.lost) = (self.reserved.saturating_add(reserved), self.lost.saturating_add(lost));
        let written = batch.fetch(buffer.first(HEADER_BYTES as usize + reserved as usize))?.to_vec();
        super::print(&written, Strings { address: code.data_address(), bytes: code.data() });
        Ok(())
    }

    /// Tells the user if any output was lost. It must be called after the last slice.
    pub fn report_loss(&self, code: &Code) {
        if self.lost > 0 {
            let (name, bound) = (code.name.escape_debug(), if self.lost < MOST_LOST { "" } else { "at least " });
            let loss = format!("the output of {bound}{} of its printf calls was lost", self.lost.min(MOST_LOST));
            engine::announce(&self.context, format!("kernel `{name}` filled its buffer of {CAPACITY} bytes: {loss}"));
        }
    }
}

//! Memory for the commands of one batch, which is handed out from the front of large chunks.

use crate::error::{Result, ensure};
use crate::sys::memory::HostBytes;
use crate::vulkan::adapter::BUFFER_ALIGNMENT;
use crate::vulkan::memory::{Buffer, Placement, Span};
use smallvec::SmallVec;
use std::ops::Range;

/// Scratch memory comes in chunks of this size, which is also the most that one request may ask for.
pub const CHUNK_BYTES: usize = 2 << 20;

/// Memory that belongs to a batch until the batch is dropped.
#[derive(Clone, Copy, Debug)]
pub struct Scratch {
    pub(super) placement: Placement,
    chunk: usize,
    offset: usize,
    len: usize,
}

impl Scratch {
    /// Its first bytes, up to `most` of them.
    pub fn first(self, most: usize) -> Self {
        Self { len: self.len.min(most), ..self }
    }

    fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        std::iter::once(self.offset..self.offset + self.len)
    }
}

#[derive(Default)]
pub(super) struct Arena {
    pub chunks: SmallVec<[Buffer; 1]>,
    /// How much of the last chunk is handed out.
    used: usize,
}

impl Arena {
    /// Where the last chunk is full, `new_chunk` is told how many there are, and makes one of at least `len` bytes.
    pub fn reserve(
        &mut self,
        placement: Placement,
        len: usize,
        new_chunk: impl FnOnce(usize) -> Result<Buffer>,
    ) -> Result<Scratch> {
        ensure!(len <= CHUNK_BYTES, CL_OUT_OF_RESOURCES, "a command needs {len} bytes of scratch memory");
        if self.chunks.last().is_none_or(|chunk| self.used + len > chunk.size()) {
            self.chunks.push(new_chunk(self.chunks.len())?);
            self.used = 0;
        }
        let scratch = Scratch { placement, chunk: self.chunks.len() - 1, offset: self.used, len };
        self.used += len.next_multiple_of(BUFFER_ALIGNMENT);
        Ok(scratch)
    }

    pub fn bytes(&self, scratch: Scratch) -> HostBytes<'_> {
        self.chunks[scratch.chunk].host().expect("host scratch is mapped").part(scratch.offset, scratch.len)
    }

    /// The bytes as the device left them.
    pub fn fetch(&self, scratch: Scratch) -> Result<HostBytes<'_>> {
        self.chunks[scratch.chunk].invalidate(scratch.ranges())?;
        Ok(self.bytes(scratch))
    }

    /// Writes its first bytes for the device to see.
    pub fn store(&self, scratch: Scratch, bytes: &[u8]) -> Result<()> {
        let written = scratch.first(bytes.len());
        self.fetch(written)?.write(bytes);
        self.chunks[scratch.chunk].flush(written.ranges())
    }

    pub fn span(&self, scratch: Scratch) -> Span {
        Span::of(&self.chunks[scratch.chunk]).part(scratch.offset, scratch.len)
    }
}

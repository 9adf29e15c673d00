//! The memory of large buffers that were released, kept for later ones of about the same size.
//!
//! Libraries make and release a temporary buffer in every call. Asking Vulkan for 200 MiB and giving it back takes
//! NVIDIA's driver longer than a product of two large matrices.

use ash::vk::MemoryRequirements;
use gpu_allocator::vulkan::Allocation;
use std::collections::VecDeque;

/// Smaller buffers need no spares, since they lie in blocks that the allocator keeps.
const FEWEST_BYTES: u64 = 8 << 20;
/// Spares hold at most one part in this many of the device's memory, which other processes may want.
const SHARE: u64 = 16;

pub struct Spares {
    /// Oldest first, each with the memory types that its buffer allowed.
    kept: VecDeque<(Allocation, u32)>,
    most_bytes: u64,
}

impl Spares {
    pub fn new(memory_bytes: u64) -> Self {
        Self { kept: VecDeque::new(), most_bytes: memory_bytes / SHARE }
    }

    /// The smallest that fits, unless it would waste more than an eighth.
    pub fn take(&mut self, wanted: MemoryRequirements) -> Option<Allocation> {
        let fits = |(memory, types): &(Allocation, u32)| {
            (wanted.size..=wanted.size + wanted.size / 8).contains(&memory.size())
                && memory.offset().is_multiple_of(wanted.alignment)
                && *types == wanted.memory_type_bits
        };
        let fitting = (0..self.kept.len()).filter(|&index| fits(&self.kept[index]));
        self.kept.remove(fitting.min_by_key(|&index| self.kept[index].0.size())?).map(|(memory, _)| memory)
    }

    /// Keeps the memory if it is worth keeping. Gives what must be freed: this memory, or older spares.
    pub fn keep(&mut self, memory: Allocation, types: u32) -> Vec<Allocation> {
        if !(FEWEST_BYTES..=self.most_bytes).contains(&memory.size()) {
            return vec![memory];
        }
        self.kept.push_back((memory, types));
        let is_over = |spares: &Self| spares.kept.iter().map(|(it, _)| it.size()).sum::<u64>() > spares.most_bytes;
        std::iter::from_fn(|| is_over(self).then(|| self.kept.pop_front())?).map(|(memory, _)| memory).collect()
    }

    pub fn take_all(&mut self) -> Vec<Allocation> {
        self.kept.drain(..).map(|(memory, _)| memory).collect()
    }
}

//! Chooses among a device's memory types. A set of them has a bit for each, as in Vulkan.

use ash::vk::{self, MemoryPropertyFlags as Is};

/// The types that have these properties.
pub(super) fn types_with(types: &[vk::MemoryType], flags: Is) -> u32 {
    let found = (0..).zip(types).filter(|(_, it)| it.property_flags.contains(flags));
    found.fold(0, |bits, (index, _)| bits | 1 << index)
}

/// The memory types to allocate from, where none is both cached and coherent and some are cached.
pub(super) fn incoherent_types(types: &[vk::MemoryType], allowed: u32) -> Option<u32> {
    let having = |flags: Is| types_with(types, Is::HOST_VISIBLE | flags) & allowed;
    Some(having(Is::HOST_CACHED)).filter(|&cached| cached != 0 && having(Is::HOST_CACHED | Is::HOST_COHERENT) == 0)
}

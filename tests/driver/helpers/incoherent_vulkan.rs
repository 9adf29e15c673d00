//! Gives any device the memory of an Atom: coherent but uncached, or cached but not coherent.
//!
//! The host gets a cache of our own in place of the second kind. Lines leave it only by a flush, and enter it only by
//! an invalidation, which also drops what wasn't flushed.

use crate::helpers::faulty_vulkan;
use ash::vk::{self, MemoryPropertyFlags as Is};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::sync::{Mutex, OnceLock};

const LINE: usize = 64;

/// The number of the type that we add, and of the real one behind it.
static TYPES: OnceLock<(u32, u32)> = OnceLock::new();
static REAL: Mutex<BTreeMap<Vec<u8>, usize>> = Mutex::new(BTreeMap::new());
static CACHES: Mutex<BTreeMap<vk::DeviceMemory, Cache>> = Mutex::new(BTreeMap::new());

struct Cache {
    /// The addresses of the real mapping and of what the host sees.
    memory: usize,
    lines: usize,
    /// The lines as they were last read or written back.
    clean: Vec<u8>,
}

/// To be called before the first OpenCL call.
pub fn install() {
    faulty_vulkan::install_with(|name, real| {
        REAL.lock().unwrap().insert(name.to_bytes().into(), real);
        match name.to_bytes() {
            b"vkGetPhysicalDeviceMemoryProperties" => properties as *const () as usize,
            b"vkGetBufferMemoryRequirements" => requirements as *const () as usize,
            b"vkAllocateMemory" => allocate as *const () as usize,
            b"vkMapMemory" => map as *const () as usize,
            b"vkFlushMappedMemoryRanges" => synchronise::<true> as *const () as usize,
            b"vkInvalidateMappedMemoryRanges" => synchronise::<false> as *const () as usize,
            _ => real,
        }
    });
}

pub fn was_used() -> bool {
    !CACHES.lock().unwrap().is_empty()
}

/// Whether the host has read these bytes into a cache, and so not straight from uncached memory.
pub fn has_cached(bytes: &[u8]) -> bool {
    let holds = |cache: &Cache| cache.clean.chunks(LINE).any(|line| line.windows(bytes.len()).any(|it| it == bytes));
    CACHES.lock().unwrap().values().any(holds)
}

/// # Safety
/// `F` is the function's type.
unsafe fn real<F>(name: &CStr) -> F {
    // SAFETY: as the caller promises.
    unsafe { std::mem::transmute_copy(&REAL.lock().unwrap()[name.to_bytes()]) }
}

unsafe extern "system" fn properties(device: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties) {
    // SAFETY: the arguments are those of a valid call.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceMemoryProperties>(c"vkGetPhysicalDeviceMemoryProperties")(device, out);
    }
    let find = |flags| out.memory_types_as_slice().iter().position(|it| it.property_flags.contains(flags));
    let behind = find(Is::HOST_COHERENT | Is::HOST_CACHED).or(find(Is::HOST_COHERENT)).unwrap();
    let (added, _) = *TYPES.get_or_init(|| (out.memory_type_count, behind as u32));
    out.memory_types[..added as usize].iter_mut().for_each(|it| it.property_flags &= !Is::HOST_CACHED);
    out.memory_types[added as usize] = out.memory_types[behind].property_flags(Is::HOST_VISIBLE | Is::HOST_CACHED);
    out.memory_type_count += 1;
}

unsafe extern "system" fn requirements(device: vk::Device, buffer: vk::Buffer, out: &mut vk::MemoryRequirements) {
    // SAFETY: the arguments are those of a valid call.
    unsafe { real::<vk::PFN_vkGetBufferMemoryRequirements>(c"vkGetBufferMemoryRequirements")(device, buffer, out) };
    let (added, behind) = TYPES.wait();
    out.memory_type_bits |= (out.memory_type_bits >> behind & 1) << added;
}

unsafe extern "system" fn allocate(
    device: vk::Device,
    info: &vk::MemoryAllocateInfo,
    callbacks: *const vk::AllocationCallbacks,
    out: &mut vk::DeviceMemory,
) -> vk::Result {
    let &(added, behind) = TYPES.wait();
    let is_ours = info.memory_type_index == added;
    let info = if is_ours { info.memory_type_index(behind) } else { *info };
    // SAFETY: the arguments are those of a valid call.
    let result = unsafe { real::<vk::PFN_vkAllocateMemory>(c"vkAllocateMemory")(device, &info, callbacks, out) };
    // A handle may be that of memory which was freed.
    CACHES.lock().unwrap().remove(out);
    if is_ours {
        let clean = vec![0xa5; info.allocation_size as usize];
        let lines = clean.clone().leak().as_mut_ptr().expose_provenance();
        CACHES.lock().unwrap().insert(*out, Cache { memory: 0, lines, clean });
    }
    result
}

unsafe extern "system" fn map(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    size: u64,
    flags: vk::MemoryMapFlags,
    out: &mut *mut c_void,
) -> vk::Result {
    assert_eq!(offset, 0);
    // SAFETY: the arguments are those of a valid call.
    let result = unsafe { real::<vk::PFN_vkMapMemory>(c"vkMapMemory")(device, memory, offset, size, flags, out) };
    if let Some(cache) = CACHES.lock().unwrap().get_mut(&memory) {
        cache.memory = std::mem::replace(out, cache.lines as *mut c_void).expose_provenance();
    }
    result
}

unsafe extern "system" fn synchronise<const FLUSHES: bool>(
    _: vk::Device,
    count: u32,
    ranges: *const vk::MappedMemoryRange,
) -> vk::Result {
    let mut caches = CACHES.lock().unwrap();
    // SAFETY: the arguments are those of a valid call.
    for range in unsafe { std::slice::from_raw_parts(ranges, count as usize) } {
        let (cache, start, len) = (caches.get_mut(&range.memory).unwrap(), range.offset as usize, range.size as usize);
        assert!(start.is_multiple_of(LINE) && len.is_multiple_of(LINE));
        for (at, clean) in (start..).step_by(LINE).zip(cache.clean[start..][..len].as_chunks_mut::<LINE>().0) {
            let [memory, line] = [cache.memory, cache.lines].map(|base| (base + at) as *mut [u8; LINE]);
            // SAFETY: both are as long as `clean`.
            unsafe {
                if !FLUSHES {
                    line.write(memory.read());
                } else if line.read() != *clean {
                    memory.write(line.read());
                }
                *clean = line.read();
            }
        }
    }
    vk::Result::SUCCESS
}

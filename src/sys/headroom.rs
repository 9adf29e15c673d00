//! Refuses a call while there is still room to say so.
//!
//! A process may run out of address space (`ulimit -v`) or of mappings (`vm.max_map_count`). A failed `malloc` then
//! aborts Rust's code, and crashes most Vulkan drivers. So the driver leaves a reserve when it takes memory, and looks
//! for room before work whose allocations it can't check. Room is found by asking for it, and giving it back at once.

use crate::error::{Result, ensure};
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use rustix::param::page_size;
use std::cell::Cell;

/// What is left when buffers have taken all that they may.
const RESERVE_BYTES: usize = 16 << 20;
const RESERVE_MAPPINGS: usize = 48;

/// What is left when small objects and commands have. It lets the enqueued work run.
const HEAP_RESERVE_BYTES: usize = 4 << 20;
/// `malloc` serves this much from its heap.
const HEAP_PIECE_BYTES: usize = 32 << 10;

/// With this much room, a thread checks again only after [`LONG_INTERVAL`] calls.
const AMPLE_BYTES: usize = 64 << 20;
const LONG_INTERVAL: usize = 1024;
const SHORT_INTERVAL: usize = 32;

/// Whether this much more can be mapped, and the reserve still be there.
pub fn ensure(bytes: usize) -> Result<()> {
    let trial = try_mapping(bytes.saturating_add(RESERVE_BYTES), RESERVE_MAPPINGS);
    ensure!(trial.is_some(), CL_OUT_OF_HOST_MEMORY, "the process is running out of memory or of address space");
    let can_map = trial == Some(true);
    ensure!(can_map, CL_OUT_OF_HOST_MEMORY, "the process is running out of mappings; vm.max_map_count limits them");
    Ok(())
}

/// As [`ensure`] for one mapping of our own. Checking takes longer than mapping, so only some small ones are checked.
pub fn ensure_for_mapping(bytes: usize) -> Result<()> {
    thread_local!(static UNCHECKED: Cell<usize> = const { Cell::new(0) });
    if UNCHECKED.get() == 0 || bytes > 64 * page_size() {
        ensure(bytes)?;
        UNCHECKED.set(RESERVE_MAPPINGS / 6);
    }
    UNCHECKED.set(UNCHECKED.get() - 1);
    Ok(())
}

/// Whether this much can be allocated on the heap. What the program has freed counts, though it may still be mapped.
pub fn ensure_heap(bytes: usize) -> Result<()> {
    let can_allocate = || {
        let pieces = std::iter::repeat_n(HEAP_PIECE_BYTES, HEAP_RESERVE_BYTES / HEAP_PIECE_BYTES);
        let mut held = [const { Vec::<u8>::new() }; 1 + HEAP_RESERVE_BYTES / HEAP_PIECE_BYTES];
        let fit = held.iter_mut().zip([bytes].into_iter().chain(pieces)).all(|(it, n)| it.try_reserve_exact(n).is_ok());
        // Otherwise the compiler may leave out allocations that nothing uses.
        std::hint::black_box(&held);
        fit
    };
    let has_room = try_mapping(bytes.saturating_add(HEAP_RESERVE_BYTES), 1).is_some() || can_allocate();
    ensure!(has_room, CL_OUT_OF_HOST_MEMORY, "the process is running out of memory or of address space");
    Ok(())
}

/// As [`ensure_heap`] for copies of the application's data. The reserve has room for those of a little.
pub fn ensure_for_copies(bytes: usize, copies: usize) -> Result<()> {
    if bytes > HEAP_PIECE_BYTES { ensure_heap(bytes.saturating_mul(copies)) } else { Ok(()) }
}

/// For each call that makes an object or a command. `growth` gives the bytes that tables may soon take to grow.
#[inline]
pub fn ensure_for_object(growth: fn() -> usize) -> Result<()> {
    thread_local!(static UNCHECKED: Cell<usize> = const { Cell::new(0) });
    UNCHECKED.with(|unchecked| {
        if unchecked.get() == 0 {
            unchecked.set(interval(growth())?);
        }
        unchecked.set(unchecked.get() - 1);
        Ok(())
    })
}

/// How many calls can be made before the next check.
#[cold]
fn interval(growth: usize) -> Result<usize> {
    match try_mapping(AMPLE_BYTES + growth, 1) {
        Some(_) => Ok(LONG_INTERVAL),
        None => ensure_heap(growth).map(|()| SHORT_INTERVAL),
    }
}

/// The bytes that a table which doubles may ask for before the next check.
pub fn growth(len: usize, item_bytes: usize) -> usize {
    let soon = (len + 2 * LONG_INTERVAL).next_power_of_two();
    if soon > len.next_power_of_two() || len.is_power_of_two() { soon * item_bytes } else { 0 }
}

/// Maps this many bytes for a moment, and tells whether they could be split into so many mappings. `None` where
/// there is no room for the bytes.
fn try_mapping(bytes: usize, mappings: usize) -> Option<bool> {
    let (page, protection) = (page_size(), ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: the mapping replaces no other and nothing uses it. Callers' bytes have a page for each of the mappings.
    unsafe {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        let start = mm::mmap_anonymous(std::ptr::null_mut(), bytes, protection, flags).ok()?;
        let split_off = |index| mm::mprotect(start.byte_add(index * page), page, MprotectFlags::empty()).is_ok();
        let can_be_split = (1..mappings).step_by(2).all(split_off);
        _ = mm::munmap(start, bytes);
        Some(can_be_split)
    }
}

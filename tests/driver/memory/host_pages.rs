//! The host's own memory on a device with Intel's caches and Intel's way of pinning pages.

use super::svm::{Svm, allocate};
use crate::helpers::common::*;
use crate::helpers::wrapped_vulkan;
use ash::vk;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{collections::BTreeMap, sync::Mutex};
use support::cl::*;
use support::{ChildOutput, Context, QueueExt, in_child, role};

const ADD: &str = "kernel void add(global uchar *to, global const uchar *from) {
    to[get_global_id(0)] += from[get_global_id(0)];
}";
const PAGE: usize = 4096;

fn as_intel(body: impl FnOnce()) -> ChildOutput {
    let _context = role().is_none().then(Context::new);
    let settings = [
        ("VULCL_MEMORY", "shared"),
        ("VULCL_DEVICE_PROFILE", "intel-gen9"),
        ("VULCL_LOG", "warn"),
        // A variant that is compiled in the background could map its own memory where a test has just unmapped a page.
        ("VULCL_VARIANTS", "0"),
    ];
    in_child(&settings, body).assert_success()
}

/// New pages that are full of ones.
fn pages(count: usize) -> *mut u8 {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping replaces no other, and is written only if it was made.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), count * PAGE, access, kind, -1, 0);
        assert!(start != libc::MAP_FAILED);
        start.write_bytes(1, count * PAGE);
        start.cast()
    }
}

#[test]
fn a_buffer_that_kernels_write_is_used_in_place_only_if_it_is_whole_cache_lines() {
    as_intel(|| {
        let context = Context::new();
        let (queue, add) = (context.queue(), context.build(ADD, "").kernel("add"));
        for (offset, len, is_in_place) in [(64, 192, true), (16, 192, false), (64, 200, false), (32, 32, false)] {
            let host = pages(1).wrapping_add(offset);
            // SAFETY: the page is never freed, and the host reads it only while no command runs.
            unsafe {
                let buffer = context.buffer_with(CL_MEM_USE_HOST_PTR, len, host);
                queue.launch(add.set_args(&[&buffer, &buffer]), len, &[]).wait();
                assert_eq!(host.read_volatile() == 2, is_in_place, "{len} bytes at {offset}");
                let mapped = map(&queue, &buffer, CL_MAP_READ, (0, len));
                assert!(mapped.start == host && mapped.to_vec() == vec![2; len]);
            }
        }
    });
}

#[test]
fn a_read_only_buffer_of_partial_lines_is_used_in_place_and_written_only_by_the_host() {
    static DEVICE_WRITES: AtomicUsize = AtomicUsize::new(0);
    as_intel(|| {
        const LEN: usize = 40_008;
        wrapped_vulkan::install(&["vkCmdFillBuffer", "vkCmdCopyBuffer"], |_, _, call| -> vk::Result {
            DEVICE_WRITES.fetch_add(1, SeqCst);
            call()
        });
        let context = Context::new();
        let (queue, add, all) = (context.queue(), context.build(ADD, "").kernel("add"), pages(10));
        // SAFETY: the pages are never freed.
        let table = unsafe { context.buffer_with(CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, LEN, all.add(16)) };
        let (total, sevens, gate) = (context.buffer(&[0u8; LEN]), context.buffer(&[7u8; 8]), context.user_event());
        queue.launch(add.set_args(&[&total, &table]), LEN, &[&gate]);
        fill(&queue, &table, &[2, 3], 2, LEN - 2).unwrap();
        copy(&queue, (&sevens, 0), (&table, LEN - 4), 4).unwrap();
        // SAFETY: the string lasts.
        unsafe { start_write(&queue, &table, (1, 2), b"\x08\x09".as_ptr(), &[]) }.unwrap();
        queue.launch(&add, LEN, &[]);
        gate.set_status(CL_COMPLETE);

        let written = [&[1, 8, 9, 3], &[2, 3].repeat(LEN / 2 - 4)[..], &[7; 4]].concat();
        assert!(queue.read(&total).into_iter().eq(written.iter().map(|byte| byte + 1)));
        // SAFETY: no command is running.
        let around = unsafe { std::slice::from_raw_parts(all, LEN + 32) };
        assert!(around == [&[1; 16], &written[..], &[1; 16]].concat());
        assert_eq!(DEVICE_WRITES.load(SeqCst), 0);
    });
}

const PINNING: [&str; 3] = ["vkAllocateMemory", "vkFreeMemory", "vkQueueSubmit"];

/// Like Mesa on i915, it loses the device at a submission unless the pages of all imported memory can be written.
fn pinning(index: usize, arguments: [usize; 6], call: &dyn Fn() -> vk::Result) -> vk::Result {
    static IMPORTS: Mutex<BTreeMap<usize, (usize, usize)>> = Mutex::new(BTreeMap::new());
    let mut imports = IMPORTS.lock().unwrap();
    // SAFETY: the advice only faults pages in.
    let is_gone = |&(start, len)| unsafe { libc::madvise(start as *mut _, len, libc::MADV_POPULATE_WRITE) } != 0;
    let result = match PINNING[index] {
        "vkQueueSubmit" if imports.values().any(is_gone) => vk::Result::ERROR_DEVICE_LOST,
        _ => call(),
    };
    match PINNING[index] {
        // SAFETY: the arguments are those of a valid call, and each struct in the chain has the type that it says.
        "vkAllocateMemory" => unsafe {
            let info = &*(arguments[1] as *const vk::MemoryAllocateInfo);
            let first = info.p_next.cast::<vk::BaseInStructure>().as_ref();
            let mut chain = std::iter::successors(first, |it| it.p_next.as_ref());
            if let Some(import) = chain.find(|it| it.s_type == vk::StructureType::IMPORT_MEMORY_HOST_POINTER_INFO_EXT) {
                let start = (*std::ptr::from_ref(import).cast::<vk::ImportMemoryHostPointerInfoEXT>()).p_host_pointer;
                imports.insert(*(arguments[3] as *const usize), (start.addr(), info.allocation_size as usize));
            }
        },
        "vkFreeMemory" => _ = imports.remove(&arguments[1]),
        _ => {}
    }
    result
}

#[test]
fn a_host_pointer_that_is_freed_before_its_buffer_harms_only_that_buffer() {
    // SAFETY: the range is empty.
    if unsafe { libc::madvise(std::ptr::null_mut(), 0, libc::MADV_POPULATE_WRITE) } != 0 {
        return support::skip("Linux before 5.14 can't tell whether pages can be pinned");
    }
    as_intel(|| {
        wrapped_vulkan::install(&PINNING, pinning);
        let context = Context::new();
        let (queue, add, digits) = (context.queue(), context.build(ADD, "").kernel("add"), Digits::new(&context));
        // SAFETY: the pages are never freed.
        let kept = unsafe { context.buffer_with::<u8>(CL_MEM_USE_HOST_PTR, PAGE, pages(1)) };
        digits.append(&queue, 9, &[]).wait();
        // The middle page goes, the last goes, or the addresses go to something that can't be written.
        for (digit, page, is_unmapped) in [(1, 1, true), (2, 2, true), (3, 0, false), (4, 2, false)] {
            let host = pages(3);
            // SAFETY: the pages are the test's own, and no command uses one after it is gone.
            let buffer = unsafe {
                let buffer = context.buffer_with::<u8>(CL_MEM_USE_HOST_PTR, 3 * PAGE, host);
                queue.launch(add.set_args(&[&kept, &buffer]), PAGE, &[]).wait();
                let gone = host.add(page * PAGE).cast();
                assert_eq!(if is_unmapped { libc::munmap(gone, PAGE) } else { libc::mprotect(gone, PAGE, 0) }, 0);
                buffer
            };
            let refused = Some(CL_MEM_OBJECT_ALLOCATION_FAILURE);
            // Either an enqueue or a submission is the first to find out.
            assert!(digit % 2 == 1 || queue.try_launch(&add, 1, &[]).err() == refused);
            digits.append(&queue, digit, &[]).wait();
            assert_eq!(fill(&queue, &buffer, &[0], 0, 1).err(), refused);
        }
        assert_eq!((digits.read(&queue), queue.read(&kept)), (91_234, vec![5; PAGE]));
    });
}

#[test]
fn shared_virtual_memory_is_coarse_grained_and_still_copies_nothing() {
    as_intel(|| {
        let context = Context::new();
        assert_eq!(context.device().info::<u64>(CL_DEVICE_SVM_CAPABILITIES), CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
        assert!(allocate::<u8>(&context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 1).is_null());
        let (byte, add) = (allocate::<u8>(&context, 0, 1), context.build(ADD, "").kernel("add"));
        // SAFETY: the allocation is never freed, and the host uses it only while no command runs.
        unsafe {
            byte.write_volatile(21);
            context.queue().launch(add.set_args(&[&Svm(byte), &Svm(byte)]), 1, &[]).wait();
            assert_eq!(byte.read_volatile(), 42);
        }
    });
}

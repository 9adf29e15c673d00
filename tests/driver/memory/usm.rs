//! `cl_intel_unified_shared_memory`, in shared memory and in staged.

use super::svm::with_svm;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Argument, Context, Event, Kernel, Queue, QueueExt, check, create, extension};

const KINDS: [u32; 3] = [CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_SHARED_INTEL];
const WORDS: usize = 1000;
const SOURCE: &str = "
kernel void add(global uint *to, global const uint *from) { atomic_add(to + get_global_id(0), from[get_global_id(0)]); }
kernel void add_through(global const ulong *address) { ((global uint *)*address)[get_global_id(0)] += 1; }";

struct Pointer(*mut u32);

impl Argument for Pointer {
    fn set(&self, kernel: &Kernel, index: u32) -> cl_int {
        // SAFETY: the kernel is live, and the driver doesn't follow the pointer.
        unsafe { extension!(clSetKernelArgMemPointerINTEL_t)(kernel.raw(), index, self.0.cast()) }
    }
}

fn try_allocate(
    context: &Context,
    kind: u32,
    properties: &[u64],
    size: usize,
    alignment: u32,
) -> Result<*mut u32, cl_int> {
    let (raw, device, list) =
        (context.raw(), context.device().raw(), if properties.is_empty() { null() } else { properties.as_ptr() });
    // SAFETY: the handles are live, and the list is null or ends in 0.
    let pointer = create(|code| unsafe {
        match kind {
            CL_MEM_TYPE_HOST_INTEL => extension!(clHostMemAllocINTEL_t)(raw, list, size, alignment, code),
            CL_MEM_TYPE_DEVICE_INTEL => extension!(clDeviceMemAllocINTEL_t)(raw, device, list, size, alignment, code),
            _ => extension!(clSharedMemAllocINTEL_t)(raw, device, list, size, alignment, code),
        }
    });
    pointer.map(|it| it.cast())
}

fn allocate(context: &Context, kind: u32) -> *mut u32 {
    try_allocate(context, kind, &[], 4 * WORDS, 0).unwrap()
}

fn free(context: &Context, pointer: *mut u32) -> cl_int {
    // SAFETY: the context is live.
    unsafe { extension!(clMemBlockingFreeINTEL_t)(context.raw(), pointer.cast()) }
}

/// Every caller's memory has room, and outlives the copy.
fn copy(queue: &Queue, to: *mut u32, from: *const u32, count: usize) {
    // SAFETY: as above.
    check(unsafe {
        extension!(clEnqueueMemcpyINTEL_t)(
            queue.raw(),
            CL_TRUE,
            to.cast(),
            from.cast(),
            4 * count,
            0,
            null(),
            null_mut(),
        )
    });
}

fn read(queue: &Queue, from: *const u32) -> Vec<u32> {
    let mut words = vec![0; WORDS];
    copy(queue, words.as_mut_ptr(), from, WORDS);
    words
}

fn fill(queue: &Queue, to: *mut u32, value: u32, count: usize) -> Result<Event, cl_int> {
    // SAFETY: the pattern is read during the call.
    queue.try_enqueue(&[], |waits, list, event| unsafe {
        extension!(clEnqueueMemFillINTEL_t)(
            queue.raw(),
            to.cast(),
            (&raw const value).cast(),
            4,
            4 * count,
            waits,
            list,
            event,
        )
    })
}

fn info<T: support::Pod>(context: &Context, pointer: *const u32, name: u32) -> T {
    // SAFETY: the context is live, and the buffer has the size stated.
    support::info(name, |name, size, value, out| unsafe {
        extension!(clGetMemAllocInfoINTEL_t)(context.raw(), pointer.cast(), name, size, value, out)
    })
}

#[test]
fn fills_copies_and_kernels_work_between_all_kinds_and_inside_allocations() {
    with_svm(&[], |context, queue| {
        let (add, ramp) = (context.build(SOURCE, "").kernel("add"), Vec::from_iter(0..WORDS as u32));
        for (own, other) in KINDS.into_iter().flat_map(|own| KINDS.map(|other| (own, other))) {
            let [to, from] = [own, other].map(|kind| allocate(context, kind));
            fill(queue, to, 7, WORDS).unwrap();
            copy(queue, from, ramp.as_ptr(), WORDS);
            queue.run(&add, WORDS - 3, &[&Pointer(to.wrapping_add(3)), &Pointer(from.wrapping_add(1))]);
            copy(queue, to, from.wrapping_add(500), 2);
            let wanted = Vec::from_iter([500, 501, 7].into_iter().chain(8..WORDS as u32 + 5));
            assert_eq!(read(queue, to), wanted, "{own:#x} and {other:#x}");
            [to, from].into_iter().for_each(|pointer| check(free(context, pointer)));
        }
    });
}

#[test]
fn the_host_and_kernels_take_turns_without_maps_also_through_a_stored_pointer() {
    with_svm(&[], |context, queue| {
        let kernel = context.build(SOURCE, "").kernel("add_through");
        for kind in [CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_SHARED_INTEL] {
            let [words, address] = [(); 2].map(|()| allocate(context, kind));
            // SAFETY: the host may use these allocations while no kernel does.
            unsafe {
                address.cast::<usize>().write(words.addr());
                for turn in 0..20 {
                    std::slice::from_raw_parts_mut(words, WORDS).fill(10 * turn);
                    queue.launch(kernel.set_args(&[&Pointer(address)]), WORDS, &[]).wait();
                    assert_eq!(std::slice::from_raw_parts(words, WORDS), [10 * turn + 1; WORDS]);
                }
            }
        }
    });
}

#[test]
fn an_allocation_tells_what_it_is_from_any_pointer_into_it() {
    with_svm(&[], |context, _| {
        for kind in KINDS {
            let flags = CL_MEM_ALLOC_WRITE_COMBINED_INTEL;
            let start = try_allocate(context, kind, &[CL_MEM_ALLOC_FLAGS_INTEL, flags, 0], 4 * WORDS, 1024).unwrap();
            let (last, device) = (start.wrapping_add(WORDS - 1), context.device().raw().addr());
            assert!(start.addr().is_multiple_of(1024));
            assert_eq!(info::<u32>(context, last, CL_MEM_ALLOC_TYPE_INTEL), kind);
            let names = [
                CL_MEM_ALLOC_BASE_PTR_INTEL,
                CL_MEM_ALLOC_SIZE_INTEL,
                CL_MEM_ALLOC_DEVICE_INTEL,
                CL_MEM_ALLOC_FLAGS_INTEL as u32,
            ];
            let device = if kind == CL_MEM_TYPE_HOST_INTEL { 0 } else { device };
            assert_eq!(
                names.map(|name| info::<usize>(context, last, name)),
                [start.addr(), 4 * WORDS, device, flags as usize]
            );
            assert_eq!(free(context, last), CL_INVALID_VALUE);
            check(free(context, start));
            assert_eq!(info::<u32>(context, last, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
            assert_eq!(names.map(|name| info::<usize>(context, last, name)), [0; 4]);
        }
    });
}

#[test]
fn bad_requests_get_their_codes() {
    with_svm(&[], |context, queue| {
        let placed = |flags| [CL_MEM_ALLOC_FLAGS_INTEL, flags, 0];
        let [on_host, on_device] =
            [CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL];
        for kind in KINDS {
            let code =
                |properties: &[u64], size, alignment| try_allocate(context, kind, properties, size, alignment).err();
            assert_eq!([code(&[], 0, 0), code(&[], usize::MAX, 0)], [Some(CL_INVALID_BUFFER_SIZE); 2]);
            assert_eq!(code(&[], 8, 24), Some(CL_INVALID_VALUE));
            assert_eq!(
                [code(&[1, 1, 0], 8, 0), code(&placed(on_host | on_device), 8, 0)],
                [Some(CL_INVALID_PROPERTY); 2]
            );
            assert_eq!(code(&placed(on_host), 8, 0), (kind != CL_MEM_TYPE_SHARED_INTEL).then_some(CL_INVALID_PROPERTY));
            assert_eq!(fill(queue, allocate(context, kind), 0, WORDS + 1).err(), Some(CL_INVALID_VALUE));
        }
        assert_eq!([free(context, null_mut()), free(context, &mut 0)], [CL_SUCCESS, CL_INVALID_VALUE]);
    });
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_use_the_memory_and_for_no_others() {
    with_svm(&[], |context, queue| {
        let add = context.build(SOURCE, "").kernel("add");
        for _ in 0..20 {
            let [to, from, unused] = [(); 3].map(|()| allocate(context, CL_MEM_TYPE_DEVICE_INTEL));
            let (gate, never) = (context.user_event(), context.user_event());
            let launch = queue.launch(add.set_args(&[&Pointer(to), &Pointer(from)]), WORDS, &[&gate]);
            queue.marker(&[&never]);
            check(free(context, unused));
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                    gate.set_status(CL_COMPLETE);
                });
                check(free(context, from));
                assert_eq!(launch.status(), CL_COMPLETE);
            });
            never.set_status(CL_COMPLETE);
        }
    });
}

#[test]
fn a_blocking_free_does_not_wait_for_a_buffer_of_the_memory() {
    with_svm(&[], |context, queue| {
        let words = allocate(context, CL_MEM_TYPE_HOST_INTEL);
        fill(queue, words, 9, WORDS).unwrap();
        // SAFETY: the driver keeps the allocation for as long as the buffer.
        let buffer = unsafe { context.buffer_with::<u32>(CL_MEM_USE_HOST_PTR, WORDS, words.cast()) };
        check(free(context, words));
        assert_eq!(queue.read(&buffer), [9; WORDS]);
    });
}

#[test]
fn a_buffer_is_read_into_any_kind_and_written_from_it() {
    with_svm(&[], |context, queue| {
        let add = context.build(SOURCE, "").kernel("add");
        for kind in KINDS {
            let (words, buffer) = (allocate(context, kind), context.buffer(&Vec::from_iter(0..WORDS as u32)));
            let (raw, own, part) = (queue.raw(), buffer.raw(), words.wrapping_add(10).cast());
            fill(queue, words, 7, WORDS).unwrap();
            // SAFETY: the ranges lie in the buffer and in the allocation, which outlasts the commands.
            check(unsafe { clEnqueueReadBuffer(raw, own, CL_FALSE, 400, 12, part, 0, null(), null_mut()) });
            queue.run(&add, WORDS, &[&Pointer(words), &buffer]);
            // SAFETY: as above.
            check(unsafe { clEnqueueWriteBuffer(raw, own, CL_FALSE, 4, 16, part, 0, null(), null_mut()) });
            assert_eq!(queue.read(&buffer)[..6], [0, 110, 112, 114, 20, 5], "{kind:#x}");
            check(free(context, words));
        }
    });
}

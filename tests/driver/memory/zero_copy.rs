//! Shared memory: what is copied, what happens where an import can't be had, and memory that isn't coherent.

use super::images;
use crate::helpers::common::*;
use crate::helpers::faulty_vulkan::{self, Fault};
use crate::helpers::incoherent_vulkan;
use support::cl::*;
use support::{ChildOutput, Context, QueueExt, Range, in_child, rerun, role};

const ADD: &str = "kernel void add(global uchar *to, global const uchar *from) {
    to[get_global_id(0)] += from[get_global_id(0)];
}";
const SHARED: (&str, &str) = ("VULCL_MEMORY", "shared");

fn sums(one: &[u8], other: &[u8]) -> Vec<u8> {
    one.iter().zip(other).map(|(one, other)| one.wrapping_add(*other)).collect()
}

/// Two small neighbours from `malloc` and a large one, there and back again in each of the ways that programs use.
fn round_trips() {
    let context = Context::new();
    let (queue, add) = (context.queue(), context.build(ADD, "").kernel("add"));
    for len in [100, 3 << 20] {
        let start = random_bytes(1, len);
        let mut hosts = vec![start.clone(); if len < 4096 { 64 } else { 2 }];
        let page = |host: &Vec<u8>| host.as_ptr().addr() / 4096;
        let first = hosts.windows(2).position(|pair| len > 4096 || page(&pair[0]) == page(&pair[1])).unwrap();
        let pointers = [first, first + 1].map(|index| hosts[index].as_mut_ptr());
        // SAFETY: `hosts` outlives the buffers.
        let [to, from] = pointers.map(|host| unsafe { context.buffer_with(CL_MEM_USE_HOST_PTR, len, host) });
        let mapped = map(&queue, &from, CL_MAP_WRITE, (0, len));
        mapped.fill(3);
        mapped.unmap(&queue);
        queue.run(&add, len, &[&to, &from]);
        let mapped = map(&queue, &to, CL_MAP_READ, (0, len));
        assert!(mapped.to_vec() == sums(&start, &vec![3; len]));
        mapped.unmap(&queue);
        hosts[first + 1].fill(4);
        // SAFETY: the memory is the buffers' own.
        unsafe {
            start_write(&queue, &from, (0, len), pointers[1], &[]).unwrap();
            queue.launch(&add, len, &[]);
            start_read(&queue, &to, (0, len), pointers[0], &[]).unwrap().wait();
        }
        assert!(hosts[first] == sums(&start, &vec![7; len]));
    }
}

#[test]
fn the_summary_shows_no_bytes_copied_for_a_round_trip_of_host_pointers() {
    if role().is_some() {
        return round_trips();
    }
    let (context, folder) = (Context::new(), tempfile::tempdir().unwrap());
    if imports_whole_lines(&context) {
        return support::skip("`malloc` gives no whole cache lines");
    }
    let copied = |mode| -> usize {
        let mut child = rerun(mode);
        child.env("VULCL_MEMORY", mode).env("VULCL_TRACE", folder.path().join("trace.json"));
        let summary = ChildOutput::of(&mut child).assert_success().stderr;
        let total = summary.lines().find_map(|line| line.trim().strip_prefix("bytes copied"));
        total.unwrap_or_else(|| panic!("{summary}")).trim().parse().unwrap()
    };
    assert_eq!(copied("shared"), 0);
    // Two initial contents, two maps, an unmap, a write and a read.
    assert_eq!(copied("staged"), 7 * (100 + (3 << 20)));
}

#[test]
fn a_buffer_whose_import_fails_is_a_copy() {
    let _context = role().is_none().then(Context::new);
    let output = in_child(&[SHARED], || {
        faulty_vulkan::install();
        let context = Context::new();
        let (queue, add) = (context.queue(), context.build(ADD, "").kernel("add"));
        let steps = [c"vkCreateBuffer", c"vkAllocateMemory", c"vkBindBufferMemory"];
        for (skipped, step) in steps.into_iter().enumerate() {
            let mut host = [CacheLine([21; 64]); 80];
            let start = host.as_mut_ptr().cast::<u8>();
            faulty_vulkan::arm(Fault::NoMemory, skipped);
            // SAFETY: `host` outlives the buffer.
            let buffer = unsafe { context.buffer_with(CL_MEM_USE_HOST_PTR, 5120, start) };
            assert_eq!(faulty_vulkan::disarm(), Some(step));
            queue.run(&add, 5120, &[&buffer, &buffer]);
            assert_eq!(map(&queue, &buffer, CL_MAP_READ, (0, 5120)).start, start);
            assert_eq!(host.map(|line| line.0), [[42; 64]; 80]);
        }
    });
    output.assert_success();
}

#[test]
fn read_only_pages_are_never_handed_to_a_driver_that_would_pin_them_later() {
    #[repr(align(16))]
    struct Table([u8; 5000]);
    static TABLE: Table = Table([9; 5000]);
    let settings = [SHARED, ("VULCL_DEVICE_PROFILE", "intel-gen9"), ("VULCL_LOG", "vulcl::memory=info")];
    let output = in_child(&settings, || {
        let context = Context::new();
        let (queue, add) = (context.queue(), context.build(ADD, "").kernel("add"));
        // SAFETY: the table lasts, and nothing writes it.
        let table =
            unsafe { context.buffer_with(CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, 5000, TABLE.0.as_ptr().cast_mut()) };
        let total = context.buffer(&[1u8; 5000]);
        queue.run(&add, 5000, &[&total, &table]);
        assert_eq!(queue.read(&total), [10; 5000]);
    });
    let output = output.assert_success();
    // SAFETY: the range is empty.
    let kernel_can_tell = unsafe { libc::madvise(std::ptr::null_mut(), 0, libc::MADV_POPULATE_WRITE) } == 0;
    assert!(!kernel_can_tell || output.stderr.contains("can't import its pages"), "{output:?}");
}

#[test]
fn memory_that_is_cached_but_not_coherent_matches_a_model() {
    let _context = role().is_none().then(Context::new);
    let output = in_child(&[SHARED], || {
        const SIZE: usize = 300_000;
        incoherent_vulkan::install();
        let context = Context::new();
        let source = "constant uchar steps[] = {1, 2, 3};
            kernel void step_up(global uchar *x) { x[get_global_id(0)] += steps[get_global_id(0) % 3]; }";
        let (queue, step_up) = (context.queue(), context.build(source, "").kernel("step_up"));
        let (mut random, mut model) = (fastrand::Rng::with_seed(1), random_bytes(2, SIZE));
        let buffer = context.buffer(&model);
        for turn in 0..600 {
            // Most commands crowd into a few lines.
            let room = if turn % 20 == 0 { SIZE } else { 400 };
            let len = random.usize(1..room);
            let (at, fresh) = (random.usize(..room - len), random_bytes(100 + turn, len));
            match random.u8(..5) {
                0 => {
                    // SAFETY: `fresh` outlives the wait.
                    unsafe { start_write(&queue, &buffer, (at, len), fresh.as_ptr(), &[]) }.unwrap().wait();
                    model[at..][..len].copy_from_slice(&fresh);
                }
                1 => {
                    let mut got = vec![0; len];
                    // SAFETY: `got` outlives the wait.
                    unsafe { start_read(&queue, &buffer, (at, len), got.as_mut_ptr(), &[]) }.unwrap().wait();
                    assert!(got == model[at..][..len], "turn {turn}");
                }
                2 => {
                    let mapped = map(&queue, &buffer, CL_MAP_WRITE_INVALIDATE_REGION, (at, len));
                    // SAFETY: the map is open.
                    unsafe { mapped.start.copy_from(fresh.as_ptr(), len) };
                    model[at..][..len].copy_from_slice(&fresh);
                    // A second map, around the first, must keep what that one hasn't flushed yet.
                    let around = map(&queue, &buffer, CL_MAP_READ, (0, room));
                    assert!(around.to_vec() == model[..room], "turn {turn}");
                    around.unmap(&queue);
                    mapped.unmap(&queue);
                }
                _ => {
                    queue.launch(step_up.set_args(&[&buffer]), Range::from(len).local(&[1]).offset(&[at]), &[]);
                    (at..at + len).for_each(|index| model[index] = model[index].wrapping_add((index % 3) as u8 + 1));
                }
            }
        }
        assert!(queue.read(&buffer) == model && incoherent_vulkan::was_used());
    });
    output.assert_success();
}

#[test]
fn images_and_printed_output_are_read_through_the_cache_where_coherent_memory_is_uncached() {
    let _context = role().is_none().then(Context::new);
    let output = in_child(&[SHARED], || {
        incoherent_vulkan::install();
        let context = Context::new();
        let source = "kernel void tell(uint x) { printf(\"%x\\n\", x); }";
        let (queue, tell) = (context.queue(), context.build(source, "").kernel("tell"));
        // The first goes in a batch, and the others in chunks, which they reuse.
        for (seed, side) in [(1, 20), (2, 800), (3, 800)] {
            let (mut random, size) = (fastrand::Rng::with_seed(seed), [side, side, 1]);
            let texels: Vec<_> = (0..side * side).map(|_| random.u32(..)).collect();
            let image = images::image_of(&context, images::R_UINT, CL_MEM_OBJECT_IMAGE2D, size, &texels);
            assert!(images::read::<u32>(&queue, &image, [0; 3], size) == texels);
            assert!(incoherent_vulkan::has_cached(support::bytemuck::cast_slice(&texels[..4])));
            let number = 0xabcd_ef00 + seed as u32;
            queue.launch(tell.set_args(&[&number]), 1, &[]).wait();
            assert!(incoherent_vulkan::has_cached(&number.to_le_bytes()));
        }
    });
    assert_eq!(output.assert_success().stdout, "abcdef01\nabcdef02\nabcdef03\n");
}

//! Buffers and the commands on them, in shared memory and in staged.

use crate::helpers::common::*;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Buffer, ChildOutput, Context, Queue, QueueExt, create, rerun, role};

const INVERT: &str = "kernel void invert(global uchar *x) { x[get_global_id(0)] ^= 255; }";

fn inverted(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| !byte).collect()
}

#[test]
fn transfers_of_every_size_arrive_whole_and_touch_nothing_else() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let queue = context.queue();
        // These sizes are recorded in a batch, fill part of a staging chunk, span several, and are divided among
        // threads.
        for len in [1, 5, 256 << 10, (256 << 10) + 1, (5 << 20) + 3, (17 << 20) + 1] {
            let (mut want, part) = (random_bytes(1, len + 10), random_bytes(2, len));
            let (buffer, gate, mut got) = (context.buffer(&want), context.user_event(), vec![0xee; len + 2]);
            // SAFETY: both vectors outlive the blocking read below.
            unsafe {
                start_write(&queue, &buffer, (3, len), part.as_ptr(), &[&gate]).unwrap();
                start_read(&queue, &buffer, (4, len), got[1..].as_mut_ptr(), &[]).unwrap();
            }
            gate.set_status(CL_COMPLETE);
            want[3..][..len].copy_from_slice(&part);
            assert!(queue.read(&buffer) == want, "{len} bytes");
            assert!(got[1..=len] == want[4..][..len] && [got[0], got[len + 1]] == [0xee; 2], "{len} bytes");
        }
    });
}

#[test]
fn short_reads_see_the_launch_before_them_and_not_the_one_after() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, invert) = (context.queue(), context.build(INVERT, "").kernel("invert"));
        // Sizes on both sides of the limits for a small buffer's host-visible copy, for a read from that, and for a
        // copy by shader.
        for size in [64, 4096, 4097, 20_000] {
            let mut want = random_bytes(3, size);
            let (buffer, gate, mut reads) = (context.buffer(&want), context.user_event(), Vec::new());
            queue.marker(&[&gate]);
            for (at, len) in [(0, 4), (3, 1), (8, 32), (8, 33), (8, 36), (6, 36), (4, 16 << 10), (4, (16 << 10) + 4)] {
                let mut got = vec![0; len.min(size - at)];
                queue.launch(invert.set_args(&[&buffer]), size, &[]);
                want = inverted(&want);
                // SAFETY: `reads` keeps the bytes until the queue has finished.
                unsafe { start_read(&queue, &buffer, (at, got.len()), got.as_mut_ptr(), &[]) }.unwrap();
                reads.push((want[at..][..got.len()].to_vec(), got));
            }
            gate.set_status(CL_COMPLETE);
            queue.finish();
            reads.iter().for_each(|(want, got)| assert!(got == want, "{} bytes of {size}", got.len()));
        }
    });
}

#[test]
fn large_buffers_that_follow_released_ones_share_no_memory() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, mut living) = (context.queue(), std::collections::VecDeque::new());
        for (seed, mebibytes) in (0..).zip([9, 10, 9, 8, 10, 9]) {
            let contents = random_bytes(seed, mebibytes << 20);
            living.push_back((context.buffer(&contents), contents));
            assert!(living.iter().all(|(buffer, contents)| queue.read(buffer) == *contents), "buffer {seed}");
            if living.len() > 2 {
                living.pop_front();
            }
        }
    });
}

#[test]
fn a_random_series_of_commands_matches_a_model() {
    in_each_memory_mode(|| {
        const SIZE: usize = 600_000;
        let context = Context::new();
        let (queue, invert) = (context.queue(), context.build(INVERT, "").kernel("invert"));
        let (mut random, source) = (fastrand::Rng::with_seed(4), random_bytes(5, SIZE));
        let mut models = [random_bytes(6, SIZE), random_bytes(7, SIZE)];
        let buffers = models.each_ref().map(|model| context.buffer(model));
        let mut reads = Vec::new();
        for _ in 0..400 {
            let (which, longest) = (random.usize(..2), [300, 70_000, SIZE / 2][random.usize(..3)]);
            let (len, buffer) = (random.usize(1..longest), &buffers[which]);
            let (at, from) = (random.usize(..SIZE - len), random.usize(..SIZE - len));
            match random.u8(..5) {
                0 => {
                    // SAFETY: `source` outlives the queue's work.
                    unsafe { start_write(&queue, buffer, (at, len), source[from..].as_ptr(), &[]) }.unwrap();
                    models[which][at..][..len].copy_from_slice(&source[from..][..len]);
                }
                1 => {
                    let mut got = vec![0; len];
                    // SAFETY: `reads` keeps the bytes until the queue has finished.
                    unsafe { start_read(&queue, buffer, (at, len), got.as_mut_ptr(), &[]) }.unwrap();
                    reads.push((got, models[which][at..][..len].to_vec()));
                }
                2 => {
                    copy(&queue, (&buffers[1 - which], from), (buffer, at), len).unwrap();
                    let copied = models[1 - which][from..][..len].to_vec();
                    models[which][at..][..len].copy_from_slice(&copied);
                }
                3 => {
                    let unit = 1 << random.u8(..8);
                    let (pattern, at, count) = (&source[from % 1000..][..unit], at / unit * unit, len / unit);
                    fill(&queue, buffer, pattern, at, count * unit).unwrap();
                    models[which][at..][..count * unit].copy_from_slice(&pattern.repeat(count));
                }
                _ => {
                    let range = support::Range::new(&[len / 64 * 64]).local(&[64]).offset(&[at]);
                    queue.launch(invert.set_args(&[buffer]), range, &[]);
                    models[which][at..][..len / 64 * 64].iter_mut().for_each(|byte| *byte ^= 255);
                }
            }
        }
        assert!(buffers.each_ref().map(|buffer| queue.read(buffer)) == models);
        assert_eq!(reads.iter().position(|(got, want)| got != want), None);
    });
}

/// An origin, a row pitch and a slice pitch.
#[derive(Clone, Copy)]
pub struct Side(pub [usize; 3], pub usize, pub usize);

pub fn move_box(region: [usize; 3], from: (&[u8], Side), to: (&mut [u8], Side)) {
    let start = |Side([x, y, z], row, slice): Side, dy, dz| x + (y + dy) * row + (z + dz) * slice;
    for (dz, dy) in (0..region[2]).flat_map(|dz| (0..region[1]).map(move |dy| (dz, dy))) {
        to.0[start(to.1, dy, dz)..][..region[0]].copy_from_slice(&from.0[start(from.1, dy, dz)..][..region[0]]);
    }
}

pub fn copy_box(queue: &Queue, region: [usize; 3], from: (&Buffer<u8>, Side), to: (&Buffer<u8>, Side)) -> cl_int {
    let (Side(a, a_row, a_slice), Side(b, b_row, b_slice)) = (from.1, to.1);
    let (queue, from, to, [a, b, region]) =
        (queue.raw(), from.0.raw(), to.0.raw(), [&a, &b, &region].map(|it| it.as_ptr()));
    // SAFETY: the handles are live, and each list has three values.
    unsafe {
        clEnqueueCopyBufferRect(queue, from, to, a, b, region, a_row, a_slice, b_row, b_slice, 0, null(), null_mut())
    }
}

#[test]
fn boxes_are_written_copied_and_read() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let queue = context.queue();
        for region in [[1, 1, 1], [7, 5, 3], [20_001, 40, 3]] {
            let side = |origin, slack| {
                let row = region[0] + slack;
                Side(origin, row, row * (region[1] + slack))
            };
            let (host, first, second) = (side([1, 2, 0], 3), side([2, 0, 1], 2), side([0, 0, 1], 0));
            let size = host.2 * (region[2] + 2);
            let (source, mut got) = (random_bytes(1, size), random_bytes(2, size));
            let (mut want, mut models) = (got.clone(), [random_bytes(3, size), random_bytes(4, size)]);
            let buffers = models.each_ref().map(|model| context.buffer(model));
            let (q, [a, b], extent, at) =
                (queue.raw(), [0, 1].map(|it| buffers[it].raw()), region.as_ptr(), host.0.as_ptr());
            // SAFETY: each list has three values, and the host's memory holds its box until the read has returned.
            unsafe {
                let (origin, from) = (first.0.as_ptr(), source.as_ptr().cast());
                support::check(clEnqueueWriteBufferRect(
                    q,
                    a,
                    CL_FALSE,
                    origin,
                    at,
                    extent,
                    first.1,
                    first.2,
                    host.1,
                    host.2,
                    from,
                    0,
                    null(),
                    null_mut(),
                ));
                support::check(copy_box(&queue, region, (&buffers[0], first), (&buffers[1], second)));
                let (origin, to) = (second.0.as_ptr(), got.as_mut_ptr().cast());
                support::check(clEnqueueReadBufferRect(
                    q,
                    b,
                    CL_TRUE,
                    origin,
                    at,
                    extent,
                    0,
                    0,
                    host.1,
                    host.2,
                    to,
                    0,
                    null(),
                    null_mut(),
                ));
            }
            move_box(region, (&source, host), (&mut models[0], first));
            move_box(region, (&source, host), (&mut models[1], second));
            move_box(region, (&source, host), (&mut want, host));
            assert!(got == want && buffers.each_ref().map(|buffer| queue.read(buffer)) == models, "{region:?}");
        }
    });
}

#[test]
fn a_host_pointer_at_any_alignment_is_what_maps_give() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, invert) = (context.queue(), context.build(INVERT, "").kernel("invert"));
        let mut host = random_bytes(1, 5 * 4096);
        let (original, page) = (host.clone(), host.as_ptr().align_offset(4096));
        // Two of them share a page.
        for (start, len) in [(page, 100), (page + 112, 5000), (page + 8195, 4001)] {
            let pointer = host[start..].as_mut_ptr();
            // SAFETY: `host` outlives the buffer.
            let buffer = unsafe { context.buffer_with(CL_MEM_USE_HOST_PTR, len, pointer) };
            assert_eq!(buffer.info::<usize>(CL_MEM_HOST_PTR), pointer.addr());
            queue.run(&invert, len, &[&buffer]);
            let mapped = map(&queue, &buffer, CL_MAP_READ | CL_MAP_WRITE, (1, len - 1));
            assert_eq!(mapped.start, pointer.wrapping_add(1));
            assert_eq!(mapped.to_vec(), inverted(&original[start + 1..][..len - 1]));
            mapped.fill(1);
            mapped.unmap(&queue);
            queue.run(&invert, len, &[&buffer]);
            assert_eq!(queue.read(&buffer), [vec![original[start]], vec![254; len - 1]].concat());
            assert_eq!(host[start + len..][..12], original[start + len..][..12]);
        }
    });
}

#[test]
fn shared_memory_is_mapped_and_imported_without_a_copy() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, invert) = (context.queue(), context.build(INVERT, "").kernel("invert"));
        let is_shared = role().unwrap() == "shared";
        assert_eq!(context.device().info::<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY), cl_bool::from(is_shared));
        let mut host = vec![CacheLine([0; 64]); 250];
        let start = if imports_whole_lines(&context) { 0 } else { 16 };
        // SAFETY: `host` outlives the buffer.
        let imported = unsafe {
            context.buffer_with(CL_MEM_USE_HOST_PTR, 16_000 - start, host.as_mut_ptr().cast::<u8>().add(start))
        };
        let own = context.buffer(&[0u8; 16]);
        let mapped = map(&queue, &own, CL_MAP_READ, (0, 16));
        queue.run(&invert, 16, &[&imported]);
        queue.run(&invert, 16, &[&own]);
        // Nothing has asked for these bytes since the kernels wrote them.
        assert_eq!((host[0].0[start..][..16] == [255; 16], mapped.to_vec() == [255; 16]), (is_shared, is_shared));
    });
}

#[test]
fn a_map_of_allocated_host_memory_is_a_source_and_a_target_that_needs_no_staging() {
    const SIZE: usize = 3 << 20;
    if role().is_none() {
        let _context = Context::new();
        for (mode, pinned_transfers) in [("shared", 0), ("staged", 6)] {
            let variables = [("VULCL_MEMORY", mode), ("VULCL_LOG", "vulcl::memory=debug")];
            let output = ChildOutput::of(rerun(mode).envs(variables)).assert_success();
            assert_eq!(output.stderr.matches("transfer of pinned memory").count(), pinned_transfers, "{output:?}");
        }
        return;
    }
    let context = Context::new();
    let (queue, invert) = (context.queue(), context.build(INVERT, "").kernel("invert"));
    // The second round's memory may lie where the first's was.
    for seed in 0..2 {
        let (mut want, mut theirs) = (random_bytes(seed, SIZE), random_bytes(seed + 2, SIZE));
        // SAFETY: the driver only reads `want`, and only during the call.
        let pinned =
            unsafe { context.buffer_with(CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, SIZE, want.as_mut_ptr()) };
        let (other, mapped) = (context.buffer(&theirs), map(&queue, &pinned, CL_MAP_READ | CL_MAP_WRITE, (0, SIZE)));
        // SAFETY: both ranges are within the map, which stays open until the queue has finished.
        unsafe {
            start_write(&queue, &other, (7, 1 << 20), mapped.start.add(1001), &[]).unwrap();
            queue.launch(invert.set_args(&[&other]), SIZE, &[]);
            if seed == 0 {
                start_read(&queue, &other, (2, SIZE - 5), mapped.start.add(5), &[]).unwrap();
            }
        }
        theirs[7..][..1 << 20].copy_from_slice(&want[1001..][..1 << 20]);
        assert!(queue.read(&other) == inverted(&theirs));
        if seed == 0 {
            want[5..].copy_from_slice(&inverted(&theirs[2..SIZE - 3]));
            mapped.unmap(&queue);
            assert!(queue.read(&pinned) == want);
        }
    }
}

#[test]
fn nested_and_overlapping_maps_keep_each_others_writes() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, mut want) = (context.queue(), random_bytes(1, 1000));
        // SAFETY: the driver only reads `want`, and only during the call.
        let buffer =
            unsafe { context.buffer_with(CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, 1000, want.as_mut_ptr()) };
        let inner = map(&queue, &buffer, CL_MAP_WRITE_INVALIDATE_REGION, (400, 100));
        inner.fill(1);
        want[400..500].fill(1);
        let outer = map(&queue, &buffer, CL_MAP_READ, (100, 800));
        let again = map(&queue, &buffer, CL_MAP_READ, (100, 50));
        let overlapping = map(&queue, &buffer, CL_MAP_WRITE, (450, 550));
        assert_eq!((outer.to_vec(), overlapping.to_vec()), (want[100..900].to_vec(), want[450..].to_vec()));
        assert_eq!(buffer.info::<u32>(CL_MEM_MAP_COUNT), 4);
        overlapping.fill(2);
        want[450..].fill(2);
        let pointer = outer.start;
        [outer, overlapping, inner, again].into_iter().for_each(|mapped| mapped.unmap(&queue));
        assert_eq!(unmap(&queue, &buffer, pointer), Err(CL_INVALID_VALUE));
        assert_eq!((queue.read(&buffer), buffer.info::<u32>(CL_MEM_MAP_COUNT)), (want, 0));
    });
}

#[test]
fn a_write_from_a_map_that_is_still_pending_gets_the_mapped_bytes() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
        let target = context.buffer(&[0u32]);
        digits.append(&queue, 7, &[&gate]);
        let (pointer, _) = start_map(&queue, &digits.number, CL_MAP_READ, (0, 4)).unwrap();
        // SAFETY: the map stays open.
        unsafe { start_write(&queue, &target, (0, 4), pointer, &[]) }.unwrap();
        gate.set_status(CL_COMPLETE);
        assert_eq!(queue.read(&target), [7]);
    });
}

#[test]
fn sub_buffers_are_windows_on_their_parent() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, invert) = (context.queue(), context.build(INVERT, "").kernel("invert"));
        let mut want = random_bytes(1, 1024);
        let parent = context.buffer(&want);
        let [low, high] = [128, 512].map(|origin| sub_buffer(&parent, 0, origin, 300).unwrap());
        assert_eq!(high.info::<usize>(CL_MEM_OFFSET), 512);
        assert_eq!(high.info::<usize>(CL_MEM_ASSOCIATED_MEMOBJECT), parent.raw().addr());
        queue.run(&invert, 300, &[&low]);
        want[128..428].iter_mut().for_each(|byte| *byte ^= 255);
        copy(&queue, (&low, 10), (&high, 20), 100).unwrap();
        want.copy_within(138..238, 532);
        let mapped = map(&queue, &high, CL_MAP_WRITE, (200, 100));
        mapped.fill(3);
        assert_eq!(unmap(&queue, &parent, mapped.start), Err(CL_INVALID_VALUE));
        mapped.unmap(&queue);
        want[712..812].fill(3);
        assert_eq!(queue.read(&parent), want);
        drop(parent);
        assert_eq!(queue.read(&high), want[512..812]);
    });
}

#[test]
fn wrong_buffers_get_their_codes() {
    let context = Context::new();
    let mut byte = 0u8;
    let host = (&raw mut byte).cast();
    // SAFETY: none of these calls succeeds, so none uses the pointer.
    let make =
        |flags, size, host| create(|code| unsafe { clCreateBuffer(context.raw(), flags, size, host, code) }).err();
    let largest = context.device().info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) as usize;
    for size in [0, largest + 1, usize::MAX] {
        assert_eq!(make(0, size, null_mut()), Some(CL_INVALID_BUFFER_SIZE));
    }
    assert_eq!([make(0, 1, host), make(CL_MEM_COPY_HOST_PTR, 1, null_mut())], [Some(CL_INVALID_HOST_PTR); 2]);
    for flags in [CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 1 << 40] {
        assert_eq!(make(flags, 1, host), Some(CL_INVALID_VALUE));
    }

    let limits = CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;
    // SAFETY: there is no host pointer.
    let parent = unsafe { context.buffer_with::<u8>(limits, 1024, null_mut()) };
    let part = sub_buffer(&parent, 0, 128, 128).unwrap();
    assert_eq!(part.info::<cl_mem_flags>(CL_MEM_FLAGS), limits);
    for flags in [CL_MEM_READ_WRITE, CL_MEM_HOST_READ_ONLY, CL_MEM_ALLOC_HOST_PTR] {
        assert_eq!(sub_buffer(&parent, flags, 0, 1).err(), Some(CL_INVALID_VALUE));
    }
    assert_eq!(sub_buffer(&parent, 0, 1024, usize::MAX).err(), Some(CL_INVALID_VALUE));
    assert_eq!(sub_buffer(&parent, 0, 0, 0).err(), Some(CL_INVALID_BUFFER_SIZE));
    assert_eq!(sub_buffer(&parent, 0, 4, 4).err(), Some(CL_MISALIGNED_SUB_BUFFER_OFFSET));
    assert_eq!(sub_buffer(&part, 0, 0, 4).err(), Some(CL_INVALID_MEM_OBJECT));
}

#[test]
fn wrong_commands_get_their_codes_and_change_nothing() {
    let (context, other) = (Context::new(), Context::new());
    let (queue, want, mut host) = (context.queue(), random_bytes(1, 1024), [0; 8]);
    let (buffer, foreign, host) = (context.buffer(&want), other.buffer(&want), host.as_mut_ptr());
    let limited = |flags| sub_buffer(&buffer, flags, 128, 128).unwrap();
    let [unreadable, unwritable] = [CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY].map(limited);
    // SAFETY: none of these calls succeeds, so none uses the pointer.
    unsafe {
        for range in [(1020, 8), (usize::MAX, 2), (2, usize::MAX)] {
            assert_eq!(start_write(&queue, &buffer, range, host, &[]), Err(CL_INVALID_VALUE));
        }
        assert_eq!(start_read(&queue, &buffer, (0, 8), null_mut(), &[]), Err(CL_INVALID_VALUE));
        assert_eq!(start_read(&queue, &foreign, (0, 8), host, &[]), Err(CL_INVALID_CONTEXT));
        assert_eq!(start_read(&queue, &unreadable, (0, 8), host, &[]), Err(CL_INVALID_OPERATION));
        assert_eq!(start_write(&queue, &unwritable, (0, 8), host, &[]), Err(CL_INVALID_OPERATION));
    }
    assert_eq!(start_map(&queue, &unwritable, CL_MAP_WRITE, (0, 8)), Err(CL_INVALID_OPERATION));
    assert_eq!(start_map(&queue, &buffer, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, (0, 8)), Err(CL_INVALID_VALUE));
    assert_eq!(start_map(&queue, &buffer, CL_MAP_READ, (0, 0)), Err(CL_INVALID_VALUE));
    assert_eq!(fill(&queue, &buffer, &[0; 3], 0, 6), Err(CL_INVALID_VALUE));
    assert_eq!(fill(&queue, &buffer, &[0; 4], 2, 4), Err(CL_INVALID_VALUE));
    assert_eq!(copy(&queue, (&buffer, 0), (&buffer, 9), 10), Err(CL_MEM_COPY_OVERLAP));
    assert_eq!(copy(&queue, (&buffer, 130), (&unreadable, 0), 10), Err(CL_MEM_COPY_OVERLAP));
    let rows = |x| (&buffer, Side([x, 0, 0], 16, 0));
    assert_eq!(copy_box(&queue, [8, 4, 1], rows(0), rows(7)), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy_box(&queue, [17, 1, 1], rows(0), rows(512)), CL_INVALID_VALUE);
    assert_eq!(copy_box(&queue, [8, 65, 1], rows(0), rows(8)), CL_INVALID_VALUE);
    copy(&queue, (&buffer, 0), (&buffer, 1024), 0).unwrap().wait();
    assert_eq!(queue.read(&buffer), want);

    // Rows that interleave don't overlap.
    assert_eq!(copy_box(&queue, [8, 64, 1], rows(0), rows(8)), CL_SUCCESS);
    assert_eq!(queue.read(&buffer), want.chunks(16).flat_map(|row| row[..8].repeat(2)).collect::<Vec<_>>());
}

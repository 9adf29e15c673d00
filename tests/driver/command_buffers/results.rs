//! What replays compute and print, against the same steps on the host.

use super::in_each_of;
use crate::helpers::common::*;
use crate::helpers::incoherent_vulkan;
use crate::memory::images::{R_UINT, image_of};
use crate::memory::svm::Svm;
use std::ptr::{null, null_mut};
use support::bytemuck::{cast_slice, cast_slice_mut};
use support::cl::*;
use support::{Buffer, Context, QueueExt, QueueReplayExt, Range, check, in_child, record};

const WORDS: usize = 4096;
const SOURCE: &str = "
constant uint factors[] = {3, 5, 7, 11};
// Its arguments don't fit the push constants, and one is null.
kernel void stir(global uint *words, global uint *nothing, uint16 a, uint16 b, uint16 c, uint16 d) {
    size_t at = get_global_id(0);
    words[at] = words[at] * factors[at % 4] + a.s0 + b.s5 + c.sa + d.sf + (nothing != 0);
}
kernel void add_texels(global uint *words, read_only image2d_t image) {
    int at = get_global_id(0);
    words[at] += read_imageui(image, (int2)(at % 16, at / 16)).x;
}";

fn stir(words: &mut [u32], first: usize) {
    for (at, word) in words.iter_mut().enumerate().skip(first) {
        *word = word.wrapping_mul([3, 5, 7, 11][at % 4]).wrapping_add(4321);
    }
}

/// Records a command of each kind, in which each reads what earlier ones wrote. With a `skew`, the host has to do one.
fn every_command(context: &Context, words: &Buffer<u32>, skew: usize) {
    let (queue, program) = (context.queue(), context.build(SOURCE, ""));
    let [image, other] = [(); 2].map(|()| image_of(context, R_UINT, CL_MEM_OBJECT_IMAGE2D, [16, 16, 1], &[0u32; 256]));
    let (buffer, pattern, raw) = (queue.command_buffer(), random_bytes(1, 16), words.raw());
    let (stirring, add_texels) = (program.kernel("stir"), program.kernel("add_texels"));
    stirring.set_args(&[
        words,
        &support::Value(vec![0; size_of::<usize>()]),
        &[1u32; 16],
        &[20u32; 16],
        &[300u32; 16],
        &[4000u32; 16],
    ]);
    let [zero, corner, all, quarter] = [&[0, 0, 0], &[8, 8, 0], &[16, 16, 1], &[8, 8, 1]].map(|it| it.as_ptr());

    buffer.fill((words, 64), &[7; 4], 256, &[]).unwrap();
    buffer.fill((words, 256), &pattern, 512, &[]).unwrap();
    buffer.launch(&stirring, Range::from(WORDS - 3).offset(&[3]), &[]);
    buffer.copy((words, 1), (words, 9001), 1001, &[]).unwrap();
    // SAFETY: the handles are live, and each origin, region and colour has all its values.
    unsafe {
        let (to, region) = ([8, 40, 0], [12, 5, 1]);
        let (to, region, colour) = (to.as_ptr(), region.as_ptr(), [99u32; 4]);
        record!(buffer, clCommandCopyBufferRectKHR_t, &[], raw, raw, zero, to, region, 256, 0, 256, 0).unwrap();
        record!(buffer, clCommandCopyBufferToImageKHR_t, &[], raw, image.raw(), 9500 + skew, zero, all).unwrap();
        record!(buffer, clCommandFillImageKHR_t, &[], other.raw(), colour.as_ptr().cast(), zero, all).unwrap();
        record!(buffer, clCommandCopyImageKHR_t, &[], image.raw(), other.raw(), corner, zero, quarter).unwrap();
        buffer.launch(add_texels.set_args(&[words, &other]), 256, &[]);
        record!(buffer, clCommandCopyImageToBufferKHR_t, &[], image.raw(), raw, zero, all, 12_000).unwrap();
    }
    buffer.launch(&stirring, WORDS, &[]);
    buffer.finalize();
    // The recording has taken the arguments.
    stirring.set_arg(2, &[0u32; 16]);

    let model = |words: &mut [u32]| {
        words[16..80].fill(0x0707_0707);
        cast_slice_mut(&mut words[64..192]).copy_from_slice(&pattern.repeat(32));
        stir(words, 3);
        let bytes: &mut [u8] = cast_slice_mut(words);
        bytes.copy_within(1..1002, 9001);
        (0..5).for_each(|row| bytes.copy_within(256 * row..256 * row + 12, 256 * (40 + row) + 8));
        let mut texels = [0u32; 256];
        cast_slice_mut(&mut texels).copy_from_slice(&bytes[9500 + skew..][..1024]);
        for (at, word) in words[..256].iter_mut().enumerate() {
            *word = word.wrapping_add(if at % 16 < 8 && at / 16 < 8 { texels[at + 8 * 16 + 8] } else { 99 });
        }
        words[3000..3256].copy_from_slice(&texels);
        stir(words, 0);
    };
    for round in 0..3 {
        let mut expected = vec![0u32; WORDS];
        cast_slice_mut(&mut expected).copy_from_slice(&random_bytes(round, 4 * WORDS));
        queue.write(words, &expected);
        for _ in 0..=round {
            queue.replay(&buffer, &[]);
            model(&mut expected);
        }
        let mapped = map(&queue, words, CL_MAP_READ, (0, 4 * WORDS));
        assert!(mapped.to_vec() == cast_slice::<_, u8>(&expected), "in round {round} with a skew of {skew}");
        mapped.unmap(&queue);
    }
    queue.finish();
}

#[test]
fn every_command_gives_the_hosts_result_in_each_configuration() {
    let settings: [&[_]; _] = [
        &[("VULCL_MEMORY", "shared")],
        &[("VULCL_MEMORY", "staged")],
        &[("VULCL_DEVICE_PROFILE", "intel-gen7")],
        &[("VULCL_DEVICE_PROFILE", "intel-gen12")],
        &[("VULCL_CHECK", "1"), ("VULCL_KERNEL_TIMEOUT_MS", "100000")],
    ];
    in_each_of(&settings, |context| {
        every_command(context, &context.empty_buffer(WORDS), 0);
        // A pointer that no device imports, so that the buffer is a copy.
        let mut host = vec![0u32; WORDS + 4];
        let start = host.iter().position(|word| std::ptr::from_ref(word).addr() % 16 == 4).unwrap();
        // SAFETY: `host` outlives the commands, and has the words from `start` on.
        let words = unsafe { context.buffer_with(CL_MEM_USE_HOST_PTR, WORDS, host[start..].as_mut_ptr()) };
        every_command(context, &words, 1);
    });
}

#[test]
fn memory_that_isnt_coherent_gives_the_same() {
    let _context = support::role().is_none().then(Context::new);
    in_child(&[("VULCL_MEMORY", "shared")], || {
        incoherent_vulkan::install();
        let context = Context::new();
        every_command(&context, &context.empty_buffer(WORDS), 0);
        assert!(incoherent_vulkan::was_used());
    })
    .assert_success();
}

/// On lavapipe it is synchronisation validation that would see a missing barrier between these copies.
#[test]
fn sync_points_order_the_commands_of_an_out_of_order_queue() {
    let context = Context::new();
    let queue = context.queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let nothing = context.build("kernel void nothing() {}", "").kernel("nothing");
    const PART: usize = 1 << 16;
    let (buffer, bytes) = (queue.command_buffer(), context.buffer(&vec![0u8; 8 * PART]));
    let copy = |from, to, after: &[u32]| buffer.copy((&bytes, from * PART), (&bytes, to * PART), PART, after).unwrap();
    let [one, two] = [0, 1].map(|part| buffer.fill((&bytes, part * PART), &[part as u8 + 1], PART, &[]).unwrap());
    let first = copy(0, 2, &[one]);
    copy(1, 3, &[two]);
    // A command that does nothing still passes its dependencies on.
    let empty = buffer.launch(&nothing, 0, &[first]);
    copy(2, 4, &[empty]);
    buffer.barrier(&[]).unwrap();
    let last = copy(4, 5, &[]);
    copy(3, 6, &[]);
    buffer.barrier(&[last]).unwrap();
    copy(5, 7, &[]);
    buffer.finalize();
    let replay = queue.replay(&buffer, &[]);
    queue.replay(&buffer, &[&replay]).wait();
    assert!(queue.read(&bytes) == [1, 2, 1, 2, 1, 1, 2, 1].map(|byte| vec![byte; PART]).concat());
}

#[test]
fn shared_virtual_memory_is_filled_copied_and_kept() {
    in_each_memory_mode(|| {
        let context = Context::new();
        if context.device().info::<u64>(CL_DEVICE_SVM_CAPABILITIES) == 0 {
            return support::skip_without("shared virtual memory");
        }
        let source = "kernel void add(global uint *to, global uint *from) { to[get_global_id(0)] += from[1]; }";
        let (queue, add) = (context.queue(), context.build(source, "").kernel("add"));
        let (buffer, mut host) = (queue.command_buffer(), [0u32; 4]);
        // SAFETY: the handles are live, the ranges are within the allocations, and the last copy blocks.
        unsafe {
            let [total, step] = [(); 2].map(|()| clSVMAlloc(context.raw(), 0, 16, 0));
            let (five, to_host) = (5u32.to_ne_bytes(), host.as_mut_ptr().cast());
            check(clEnqueueSVMMemcpy(queue.raw(), CL_TRUE, total, to_host, 16, 0, null(), null_mut()));
            record!(buffer, clCommandSVMMemFillKHR_t, &[], step, five.as_ptr().cast(), 4, 16).unwrap();
            buffer.launch(add.set_args(&[&Svm(total), &Svm(step)]), 3, &[]);
            record!(buffer, clCommandSVMMemcpyKHR_t, &[], total.add(12), total, 4).unwrap();
            assert_eq!(record!(buffer, clCommandSVMMemcpyKHR_t, &[], to_host, total, 4), Err(CL_INVALID_VALUE));
            assert_eq!(record!(buffer, clCommandSVMMemcpyKHR_t, &[], total, total, 4), Err(CL_MEM_COPY_OVERLAP));
            buffer.finalize();
            clSVMFree(context.raw(), step);
            assert_ne!(clSVMAlloc(context.raw(), 0, 16, 0), step);
            (0..3).for_each(|_| drop(queue.replay(&buffer, &[])));
            check(clEnqueueSVMMemcpy(queue.raw(), CL_TRUE, to_host, total, 16, 0, null(), null_mut()));
        }
        assert_eq!(host, [15; 4]);
    });
}

#[test]
fn each_replay_prints_in_order() {
    let source = r#"kernel void say(global uint *n, uint who) { printf("<%u %u>", who, *n); }
        kernel void count(global uint *n) { *n += 1; }"#;
    let outputs = in_each_of(&[&[], &[("VULCL_DEVICE_PROFILE", "intel-gen7")]], |context| {
        let (queue, program, number) = (context.queue(), context.build(source, ""), context.buffer(&[0u32]));
        let (buffer, say, count) = (queue.command_buffer(), program.kernel("say"), program.kernel("count"));
        for who in [1u32, 2] {
            buffer.launch(say.set_args(&[&number, &who]), 1, &[]);
            buffer.launch(count.set_args(&[&number]), 1, &[]);
        }
        buffer.finalize();
        (0..2).for_each(|_| drop(queue.replay(&buffer, &[])));
        queue.launch(say.set_args(&[&number, &3u32]), 1, &[]).wait();
    });
    outputs.iter().for_each(|it| assert!(it.stdout.contains("<1 0><2 1><1 2><2 3><3 4>"), "{}", it.stdout));
}

#[test]
fn a_launch_that_fails_a_check_or_the_time_limit_ends_that_replay_alone() {
    // Without its guard, the second kernel would neither leave its buffer nor run for more than seconds.
    let source = "kernel void count(global uint *n) { *n += 1; }
        kernel void risk(global uint *half_of, global const uint *is_bad) {
            uint x = half_of[*is_bad * 32];
            for (uint iteration = 0; iteration < *is_bad * ITERATIONS; iteration++) x = x * x + 12345;
            *half_of = x;
        }";
    let outputs = in_each_of(
        &[&[("VULCL_CHECK", "1")], &[("VULCL_CHECK", "0"), ("VULCL_KERNEL_TIMEOUT_MS", "500")]],
        |context| {
            let iterations = if std::env::var("VULCL_CHECK").unwrap() == "1" {
                "-DITERATIONS=1"
            } else {
                "-DITERATIONS=4000000000u"
            };
            let (queue, program) = (context.queue(), context.build(source, iterations));
            let (number, is_bad, whole) =
                (context.buffer(&[0u32]), context.buffer(&[1u32]), context.buffer(&[0u32; 64]));
            let (buffer, count, half) =
                (queue.command_buffer(), program.kernel("count"), sub_buffer(&whole, 0, 0, 128));
            buffer.launch(count.set_args(&[&number]), 1, &[]);
            buffer.launch(program.kernel("risk").set_args(&[half.as_ref().unwrap(), &is_bad]), 1, &[]);
            buffer.launch(&count, 1, &[]);
            buffer.finalize();
            let failed = queue.replay(&buffer, &[]);
            let listing = queue.replay(&buffer, &[&failed]);
            assert_eq!(queue.read(&number), [1]);
            assert_eq!(
                [failed.status(), listing.status()],
                [CL_OUT_OF_RESOURCES, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]
            );
            queue.write(&is_bad, &[0]);
            queue.replay(&buffer, &[]).wait();
            assert_eq!(queue.read(&number), [3]);
        },
    );
    for (output, cause) in outputs.iter().zip(["reads out of bounds", "kernel `risk` was stopped"]) {
        assert!(output.stderr.contains(cause), "{}", output.stderr);
    }
}

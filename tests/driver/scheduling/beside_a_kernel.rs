//! Calls that don't block return while an unrelated kernel runs.

use crate::helpers::common::*;
use crate::memory::images::{self, R_UINT, image_of};
use crate::memory::svm;
use std::ptr::null;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use support::cl::*;
use support::{Buffer, Context, Kernel, Queue, QueueExt, QueueReplayExt};

const SOURCE: &str = "
kernel void spin(volatile global uint *words, uint iterations) {
    words[0] = 1;
    for (uint iteration = 0; iteration < iterations && !words[1]; iteration++) words[2] += iteration;
    words[3] = 1;
}
kernel void fetch(global uint *to, read_only image2d_t image) { *to += read_imageui(image, (int2)(1, 0)).x; }
kernel void fetch_texel(global uint *to, read_only image1d_buffer_t image) { *to += read_imageui(image, 1).x; }";

/// Runs `calls` beside a kernel, and fails if that ends before they do.
fn beside_a_kernel<T>(context: &Context, spin: &Kernel, calls: impl FnOnce() -> T) -> T {
    let (queue, device) = (context.queue(), context.device());
    // A processor's kernels reach the host's own memory, so there the host can tell the kernel when to stop.
    if device.info::<u64>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU && device.info::<u32>(CL_DEVICE_ADDRESS_BITS) == 64 {
        static WORDS: [AtomicU32; 4] = [const { AtomicU32::new(0) }; 4];
        let [has_started, must_stop, _, has_ended] = &WORDS;
        let launch = queue.launch(spin.set_args(&[&svm::Svm(has_started.as_ptr()), &u32::MAX]), 1, &[]);
        eventually(|| has_started.load(SeqCst) == 1);
        let made = calls();
        assert_eq!(has_ended.load(SeqCst), 0, "a call waited for the kernel");
        must_stop.store(1, SeqCst);
        launch.wait();
        return made;
    }
    // Elsewhere the kernel runs for some seconds.
    let words = context.buffer(&[0u32; 4]);
    let took = |iterations: u32| {
        let began = std::time::Instant::now();
        queue.run(spin, 1, &[&words, &iterations]);
        began.elapsed()
    };
    let iterations = (16..26)
        .map(|bits| 1u32 << bits)
        .find(|&iterations| took(iterations).min(took(iterations)) > Duration::from_millis(100));
    let launch = queue.launch(spin.set_args(&[&words, &(iterations.unwrap_or(1 << 26) * 32)]), 1, &[]);
    eventually(|| launch.status() <= CL_RUNNING);
    std::thread::sleep(Duration::from_millis(20));
    let made = calls();
    assert_eq!(launch.status(), CL_RUNNING, "a call waited for the kernel");
    launch.wait();
    made
}

fn texel_image(context: &Context, buffer: &Buffer<u32>) -> Buffer<u8> {
    let shape = images::described(CL_MEM_OBJECT_IMAGE1D_BUFFER, [buffer.length(), 1, 1]);
    images::try_image(context, 0, R_UINT, cl_image_desc { buffer: buffer.raw(), ..shape }, null()).unwrap()
}

fn replay_once(queue: &Queue, kernel: &Kernel) {
    let buffer = queue.command_buffer();
    buffer.launch(kernel, 1, &[]);
    buffer.finalize();
    queue.replay(&buffer, &[]);
}

#[test]
fn objects_are_made_used_and_released_without_waiting() {
    if Context::new().device().info_string(CL_DEVICE_NAME).contains("Intel") {
        return support::skip("so long a kernel would get an Intel GPU reset");
    }
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, program, sum) = (context.queue(), context.build(SOURCE, ""), context.buffer(&[0u32]));
        let [spin, fetch, fetch_texel] = ["spin", "fetch", "fetch_texel"].map(|name| program.kernel(name));
        let plane = |size, texels: &[u32]| image_of(&context, R_UINT, CL_MEM_OBJECT_IMAGE2D, size, texels);
        let earlier = [plane([2, 1, 1], &[0, 1]), texel_image(&context, &context.buffer(&[0, 10]))];
        queue.run(&fetch, 1, &[&sum, &earlier[0]]);
        queue.run(&fetch_texel, 1, &[&sum, &earlier[1]]);
        let constants =
            "constant uint table[] = {1, 100000}; kernel void add(global uint *to) { *to += table[*to > 0]; }";
        drop(context.build(constants, ""));
        let (size, many): (_, Vec<u32>) = ([1024, 1536, 1], (0..1024 * 1536).collect());

        let (buffers, image) = beside_a_kernel(&context, &spin, || {
            drop((earlier, context.buffer(&[5]), plane([1; 3], &[5])));
            let small = context.buffer(&many[..100]);
            let large = (context.buffer(&many), plane(size, &many));
            queue.launch(fetch.set_args(&[&sum, &plane([2, 1, 1], &[0, 100])]), 1, &[]);
            let texels = texel_image(&context, &context.buffer(&[0, 1000]));
            queue.launch(fetch_texel.set_args(&[&sum, &texels]), 1, &[]);
            let recorded = plane([2, 1, 1], &[0, 10_000]);
            replay_once(&queue, fetch.set_args(&[&sum, &recorded]));
            queue.launch(context.build(constants, "").kernel("add").set_args(&[&sum]), 1, &[]);
            // SAFETY: the context is live, and the pointer is null or its allocation.
            unsafe { clSVMFree(context.raw(), svm::allocate::<u8>(&context, 0, 1 << 20).cast()) };
            ([small, large.0], large.1)
        });
        let other = context.queue();
        assert!(other.read(&buffers[1]) == many && other.read(&buffers[0]) == many[..100]);
        assert!(images::read::<u32>(&other, &image, [0; 3], size) == many);
        assert_eq!(queue.read(&sum), [111_111]);
    });
}

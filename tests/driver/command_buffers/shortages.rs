//! Running out of descriptor sets, pools, command buffers and mappings.

use super::appending;
use crate::helpers::common::*;
use crate::helpers::wrapped_vulkan;
use crate::memory::images::{R_UINT, image_of};
use ash::vk;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use support::cl::*;
use support::{Buffer, CommandBuffer, Context, Kernel, Queue, QueueExt, QueueReplayExt, in_child, role};

/// Each launch takes a descriptor set, and adds 1 to `sum`.
struct Counter {
    queue: Queue,
    kernel: Kernel,
    sum: Buffer<u32>,
    /// Launches take them in turn, since consecutive launches with the same arguments would share a descriptor set.
    images: [Buffer<u8>; 2],
}

impl Counter {
    fn new(context: &Context) -> Self {
        let source = "kernel void count(image2d_t one, global uint *sum) { *sum += read_imageui(one, (int2)0).x; }";
        let (kernel, sum) = (context.build(source, "").kernel("count"), context.buffer(&[0u32]));
        let image = |()| image_of(context, R_UINT, CL_MEM_OBJECT_IMAGE2D, [1; 3], &[1u32]);
        let (queue, images) = (context.queue(), [(); 2].map(image));
        images.iter().for_each(|image| queue.launch(kernel.set_args(&[image, &sum]), 1, &[]).wait());
        queue.write(&sum, &[0]);
        Self { queue, kernel, sum, images }
    }

    fn recorded(&self, launches: usize) -> CommandBuffer {
        let buffer = self.queue.command_buffer();
        for image in self.images.iter().cycle().take(launches) {
            buffer.launch(self.kernel.set_args(&[image, &self.sum]), 1, &[]);
        }
        buffer.finalize();
        buffer
    }

    fn read(&self) -> u32 {
        self.queue.read(&self.sum)[0]
    }
}

fn mappings() -> usize {
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().count()
}

#[test]
fn command_buffers_run_all_their_launches_and_leave_the_process_its_mappings() {
    in_child(UNVALIDATED, || {
        let counter = Counter::new(&Context::new());
        let buffers = [20_000].into_iter().chain([1000; 20]).map(|launches| counter.recorded(launches));
        let buffers: Vec<_> = buffers.collect();
        assert!(mappings() < 20_000, "{}", mappings());
        buffers.iter().for_each(|buffer| drop(counter.queue.replay(buffer, &[])));
        assert_eq!(counter.read(), 40_000);
    })
    .assert_success();
}

#[test]
fn a_launch_that_finds_no_address_space_fails_or_runs_and_the_next_runs() {
    in_child(UNVALIDATED, || {
        let counter = Counter::new(&Context::new());
        let limit = |rlim_cur| {
            // SAFETY: the struct outlives the calls, and any soft limit up to the hard one is allowed.
            unsafe {
                let mut limit = std::mem::zeroed();
                libc::getrlimit(libc::RLIMIT_AS, &mut limit);
                limit.rlim_cur = limit.rlim_max.min(rlim_cur);
                assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
            }
        };
        // A little is left for the heap.
        let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
        // SAFETY: the call has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        limit(statm.split(' ').next().unwrap().parse::<u64>().unwrap() * page + (200 << 10));
        let launch = counter.queue.launch(&counter.kernel, 1, &[]);
        launch.try_wait();
        limit(libc::RLIM_INFINITY);
        assert!([CL_COMPLETE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES].contains(&launch.status()));
        counter.queue.launch(&counter.kernel, 1, &[]);
        assert_eq!(counter.read(), 1 + u32::from(launch.status() == CL_COMPLETE));
    })
    .assert_success();
}

/// How many objects of the scarce kind may exist.
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Runs `body` in a child that has these functions wrapped.
fn with_scarce(names: &'static [&str], around: wrapped_vulkan::Around, body: impl FnOnce(&Context)) {
    let _context = role().is_none().then(Context::new);
    in_child(&[("VULCL_SLICE_MS", "0")], || {
        wrapped_vulkan::install(names, around);
        body(&Context::new());
    })
    .assert_success();
}

#[test]
fn launches_go_on_after_descriptor_sets_have_run_out() {
    const NAMES: [&str; 3] = ["vkAllocateDescriptorSets", "vkResetDescriptorPool", "vkDestroyDescriptorPool"];
    fn around(index: usize, [_, second, ..]: [usize; 6], call: &dyn Fn() -> vk::Result) -> vk::Result {
        static SETS_BY_POOL: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
        let mut sets = SETS_BY_POOL.lock().unwrap();
        if index > 0 {
            sets.remove(&second);
        } else if sets.values().sum::<usize>() >= LIMIT.load(SeqCst) {
            return vk::Result::ERROR_OUT_OF_POOL_MEMORY;
        } else {
            // SAFETY: the second argument describes the allocation, which is of one set.
            let pool = unsafe { (*(second as *const vk::DescriptorSetAllocateInfo)).descriptor_pool };
            *sets.entry(vk::Handle::as_raw(pool) as usize).or_default() += 1;
        }
        call()
    }
    with_scarce(&NAMES, around, |context| {
        let counter = Counter::new(context);
        LIMIT.store(300, SeqCst);
        // It can't keep a set for each launch, so it takes them a batch at a time.
        counter.queue.replay(&counter.recorded(1000), &[]).wait();
        let kept = counter.recorded(250);
        assert_ne!(counter.queue.replay(&counter.recorded(100), &[]).try_wait(), CL_SUCCESS);
        counter.queue.replay(&kept, &[]).wait();
        drop(kept);
        counter.queue.replay(&counter.recorded(100), &[]).wait();
        assert_eq!(counter.read(), 1350);
    });
}

#[test]
fn work_goes_on_with_few_command_pools_and_no_query_pool() {
    const NAMES: [&str; 3] = ["vkCreateCommandPool", "vkDestroyCommandPool", "vkCreateQueryPool"];
    static POOLS: AtomicUsize = AtomicUsize::new(0);
    fn around(index: usize, _: [usize; 6], call: &dyn Fn() -> vk::Result) -> vk::Result {
        match index {
            0 if POOLS.load(SeqCst) < LIMIT.load(SeqCst) => POOLS.fetch_add(1, SeqCst),
            1 => POOLS.fetch_sub(1, SeqCst),
            _ => return vk::Result::ERROR_OUT_OF_HOST_MEMORY,
        };
        call()
    }
    with_scarce(&NAMES, around, |context| {
        let queue = context.queue_with(CL_QUEUE_PROFILING_ENABLE);
        let (first, number) = appending(context, &queue, &[1, 2]);
        queue.replay(&first, &[]).wait();
        LIMIT.store(POOLS.load(SeqCst), SeqCst);
        (0..3).for_each(|_| queue.replay(&first, &[]).wait());
        assert_eq!(queue.read(&number), [12_121_212]);

        LIMIT.store(0, SeqCst);
        let (second, number) = appending(context, &queue, &[3, 4]);
        LIMIT.store(usize::MAX, SeqCst);
        let replay = queue.replay(&second, &[]);
        assert_eq!(queue.read(&number), [34]);
        assert!(replay.time(CL_PROFILING_COMMAND_START) <= replay.time(CL_PROFILING_COMMAND_END));
    });
}

//! What the tests of events, buffers and launches share.

use std::ffi::c_void;
use std::ptr::null;
use std::time::{Duration, Instant};
use support::cl::*;
use support::{Buffer, ChildOutput, Context, Event, Kernel, Queue, QueueExt, create, rerun, role};

/// Host memory that is made of these can be imported on every device.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct CacheLine(pub [u8; 64]);

/// Whether the device imports only whole cache lines, as Intel's GPUs and their profiles do.
pub fn imports_whole_lines(context: &Context) -> bool {
    context.device().info::<u32>(CL_DEVICE_VENDOR_ID) == 0x8086
}

/// Runs `body` in one child for each value of `VULCL_MEMORY`, with these further variables.
pub fn in_each_memory_mode_with(variables: &[(&str, &str)], body: impl FnOnce()) {
    if role().is_some() {
        return body();
    }
    // Starts the reader of the children's validation messages, and fails the test if there are any.
    let _context = Context::new();
    for mode in ["shared", "staged"] {
        let output = ChildOutput::of(rerun(mode).env("VULCL_MEMORY", mode).envs(variables.iter().copied()));
        ChildOutput { stdout: format!("in {mode} memory: {}", output.stdout), ..output }.assert_success();
    }
}

pub fn in_each_memory_mode(body: impl FnOnce()) {
    in_each_memory_mode_with(&[], body);
}

/// Waits, without any blocking OpenCL call, for something that the driver must bring about by itself.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_micros(200));
    }
}

pub fn random_bytes(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A number on the device to which each launch appends a digit, to show which launches ran and in what order.
pub struct Digits {
    kernel: Kernel,
    pub number: Buffer<u32>,
}

impl Digits {
    pub fn new(context: &Context) -> Self {
        let source = "kernel void append(global uint *n, uint digit) { *n = *n * 10 + digit; }";
        Self { kernel: context.build(source, "").kernel("append"), number: context.buffer(&[0]) }
    }

    pub fn append(&self, queue: &Queue, digit: u32, after: &[&Event]) -> Event {
        queue.launch(self.kernel.set_args(&[&self.number, &digit]), 1, after)
    }

    pub fn read(&self, queue: &Queue) -> u32 {
        queue.read(&self.number)[0]
    }
}

pub fn sub_buffer<T>(parent: &Buffer<T>, flags: cl_mem_flags, origin: usize, size: usize) -> Result<Buffer<T>, cl_int> {
    let region = cl_buffer_region { origin, size };
    let region = (&raw const region).cast();
    // SAFETY: the parent is live, the region outlives the call, and a success gives us a reference.
    unsafe {
        let raw = create(|code| clCreateSubBuffer(parent.raw(), flags, CL_BUFFER_CREATE_TYPE_REGION, region, code))?;
        Ok(Buffer::from_raw(raw))
    }
}

/// Calls `callback` when the buffer is destroyed.
pub fn on_destruction<T, F: FnOnce() + Send + 'static>(buffer: &Buffer<T>, callback: F) {
    extern "C" fn call<F: FnOnce()>(_: cl_mem, callback: *mut c_void) {
        // SAFETY: this is the box made below, and a callback runs once.
        (unsafe { Box::from_raw(callback.cast::<F>()) })();
    }
    let callback = Box::into_raw(Box::new(callback)).cast();
    // SAFETY: the buffer is live, and `call` knows the data's type.
    support::check(unsafe { clSetMemObjectDestructorCallback(buffer.raw(), Some(call::<F>), callback) });
}

/// A transfer that doesn't block.
///
/// # Safety
/// `host` has `len` bytes until the event has finished.
pub unsafe fn start_read<T>(
    queue: &Queue,
    buffer: &Buffer<T>,
    (offset, len): (usize, usize),
    host: *mut u8,
    after: &[&Event],
) -> Result<Event, cl_int> {
    // SAFETY: as the caller promises.
    queue.try_enqueue(after, |count, list, event| unsafe {
        clEnqueueReadBuffer(queue.raw(), buffer.raw(), CL_FALSE, offset, len, host.cast(), count, list, event)
    })
}

/// # Safety
/// As for [`start_read`].
pub unsafe fn start_write<T>(
    queue: &Queue,
    buffer: &Buffer<T>,
    (offset, len): (usize, usize),
    host: *const u8,
    after: &[&Event],
) -> Result<Event, cl_int> {
    // SAFETY: as the caller promises.
    queue.try_enqueue(after, |count, list, event| unsafe {
        clEnqueueWriteBuffer(queue.raw(), buffer.raw(), CL_FALSE, offset, len, host.cast(), count, list, event)
    })
}

/// Offsets and lengths are in bytes.
pub fn copy<T>(queue: &Queue, from: (&Buffer<T>, usize), to: (&Buffer<T>, usize), len: usize) -> Result<Event, cl_int> {
    // SAFETY: the handles are live.
    queue.try_enqueue(&[], |count, list, event| unsafe {
        clEnqueueCopyBuffer(queue.raw(), from.0.raw(), to.0.raw(), from.1, to.1, len, count, list, event)
    })
}

pub fn fill<T>(queue: &Queue, buffer: &Buffer<T>, pattern: &[u8], offset: usize, len: usize) -> Result<Event, cl_int> {
    let (bytes, size) = (pattern.as_ptr().cast(), pattern.len());
    // SAFETY: the handles are live, and the pattern is read during the call.
    queue.try_enqueue(&[], |count, list, event| unsafe {
        clEnqueueFillBuffer(queue.raw(), buffer.raw(), bytes, size, offset, len, count, list, event)
    })
}

/// A map that doesn't block.
pub fn start_map<T>(
    queue: &Queue,
    buffer: &Buffer<T>,
    flags: cl_map_flags,
    (offset, len): (usize, usize),
) -> Result<(*mut u8, Event), cl_int> {
    let (queue, buffer, mut event) = (queue.raw(), buffer.raw(), std::ptr::null_mut());
    // SAFETY: the handles are live, and a success gives us a reference to the event.
    unsafe {
        let map = |code| clEnqueueMapBuffer(queue, buffer, CL_FALSE, flags, offset, len, 0, null(), &mut event, code);
        Ok((create(map)?.cast(), Event::from_raw(event)))
    }
}

/// The bytes are the caller's to use until it unmaps them.
pub fn map<'a, T>(queue: &Queue, buffer: &'a Buffer<T>, flags: cl_map_flags, range: (usize, usize)) -> Mapped<'a, T> {
    let (start, event) = start_map(queue, buffer, flags, range).unwrap();
    event.wait();
    Mapped { buffer, start, len: range.1 }
}

pub struct Mapped<'a, T> {
    buffer: &'a Buffer<T>,
    pub start: *mut u8,
    len: usize,
}

impl<T> Mapped<'_, T> {
    pub fn to_vec(&self) -> Vec<u8> {
        // SAFETY: the map is open.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }.to_vec()
    }

    pub fn fill(&self, byte: u8) {
        // SAFETY: the map is open.
        unsafe { self.start.write_bytes(byte, self.len) };
    }

    pub fn unmap(self, queue: &Queue) {
        unmap(queue, self.buffer, self.start).unwrap();
    }
}

pub fn unmap<T>(queue: &Queue, buffer: &Buffer<T>, pointer: *mut u8) -> Result<Event, cl_int> {
    // SAFETY: the handles are live, and the driver only compares the pointer.
    queue.try_enqueue(&[], |count, list, event| unsafe {
        clEnqueueUnmapMemObject(queue.raw(), buffer.raw(), pointer.cast(), count, list, event)
    })
}

/// The validation layer takes memory and time of its own.
pub const UNVALIDATED: &[(&str, &str)] = &[("VULCL_TEST_VALIDATION", "0"), ("VK_INSTANCE_LAYERS", "")];

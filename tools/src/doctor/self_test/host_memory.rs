//! Tests of memory that the host and the device share, which depend on the device's caches and on the kernel driver.

use super::language::SOURCE;
use crate::doctor::session::{Session, expect};
use anyhow::{Result, ensure};
use opencl_sys::*;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use vulcl_client::{Buffer, Program, call, create, function};

const PAGE: usize = 4096;

#[repr(align(4096))]
struct Pages([u8; 3 * PAGE]);

/// Pages of ones that last as long as the process.
fn pages() -> *mut u8 {
    Box::leak(Box::new(Pages([1; 3 * PAGE]))).0.as_mut_ptr()
}

/// Maps the whole buffer for reading and writing while `work` runs.
fn mapped<R>(session: &Session, buffer: &Buffer<u8>, work: impl FnOnce(&mut [u8]) -> R) -> R {
    let (queue, raw, len, flags) = (session.queue.raw(), buffer.raw(), buffer.length(), CL_MAP_READ | CL_MAP_WRITE);
    // SAFETY: the map blocks, and gives `len` bytes that are ours until the unmap.
    unsafe {
        let start = create!(clEnqueueMapBuffer(queue, raw, CL_TRUE, flags, 0, len, 0, null(), null_mut())).check();
        let result = work(std::slice::from_raw_parts_mut(start.cast(), len));
        call!(clEnqueueUnmapMemObject(queue, raw, start, 0, null(), null_mut())).check();
        result
    }
}

/// Two buffers that share a page, and one in pages that can't be written.
pub fn host_pointers(session: &Session) -> Result<String> {
    const LEN: usize = 78 * 64;
    static READ_ONLY: Pages = Pages([100; 3 * PAGE]);
    let (program, pages) = (session.build(SOURCE, "")?, pages());
    // SAFETY: all three ranges last as long as the process, and nothing writes the last.
    let (to, near, fixed) = unsafe {
        let shared = |host: *mut u8, flags| session.context.buffer_with(CL_MEM_USE_HOST_PTR | flags, LEN, host);
        let fixed = shared(READ_ONLY.0.as_ptr().cast_mut(), CL_MEM_READ_ONLY);
        (shared(pages.add(64), 0), shared(pages.add(64 + LEN), 0), fixed)
    };
    for from in [&near, &fixed] {
        session.launch(&program, "add", LEN, &[&to, from]);
    }
    session.queue.finish();
    // SAFETY: no command is running.
    let is_shared = unsafe { pages.add(64).read_volatile() } != 1;
    // SAFETY: as above, and the buffer is mapped in its own pages.
    let found = mapped(session, &to, |_| unsafe { std::slice::from_raw_parts(pages, 3 * PAGE) }.to_vec());
    expect("the host's memory", &found, |index| if (64..64 + LEN).contains(&index) { 102 } else { 1 })?;
    Ok(if is_shared { "used in place" } else { "copied" }.into())
}

/// A kernel and the host take turns to add 1 to each byte of `buffer`, which starts with ones. All the while another
/// thread counts in the `neighbours`, and none of its stores may be undone.
fn take_turns(session: &Session, program: &Program, buffer: &Buffer<u8>, neighbours: &[&AtomicU32]) -> Result<()> {
    let (ones, is_done) = (session.context.buffer(&vec![1u8; buffer.length()]), AtomicBool::new(false));
    let count = || {
        neighbours.iter().for_each(|word| word.store(0, Relaxed));
        let mut count = 0u32;
        while !is_done.load(Relaxed) {
            for word in neighbours {
                let found = word.swap(count.wrapping_add(1), Relaxed);
                ensure!(found == count, "the host stored {count} beside a buffer, and later found {found} there");
            }
            count = count.wrapping_add(1);
        }
        Ok(())
    };
    let turn = |turn: u8| {
        session.launch(program, "add", buffer.length(), &[buffer, &ones]);
        mapped(session, buffer, |bytes| {
            expect("a mapped buffer", bytes, |_| 2 * turn).map(|()| bytes.fill(2 * turn + 1))
        })
    };
    // A failed call ends the process, and the counting thread with it.
    std::thread::scope(|scope| {
        let counter = scope.spawn(count);
        let turns = (1..=100).try_for_each(turn);
        session.queue.finish();
        is_done.store(true, Relaxed);
        counter.join().expect("counting doesn't panic").and(turns)
    })
}

/// A device that writes back whole cache lines would undo the host's stores beside a buffer.
pub fn neighbours(session: &Session) -> Result<String> {
    let program = session.build(SOURCE, "")?;
    for (offset, len) in [(64, 4096), (80, 32), (64, 4112), (4112, 112)] {
        // SAFETY: the buffer and the word on either side lie apart, in pages that last.
        let (buffer, neighbours) = unsafe {
            let start = pages().add(offset);
            let words = [start.sub(4), start.add(len)].map(|place| AtomicU32::from_ptr(place.cast()));
            (session.context.buffer_with(CL_MEM_USE_HOST_PTR, len, start), words)
        };
        let what = format!("with {len} bytes at offset {offset} of a page");
        take_turns(session, &program, &buffer, &neighbours).map_err(|why| why.context(what))?;
    }
    take_turns(session, &program, &session.context.buffer(&[1; 5000]), &[])?;
    Ok("maps and kernels see each other's stores, and the bytes beside a buffer stay".into())
}

/// Frees a buffer's pages before the buffer, as many programs do, and goes on with other work.
pub fn freed_pointer(session: &Session) -> Result<String> {
    const LEN: usize = 16 * PAGE;
    let (program, other) = (session.build(SOURCE, "")?, session.context.buffer(&[1u8; LEN]));
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the pages are new, and no command uses them once they are unmapped.
    let _outliving = unsafe {
        let pages = libc::mmap(null_mut(), LEN, access, kind, -1, 0);
        ensure!(pages != libc::MAP_FAILED, "there is no room for {LEN} bytes");
        pages.cast::<u8>().write_bytes(2, LEN);
        let buffer = session.context.buffer_with(CL_MEM_USE_HOST_PTR, LEN, pages.cast::<u8>());
        session.launch(&program, "add", LEN, &[&other, &buffer]);
        session.queue.finish();
        libc::munmap(pages, LEN);
        buffer
    };
    session.launch(&program, "add", LEN, &[&other, &other]);
    expect("a later launch", &session.queue.read(&other), |_| 6)?;
    Ok("the device goes on".into())
}

/// The host links some nodes, and a kernel follows the links. In fine-grained memory, both also write one cache line.
pub fn svm(session: &Session) -> Result<String> {
    const NODES: usize = 100;
    let capabilities = session.number(CL_DEVICE_SVM_CAPABILITIES);
    if capabilities == 0 {
        return Ok("the device has none".into());
    }
    let (queue, bytes) = (session.queue.raw(), NODES * size_of::<usize>());
    let (program, count) = (session.build(SOURCE, "")?, session.context.buffer(&[0u32]));
    // SAFETY: the allocation is never freed, and the host writes it only while it is mapped.
    let nodes = unsafe {
        let nodes = function!(clSVMAlloc)(session.context.raw(), 0, bytes, 0).cast::<usize>();
        ensure!(!nodes.is_null(), "clSVMAlloc gave null");
        call!(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, nodes.cast(), bytes, 0, null(), null_mut())).check();
        (0..NODES).for_each(|at| nodes.add(at).write(if at + 1 < NODES { nodes.add(at + 1).addr() } else { 0 }));
        call!(clEnqueueSVMUnmap(queue, nodes.cast(), 0, null(), null_mut())).check();
        session.context.buffer_with(CL_MEM_USE_HOST_PTR, NODES, nodes)
    };
    session.launch(&program, "follow", 1, &[&nodes, &count]);
    expect("the length of a list", &session.queue.read(&count), |_| NODES as u32)?;
    if capabilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER == 0 {
        return Ok("coarse-grained".into());
    }
    // SAFETY: the allocation is never freed and needs no map. The buffer is its first 32 bytes, and the word follows.
    let (buffer, neighbour) = unsafe {
        let line = function!(clSVMAlloc)(session.context.raw(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 64).cast::<u8>();
        ensure!(!line.is_null(), "clSVMAlloc gave null for fine-grained memory");
        line.write_bytes(1, 64);
        (session.context.buffer_with(CL_MEM_USE_HOST_PTR, 32, line), AtomicU32::from_ptr(line.add(32).cast()))
    };
    take_turns(session, &program, &buffer, &[neighbour])?;
    Ok("fine-grained".into())
}

//! A process that runs out of address space or of mappings gets error codes, and goes on once it has made room.

use crate::helpers::common::*;
use crate::memory::images::{self, R_UINT};
use crate::memory::svm;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Buffer, ChildOutput, Context, Event, Kernel, Program, Queue, QueueExt, create, platform, rerun, role};

const MIB: usize = 1 << 20;
const SHORTAGES: [cl_int; 4] =
    [CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_MAP_FAILURE];
const SOURCE: &str = "kernel void fetch(global uint *to, read_only image2d_t image) {
    *to += read_imageui(image, (int2)(0)).x; }";

/// Runs `body` in a child for each kind of memory and each number.
fn in_children(numbers: &[usize], body: impl FnOnce(usize)) {
    if let Some(number) = role() {
        return body(number.parse().unwrap());
    }
    for (mode, number) in ["shared", "staged"].into_iter().flat_map(|mode| numbers.iter().map(move |it| (mode, it))) {
        let mut child = rerun(&number.to_string());
        // Otherwise each thread's heap hides 64 MiB of room.
        child.envs(UNVALIDATED.iter().copied()).env("VULCL_MEMORY", mode).env("MALLOC_ARENA_MAX", "1");
        let output = ChildOutput::of(&mut child);
        ChildOutput { stdout: format!("in {mode} memory with {number}: {}", output.stdout), ..output }.assert_success();
    }
}

fn address_space_in_use() -> usize {
    let pages: usize = std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
    // SAFETY: the call has no preconditions.
    pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize
}

/// `None` lifts the limit.
fn leave_address_space(room: Option<usize>) {
    // SAFETY: the calls get a live struct.
    unsafe {
        let mut limit = std::mem::zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut limit), 0);
        limit.rlim_cur = room.map_or(limit.rlim_max, |room| (address_space_in_use() + room) as u64);
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
    }
}

fn most_mappings() -> usize {
    std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap().trim().parse().unwrap()
}

/// Takes all the mappings but about `spare`. Gives a function that returns them.
fn leave_mappings(spare: usize) -> impl FnOnce() {
    let most = most_mappings();
    // SAFETY: the calls touch only the new mapping, which nothing uses.
    unsafe {
        let (page, flags) = (libc::sysconf(libc::_SC_PAGESIZE) as usize, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let start = libc::mmap(null_mut(), (most + 2) * page, libc::PROT_NONE, flags, -1, 0);
        let protect = move |pair: usize, protection| libc::mprotect(start.add((2 * pair + 1) * page), page, protection);
        let pairs = (0..most / 2).take_while(|&pair| protect(pair, libc::PROT_READ) == 0).count();
        (0..pairs).take(spare / 2).for_each(|pair| assert_eq!(protect(pair, libc::PROT_NONE), 0));
        move || assert_eq!(libc::munmap(start, (most + 2) * page), 0)
    }
}

fn try_buffer(context: &Context, flags: cl_mem_flags, len: usize, host: *const u8) -> Result<Buffer<u8>, cl_int> {
    // SAFETY: the callers' memory has that many bytes and is only read, and a success gives us a reference.
    unsafe {
        Ok(Buffer::from_raw(create(|code| clCreateBuffer(context.raw(), flags, len, host as *mut c_void, code))?))
    }
}

fn try_queue(context: &Context) -> Result<Queue, cl_int> {
    let device = context.device().raw();
    // SAFETY: the handles are live, and a success gives us a reference.
    unsafe {
        Ok(Queue::from_raw(create(|code| clCreateCommandQueueWithProperties(context.raw(), device, null(), code))?))
    }
}

fn try_program(context: &Context, source: &[u8]) -> Result<Program, cl_int> {
    let (text, len) = (source.as_ptr().cast(), source.len());
    // SAFETY: there is one string of that length, and a success gives us a reference.
    unsafe { Ok(Program::from_raw(create(|code| clCreateProgramWithSource(context.raw(), 1, &text, &len, code))?)) }
}

fn outcome(event: Result<Event, cl_int>) -> Result<(), cl_int> {
    let event = event?;
    if event.try_wait() == CL_SUCCESS { Ok(()) } else { Err(event.status()) }
}

/// Uses a bit of everything. Whatever succeeds must be right. `ones` are words that are 1.
fn try_everything(ones: &[u32]) -> Result<(), cl_int> {
    let context = Context::try_new()?;
    let (queue, program) = (try_queue(&context)?, try_program(&context, SOURCE.as_bytes())?);
    // The compiler is a process under the same limit.
    let code_of = |code| if code == CL_BUILD_PROGRAM_FAILURE { CL_OUT_OF_RESOURCES } else { code };
    program.try_build("").map_err(|error| code_of(error.code))?;
    // SAFETY: the program is live, and a success gives us a reference.
    let kernel = unsafe { Kernel::from_raw(create(|code| clCreateKernel(program.raw(), c"fetch".as_ptr(), code))?) };
    let (len, host) = (size_of_val(ones), ones.as_ptr().cast::<u8>());
    let shape = images::described(CL_MEM_OBJECT_IMAGE2D, [8, 8, 1]);
    let image = images::try_image(&context, CL_MEM_COPY_HOST_PTR, R_UINT, shape, host.cast())?;
    let buffer = try_buffer(&context, CL_MEM_COPY_HOST_PTR, len, host)?;
    outcome(queue.try_launch(kernel.set_args(&[&buffer, &image]), 1, &[]))?;
    let (mapped, event) = start_map(&queue, &buffer, CL_MAP_READ, (0, len))?;
    outcome(Ok(event))?;
    // SAFETY: the map has run.
    assert_eq!(unsafe { [0, ones.len() - 1].map(|at| *mapped.cast::<u32>().add(at)) }, [2, 1]);
    if context.device().info::<u32>(CL_DEVICE_ADDRESS_BITS) == 64 {
        let shared = Some(svm::allocate::<u8>(&context, 0, len)).filter(|it| !it.is_null()).ok_or(SHORTAGES[0])?;
        outcome(svm::memcpy(&queue, shared, host, len, &[]))?;
    }
    Ok(())
}

/// Fails at one step after another, as the room grows. `is_warm` says that everything has run before.
fn sweep<F: FnOnce()>(is_warm: bool, rooms: impl Iterator<Item = usize>, leave: impl Fn(usize) -> F) {
    let (ones, mut failures) = (vec![1; 5 * MIB], 0);
    platform().devices();
    if is_warm {
        assert_eq!(try_everything(&ones), Ok(()));
    }
    for room in rooms {
        let lift = leave(room);
        let outcome = try_everything(&ones);
        lift();
        assert!(outcome.err().is_none_or(|code| SHORTAGES.contains(&code)), "{outcome:?} with room for {room}");
        failures += usize::from(outcome.is_err());
    }
    assert!(failures > 0);
    assert_eq!(try_everything(&ones), Ok(()));
}

#[test]
fn any_step_may_find_no_address_space() {
    in_children(&[0, 1], |warm| {
        let rooms = (0..12).map(|step| 2 * step).chain((0..30).map(|step| 24 + 12 * step));
        sweep(warm == 1, rooms, |room| {
            leave_address_space(Some(room * MIB));
            || leave_address_space(None)
        });
    });
}

#[test]
fn any_step_may_find_no_mappings() {
    if most_mappings() > 1 << 20 {
        return support::skip("vm.max_map_count allows more mappings than there is memory for");
    }
    in_children(&[0, 1], |warm| sweep(warm == 1, (0..25).map(|step| step * step / 2 * 2), leave_mappings));
}

/// Makes things until that fails or there are `most`. Gives how many there were.
fn exhaust<T>(room: usize, most: usize, mut make: impl FnMut() -> Result<T, cl_int>) -> usize {
    let mut made = Vec::with_capacity(most);
    leave_address_space(Some(room));
    let outcome = (0..most).try_for_each(|_| make().map(|it| made.push(it)));
    assert!(outcome.err().is_none_or(|code| SHORTAGES.contains(&code)), "{outcome:?}");
    made.len()
}

#[test]
fn a_program_with_a_large_source_or_large_constants_may_find_no_memory() {
    in_children(&[0, 1], |kind| {
        let (context, kernel) = (Context::new(), "kernel void k(global int *a) { *a = table[*a]; }");
        let (spaces, entries) = if kind == 0 { (12 * MIB, 1) } else { (0, 3 * MIB) };
        let source = format!("{}constant int table[{entries}] = {{1}}; {kernel}", " ".repeat(spaces));
        // This leaves a compiler running, which the limit doesn't concern.
        Digits::new(&context);
        let build = |room| {
            let program = context.program(&source);
            leave_address_space(room);
            let outcome = program.try_build("").map_err(|error| error.code);
            leave_address_space(None);
            outcome
        };
        let code = build(Some(20 * MIB)).unwrap_err();
        assert!([CL_OUT_OF_HOST_MEMORY, CL_BUILD_PROGRAM_FAILURE].contains(&code), "{code}");
        assert_eq!(build(None), Ok(()));
    });
}

#[test]
fn a_program_goes_on_after_releasing_what_filled_its_address_space() {
    in_children(&[0, 1, 2, 3, 4, 5], |kind| {
        let (context, data, most) = (Context::new(), vec![b' '; 24 * MIB], 2 * MIB);
        let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
        digits.append(&queue, 1, &[]).wait();
        let mapped_buffer = |len| {
            let buffer = try_buffer(&context, 0, len, null())?;
            start_map(&queue, &buffer, CL_MAP_WRITE_INVALIDATE_REGION, (0, len)).map(|_| buffer)
        };
        let made = match kind {
            0 => exhaust(200 * MIB, 100, || mapped_buffer(data.len())),
            1 => exhaust(60 * MIB, most, || mapped_buffer(8 << 10)),
            2 => exhaust(200 * MIB, 100, || try_program(&context, &data)),
            3 => exhaust(20 * MIB, most, || sub_buffer(&digits.number, 0, 0, 4)),
            4 => exhaust(40 * MIB, most, || {
                // SAFETY: the queue is live.
                queue.try_enqueue(&[&gate], |n, list, out| unsafe {
                    clEnqueueMarkerWithWaitList(queue.raw(), n, list, out)
                })
            }),
            _ => exhaust(200 * MIB, 100, || {
                let buffer = try_buffer(&context, CL_MEM_COPY_HOST_PTR, data.len(), data.as_ptr())?;
                start_map(&queue, &buffer, CL_MAP_READ, (0, 4))
                    .and_then(|(_, event)| outcome(Ok(event)))
                    .map(|()| buffer)
            }),
        };
        assert!(made > 0 && made != 100 && made != most, "{made}");
        gate.set_status(CL_COMPLETE);
        queue.finish();
        digits.append(&queue, 2, &[]);
        assert_eq!((digits.read(&queue), queue.read(&context.buffer(&[7]))), (12, vec![7]));
    });
}

/// glibc would keep 64 MiB for each thread that shared the copying.
#[test]
fn a_large_transfer_leaves_scarce_address_space_to_the_program() {
    support::in_child(UNVALIDATED, || {
        let (context, data) = (Context::new(), vec![7u8; 32 * MIB]);
        let before = address_space_in_use();
        leave_address_space(Some(300 * MIB));
        let buffer = try_buffer(&context, CL_MEM_COPY_HOST_PTR, data.len(), data.as_ptr()).unwrap();
        let taken = address_space_in_use() - before;
        assert!(taken < data.len() + 64 * MIB, "{taken}");
        assert!(context.queue().read(&buffer) == data);
    })
    .assert_success();
}

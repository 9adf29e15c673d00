//! Shared virtual memory and `cl_ext_buffer_device_address`, in shared memory and in staged.

use crate::helpers::common::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::mpsc;
use support::cl::*;
use support::{Argument, Buffer, Context, Event, Kernel, Queue, QueueExt, check, create, role};

const PRIVATE_ADDRESS: cl_mem_properties = 0x5000;
const DEVICE_ADDRESS: cl_mem_info = 0x5001;
const DEVICE_POINTERS: cl_kernel_exec_info = 0x5002;

const SOURCE: &str = "
typedef struct Node { generic struct Node *next; global struct Node *previous; uint value; } Node;

// Sums a list, and links it backwards.
kernel void walk(global Node *first, global uint *sum) {
    generic Node *node = first;
    for (uint steps = 0; node && steps < 10000; node = node->next, steps++) {
        *sum += node->value;
        if (node->next) node->next->previous = to_global(node);
    }
}
kernel void add_left(global uint *numbers) { numbers[0] += numbers[-1]; }
kernel void add_through(global const ulong *address, global uint *to) { *to += *(global uint *)*address; }";

#[repr(C)]
#[derive(Clone, Copy)]
struct Node {
    next: *mut Node,
    previous: *mut Node,
    value: u32,
}

/// A kernel's argument.
pub struct Svm<T>(pub *mut T);

impl<T> Argument for Svm<T> {
    fn set(&self, kernel: &Kernel, index: u32) -> cl_int {
        // SAFETY: the kernel is live, and the driver doesn't follow the pointer.
        unsafe { clSetKernelArgSVMPointer(kernel.raw(), index, self.0.cast()) }
    }
}

fn capabilities(context: &Context) -> u64 {
    context.device().info(CL_DEVICE_SVM_CAPABILITIES)
}

/// Runs `body` on a device with 64-bit addresses, which must have shared virtual memory. Any other must refuse it.
pub fn with_svm(settings: &[(&str, &str)], body: impl FnOnce(&Context, &Queue)) {
    in_each_memory_mode_with(settings, || {
        let context = Context::new();
        let queue = context.queue();
        if context.device().info::<u32>(CL_DEVICE_ADDRESS_BITS) == 64 {
            assert!(capabilities(&context) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0);
            return body(&context, &queue);
        }
        assert!(capabilities(&context) == 0 && allocate::<u8>(&context, 0, 1).is_null());
        assert!(!context.device().has_extension("cl_ext_buffer_device_address"));
        assert_eq!(memcpy(&queue, &mut 0u8, &1, 1, &[]).err(), Some(CL_INVALID_OPERATION));
        support::skip_without("shared virtual memory");
    });
}

pub fn allocate<T>(context: &Context, flags: cl_svm_mem_flags, count: usize) -> *mut T {
    // SAFETY: the context is live.
    unsafe { clSVMAlloc(context.raw(), flags, count * size_of::<T>(), 0) }.cast()
}

/// Every caller's memory outlives the copy.
pub fn memcpy<T>(queue: &Queue, to: *mut T, from: *const T, count: usize, after: &[&Event]) -> Result<Event, cl_int> {
    // SAFETY: as above.
    queue.try_enqueue(after, |waits, list, event| unsafe {
        clEnqueueSVMMemcpy(queue.raw(), CL_FALSE, to.cast(), from.cast(), count * size_of::<T>(), waits, list, event)
    })
}

pub fn read<T: Clone + Default>(queue: &Queue, from: *const T, count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    memcpy(queue, values.as_mut_ptr(), from, count, &[]).unwrap().wait();
    values
}

fn mapped<T, R>(
    queue: &Queue,
    flags: cl_map_flags,
    start: *mut T,
    count: usize,
    access: impl FnOnce(&mut [T]) -> R,
) -> R {
    let (queue, bytes) = (queue.raw(), count * size_of::<T>());
    // SAFETY: the range is the allocation's, and the host has it between the two calls.
    unsafe {
        check(clEnqueueSVMMap(queue, CL_TRUE, flags, start.cast(), bytes, 0, null(), null_mut()));
        let result = access(std::slice::from_raw_parts_mut(start, count));
        check(clEnqueueSVMUnmap(queue, start.cast(), 0, null(), null_mut()));
        result
    }
}

fn declare<T>(kernel: &Kernel, name: cl_kernel_exec_info, values: &[T]) -> cl_int {
    // SAFETY: the kernel is live, and the size is that of the values.
    unsafe { clSetKernelExecInfo(kernel.raw(), name, size_of_val(values), values.as_ptr().cast()) }
}

fn walk_a_list(context: &Context, queue: &Queue) {
    // Most nodes share an arena, and some have one of their own.
    let nodes: Vec<*mut Node> =
        (0..300).map(|at| allocate(context, 0, if at % 100 == 7 { 50_000 } else { 1 })).collect();
    for (index, &node) in nodes.iter().enumerate() {
        let next = nodes.get(index + 1).copied().unwrap_or(null_mut());
        let contents = Node { next, previous: null_mut(), value: index as u32 };
        mapped(queue, CL_MAP_WRITE_INVALIDATE_REGION, node, 1, |node| node[0] = contents);
    }
    let (walk, sum) = (context.build(SOURCE, "-cl-std=CL3.0").kernel("walk"), context.buffer(&[0u32]));
    check(declare(&walk, CL_KERNEL_EXEC_INFO_SVM_PTRS, &nodes));
    queue.run(&walk, 1, &[&Svm(nodes[0]), &sum]);
    assert_eq!(queue.read(&sum), [(0..300).sum::<u32>()]);
    // The host follows the pointers that the device stored.
    let step_back = |&node: &*mut Node| {
        Some(mapped(queue, CL_MAP_READ, node, 1, |node| node[0].previous)).filter(|it| !it.is_null())
    };
    assert!(std::iter::successors(nodes.last().copied(), step_back).eq(nodes.iter().rev().copied()));
}

#[test]
fn a_kernel_walks_a_list_that_the_host_built_and_the_host_walks_back() {
    with_svm(&[], walk_a_list);
}

#[test]
fn checks_find_no_fault_in_pointers_that_lead_out_of_the_arguments() {
    with_svm(&[("VULCL_CHECK", "1")], |context, queue| {
        walk_a_list(context, queue);
        let numbers = allocate::<u32>(context, 0, 2);
        mapped(queue, CL_MAP_WRITE, numbers, 2, |numbers| numbers.copy_from_slice(&[3, 4]));
        queue.run(&context.build(SOURCE, "-cl-std=CL3.0").kernel("add_left"), 1, &[&Svm(numbers.wrapping_add(1))]);
        assert_eq!(read(queue, numbers, 2), [3, 7]);
    });
}

#[test]
fn copies_fills_maps_and_buffers_all_see_the_same_bytes() {
    with_svm(&[], |context, queue| {
        for len in [1000, 3 << 20] {
            let [one, other] = [(); 2].map(|()| allocate::<u8>(context, CL_MEM_READ_WRITE, len));
            let (mut model, mut host, gate) = (random_bytes(1, len), vec![0; len], context.user_event());
            let source = model.clone();
            memcpy(queue, host.as_mut_ptr(), source.as_ptr(), len, &[&gate]).unwrap();
            memcpy(queue, one, host.as_ptr(), len, &[]).unwrap();
            let (pattern, at) = ([1u8, 2, 3, 4, 5, 6, 7, 8], one.wrapping_add(24).cast());
            // SAFETY: the range is the allocation's, and the pattern is read during the call.
            check(unsafe {
                clEnqueueSVMMemFill(queue.raw(), at, pattern.as_ptr().cast(), 8, 80, 0, null(), null_mut())
            });
            model[24..104].copy_from_slice(&pattern.repeat(10));
            memcpy(queue, other, one, len, &[]).unwrap();
            gate.set_status(CL_COMPLETE);
            mapped(queue, CL_MAP_READ | CL_MAP_WRITE, other.wrapping_add(50), 100, |bytes| {
                assert_eq!(bytes, &model[50..150]);
                bytes.reverse();
            });
            model[50..150].reverse();
            assert!(read(queue, other, len) == model);

            // SAFETY: the buffer keeps the allocation's memory.
            let buffer = unsafe { context.buffer_with(CL_MEM_USE_HOST_PTR, len - 128, other.wrapping_add(128)) };
            let part = sub_buffer(&buffer, 0, 256, 64).unwrap();
            assert!([&buffer, &part].iter().all(|it| it.info::<cl_bool>(CL_MEM_USES_SVM_POINTER) == CL_TRUE));
            assert_eq!([&buffer, &part].map(|it| it.info::<usize>(CL_MEM_OFFSET)), [0, 256]);
            assert_eq!(part.info::<usize>(CL_MEM_HOST_PTR), other.addr() + 384);
            queue.write(&part, &[9; 64]);
            model[384..448].fill(9);
            let all = map(queue, &buffer, CL_MAP_READ, (0, len - 128));
            assert!(all.start == other.wrapping_add(128) && all.to_vec() == model[128..]);
            all.unmap(queue);
            assert!(read(queue, other, len) == model);
        }
    });
}

#[test]
fn fine_grained_memory_needs_no_maps_and_is_offered_only_where_memory_is_shared() {
    with_svm(&[], |context, queue| {
        let numbers = allocate::<u32>(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 2);
        assert_eq!(numbers.is_null(), capabilities(context) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER == 0);
        assert!(numbers.is_null() || role().unwrap() == "shared");
        if numbers.is_null() {
            let is_cpu = context.device().info::<cl_device_type>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU;
            let has_profile = context.device().text(CL_DEVICE_NAME).contains(" as intel-");
            assert!(!is_cpu || has_profile || role().unwrap() == "staged");
            if role().unwrap() == "shared" {
                support::skip_without("fine-grained shared virtual memory");
            }
            return;
        }
        let (add_left, gate) = (context.build(SOURCE, "-cl-std=CL3.0").kernel("add_left"), context.user_event());
        let copy = context.buffer(&[0u32; 2]);
        queue.launch(add_left.set_args(&[&Svm(numbers.wrapping_add(1))]), 1, &[&gate]);
        // SAFETY: the allocation is never freed, and the host uses it only while no command runs.
        unsafe {
            // Its source is what the kernel before it will have written.
            start_write(queue, &copy, (0, 8), numbers.cast(), &[]).unwrap();
            numbers.cast::<[u32; 2]>().write([20, 22]);
            gate.set_status(CL_COMPLETE);
            assert_eq!(queue.read(&copy), [20, 42]);
            assert_eq!(numbers.add(1).read(), 42);
        }
    });
}

#[test]
fn memory_is_freed_in_order_by_callbacks_and_with_its_context() {
    unsafe extern "C" fn free(queue: cl_command_queue, count: u32, pointers: *mut *mut c_void, data: *mut c_void) {
        // SAFETY: the queue is live, the list is as long as stated, and the data is the test's box.
        unsafe {
            let sender = Box::from_raw(data.cast::<mpsc::Sender<(Vec<usize>, cl_int)>>());
            sender
                .send((std::slice::from_raw_parts(pointers.cast(), count as usize).to_vec(), clFinish(queue)))
                .unwrap();
        }
    }
    with_svm(&[], |context, queue| {
        let ([kept, freed], gate) = ([(); 2].map(|()| allocate::<u8>(context, 0, 1 << 20)), context.user_event());
        let (source, mut back, (sender, calls)) =
            (random_bytes(1, 1 << 20), vec![0; 1 << 20], mpsc::channel::<(Vec<usize>, cl_int)>());
        memcpy(queue, freed, source.as_ptr(), 1 << 20, &[&gate]).unwrap();
        memcpy(queue, back.as_mut_ptr(), freed, 1 << 20, &[]).unwrap();
        let (raw, data) = (queue.raw(), Box::into_raw(Box::new(sender)).cast());
        // SAFETY: each list has one pointer, and the callback knows its data.
        unsafe {
            check(clEnqueueSVMFree(raw, 1, &freed.cast_const().cast(), None, null_mut(), 0, null(), null_mut()));
            check(clEnqueueSVMFree(raw, 1, &kept.cast_const().cast(), Some(free), data, 0, null(), null_mut()));
        }
        assert!(calls.try_recv().is_err());
        gate.set_status(CL_COMPLETE);
        assert_eq!(calls.recv().unwrap(), (vec![kept.addr()], CL_SUCCESS));
        // SAFETY: the driver doesn't follow the pointers.
        let migrate = |pointer: *mut u8| unsafe {
            clEnqueueSVMMigrateMem(raw, 1, &pointer.cast_const().cast(), null(), 0, 0, null(), null_mut())
        };
        assert!(back == source && [migrate(kept), migrate(freed)] == [CL_SUCCESS, CL_INVALID_VALUE]);

        // What is never freed doesn't keep its context.
        extern "C" fn tell(_: cl_context, data: *mut c_void) {
            // SAFETY: the data is the box made below.
            unsafe { Box::from_raw(data.cast::<mpsc::Sender<()>>()) }.send(()).unwrap();
        }
        let (other, (sender, gone)) = (Context::new(), mpsc::channel::<()>());
        assert!(!allocate::<u8>(&other, 0, 100).is_null());
        // SAFETY: the context is live, and the callback knows its data.
        check(unsafe {
            clSetContextDestructorCallback(other.raw(), Some(tell), Box::into_raw(Box::new(sender)).cast())
        });
        drop(other);
        gone.recv().unwrap();
    });
}

#[test]
fn wrong_calls_get_their_codes() {
    with_svm(&[], |context, queue| {
        let (raw, bytes) = (queue.raw(), allocate::<u8>(context, 0, 256));
        let (inner, mut host) = (bytes.wrapping_add(4).cast(), [0u8; 300]);
        let kernel = context.build("kernel void k(global int *p, int n) {}", "").kernel("k");
        assert_eq!(memcpy(queue, bytes, host.as_ptr(), 257, &[]).err(), Some(CL_INVALID_VALUE));
        assert_eq!(memcpy(queue, bytes, inner, 5, &[]).err(), Some(CL_MEM_COPY_OVERLAP));
        assert_eq!(memcpy(queue, null_mut(), bytes, 1, &[]).err(), Some(CL_INVALID_VALUE));
        assert_eq!([1, 2].map(|index| Svm(bytes).set(&kernel, index)), [CL_INVALID_ARG_VALUE, CL_INVALID_ARG_INDEX]);
        assert_eq!(declare(&kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, &[0u8; 7]), CL_INVALID_VALUE);
        assert_eq!(declare(&kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, &[CL_TRUE]), CL_INVALID_OPERATION);
        // SAFETY: every call is refused, or only looks at addresses.
        unsafe {
            let both = CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
            for (flags, size, alignment) in
                [(both, 4, 0), (CL_MEM_SVM_ATOMICS, 4, 0), (0, 0, 0), (0, usize::MAX, 0), (0, 4, 24)]
            {
                assert!(clSVMAlloc(context.raw(), flags, size, alignment).is_null());
            }
            assert!(clSVMAlloc(context.raw(), 0, 4, 4096).addr().trailing_zeros() >= 12);
            let (inner, host) = (inner.cast::<c_void>(), host.as_mut_ptr().cast());
            let codes = [
                clEnqueueSVMMap(raw, CL_TRUE, CL_MAP_READ, host, 4, 0, null(), null_mut()),
                clEnqueueSVMMap(raw, CL_TRUE, CL_MAP_READ, inner, 253, 0, null(), null_mut()),
                clEnqueueSVMUnmap(raw, inner, 0, null(), null_mut()),
                clEnqueueSVMMemFill(raw, inner, host, 8, 8, 0, null(), null_mut()),
                clEnqueueSVMFree(raw, 1, &inner.cast_const(), None, null_mut(), 0, null(), null_mut()),
            ];
            assert_eq!(codes, [CL_INVALID_VALUE; 5]);
            clSVMFree(context.raw(), inner);
            let too_long = create(|code| clCreateBuffer(context.raw(), CL_MEM_USE_HOST_PTR, 257, bytes.cast(), code));
            assert_eq!(too_long, Err(CL_INVALID_BUFFER_SIZE));
        }
        assert_eq!(read(queue, bytes, 256).len(), 256);
    });
}

/// A kernel's argument.
pub struct DevicePointer(pub u64);

impl Argument for DevicePointer {
    fn set(&self, kernel: &Kernel, index: u32) -> cl_int {
        type Set = unsafe extern "C" fn(cl_kernel, cl_uint, u64) -> cl_int;
        // SAFETY: the name is that of a function of this type, and the kernel is live.
        unsafe {
            let name = c"clSetKernelArgDevicePointerEXT".as_ptr();
            let function = clGetExtensionFunctionAddressForPlatform(support::platform().raw(), name);
            std::mem::transmute::<*mut c_void, Option<Set>>(function).unwrap()(kernel.raw(), index, self.0)
        }
    }
}

/// A buffer of these values with `CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`, and its address on each device.
pub fn addressed(context: cl_context, values: &[u32]) -> (Buffer<u32>, Vec<u64>) {
    let (properties, host) = ([PRIVATE_ADDRESS, CL_TRUE.into(), 0], values.as_ptr().cast_mut().cast());
    let size = size_of_val(values);
    // SAFETY: the context is live, the values are read during the call, and a success gives us a reference.
    let buffer = unsafe {
        let raw = create(|code| {
            clCreateBufferWithProperties(context, properties.as_ptr(), CL_MEM_COPY_HOST_PTR, size, host, code)
        });
        Buffer::from_raw(raw.unwrap())
    };
    let addresses = buffer.info_vec(DEVICE_ADDRESS);
    (buffer, addresses)
}

#[test]
fn a_buffers_device_address_works_as_an_argument_and_from_memory() {
    with_svm(&[], |context, queue| {
        assert!(context.device().has_extension("cl_ext_buffer_device_address"));
        let (buffer, addresses) = addressed(context.raw(), &Vec::from_iter(0..100));
        let (start, program) = (addresses[0], context.build(SOURCE, "-cl-std=CL3.0"));
        assert_eq!(sub_buffer(&buffer, 0, 128, 4).unwrap().info_vec::<u64>(DEVICE_ADDRESS), [start + 128]);
        queue.run(&program.kernel("add_left"), 1, &[&DevicePointer(start + 4 * 9)]);
        let (add_through, pointer, total) =
            (program.kernel("add_through"), context.buffer(&[start + 4 * 9]), context.buffer(&[100u32]));
        check(declare(&add_through, DEVICE_POINTERS, &[start]));
        // The launch keeps what was declared.
        let gate = context.user_event();
        queue.launch(add_through.set_args(&[&pointer, &total]), 1, &[&gate]);
        let (sender, destroyed) = mpsc::channel();
        on_destruction(&buffer, move || sender.send(()).unwrap());
        drop(buffer);
        assert!(destroyed.try_recv().is_err());
        gate.set_status(CL_COMPLETE);
        assert_eq!(queue.read(&total), [117]);
        destroyed.recv().unwrap();
        // SAFETY: the buffer is live, and there is no answer to write.
        let code = unsafe { clGetMemObjectInfo(total.raw(), DEVICE_ADDRESS, 0, null_mut(), &mut 0) };
        assert_eq!(code, CL_INVALID_OPERATION);
    });
}

#[test]
fn allocations_get_past_a_heap_that_lies_at_low_addresses() {
    let output = support::in_child(&[], || {
        let (start, flags) = (std::ptr::without_provenance_mut(1 << 20), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping replaces no other.
        let heap = unsafe { libc::mmap(start, 3 << 30, libc::PROT_NONE, flags | libc::MAP_FIXED_NOREPLACE, -1, 0) };
        assert_eq!(heap, start);
        let context = Context::new();
        if context.device().info::<u32>(CL_DEVICE_ADDRESS_BITS) == 64 {
            // SAFETY: the context is live, and frees what is left when it goes.
            let made =
                [8, 1 << 20, 40 << 20].map(|size| unsafe { clSVMAlloc(context.raw(), CL_MEM_READ_WRITE, size, 0) });
            assert!(!made.contains(&null_mut()), "{made:?}");
        }
    });
    output.assert_success();
}

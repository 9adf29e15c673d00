//! Maps and transfers that are held back or fail: they lose no data, and hold the memory that they use.

use crate::helpers::common::*;
use crate::memory::images::{self, R_UINT, image_of};
use crate::memory::svm::{self, with_svm};
use std::ptr::{null, null_mut};
use std::sync::mpsc;
use std::time::Duration;
use support::cl::*;
use support::{Buffer, Context, Event, Queue, QueueExt, check};

/// Sizes for each path of a transfer: read by the host itself, recorded in a batch, and run as a step of its own.
const SIZES: [usize; 3] = [32, 4 << 10, 512 << 10];

/// Anything that can be mapped.
enum Object {
    Buffer(Buffer<u8>),
    /// With its size in texels.
    Image(Buffer<u8>, [usize; 3]),
    Svm(*mut u8),
}

impl Object {
    fn each_kind(context: &Context, bytes: &[u8]) -> Vec<Self> {
        // Gen7's images are at most 8,192 high.
        let width = (bytes.len() / 4 / 8192).max(8);
        let (size, padded) = ([width, bytes.len() / 4 / width, 1], context.buffer(&[&[0; 128], bytes].concat()));
        let mut all = vec![
            Self::Buffer(context.buffer(bytes)),
            Self::Buffer(sub_buffer(&padded, 0, 128, bytes.len()).unwrap()),
            Self::Image(image_of(context, R_UINT, CL_MEM_OBJECT_IMAGE2D, size, bytes), size),
        ];
        if let Some(start) = Some(svm::allocate::<u8>(context, 0, bytes.len())).filter(|it| !it.is_null()) {
            svm::memcpy(&context.queue(), start, bytes.as_ptr(), bytes.len(), &[]).unwrap().wait();
            all.push(Self::Svm(start));
        }
        all
    }

    /// Maps all of it without blocking.
    fn map(&self, queue: &Queue, flags: cl_map_flags, len: usize, after: &[&Event]) -> (*mut u8, Event) {
        let (raw, mut pointer) = (queue.raw(), null_mut());
        // SAFETY: the handles are live, and each pointer leads to as much as the call needs.
        let event = queue.try_enqueue(after, |count, list, event| unsafe {
            let (mut code, mut pitch) = (CL_SUCCESS, 0);
            pointer = match self {
                Self::Buffer(it) => clEnqueueMapBuffer(raw, it.raw(), 0, flags, 0, len, count, list, event, &mut code),
                Self::Image(it, size) => {
                    let (it, at, size, slice) = (it.raw(), [0; 3].as_ptr(), size.as_ptr(), null_mut());
                    clEnqueueMapImage(raw, it, 0, flags, at, size, &mut pitch, slice, count, list, event, &mut code)
                }
                Self::Svm(start) => {
                    code = clEnqueueSVMMap(raw, 0, flags, start.cast(), len, count, list, event);
                    start.cast()
                }
            };
            code
        });
        (pointer.cast(), event.unwrap())
    }

    fn unmap(&self, queue: &Queue, pointer: *mut u8) -> Event {
        match self {
            Self::Buffer(it) | Self::Image(it, _) => unmap(queue, it, pointer),
            // SAFETY: the queue is live.
            Self::Svm(_) => queue.try_enqueue(&[], |count, list, event| unsafe {
                clEnqueueSVMUnmap(queue.raw(), pointer.cast(), count, list, event)
            }),
        }
        .unwrap()
    }

    /// Maps it, and fills it with a byte.
    fn overwrite(&self, queue: &Queue, len: usize, byte: u8) -> *mut u8 {
        let (pointer, event) = self.map(queue, CL_MAP_WRITE, len, &[]);
        event.wait();
        // SAFETY: the map has run.
        unsafe { pointer.write_bytes(byte, len) };
        pointer
    }

    fn read(&self, queue: &Queue, len: usize) -> Vec<u8> {
        match self {
            Self::Buffer(it) => queue.read(it),
            Self::Image(it, size) => images::read::<[u8; 4]>(queue, it, [0; 3], *size).concat(),
            Self::Svm(start) => svm::read(queue, *start, len),
        }
    }
}

/// `body` gets an object, its bytes, a user event and two queues. It gives what the object must hold afterwards.
fn with_each_object(body: impl Fn(&Object, Vec<u8>, &Event, [&Queue; 2]) -> Vec<u8>) {
    in_each_memory_mode(|| {
        let context = Context::new();
        let queues = [context.queue(), context.queue()];
        for len in SIZES {
            let bytes = random_bytes(1, len);
            for (kind, object) in Object::each_kind(&context, &bytes).iter().enumerate() {
                let expected = body(object, bytes.clone(), &context.user_event(), queues.each_ref());
                queues.iter().for_each(Queue::finish);
                assert!(object.read(&queues[0], len) == expected, "{len} bytes of kind {kind}");
            }
        }
    });
}

#[test]
fn a_map_that_failed_is_never_written_back() {
    with_each_object(|object, bytes, gate, [queue, _]| {
        for flags in [CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION] {
            object.unmap(queue, object.map(queue, flags, bytes.len(), &[gate]).0);
        }
        let (pointer, _) = object.map(queue, CL_MAP_WRITE, bytes.len(), &[gate]);
        gate.set_status(-1);
        queue.finish();
        object.unmap(queue, pointer);
        bytes
    });
}

#[test]
fn a_pending_map_hides_nothing_and_is_never_written_back() {
    with_each_object(|object, bytes, gate, [held, other]| {
        let (pointer, _) = object.map(held, CL_MAP_WRITE, bytes.len(), &[gate]);
        object.unmap(other, object.map(other, CL_MAP_WRITE, bytes.len(), &[]).0);
        object.unmap(other, pointer).wait();
        gate.set_status(CL_COMPLETE);
        bytes
    });
}

#[test]
fn a_map_that_runs_late_keeps_what_another_has_written() {
    with_each_object(|object, bytes, gate, [held, other]| {
        let (late, mapped) = object.map(held, CL_MAP_READ, bytes.len(), &[gate]);
        let pointer = object.overwrite(other, bytes.len(), 7);
        gate.set_status(CL_COMPLETE);
        mapped.wait();
        object.unmap(other, pointer);
        object.unmap(other, late);
        vec![7; bytes.len()]
    });
}

#[test]
fn a_map_keeps_what_a_pending_unmap_has_yet_to_write() {
    with_each_object(|object, bytes, gate, [held, other]| {
        let pointer = object.overwrite(held, bytes.len(), 7);
        held.marker(&[gate]);
        object.unmap(held, pointer);
        object.unmap(other, object.map(other, CL_MAP_READ, bytes.len(), &[]).0).wait();
        gate.set_status(CL_COMPLETE);
        vec![7; bytes.len()]
    });
}

#[test]
fn an_unmap_ends_the_map_that_ran_and_not_a_later_one_that_failed() {
    with_each_object(|object, bytes, gate, [queue, other]| {
        let pointer = object.overwrite(queue, bytes.len(), 7);
        object.map(other, CL_MAP_WRITE, bytes.len(), &[gate]);
        gate.set_status(-1);
        object.unmap(queue, pointer);
        vec![7; bytes.len()]
    });
}

#[test]
fn very_many_maps_can_be_open() {
    in_each_memory_mode_with(UNVALIDATED, || {
        let (context, pieces) = (Context::new(), 50_000);
        let (queue, mut bytes) = (context.queue(), random_bytes(1, 8 * pieces));
        let buffer = context.buffer(&bytes);
        let start = |piece| start_map(&queue, &buffer, CL_MAP_WRITE, (8 * piece, 4)).unwrap().0;
        let pointers: Vec<_> = (0..pieces).map(start).collect();
        queue.finish();
        for (piece, pointer) in pointers.into_iter().enumerate() {
            assert_eq!(buffer.info::<u32>(CL_MEM_MAP_COUNT) as usize, pieces - piece);
            // SAFETY: the map has run.
            unsafe { *pointer ^= 1 };
            bytes[8 * piece] ^= 1;
            unmap(&queue, &buffer, pointer).unwrap();
        }
        assert!(queue.read(&buffer) == bytes);
    });
}

#[test]
fn a_host_pointer_holds_the_shared_virtual_memory_that_it_lies_in() {
    with_svm(&[], |context, queue| {
        let foreign = Context::new();
        for (len, owner) in SIZES.into_iter().flat_map(|len| [(len, context), (len, &foreign)]) {
            let (bytes, gate) = (random_bytes(1, len), context.user_event());
            let (source, target, mut copied) = (context.buffer(&bytes), context.empty_buffer::<u8>(len), vec![0; len]);
            let [first, second] = [(); 2].map(|()| svm::allocate::<u8>(owner, 0, len));
            // SAFETY: the driver keeps the allocations for the commands, and the rest outlives them.
            unsafe {
                start_read(queue, &source, (0, len), first, &[&gate]).unwrap();
                start_write(queue, &target, (0, len), first, &[]).unwrap();
                svm::memcpy(queue, second, bytes.as_ptr(), len, &[]).unwrap();
                svm::memcpy(queue, copied.as_mut_ptr(), second, len, &[]).unwrap();
                [first, second].into_iter().for_each(|pointer| clSVMFree(owner.raw(), pointer.cast()));
            }
            let later = svm::allocate::<u8>(owner, 0, len);
            assert!(later != first && later != second);
            gate.set_status(CL_COMPLETE);
            assert!(queue.read(&target) == bytes && copied == bytes);
        }
    });
}

#[test]
fn an_image_holds_the_shared_virtual_memory_that_it_is_made_of() {
    with_svm(&[], |context, queue| {
        let (size, len) = ([512, 512, 1], 1 << 20);
        let (start, shape) = (svm::allocate::<u8>(context, 0, len), images::described(CL_MEM_OBJECT_IMAGE2D, size));
        let image = images::try_image(context, CL_MEM_USE_HOST_PTR, R_UINT, shape, start.cast()).unwrap();
        // SAFETY: the driver keeps the allocation for the image.
        unsafe { clSVMFree(context.raw(), start.cast()) };
        let image = Object::Image(image, size);
        image.unmap(queue, image.overwrite(queue, len, 7));
        assert!(image.read(queue, len) == vec![7; len]);
    });
}

#[test]
fn a_released_buffer_lasts_for_the_commands_that_use_it_or_its_map() {
    type Command<'a> = &'a dyn Fn(&Buffer<u8>, *mut u8);
    const LEN: usize = 1 << 20;
    in_each_memory_mode(|| {
        let (context, bytes) = (Context::new(), random_bytes(1, LEN));
        let (queue, other) = (context.queue(), context.buffer(&bytes));
        // SAFETY: the handles are live, and the driver keeps the mapped memory for the commands.
        let commands: [Command; 4] = unsafe {
            [
                &|_, mapped| drop(start_read(&queue, &other, (0, LEN), mapped, &[]).unwrap()),
                &|_, mapped| drop(start_write(&queue, &other, (0, LEN), mapped, &[]).unwrap()),
                &|buffer, _| drop(start_map(&queue, buffer, CL_MAP_WRITE_INVALIDATE_REGION, (0, LEN)).unwrap()),
                &|it, _| check(clEnqueueMigrateMemObjects(queue.raw(), 1, &it.raw(), 0, 0, null(), null_mut())),
            ]
        };
        for command in commands {
            let (buffer, gate, (sender, gone)) = (context.buffer(&bytes), context.user_event(), mpsc::channel());
            let mapped = map(&queue, &buffer, CL_MAP_WRITE, (0, LEN)).start;
            on_destruction(&buffer, move || sender.send(()).unwrap());
            queue.marker(&[&gate]);
            command(&buffer, mapped);
            drop(buffer);
            assert!(gone.recv_timeout(Duration::from_millis(50)).is_err());
            gate.set_status(CL_COMPLETE);
            gone.recv().unwrap();
            assert!(queue.read(&other) == bytes);
        }
    });
}

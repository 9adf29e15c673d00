//! A context with two devices. The Vulkan loader gives a second one when it is told of each driver twice.

use crate::helpers::common::*;
use crate::memory::svm::{DevicePointer, Svm, addressed};
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Buffer, Kernel, Program, Queue, QueueExt, QueueReplayExt, check, create, platform};

fn driver_manifests() -> Vec<PathBuf> {
    let given = std::env::var_os("VK_DRIVER_FILES").or_else(|| std::env::var_os("VK_ICD_FILENAMES"));
    let places = given.unwrap_or_else(|| {
        let mut usual = std::ffi::OsString::from("/etc/vulkan/icd.d:/usr/share/vulkan/icd.d:");
        usual.push(std::env::var_os("VK_ADD_DRIVER_FILES").unwrap_or_default());
        usual
    });
    let files = std::env::split_paths(&places).flat_map(walkdir::WalkDir::new).flatten();
    files.map(|file| file.into_path()).filter(|file| file.extension().is_some_and(|it| it == "json")).collect()
}

#[test]
fn buffers_are_usable_from_each_device() {
    let (aliases, mut manifests) = (tempfile::tempdir().unwrap(), driver_manifests());
    for (index, original) in manifests.clone().iter().enumerate() {
        // A manifest may name its library by a relative path, so the whole folder gets a second name.
        let alias = aliases.path().join(index.to_string());
        std::os::unix::fs::symlink(original.parent().unwrap(), &alias).unwrap();
        manifests.push(alias.join(original.file_name().unwrap()));
    }
    let manifests = std::env::join_paths(manifests).unwrap().into_string().unwrap();
    in_each_memory_mode_with(&[("VK_DRIVER_FILES", &manifests), ("VULCL_DEVICE", "")], share_buffers);
}

fn share_buffers() {
    let devices = platform().devices();
    let devices = [devices[0].raw(), devices[1].raw()];
    let source = c"kernel void append(global uint *n, uint digit) { n += get_global_id(0); *n = *n * 10 + digit; }";
    let mut start: Vec<u32> = (0..128).collect();
    // SAFETY: each call gets live handles and lists of the stated lengths, and gives us a reference.
    let (queues, program, [first, second, third]) = unsafe {
        let context = create(|code| clCreateContext(null(), 2, devices.as_ptr(), None, null_mut(), code)).unwrap();
        let queue = |device| create(|code| clCreateCommandQueueWithProperties(context, device, null(), code));
        let program = create(|code| clCreateProgramWithSource(context, 1, &source.as_ptr(), null(), code)).unwrap();
        let mut buffer = |()| {
            let made =
                create(|code| clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 512, start.as_mut_ptr().cast(), code));
            Buffer::<u32>::from_raw(made.unwrap())
        };
        let queues = devices.map(|device| Queue::from_raw(queue(device).unwrap()));
        (queues, Program::from_raw(program), [(); 3].map(&mut buffer))
    };
    program.try_build("").unwrap();
    let append = program.kernel("append");
    let want = |scale: u32, digits: u32| start.iter().map(|n| n * scale + digits).collect::<Vec<_>>();

    // The devices take turns on one buffer.
    let mut last = queues[0].marker(&[]);
    for digit in 1..=4u32 {
        last = queues[digit as usize % 2].launch(append.set_args(&[&first, &digit]), 128, &[&last]);
    }
    last.wait();
    queues.iter().for_each(|queue| assert_eq!(queue.read(&first), want(10_000, 1234)));

    // Wherever the buffer's home is, one of these command buffers finds it on the other device.
    for (queue, other) in [(&queues[0], &queues[1]), (&queues[1], &queues[0])] {
        let buffer = queue.command_buffer();
        buffer.fill((&first, 0), &7u32.to_ne_bytes(), 256, &[]).unwrap();
        buffer.launch(append.set_args(&[&first, &8u32]), 128, &[]);
        buffer.copy((&first, 0), (&first, 508), 4, &[]).unwrap();
        buffer.finalize();
        assert_eq!(other.try_replay(&buffer, &[]).err(), Some(CL_INVALID_DEVICE));
        queue.write(&first, &[1; 128]);
        (0..2).for_each(|_| drop(queue.replay(&buffer, &[])));
        assert_eq!(queue.read(&first), [&[78; 64][..], &[188; 63], &[78]].concat());
    }
    queues[0].write(&first, &want(10_000, 1234));

    // Each works on its half of another, at the same time.
    // SAFETY: the list is one live buffer.
    check(unsafe { clEnqueueMigrateMemObjects(queues[0].raw(), 1, &second.raw(), 0, 0, null(), null_mut()) });
    let halves = [0, 256].map(|origin| sub_buffer(&second, 0, origin, 256).unwrap());
    for digit in [5u32, 6] {
        for (queue, half) in queues.iter().zip(&halves) {
            queue.launch(append.set_args(&[half, &digit]), 64, &[]);
        }
    }
    queues.iter().for_each(Queue::finish);
    let mapped = map(&queues[1], &second, CL_MAP_READ, (0, 512));
    assert_eq!(mapped.to_vec(), support::bytemuck::cast_slice::<_, u8>(&want(100, 56)));
    mapped.unmap(&queues[1]);

    // Copies cross between the buffers' homes, and reach one that has none yet.
    copy(&queues[1], (&second, 4), (&first, 8), 400).unwrap();
    copy(&queues[1], (&first, 0), (&third, 0), 512).unwrap().wait();
    let mut mixed = want(10_000, 1234);
    mixed[2..102].copy_from_slice(&want(100, 56)[1..101]);
    assert_eq!(queues[0].read(&third), mixed);

    if platform().devices()[..2].iter().all(|device| device.has_extension("cl_ext_buffer_device_address")) {
        share_pointers(&queues, &append);
    }
}

fn share_pointers(queues: &[Queue; 2], append: &Kernel) {
    // Each device has an address of its own for a buffer.
    let context = queues[0].info::<usize>(CL_QUEUE_CONTEXT) as cl_context;
    let (buffer, addresses) = addressed(context, &[0, 0]);
    for digit in 1..=3u32 {
        let device = digit as usize % 2;
        queues[device].run(append, 1, &[&DevicePointer(addresses[device] + 4), &digit]);
    }
    assert_eq!(queues[1].read(&buffer), [0, 123]);

    // Shared virtual memory is the first device's. The second may reach it, and otherwise must say so.
    // SAFETY: the context is live, and the allocation lasts as long.
    let (pointer, shared) = unsafe {
        let pointer = clSVMAlloc(context, 0, 4, 0);
        let shared = create(|code| clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, pointer, code));
        (pointer, Buffer::<u32>::from_raw(shared.unwrap()))
    };
    queues[1].write(&shared, &[4]);
    queues[1].run(append, 1, &[&shared, &5u32]);
    let launch = queues[1].try_launch(append.set_args(&[&Svm(pointer), &6u32]), 1, &[]).map(|event| event.wait());
    let is_cpu = platform().devices()[1].info::<cl_device_type>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU;
    let is_shared = platform().devices()[0].info::<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE;
    let expected = if is_cpu && is_shared { (Ok(()), 456) } else { (Err(CL_INVALID_OPERATION), 45) };
    assert_eq!((launch, queues[0].read(&shared)[0]), expected);
}

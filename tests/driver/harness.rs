//! The test support itself: a test that can't fail proves nothing.

use ash::vk;
use support::{ChildOutput, Context, Local, QueueExt, Range, cl, in_child, rerun, role, validation};

#[test]
fn wrappers_run_a_kernel() {
    let context = Context::new();
    let queue = context.queue();
    let source = "kernel void reverse(global int *values, local int *tile, int added) {
        size_t i = get_local_id(0);
        tile[i] = values[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        values[get_global_id(0)] = tile[get_local_size(0) - 1 - i] + added;
    }";
    let values = context.buffer(&[1, 2, 3, 4]);
    let kernel = context.build(source, "").kernel("reverse");
    queue.run(&kernel, Range::new(&[4]).local(&[2]), &[&values, &Local(8), &10]);
    assert_eq!(queue.read(&values), [12, 11, 14, 13]);
}

#[test]
fn a_child_has_its_own_environment_and_output() {
    let child = in_child(&[("GREETING", "hello")], || print!("{}", std::env::var("GREETING").unwrap()));
    assert_eq!(child.assert_success().stdout, "hello");
}

#[test]
fn a_hung_test_is_ended_by_name() {
    let child = in_child(&[("VULCL_TEST_TIMEOUT_S", "1")], || {
        support::watch("sleeper");
        loop {
            std::thread::park();
        }
    });
    assert!(!child.status.success() && child.stderr.contains("test sleeper hangs"), "{child:?}");
}

/// Each child is a first test process, with a list of skips of its own.
#[test]
fn a_skip_is_listed_and_fails_a_strict_run_unless_the_profile_explains_it() {
    if let Ok(feature) = std::env::var("MISSING_FEATURE") {
        return support::skip_without(&feature);
    }
    let is_lavapipe = Context::new().device().info_string(cl::CL_DEVICE_NAME).starts_with("llvmpipe");
    for (feature, strict, profile, passes) in [
        ("cl_khr_fp16", "0", None, true),
        ("cl_khr_fp16", "1", None, !is_lavapipe),
        ("cl_khr_fp16", "1", Some("intel-gen12"), !is_lavapipe),
        ("cl_khr_fp16", "1", Some("intel-gen7"), true),
        ("cl_khr_fp64", "1", Some("intel-gen7"), !is_lavapipe),
    ] {
        let mut child = rerun("");
        child.env_remove("VULCL_TEST_ROLE").env_remove("VULCL_DEVICE_PROFILE");
        child.envs([("MISSING_FEATURE", feature), ("VULCL_TEST_STRICT", strict)]);
        let output = ChildOutput::of(child.envs(profile.map(|name| ("VULCL_DEVICE_PROFILE", name))));
        let listed = format!("SKIPPED {}: the device lacks {feature}", std::thread::current().name().unwrap());
        let said = if passes { listed } else { format!("should have {feature}") };
        assert!(output.status.success() == passes && output.stderr.contains(&said), "{profile:?}: {output:?}");
    }
}

/// The child is a first test process with a validation log of its own, and its test itself passes.
#[test]
fn a_synchronisation_hazard_fails_the_process() {
    if std::env::var_os("MAKE_HAZARD").is_some() {
        return write_twice_without_a_barrier();
    }
    if !validation::is_on() {
        return support::skip("the validation layer is off");
    }
    if role().is_none() {
        let ChildOutput { status, stdout, stderr } =
            ChildOutput::of(rerun("").env_remove("VULCL_TEST_ROLE").env("MAKE_HAZARD", "1"));
        assert!(stdout.contains("1 passed") && stderr.contains("SYNC-HAZARD-WRITE-AFTER-WRITE"), "{stdout}{stderr}");
        assert!(!status.success());
    }
}

fn write_twice_without_a_barrier() {
    // SAFETY: the calls are valid but for the hazard, and nothing is submitted. The process exits next.
    unsafe {
        let entry = std::mem::ManuallyDrop::new(ash::Entry::load().unwrap());
        let instance = entry.create_instance(&Default::default(), None).unwrap();
        validation::assert_loaded();
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let description = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.create_device(physical, &description, None).unwrap();

        let description = vk::BufferCreateInfo::default().size(64).usage(vk::BufferUsageFlags::TRANSFER_DST);
        let buffer = device.create_buffer(&description, None).unwrap();
        let needs = device.get_buffer_memory_requirements(buffer);
        let description = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        device.bind_buffer_memory(buffer, device.allocate_memory(&description, None).unwrap(), 0).unwrap();

        let pool = device.create_command_pool(&Default::default(), None).unwrap();
        let description = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&description).unwrap()[0];
        device.begin_command_buffer(commands, &Default::default()).unwrap();
        device.cmd_fill_buffer(commands, buffer, 0, 64, 1);
        device.cmd_fill_buffer(commands, buffer, 0, 64, 2);
    }
}

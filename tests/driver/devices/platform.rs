//! The platform, devices, contexts and handles, and the settings that shape them.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::mpsc;
use support::cl::*;
use support::{Context, check, create, in_child, platform, rerun, role};

fn device_count(types: cl_device_type) -> (cl_int, u32) {
    let mut count = u32::MAX;
    // SAFETY: only the count is asked for.
    (unsafe { clGetDeviceIDs(platform().raw(), types, 0, null_mut(), &mut count) }, count)
}

#[test]
fn no_slot_of_the_dispatch_table_is_null() {
    // SAFETY: a handle opens with the address of its table.
    let table = unsafe { **platform().raw().cast::<*const [usize; size_of::<cl_icd::cl_icd_dispatch>() / 8]>() };
    assert!(table.len() >= 149 && !table.contains(&0));
    // SAFETY: the context is live.
    unsafe {
        let context = Context::new();
        assert_eq!(create(|code| clCreatePipe(context.raw(), 0, 4, 4, null(), code)), Err(CL_INVALID_OPERATION));
    }
}

#[test]
fn every_core_device_query_answers_and_never_overruns() {
    let device = platform().devices()[0];
    let assigned = |name: &u32| !matches!(name, 0x105f | 0x106a..=0x106e);
    for name in (CL_DEVICE_TYPE..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED).filter(assigned) {
        let mut bytes = device.info_vec::<u8>(name);
        if let Some(short) = bytes.len().checked_sub(1) {
            // SAFETY: there is more room than stated.
            let code = unsafe { clGetDeviceInfo(device.raw(), name, short, bytes.as_mut_ptr().cast(), null_mut()) };
            assert_eq!(code, CL_INVALID_VALUE, "query {name:#x}");
        }
    }
    let version = if device.info::<u32>(CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0 { "OpenCL 3.1 " } else { "OpenCL 3.0 " };
    assert!(device.info_string(CL_DEVICE_VERSION).starts_with(version));
    // hashcat refuses a device that it takes for one of Mesa's own OpenCL driver.
    assert!(!device.info_string(CL_DEVICE_VERSION).contains("Mesa"));
}

#[test]
fn a_program_sees_the_extensions_that_the_device_reports() {
    let context = Context::new();
    let names =
        ["cl_khr_fp64", "cl_khr_fp16", "cl_khr_int64_base_atomics", "cl_khr_3d_image_writes", "cl_khr_subgroups"];
    let check = |name| {
        format!("#if defined({name}) != {}\n#error {name}\n#endif\n", u8::from(context.device().has_extension(name)))
    };
    for options in ["", "-cl-std=CL3.0"] {
        context.build(names.map(check).concat(), options);
    }
}

#[test]
fn stale_and_wrong_handles_get_their_codes() {
    let context = Context::new();
    let (stale, device) = (context.program("").raw(), context.device().raw());
    let _later: Vec<_> = (0..100).map(|_| context.program("")).collect();
    // SAFETY: vulcl promises that the loader can read any handle that it ever gave out.
    unsafe {
        assert_eq!([clRetainProgram(stale), clReleaseProgram(stale)], [CL_INVALID_PROGRAM; 2]);
        assert_eq!(clReleaseProgram(context.raw()), CL_INVALID_PROGRAM);
        assert_eq!(clRetainKernel(device), CL_INVALID_KERNEL);
        assert_eq!(clReleaseContext(device), CL_INVALID_CONTEXT);
        for second in [null_mut(), stale, 0x1234 as *mut c_void] {
            let made = create(|code| clCreateContext(null(), 2, [device, second].as_ptr(), None, null_mut(), code));
            assert_eq!(made, Err(CL_INVALID_DEVICE));
        }
    }
}

#[test]
fn a_context_lasts_as_long_as_its_objects_and_then_calls_its_destructors_last_first() {
    unsafe extern "C" fn destroyed(context: cl_context, note: *mut c_void) {
        // SAFETY: the test gave this box away for this one call.
        let (to, number) = *unsafe { Box::from_raw(note.cast::<(mpsc::Sender<(usize, i32)>, i32)>()) };
        to.send((context as usize, number)).unwrap();
    }
    let (context, (to, from)) = (Context::new(), mpsc::channel::<(usize, i32)>());
    let (raw, program) = (context.raw(), context.program(""));
    for number in 0..2 {
        let note = Box::into_raw(Box::new((to.clone(), number)));
        // SAFETY: the context is live, and the callback takes the box.
        check(unsafe { clSetContextDestructorCallback(raw, Some(destroyed), note.cast()) });
    }
    assert_eq!(context.info::<u32>(CL_CONTEXT_REFERENCE_COUNT), 1);
    drop((context, to));
    assert_eq!(program.info::<usize>(CL_PROGRAM_CONTEXT), raw as usize);
    // SAFETY: the program keeps the context.
    let codes = unsafe { [clRetainContext(raw), clReleaseContext(raw), clReleaseContext(raw)] };
    assert_eq!(codes, [CL_SUCCESS, CL_SUCCESS, CL_INVALID_CONTEXT]);
    assert!(from.try_recv().is_err());
    drop(program);
    assert_eq!(from.iter().collect::<Vec<_>>(), [(raw as usize, 1), (raw as usize, 0)]);
}

#[test]
fn context_properties_are_checked_and_kept() {
    let ours = platform().raw() as isize;
    let make = |list: &[isize]| {
        // SAFETY: each list ends in 0.
        create(|code| unsafe { clCreateContextFromType(list.as_ptr(), CL_DEVICE_TYPE_DEFAULT, None, null_mut(), code) })
    };
    assert_eq!(make(&[CL_CONTEXT_PLATFORM, ours, CL_CONTEXT_PLATFORM, ours, 0]), Err(CL_INVALID_PROPERTY));
    assert_eq!(make(&[CL_CONTEXT_PLATFORM, ours, 0x7777, 1, 0]), Err(CL_INVALID_PROPERTY));
    let list = [CL_CONTEXT_INTEROP_USER_SYNC, 0, CL_CONTEXT_PLATFORM, ours, 0];
    let raw = make(&list).unwrap();
    // SAFETY: the context is ours, and the buffer has the size stated.
    unsafe {
        let query = |name, size, value, out| clGetContextInfo(raw, name, size, value, out);
        assert_eq!(support::info_vec::<isize>(CL_CONTEXT_PROPERTIES, query), list);
        check(clReleaseContext(raw));
    }
}

#[test]
fn the_reported_type_can_be_changed() {
    in_child(&[("VULCL_DEVICE_TYPE", "Accelerator"), ("VULCL_DEVICE", "0")], || {
        assert_eq!(platform().devices()[0].info::<u64>(CL_DEVICE_TYPE), CL_DEVICE_TYPE_ACCELERATOR);
        assert_eq!(device_count(CL_DEVICE_TYPE_ACCELERATOR), (CL_SUCCESS, 1));
        assert_eq!(device_count(CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU), (CL_DEVICE_NOT_FOUND, 0));
        assert_eq!(device_count(0).0, CL_INVALID_DEVICE_TYPE);
    })
    .assert_success();
}

#[test]
fn devices_are_picked_by_name_and_a_lack_is_explained_to_those_who_asked() {
    if role().is_some() {
        return eprintln!("found {}", device_count(CL_DEVICE_TYPE_ALL).1);
    }
    let stderr_with = |variables: &[(&str, &str)]| {
        String::from_utf8(rerun("count").envs(variables.iter().copied()).output().unwrap().stderr).unwrap()
    };
    let name = platform().devices()[0].info_string(CL_DEVICE_NAME).to_uppercase();
    let picked = stderr_with(&[("VULCL_DEVICE", &format!("99, {}", &name[1..7]))]);
    assert!(picked.starts_with("found ") && picked != "found 0\n", "{picked}");
    let unpicked = stderr_with(&[("VULCL_DEVICE", "abacus")]);
    assert!(unpicked.contains("\"abacus\" picks no device") && unpicked.ends_with("found 0\n"), "{unpicked}");

    let no_vulkan = ("VK_DRIVER_FILES", "/nonexistent.json");
    let asked = stderr_with(&[no_vulkan]);
    assert!(asked.matches("install").count() == 1 && asked.ends_with("found 0\n"), "{asked}");
    // As on a system where vulcl is one registered driver among others.
    let vendors = tempfile::Builder::new().prefix("vendors").tempdir().unwrap();
    let library = support::driver_dir().join("libvulcl.so");
    std::fs::write(vendors.path().join("vulcl.icd"), format!("{}\n", library.display())).unwrap();
    let registered = [no_vulkan, ("OCL_ICD_VENDORS", vendors.path().to_str().unwrap()), ("OCL_ICD_FILENAMES", "")];
    assert_eq!(stderr_with(&registered), "found 0\n");
}

#[test]
fn the_log_names_arguments_and_results_and_folds_repeats_and_bad_settings_are_named() {
    let settings = [("VULCL_LOG", "vulcl::api=debug"), ("VULCL_CACHE_MB", "lots"), ("VULCL_CHEK", "1")];
    let output = in_child(&settings, || {
        let context = Context::new();
        let (device, mut units) = (context.device().raw(), 0u32);
        for name in [CL_DEVICE_MAX_COMPUTE_UNITS; 50].into_iter().chain([0x7777]) {
            // SAFETY: the device is live, and there is room for the answer.
            unsafe { clGetDeviceInfo(device, name, 4, (&raw mut units).cast(), std::ptr::null_mut()) };
        }
        assert!(context.try_build("", "-no\nsuch").is_err());
        context.buffer(&[0]);
    });
    let log = output.assert_success().stderr;
    let expected = [
        "name: CL_DEVICE_MAX_COMPUTE_UNITS, size: 4,",
        "the last call was repeated 49 times",
        "name: 0x7777,",
        ") = CL_INVALID_VALUE time=",
        r#"options: "-no\nsuch""#,
        "CL_MEM_COPY_HOST_PTR, size: 4,",
        "ignoring VULCL_CACHE_MB=\"lots\"",
        "ignoring VULCL_CHEK, which is no setting; did you mean VULCL_CHECK?",
    ];
    assert!(expected.iter().all(|text| log.matches(text).count() == 1), "{log}");
}

#[test]
fn a_forked_child_gets_errors_and_its_parent_goes_on() {
    in_child(&[], || {
        let context = Context::new();
        let mut status = 0;
        // SAFETY: the child makes one call and exits at once.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(-clRetainContext(context.raw())),
                child => libc::waitpid(child, &mut status, 0),
            };
        }
        assert_eq!(libc::WEXITSTATUS(status), -CL_OUT_OF_RESOURCES);
        assert_eq!(context.queue().read(&context.buffer(&[3])), [3]);
    })
    .assert_success();
}

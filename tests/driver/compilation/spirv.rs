//! The calls that take SPIR-V. What its instructions do is tested in `tests/compiler/spirv`.

use crate::helpers::building::*;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Argument, Context, Program, ProgramExt, QueueExt, assemble, check, create, repo_root};

/// Its kernel `answer` gives what the imported `twice` makes of constant 9.
const CALLER: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Linkage
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %answer "answer"
    OpExecutionMode %answer LocalSize 1 1 1
    OpDecorate %number SpecId 9
    OpDecorate %twice LinkageAttributes "twice" Import
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %int_at = OpTypePointer CrossWorkgroup %int
    %kernel = OpTypeFunction %void %int_at
    %unary = OpTypeFunction %int %int
    %number = OpSpecConstant %int 4
    %twice = OpFunction %int None %unary
    %x = OpFunctionParameter %int
    OpFunctionEnd
    %answer = OpFunction %void None %kernel
    %out = OpFunctionParameter %int_at
    %start = OpLabel
    %result = OpFunctionCall %int %twice %number
    OpStore %out %result
    OpReturn
    OpFunctionEnd"#;

/// `None` on a device that takes no SPIR-V, which must say so.
fn context() -> Option<Context> {
    let context = Context::new();
    let is_taken = support::requires("cl_khr_il_program");
    assert_eq!(context.device().info_string(CL_DEVICE_IL_VERSION).contains("SPIR-V_1.4"), is_taken);
    assert_eq!(context.try_spirv_program(&assemble(CALLER)).err(), (!is_taken).then_some(CL_INVALID_OPERATION));
    is_taken.then_some(context)
}

fn linked_with_twice(context: &Context, caller: &Program) -> Program {
    // SAFETY: the program is live, and every list is empty.
    check(unsafe { clCompileProgram(caller.raw(), 0, null(), null(), 0, null(), null(), None, null_mut()) });
    let (twice, _) = compile(context, "int twice(int x) { return 2 * x; }", "", &[]);
    link(context, "", &[caller, &twice]).0.unwrap()
}

#[test]
fn it_links_with_source_and_each_build_takes_the_latest_constants() {
    let Some(context) = context() else { return };
    let module = assemble(CALLER);
    let caller = context.try_spirv_program(&module).unwrap();
    assert_eq!((caller.info_vec(CL_PROGRAM_IL), caller.info_string(CL_PROGRAM_SOURCE)), (module, String::new()));
    let error = caller.try_build("").unwrap_err();
    assert!(error.code == CL_BUILD_PROGRAM_FAILURE && error.log.contains("'twice'"), "{error:?}");
    assert_eq!(answer(&context, &linked_with_twice(&context, &caller)), 8);

    check(caller.specialise(9, &21i32.to_ne_bytes()));
    let reloaded = from_binary(&context, &binary(&linked_with_twice(&context, &caller))).unwrap();
    assert_eq!(answer(&context, &reloaded), 42);

    assert_eq!(caller.specialise(8, &[0; 4]), CL_INVALID_SPEC_ID);
    assert_eq!(caller.specialise(9, &[0; 8]), CL_INVALID_VALUE);
    assert_eq!(context.program("").specialise(9, &[0; 4]), CL_INVALID_PROGRAM);
}

#[test]
fn either_byte_order_is_read_and_other_headers_are_refused() {
    let Some(context) = context() else { return };
    let module = assemble(CALLER);
    let swapped: Vec<_> = module.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    assert_eq!(answer(&context, &linked_with_twice(&context, &context.try_spirv_program(&swapped).unwrap())), 8);

    let mut too_new = module.clone();
    too_new[5] = 7;
    let narrow = assemble(CALLER.replace("Physical64", "Physical32"));
    for bytes in [&[], &module[..16], &module[..module.len() - 1], CALLER.as_bytes(), &too_new, &narrow] {
        assert_eq!(context.try_spirv_program(bytes), Err(CL_INVALID_VALUE));
    }
}

#[test]
fn no_kernel_takes_a_pointer_that_the_host_cannot_give() {
    let Some(context) = context() else { return };
    for class in ["Function", "Generic"] {
        let program = context.try_spirv_program(&assemble(CALLER.replace("CrossWorkgroup", class))).unwrap();
        let log = program.try_build("").unwrap_err().log;
        assert!(log.contains("'answer' takes a private or generic pointer"), "{log}");
    }
}

#[test]
fn the_device_lists_what_it_reads() {
    let Some(context) = context() else { return };
    let device = context.device();
    let names = |query| -> Vec<_> {
        // SAFETY: the device gives C strings that last.
        let name = |address: usize| unsafe { CStr::from_ptr(address as *const c_char) };
        device.info_vec(query).into_iter().map(name).collect()
    };
    assert_eq!(names(CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS), [c"OpenCL.std"]);
    assert!(names(CL_DEVICE_SPIRV_EXTENSIONS).contains(&c"SPV_KHR_linkonce_odr"));
    let capabilities = device.info_vec::<u32>(CL_DEVICE_SPIRV_CAPABILITIES);
    let (shader, kernel, float16, float64) = (1, 6, 9, 10);
    assert_eq!(
        [shader, kernel, float16, float64].map(|it| capabilities.contains(&it)),
        [false, true, device.has_extension("cl_khr_fp16"), device.has_extension("cl_khr_fp64")]
    );
}

/// Changes an operand, an opcode or a length, or drops, repeats or moves an instruction.
fn damage(module: &[u8], dice: &mut fastrand::Rng) -> Vec<u8> {
    let words: Vec<_> = module.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    let (header, mut rest) = words.split_at(5);
    let mut instructions: Vec<_> =
        std::iter::from_fn(|| Some(rest.split_off(..(rest.first()? >> 16) as usize)?.to_vec())).collect();
    let [at, other] = [(); 2].map(|()| dice.usize(..instructions.len()));
    let operand = dice.usize(..instructions[at].len());
    match dice.u8(..12) {
        0 => drop(instructions.remove(at)),
        1 => instructions.insert(other, instructions[at].clone()),
        2 => instructions.swap(at, other),
        3 => instructions[at][0] = instructions[at][0] & !0xffff | dice.u32(..400),
        4 => instructions[at][0] = instructions[at][0] & !0xffff | instructions[other][0] & 0xffff,
        5 => instructions[at][operand] ^= 1 << dice.u8(..32),
        6 => instructions[at][operand] = [0, u32::MAX][dice.usize(..2)],
        _ => instructions[at][operand] = dice.u32(..header[3]),
    }
    header.iter().chain(&instructions.concat()).flat_map(|word| word.to_ne_bytes()).collect()
}

/// Some damage leaves a module that builds. Its kernels may be endless or out of bounds, so none is launched; the
/// validation layer checks their SPIR-V as they are created.
#[test]
fn a_damaged_module_is_refused_with_a_reason_or_gives_valid_kernels() {
    let Some(context) = context() else { return };
    let files = walkdir::WalkDir::new(repo_root().join("tests/compiler/spirv")).min_depth(1).sort_by_file_name();
    let modules: Vec<_> = files.into_iter().map(|it| assemble(std::fs::read(it.unwrap().path()).unwrap())).collect();
    let count = std::env::var("VULCL_TEST_DAMAGED_MODULES").map_or(600, |count| count.parse().unwrap());
    let (mut built, mut faults) = (0, Vec::new());
    for seed in 0..count {
        let bytes = damage(&modules[seed % modules.len()], &mut fastrand::Rng::with_seed(seed as u64));
        let program = match context.try_spirv_program(&bytes) {
            Ok(program) => program,
            Err(CL_INVALID_VALUE) => continue,
            Err(code) => panic!("seed {seed} gave {code}"),
        };
        let messages = support::validation::count();
        let fault = match program.try_build("") {
            Ok(()) => {
                built += 1;
                program.info_string(CL_PROGRAM_KERNEL_NAMES).split_terminator(';').find_map(|name| {
                    let name = std::ffi::CString::new(name).unwrap();
                    // SAFETY: the name is a C string, and the reference that comes back is ours.
                    let kernel = unsafe {
                        create(|code| clCreateKernel(program.raw(), name.as_ptr(), code))
                            .map(|raw| support::Kernel::from_raw(raw))
                    };
                    (kernel.is_err() || support::validation::count() > messages).then(|| format!("{kernel:?}"))
                })
            }
            Err(error) => {
                let is_explained = error.log.starts_with("error: ") && !error.log.contains("the compiler");
                (error.code != CL_BUILD_PROGRAM_FAILURE || !is_explained).then(|| format!("{error:?}"))
            }
        };
        faults.extend(fault.map(|fault| format!("seed {seed}: {fault}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!((1..count / 2).contains(&built), "{built} of {count} built");
}

/// Its kernel `answer` gives the second word of `pair`, and adds one to it. 6188 is the decoration `HostAccessINTEL`.
const WITH_A_VARIABLE: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %answer "answer" %pair
    OpDecorate %pair !6188 3 "pair"
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %one = OpConstant %int 1
    %two = OpConstant %int 2
    %ints = OpTypeArray %int %two
    %first = OpConstantComposite %ints %one %two
    %int_at = OpTypePointer CrossWorkgroup %int
    %ints_at = OpTypePointer CrossWorkgroup %ints
    %kernel = OpTypeFunction %void %int_at
    %pair = OpVariable %ints_at CrossWorkgroup %first
    %answer = OpFunction %void None %kernel
    %out = OpFunctionParameter %int_at
    %start = OpLabel
    %second = OpInBoundsAccessChain %int_at %pair %one
    %old = OpLoad %int %second
    %new = OpIAdd %int %old %one
    OpStore %out %old
    OpStore %second %new
    OpReturn
    OpFunctionEnd"#;

#[test]
fn the_host_reads_and_writes_a_variable_by_its_name() {
    type Transfer = unsafe extern "C" fn(
        cl_command_queue,
        cl_program,
        *const c_char,
        cl_bool,
        usize,
        usize,
        *mut u32,
        cl_uint,
        *const cl_event,
        *mut cl_event,
    ) -> cl_int;
    let Some(context) = context() else { return };
    let (queue, program) = (context.queue(), context.try_spirv_program(&assemble(WITH_A_VARIABLE)).unwrap());
    program.try_build("").unwrap();
    let [read, write] = [c"clEnqueueReadGlobalVariableINTEL", c"clEnqueueWriteGlobalVariableINTEL"].map(|function| {
        let (queue, program) = (queue.raw(), program.raw());
        // SAFETY: the functions have that type, the handles are live, and the call is done with `words` when it returns.
        move |name: &CStr, offset, words: &mut [u32]| unsafe {
            let address = clGetExtensionFunctionAddressForPlatform(support::platform().raw(), function.as_ptr());
            let (call, size) = (std::mem::transmute::<*mut c_void, Transfer>(address), size_of_val(words));
            call(queue, program, name.as_ptr(), CL_TRUE, size, offset, words.as_mut_ptr(), 0, null(), null_mut())
        }
    });
    check(write(c"pair", 4, &mut [40]));
    assert_eq!(answer(&context, &program), 40);
    let mut pair = [0; 2];
    check(read(c"pair", 0, &mut pair));
    assert_eq!(pair, [1, 41]);
    assert_eq!(read(c"pair", 4, &mut pair), CL_INVALID_VALUE);
    assert_eq!(read(c"other", 0, &mut pair), CL_INVALID_ARG_VALUE);
}

#[test]
fn an_intel_device_takes_a_long_that_fits_an_int_argument() {
    let output = support::in_child(&[("VULCL_DEVICE_PROFILE", "intel-gen12")], || {
        let Some(context) = context() else { return };
        let text = WITH_A_VARIABLE
            .replace("OpTypeFunction %void %int_at", "OpTypeFunction %void %int_at %int")
            .replace("%start = OpLabel", "%given = OpFunctionParameter %int\n%start = OpLabel")
            .replace("OpStore %out %old", "OpStore %out %given");
        let program = context.try_spirv_program(&assemble(text)).unwrap();
        program.try_build("").unwrap();
        let (kernel, queue, out) = (program.kernel("answer"), context.queue(), context.buffer(&[0i32]));
        for value in [7i64, -7] {
            queue.run(&kernel, 1, &[&out, &value]);
            assert_eq!(queue.read(&out), [value as i32]);
        }
        assert_eq!([1i64 << 32, -1 << 32].map(|value| value.set(&kernel, 1)), [CL_INVALID_ARG_SIZE; 2]);
    });
    output.assert_success();
}

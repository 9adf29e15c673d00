//! Building, compiling and linking programs, and their binaries.

use crate::helpers::building::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Context, Program, check, create, repo_root};

#[test]
fn a_source_error_has_its_line_and_column_and_the_program_can_be_built_again() {
    let context = Context::new();
    let program = context.program(format!("\n{}", answering("N")));
    assert_eq!(build_info::<i32>(&program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_NONE);
    let error = program.try_build("").unwrap_err();
    assert!(error.code == CL_BUILD_PROGRAM_FAILURE && error.log.contains("program.cl:2:46: error"), "{error:?}");
    assert_eq!(build_info::<i32>(&program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
    assert_eq!(program.info::<usize>(CL_PROGRAM_BINARY_SIZES), 0);
    for number in [1, 2] {
        program.try_build(format!("-DN={number}")).unwrap();
        assert_eq!((answer(&context, &program), program.log()), (number, String::new()));
    }
    let _kernel = program.kernel("answer");
    assert_eq!(program.try_build("-DN=3").unwrap_err().code, CL_INVALID_OPERATION);
    assert_eq!(answer(&context, &program), 2);
}

#[test]
fn an_unknown_option_is_named() {
    let context = Context::new();
    let error = context.try_build("", "-w -cl-go-faster").unwrap_err();
    assert!(error.code == CL_INVALID_BUILD_OPTIONS && error.log.contains("-cl-go-faster"), "{error:?}");
    assert_eq!(compile(&context, "", "-create-library", &[]).1, CL_INVALID_COMPILER_OPTIONS);
    let (object, _) = compile(&context, "", "", &[]);
    assert_eq!(link(&context, "-DA", &[&object]), (None, CL_INVALID_LINKER_OPTIONS));
}

#[test]
fn definitions_are_text_and_reach_no_shell() {
    let context = Context::new();
    let program = context.build(answering("C + sizeof S * SUM"), r#"-DC='\n' "-DS=\"$(id) `id`;\"" -DSUM="100 + 3""#);
    assert_eq!(answer(&context, &program), 10 + 12 * 100 + 3);
}

#[test]
fn source_builds_as_editors_save_it() {
    let context = Context::new();
    let first = b"\xef\xbb\xbf// caf\xe9\r\n#define N \\\r\n  40\r\n\0".as_slice();
    let second = format!("\u{feff}/* é */{}", answering("N + __LINE__ - 2"));
    let (strings, lengths) = ([first.as_ptr().cast(), second.as_ptr().cast()], [first.len(), second.len()]);
    // SAFETY: there are two strings of the lengths given, and the reference that comes back is ours.
    let program = unsafe {
        let raw = create(|code| clCreateProgramWithSource(context.raw(), 2, strings.as_ptr(), lengths.as_ptr(), code));
        Program::from_raw(raw.unwrap())
    };
    program.try_build("-Werror").unwrap();
    assert_eq!(answer(&context, &program), 42);
    assert_eq!(
        program.info_vec::<u8>(CL_PROGRAM_SOURCE),
        [&first[..first.len() - 1], second.as_bytes(), b"\0"].concat()
    );
    let log = context.try_build(b"oops; // caf\xe9", "").unwrap_err().log;
    assert!(log.contains("program.cl:1:1: error"), "{log}");
}

#[test]
fn a_callback_sees_the_finished_build_and_may_use_it() {
    unsafe extern "C" fn built(raw: cl_program, seen: *mut c_void) {
        // SAFETY: the test passes its vector, and we retain the program before we wrap it.
        let (seen, program) = unsafe {
            check(clRetainProgram(raw));
            (&mut *seen.cast::<Vec<i32>>(), Program::from_raw(raw))
        };
        seen.push(build_info(&program, CL_PROGRAM_BUILD_STATUS));
        program.try_build("-DN=5").unwrap();
    }
    let (context, mut seen) = (Context::new(), Vec::<i32>::new());
    for (options, expected) in [(c"-DN=1", CL_SUCCESS), (c"", CL_BUILD_PROGRAM_FAILURE)] {
        let program = context.program(answering("N"));
        // SAFETY: the callback is over when the call returns.
        let code =
            unsafe { clBuildProgram(program.raw(), 0, null(), options.as_ptr(), Some(built), (&raw mut seen).cast()) };
        assert_eq!((code, answer(&context, &program)), (expected, 5));
    }
    assert_eq!(seen, [CL_BUILD_SUCCESS, CL_BUILD_ERROR]);
}

#[test]
fn objects_and_libraries_link_before_and_after_a_trip_through_binaries() {
    let context = Context::new();
    let compiled = |source: &str| {
        let (object, code) = compile(&context, source, "", &[("lib/api.h", "int twice(int); int seven(void);")]);
        assert_eq!(code, CL_SUCCESS, "{}", object.log());
        object
    };
    let main = compiled(&format!("#include \"lib/api.h\"\n{}", answering("twice(seven())")));
    let parts = ["int twice(int x) { return 2 * x; }", "int seven(void) { return 7; }"].map(compiled);
    let library = link(&context, "-create-library", &[&parts[0], &parts[1]]).0.unwrap();
    let reloaded = [&main, &library].map(|program| from_binary(&context, &binary(program)).unwrap());
    for inputs in [[&main, &library], reloaded.each_ref()] {
        let executable = link(&context, "", &inputs).0.unwrap();
        assert_eq!(answer(&context, &executable), 14);
        assert_eq!(
            [inputs[0], inputs[1], &executable].map(|program| build_info::<u32>(program, CL_PROGRAM_BINARY_TYPE)),
            [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_PROGRAM_BINARY_TYPE_EXECUTABLE]
        );
    }

    for (inputs, culprit) in [([&main, &parts[0]], "seven"), ([&library, &parts[0]], "twice")] {
        let (failed, code) = link(&context, "", &inputs);
        let log = failed.unwrap().log();
        assert!(code == CL_LINK_PROGRAM_FAILURE && log.contains(culprit), "{code}: {log}");
    }
    assert_eq!(link(&context, "", &[&main, &context.program("")]), (None, CL_INVALID_OPERATION));
    assert_eq!(compile(&context, "oops", "", &[]).1, CL_COMPILE_PROGRAM_FAILURE);
    // SAFETY: the name is a C string.
    let kernel = create(|code| unsafe { clCreateKernel(main.raw(), c"answer".as_ptr(), code) });
    assert_eq!(kernel, Err(CL_INVALID_PROGRAM_EXECUTABLE));
}

#[test]
fn an_embedded_header_comes_before_a_file_of_its_name() {
    Workshop::run(&[], |_| {
        let context = Context::new();
        std::fs::write("n.h", "#define N 1").unwrap();
        let source = format!("#include \"n.h\"\n{}", answering("N"));
        for (text, expected) in [("#define N 2", 2), ("#include \"m.h\"", 3)] {
            let (object, _) = compile(&context, &source, "", &[("n.h", text), ("m.h", "#define N 3")]);
            assert_eq!(answer(&context, &link(&context, "", &[&object]).0.unwrap()), expected);
        }
    });
}

/// It has a table of pointers, so its data needs relocation.
const STORED: &str = "
    constant int low[] = { 1, 2 }, high[] = { 40, 50 };
    constant int *constant tables[] = { low, high };
    kernel void answer(global int *out) { *out = tables[*out][1] + tables[*out + 1][*out] + (int)sqrt((float)*out); }";

#[test]
fn a_binary_needs_a_compiler_only_after_the_compiler_has_changed() {
    Workshop::run(&[("VULCL_CACHE_MB", "0")], |workshop| {
        let context = Context::new();
        let bytes = binary(&context.build(STORED, ""));
        let run = || {
            let program = from_binary(&context, &bytes).unwrap();
            program.try_build("").unwrap();
            assert_eq!(answer(&context, &program), 42);
        };
        assert!(!workshop.compiles(run));
        workshop.use_real_compiler();
        assert!(workshop.compiles(run));
        assert_eq!(answer(&context, &from_binary(&context, &bytes).unwrap()), 42, "without clBuildProgram");
    });
}

/// The files are what release 0.1.0 made of [`STORED`]. They stand for binaries that users keep, and are never made
/// anew.
pub fn runs_the_stored_binary_of_its_address_width(context: &Context) {
    let own = context.device().info::<u32>(CL_DEVICE_ADDRESS_BITS);
    for (file, bits) in [("format_1.bin", 64), ("format_1_32_bits.bin", 32)] {
        let program =
            from_binary(context, &std::fs::read(repo_root().join("tests/driver/compilation").join(file)).unwrap())
                .unwrap();
        if bits == own {
            program.try_build("").unwrap();
            assert_eq!(answer(context, &program), 42);
        } else {
            let error = program.try_build("").unwrap_err();
            assert!(
                error.code == CL_INVALID_BINARY && error.log.contains(&format!("{bits}-bit addresses")),
                "{error:?}"
            );
        }
    }
}

#[test]
fn a_binary_of_format_1_still_runs() {
    runs_the_stored_binary_of_its_address_width(&Context::new());
}

#[test]
fn a_damaged_or_foreign_binary_is_refused() {
    let context = Context::new();
    let whole = binary(&context.build(STORED, ""));
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 4;
    for bytes in [&flipped, &whole[..whole.len() - 1], &whole[..9], b"\x7fELF", STORED.as_bytes()] {
        assert_eq!(from_binary(&context, bytes), Err(CL_INVALID_BINARY));
    }
    assert_eq!(from_binary(&context, &[]), Err(CL_INVALID_VALUE));
    // SAFETY: there is a place for nothing, and the call is told so.
    let code = unsafe {
        clGetProgramInfo(context.program("").raw(), CL_PROGRAM_BINARIES, 0, [0usize].as_mut_ptr().cast(), null_mut())
    };
    assert_eq!(code, CL_INVALID_VALUE);
}

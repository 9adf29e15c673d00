//! Options and paths are bytes, in any encoding, and are never altered.

use crate::cli::command::{compile_c, vulcl};
use crate::helpers::building::*;
use bstr::ByteSlice;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, fs};
use support::cl::*;
use support::{ChildOutput, Context, driver_dir, repo_root};

fn path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

fn including(name: &[u8], expression: &str) -> Vec<u8> {
    [b"#include \"", name, b"\"\n", answering(expression).as_bytes()].concat()
}

#[test]
fn definitions_keep_their_bytes_and_are_read_back_as_given() {
    let context = Context::new();
    for byte in [0xfc, 0xfd] {
        let options = [br#"-w -DS=\"a"#.as_slice(), &[byte], br#"\""#].concat();
        let program = context.program(answering("sizeof S * 1000 + (uchar)S[1]"));
        program.try_build(&options).unwrap();
        assert_eq!(answer(&context, &program), 3000 + i32::from(byte));
        assert_eq!(build_text(&program, CL_PROGRAM_BUILD_OPTIONS), options);
    }
    let error = context.program("").try_build(b"-\xfc").unwrap_err();
    assert!(error.code == CL_INVALID_BUILD_OPTIONS && error.log.contains(r"-\xFC"), "{error:?}");
}

#[test]
fn any_folder_is_searched_named_in_the_log_and_watched_by_the_cache() {
    Workshop::run(&[], |workshop| {
        let context = Context::new();
        fs::create_dir(path(b"h\xf6me")).unwrap();
        env::set_current_dir(path(b"h\xf6me")).unwrap();
        for folder in [b"m\xfcller".as_slice(), b"m\xf6ller", b"=", b"-", b"@m\xfc", b"back\\slash", b"line\nfeed"] {
            let header = [folder, b"/\xe9.h"].concat();
            fs::create_dir(path(folder)).unwrap();
            for number in [1, 2] {
                fs::write(path(&header), format!("#warning mind\n#define N {number}")).unwrap();
                let build = || {
                    let program = context.program(including(b"\xe9.h", "N"));
                    program.try_build([b"-I \"", folder, b"\""].concat()).unwrap();
                    assert_eq!(answer(&context, &program), number);
                    let log = build_text(&program, CL_PROGRAM_BUILD_LOG);
                    assert!(log.contains_str([&header[..], b":1:2: warning"].concat()), "{:?}", log.as_bstr());
                };
                assert!(workshop.compiles(build));
                assert!(folder.find_byteset("\\\n").is_some() || !workshop.compiles(build), "{:?}", folder.as_bstr());
            }
        }
    });
}

#[test]
fn the_compilers_own_errors_name_a_header_by_its_bytes() {
    Workshop::run(&[], |_| {
        fs::write(path(b"\xe9.h"), "int f(int n) { return n ? f(n - 1) : 0; }").unwrap();
        let program = Context::new().program(including(b"\xe9.h", "f(*out)"));
        assert!(program.try_build("").unwrap_err().log.contains("recursive"));
        assert!(build_text(&program, CL_PROGRAM_BUILD_LOG).contains_str(b"\xe9.h:1:"));
    });
}

#[test]
fn embedded_headers_may_differ_in_one_such_byte() {
    let context = Context::new();
    let headers = [(&b"\xe8.h"[..], "#define A 1"), (b"\xe9.h", "#define B 20"), (b"/\xe9/c.h", "#define C 300")];
    let source = [b"#include <\xe8.h>\n#include \"\xe9.h\"\n", &including(b"/\xe9/c.h", "A + B + C")[..]].concat();
    let (object, code) = compile_bytes(&context, &source, b"", &headers);
    assert_eq!(code, CL_SUCCESS, "{}", object.log());
    assert_eq!(answer(&context, &link(&context, "", &[&object]).0.unwrap()), 321);
}

#[test]
fn the_temporary_folder_stays_out_of_the_log() {
    Workshop::run(&[], |_| {
        fs::create_dir(path(b"t\xe9mp")).unwrap();
        // SAFETY: the driver hasn't started, so this thread is the only one at work.
        unsafe { env::set_var("TMPDIR", std::path::absolute(path(b"t\xe9mp")).unwrap()) };
        let (object, _) = compile_bytes(&Context::new(), b"#include \"\xe9.h\"", b"", &[(b"\xe9.h", "oops;")]);
        let log = build_text(&object, CL_PROGRAM_BUILD_LOG);
        assert!(log.contains_str(b"\n\xe9.h:1:1: "), "{:?}", log.as_bstr());
    });
}

#[test]
fn the_compile_command_and_the_settings_take_such_paths() {
    let folder = tempfile::Builder::new().prefix(path(b"caf\xe9")).tempdir().unwrap();
    let within = |name: &[u8]| folder.path().join(path(name));
    fs::write(within(b"n.h"), "#define N 1").unwrap();
    fs::write(within(b"\xe9.cl"), [b"\xef\xbb\xbf#warning mind\r\n", &including(b"n.h", "N")[..]].concat()).unwrap();
    std::os::unix::fs::symlink(driver_dir().join("vulcl-compile"), within(b"compil\xe9")).unwrap();
    let compile = |variable, name| {
        let mut command = vulcl(&["compile", "--options"]);
        command.arg(path(&[b"-I", folder.path().as_os_str().as_bytes()].concat())).arg(within(b"\xe9.cl"));
        command.env("VULCL_CACHE_DIR", within(b"cach\xe9")).env(variable, within(name)).output().unwrap()
    };
    let output = compile("VULCL_COMPILER", b"compil\xe9");
    assert!(output.status.success() && output.stderr.contains_str(b"/\xe9.cl:1:2: warning"), "{output:?}");
    assert!(within(b"cach\xe9").is_dir());
    for variable in ["VULCL_COMPILER", "VULCL_CLANG"] {
        let output = compile(variable, b"n\xf6ne");
        assert!(!output.status.success() && output.stderr.contains_str(r"n\xF6ne"), "{output:?}");
    }
}

#[test]
fn a_program_is_run_and_traced_under_such_paths() {
    let folder = tempfile::Builder::new().prefix(path(b"caf\xe9")).tempdir().unwrap();
    let within = |name: &[u8]| folder.path().join(path(name));
    let examples = repo_root().join("kernels/examples");
    compile_c(folder.path(), &[examples.join("histogram.c").to_str().unwrap(), "-lOpenCL"]);
    fs::copy(examples.join("histogram.cl"), within(b"\xe9.cl")).unwrap();
    let mut command = vulcl(&["run", "--"]);
    command.args([within(b"a.out"), within(b"\xe9.cl")]).env("VULCL_TRACE", within(b"\xe9-%p"));
    assert!(ChildOutput::of(&mut command).assert_success().stdout.ends_with("is right\n"));
    let mut names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(names.any(|name| matches!(name.as_bytes(), [0xe9, b'-', b'1'..=b'9', ..])));
}

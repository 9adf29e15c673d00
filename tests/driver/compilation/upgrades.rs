//! The cache misses once clang, its headers or a library of LLVM's has changed.

use crate::cli::command::write_script;
use crate::helpers::building::{Workshop, answer, answering};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use support::{ChildOutput, Context, driver_dir, llvm_version};

fn output(command: &mut Command) -> String {
    ChildOutput::of(command).assert_success().stdout.trim_end().into()
}

fn clang_name() -> String {
    format!("clang-{}", llvm_version())
}

/// The clang on `PATH`, or else the one that was installed with the compiler's LLVM.
fn real_clang() -> PathBuf {
    let on_path =
        env::split_paths(&env::var_os("PATH").unwrap()).map(|it| it.join(clang_name())).find(|it| it.exists());
    on_path.unwrap_or_else(|| library_of(&driver_dir().join("vulcl-compile"), "libLLVM").with_file_name("../bin/clang"))
}

fn library_of(program: &Path, name: &str) -> PathBuf {
    let listing = output(Command::new("ldd").arg(program));
    listing.split_whitespace().find(|word| word.starts_with('/') && word.contains(name)).unwrap().into()
}

/// The next build compiles, and the one after it doesn't.
#[track_caller]
fn assert_misses_once(workshop: &Workshop, context: &Context, expression: &str, expected: i32) {
    let build = || assert_eq!(answer(context, &context.build(answering(expression), "")), expected);
    assert_eq!([workshop.compiles(build), workshop.compiles(build)], [true, false]);
}

/// As a package does, which may keep a file's size and its time.
fn upgrade(path: &str, write: impl FnOnce()) {
    let before = fs::metadata(path).unwrap().modified().unwrap();
    write();
    fs::File::open(path).unwrap().set_modified(before).unwrap();
}

fn put_first(variable: &str, folder: &str) {
    fs::create_dir(folder).unwrap();
    let former = env::var_os(variable).unwrap_or_default();
    let folders = [std::path::absolute(folder).unwrap()].into_iter().chain(env::split_paths(&former));
    // SAFETY: the driver hasn't started, so this thread is the only one at work.
    unsafe { env::set_var(variable, env::join_paths(folders.filter(|it| it.is_absolute())).unwrap()) };
}

#[test]
fn a_clang_that_is_put_first_on_the_path_or_is_replaced() {
    Workshop::run(&[], |workshop| {
        let (real, own) = (real_clang(), format!("bin/{}", clang_name()));
        put_first("PATH", "bin");
        let context = Context::new();
        let install = |number| write_script(own.as_ref(), &format!("exec '{}' -DN={number} \"$@\"", real.display()));
        let expression = "\n#ifdef N\nN\n#else\n0\n#endif\n";
        assert_misses_once(workshop, &context, expression, 0);
        install(1);
        assert_misses_once(workshop, &context, expression, 1);
        upgrade(&own, || install(2));
        assert_misses_once(workshop, &context, expression, 2);
    });
}

#[test]
fn a_clang_or_a_header_behind_an_unchanged_script() {
    Workshop::run(&[("VULCL_CLANG", "./script")], |workshop| {
        let (context, real) = (Context::new(), real_clang().canonicalize().unwrap());
        let resources = output(Command::new(&real).arg("-print-resource-dir"));
        let header = fs::read_to_string(format!("{resources}/include/opencl-c-base.h")).unwrap();
        let write_header = |number| fs::write("own/include/opencl-c-base.h", format!("{header}#define N {number}\n"));
        let copy_clang = || drop(output(Command::new("cp").arg(&real).arg("own/clang")));
        fs::create_dir_all("own/include").unwrap();
        write_header(1).unwrap();
        copy_clang();
        let libraries = format!("LD_LIBRARY_PATH='{}'", real.with_file_name("../lib").display());
        write_script("script".as_ref(), &format!("{libraries} own/clang -resource-dir \"$PWD/own\" \"$@\""));
        assert_misses_once(workshop, &context, "N", 1);
        upgrade("own/include/opencl-c-base.h", || write_header(2).unwrap());
        assert_misses_once(workshop, &context, "N", 2);
        upgrade("own/clang", copy_clang);
        assert_misses_once(workshop, &context, "N", 2);
    });
}

#[test]
fn a_shared_library_even_while_a_compiler_is_warm() {
    Workshop::run(&[], |workshop| {
        put_first("LD_LIBRARY_PATH", "lib");
        let context = Context::new();
        assert_misses_once(workshop, &context, "1", 1);
        let llvm = library_of(&driver_dir().join("vulcl-compile"), "libLLVM");
        for library in [library_of(&real_clang(), "libclang"), llvm] {
            context.build(answering("2"), "");
            let warm = workshop.starts().len();
            fs::copy(&library, Path::new("lib").join(library.file_name().unwrap())).unwrap();
            context.build(answering("1"), "");
            assert_eq!(workshop.starts().len(), warm + 1, "{library:?}");
            assert!(!workshop.compiles(|| drop(context.build(answering("1"), ""))));
        }
    });
}

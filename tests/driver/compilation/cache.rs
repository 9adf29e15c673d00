//! The disk cache saves builds, and never changes a result.

use crate::helpers::building::{Workshop, answer, answering};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use support::Context;

/// Builds and checks a program, and gives whether that took a compiler.
fn compiles(workshop: &Workshop, source: &str, options: &str, expected: i32) -> bool {
    let context = Context::new();
    workshop.compiles(|| assert_eq!(answer(&context, &context.build(source, options)), expected))
}

#[test]
fn a_hit_needs_the_same_source_options_and_compiler() {
    Workshop::run(&[], |workshop| {
        let source = answering("N");
        assert!(compiles(workshop, &source, "-DN=1", 1));
        assert!(!compiles(workshop, &source, "-DN=1", 1));
        assert!(compiles(workshop, &source, "-DN=2", 2));
        assert!(compiles(workshop, &answering("-N"), "-DN=1", -1));
        std::env::set_current_dir("cache").unwrap();
        assert!(!compiles(workshop, &source, "-DN=1", 1));
        workshop.use_real_compiler();
        assert!(compiles(workshop, &source, "-DN=1", 1));
    });
}

#[test]
fn a_hit_keeps_the_warnings() {
    Workshop::run(&[], |workshop| {
        let (context, source) = (Context::new(), "#warning take care\n");
        let build = || assert!(context.build(source, "").log().contains("take care"));
        assert!(workshop.compiles(build) && !workshop.compiles(build));
    });
}

#[test]
fn included_files_and_those_that_would_hide_them_count() {
    Workshop::run(&[], |workshop| {
        let source = format!("#include \"outer.h\"\n{}", answering("N"));
        let compiles = |expected| compiles(workshop, &source, "-I first -I \"second one\"", expected);
        ["first", "second one"].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        fs::write("second one/outer.h", "#include <inner.h>").unwrap();
        for (path, number) in [("second one/inner.h", 1), ("second one/inner.h", 2), ("first/inner.h", 3)] {
            fs::write(path, format!("#define N {number}")).unwrap();
            assert!(compiles(number) && !compiles(number), "{path}");
        }
        fs::remove_file("first/inner.h").unwrap();
        assert!(compiles(2));
        std::env::set_current_dir("first").unwrap();
        fs::write("outer.h", "#define N 4").unwrap();
        assert!(compiles(4));
    });
}

#[test]
fn a_file_that_hides_a_header_of_clangs_counts() {
    Workshop::run(&[], |workshop| {
        let source = format!("#include <iso646.h>\n{}", answering("6 bitand 3"));
        assert!(compiles(workshop, &source, "", 2) && !compiles(workshop, &source, "", 2));
        fs::write("iso646.h", "#define bitand +").unwrap();
        assert!(compiles(workshop, &source, "", 9));
    });
}

#[test]
fn a_program_that_reads_the_clock_is_not_cached() {
    Workshop::run(&[], |workshop| {
        (0..2).for_each(|_| assert!(compiles(workshop, &answering("sizeof __TIME__"), "", 9)));
    });
}

#[test]
fn a_corrupt_full_or_unwritable_cache_costs_only_time() {
    Workshop::run(&[], |workshop| {
        let compiles = |number: i32| compiles(workshop, &answering(&number.to_string()), "", number);
        assert!(compiles(1));
        for entry in fs::read_dir("cache").unwrap() {
            let path = entry.unwrap().path();
            let damaged: Vec<u8> = fs::read(&path).unwrap().into_iter().rev().collect();
            fs::write(path, damaged).unwrap();
        }
        assert!(compiles(1) && !compiles(1));

        let set_mode = |mode| fs::set_permissions("cache", fs::Permissions::from_mode(mode)).unwrap();
        set_mode(0o500);
        assert!(!compiles(1) && compiles(2));
        set_mode(0o700);

        fs::remove_file("cache/vulcl-ledger").unwrap();
        std::os::unix::fs::symlink("/dev/full", "cache/vulcl-ledger").unwrap();
        assert!(!compiles(1) && compiles(3) && compiles(3));

        fs::remove_dir_all("cache").unwrap();
        fs::write("cache", "a file in the folder's place").unwrap();
        assert!(compiles(1) && compiles(1));
    });
}

#[test]
fn the_cache_keeps_to_its_size() {
    Workshop::run(&[("VULCL_CACHE_MB", "1")], |workshop| {
        let source = |number: i32| {
            format!("constant int table[60000] = {{ 1 }};\n{}", answering(&format!("table[*out] * {number}")))
        };
        for number in 2..8 {
            assert!(compiles(workshop, &source(number), "", number));
            let bytes: u64 = fs::read_dir("cache").unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum();
            assert!((240_000..=1 << 20).contains(&bytes), "{bytes} bytes");
        }
        assert!(!compiles(workshop, &source(7), "", 7) && compiles(workshop, &source(2), "", 2));
    });
}

#[test]
fn a_size_of_zero_turns_it_off() {
    Workshop::run(&[("VULCL_CACHE_MB", "0")], |workshop| {
        (0..2).for_each(|_| assert!(compiles(workshop, &answering("1"), "", 1)));
        assert!(!fs::exists("cache").unwrap());
    });
}

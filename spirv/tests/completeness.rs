//! The library defines every built-in that clang's `opencl-c.h` declares for our extensions and features.
//!
//! Programs are compiled without that header, against clang's own tables, which could mangle a name differently. So
//! the header only supplies the list: the symbols come from compiling a call to each entry as a program would.

use std::collections::HashSet;
use std::fs;
use std::process::Command;
use vulcl_interface::{FloatTraits, Language, Subgroups, Target, Tuning};

#[expect(dead_code, reason = "only the index is needed here")]
mod library {
    include!(concat!(env!("OUT_DIR"), "/library.rs"));

    pub fn narrow(symbol: &str) -> String {
        format!("{NARROW}{symbol}")
    }

    pub fn symbols() -> impl Iterator<Item = &'static str> {
        INDEX.iter().map(|&(start, length, _)| &SYMBOLS[start as usize..][..length.into()])
    }
}

/// Clang's triple, and whether programs have the optional features of the language.
type Device = (&'static str, bool);

fn clang((triple, has_language): Device, standard: &str, arguments: &[&str], source: &str) -> String {
    let target = Target {
        push_constant_bytes: 128,
        most_group_items: 1024,
        tuning: Tuning {
            most_unrolled: 0,
            most_iterations: 1,
            predicates_loops: false,
            unrolls_barriers: true,
            most_bindings: 0,
        },
        has_variants: false,
        integer_dot_product: true,
        most_private_bytes: 0,
        inline_budget: Target::INLINE_BUDGET,
        miscompiles: Default::default(),
        emulated: Default::default(),
        explicit_local_layout: true,
        global_int64_atomics: true,
        local_int64_atomics: true,
        images: true,
        filters_images: true,
        swizzles_images: true,
        float16: Some(FloatTraits::default()),
        float32: FloatTraits::default(),
        float64: Some(FloatTraits::default()),
        software_float64: false,
        language: Some(Language {
            subgroups: Some(Subgroups {
                smallest: 32,
                largest: 32,
                usual: 32,
                per_group: 32,
                in_lockstep: false,
                are_independent: true,
            }),
            read_write_images: true,
            subgroup_clock: true,
            device_clock: true,
            ..Language::default()
        })
        .filter(|_| has_language),
        dialect: Default::default(),
        guards: Default::default(),
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, source).unwrap();
    let output = Command::new(env!("VULCL_BUILD_CLANG"))
        .args([&format!("--target={triple}"), "-xcl", "-w", "-o-", &format!("-cl-std={standard}")])
        .arg(vulcl::dialect(&target).clang_flag())
        .args(arguments)
        .arg(file.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The header names some parameters.
fn without_name(parameter: &str) -> &str {
    let qualifiers = ["", "const", "volatile", "unsigned", "global", "local", "private", "constant", "generic"];
    let is_qualifier = |word: &str| qualifiers.contains(&word) || word.starts_with("__") || word.ends_with("_only");
    let mut words = parameter.split([' ', '*']).filter(|&word| !is_qualifier(word) && word != "read_write");
    words.nth(1).and_then(|name| parameter.trim_end().strip_suffix(name)).unwrap_or(parameter)
}

/// A function that calls the one which `declaration` declares. None for anything else, and for `printf`, which the
/// compiler lowers itself.
fn caller(number: usize, declaration: &str) -> Option<String> {
    let (head, parameters) = declaration.trim().strip_suffix(')')?.split_once('(')?;
    let name = head.split_whitespace().last()?;
    // The header declares a few writes to read-only images.
    let is_slip = name.contains("block_write") && parameters.contains("read_only");
    if name == "printf" || is_slip {
        return None;
    }
    let types = parameters.split(',').filter(|it| !["void", ""].contains(it)).map(without_name);
    let (parameters, arguments): (Vec<_>, Vec<_>) =
        types.enumerate().map(|(index, it)| (format!("{it} x{index}"), format!("x{index}"))).unzip();
    Some(format!("void call{number}({}) {{ {name}({}); }}\n", parameters.join(","), arguments.join(",")))
}

/// The symbol of each built-in, with its result's type.
fn builtins(device: Device, standard: &str) -> HashSet<(String, String)> {
    let header =
        clang(device, standard, &["-E", "-P", "-cl-no-stdinc", "-D__attribute__(x)="], "#include <opencl-c.h>");
    let header: String = header.lines().filter(|line| !line.starts_with('#')).collect();
    let callers: Vec<_> = header.split(';').enumerate().filter_map(|(number, it)| caller(number, it)).collect();
    let intel = if device.1 { include_str!("../src/front/clang/intel_subgroups.h") } else { "" };
    let source = format!("{intel}#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{}", callers.concat());
    let module = clang(device, standard, &["-S", "-emit-llvm", "-O0"], &source);

    let declarations = module.lines().filter(|line| line.starts_with("declare") && !line.contains("@llvm."));
    let parts = declarations.filter_map(|line| line.split_once('(')?.0.split_once('@'));
    let called: HashSet<_> = parts.map(|(result, symbol)| (symbol.into(), result.into())).collect();
    assert!(called.len() > 9000, "only {} built-ins were found in the header", called.len());
    called
}

fn assert_defined(standard: &str, symbols: impl Iterator<Item = String>) {
    let defined: HashSet<_> = library::symbols().collect();
    // The compiler makes a generic overload of those for each space.
    let is_in_spaces = |symbol: &str| {
        let spaces = ["U3AS1", "U3AS3", ""];
        let mut pairs = spaces.into_iter().flat_map(|first| spaces.map(|second| (first, second)));
        pairs.all(|(first, second)| defined.contains(&*symbol.replacen("U3AS4", first, 1).replace("U3AS4", second)))
    };
    let missing: Vec<_> = symbols.filter(|symbol| !defined.contains(&**symbol) && !is_in_spaces(symbol)).collect();
    assert!(missing.is_empty(), "{standard} lacks {missing:?}");
}

fn check(standard: &str) {
    assert_defined(standard, builtins(("spir64", true), standard).into_iter().map(|(symbol, _)| symbol));
}

#[test]
fn opencl_c_1_0() {
    check("CL1.0");
}

#[test]
fn opencl_c_1_1() {
    check("CL1.1");
}

#[test]
fn opencl_c_1_2() {
    check("CL1.2");
}

#[test]
#[cfg_attr(llvm = "19", ignore = "the header declares what the device lacks")]
fn opencl_c_2_0() {
    check("CL2.0");
}

#[test]
#[cfg_attr(llvm = "19", ignore = "the header declares what the device lacks")]
fn opencl_c_3_0() {
    check("CL3.0");
}

#[test]
#[cfg_attr(llvm = "19", ignore = "the header declares what the device lacks")]
fn what_differs_for_32_bit_addresses_is_compiled_for_them() {
    let differing = &builtins(("spir", false), "CL3.0") - &builtins(("spir64", false), "CL3.0");
    assert!(differing.iter().any(|(symbol, _)| symbol == "_Z13get_global_idj"));
    assert_defined("CL3.0", differing.into_iter().map(|(symbol, _)| library::narrow(&symbol)));
}

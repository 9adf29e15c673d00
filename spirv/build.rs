//! Compiles the built-in library, `kernels/builtins/**/*.cl`, to one bitcode file each, and writes an index from
//! symbol to file. A build then reads only the files that its program calls into.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const FRONT_END: &[&str] = &[
    "--target=spir64",
    "-xcl",
    "-cl-std=CL3.0",
    "-O2",
    "-Xclang=-disable-llvm-passes",
    "-Xclang=-cl-ext=-all,+__opencl_c_int64,+__opencl_c_fp64,+cl_khr_fp64,+cl_khr_byte_addressable_store,\
     +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,+cl_khr_local_int32_base_atomics,\
     +cl_khr_local_int32_extended_atomics,+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics,\
     +__opencl_c_images,+__opencl_c_3d_image_writes,+cl_khr_3d_image_writes",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-Xclang=-no-enable-noundef-analysis",
    "-Wall",
    "-Werror",
    "-c",
    "-emit-llvm",
];

/// Shrinks the bitcode, and saves every build this work.
const PASSES: &str = "-passes=function(sroa,early-cse,instsimplify,simplifycfg),globaldce";

fn main() {
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).join("../kernels/builtins");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo::rerun-if-changed={}", library.display());

    let llvm_config = env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys needs llvm-config-22: run tools/setup");
    let tools = PathBuf::from(run(Command::new(llvm_config).arg("--bindir")).trim());
    let clang = clang_sys::support::Clang::find(Some(&tools), &[]).expect("clang 22 is missing: run tools/setup").path;

    println!("cargo::rustc-env=VULCL_BUILD_CLANG={}", clang.display());

    let mut sources = Vec::new();
    find_sources(&library, &mut sources);
    sources.sort();

    // The math library is written once over a type `real`, and compiled for each width of it.
    let widths = |source: &Path| if source.starts_with(library.join("math")) { &["32", "64"][..] } else { &[""] };
    let units: Vec<_> = sources.iter().flat_map(|path| widths(path).iter().map(move |bits| (path, bits))).collect();

    let mut index = BTreeMap::new();
    let mut code = String::from("static FILES: &[&[u8]] = &[\n");
    for (number, &(source, bits)) in units.iter().enumerate() {
        let name = source.strip_prefix(&library).unwrap().to_string_lossy().replace('/', "-");
        let bitcode = out.join(format!("{bits}{name}")).with_extension("bc");
        let inputs = bitcode.with_extension("d");
        if is_stale(&bitcode, &inputs) {
            let raw = bitcode.with_extension("raw");
            let mut front_end = Command::new(&clang);
            front_end.args(FRONT_END).arg("-I").arg(&library).args(["-MMD", "-MF"]).arg(&inputs);
            run(front_end.arg(format!("-DREAL_BITS={bits}")).arg(source).arg("-o").arg(&raw));
            run(Command::new(tools.join("opt")).arg(PASSES).arg(&raw).arg("-o").arg(&bitcode));
        }
        let list = ["--defined-only", "--extern-only", "--just-symbol-name"];
        for symbol in run(Command::new(tools.join("llvm-nm")).args(list).arg(&bitcode)).lines() {
            if let Some(other) = index.insert(symbol.to_owned(), number) {
                panic!("{symbol} is defined in both {} and {}", units[other].0.display(), source.display());
            }
        }
        writeln!(code, "    include_bytes!({bitcode:?}),").unwrap();
    }
    code += "];\n";

    // Offsets into one string need no relocations, which would cost every start of the compiler.
    let mut start = 0;
    code += "static INDEX: &[(u32, u16, u16)] = &[\n";
    for (symbol, file) in &index {
        writeln!(code, "    ({start}, {}, {file}),", symbol.len()).unwrap();
        start += symbol.len();
    }
    writeln!(code, "];\nstatic SYMBOLS: &str = {:?};", index.into_keys().collect::<String>()).unwrap();
    fs::write(out.join("library.rs"), code).unwrap();
}

fn find_sources(directory: &Path, sources: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            find_sources(&path, sources);
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            sources.push(path);
        }
    }
}

/// Whether `output` is older than this script or a file in the make rule `inputs`.
fn is_stale(output: &Path, inputs: &Path) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let (Some(built), Ok(rule)) = (modified(output), fs::read_to_string(inputs)) else { return true };
    let files = rule.split_whitespace().skip(1).filter(|word| *word != "\\").map(PathBuf::from);
    files.chain(env::current_exe()).any(|file| modified(&file).is_none_or(|changed| changed > built))
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|why| panic!("{command:?} didn't start: {why}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

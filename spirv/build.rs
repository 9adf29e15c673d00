//! Chooses an LLVM, and links it. Then compiles the built-in library, `kernels/builtins/**/*.cl`, to one bitcode file
//! each, and writes an index from symbol to file. A build then reads only the files that its program calls into.
//!
//! A file that depends on the width of addresses is compiled again for 32 bits. The others serve both widths.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The versions that the compiler works with, the preferred one first. `tools/setup` has the same list.
const LLVM_VERSIONS: [&str; 2] = ["22", "19"];

const FRONT_END: &[&str] = &[
    "-xcl",
    "-cl-std=CL3.0",
    "-O2",
    "-Xclang=-disable-llvm-passes",
    "-Xclang=-cl-ext=-all,+__opencl_c_int64,+__opencl_c_fp64,+cl_khr_fp64,+cl_khr_fp16,\
     +cl_khr_byte_addressable_store,\
     +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,+cl_khr_local_int32_base_atomics,\
     +cl_khr_local_int32_extended_atomics,+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics,\
     +__opencl_c_images,+__opencl_c_3d_image_writes,+cl_khr_3d_image_writes,\
     +__opencl_c_read_write_images,+__opencl_c_program_scope_global_variables",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-Xclang=-no-enable-noundef-analysis",
    "-Wall",
    "-Werror",
    // clang 19 believes that SPIR has no lock-free atomics, but emits the same instructions.
    "-Wno-atomic-alignment",
    "-c",
    "-emit-llvm",
];

/// Shrinks the bitcode, and saves every build this work.
const PASSES: &str = "-passes=function(sroa,early-cse,instsimplify,simplifycfg),globaldce";

/// The routines for doubles in software are copied so often that each is first made flat, and nearly free of branches.
const FLATTENING: &[&str] = &[
    "-passes=always-inline,function(sroa,lower-expect,early-cse,simplifycfg,early-cse,simplifycfg,instsimplify),\
     globaldce",
    "-phi-node-folding-threshold=100",
    "-two-entry-phi-node-folding-threshold=100",
    "-predictable-branch-threshold=99",
    "-enable-noalias-to-md-conversion=false",
];

/// In the index, what comes before a symbol that was compiled for 32-bit addresses.
const NARROW: &str = "32:";

fn main() {
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).join("../kernels/builtins");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo::rerun-if-changed={}", library.display());

    let llvm = Llvm::choose();
    llvm.link();
    let Llvm { version, tools, .. } = llvm;
    let clang = tools.join("clang");
    println!("cargo::rustc-env=VULCL_BUILD_CLANG={}", clang.display());

    let mut sources = Vec::new();
    find_sources(&library, &mut sources);
    sources.sort();

    // The math library is written once over a type `real`, and compiled for each width of it.
    let widths = |source: &Path| if source.starts_with(library.join("math")) { &["32", "64"][..] } else { &[""] };
    let units: Vec<_> = sources.iter().flat_map(|path| widths(path).iter().map(move |bits| (path, bits))).collect();

    let mut index = BTreeMap::new();
    let mut code = format!("const NARROW: &str = {NARROW:?};\nstatic FILES: &[&[u8]] = &[\n");
    let symbols = |which: &str, bitcode: &Path| -> BTreeSet<String> {
        let list = [which, "--extern-only", "--just-symbol-name"];
        run(Command::new(tools.join("llvm-nm")).args(list).arg(bitcode)).lines().map(Into::into).collect()
    };
    let mut compiled: Vec<&Path> = Vec::new();
    // Gives the symbols that the unit defines, and those that it calls.
    let mut compile = |unit: usize, target: &str, prefix: &str| {
        let (source, bits) = units[unit];
        let name = source.strip_prefix(&library).unwrap().to_string_lossy().replace('/', "-");
        let bitcode = out.join(format!("llvm{version}-{target}-{bits}{name}")).with_extension("bc");
        let inputs = bitcode.with_extension("d");
        if is_stale(&bitcode, &inputs) {
            let raw = bitcode.with_extension("raw");
            let mut front_end = Command::new(&clang);
            front_end
                .arg(format!("--target={target}"))
                .args(FRONT_END)
                .arg("-I")
                .arg(&library)
                .args(["-MMD", "-MF"])
                .arg(&inputs);
            run(front_end.arg(format!("-DREAL_BITS={bits}")).arg(source).arg("-o").arg(&raw));
            let is_copied_often =
                ["software_double", "subnormal_doubles.cl"].iter().any(|it| source.starts_with(library.join(it)));
            let passes = if is_copied_often { FLATTENING } else { &[PASSES] };
            run(Command::new(tools.join("opt")).args(passes).arg(&raw).arg("-o").arg(&bitcode));
        }
        let defined = symbols("--defined-only", &bitcode);
        for symbol in &defined {
            if let Some(other) = index.insert(format!("{prefix}{symbol}"), compiled.len()) {
                panic!("{symbol} is defined in both {} and {}", compiled[other].display(), source.display());
            }
        }
        compiled.push(source);
        writeln!(code, "    include_bytes!({bitcode:?}),").unwrap();
        (defined, symbols("--undefined-only", &bitcode))
    };
    let mut left: Vec<_> = (0..units.len()).map(|unit| (unit, compile(unit, "spir64", ""))).collect();
    let mut narrow = BTreeSet::new();
    while let Some(place) =
        left.iter().position(|(unit, (_, called))| !called.is_disjoint(&narrow) || names_address_types(units[*unit].0))
    {
        let (unit, (defined, _)) = left.remove(place);
        narrow.extend(defined);
        compile(unit, "spir", NARROW);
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

struct Llvm {
    config: PathBuf,
    version: &'static str,
    /// The folder of `clang`, `opt` and `llvm-nm`.
    tools: PathBuf,
}

impl Llvm {
    /// The one that `LLVM_CONFIG` names, or else the best on `PATH`.
    fn choose() -> Self {
        println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
        let mut usual =
            LLVM_VERSIONS.iter().flat_map(|it| [(format!("llvm-config-{it}"), it), ("llvm-config".into(), it)]);
        let found = match env::var_os("LLVM_CONFIG").filter(|config| !config.is_empty()) {
            Some(config) => LLVM_VERSIONS.iter().find_map(|version| Self::at(config.as_ref(), version)),
            None => usual.find_map(|(config, version)| Self::at(config.as_ref(), version)),
        };
        found.unwrap_or_else(|| {
            let versions = LLVM_VERSIONS.join(" or ");
            eprintln!(
                "vulcl needs LLVM {versions} with its clang: run tools/setup, or set LLVM_CONFIG to its llvm-config"
            );
            std::process::exit(1)
        })
    }

    /// `None` unless this is a whole installation of `version`.
    fn at(config: &Path, version: &'static str) -> Option<Self> {
        let answer = Command::new(config).args(["--version", "--bindir"]).output().ok()?.stdout;
        let (release, tools) = str::from_utf8(&answer).ok()?.trim_end().split_once('\n')?;
        let llvm = Self { config: config.into(), version, tools: tools.into() };
        (release.split('.').next() == Some(version) && llvm.tools.join("clang").exists()).then_some(llvm)
    }

    fn link(&self) {
        let ask = |question| run(Command::new(&self.config).args(["--link-shared", question]));
        let folder = ask("--libdir");
        println!("cargo::rustc-link-search=native={}", folder.trim_end());
        // An LLVM in the user's home is nowhere that the dynamic linker looks.
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.trim_end());
        for library in ask("--libs").split_whitespace() {
            println!("cargo::rustc-link-lib=dylib={}", library.trim_start_matches("-l"));
        }
        println!("cargo::rerun-if-changed={}", self.tools.join("llvm-config").display());
        println!("cargo::rustc-env=VULCL_BUILD_LLVM={}", self.version);
        println!("cargo::rustc-check-cfg=cfg(llvm, values(any()))\ncargo::rustc-cfg=llvm=\"{}\"", self.version);
        println!("cargo::rustc-check-cfg=cfg(spirv_target)");
        if ask("--targets-built").split_whitespace().any(|target| target == "SPIRV") {
            println!("cargo::rustc-cfg=spirv_target");
        }
    }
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

fn names_address_types(source: &Path) -> bool {
    let text = fs::read_to_string(source).unwrap();
    ["size_t", "ptrdiff_t", "intptr_t"].iter().any(|name| text.contains(name))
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

//! clang's command line.

use super::LineTables;
use std::ffi::OsString;
use vulcl_interface::Target;
use vulcl_interface::options::Options;

const ALWAYS: &[&str] = &[
    "--no-default-config",
    "-xcl",
    "-c",
    "-emit-llvm",
    "-o-",
    "-",
    "-nostdlibinc",
    "-fno-crash-diagnostics",
    "-cl-kernel-arg-info",
    // The attributes of an optimised build, without its passes.
    "-O2",
    "-Xclang=-disable-llvm-passes",
    // Vendors' compilers accept programs that rely on these.
    "-fgnu89-inline",
    "-fno-strict-aliasing",
    "-Xclang=-no-enable-noundef-analysis",
    // Applications often count the terminating zero in a source's length.
    "-Wno-null-character",
    "-D__OPENCL_VERSION__=300",
];

/// Warnings that clang has promoted to errors since most OpenCL programs were written.
const TOLERATED: &[&str] = &["incompatible-pointer-types", "int-conversion", "implicit-int"];

/// The options that need no word to clang: the compiler behaves as they ask or allow in any case.
const IMPLIED: &[&str] =
    &["-cl-denorms-are-zero", "-cl-no-subgroup-ifp", "-cl-opt-disable", "-cl-strict-aliasing", "-g"];

pub fn for_clang(options: &Options, target: &Target, line_tables: LineTables) -> Vec<OsString> {
    let mut arguments: Vec<String> = ALWAYS.iter().map(|&argument| argument.into()).collect();
    arguments.push(if target.emulated.addresses { "--target=spir" } else { "--target=spir64" }.into());
    arguments.push(format!("-cl-std={}", options.standard.unwrap_or("CL1.2")));
    // clang enables every extension unless told.
    arguments.push(format!("-Xclang=-cl-ext=-all,+{}", [target.extensions(), target.features()].concat().join(",+")));
    // clang assumes that every SPIR device has images.
    if !target.images {
        arguments.push("-U__IMAGE_SUPPORT__".into());
    }
    if target.float16.is_some_and(|half| half.fused_fma) {
        arguments.push("-DFP_FAST_FMA_HALF=1".into());
    }
    if target.float32.fused_fma {
        arguments.push("-DFP_FAST_FMAF=1".into());
    }
    if target.float64.is_some_and(|double| double.fused_fma) {
        arguments.push("-DFP_FAST_FMA=1".into());
    }
    if !options.has("-Werror") {
        arguments.extend(TOLERATED.iter().map(|warning| format!("-Wno-error={warning}")));
    }
    if line_tables == LineTables::With {
        let for_messages = ["-gline-tables-only", "-fdebug-compilation-dir=.", "-fno-discard-value-names"];
        arguments.extend(for_messages.map(Into::into));
    }
    arguments.extend(options.flags.iter().filter(|flag| !IMPLIED.contains(flag)).map(|&flag| flag.into()));
    // Joined to its option, a value can't be taken for another option or a response file.
    arguments.extend(options.definitions.iter().map(|definition| format!("-D{definition}")));
    arguments.extend(options.include_directories.iter().filter(|it| !it.is_empty()).map(|path| format!("-I{path}")));
    arguments.push("-I.".into());
    arguments.into_iter().map(OsString::from).collect()
}

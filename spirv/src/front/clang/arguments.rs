//! clang's command line.

use super::LineTables;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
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
    "-fno-strict-aliasing",
    "-Xclang=-no-enable-noundef-analysis",
    // Applications often count the terminating zero in a source's length.
    "-Wno-null-character",
];

/// Warnings that clang has promoted to errors since most OpenCL programs were written.
const TOLERATED: &[&str] = &["incompatible-pointer-types", "int-conversion", "implicit-int"];

/// The options that clang needn't be given: the compiler behaves as they ask or allow in any case.
const IMPLIED: &[&str] =
    &["-cl-denorms-are-zero", "-cl-no-subgroup-ifp", "-cl-opt-disable", "-cl-strict-aliasing", "-g"];

/// clang 19's header defines these for every SPIR device, unless `__undef_NAME` is defined.
const ASSUMED_FEATURES: &[&str] = &[
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
];

const GENERIC_ADDRESS_SPACE: &str = "__opencl_c_generic_address_space";

/// What a pointer that names no address space points to.
#[derive(Clone, Copy, PartialEq)]
pub enum Pointers {
    AsOnTheDevice,
    /// The macros still say what the device has.
    Private,
}

/// clang declares a built-in where its macro is defined. It defines that of sub-groups only in OpenCL C 3.0.
fn macros_that_clang_omits<'a>(options: &Options, target: &'a Target) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_early = options.standard.is_none_or(|standard| standard.starts_with("CL1"));
    let later = target.dialect.macros_since_2.iter().filter(move |_| !is_early);
    let subgroups = if is_early { "__opencl_subgroup_builtins" } else { "__opencl_c_subgroups" };
    target.dialect.macros.iter().chain(later).chain(target.subgroups().map(|_| subgroups))
}

pub fn for_clang(options: &Options, target: &Target, line_tables: LineTables, pointers: Pointers) -> Vec<OsString> {
    let mut arguments: Vec<String> = ALWAYS.iter().map(|&argument| argument.into()).collect();
    arguments.push(if target.emulated.addresses { "--target=spir" } else { "--target=spir64" }.into());
    // clang doesn't know OpenCL C 3.1, which is 3.0 with some extensions.
    let (standard, version) = if options.is_opencl_c_3_1() { (Some("CL3.0"), 310) } else { (options.standard, 300) };
    arguments.extend([format!("-cl-std={}", standard.unwrap_or("CL1.2")), format!("-D__OPENCL_VERSION__={version}")]);
    arguments.extend(target.has_opencl_3_1().then(|| "-DCL_VERSION_3_1=310".into()));
    arguments.push(target.dialect.clang_flag());
    if pointers == Pointers::Private {
        arguments.extend([format!("-Xclang=-cl-ext=-{GENERIC_ADDRESS_SPACE}"), format!("-D{GENERIC_ADDRESS_SPACE}=1")]);
    }
    arguments.extend(macros_that_clang_omits(options, target).map(|name| format!("-D{name}=1")));
    let features: Vec<_> = target.dialect.enabled.iter().collect();
    arguments.extend(ASSUMED_FEATURES.iter().filter(|it| !features.contains(it)).map(|it| format!("-D__undef_{it}")));
    arguments.push(match options.standard.is_some_and(|standard| standard.starts_with("CLC++")) {
        // Nothing could see what a destructor did as the program was released.
        true => "-fno-c++-static-destructors".into(),
        // Vendors' compilers give a plain `inline` function a definition.
        false => "-fgnu89-inline".into(),
    });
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
    let mut arguments: Vec<_> = arguments.into_iter().map(OsString::from).collect();
    // Joined to its option, a value can't be taken for another option or a response file.
    arguments.extend(options.definitions.iter().map(|definition| joined("-D", definition)));
    arguments.extend(options.include_directories.iter().filter_map(|path| match path.as_bytes().first()? {
        // clang gives these a meaning at the start of a path.
        b'-' | b'=' | b'@' => Some(joined("-I./", path)),
        _ => Some(joined("-I", path)),
    }));
    arguments.push("-I.".into());
    arguments
}

pub fn joined(option: &str, value: &OsStr) -> OsString {
    [option.as_ref(), value].into_iter().collect()
}

//! The registry of extensions. From it come the lists that queries return, the addresses of functions, and what clang
//! is told that kernels may use.
//!
//! An extension is a file with its name, the devices that have it, and its functions and queries. A few that only
//! come together share one.

pub mod features;

use crate::api::ffi::{Info, version};
use crate::runtime::Device;
use crate::vulkan::Description;
use opencl_sys::{cl_device_info, cl_version};
use std::ffi::c_void;
use vulcl_interface::{Dialect, Target};

macro_rules! registry {
    ($($folder:ident { $($file:ident,)+ })+) => {
        $(pub mod $folder { $(pub mod $file;)+ })+
        const FILES: &[&[Extension]] = &[$($($folder::$file::EXTENSIONS,)+)+];
    };
}

registry! {
    host {
        device_uuid,
        icd,
        suggested_local_work_size,
        il_program,
        spirv,
        buffer_device_address,
        command_buffer,
        mutable_dispatch,
        queue_hints,
        unified_shared_memory,
        global_variable_access,
        image2d_from_buffer,
        pci_bus_info,
        device_attribute_query,
    }
    language {
        byte_addressable_store,
        integer_atomics,
        fp16,
        fp64,
        images,
        kernel_clock,
        float_atomics,
        extended_bit_ops,
        integer_dot_product,
        subgroups,
        required_subgroup_size,
        cxx_for_opencl,
        expect_assume,
    }
}

pub struct Extension {
    pub name: &'static str,
    version: cl_version,
    kind: Kind,
    is_offered: fn(&Target) -> bool,
    /// A further condition, for one that kernels aren't told of.
    suits: fn(&Description) -> bool,
    /// The OpenCL C features that come with it.
    features: fn(&Target) -> Vec<&'static str>,
    /// Made with [`functions!`].
    functions: &'static [(&'static str, *mut c_void)],
    /// Answers `clGetDeviceInfo` on a device that has it.
    describe: fn(&Device, cl_device_info) -> Option<Info>,
}

/// Who is told of an extension.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Kind {
    /// The platform lists it, as well as every device.
    Platform,
    /// Only the device lists it.
    Host,
    /// clang is told too, and defines its macro.
    Language,
    /// As `Language`, but we define its macro, from OpenCL C 2.0 on.
    MacroSince2,
    /// As `Language`, but we define its macro and those of its features. clang declares a built-in where its macro is
    /// defined, and omits these before OpenCL C 2.0, though they need nothing of that language.
    Macro,
}

impl Extension {
    /// Version 1.0, with nothing but its name.
    const fn new(name: &'static str, kind: Kind, is_offered: fn(&Target) -> bool) -> Self {
        Self {
            name,
            version: version(1, 0),
            kind,
            is_offered,
            suits: |_| true,
            features: |_| vec![],
            functions: &[],
            describe: |_, _| None,
        }
    }

    pub fn is_for_kernels(&self) -> bool {
        self.kind >= Kind::Language
    }
}

/// Lists entry points by the names that programs ask for.
macro_rules! functions {
    ($($module:path: $($function:ident)+;)+) => {
        &[$($({
            use $module as module;
            (stringify!($function), module::$function as *mut std::ffi::c_void)
        },)+)+]
    };
}
use functions;

fn always(_: &Target) -> bool {
    true
}

/// Whether the device has OpenCL C's optional features, and takes SPIR-V.
fn with_language(target: &Target) -> bool {
    target.language.is_some()
}

fn all() -> impl Iterator<Item = &'static Extension> {
    FILES.iter().copied().flatten()
}

pub fn of_device(device: &Device) -> impl Iterator<Item = &'static Extension> {
    of(&device.target).filter(|it| (it.suits)(device.description()))
}

pub fn of(target: &Target) -> impl Iterator<Item = &'static Extension> {
    all().filter(|it| (it.is_offered)(target))
}

pub fn of_platform() -> impl Iterator<Item = &'static Extension> {
    all().filter(|it| it.kind == Kind::Platform)
}

pub fn names(extensions: impl Iterator<Item = &'static Extension>) -> Info {
    extensions.map(|it| it.name).collect::<Vec<_>>().join(" ").into()
}

pub fn with_versions(extensions: impl Iterator<Item = &'static Extension>) -> Info {
    extensions.map(|it| Info::name_version(it.name, it.version)).collect()
}

pub fn function(name: &[u8]) -> Option<*mut c_void> {
    all().flat_map(|it| it.functions).find(|(known, _)| known.as_bytes() == name).map(|(_, address)| *address)
}

/// `None` for a query that is about no optional feature, and of no extension that the device has.
pub fn describe(device: &Device, name: cl_device_info) -> Option<Info> {
    features::describe(&device.target, name).or_else(|| of_device(device).find_map(|it| (it.describe)(device, name)))
}

/// What the compiler lets this device's kernels use.
pub fn dialect(target: &Target) -> Dialect {
    let of_kind = |kind| of(target).filter(move |it| it.kind == kind);
    let extensions = of(target).filter(|it| it.is_for_kernels()).map(|it| it.name);
    let macros = of_kind(Kind::Macro).flat_map(|it| [vec![it.name], (it.features)(target)].concat());
    Dialect {
        enabled: extensions.chain(features::names(target)).collect(),
        macros: macros.collect(),
        macros_since_2: of_kind(Kind::MacroSince2).map(|it| it.name).collect(),
    }
}

//! OpenCL C's optional features, and what the compiler must know of a device to give them.

use serde::{Deserialize, Serialize};

/// A device with this has generic pointers, program-scope variables and all of C11's atomics. The fields add to that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Language {
    /// The work-group collective functions are built on them.
    pub subgroups: Option<Subgroups>,
    /// `shaderStorageImageReadWithoutFormat` is enabled.
    pub read_write_images: bool,
    /// `shaderBufferFloat32AtomicAdd` is enabled.
    pub atomic_add32: bool,
    /// `shaderBufferFloat64AtomicAdd` is enabled.
    pub atomic_add64: bool,
    /// `shaderSubgroupClock` is enabled, and the device has sub-groups.
    pub subgroup_clock: bool,
    /// `shaderDeviceClock` is enabled.
    pub device_clock: bool,
}

/// Vulkan's basic, ballot, shuffle and arithmetic operations, with `computeFullSubgroups` enabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subgroups {
    /// A kernel may ask for any power of two from this size to the largest, which is at most 64.
    pub smallest: u32,
    pub largest: u32,
    /// The size for a kernel that asks for none.
    pub usual: u32,
    /// The most in one work-group.
    pub per_group: u32,
    /// The lanes never part. Otherwise `shaderSubgroupUniformControlFlow` is enabled, which makes them meet again.
    pub in_lockstep: bool,
    /// One that waits in a loop doesn't keep the others of its group from running.
    pub are_independent: bool,
}

impl Language {
    pub fn has_clock(self) -> bool {
        self.subgroup_clock || self.device_clock
    }
}

impl Subgroups {
    pub fn sizes(self) -> impl Iterator<Item = u32> {
        (self.smallest.ilog2()..=self.largest.ilog2()).map(|power| 1 << power)
    }
}

/// How a kernel's groups divide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubgroupUse {
    pub size: u32,
    /// The source names the size.
    pub is_required: bool,
}

/// What clang is told that kernels may use. The driver's registry of extensions fills it in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    /// The extensions and the optional features.
    pub enabled: Names,
    /// Those whose macros clang doesn't define in every version of the language.
    pub macros: Names,
    /// The same, for those that need OpenCL C 2.0.
    pub macros_since_2: Names,
}

/// Names in one string, since every build copies and hashes them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Names(String);

impl Names {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }
}

impl<'a> FromIterator<&'a str> for Names {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        Self(names.into_iter().flat_map(|name| [name, " "]).collect())
    }
}

impl Dialect {
    /// clang enables every extension unless told.
    pub fn clang_flag(&self) -> String {
        self.enabled.iter().fold("-Xclang=-cl-ext=-all".into(), |flag: String, name| flag + ",+" + name)
    }
}

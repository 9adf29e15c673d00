//! OpenCL C's optional features, and what the compiler must know of a device to give them.

use crate::Target;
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

const SUBGROUP_EXTENSIONS: [&str; 9] = [
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_intel_required_subgroup_size",
];

impl Target {
    pub fn subgroups(&self) -> Option<Subgroups> {
        self.language?.subgroups
    }

    pub fn has_read_write_images(&self) -> bool {
        self.images && self.language.is_some_and(|language| language.read_write_images)
    }

    /// The arithmetic of `cl_ext_float_atomics` on doubles.
    pub fn has_double_atomics(&self) -> bool {
        self.language.is_some() && self.int64_atomics && self.doubles().is_some()
    }

    /// The part of [`Self::extensions`] that comes with [`Language`].
    pub fn language_extensions(&self) -> Vec<&'static str> {
        let always = ["cl_ext_float_atomics", "cl_khr_extended_bit_ops", "cl_khr_integer_dot_product"];
        let subgroups = self.subgroups().into_iter().flat_map(|_| SUBGROUP_EXTENSIONS);
        self.language.into_iter().flat_map(|_| always).chain(subgroups).collect()
    }

    /// The part of [`Self::features`] that comes with [`Language`].
    pub fn language_features(&self) -> Vec<&'static str> {
        let always = [
            "__opencl_c_atomic_order_acq_rel",
            "__opencl_c_atomic_order_seq_cst",
            "__opencl_c_atomic_scope_all_devices",
            "__opencl_c_atomic_scope_device",
            "__opencl_c_ext_fp32_global_atomic_add",
            "__opencl_c_ext_fp32_global_atomic_min_max",
            "__opencl_c_ext_fp32_local_atomic_add",
            "__opencl_c_ext_fp32_local_atomic_min_max",
            "__opencl_c_generic_address_space",
            "__opencl_c_integer_dot_product_input_4x8bit",
            "__opencl_c_integer_dot_product_input_4x8bit_packed",
            "__opencl_c_program_scope_global_variables",
        ];
        let double_atomics = [
            "__opencl_c_ext_fp64_global_atomic_add",
            "__opencl_c_ext_fp64_global_atomic_min_max",
            "__opencl_c_ext_fp64_local_atomic_add",
            "__opencl_c_ext_fp64_local_atomic_min_max",
        ];
        let groups: [(bool, &[&str]); 4] = [
            (self.language.is_some(), &always),
            (self.has_double_atomics(), &double_atomics),
            (self.has_read_write_images(), &["__opencl_c_read_write_images"]),
            (self.subgroups().is_some(), &["__opencl_c_subgroups", "__opencl_c_work_group_collective_functions"]),
        ];
        groups.into_iter().filter(|(present, _)| *present).flat_map(|(_, names)| names).copied().collect()
    }
}

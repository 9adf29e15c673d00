//! Operations across the work-items of a sub-group.

use crate::api::extensions::{Extension, Kind, functions};

pub const EXTENSIONS: &[Extension] = &[
    Extension {
        functions: functions! { crate::api::subgroups: clGetKernelSubGroupInfoKHR; },
        // Beyond the core's sub-groups, it promises that each makes progress by itself.
        ..Extension::new("cl_khr_subgroups", Kind::Macro, |target| {
            target.subgroups().is_some_and(|it| it.are_independent)
        })
    },
    with_subgroups("cl_khr_subgroup_ballot"),
    with_subgroups("cl_khr_subgroup_clustered_reduce"),
    with_subgroups("cl_khr_subgroup_extended_types"),
    with_subgroups("cl_khr_subgroup_non_uniform_arithmetic"),
    with_subgroups("cl_khr_subgroup_non_uniform_vote"),
    with_subgroups("cl_khr_subgroup_rotate"),
    with_subgroups("cl_khr_subgroup_shuffle"),
    with_subgroups("cl_khr_subgroup_shuffle_relative"),
    with_subgroups("cl_intel_subgroups"),
    with_subgroups("cl_intel_subgroups_char"),
    with_subgroups("cl_intel_subgroups_short"),
    with_subgroups("cl_intel_subgroups_long"),
    with_subgroups("cl_intel_subgroup_local_block_io"),
    Extension::new("cl_intel_spirv_subgroups", Kind::Host, |target| target.subgroups().is_some()),
];

const fn with_subgroups(name: &'static str) -> Extension {
    Extension::new(name, Kind::Macro, |target| target.subgroups().is_some())
}

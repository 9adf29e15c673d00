//! The description of a device that the compiler works from.
//!
//! Every module is SPIR-V 1.5 and needs Vulkan 1.2 with `vulkanMemoryModel`, and the features that [`Emulated`] doesn't
//! stand in for.

use crate::guard::Guards;
use crate::{Dialect, Language, Miscompiles, Subgroups};
use rspirv::spirv::{Capability, ExecutionMode};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// `maxPushConstantsSize`.
    pub push_constant_bytes: u32,
    /// `maxComputeWorkGroupInvocations`.
    pub most_group_items: u32,
    pub emulated: Emulated,
    /// `VK_KHR_workgroup_memory_explicit_layout` is enabled, with its 8-bit and 16-bit access.
    pub explicit_local_layout: bool,
    /// `shaderBufferInt64Atomics` is enabled. Without it such atomics take a lock.
    pub global_int64_atomics: bool,
    /// The same for `shaderSharedInt64Atomics`.
    pub local_int64_atomics: bool,
    /// The device has OpenCL's images, and `shaderStorageImageWriteWithoutFormat` is enabled.
    pub images: bool,
    /// Linear filtering is best left to the device's samplers.
    pub filters_images: bool,
    /// The view of an image that is only read puts its channels in order, so the kernel needn't.
    pub swizzles_images: bool,
    /// `None` without `shaderFloat16`, or where halves can't be made to follow IEEE 754.
    pub float16: Option<FloatTraits>,
    pub float32: FloatTraits,
    /// `None` without `shaderFloat64`.
    pub float64: Option<FloatTraits>,
    /// `float64` is `None`, and programs have doubles all the same, done with integers.
    pub software_float64: bool,
    /// `None` where the device has none of OpenCL C's optional features, and takes no SPIR-V.
    pub language: Option<Language>,
    /// It follows from the other fields, and is filled in last.
    pub dialect: Dialect,
    pub tuning: Tuning,
    /// Kernels get variants beside their general one.
    pub has_variants: bool,
    /// `shaderIntegerDotProduct` is enabled.
    pub integer_dot_product: bool,
    /// The most bytes of a work-item's private arrays that are left to the Vulkan driver. The rest go in a buffer.
    pub most_private_bytes: u32,
    /// The instructions that inlining may add to a kernel before its calls share functions. With 0 all are shared.
    pub inline_budget: u32,
    pub miscompiles: Miscompiles,
    /// What the settings add to every kernel. Here they are part of each cache key and each binary's stamp.
    pub guards: Guards,
}

/// What makes code fast on a device. Any values give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    /// The most instructions that a loop of one block is unrolled into, to get rid of it.
    pub most_unrolled: u32,
    /// The most iterations that a loop which stays does at a time. A power of two.
    pub most_iterations: u32,
    /// A loop without a cheap trip count gains by running several iterations at a time, each under a predicate.
    pub predicates_loops: bool,
    /// Loops with a barrier, or in a kernel with one, may be unrolled. A driver that makes a coroutine of such a kernel
    /// can take minutes to compile the longer code.
    pub unrolls_barriers: bool,
    /// How many small buffers a kernel reaches through descriptors, on a device that also has addresses.
    pub most_bindings: u32,
}

/// What the device lacks, and so the compiler makes of 32-bit integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Emulated {
    /// `bufferDeviceAddress`. Pointers and `size_t` have 32 bits, and buffers are [`crate::Binding`]s.
    pub addresses: bool,
    /// `shaderInt64`. Device addresses, 64-bit atomics and hardware doubles all need it.
    pub int64: bool,
    /// `shaderInt8`, `shaderInt16`, `storageBuffer8BitAccess` or `storageBuffer16BitAccess`.
    pub narrow_access: bool,
}

/// How a device treats one floating-point type. `false` is always safe, and sometimes slower.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FloatTraits {
    /// The `SignedZeroInfNanPreserve` execution mode is available.
    pub can_preserve_specials: bool,
    /// The `RoundingModeRTE` execution mode is available.
    pub can_round_to_even: bool,
    /// The `DenormPreserve` execution mode is available.
    pub can_preserve_denormals: bool,
    /// Denormals are kept, by that mode or unasked.
    pub keeps_denormals: bool,
    /// `Fma` with `NoContraction` rounds once.
    pub fused_fma: bool,
    /// `OpFDiv` is correctly rounded for all operands.
    pub exact_division: bool,
    /// `Sqrt` is correctly rounded for all operands.
    pub exact_sqrt: bool,
    /// `Sqrt` is within 3 ULP. It and `InverseSqrt` take the denormals that the device keeps.
    pub close_roots: bool,
    /// `Exp2` is within 2 ULP. Vulkan has it only for `float`.
    pub close_exp2: bool,
    /// `NMin` and `NMax` flush their result where they flush their operands.
    pub flushes_extremes: bool,
}

impl FloatTraits {
    /// Asks for as much of IEEE 754 as the device can be asked for.
    pub fn execution_modes(self) -> impl Iterator<Item = (Capability, ExecutionMode)> {
        use {Capability as C, ExecutionMode as M};
        let modes = [
            self.can_preserve_specials.then_some((C::SignedZeroInfNanPreserve, M::SignedZeroInfNanPreserve)),
            self.can_round_to_even.then_some((C::RoundingModeRTE, M::RoundingModeRTE)),
            self.can_preserve_denormals.then_some((C::DenormPreserve, M::DenormPreserve)),
        ];
        modes.into_iter().flatten()
    }
}

impl Target {
    /// Mesa compiles so many instructions in a few seconds.
    pub const INLINE_BUDGET: u32 = 20_000;

    pub fn address_bytes(&self) -> u32 {
        if self.emulated.addresses { 4 } else { 8 }
    }

    /// Those of the hardware's floating-point type of this width.
    pub fn traits(&self, bits: u32) -> FloatTraits {
        match bits {
            16 => self.float16.unwrap_or_default(),
            32 => self.float32,
            _ => self.float64.unwrap_or_default(),
        }
    }

    /// Whether any kernel may have [`crate::Binding`]s.
    pub fn binds_buffers(&self) -> bool {
        self.emulated.addresses || self.tuning.most_bindings > 0
    }

    /// Whether the hardware may flush subnormal doubles, so that the compiler has to keep them.
    pub fn flushes_doubles(&self) -> bool {
        self.float64.is_some_and(|double| !double.keeps_denormals)
    }

    /// How programs' doubles behave, in hardware or in software. `None` where they have none.
    pub fn doubles(&self) -> Option<FloatTraits> {
        let exact = FloatTraits {
            keeps_denormals: true,
            fused_fma: true,
            exact_division: true,
            exact_sqrt: true,
            ..FloatTraits::default()
        };
        self.float64.or(self.software_float64.then_some(exact))
    }

    pub fn subgroups(&self) -> Option<Subgroups> {
        self.language?.subgroups
    }

    /// A device with sub-groups has all else that OpenCL 3.1 demands too. The others have 3.0.
    pub fn has_opencl_3_1(&self) -> bool {
        self.subgroups().is_some()
    }

    pub fn has_read_write_images(&self) -> bool {
        self.images && self.language.is_some_and(|language| language.read_write_images)
    }

    /// Atomic sums, minima and maxima of doubles.
    pub fn has_double_atomics(&self) -> bool {
        self.language.is_some() && self.doubles().is_some()
    }
}

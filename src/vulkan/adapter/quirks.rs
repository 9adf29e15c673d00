//! What we know of Vulkan drivers beyond what they report, each fact with its reason.

use ash::vk::{self, DriverId};
use vulcl_interface::{FloatTraits, Miscompiles, Tuning};

#[derive(Clone, Copy, Debug)]
pub struct Quirks {
    /// The system resets the GPU when one submission keeps it for long. i915 and xe allow 640 ms without pre-emption,
    /// and 20 s and 5 s in all. The other Linux drivers have limits too. NVIDIA pre-empts a kernel at any instruction,
    /// and lavapipe's kernels are ordinary threads.
    pub has_watchdog: bool,
    /// Host pages that are imported, and can't be pinned for writing, lose the device at any time. Mesa names all memory
    /// in each submission to i915, which then pins every `userptr` object whose pages have changed, and fails if they
    /// are gone. xe pins them in the import, where Mesa takes a failure for a loss too, and puts up with their going.
    pub pins_imports_late: bool,
    /// The line of a cache that the device doesn't keep coherent with the host's while a batch runs. It writes such a
    /// line back whole, over what the host has stored beside its own bytes. Mesa sends all accesses through the L3 cache
    /// as non-coherent ones. Intel's own driver copies host memory that isn't whole lines, and on Linux offers no
    /// fine-grained shared virtual memory.
    pub incoherent_line_bytes: Option<usize>,
    /// The host should fetch timestamps itself. On Ivy Bridge and Bay Trail `vkCmdCopyQueryPoolResults` does nothing,
    /// and on later GPUs it stalls the batch, while the host only has to read a mapping. No profile takes this on, since
    /// lavapipe's `vkGetQueryPoolResults` waits for all later batches too.
    pub reads_queries_on_host: bool,
    /// The work-items that a group gets where the application leaves it to us.
    ///
    /// An Intel group runs on one subslice, which has 32 to 112 threads and 16 barriers. Mesa compiles a kernel 8, 16
    /// or 32 lanes wide, as its registers allow, and 128 work-items are then 16, 8 or 4 threads: at least two groups
    /// fit at each width, and at none do the barriers run out with half of the threads idle. With 256, a subslice of
    /// 56 threads would hold a single group of the narrowest kernels.
    pub group_items: u32,
    /// Kernels do better on a queue that can't draw. On an H100 it saves 2 µs of a round trip. And once the graphics
    /// queue has run any command buffer, even an empty one, the device's kernels that gather take a third longer.
    pub prefers_compute_queue: bool,
    /// A new pipeline may run before its code is in place, if one thread makes a pipeline while another submits to a
    /// queue that can't draw. Vulkan allows the overlap, but on an H100 it gives wrong results and hangs.
    pub pipelines_race_with_submissions: bool,
    /// It is better not to ask for rounding to nearest, which NVIDIA does anyway. If asked, it keeps float denormals in
    /// sums and products and still flushes them in comparisons and `Fma`, so one number can be both zero and not.
    pub rounding_mode_harms: bool,
    /// See [`tuning`].
    pub tuning: Tuning,
    /// A timeline passes only batches that have run. Mesa looks for a GPU reset only in a wait, and its timelines pass
    /// the batches that the reset dropped.
    pub counter_shows_loss: bool,
    /// The host reads the device's own memory through the cache that all of the device's writes end in, and so needs no
    /// barrier. On an H100 the host sees there even what a running kernel writes, and the barrier costs 2 µs.
    pub maps_through_its_cache: bool,
    /// The clock falls to a sixth after a few seconds in which the GPU is mostly idle, unless a process has a CUDA
    /// context there.
    pub lowers_idle_clock: bool,
    /// A short kernel should be asked for at the device's greatest width, unless it then spills. ANV takes 16 lanes
    /// where it can, while with 32 the instructions that all lanes share are halved.
    pub prefers_wide_threads: bool,
    /// The exit handlers that a device registers leave the driver unusable. A launch after NVIDIA's crashes.
    pub shuts_down_at_exit: bool,
    /// Making a pipeline, or making or destroying a view, waits for the running batch. lavapipe has one lock for all.
    pub pipelines_wait_for_batches: bool,
    /// Machine code is generated only in a pipeline's first dispatch. On lavapipe that is most of the compilation.
    pub compiles_at_first_dispatch: bool,
    /// A device that opens without all its threads hangs later. lavapipe doesn't report those that it couldn't start,
    /// and the first timestamp waits for them.
    pub hides_missing_threads: bool,
    /// Each descriptor set takes one of the process's mappings. lavapipe makes one, and crashes where that fails.
    pub maps_each_descriptor_set: bool,
    /// A subgroup's lanes stay together without being asked. lavapipe runs them as one vector, with a mask.
    pub runs_in_lockstep: bool,
    /// Each subgroup of a running group gets its turn, which Vulkan doesn't promise. NVIDIA's warps and Intel's threads
    /// are scheduled by the hardware. lavapipe goes to the next only at a barrier.
    pub schedules_subgroups_fairly: bool,
    /// A device address is simply where the host has the memory. lavapipe's kernels run in the host's process.
    pub addresses_are_the_hosts: bool,
    /// No process can map memory at a device address. RADV's lie in Linux's own half of the address space.
    pub has_unmappable_addresses: bool,
}

impl Quirks {
    pub(super) fn of(driver: DriverId, kind: vk::PhysicalDeviceType) -> Self {
        let is_intel = driver == DriverId::INTEL_OPEN_SOURCE_MESA;
        let is_nvidia = driver == DriverId::NVIDIA_PROPRIETARY;
        let is_lavapipe = driver == DriverId::MESA_LLVMPIPE;
        Self {
            has_watchdog: !is_nvidia && !is_lavapipe,
            pins_imports_late: is_intel,
            incoherent_line_bytes: is_intel.then_some(64),
            reads_queries_on_host: is_intel,
            group_items: if is_intel { 128 } else { 256 },
            prefers_compute_queue: is_nvidia,
            pipelines_race_with_submissions: is_nvidia,
            rounding_mode_harms: is_nvidia,
            tuning: tuning(driver),
            counter_shows_loss: is_nvidia,
            maps_through_its_cache: is_nvidia && kind == vk::PhysicalDeviceType::DISCRETE_GPU,
            lowers_idle_clock: is_nvidia && kind == vk::PhysicalDeviceType::DISCRETE_GPU,
            prefers_wide_threads: is_intel,
            shuts_down_at_exit: is_nvidia,
            pipelines_wait_for_batches: is_lavapipe,
            compiles_at_first_dispatch: is_lavapipe,
            hides_missing_threads: is_lavapipe,
            maps_each_descriptor_set: is_lavapipe,
            runs_in_lockstep: is_lavapipe,
            schedules_subgroups_fairly: is_nvidia || is_intel,
            addresses_are_the_hosts: is_lavapipe,
            has_unmappable_addresses: driver == DriverId::MESA_RADV,
        }
    }
}

/// What makes code fast on a driver's devices.
fn tuning(driver: DriverId) -> Tuning {
    let gpu = Tuning {
        most_unrolled: 256,
        most_iterations: 8,
        predicates_loops: true,
        unrolls_barriers: true,
        most_bindings: 0,
    };
    match driver {
        // It keeps even a few iterations of a tile's inner product as a loop.
        DriverId::NVIDIA_PROPRIETARY => Tuning { most_unrolled: 2048, ..gpu },
        // A message with a 32-bit offset is half as long as one with addresses, whose sums also take several
        // instructions. A thread has few registers, and each predicate costs a branch.
        DriverId::INTEL_OPEN_SOURCE_MESA => {
            Tuning { most_iterations: 4, predicates_loops: false, most_bindings: 64, ..gpu }
        }
        // It takes seconds to compile a few dozen barriers.
        DriverId::MESA_LLVMPIPE => Tuning { unrolls_barriers: false, ..gpu },
        _ => gpu,
    }
}

/// Which instructions we expect to be more exact than Vulkan requires, for `float` and for `double`. An expectation
/// becomes a claim in a tested version, or once the probe has confirmed it: see [`is_untested_version`].
pub(super) fn arithmetic(driver: DriverId, features: &vk::PhysicalDeviceFeatures) -> (FloatTraits, FloatTraits) {
    let unknown = FloatTraits::default();
    match driver {
        // Gen7, known by its lack of 64-bit integers. We have no evidence that its multiply-add rounds once.
        DriverId::INTEL_OPEN_SOURCE_MESA if features.shader_int64 == vk::FALSE => (unknown, unknown),
        // `Fma` becomes the hardware's fused instruction. Division and square root start from approximations,
        // which NVIDIA refines to the IEEE results for doubles, subnormal ones included.
        // `Exp2` is the instruction that the vendor's own OpenCL uses for fast math, and the roots those for all math.
        // NVIDIA's minimum and maximum are one instruction, which flushes both its operands and its result.
        DriverId::NVIDIA_PROPRIETARY | DriverId::INTEL_OPEN_SOURCE_MESA => {
            let fused = FloatTraits { fused_fma: true, ..unknown };
            let exact = driver == DriverId::NVIDIA_PROPRIETARY;
            (
                FloatTraits { close_exp2: true, close_roots: true, flushes_extremes: exact, ..fused },
                FloatTraits { exact_division: exact, exact_sqrt: exact, keeps_denormals: exact, ..fused },
            )
        }
        // `Fma` is split into a multiply and an add. Division and square root are the CPU's IEEE instructions.
        // Mesa 25 runs compute shaders in the CPU's default mode, which keeps denormals. Mesa 26.2 flushes them.
        DriverId::MESA_LLVMPIPE => {
            let exact = FloatTraits { exact_division: true, exact_sqrt: true, keeps_denormals: true, ..unknown };
            (FloatTraits { close_roots: true, ..exact }, exact)
        }
        _ => (unknown, unknown),
    }
}

/// As [`arithmetic`], for `half`.
pub(super) fn half_arithmetic(driver: DriverId) -> FloatTraits {
    FloatTraits {
        // `Fma` becomes the hardware's fused instruction.
        fused_fma: driver == DriverId::NVIDIA_PROPRIETARY,
        // lavapipe computes on halves as floats, and the CPU's conversions keep denormals.
        keeps_denormals: driver == DriverId::MESA_LLVMPIPE,
        ..FloatTraits::default()
    }
}

/// Whether [`arithmetic`] expects something of this driver that hasn't been checked in this version of it. The probe
/// then checks it as the devices are listed.
pub(super) fn is_untested_version(driver: DriverId, version: u32) -> bool {
    let release = (vk::api_version_major(version), vk::api_version_minor(version));
    match driver {
        // It was checked by the probe and the built-ins' tests, on an H100. The top ten bits are the version.
        DriverId::NVIDIA_PROPRIETARY => version >> 22 != 580,
        // It was checked by reading the instructions that ANV and hasvk compile these operations to.
        DriverId::INTEL_OPEN_SOURCE_MESA => release != (25, 0),
        _ => driver == DriverId::MESA_LLVMPIPE,
    }
}

/// What a driver's compiler gets wrong. NVIDIA's faults were seen in 580, and a workaround harms no other version.
/// `tests/compiler/miscompiles` has a file for each.
pub(super) fn miscompiles(
    driver: DriverId,
    version: u32,
    features: &vk::PhysicalDeviceVulkan12Features,
    atomics: &vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT,
) -> Miscompiles {
    let is_nvidia = driver == DriverId::NVIDIA_PROPRIETARY;
    let is_mesa = [DriverId::INTEL_OPEN_SOURCE_MESA, DriverId::MESA_LLVMPIPE, DriverId::MESA_RADV, DriverId::MESA_NVK]
        .contains(&driver);
    let is_later_lavapipe = driver == DriverId::MESA_LLVMPIPE && version >= vk::make_api_version(0, 25, 1, 0);
    // Of Mesa's two Intel drivers only ANV has descriptor indexing.
    let is_anv = driver == DriverId::INTEL_OPEN_SOURCE_MESA && features.descriptor_indexing != vk::FALSE;
    // Atomic sums of floats came with the load-store unit of Meteor Lake and later GPUs, and so tell those.
    let is_from_meteor_lake = is_anv && atomics.shader_buffer_float32_atomic_add != vk::FALSE;
    Miscompiles {
        // Where a kernel divides twice, one result may take the other's place, as in `i / 100 % 60 % 7`.
        wide_division: is_nvidia,
        // The low word saturates where the bits of both words are counted.
        float_to_long: is_nvidia,
        // These four show in a kernel that also divides doubles or takes their root, among others.
        // Its optimiser then makes operations that its back end gets wrong. `popcount` of a byte may be 32.
        narrowed_integers: is_nvidia,
        // `i % 2 * k` is `k` for every `i` but 0.
        lowest_bits: is_nvidia,
        // The result is 0, or whatever a register held.
        byte_swaps: is_nvidia,
        // The high word of `a > b ? a - b : 0` is garbage.
        saturation: is_nvidia,
        // `(float)(half)x` is `x`, in spite of `NoContraction`.
        half_round_trips: is_nvidia,
        // `fabs(x) >= 0` is true of a NaN, in spite of `SignedZeroInfNanPreserve`.
        nan_comparisons: is_nvidia,
        // It never returns from compiling an empty one that stands before a barrier.
        endless_loops: is_nvidia,
        // It makes such a load once, even where no work-item reaches it, so `p ? *p : 0` crashes the host. Mesa 25.0
        // doesn't, and 26.2 does.
        unmasked_loads: is_later_lavapipe,
        // `fmax(-3.0f, -0.0f)` is +0 in Mesa 26.2. On NVIDIA, so is that of halves if a minimum with 1 follows.
        zero_extremes: is_later_lavapipe || is_nvidia,
        // Its back end rounds the product of two immediates and then adds, in spite of `NoContraction`.
        constant_factors: is_anv,
        // Each Xe core has an L1 cache there, and Mesa 25.0 lets that answer. Mesa 26 goes past the cache.
        cached_atomic_loads: is_from_meteor_lake && version < vk::make_api_version(0, 26, 0, 0),
        // Where all lanes read one address and nothing uses the value, it deletes the loop. Mesa 25.0 does so with
        // atomic loads, and 26.1 with volatile ones too.
        local_waits: is_from_meteor_lake,
        // The optimiser that Mesa's drivers share drops the `fabs` of `fabs(x * 0)`. Mesa 25.0 does, and 26.2 doesn't.
        zero_magnitudes: is_mesa && version < vk::make_api_version(0, 26, 2, 0),
    }
}

/// The environment variable that keeps lavapipe from using AVX-512, where the CPU has that. With it, LLVM 15 crashes
/// the host on some kernels, and LLVM 19 gives garbage for `cbrt`. lavapipe's vectors have 256 bits either way.
pub(super) fn without_avx512() -> Option<&'static std::ffi::CStr> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return Some(c"GALLIUM_OVERRIDE_CPU_CAPS=avx");
    }
    None
}

/// What a driver can be trusted with of private arrays and spilled registers.
#[derive(Clone, Copy, Debug)]
pub struct PrivateMemory {
    /// The most bytes of private arrays that it is given for a work-item.
    pub most_array_bytes: u32,
    /// The most scratch memory that works for a thread, where the driver accepts a kernel that needs more.
    pub most_scratch_bytes: Option<u32>,
    /// Kernels that need different amounts share a buffer of scratch memory, and the first of them decides its size.
    pub shares_scratch_buffers: bool,
}

impl PrivateMemory {
    /// A thread has under 12 KiB. hasvk chooses its buffer as if that were a power of two, which here it needn't be.
    /// Arrays stay in registers, and each access is a ladder of branches, with one for each element.
    pub(super) const IVY_BRIDGE: Self =
        Self { most_array_bytes: 128, most_scratch_bytes: Some(11 << 10), shares_scratch_buffers: true };

    /// Mesa keeps a buffer for each power of two, with a part for each of up to 768 threads. They must all fit in 1 GiB
    /// of addresses, and a kernel whose buffer doesn't is launched without one. From Meteor Lake on, it refuses a
    /// thread of over 256 KiB instead. The arrays of a thread's 32 work-items leave half of that to spilled registers.
    pub(super) const INTEL: Self =
        Self { most_array_bytes: 4 << 10, most_scratch_bytes: Some(512 << 10), shares_scratch_buffers: false };

    pub(super) fn of(driver: DriverId, device_name: &str) -> Self {
        let is_ivy_bridge = ["(IVB", "(BYT"].iter().any(|it| device_name.contains(it));
        let most_array_bytes = match driver {
            DriverId::INTEL_OPEN_SOURCE_MESA => return if is_ivy_bridge { Self::IVY_BRIDGE } else { Self::INTEL },
            // It clears them with a store for each word, all in one block, which takes LLVM the square of their number.
            DriverId::MESA_LLVMPIPE => 8 << 10,
            // A GPU sets as much aside for every work-item that it can hold: some 270,000 on an H100.
            _ => 64 << 10,
        };
        Self { most_array_bytes, most_scratch_bytes: None, shares_scratch_buffers: false }
    }
}

/// Whether `vkMapMemory` has failed, though it reported success. lavapipe passes on what `mmap` returned, unchecked.
pub fn is_failed_mapping(start: *mut std::ffi::c_void) -> bool {
    crate::sys::memory::is_failed_mapping(start) || start.is_null()
}

//! The features that a device must have, those that are emulated, and the target that the compiler is given for it.

use super::reported::{Features, Reported, on};
use super::{language, quirks};
use crate::settings;
use vulcl_interface::{Emulated, FloatTraits, SMALL_BUFFER_ALIGNMENT, Target, Tuning};

impl Features {
    pub fn emulated(&self) -> Emulated {
        let Self { core, v11, v12, .. } = self;
        let narrow =
            [core.shader_int16, v12.shader_int8, v11.storage_buffer16_bit_access, v12.storage_buffer8_bit_access];
        let int64 = !on(core.shader_int64);
        Emulated {
            addresses: int64 || !on(v12.buffer_device_address),
            int64,
            narrow_access: !narrow.into_iter().all(on),
        }
    }

    pub fn missing(&self) -> Vec<&'static str> {
        let needed = [
            ("timelineSemaphore", self.v12.timeline_semaphore),
            ("hostQueryReset", self.v12.host_query_reset),
            ("vulkanMemoryModel", self.v12.vulkan_memory_model),
        ];
        needed.into_iter().filter(|&(_, flag)| !on(flag)).map(|(name, _)| name).collect()
    }
}

/// It has no images; the caller adds those.
pub(super) fn target(reported: &Reported) -> Target {
    let (limits, v12, has) = (&reported.properties.core.limits, &reported.properties.v12, &reported.features);
    let (emulated, may_round) = (has.emulated(), !reported.quirks.rounding_mode_harms);
    let with_modes = |known: FloatTraits, specials, can_round_to_even, denormals| FloatTraits {
        can_preserve_specials: on(specials),
        can_round_to_even,
        can_preserve_denormals: on(denormals),
        keeps_denormals: known.keeps_denormals || on(denormals),
        ..known
    };
    let float16 = with_modes(
        quirks::half_arithmetic(v12.driver_id),
        v12.shader_signed_zero_inf_nan_preserve_float16,
        on(v12.shader_rounding_mode_rte_float16) && may_round,
        v12.shader_denorm_preserve_float16,
    );
    let float32 = with_modes(
        reported.arithmetic.0,
        v12.shader_signed_zero_inf_nan_preserve_float32,
        on(v12.shader_rounding_mode_rte_float32) && may_round,
        v12.shader_denorm_preserve_float32,
    );
    let float64 = with_modes(
        reported.arithmetic.1,
        v12.shader_signed_zero_inf_nan_preserve_float64,
        on(v12.shader_rounding_mode_rte_float64),
        v12.shader_denorm_preserve_float64,
    );
    // Some hardware truncates halves unless it is asked not to. And halves overflow easily, so they need infinities.
    let has_float16 = on(has.v12.shader_float16)
        && on(v12.shader_rounding_mode_rte_float16)
        && float16.can_preserve_specials
        && emulated == Default::default();
    let has_float64 = on(has.core.shader_float64) && !emulated.int64;
    let can_bind_small_buffers =
        !emulated.addresses && limits.min_storage_buffer_offset_alignment <= SMALL_BUFFER_ALIGNMENT;
    Target {
        emulated,
        language: language::of(reported, emulated),
        tuning: Tuning {
            most_bindings: match can_bind_small_buffers {
                true => reported.quirks.tuning.most_bindings.min(limits.max_per_stage_descriptor_storage_buffers),
                false => 0,
            },
            ..reported.quirks.tuning
        },
        has_variants: settings::get().variants != Some(settings::Variants::Off),
        integer_dot_product: on(has.dot_product.shader_integer_dot_product),
        most_group_items: limits.max_compute_work_group_invocations,
        most_private_bytes: reported.private_memory.most_array_bytes,
        inline_budget: settings::get().inline_budget.unwrap_or(Target::INLINE_BUDGET),
        miscompiles: settings::get().workarounds.unwrap_or(reported.miscompiles),
        dialect: Default::default(),
        guards: settings::get().guards(),
        push_constant_bytes: limits.max_push_constants_size,
        explicit_local_layout: !emulated.narrow_access
            && on(has.layout.workgroup_memory_explicit_layout)
            && on(has.layout.workgroup_memory_explicit_layout8_bit_access)
            && on(has.layout.workgroup_memory_explicit_layout16_bit_access),
        global_int64_atomics: !emulated.int64 && on(has.v12.shader_buffer_int64_atomics),
        local_int64_atomics: !emulated.int64 && on(has.v12.shader_shared_int64_atomics),
        images: false,
        filters_images: false,
        // Ivy Bridge's samplers can't, and hasvk then ignores the view's wish. Gen7 is known by its lack of 64-bit integers.
        swizzles_images: !emulated.int64,
        float16: has_float16.then_some(float16),
        float32,
        float64: has_float64.then_some(float64),
        software_float64: !has_float64 && settings::get().software_doubles != Some(settings::Switch::Off),
    }
}

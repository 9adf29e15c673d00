//! Turns a colour into the bytes of a texel, as `write_image*` does: to nearest even, with saturation.

use crate::vulkan::Format;
use opencl_sys::*;
use smallvec::SmallVec;

/// `colour` is four floats or four integers, depending on the channel type.
pub fn encode(format: Format, mut colour: [u32; 4]) -> SmallVec<[u8; 16]> {
    if let Some(widths) = format.packed_bits() {
        let append = |high: u32, (bits, width)| high << width | normalised(bits, 0.0, (1 << width) - 1) as u32;
        let packed = colour.into_iter().zip(widths).fold(0, append);
        return packed.to_le_bytes()[..format.texel_bytes()].into();
    }
    if format.is_srgb() {
        colour[..3].iter_mut().for_each(|bits| *bits = to_srgb(f32::from_bits(*bits)).to_bits());
    }
    let bytes = format.texel_bytes() / format.lanes().len();
    let (most, most_signed) = (u32::MAX >> (32 - 8 * bytes), i32::MAX >> (32 - 8 * bytes));
    let channel = |bits: u32| match format.channel {
        CL_UNORM_INT8 | CL_UNORM_INT16 => normalised(bits, 0.0, most as i32) as u32,
        CL_SNORM_INT8 | CL_SNORM_INT16 => normalised(bits, -2.0, most_signed).max(!most_signed) as u32,
        CL_SIGNED_INT8 | CL_SIGNED_INT16 => (bits as i32).clamp(!most_signed, most_signed) as u32,
        CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 => bits.min(most),
        CL_HALF_FLOAT => half::f16::from_f32(f32::from_bits(bits)).to_bits().into(),
        _ => bits,
    };
    format.lanes().iter().flat_map(|&lane| channel(colour[lane]).to_le_bytes().into_iter().take(bytes)).collect()
}

/// The integer for the float with these bits, where `one` stands for 1.
fn normalised(bits: u32, least: f32, one: i32) -> i32 {
    (f32::from_bits(bits).clamp(least, 1.0) * one as f32).round_ties_even() as i32
}

fn to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

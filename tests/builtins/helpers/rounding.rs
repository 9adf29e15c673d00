//! OpenCL C's rounding modes, and conversions to and from halves on the host.

use std::sync::LazyLock;

pub const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

pub const INFINITY: u16 = 0x7c00;
const SIGN: u16 = 0x8000;

/// Infinity counts as the next number after the greatest, which is how rounding treats it.
pub fn magnitude(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023) / 1024.0);
    if exponent == 0 { fraction * 2f64.powi(-14) } else { (1.0 + fraction) * 2f64.powi(exponent - 15) }
}

pub fn widen(bits: u16) -> f64 {
    let magnitude = match bits & !SIGN {
        ..INFINITY => magnitude(bits),
        INFINITY => f64::INFINITY,
        _ => f64::NAN,
    };
    if bits & SIGN == 0 { magnitude } else { -magnitude }
}

pub fn half_bits(x: f64, mode: &str) -> u16 {
    static FINITE: LazyLock<Vec<f64>> = LazyLock::new(|| (0..INFINITY).map(magnitude).collect());
    let sign = if x.is_sign_negative() { SIGN } else { 0 };
    if !x.is_finite() {
        return sign | INFINITY | if x.is_nan() { 0x200 } else { 0 };
    }
    let below = FINITE.partition_point(|&half| half <= x.abs()) as u16 - 1;
    let (low, high) = (magnitude(below), magnitude(below + 1));
    let outward = match mode {
        "_rtz" => false,
        "_rtp" => x > low,
        "_rtn" => x < -low,
        _ => x.abs() > (low + high) / 2.0 || x.abs() == (low + high) / 2.0 && below % 2 == 1,
    };
    sign | (below + u16::from(outward))
}

//! The two floating-point types, and the operands that functions are tried on.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use fastrand::Rng;
use support::Pod;

pub trait Real: Pod + Into<f64> {
    const NAME: &str;
    const BITS: u32;
    const PRECISION: i32;
    const MAX_EXPONENT: i32;

    fn rounded(value: f64) -> Self;
    fn with_bits(bits: u64) -> Self;
    fn bits(self) -> u64;

    fn smallest_normal() -> f64 {
        libm::ldexp(1.0, 1 - Self::MAX_EXPONENT)
    }

    /// The spacing of this type's numbers around `value`.
    fn ulp(value: f64) -> f64 {
        libm::ldexp(1.0, libm::ilogb(value).max(1 - Self::MAX_EXPONENT) + 1 - Self::PRECISION)
    }
}

macro_rules! real {
    ($type:ty, $word:ty, $name:literal) => {
        impl Real for $type {
            const NAME: &str = $name;
            const BITS: u32 = <$word>::BITS;
            const PRECISION: i32 = <$type>::MANTISSA_DIGITS as i32;
            const MAX_EXPONENT: i32 = <$type>::MAX_EXP - 1;

            fn rounded(value: f64) -> Self {
                value as Self
            }
            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as $word)
            }
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
        }
    };
}
real!(f32, u32, "float");
real!(f64, u64, "double");

/// One call's operands. A function takes those that it needs.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub n: i32,
    pub single: bool,
}

/// Every pair of edge values, then random operands up to `count`. All are numbers of type `T`.
pub fn operands<T: Real>(count: usize) -> Vec<Operands> {
    const INTEGERS: [i32; 13] = [0, 1, -1, 2, -2, 3, -3, 4, 150, -1075, (1 << 24) + 1, i32::MAX, i32::MIN];
    let exact = |value: f64| T::rounded(value).into();
    let new = |x, y, z, n| Operands { x: exact(x), y: exact(y), z: exact(z), n, single: T::BITS == 32 };
    let (edges, rng) = (edges::<T>(), &mut Rng::with_seed(1));

    let mut all = Vec::new();
    for &x in &edges {
        for (index, &y) in edges.iter().enumerate() {
            all.push(new(x, y, edges[rng.usize(..edges.len())], INTEGERS[index % INTEGERS.len()]));
        }
    }
    while all.len() < count {
        let x = exact(random::<T>(rng, &edges));
        // A third of the exponents bring a power anywhere into range, and a third of the addends cancel the product.
        let in_range = (2.1 * rng.f64() - 1.05) * f64::from(T::MAX_EXPONENT) / x.abs().log2();
        let y = exact(if rng.u8(..3) == 0 { in_range } else { random::<T>(rng, &edges) });
        let cancelling = libm::ldexp(-x * y, if rng.bool() { 0 } else { rng.i32(-3 * T::PRECISION..2 * T::PRECISION) });
        let z = if rng.u8(..3) == 0 { cancelling } else { random::<T>(rng, &edges) };
        all.push(new(x, y, z, y as i32));
    }
    all
}

fn edges<T: Real>() -> Vec<f64> {
    let (epsilon, top) = (T::ulp(1.0), f64::from(T::MAX_EXPONENT));
    let largest = libm::ldexp(2.0 - epsilon, T::MAX_EXPONENT);
    // Of all numbers of the type, the nearest to a multiple of pi / 2.
    let hardest_angle = if T::BITS == 32 { libm::ldexp(16367173.0, 72) } else { libm::ldexp(6381956970095103.0, 797) };
    let small = [0.0, T::ulp(0.0), T::smallest_normal() - T::ulp(0.0), T::smallest_normal(), epsilon];
    let moderate = [0.25, 0.5 - epsilon / 4.0, 0.5, 1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 1.5, 2.0, 2.5, 3.0, PI];
    let limits = [10.0, (top - 1.0) * LN_2, (top + 1.0) * LN_2, (top + 2.0) * LN_2, top - 1.0, top + 1.0];
    let large = [1.0 / epsilon + 1.0, 2.0 / epsilon, hardest_angle, largest / 2.0, largest, f64::INFINITY, f64::NAN];
    [&small[..], &moderate, &limits, &large].concat().into_iter().flat_map(|value| [value, -value]).collect()
}

fn random<T: Real>(rng: &mut Rng, edges: &[f64]) -> f64 {
    let (unit, integer) = (rng.f64(), f64::from(rng.u32(..) >> rng.u32(..32)));
    let value = match rng.u8(..13) {
        0 | 1 => T::with_bits(rng.u64(..)).into(),
        2 => {
            T::with_bits(T::rounded(edges[rng.usize(..edges.len())]).bits().wrapping_add_signed(rng.i64(-3..4))).into()
        }
        3 => 1.0 + libm::ldexp(unit - 0.5, -rng.i32(0..T::PRECISION)),
        4 => libm::ldexp(1.0 + unit, rng.i32(-T::PRECISION - 10..T::PRECISION + 10)),
        5 => libm::ldexp(T::smallest_normal() * (1.0 + unit), rng.i32(-T::PRECISION..T::PRECISION)),
        6 => integer * FRAC_PI_2,
        7 => integer / 4.0,
        8 => unit * f64::from(T::MAX_EXPONENT) * 1.1,
        9 => unit * 40.0,
        10 => unit * 4.0,
        _ => unit,
    };
    // Signalling NaNs are left out: OpenCL doesn't define what they do.
    let quiet = if value.is_nan() { f64::NAN } else { value };
    if rng.u8(..3) == 0 { -quiet } else { quiet }
}

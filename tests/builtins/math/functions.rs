//! Every math function, with the specification's limit and an independent reference: the correctly rounded
//! functions of pxfm, and libm's for the exact ones.

use std::f64::consts::PI;

use super::judge::Function;
use super::judge::Limit::{Absolute, Exact, FloatUlp, Ulp};
use super::real::{Operands, Real};

/// Each row is `"call", limit, |operands| reference;`.
macro_rules! table {
    ($($call:literal, $limit:expr, |$($operand:ident),*| $reference:expr;)*) => {
        &[$(Function { call: $call, limit: $limit, reference: |Operands { $($operand,)* .. }| $reference }),*]
    };
}
pub(super) use table;

pub const ARITHMETIC: &[Function] = table! {
    "x + 0", Exact, |x| x + 0.0;
    "0 - x", Exact, |x| 0.0 - x;
    "x * 0", Exact, |x| x * 0.0;
    "x * 0 + 1", Exact, |x| x * 0.0 + 1.0;
    "0 / x", Exact, |x| 0.0 / x;
    "x / y", FloatUlp(2.5), |x, y| x / y;
    "x / 3", FloatUlp(2.5), |x| x / 3.0;
    "sqrt(x)", FloatUlp(3.0), |x| x.sqrt();
    "rsqrt(x)", Ulp(2.0), |x| pxfm::f_rsqrt(x);
    "cbrt(x)", Ulp(2.0), |x| pxfm::f_cbrt(x);
    "hypot(x, y)", Ulp(4.0), |x, y| pxfm::f_hypot(x, y);
    "fma(x, y, z)", Exact, |x, y, z, single| fused(x, y, z, single);
    "mad(x, y, z)", Absolute(product_rounding), |x, y, z, single| fused(x, y, z, single);
    "fmod(x, y)", Exact, |x, y| libm::fmod(x, y);
    "remainder(x, y)", Exact, |x, y| libm::remainder(x, y);
    "remquo(x, y, int_out)", Exact, |x, y| libm::remainder(x, y);
    "to_real((remquo(x, y, int_out), *int_out))", Exact, |x, y| f64::from(libm::remquo(x, y).1 % 128);
};

pub const PARTS: &[Function] = table! {
    "fabs(x)", Exact, |x| x.abs();
    "copysign(x, y)", Exact, |x, y| x.copysign(y);
    "fmin(x, y)", Absolute(either_zero), |x, y| x.min(y);
    "fmax(x, y)", Absolute(either_zero), |x, y| x.max(y);
    "fmin(x, 2)", Absolute(either_zero), |x| x.min(2.0);
    "fmax(x, 2)", Exact, |x| x.max(2.0);
    "minmag(x, y)", Absolute(either_zero), |x, y| by_magnitude(x, y, f64::min);
    "maxmag(x, y)", Absolute(either_zero), |x, y| by_magnitude(x, y, f64::max);
    "fdim(x, y)", Exact, |x, y| libm::fdim(x, y);
    "floor(x)", Exact, |x| x.floor();
    "ceil(x)", Exact, |x| x.ceil();
    "trunc(x)", Exact, |x| x.trunc();
    "rint(x)", Exact, |x| x.round_ties_even();
    "round(x)", Exact, |x| x.round();
    "fract(x, real_out)", Exact, |x, single| fract(x, single);
    "(fract(x, real_out), *real_out)", Exact, |x| x.floor();
    "modf(x, real_out)", Exact, |x| libm::modf(x).0;
    "(modf(x, real_out), *real_out)", Exact, |x| x.trunc();
    "frexp(x, int_out)", Exact, |x| libm::frexp(x).0;
    "to_real((frexp(x, int_out), *int_out))", Exact, |x| libm::frexp(x).1.into();
    "ldexp(x, n)", Exact, |x, n| libm::ldexp(x, n);
    "ldexp(x, -5)", Exact, |x| x / 32.0;
    "to_real(ilogb(x))", Exact, |x| if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into();
    "logb(x)", Exact, |x| if x != 0.0 && x.is_finite() { libm::ilogb(x).into() } else { x.abs().log2() };
    "nan((Word)5)", Exact, | | f64::NAN;
    "nextafter(x, y)", Exact, |x, y, single| next_after(x, y, single);
};

pub const EXPONENTIALS: &[Function] = table! {
    "exp(x)", Ulp(3.0), |x| pxfm::f_exp(x);
    "exp2(x)", Ulp(3.0), |x| pxfm::f_exp2(x);
    "exp10(x)", Ulp(3.0), |x| pxfm::f_exp10(x);
    "expm1(x)", Ulp(3.0), |x| pxfm::f_expm1(x);
    "log(x)", Ulp(3.0), |x| pxfm::f_log(x);
    "log2(x)", Ulp(3.0), |x| pxfm::f_log2(x);
    "log10(x)", Ulp(3.0), |x| pxfm::f_log10(x);
    "log1p(x)", Ulp(2.0), |x| pxfm::f_log1p(x);
    "pow(x, y)", Ulp(16.0), |x, y| x.powf(y);
    "pow(x, 2)", Ulp(16.0), |x| x * x;
    "powr(x, y)", Ulp(16.0), |x, y| powr(x, y);
    "pown(x, n)", Ulp(16.0), |x, n| x.powf(n.into());
    "rootn(x, n)", Ulp(16.0), |x, n| rootn(x, n);
};

pub const ANGLES: &[Function] = table! {
    "sin(x)", Ulp(4.0), |x| pxfm::f_sin(x);
    "cos(x)", Ulp(4.0), |x| pxfm::f_cos(x);
    "sincos(x, real_out)", Ulp(4.0), |x| pxfm::f_sin(x);
    "(sincos(x, real_out), *real_out)", Ulp(4.0), |x| pxfm::f_cos(x);
    "tan(x)", Ulp(5.0), |x| pxfm::f_tan(x);
    "sinpi(x)", Ulp(4.0), |x| pxfm::f_sinpi(x);
    "cospi(x)", Ulp(4.0), |x| pxfm::f_cospi(x);
    "tanpi(x)", Ulp(6.0), |x| pxfm::f_tanpi(x);
    "asin(x)", Ulp(4.0), |x| pxfm::f_asin(x);
    "acos(x)", Ulp(4.0), |x| pxfm::f_acos(x);
    "atan(x)", Ulp(5.0), |x| pxfm::f_atan(x);
    "atan2(x, y)", Ulp(6.0), |x, y| pxfm::f_atan2(x, y);
    "asinpi(x)", Ulp(5.0), |x| pxfm::f_asinpi(x);
    "acospi(x)", Ulp(5.0), |x| pxfm::f_acospi(x);
    "atanpi(x)", Ulp(5.0), |x| pxfm::f_atanpi(x);
    "atan2pi(x, y)", Ulp(6.0), |x, y| pxfm::f_atan2pi(x, y);
};

pub const SPECIAL: &[Function] = table! {
    "sinh(x)", Ulp(4.0), |x| pxfm::f_sinh(x);
    "cosh(x)", Ulp(4.0), |x| pxfm::f_cosh(x);
    "tanh(x)", Ulp(5.0), |x| pxfm::f_tanh(x);
    "asinh(x)", Ulp(4.0), |x| pxfm::f_asinh(x);
    "acosh(x)", Ulp(4.0), |x| pxfm::f_acosh(x);
    "atanh(x)", Ulp(5.0), |x| pxfm::f_atanh(x);
    "erf(x)", Ulp(16.0), |x| pxfm::f_erf(x);
    "erfc(x)", Ulp(16.0), |x| pxfm::f_erfc(x);
    "tgamma(x)", Ulp(16.0), |x| pxfm::f_tgamma(x);
    "lgamma(x)", Absolute(log_gamma_limit), |x| libm::lgamma(x);
    "lgamma_r(x, int_out)", Absolute(log_gamma_limit), |x| libm::lgamma(x);
    "to_real((lgamma_r(x, int_out), *int_out))", Exact, |x| gamma_sign(x);
};

pub const HALF: &[Function] = table! {
    "half_divide(x, y)", Ulp(8192.0), |x, y| x / y;
    "half_recip(x)", Ulp(8192.0), |x| 1.0 / x;
    "half_sqrt(x)", Ulp(8192.0), |x| x.sqrt();
    "half_rsqrt(x)", Ulp(8192.0), |x| 1.0 / x.sqrt();
    "half_sin(x)", Ulp(8192.0), |x| x.sin();
    "half_cos(x)", Ulp(8192.0), |x| x.cos();
    "half_tan(x)", Ulp(8192.0), |x| x.tan();
    "half_exp(x)", Ulp(8192.0), |x| x.exp();
    "half_exp2(x)", Ulp(8192.0), |x| x.exp2();
    "half_exp10(x)", Ulp(8192.0), |x| 10f64.powf(x);
    "half_log(x)", Ulp(8192.0), |x| x.ln();
    "half_log2(x)", Ulp(8192.0), |x| x.log2();
    "half_log10(x)", Ulp(8192.0), |x| x.log10();
    "half_powr(x, y)", Ulp(8192.0), |x, y| powr(x, y);
};

/// The specification sets no limit, so this only checks that each is the right function.
pub const NATIVE: &[Function] = table! {
    "native_divide(x, y)", Absolute(roughly), |x, y| x / y;
    "native_recip(x)", Absolute(roughly), |x| 1.0 / x;
    "native_sqrt(x)", Absolute(roughly), |x| x.sqrt();
    "native_rsqrt(x)", Absolute(roughly), |x| 1.0 / x.sqrt();
    "native_sin(x)", Absolute(roughly), |x| x.sin();
    "native_cos(x)", Absolute(roughly), |x| x.cos();
    "native_tan(x)", Absolute(roughly), |x| x.tan();
    "native_exp(x)", Absolute(roughly), |x| x.exp();
    "native_exp2(x)", Absolute(roughly), |x| x.exp2();
    "native_exp10(x)", Absolute(roughly), |x| 10f64.powf(x);
    "native_log(x)", Absolute(roughly), |x| x.ln();
    "native_log2(x)", Absolute(roughly), |x| x.log2();
    "native_log10(x)", Absolute(roughly), |x| x.log10();
    "native_powr(x, y)", Absolute(roughly), |x, y| powr(x, y);
};

/// The functions that fast math replaces.
pub const RELAXED: &[Function] = table! {
    "x / y", Absolute(relaxed_division), |x, y| x / y;
    "sin(x)", Absolute(relaxed_sine), |x| x.sin();
    "cos(x)", Absolute(relaxed_sine), |x| x.cos();
    "sincos(x, real_out)", Absolute(relaxed_sine), |x| x.sin();
    "(sincos(x, real_out), *real_out)", Absolute(relaxed_sine), |x| x.cos();
    "sinpi(x)", Absolute(relaxed_sine), |x| (PI * x).sin();
    "cospi(x)", Absolute(relaxed_sine), |x| (PI * x).cos();
    "tan(x)", Absolute(roughly), |x| x.tan();
    "exp(x)", Absolute(relaxed_exponential), |x| x.exp();
    "exp2(x)", Absolute(relaxed_exponential), |x| x.exp2();
    "exp10(x)", Absolute(derived), |x| 10f64.powf(x);
    "cosh(x)", Absolute(derived), |x| x.cosh();
    "log(x)", Absolute(relaxed_logarithm), |x| x.ln();
    "log2(x)", Absolute(relaxed_logarithm), |x| x.log2();
    "log10(x)", Absolute(relaxed_logarithm), |x| x.log10();
    "pow(x, y)", Absolute(derived), |x, y| x.powf(y);
    "powr(x, y)", Absolute(derived), |x, y| powr(x, y);
    "pown(x, n)", Absolute(derived), |x, n| x.powf(n.into());
    "rootn(x, n)", Absolute(derived), |x, n| rootn(x, n);
};

fn is_normal_float(value: f64) -> bool {
    (2.0 * value as f32).is_normal() && (0.5 * value as f32).is_normal()
}

fn ulp(value: f64, single: bool) -> f64 {
    if single { f32::ulp(value) } else { f64::ulp(value) }
}

/// Exact, but for the sign of a zero, which the specification leaves open.
fn either_zero(_: Operands, _: f64) -> Option<f64> {
    Some(0.0)
}

fn roughly(Operands { x, y, .. }: Operands, want: f64) -> Option<f64> {
    [x, y].iter().all(|value| (0.1..1.2).contains(value)).then_some(0.004 * want.abs().max(1.0))
}

fn relaxed_division(Operands { x, y, .. }: Operands, want: f64) -> Option<f64> {
    [x, y].iter().all(|value| value.abs().log2().abs() <= 62.0).then(|| 2.5 * f32::ulp(want))
}

fn relaxed_sine(Operands { x, .. }: Operands, _: f64) -> Option<f64> {
    (x.abs() <= PI).then_some(1.0 / 2048.0)
}

fn relaxed_exponential(Operands { x, .. }: Operands, want: f64) -> Option<f64> {
    is_normal_float(want).then(|| (3.0 + (2.0 * x).abs().floor()) * f32::ulp(want))
}

fn relaxed_logarithm(Operands { x, .. }: Operands, want: f64) -> Option<f64> {
    let limit = || if (0.5..=2.0).contains(&x) { 2f64.powi(-21) } else { 3.0 * f32::ulp(want) };
    (x > 0.0 && x.is_finite()).then(limit)
}

/// A derived form has no limit of its own. It meets that of the others while the exponent is moderate.
fn derived(Operands { x, y, n, .. }: Operands, want: f64) -> Option<f64> {
    let moderate = y.abs() < 100.0 && n.unsigned_abs() < 100;
    (is_normal_float(x) && is_normal_float(y) && is_normal_float(want) && moderate).then(|| 8192.0 * f32::ulp(want))
}

/// mad may round its product.
fn product_rounding(Operands { x, y, z, single, .. }: Operands, want: f64) -> Option<f64> {
    [x * y, z, want].into_iter().all(is_normal_float).then(|| ulp(x * y, single) + 2.0 * ulp(want, single))
}

/// The specification sets no limit. Ours is relative, except around the zeros at negative arguments.
fn log_gamma_limit(Operands { x, single, .. }: Operands, want: f64) -> Option<f64> {
    let size = if x < 0.0 { want.abs().max(1.0) } else { want };
    Some(if want.is_finite() { 16.0 * ulp(size, single) } else { 0.0 })
}

pub fn fused(x: f64, y: f64, z: f64, single: bool) -> f64 {
    // A result that may be flushed stays unrounded, so that it shows.
    let double = x.mul_add(y, z);
    if single && double.abs() >= f32::smallest_normal() {
        (x as f32).mul_add(y as f32, z as f32).into()
    } else {
        double
    }
}

fn by_magnitude(x: f64, y: f64, choose: fn(f64, f64) -> f64) -> f64 {
    match choose(x.abs(), y.abs()) {
        _ if x.abs() == y.abs() => choose(x, y),
        chosen if chosen == x.abs() => x,
        _ => y,
    }
}

fn fract(x: f64, single: bool) -> f64 {
    match x {
        _ if x.is_nan() => x,
        _ if x == 0.0 || x.is_infinite() => 0f64.copysign(x),
        _ => (x - x.floor()).min(1.0 - ulp(0.5, single)),
    }
}

fn next_after(x: f64, y: f64, single: bool) -> f64 {
    if single { libm::nextafterf(x as f32, y as f32).into() } else { libm::nextafter(x, y) }
}

fn powr(x: f64, y: f64) -> f64 {
    let undefined = x < 0.0 || (x.ln() * y).is_nan();
    if undefined { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    // The second factor makes up for the rounding of 1 / n.
    let inverse = 1.0 / f64::from(n);
    let root = x.abs().powf(inverse) * x.abs().powf(inverse.mul_add(-f64::from(n), 1.0) * inverse);
    let root = if x == 0.0 || x.is_infinite() { x.abs().powf(inverse) } else { root };
    if n % 2 == 0 { root } else { root.copysign(x) }
}

fn gamma_sign(x: f64) -> f64 {
    if x <= 0.0 && x.floor() == x { 0.0 } else { libm::lgamma_r(x).1.into() }
}

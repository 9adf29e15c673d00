//! Arithmetic and the math functions on halves, against the host's doubles. Functions of one operand get every half.

use crate::helpers::lanes::{Answer, Call, Runner};
use crate::helpers::values::{HALF, Kind, Type, Value, rows};

const INT: Type = Type { kind: Kind::Signed, bits: 32 };

/// The specification's limit in ULP, or 0 for a correctly rounded result; and the true result of `a`, `b` and `c`.
type Function = (&'static str, f64, fn(f64, f64, f64) -> f64);

macro_rules! table {
    ($($call:literal, $ulps:literal, |$($operand:ident),*| $reference:expr;)*) => {
        &[$(($call, $ulps as f64, |a, b, c| {
            let [$($operand,)* ..] = [a, b, c];
            $reference
        })),*]
    };
}

const OF_ONE: &[Function] = table! {
    "-a", 0, |a| -a;
    "a * 0", 0, |a| a * 0.0;
    "0 - a", 0, |a| 0.0 - a;
    "1 / a", 1, |a| 1.0 / a;
    "sqrt(a)", 1, |a| a.sqrt();
    "rsqrt(a)", 1, |a| 1.0 / a.sqrt();
    "cbrt(a)", 2, |a| a.cbrt();
    "fabs(a)", 0, |a| a.abs();
    "floor(a)", 0, |a| a.floor();
    "ceil(a)", 0, |a| a.ceil();
    "trunc(a)", 0, |a| a.trunc();
    "rint(a)", 0, |a| a.round_ties_even();
    "round(a)", 0, |a| a.round();
    "logb(a)", 0, |a| a.abs().log2().floor();
    "ldexp(a, -7)", 0, |a| a / 128.0;
    "pown(a, (int#)3)", 4, |a| a * a * a;
    "rootn(a, (int#)3)", 4, |a| a.cbrt();
    "nan(as_ushort#(a))", 0, | | f64::NAN;
    "exp(a)", 2, |a| a.exp();
    "exp2(a)", 2, |a| a.exp2();
    "exp10(a)", 2, |a| pxfm::f_exp10(a);
    "expm1(a)", 2, |a| a.exp_m1();
    "log(a)", 2, |a| a.ln();
    "log2(a)", 2, |a| a.log2();
    "log10(a)", 2, |a| a.log10();
    "log1p(a)", 2, |a| a.ln_1p();
    "sin(a)", 2, |a| a.sin();
    "cos(a)", 2, |a| a.cos();
    "tan(a)", 2, |a| a.tan();
    "sinpi(a)", 2, |a| pxfm::f_sinpi(a);
    "cospi(a)", 2, |a| pxfm::f_cospi(a);
    "tanpi(a)", 2, |a| pxfm::f_tanpi(a);
    "asin(a)", 2, |a| a.asin();
    "acos(a)", 2, |a| a.acos();
    "atan(a)", 2, |a| a.atan();
    "asinpi(a)", 2, |a| pxfm::f_asinpi(a);
    "acospi(a)", 2, |a| pxfm::f_acospi(a);
    "atanpi(a)", 2, |a| pxfm::f_atanpi(a);
    "sinh(a)", 2, |a| a.sinh();
    "cosh(a)", 2, |a| a.cosh();
    "tanh(a)", 2, |a| a.tanh();
    "asinh(a)", 2, |a| pxfm::f_asinh(a);
    "acosh(a)", 2, |a| pxfm::f_acosh(a);
    "atanh(a)", 2, |a| pxfm::f_atanh(a);
    "erf(a)", 4, |a| libm::erf(a);
    "erfc(a)", 4, |a| libm::erfc(a);
    "tgamma(a)", 4, |a| libm::tgamma(a);
    "lgamma(fabs(a))", 4, |a| libm::lgamma(a.abs());
    "({ half# c; sincos(a, &c); c; })", 2, |a| a.cos();
    "({ half# whole; modf(a, &whole); whole; })", 0, |a| a.trunc();
    "({ half# whole; modf(a, &whole); })", 0, |a| libm::modf(a).0;
    "({ int# power; frexp(a, &power); })", 0, |a| libm::frexp(a).0;
    "({ half# whole; fract(a, &whole); })", 0, |a| match a {
        _ if a == 0.0 || a.is_infinite() => 0f64.copysign(a),
        _ => (a - a.floor()).clamp(0.0, 1.0 - HALF.epsilon() / 2.0),
    };
};

const OF_SEVERAL: &[Function] = table! {
    "a + b", 0, |a, b| a + b;
    "a - b", 0, |a, b| a - b;
    "a * b", 0, |a, b| a * b;
    "a / b", 1, |a, b| a / b;
    "fma(a, b, c)", 0, |a, b, c| fused(a, b, c);
    "copysign(a, b)", 0, |a, b| a.copysign(b);
    "fdim(a, b)", 0, |a, b| libm::fdim(a, b);
    "fmod(a, b)", 0, |a, b| a % b;
    "remainder(a, b)", 0, |a, b| libm::remainder(a, b);
    "({ int# bits; remquo(a, b, &bits); })", 0, |a, b| libm::remainder(a, b);
    "hypot(a, b)", 2, |a, b| a.hypot(b);
    "atan2(a, b)", 2, |a, b| a.atan2(b);
    "atan2pi(a, b)", 2, |a, b| pxfm::f_atan2pi(a, b);
    "pow(a, b)", 4, |a, b| a.powf(b);
    "nextafter(a, b)", 0, |a, b| next_after(a, b);
};

/// Rounded to odd, since the exact sum can have more digits than a double.
fn fused(a: f64, b: f64, c: f64) -> f64 {
    let (sum, product) = (a * b + c, a * b);
    let error = if product.abs() > c.abs() { product - sum + c } else { c - sum + product };
    match sum.to_bits() & 1 {
        0 if error > 0.0 => sum.next_up(),
        0 if error < 0.0 => sum.next_down(),
        _ => sum,
    }
}

fn next_after(a: f64, b: f64) -> f64 {
    match HALF.nearest(a) {
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        _ if a == b => b,
        _ if a == 0.0 => (HALF.least_normal() * HALF.epsilon()).copysign(b),
        from => from.outward(if (b > a) == (a > 0.0) { 1 } else { -1 }).float(),
    }
}

fn check(runner: &Runner, rows: &[Vec<Value>], functions: &[Function]) {
    let call = |&(expression, ulps, reference): &Function| {
        Call::new(expression, HALF, move |operands| {
            let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or(0.0, |it| it.float()));
            let want = reference(a, b, c);
            if ulps == 0.0 || want == 0.0 || !want.is_finite() {
                return Answer::Float(want);
            }
            Answer::Near(want, ulps * HALF.epsilon() * want.abs().max(HALF.least_normal()).log2().floor().exp2())
        })
    };
    // lavapipe's compile time grows faster than a kernel does.
    for some in functions.chunks(4) {
        runner.check(rows, &some.iter().map(call).collect::<Vec<_>>());
    }
}

fn with_halves() -> Option<Runner> {
    support::requires("cl_khr_fp16").then(Runner::new)
}

#[test]
fn functions_of_one_operand() {
    let Some(runner) = with_halves() else { return };
    let all: Vec<_> = (0..1 << 16).map(|bits| vec![HALF.wrap(bits)]).collect();
    check(&runner, &all, OF_ONE);
    let exponent = |x: &[Value]| match x[0].float() {
        a if a.is_finite() && a != 0.0 => Answer::Int(libm::ilogb(a).into()),
        a => Answer::Int(if a == 0.0 { i32::MIN } else { i32::MAX }.into()),
    };
    runner.check(&all, &[Call::new("ilogb(a)", INT, exponent)]);
}

#[test]
fn functions_of_several_operands() {
    let Some(runner) = with_halves() else { return };
    // OpenCL doesn't define what a signalling NaN does.
    let quiet = |x: Value| if x.float().is_nan() { HALF.nearest(f64::NAN) } else { x };
    let mut rows: Vec<Vec<_>> = rows(&[HALF; 3]).into_iter().map(|row| row.into_iter().map(quiet).collect()).collect();
    // Each product is a tie, which an addend that a float would lose must break.
    let tiny = HALF.least_normal() * HALF.epsilon();
    rows.extend([tiny, -tiny].map(|c| [3.0, 683.0, c].map(|x| HALF.nearest(x)).into()));
    check(&runner, &rows, OF_SEVERAL);
}

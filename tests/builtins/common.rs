//! The common functions.

use crate::helpers::lanes::{Answer, Call, Runner};
use crate::helpers::values::{Type, Value, rows, seeded};

fn call(expression: &str, of: Type, answer: impl Fn(f64, f64, f64) -> Answer + 'static) -> Call {
    Call::new(expression, of, move |x| answer(x[0].float(), x[1].float(), x[2].float()))
}

#[test]
fn exact_functions() {
    // Which of two zeros is the greater is left open.
    let bound = |defined: bool, result| if defined { Answer::Near(result, 0.0) } else { Answer::Open };
    let min = move |a: f64, b: f64, _| bound(a.is_finite() && b.is_finite(), a.min(b));
    let max = move |a: f64, b: f64, _| bound(a.is_finite() && b.is_finite(), a.max(b));
    let clamp = move |a: f64, low: f64, high: f64| bound(low <= high, a.max(low).min(high));
    let step = |edge, x, _| Answer::Float(if x < edge { 0.0 } else { 1.0 });
    let sign = |a: f64, _, _| match a {
        _ if a.is_nan() => Answer::Near(0.0, 0.0),
        0.0 => Answer::Float(a),
        _ => Answer::Float(a.signum()),
    };
    let runner = Runner::new();
    for of in runner.floats() {
        // A signalling NaN needn't be treated as a missing operand.
        let quiet = |x: Value| if x.float().is_nan() { of.nearest(f64::NAN) } else { x };
        let rows: Vec<_> = rows(&[of; 3]).into_iter().map(|row| row.into_iter().map(quiet).collect()).collect();
        let calls = [
            call("min(a, b)", of, min),
            call("min(a, b.s0)", of, min),
            call("max(a, b)", of, max),
            call("max(a, b.s0)", of, max),
            call("clamp(a, b, c)", of, clamp),
            call("clamp(a, b.s0, c.s0)", of, clamp),
            call("step(a, b)", of, step),
            call("step(a.s0, b)", of, step),
            call("sign(a)", of, sign),
        ];
        runner.check(&rows, &calls);
    }
}

#[test]
fn angles_and_blends() {
    let (runner, random) = (Runner::new(), &mut seeded());
    for of in runner.floats() {
        let mut draw = |low: f64, high: f64| of.nearest(low + (high - low) * random.f64());
        let mut rows: Vec<_> = (0..1024).map(|_| vec![draw(-1.0, 0.4), draw(0.6, 2.0), draw(0.0, 1.0)]).collect();
        rows.extend([0.0, 0.25, 0.75, 1.0].map(|c| [0.25, 0.75, c].map(|x| of.nearest(x)).into()));

        let relative = move |result: f64| Answer::Near(result, 2.0 * of.epsilon() * result.abs());
        let mix = move |a, b, c: f64| Answer::Near(a * (1.0 - c) + b * c, 8.0 * of.epsilon());
        let smoothstep = move |low: f64, high: f64, x: f64| match (x - low) / (high - low) {
            ..=0.0 => Answer::Float(0.0),
            t => Answer::Near(3.0 * t.min(1.0).powi(2) - 2.0 * t.min(1.0).powi(3), 16.0 * of.epsilon()),
        };
        let calls = [
            call("degrees(a)", of, move |a, _, _| relative(a.to_degrees())),
            call("radians(a)", of, move |a, _, _| relative(a.to_radians())),
            call("mix(a, b, c)", of, mix),
            call("mix(a, b, c.s0)", of, mix),
            call("smoothstep(a, b, c)", of, smoothstep),
            call("smoothstep(a.s0, b.s0, c)", of, smoothstep),
        ];
        runner.check(&rows, &calls);
    }
}

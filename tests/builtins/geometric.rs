//! The geometric functions, over the whole range of magnitudes. The bounds are the specification's.

use crate::helpers::lanes::{Answer, Judge, Runner, suffix};
use crate::helpers::values::{DOUBLE, FLOAT, HALF, Type, Value, seeded};

/// Checks `expression` in the vectors `a` and `b`, which take four values each of `values`.
/// `answer` gives the result's lanes, one at a time.
fn check(
    runner: &Runner,
    expression: &str,
    (width, result_width): (usize, usize),
    values: &[Value],
    answer: impl Fn(&[f64], &[f64], usize) -> Answer,
) {
    let (of, n, result_n) = (values[0].of, suffix(width), suffix(result_width));
    let body = format!(
        "{of}{n} a = *(global const {of}{n} *)(in0 + 8 * i), b = *(global const {of}{n} *)(in0 + 8 * i + 4);
         *(global {of}{result_n} *)((global {of}4 *)out + i) = {expression};"
    );
    let results = of.decode(&runner.run(&body, values.len() / 8, &[values], values.len() / 2 * of.size()));
    let judge = Judge::new(&runner.context);
    for (operands, results) in values.chunks(8).zip(results.chunks(4)) {
        for (lane, &got) in results[..result_width].iter().enumerate() {
            let answer = |operands: &[Value]| {
                let numbers: Vec<_> = operands.iter().map(|x| x.float()).collect();
                answer(&numbers[..width], &numbers[4..4 + width], lane)
            };
            assert!(
                judge.accepts(got, width, operands, answer),
                "lane {lane} of {expression} in width {width} of {operands:?} is {got:?}, not {:?}",
                answer(operands)
            );
        }
    }
}

/// Pairs of vectors whose greatest elements are near 2 to each of `exponents`. Some elements are far smaller.
fn vectors(of: Type, exponents: impl Iterator<Item = i32>) -> Vec<Value> {
    let mut random = seeded();
    let mut element = |exponent: i32| {
        let exponent = exponent - if random.u8(..4) == 0 { random.i32(..140).max(0) } else { 0 };
        let sign = if random.bool() { 1.0 } else { -1.0 };
        of.nearest(sign * (1.0 + random.f64()) * f64::from(exponent).exp2())
    };
    exponents.flat_map(|exponent| [exponent; 32]).map(&mut element).collect()
}

fn whole_range(of: Type) -> Vec<Value> {
    let mut values = vectors(of, libm::ilogb(of.wrap(1).float())..1 - libm::ilogb(of.least_normal()));
    for (first, rest) in of.extremes().into_iter().flat_map(|x| of.extremes().into_iter().map(move |y| (x, y))) {
        values.extend([first, rest, rest, first].into_iter().chain([of.nearest(0.0); 4]));
    }
    values
}

/// The vector scaled exactly so that its greatest element is near 1, and the power of two that undoes this.
fn scaled(vector: &[f64]) -> (Vec<f64>, f64) {
    let greatest = vector.iter().fold(f64::MIN_POSITIVE, |greatest, x| greatest.max(x.abs()));
    let scale = greatest.log2().floor().min(1023.0).exp2();
    (vector.iter().map(|x| x / scale).collect(), scale)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn length(vector: &[f64]) -> f64 {
    let (vector, scale) = scaled(vector);
    dot(&vector, &vector).sqrt() * scale
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    length(&a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())
}

fn normalize(vector: &[f64], lane: usize) -> f64 {
    if vector.iter().any(|x| x.is_infinite()) {
        let unit = |&x: &f64| if x.is_infinite() { x.signum() } else { 0.0 * x };
        return normalize(&vector.iter().map(unit).collect::<Vec<_>>(), lane);
    }
    let (vector, _) = scaled(vector);
    if length(&vector) == 0.0 { vector[lane] } else { vector[lane] / length(&vector) }
}

fn within(of: Type, ulps: f64, result: f64) -> Answer {
    if result == 0.0 || !result.is_finite() {
        return Answer::Float(result);
    }
    Answer::Near(result, ulps * of.epsilon() * result.abs().max(of.least_normal()).log2().floor().exp2())
}

#[test]
fn norms_neither_overflow_nor_underflow() {
    let runner = Runner::new();
    for of in runner.floats() {
        let values = whole_range(of);
        for width in 1..=4 {
            let n = width as f64;
            let [length_ulps, distance_ulps, normalize_ulps] =
                if of != DOUBLE { [2.75 + n / 2.0, 2.5 + 2.0 * n, 2.0 + n] } else { [5.5 + n, 5.5 + 2.0 * n, 4.5 + n] };
            check(&runner, "length(a)", (width, 1), &values, |a, _, _| within(of, length_ulps, length(a)));
            check(&runner, "distance(a, b)", (width, 1), &values, |a, b, _| match distance(a, b) {
                // A difference may be flushed.
                near if near < of.least_normal() / of.epsilon() => Answer::Near(near, 4.0 * of.least_normal()),
                far => within(of, distance_ulps, far),
            });
            check(&runner, "normalize(a)", (width, width), &values, |a, _, lane| {
                within(of, normalize_ulps, normalize(a, lane))
            });
        }
    }
}

#[test]
fn fast_norms() {
    let runner = Runner::new();
    let mut values = vectors(FLOAT, -20..40);
    values.iter_mut().filter(|x| x.float().abs() < 1e-12).for_each(|x| *x = FLOAT.nearest(0.0));
    values.extend([FLOAT.nearest(0.0); 8]);
    let near = |result| within(FLOAT, 8192.0, result);
    for width in 1..=4 {
        check(&runner, "fast_length(a)", (width, 1), &values, |a, _, _| near(length(a)));
        check(&runner, "fast_distance(a, b)", (width, 1), &values, |a, b, _| near(distance(a, b)));
        check(&runner, "fast_normalize(a)", (width, width), &values, |a, _, lane| near(normalize(a, lane)));
    }
}

#[test]
fn products() {
    let runner = Runner::new();
    for of in runner.floats() {
        let values = vectors(of, if of == HALF { -6..6 } else { -20..20 });
        let near = |result, roundings: usize, a: &[f64], b: &[f64]| {
            let greatest = a.iter().chain(b).fold(0.0, |greatest, x| x.abs().max(greatest));
            Answer::Near(result, greatest * greatest * roundings as f64 * of.epsilon() + of.least_normal())
        };
        for width in 1..=4 {
            check(&runner, "dot(a, b)", (width, 1), &values, |a, b, _| near(dot(a, b), 2 * width - 1, a, b));
        }
        for width in [3, 4] {
            check(&runner, "cross(a, b)", (width, width), &values, |a, b, lane| {
                let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
                if lane == 3 { Answer::Float(0.0) } else { near(a[next] * b[last] - a[last] * b[next], 3, a, b) }
            });
        }
    }
}

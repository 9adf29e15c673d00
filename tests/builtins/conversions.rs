//! `convert_*`, between all types, in each rounding mode, with and without saturation.

use crate::helpers::lanes::{Answer, Call, Runner};
use crate::helpers::rounding::{MODES, half_bits, widen};
use crate::helpers::values::{FLOAT, HALF, Kind, Type, Value, integers, rows};
use std::cmp::Ordering;

fn to_integer(x: Value, to: Type, saturated: bool, mode: &str) -> Answer {
    if x.of.kind != Kind::Float {
        return Answer::Int(if saturated { to.saturate(x.int()) } else { x.int() });
    }
    // Rust's cast saturates, and makes 0 of a NaN.
    let whole = match mode {
        "_rte" => x.float().round_ties_even(),
        "_rtp" => x.float().ceil(),
        "_rtn" => x.float().floor(),
        _ => x.float().trunc(),
    } as i128;
    let in_range = to.saturate(whole) == whole && !x.float().is_nan();
    if saturated || in_range { Answer::Int(to.saturate(whole)) } else { Answer::Open }
}

/// Starts from Rust's cast, which rounds to nearest even, and steps to a neighbour if that is on the wrong side.
fn to_float(x: Value, to: Type, mode: &str) -> Answer {
    if to == HALF {
        // An integer that a double doesn't hold is far beyond the halves.
        return Answer::Float(widen(half_bits(
            if x.of.kind == Kind::Float { x.float() } else { x.int() as f64 },
            mode,
        )));
    }
    let (nearest, side) = if x.of.kind == Kind::Float {
        let nearest = to.nearest(x.float()).float();
        (nearest, nearest.partial_cmp(&x.float()))
    } else {
        let nearest = if to == FLOAT { f64::from(x.int() as f32) } else { x.int() as f64 };
        (nearest, Some((nearest as i128).cmp(&x.int())))
    };
    let down = mode == "_rtn" || mode == "_rtz" && nearest > 0.0;
    let up = mode == "_rtp" || mode == "_rtz" && nearest < 0.0;
    let is_tiny = x.of.kind == Kind::Float && x.float().abs() < to.least_normal();
    let answer = if is_tiny { Answer::Tiny } else { Answer::Float };
    answer(match side {
        Some(Ordering::Greater) if down && to == FLOAT => (nearest as f32).next_down().into(),
        Some(Ordering::Greater) if down => nearest.next_down(),
        Some(Ordering::Less) if up && to == FLOAT => (nearest as f32).next_up().into(),
        Some(Ordering::Less) if up => nearest.next_up(),
        _ => nearest,
    })
}

fn integer_calls(to: Type, mode: &'static str) -> [Call; 2] {
    [("", false), ("_sat", true)].map(|(sat, saturated)| {
        Call::new(format!("convert_{to}#{sat}{mode}(a)"), to, move |x| to_integer(x[0], to, saturated, mode))
    })
}

/// Keeps the vector form of one call in seven. Seven shares no factor with the numbers of modes and widths, so each of
/// them gets a turn.
fn thinned(calls: impl Iterator<Item = Call>, first: usize) -> Vec<Call> {
    calls.zip(first..).map(|(call, index)| call.with_vector(index % 7 == 0)).collect()
}

#[test]
fn integer_to_integer() {
    // A mode changes nothing here, so they take turns.
    let (runner, mut modes) = (Runner::new(), MODES.into_iter().cycle());
    for (index, from) in integers().enumerate() {
        let calls = integers().zip(&mut modes).flat_map(|(to, mode)| integer_calls(to, mode));
        runner.check(&rows(&[from]), &thinned(calls, index));
    }
}

#[test]
fn float_to_integer() {
    let runner = Runner::new();
    for from in runner.floats() {
        let rows = rows(&[from]);
        for (index, to) in integers().enumerate() {
            runner.check(&rows, &thinned(MODES.into_iter().flat_map(|mode| integer_calls(to, mode)), index));
        }
    }
}

#[test]
fn any_type_to_float() {
    let runner = Runner::new();
    for (index, from) in runner.types().into_iter().enumerate() {
        let calls = runner.floats().into_iter().flat_map(|to| {
            MODES.map(|mode| Call::new(format!("convert_{to}#{mode}(a)"), to, move |x| to_float(x[0], to, mode)))
        });
        runner.check(&rows(&[from]), &thinned(calls, index));
    }
}

//! The integer functions, against 128-bit arithmetic.

use crate::helpers::lanes::{Answer, Call, Runner};
use crate::helpers::values::{Kind, Type, Value, integers, rows};

fn call(expression: &str, result: Type, answer: impl Fn(i128, i128, i128) -> i128 + 'static) -> Call {
    Call::new(expression, result, move |x| Answer::Int(answer(x[0].int(), x[1].int(), x[2].int())))
}

fn check_each_type(calls: impl Fn(Type) -> Vec<Call>) {
    let runner = Runner::new();
    integers().for_each(|of| runner.check(&rows(&[of; 3]), &calls(of)));
}

#[test]
fn sums_and_differences() {
    check_each_type(|of| {
        vec![
            call("abs(a)", of.unsigned(), |a, _, _| a.abs()),
            call("abs_diff(a, b)", of.unsigned(), |a, b, _| (a - b).abs()),
            call("add_sat(a, b)", of, move |a, b, _| of.saturate(a + b)),
            call("sub_sat(a, b)", of, move |a, b, _| of.saturate(a - b)),
            call("hadd(a, b)", of, |a, b, _| (a + b) >> 1),
            call("rhadd(a, b)", of, |a, b, _| (a + b + 1) >> 1),
        ]
    });
}

#[test]
fn bounds() {
    let clamp = |x: &[Value]| match [0, 1, 2].map(|index| x[index].int()) {
        [a, low, high] if low <= high => Answer::Int(a.clamp(low, high)),
        _ => Answer::Open,
    };
    check_each_type(|of| {
        vec![
            call("min(a, b)", of, |a, b, _| a.min(b)),
            call("max(a, b)", of, |a, b, _| a.max(b)),
            call("min(a, b.s0)", of, |a, b, _| a.min(b)),
            call("max(a, b.s0)", of, |a, b, _| a.max(b)),
            Call::new("clamp(a, b, c)", of, clamp),
            Call::new("clamp(a, b.s0, c.s0)", of, clamp),
        ]
    });
}

#[test]
fn bits() {
    check_each_type(|of| {
        let size = i128::from(of.bits);
        let unsigned = move |number: i128| number.rem_euclid(1 << size);
        let mut calls = vec![
            call("clz(a)", of, move |a, _, _| (0..size).rev().take_while(|bit| a >> bit & 1 == 0).count() as i128),
            call("ctz(a)", of, move |a, _, _| size.min(a.trailing_zeros().into())),
            call("popcount(a)", of, move |a, _, _| unsigned(a).count_ones().into()),
            call("rotate(a, b)", of, move |a, b, _| {
                let shifted = unsigned(a) << b.rem_euclid(size);
                shifted | shifted >> size
            }),
        ];
        if of.bits < 64 {
            let (expression, wide) =
                (format!("upsample(a, as_{}#(b))", of.unsigned()), Type { bits: 2 * of.bits, ..of });
            calls.push(call(&expression, wide, move |a, b, _| (a << size) + unsigned(b)));
        }
        calls
    });
}

#[test]
fn products() {
    check_each_type(|of| {
        // A product of two `ulong`s can pass 2^127, but then its low 128 bits are still right.
        let high = move |a: i128, b: i128| a.wrapping_mul(b) >> of.bits;
        let mut calls = vec![
            call("mul_hi(a, b)", of, move |a, b, _| high(a, b)),
            call("mad_hi(a, b, c)", of, move |a, b, c| high(a, b) + c),
            call("mad_sat(a, b, c)", of, move |a, b, c| of.saturate(a.saturating_mul(b).saturating_add(c))),
        ];
        if of.bits == 32 {
            calls.push(call("mul24(a >> 8, b >> 8)", of, |a, b, _| (a >> 8) * (b >> 8)));
            calls.push(call("mad24(a >> 8, b >> 8, c)", of, |a, b, c| (a >> 8) * (b >> 8) + c));
        }
        calls
    });
}

/// With constant operands the compiler works the answer out, and the device never sees the operation.
#[test]
fn constant_operands() {
    check_each_type(|of| {
        let (size, zero, lowest) = (i128::from(of.bits), format!("({of})0"), format!("({of})(1UL << {})", of.bits - 1));
        let doubled = if of.kind == Kind::Signed { of.lowest() } else { of.highest() };
        let calls = [
            call(&format!("clz({zero})"), of, move |_, _, _| size),
            call(&format!("ctz({zero})"), of, move |_, _, _| size),
            call(&format!("abs({lowest})"), of.unsigned(), move |_, _, _| 1 << (size - 1)),
            call(&format!("add_sat({lowest}, {lowest})"), of, move |_, _, _| doubled),
            call(&format!("rotate(a, ({of}){size})"), of, |a, _, _| a),
        ];
        calls.map(|call| call.with_vector(false)).into()
    });
}

//! Comparisons, tests of floats, and the functions that choose among bits and lanes.

use crate::helpers::lanes::{Answer, Call, Runner, VECTOR_WIDTHS, suffix};
use crate::helpers::values::{Kind, Type, Value, integers, rows, seeded};
use std::fmt::Write;

#[test]
fn comparisons_and_classes() {
    let runner = Runner::new();
    for of in runner.floats() {
        let test = |expression, truth: fn(f64, f64) -> bool| {
            Call::new(expression, of.signed(), move |x| Answer::Truth(truth(x[0].float(), x[1].float())))
        };
        let normal = move |x: &[Value]| Answer::Truth((of.least_normal()..f64::INFINITY).contains(&x[0].float().abs()));
        let calls = [
            test("isequal(a, b)", |a, b| a == b),
            test("isnotequal(a, b)", |a, b| a != b),
            test("isgreater(a, b)", |a, b| a > b),
            test("isgreaterequal(a, b)", |a, b| a >= b),
            test("isless(a, b)", |a, b| a < b),
            test("islessequal(a, b)", |a, b| a <= b),
            test("islessgreater(a, b)", |a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
            test("isordered(a, b)", |a, b| a.partial_cmp(&b).is_some()),
            test("isunordered(a, b)", |a, b| a.partial_cmp(&b).is_none()),
            test("isfinite(a)", |a, _| a.is_finite()),
            test("isinf(a)", |a, _| a.is_infinite()),
            test("isnan(a)", |a, _| a.is_nan()),
            Call::new("isnormal(a)", of.signed(), normal),
            Call::new("signbit(a)", of.signed(), |x| Answer::Truth(x[0].top_bit())),
        ];
        runner.check(&rows(&[of; 2]), &calls);
    }
}

#[test]
fn select_and_bitselect() {
    let runner = Runner::new();
    for of in runner.types() {
        let choose = |x: &[Value], second: bool| Answer::Int(x[usize::from(second)].bits.into());
        let mut calls = vec![Call::new("bitselect(a, b, c)", of, |x| {
            Answer::Int((x[0].bits & !x[2].bits | x[1].bits & x[2].bits).into())
        })];
        for mask in [of.signed(), of.unsigned()] {
            let expression = format!("select(a, b, as_{mask}#(c))");
            calls.push(Call::new(&expression, of, move |x| choose(x, x[2].bits != 0)).with_vector(false));
            calls.push(Call::new(&expression, of, move |x| choose(x, x[2].top_bit())).with_scalar(false));
        }
        runner.check(&rows(&[of; 3]), &calls);
    }
}

#[test]
fn any_and_all() {
    let (runner, random) = (Runner::new(), &mut seeded());
    let widths: Vec<_> = [1].into_iter().chain(VECTOR_WIDTHS).collect();
    for of in integers().filter(|of| of.kind == Kind::Signed) {
        // Each vector has one lane, or none, that differs from the rest.
        let mut values = Vec::new();
        for (odd, common) in (0..=16).flat_map(|odd| [(odd, false), (odd, true)]) {
            let top = |lane| i128::from(common != (lane == odd)) << (of.bits - 1);
            values.extend((0..16).map(|lane| of.wrap(top(lane) | i128::from(of.random(random).bits >> 1))));
        }
        let mut body = format!("out += {} * i;\n", 2 * widths.len());
        for n in widths.iter().map(|&width| suffix(width)) {
            let vector = format!("*(global const {of}{n} *)(in0 + 16 * i)");
            writeln!(body, "*out++ = any({vector}); *out++ = all({vector});").unwrap();
        }
        let mut expected = Vec::new();
        for lanes in values.chunks(16).flat_map(|vector| widths.iter().map(|&width| &vector[..width])) {
            expected.extend([lanes.iter().any(|x| x.top_bit()), lanes.iter().all(|x| x.top_bit())].map(u8::from));
        }
        assert_eq!(runner.run(&body, values.len() / 16, &[&values], expected.len()), expected, "{of}");
    }
}

#[test]
fn shuffles() {
    const ITEMS: usize = 64;
    let (runner, random) = (Runner::new(), &mut seeded());
    let mut shapes = [2, 4, 8, 16].into_iter().flat_map(|from| [2, 4, 8, 16].map(|to| (from, to))).cycle();
    for (of, (from, to)) in runner.types().into_iter().flat_map(|of| [of; 2]).zip(&mut shapes) {
        let mut draw = |of: Type, count| (0..count * ITEMS).map(|_| of.random(random)).collect::<Vec<_>>();
        let (values, masks) = (draw(of, 2 * from), draw(of.unsigned(), to));
        let body = format!(
            "{of}{from} x = vload{from}(2 * i, in0), y = vload{from}(2 * i + 1, in0);
             vstore{to}(shuffle(x, vload{to}(i, in1)), 2 * i, (global {of} *)out);
             vstore{to}(shuffle2(x, y, vload{to}(i, in1)), 2 * i + 1, (global {of} *)out);"
        );
        let mut expected = Vec::new();
        for (lanes, mask) in values.chunks(2 * from).zip(masks.chunks(to)) {
            for choices in [from, 2 * from] {
                expected.extend(mask.iter().map(|index| lanes[index.bits as usize % choices]));
            }
        }
        let out = runner.run(&body, ITEMS, &[&values, &masks], expected.len() * of.size());
        assert_eq!(of.decode(&out), expected, "{of}{from} to {of}{to}");
    }
}

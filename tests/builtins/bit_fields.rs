//! cl_khr_extended_bit_ops and cl_khr_integer_dot_product.

use crate::helpers::lanes::{Answer::Int, Call, Runner};
use crate::helpers::values::{Kind, Type, Value, integers, rows};

#[test]
fn fields_are_inserted_extracted_and_reversed() {
    let runner = Runner::new();
    for of in integers().filter(|_| support::requires("cl_khr_extended_bit_ops")) {
        let reversed = move |x: &[Value]| Int((x[0].int() as u128).reverse_bits() as i128 >> (128 - of.bits));
        let mut calls = vec![Call::new("bit_reverse(a)", of, reversed)];
        for (offset, count) in [(0, of.bits), (of.bits, 0), (3, of.bits - 3), (2, 3)] {
            let mask = (1i128 << count) - 1;
            let field = move |x: &[Value]| x[0].int() >> offset & mask;
            let inserted = move |x: &[Value]| Int(x[0].int() & !(mask << offset) | (x[1].int() & mask) << offset);
            let signed = move |x: &[Value]| Int(field(x) - if field(x) > mask / 2 { mask + 1 } else { 0 });
            calls.extend([
                Call::new(format!("bitfield_insert(a, b, {offset}, {count})"), of, inserted),
                Call::new(format!("bitfield_extract_signed(a, {offset}, {count})"), of.signed(), signed),
                Call::new(format!("bitfield_extract_unsigned(a, {offset}, {count})"), of.unsigned(), move |x| {
                    Int(field(x))
                }),
            ]);
        }
        runner.check(&rows(&[of, of]), &calls);
    }
}

#[test]
fn bytes_have_dot_products() {
    let (runner, word) = (Runner::new(), Type { kind: Kind::Unsigned, bits: 32 });
    let mut calls = Vec::new();
    for signs in ["uu", "ss", "us", "su"] {
        let [left, right] = [0, 1]
            .map(|side| Type { kind: if &signs[side..=side] == "s" { Kind::Signed } else { Kind::Unsigned }, bits: 8 });
        let result = if signs == "uu" { word } else { word.signed() };
        let dot = move |x: &[Value]| {
            (0..4).map(|at| left.wrap(x[0].int() >> (8 * at)).int() * right.wrap(x[1].int() >> (8 * at)).int()).sum()
        };
        let sum = move |x: &[Value]| Int(result.saturate(result.wrap(x[2].int()).int() + dot(x)));
        calls.extend(
            [
                Call::new(format!("dot(as_{left}4(a), as_{right}4(b))"), result, move |x| Int(dot(x))),
                Call::new(format!("dot_4x8packed_{signs}_{result}(a, b)"), result, move |x| Int(dot(x))),
                Call::new(format!("dot_acc_sat_4x8packed_{signs}_{result}(a, b, c)"), result, sum),
            ]
            .map(|call| call.with_vector(false)),
        );
    }
    if support::requires("cl_khr_integer_dot_product") {
        runner.check(&rows(&[word; 3]), &calls);
    }
}

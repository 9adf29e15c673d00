//! Loads and stores of halves, against a table of every half's value.

use crate::helpers::lanes::{FILL, Runner, VECTOR_WIDTHS};
use crate::helpers::rounding::{INFINITY, MODES, half_bits, magnitude, widen};
use crate::helpers::values::{FLOAT, HALF, Kind, Type, Value, rows};

const HALF_BITS: Type = Type { kind: Kind::Unsigned, bits: 16 };

fn same(left: f64, right: f64) -> bool {
    left.to_bits() == right.to_bits() || left.is_nan() && right.is_nan()
}

/// Each form's name after `vload` or `vstore`, its width, and the halves from one vector to the next.
fn forms() -> Vec<(String, usize, usize)> {
    let mut forms = vec![("_half".to_owned(), 1, 1)];
    forms.extend(VECTOR_WIDTHS.map(|n| (format!("_half{n}"), n, n)));
    forms.extend(VECTOR_WIDTHS.map(|n| (format!("a_half{n}"), n, n.next_power_of_two())));
    forms
}

/// Where a form starts in its buffer, in halves: those that need no alignment get none.
fn skew(form: &str) -> usize {
    usize::from(!form.starts_with('a'))
}

#[test]
fn every_half_loads_exactly() {
    let runner = Runner::new();
    let halves: Vec<_> = (0..0x10000 + 32).map(|bits| HALF_BITS.wrap(bits)).collect();
    for (form, width, stride) in forms() {
        let (items, skew) = (0x10000usize.div_ceil(stride), skew(&form));
        let load = format!("vload{form}(i, (global const half *)in0 + {skew})");
        let body = match width {
            1 => format!("((global float *)out)[i] = {load};"),
            _ => format!("vstore{width}({load}, i, (global float *)out);"),
        };
        for (at, got) in FLOAT.decode(&runner.run(&body, items, &[&halves], 4 * items * width)).iter().enumerate() {
            let bits = halves[at / width * stride + at % width + skew].bits as u16;
            assert!(same(got.float(), widen(bits)), "vload{form} of {bits:#x} gave {got:?}");
        }
    }
}

/// Boundaries, and a spread of halves and of ties between two, each with its neighbours.
fn stored_values(of: Type) -> Vec<Value> {
    let mut values = rows(&[of]).concat();
    for bits in (0..INFINITY).step_by(37).chain(0..4).chain(0x3fe..0x402).chain(INFINITY - 2..INFINITY) {
        let (low, tie) = (magnitude(bits), (magnitude(bits) + magnitude(bits + 1)) / 2.0);
        for centre in [low, -low, tie, -tie].map(|x| i128::from(of.nearest(x).bits)) {
            values.extend([-1, 0, 1].map(|step| of.wrap(centre + step)));
        }
    }
    values
}

#[test]
fn stores_round_as_asked_and_touch_nothing_else() {
    let runner = Runner::new();
    let mut modes = MODES.into_iter().cycle();
    for of in runner.floats().into_iter().filter(|&of| of != HALF) {
        let values = stored_values(of);
        let scalars = MODES.map(|mode| (forms().remove(0), mode));
        for ((form, width, stride), mode) in scalars.into_iter().chain(forms().into_iter().skip(1).zip(&mut modes)) {
            let (items, skew) = (values.len() / width, skew(&form));
            let value = if width == 1 { "in0[i]".into() } else { format!("vload{width}(i, in0)") };
            let body = format!("vstore{form}{mode}({value}, i, (global half *)out + {skew});");
            let mut sources = vec![None; items * stride + 2];
            (0..items * width).for_each(|at| sources[at / width * stride + at % width + skew] = Some(values[at]));

            let out = runner.run(&body, items, &[&values], 2 * sources.len());
            for (got, source) in HALF_BITS.decode(&out).iter().map(|x| x.bits as u16).zip(sources) {
                let Some(x) = source else {
                    assert_eq!(got.to_le_bytes(), [FILL; 2], "vstore{form}{mode} wrote outside its vector");
                    continue;
                };
                let right = [x, x.flushed()].iter().any(|x| same(widen(got), widen(half_bits(x.float(), mode))));
                assert!(right, "vstore{form}{mode} of {x:?} gave {got:#x}");
            }
        }
    }
}

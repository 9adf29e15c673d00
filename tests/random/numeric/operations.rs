//! The operations whose results OpenCL C fixes to the last bit: how each is written, and what it gives.

use super::number::Value::{Integer, Real, Undefined, Unspecified};
use super::number::{Rounding, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// An operator, or a built-in and the number of its arguments. Operands and result have one type.
    Operator(&'static str),
    Builtin(&'static str, usize),
    /// Gives an `int`.
    Comparison(&'static str),
    Cast,
    Convert {
        saturates: bool,
        rounding: Rounding,
    },
    Reinterpret,
}

use Operation::{Builtin, Operator};

#[rustfmt::skip]
pub const ON_INTEGERS: &[Operation] = &[
    Operator("+"), Operator("-"), Operator("*"), Operator("/"), Operator("%"), Operator("&"), Operator("|"),
    Operator("^"), Operator("<<"), Operator(">>"), Builtin("-", 1), Builtin("~", 1), Builtin("abs", 1),
    Builtin("clz", 1), Builtin("popcount", 1), Builtin("min", 2), Builtin("max", 2), Builtin("abs_diff", 2),
    Builtin("add_sat", 2), Builtin("sub_sat", 2), Builtin("hadd", 2), Builtin("rhadd", 2), Builtin("mul_hi", 2),
    Builtin("rotate", 2),
];

#[rustfmt::skip]
pub const ON_REALS: &[Operation] = &[
    Operator("+"), Operator("-"), Operator("*"), Builtin("-", 1), Builtin("fabs", 1), Builtin("floor", 1),
    Builtin("ceil", 1), Builtin("trunc", 1), Builtin("rint", 1), Builtin("round", 1), Builtin("fmin", 2),
    Builtin("fmax", 2), Builtin("copysign", 2),
];

pub const ON_FLOATS_AND_DOUBLES: &[Operation] =
    &[Operator("/"), Builtin("sqrt", 1), Builtin("fma", 3), Builtin("fmod", 2), Builtin("fdim", 2)];

pub const COMPARISONS: &[&str] = &["<", "<=", "==", "!=", ">", ">="];

impl Operation {
    pub fn operand_count(self) -> usize {
        match self {
            Operator(_) | Self::Comparison(_) => 2,
            Builtin(_, count) => count,
            _ => 1,
        }
    }

    pub fn text(self, to: Type, operands: &[String]) -> String {
        let first = &operands[0];
        match self {
            Operator(sign) if to != to.promoted() => format!("({to})({first} {sign} {})", operands[1]),
            Operator(sign) | Self::Comparison(sign) => format!("({first} {sign} {})", operands[1]),
            Builtin(name, _) => format!("({to}){name}({})", operands.join(", ")),
            Self::Cast => format!("({to}){first}"),
            Self::Reinterpret => format!("as_{to}({first})"),
            Self::Convert { saturates, rounding } => {
                let mode = ["rte", "rtz", "rtp", "rtn"][rounding as usize];
                format!("convert_{to}{}_{mode}({first})", if saturates { "_sat" } else { "" })
            }
        }
    }

    /// `flushed` lists the types whose subnormals the device may take for zero.
    pub fn apply(self, from: Type, to: Type, operands: &[Value], flushed: &[Type]) -> Value {
        let may_overflow = from.promoted().least() < 0 && matches!(self, Operator("+" | "-" | "*") | Builtin("-", _));
        let is_flushed = |ty: Type, value: &Value| {
            // A result that rounds up to the least normal number may be flushed too.
            flushed.contains(&ty) && matches!(*value, Real(real) if real != 0.0 && real.abs() <= ty.least_normal())
        };
        if operands.contains(&Undefined) || (may_overflow && operands.contains(&Unspecified)) {
            return Undefined;
        }
        if operands.iter().any(|it| *it == Unspecified || is_flushed(from, it)) {
            return Unspecified;
        }
        let integer = |index| if let Some(&Integer(integer)) = operands.get(index) { integer } else { 0 };
        let real = |index| if let Some(&Real(real)) = operands.get(index) { real } else { 0.0 };
        let result = match self {
            Builtin("-", _) if from.is_real() => Real(-real(0)),
            Builtin("-", _) => on_integers("-", to, 0, integer(0)),
            Operator(name) | Builtin(name, _) if from.is_real() => on_reals(name, to, [0, 1, 2].map(real)),
            Operator(name) | Builtin(name, _) => on_integers(name, to, integer(0), integer(1)),
            Self::Comparison(sign) if from.is_real() => compare(sign, real(0), real(1)),
            Self::Comparison(sign) => compare(sign, integer(0), integer(1)),
            Self::Cast => {
                convert(operands[0], to, false, if to.is_real() { Rounding::ToEven } else { Rounding::ToZero })
            }
            Self::Convert { saturates, rounding } => convert(operands[0], to, saturates, rounding),
            Self::Reinterpret if real(0).is_nan() => Unspecified,
            Self::Reinterpret => match to.decode(from.encode(operands[0])) {
                // Operations may treat a signalling NaN in their own ways.
                Real(real) if real.is_nan() => Unspecified,
                other => other,
            },
        };
        if is_flushed(to, &result) { Unspecified } else { result }
    }
}

fn compare<T: PartialOrd>(sign: &str, a: T, b: T) -> Value {
    let holds = match sign {
        "<" => a < b,
        "<=" => a <= b,
        "==" => a == b,
        "!=" => a != b,
        ">" => a > b,
        _ => a >= b,
    };
    Integer(holds.into())
}

fn on_integers(name: &str, ty: Type, a: i128, b: i128) -> Value {
    let (wide, bits) = (ty.promoted(), ty.bits());
    let pattern = Type::Unsigned(bits).wrap(a);
    let exact = match name {
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" | "%" if b == 0 || !wide.holds(a / b) => return Unspecified,
        "/" => a / b,
        "%" => a % b,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "~" => !a,
        "<<" => a << b.rem_euclid(wide.bits().into()),
        ">>" => a >> b.rem_euclid(wide.bits().into()),
        "abs" => a.abs(),
        "abs_diff" => (a - b).abs(),
        "clz" => (pattern.leading_zeros() + bits - 128).into(),
        "popcount" => pattern.count_ones().into(),
        "min" => a.min(b),
        "max" => a.max(b),
        "add_sat" => ty.saturate(a + b),
        "sub_sat" => ty.saturate(a - b),
        "hadd" => (a + b) >> 1,
        "rhadd" => (a + b + 1) >> 1,
        "mul_hi" => a.wrapping_mul(b) >> bits,
        "rotate" => {
            let count = b.rem_euclid(bits.into());
            pattern << count | pattern >> (i128::from(bits) - count)
        }
        _ => panic!("{name} takes no integers"),
    };
    match name {
        "+" | "-" | "*" if wide.least() < 0 && !wide.holds(exact) => Undefined,
        "abs" | "abs_diff" if !ty.holds(exact) => Unspecified,
        _ => Integer(ty.wrap(exact)),
    }
}

/// A double has over twice the digits of a float, so rounding its result again is the same as rounding once.
fn on_reals(name: &str, ty: Type, [a, b, c]: [f64; 3]) -> Value {
    let result = match name {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "fabs" => a.abs(),
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "rint" => a.round_ties_even(),
        "round" => a.round(),
        "sqrt" => a.sqrt(),
        "fmod" => a % b,
        "fdim" => libm::fdim(a, b),
        "fmin" | "fmax" if a == b && a.to_bits() != b.to_bits() => return Unspecified,
        "fmin" => a.min(b),
        "fmax" => a.max(b),
        "copysign" if b.is_nan() => return Unspecified,
        "copysign" => a.copysign(b),
        "fma" if ty.bits() == 32 => (a as f32).mul_add(b as f32, c as f32).into(),
        "fma" => a.mul_add(b, c),
        _ => panic!("{name} takes no reals"),
    };
    Real(ty.round(result, Rounding::ToEven))
}

fn convert(value: Value, to: Type, saturates: bool, rounding: Rounding) -> Value {
    match value {
        Integer(integer) if to.is_real() => Real(to.round_scaled(integer, 0, rounding)),
        Integer(integer) => Integer(if saturates { to.saturate(integer) } else { to.wrap(integer) }),
        Real(real) if to.is_real() => Real(to.round(real, rounding)),
        Real(real) => {
            let whole = [f64::round_ties_even, f64::trunc, f64::ceil, f64::floor][rounding as usize](real) as i128;
            if saturates || (to.holds(whole) && !real.is_nan()) { Integer(to.saturate(whole)) } else { Unspecified }
        }
        other => other,
    }
}

//! OpenCL C's scalar types and their values, worked out exactly.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Signed(u32),
    Unsigned(u32),
    Real(u32),
}

use Type::{Real, Signed, Unsigned};

pub const INT: Type = Signed(32);
pub const UINT: Type = Unsigned(32);
pub const TYPES: [Type; 11] = [
    Signed(8),
    Unsigned(8),
    Signed(16),
    Unsigned(16),
    INT,
    UINT,
    Signed(64),
    Unsigned(64),
    Real(16),
    Real(32),
    Real(64),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Integer(i128),
    /// A double holds every half and float exactly.
    Real(f64),
    /// The device may give any value, such as for a quotient by zero.
    Unspecified,
    /// The program may do anything, such as after a signed overflow. No statement that stores this is kept.
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    ToEven,
    ToZero,
    Up,
    Down,
}

impl Type {
    pub fn bits(self) -> u32 {
        let (Signed(bits) | Unsigned(bits) | Real(bits)) = self;
        bits
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    pub fn is_real(self) -> bool {
        matches!(self, Real(_))
    }

    /// The type in which C computes on this one.
    pub fn promoted(self) -> Self {
        if !self.is_real() && self.bits() < 32 { INT } else { self }
    }

    pub fn doubled(self) -> Self {
        match self {
            Signed(bits) => Signed(2 * bits),
            Unsigned(bits) => Unsigned(2 * bits),
            Real(bits) => Real(2 * bits),
        }
    }

    pub fn least(self) -> i128 {
        if let Signed(bits) = self { -1 << (bits - 1) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        self.least() + (1 << self.bits()) - 1
    }

    pub fn holds(self, integer: i128) -> bool {
        (self.least()..=self.greatest()).contains(&integer)
    }

    pub fn wrap(self, integer: i128) -> i128 {
        (integer.wrapping_sub(self.least()) & ((1 << self.bits()) - 1)) + self.least()
    }

    pub fn saturate(self, integer: i128) -> i128 {
        integer.clamp(self.least(), self.greatest())
    }

    /// The bits of a real's fraction, and the exponent of its least normal number.
    pub fn format(self) -> (i32, i32) {
        match self.bits() {
            16 => (10, -14),
            32 => (23, -126),
            _ => (52, -1022),
        }
    }

    pub fn least_normal(self) -> f64 {
        libm::ldexp(1.0, self.format().1)
    }

    pub fn round(self, real: f64, rounding: Rounding) -> f64 {
        if real == 0.0 || !real.is_finite() {
            return real;
        }
        let (fraction, exponent) = libm::frexp(real);
        self.round_scaled(libm::ldexp(fraction, 53) as i128, exponent - 53, rounding)
    }

    /// The real of this type that `digits * 2^exponent` rounds to.
    pub fn round_scaled(self, digits: i128, exponent: i32, rounding: Rounding) -> f64 {
        let ((fraction_bits, least_exponent), magnitude) = (self.format(), digits.unsigned_abs());
        let Some(top) = magnitude.checked_ilog2() else { return 0.0 };
        let last_place = ((top as i32 + exponent).max(least_exponent) - fraction_bits).max(exponent);
        let dropped = (last_place - exponent).min(127);
        let (kept, rest, whole) = (magnitude >> dropped, magnitude & ((1 << dropped) - 1), 1u128 << dropped);
        let is_outward = rounding == if digits < 0 { Rounding::Down } else { Rounding::Up };
        let goes_up = match rounding {
            Rounding::ToEven => 2 * rest + kept % 2 > whole,
            _ => is_outward && rest > 0,
        };
        let rounded = libm::ldexp((kept + u128::from(goes_up)) as f64, last_place);
        let greatest = libm::ldexp(2.0 - libm::ldexp(1.0, -fraction_bits), 1 - least_exponent);
        let overflow = if is_outward || rounding == Rounding::ToEven { f64::INFINITY } else { greatest };
        (if rounded > greatest { overflow } else { rounded }).copysign(digits as f64)
    }

    pub fn decode(self, bits: u64) -> Value {
        match self {
            Real(16) => Value::Real(half::f16::from_bits(bits as u16).into()),
            Real(32) => Value::Real(f32::from_bits(bits as u32).into()),
            Real(_) => Value::Real(f64::from_bits(bits)),
            _ => Value::Integer(self.wrap(bits.into())),
        }
    }

    /// The bits of a value that is specified.
    pub fn encode(self, value: Value) -> u64 {
        match (self, value) {
            (Real(16), Value::Real(real)) => half::f16::from_f64(real).to_bits().into(),
            (Real(32), Value::Real(real)) => (real as f32).to_bits().into(),
            (_, Value::Real(real)) => real.to_bits(),
            (_, Value::Integer(integer)) => Unsigned(self.bits()).wrap(integer) as u64,
            _ => panic!("{value:?} has no bits"),
        }
    }

    pub fn literal(self, value: Value) -> String {
        let text = match value {
            Value::Integer(integer) if integer == i64::MIN.into() => "LONG_MIN".into(),
            Value::Integer(integer) if INT.holds(integer) => integer.to_string(),
            Value::Integer(integer) => format!("{integer}{}", if self.least() < 0 { "L" } else { "UL" }),
            Value::Real(real) if real.is_nan() => "NAN".into(),
            Value::Real(real) if real.is_infinite() => format!("{}INFINITY", if real < 0.0 { "-" } else { "" }),
            Value::Real(real) => format!("{real:e}{}", if self.bits() < 64 { "f" } else { "" }),
            _ => panic!("{value:?} has no literal"),
        };
        format!("({self}){text}")
    }
}

impl fmt::Display for Type {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        let size = self.bytes().ilog2() as usize;
        match self {
            Real(_) => to.write_str(["half", "float", "double"][size - 1]),
            _ => write!(to, "{}{}", if self.least() < 0 { "" } else { "u" }, ["char", "short", "int", "long"][size]),
        }
    }
}

impl Value {
    pub fn is_specified(self) -> bool {
        matches!(self, Self::Integer(_) | Self::Real(_))
    }

    /// Whether a device may give `actual` for this. The sign of a zero counts, and the bits of a NaN don't.
    pub fn admits(self, actual: Self) -> bool {
        match (self, actual) {
            (Self::Real(a), Self::Real(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            _ => !self.is_specified() || self == actual,
        }
    }
}

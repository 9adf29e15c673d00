//! OpenCL C's scalar types as data, so that one test covers them all, and the values worth trying in each.

use crate::helpers::rounding::{half_bits, widen};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

pub const HALF: Type = Type { kind: Kind::Float, bits: 16 };
pub const FLOAT: Type = Type { kind: Kind::Float, bits: 32 };
pub const DOUBLE: Type = Type { kind: Kind::Float, bits: 64 };

pub fn integers() -> impl Iterator<Item = Type> {
    [8, 16, 32, 64].into_iter().flat_map(|bits| [Kind::Signed, Kind::Unsigned].map(|kind| Type { kind, bits }))
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let integer = ["char", "short", "int", "long"][self.size().ilog2() as usize];
        match self.kind {
            Kind::Signed => write!(out, "{integer}"),
            Kind::Unsigned => write!(out, "u{integer}"),
            Kind::Float => write!(out, "{}", ["half", "float", "double"][self.size().ilog2() as usize - 1]),
        }
    }
}

impl Type {
    pub fn size(self) -> usize {
        self.bits as usize / 8
    }

    pub fn signed(self) -> Self {
        Self { kind: Kind::Signed, ..self }
    }

    pub fn unsigned(self) -> Self {
        Self { kind: Kind::Unsigned, ..self }
    }

    pub fn lowest(self) -> i128 {
        if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn highest(self) -> i128 {
        self.lowest() + (1 << self.bits) - 1
    }

    pub fn saturate(self, number: i128) -> i128 {
        number.clamp(self.lowest(), self.highest())
    }

    /// The distance from 1 to the next value of a floating-point type.
    pub fn epsilon(self) -> f64 {
        self.nearest(1.0).outward(1).float() - 1.0
    }

    pub fn least_normal(self) -> f64 {
        self.wrap(1).float() / self.epsilon()
    }

    /// The value with the low bits of `number`.
    pub fn wrap(self, number: i128) -> Value {
        Value { of: self, bits: (number & ((1 << self.bits) - 1)) as u64 }
    }

    /// The nearest value of a floating-point type.
    pub fn nearest(self, number: f64) -> Value {
        let bits = match self {
            HALF => half_bits(number, "").into(),
            FLOAT => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        };
        Value { of: self, bits }
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<Value> {
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i128::from(byte));
        bytes.chunks(self.size()).map(|bytes| self.wrap(number(bytes))).collect()
    }

    /// The few values at which most functions change their ways.
    pub fn extremes(self) -> Vec<Value> {
        if self.kind == Kind::Float {
            let least = self.least_normal();
            let greatest = self.nearest(f64::INFINITY).outward(-1).float();
            let magnitudes = [0.0, least / 4.0, least, 0.5, 1.0, greatest, f64::INFINITY, f64::NAN];
            return magnitudes.iter().flat_map(|&x| [self.nearest(x), self.nearest(-x)]).collect();
        }
        let (top, root) = (1 << (self.bits - 1), 1 << (self.bits / 2));
        [0, 1, 2, -1, -2, top - 2, top - 1, top, top + 1, root - 1, root, -root].map(|x| self.wrap(x)).into()
    }

    /// Values at and beside each power of two, and beside the ties of rounding to an integer or a narrower format.
    pub fn boundaries(self) -> Vec<Value> {
        let mut centres = Vec::new();
        if self.kind == Kind::Float {
            let fractions = [0, 11, 24].map(|digits| 0.5f64.powi(digits)).map(|tie| [tie, 1.0 + tie, 1.0 + 3.0 * tie]);
            for exponent in (-152..=-124).chain(-27..=65).chain(126..=128) {
                let scale = 2f64.powi(exponent);
                let mut points = vec![scale - 0.5, scale + 0.5, scale - 1.0, 1.5 * scale];
                points.extend(fractions.iter().flat_map(|ties| ties.map(|tie| scale * tie)));
                points.extend([scale * (1.0 - 0.5f64.powi(12)), scale * (1.0 - 0.5f64.powi(25))]);
                centres.extend(points.iter().flat_map(|&x| [x, -x]).map(|x| i128::from(self.nearest(x).bits)));
            }
        } else {
            for power in (0..=self.bits).map(|exponent| 1i128 << exponent) {
                let ties = [11, 24, 53].map(|digits| power >> digits).map(|tie| [tie, 3 * tie, -tie / 2]);
                centres.extend(ties.as_flattened().iter().chain(&[0]).flat_map(|tie| [power + tie, -power - tie]));
            }
        }
        centres.sort_unstable();
        centres.dedup();
        let near = centres.iter().flat_map(|centre| [-1, 0, 1].map(|step| self.wrap(centre + step)));
        near.chain(self.extremes()).collect()
    }

    /// Any bits, or for integers as often a number of any smaller size.
    pub fn random(self, random: &mut fastrand::Rng) -> Value {
        let shift =
            if self.kind != Kind::Float && random.bool() { 64 - self.bits + random.u32(..self.bits) } else { 0 };
        self.wrap((random.i64(..) >> shift).into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value {
    pub of: Type,
    pub bits: u64,
}

impl Value {
    pub fn int(self) -> i128 {
        let number = i128::from(self.bits);
        if number > self.of.highest() { number - (1 << self.of.bits) } else { number }
    }

    pub fn float(self) -> f64 {
        match self.of {
            HALF => widen(self.bits as u16),
            FLOAT => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    /// The floating-point value that is so many steps farther from zero.
    pub fn outward(self, steps: i128) -> Self {
        self.of.wrap(i128::from(self.bits) + steps)
    }

    pub fn top_bit(self) -> bool {
        self.bits >> (self.of.bits - 1) == 1
    }

    /// A denormal becomes a zero of its sign.
    pub fn flushed(self) -> Self {
        let tiny = self.of.kind == Kind::Float && self.float().abs() < self.of.least_normal();
        if tiny { self.of.nearest(0f64.copysign(self.float())) } else { self }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.of.kind {
            Kind::Float => write!(out, "({}){:e} [{:#x}]", self.of, self.float(), self.bits),
            _ => write!(out, "({}){}", self.of, self.int()),
        }
    }
}

pub fn encode(values: &[Value]) -> Vec<u8> {
    values.iter().flat_map(|value| value.bits.to_le_bytes().into_iter().take(value.of.size())).collect()
}

/// The same sequence in every run.
pub fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(1)
}

/// Rows of one value for each of `types`: every choice among their extremes, then boundaries and random values.
pub fn rows(types: &[Type]) -> Vec<Vec<Value>> {
    let mut rows = vec![Vec::new()];
    for of in types {
        let extend = |row: &Vec<Value>| of.extremes().iter().map(|&x| [&row[..], &[x]].concat()).collect::<Vec<_>>();
        rows = rows.iter().flat_map(extend).collect();
    }
    let random = &mut seeded();
    for first in types[0].boundaries() {
        rows.push([first].into_iter().chain(types[1..].iter().map(|of| of.random(random))).collect());
    }
    rows.extend((0..1024).map(|_| types.iter().map(|of| of.random(random)).collect()));
    rows
}

//! Finds out what a device doesn't report, by running one shader on it: whether it runs long loops to their end, and
//! how exact its arithmetic is. Older lavapipe leaves a loop after 65,535 iterations, and newer flushes subnormals.
//!
//! This module makes the shader and its input, and judges its output. The survey of devices runs it.

mod shader;

use crate::error::{Result, error};
pub use shader::INVOCATIONS;

use shader::{SLOTS, SLOTS_OF_TYPE, first_slot, iteration};
use vulcl_interface::{FloatTraits, Target};

const ITERATIONS: u32 = 70_000;

type Record = [u64; SLOTS];

pub struct Findings {
    records: Vec<Record>,
}

/// The shader, which works in one group of [`INVOCATIONS`] on one bound buffer.
pub fn code(&Target { float16, float32, float64, .. }: &Target) -> Result<Vec<u32>> {
    let types = [(16, float16), (32, Some(float32)), (64, float64)];
    let types: Vec<_> = types.into_iter().filter_map(|(bits, traits)| Some((bits, traits?))).collect();
    shader::assemble(&types).map_err(|why| error!(CL_OUT_OF_RESOURCES, "the probe is malformed: {why}"))
}

/// What the buffer holds before the shader runs.
pub fn input() -> Vec<u8> {
    (0..INVOCATIONS).flat_map(record).flat_map(u64::to_le_bytes).collect()
}

fn record(invocation: usize) -> Record {
    let mut record = [0; SLOTS];
    record[0] = if invocation == 0 { ITERATIONS.into() } else { 0 };
    for bits in [16, 32, 64] {
        let held = |value: f64| if bits == 64 { value.to_bits() } else { (value as f32).to_bits().into() };
        record[first_slot(bits)..][..4].copy_from_slice(&operands(bits, invocation).map(held));
    }
    record
}

/// `a` and `b` lie between 1 and 2, and use all their digits. `c` cancels the rounded product, so that a fused
/// operation leaves the error and any other leaves 0. `tiny` is subnormal.
fn operands(bits: u32, invocation: usize) -> [f64; 4] {
    let [a, b] = [2, 3].map(|prime| rounded(bits, 1.0 + (f64::from(prime) * (invocation as f64 + 0.1)).sqrt().fract()));
    let least_normal = match bits {
        16 => half::f16::MIN_POSITIVE.into(),
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    [a, b, -rounded(bits, a * b), least_normal / 4.0]
}

fn rounded(bits: u32, value: f64) -> f64 {
    match bits {
        16 => half::f16::from_f64(value).into(),
        32 => (value as f32).into(),
        _ => value,
    }
}

impl Findings {
    /// `output` is what the buffer holds after the shader has run.
    pub fn new(output: &[u8]) -> Self {
        let slots: Vec<_> = output.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Self { records: slots.as_chunks().0.to_vec() }
    }

    /// Whether the buffer is as it was. A driver that only compiles, as Mesa's does with no GPU under it, leaves it so.
    pub fn shows_nothing(&self) -> bool {
        self.records.iter().copied().eq((0..INVOCATIONS).map(record))
    }

    pub fn runs_long_loops(&self) -> bool {
        self.records[0][0] == u64::from((0..ITERATIONS).fold(1, iteration))
    }

    /// Withdraws each claim about the device's arithmetic that a result has disproved.
    pub fn confirm(&self, target: &mut Target) {
        let types = [(16, target.float16.as_mut()), (32, Some(&mut target.float32)), (64, target.float64.as_mut())];
        for (bits, traits) in types.into_iter().filter_map(|(bits, traits)| Some((bits, traits?))) {
            self.records.iter().enumerate().for_each(|(invocation, record)| judge(bits, invocation, record, traits));
        }
    }
}

fn judge(bits: u32, invocation: usize, record: &Record, traits: &mut FloatTraits) {
    let [a, b, c, tiny] = operands(bits, invocation);
    let value = |held: u64| if bits == 64 { f64::from_bits(held) } else { f32::from_bits(held as u32).into() };
    let [sum, quotient, root, product, power]: [f64; SLOTS_OF_TYPE] =
        std::array::from_fn(|slot| value(record[first_slot(bits) + slot]));
    traits.fused_fma &= sum == rounded(bits, a.mul_add(b, c));
    traits.exact_division &= quotient == rounded(bits, a / b);
    traits.exact_sqrt &= root == rounded(bits, a.sqrt());
    traits.keeps_denormals &= traits.can_preserve_denormals || product == rounded(bits, tiny * a);
    // Between 1 and 2, an ULP is epsilon.
    traits.close_roots &= (root - a.sqrt()).abs() <= 3.0 * f64::from(f32::EPSILON);
    // Between 2 and 4, an ULP is twice epsilon.
    traits.close_exp2 &= (power - b.exp2()).abs() <= 4.0 * f64::from(f32::EPSILON);
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXACT: FloatTraits = FloatTraits {
        can_preserve_specials: false,
        can_round_to_even: false,
        can_preserve_denormals: false,
        keeps_denormals: true,
        fused_fma: true,
        exact_division: true,
        exact_sqrt: true,
        close_roots: true,
        close_exp2: true,
        flushes_extremes: false,
    };

    fn judged(device: impl Fn([f32; 4]) -> [f32; SLOTS_OF_TYPE]) -> FloatTraits {
        let mut traits = EXACT;
        for invocation in 0..INVOCATIONS {
            let (mut record, results) = ([0; SLOTS], device(operands(32, invocation).map(|it| it as f32)));
            record[first_slot(32)..][..SLOTS_OF_TYPE].copy_from_slice(&results.map(|it| it.to_bits().into()));
            judge(32, invocation, &record, &mut traits);
        }
        traits
    }

    #[test]
    fn only_exact_arithmetic_keeps_its_claims() {
        assert_eq!(judged(|[a, b, c, tiny]| [a.mul_add(b, c), a / b, a.sqrt(), tiny * a, b.exp2()]), EXACT);
        let loose = |[a, b, c, _]: [f32; 4]| [a * b + c, a * b.recip(), a.sqrt() * 1.000001, 0.0, b.exp2() * 1.000001];
        assert_eq!(judged(loose), FloatTraits::default());
    }

    #[test]
    fn a_loop_that_is_cut_short_gives_another_answer() {
        let full = (0..ITERATIONS).fold(1, iteration);
        assert!((65_530..65_540).all(|count| (0..count).fold(1, iteration) != full));
    }
}

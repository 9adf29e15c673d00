//! What a function may return, by the specification's rules on ULPs, special values and flushing.

use super::real::{Operands, Real};

#[derive(Clone, Copy)]
pub enum Limit {
    /// Exact or correctly rounded.
    Exact,
    Ulp(f64),
    /// So many ULP for a float, and correctly rounded for a double.
    FloatUlp(f64),
    /// The absolute error allowed, given the operands and the true result. `None` leaves the operands out.
    Absolute(fn(Operands, f64) -> Option<f64>),
}

#[derive(Clone, Copy)]
pub struct Function {
    pub call: &'static str,
    pub limit: Limit,
    /// The true result, rounded to a double.
    pub reference: fn(Operands) -> f64,
}

impl Function {
    /// The largest `error` that passes. A double's reference may be half an ULP off, which comes off the limit.
    pub fn allowed<T: Real>(&self) -> f64 {
        match self.limit {
            Limit::Ulp(limit) | Limit::FloatUlp(limit) if T::BITS == 32 => limit,
            Limit::Ulp(limit) => limit - 0.5,
            Limit::Exact | Limit::FloatUlp(_) => 0.0,
            Limit::Absolute(_) => 1.0,
        }
    }

    /// In ULP, or as a share of an absolute limit; infinite for a wrong special value. With `may_flush`, it is the
    /// least over the ways in which subnormal operands and results can be flushed.
    pub fn error<T: Real>(&self, operands: Operands, got: f64, may_flush: bool) -> f64 {
        if !may_flush {
            return self.unflushed_error::<T>(operands, got);
        }
        let subnormal = |value: f64| value != 0.0 && value.abs() < T::smallest_normal();
        let ways = |value: f64| [value, 0.0, -0.0].into_iter().take(if subnormal(value) { 3 } else { 1 });
        let mut least = f64::INFINITY;
        for x in ways(operands.x) {
            for (y, z) in ways(operands.y).flat_map(|y| ways(operands.z).map(move |z| (y, z))) {
                let flushed = Operands { x, y, z, ..operands };
                let nearly_subnormal = T::smallest_normal() + self.allowed::<T>() * T::ulp(0.0);
                let vanishes = |want: f64| want != 0.0 && want.abs() < nearly_subnormal;
                if got == 0.0 && vanishes((self.reference)(flushed)) {
                    return 0.0;
                }
                least = least.min(self.unflushed_error::<T>(flushed, got));
            }
        }
        least
    }

    fn unflushed_error<T: Real>(&self, operands: Operands, got: f64) -> f64 {
        let want = (self.reference)(operands);
        let rounded: f64 = T::rounded(want).into();
        if let Limit::Absolute(limit) = self.limit {
            let Some(limit) = limit(operands, want) else { return 0.0 };
            let same = got == rounded || (got.is_nan() && want.is_nan());
            let share = (got - want).abs() / limit;
            return match () {
                _ if same => 0.0,
                _ if share.is_nan() => f64::INFINITY,
                _ => share,
            };
        }
        // Such values as cos(0) and atanpi(inf) are prescribed, with no allowance.
        let prescribed = (operands.x == 0.0 || operands.x.is_infinite()) && (4.0 * want).fract() == 0.0;
        let exact = self.allowed::<T>() == 0.0 || prescribed;
        if exact || !want.is_finite() || !got.is_finite() || (want == 0.0 && got == 0.0) {
            let same = got.to_bits() == rounded.to_bits() || (got.is_nan() && want.is_nan());
            return if same { 0.0 } else { f64::INFINITY };
        }
        (got - want).abs() / T::ulp(want)
    }
}

//! The accuracy of floats and doubles. It shows whether the device's instructions are as exact as vulcl takes them to
//! be.

use crate::doctor::session::Session;
use anyhow::{Result, ensure};
use opencl_sys::{CL_DEVICE_DOUBLE_FP_CONFIG, CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_DENORM};

pub const SOURCE: &str = include_str!("../../../../kernels/self_test/math.cl");
const ITEMS: usize = 1 << 15;

type Reference<T> = fn(T, T, T) -> T;

/// In the kernel's order: each function's name, OpenCL's bounds for floats and for doubles in ULP, and the host's
/// answer. A bound of 0 asks for the correctly rounded result.
macro_rules! functions {
    ($real:ty) => {{
        let table: [(&str, [f64; 2], Reference<$real>); 10] = [
            ("+", [0.0, 0.0], |a, b, _| a + b),
            ("*", [0.0, 0.0], |a, b, _| a * b),
            ("fma", [0.0, 0.0], |a, b, c| a.mul_add(b, c)),
            ("/", [2.5, 0.0], |a, b, _| a / b),
            ("sqrt", [3.0, 0.0], |a, _, _| a.abs().sqrt()),
            ("exp2", [3.0, 3.0], |_, b, _| b.exp2()),
            ("exp", [3.0, 3.0], |_, b, _| b.exp()),
            ("log", [3.0, 3.0], |a, _, _| a.abs().ln()),
            ("sin", [4.0, 4.0], |a, _, _| a.sin()),
            ("atan", [5.0, 5.0], |a, _, _| a.atan()),
        ];
        table
    }};
}

/// Gives each function's worst distance from the host's answer, which may itself be one ULP off.
macro_rules! measure {
    ($session:expr, $real:ty, $name:literal, $column:literal) => {{
        let mut random = fastrand::Rng::with_seed(5);
        let mut number = |most: i32| ((random.f64() - 0.5) * 2f64.powi(random.i32(-most..most))) as $real;
        let mut operands: Vec<_> = (0..ITEMS).map(|_| [number(30), number(7), number(30)]).collect();
        // Only a fused multiply-add gives the rounding error of a product.
        operands.iter_mut().step_by(2).for_each(|[a, b, c]| *c = -(*a * *b));
        let table = functions!($real);
        let input = $session.context.buffer(&operands);
        let out = $session.context.buffer(&vec![0.0 as $real; table.len() * ITEMS]);
        let program = $session.build(SOURCE, concat!("-DREAL=", $name))?;
        $session.launch(&program, "functions", ITEMS, &[&input, &out]);
        let (results, mut worst) = ($session.queue.read(&out), Vec::new());
        for ((name, bounds, reference), found) in table.into_iter().zip(results.chunks(ITEMS)) {
            let allowed = if bounds[$column] == 0.0 { 0 } else { bounds[$column] as u64 + 1 };
            let mut most = 0;
            for (&[a, b, c], &found) in operands.iter().zip(found) {
                let expected = reference(a, b, c);
                let distance =
                    if found == expected { 0 } else { u64::from(found.to_bits().abs_diff(expected.to_bits())) };
                ensure!(distance <= allowed, "{name} of {a:e}, {b:e}, {c:e} is {found:e}, not {expected:e}");
                most = distance.max(most);
            }
            worst.push(format!("{name} {most}"));
        }
        let addend = $session.context.buffer(&[-1.0 as $real]);
        $session.launch(&program, "constant_factors", 1, &[&addend]);
        let (found, expected) = ($session.queue.read(&addend)[0], -<$real>::EPSILON * <$real>::EPSILON);
        ensure!(found == expected, "fma with constant factors is {found:e}, not {expected:e}");
        format!("most ULP from the host: {}", worst.join(", "))
    }};
}

pub fn floats(session: &Session) -> Result<String> {
    let errors = measure!(session, f32, "float", 0);
    if session.number(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM != 0 {
        let (input, out) = (session.context.buffer(&[1e-40f32, 0.5, 0.0]), session.context.buffer(&[0f32; 10]));
        session.launch(&session.build(SOURCE, "-DREAL=float")?, "functions", 1, &[&input, &out]);
        let halved = session.queue.read(&out)[1];
        ensure!(halved == 1e-40 * 0.5, "the device claims denormals, and half of 1e-40 is {halved:e}");
    }
    Ok(errors)
}

pub fn has_doubles(session: &Session) -> bool {
    session.number(CL_DEVICE_DOUBLE_FP_CONFIG) != 0
}

#[allow(clippy::useless_conversion, reason = "the macro also serves floats")]
pub fn doubles(session: &Session) -> Result<String> {
    Ok(if has_doubles(session) { measure!(session, f64, "double", 1) } else { "the device has none".into() })
}

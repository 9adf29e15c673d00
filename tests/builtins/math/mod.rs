//! The math functions' accuracy. `--nocapture` prints each one's worst error, and `VULCL_TEST_MATH_BATCHES` sets how
//! many batches of operands it gets.

mod functions;
mod judge;
mod other_devices;
mod real;
mod run;

use judge::Function;
use real::{Operands, Real};
use run::{BATCH, Build, Form, SCALAR};
use support::Context;
use support::cl::{CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_DENORM, cl_device_fp_config};

const WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];
const SPACES: [&str; 3] = ["private", "local", "global"];

fn operands<T: Real>() -> Vec<Operands> {
    let batches = std::env::var("VULCL_TEST_MATH_BATCHES").map_or(40, |text| text.parse().expect("a number"));
    real::operands::<T>(usize::max(batches, 3) * BATCH)
}

/// A context, if its device has the type.
fn context_for<T: Real>() -> Option<Context> {
    (T::BITS == 32 || support::requires("cl_khr_fp64")).then(Context::new)
}

/// The half_ functions may flush subnormals on any device.
fn may_flush<T: Real>(context: &Context, function: &Function) -> bool {
    let config: cl_device_fp_config = context.device().info(CL_DEVICE_SINGLE_FP_CONFIG);
    T::BITS == 32 && (config & CL_FP_DENORM == 0 || function.call.starts_with("half_"))
}

fn check_forms<T: Real>(build: &Build, cases: &[(&Function, Form)]) {
    let Some(context) = context_for::<T>() else { return };
    let operands = operands::<T>();
    let calls: Vec<_> = cases.iter().map(|&(function, form)| (function.call, form)).collect();
    let mut failures = String::new();
    for (&(function, form), results) in cases.iter().zip(run::evaluate::<T>(&context, build, &calls, &operands)) {
        let flush = may_flush::<T>(&context, function);
        let errors = operands.iter().zip(results).map(|(&at, got)| (function.error::<T>(at, got, flush), at, got));
        let (error, worst, got) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are operands");
        let (name, call, allowed) = (T::NAME, function.call, function.allowed::<T>());
        let line = format!("{name:6} x{:<2} {call:44} worst {error:7.2} of {allowed} {}", form.width, build.options);
        println!("{line}");
        if error > allowed {
            failures += &format!("{line}\n    {worst:?} gave {got:e}, not {:e}\n", (function.reference)(worst));
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}

/// Runs each function as a scalar, and in one vector width and address space, which take turns.
fn check<T: Real>(functions: &[Function], options: &str) {
    let vector = |turn: usize| Form { width: WIDTHS[turn % WIDTHS.len()], space: SPACES[turn % SPACES.len()] };
    let both = |(turn, function)| [(function, SCALAR), (function, vector(turn + T::BITS as usize / 32))];
    let cases: Vec<_> = functions.iter().enumerate().flat_map(both).collect();
    check_forms::<T>(&Build { options: options.into(), ..Build::default() }, &cases);
}

macro_rules! families {
    ($($name:ident: $functions:ident),*) => {$(
        mod $name {
            #[test]
            fn float() {
                super::check::<f32>(super::functions::$functions, "");
            }

            #[test]
            fn double() {
                super::check::<f64>(super::functions::$functions, "");
            }
        }
    )*};
}
families!(arithmetic: ARITHMETIC, parts: PARTS, exponentials: EXPONENTIALS, angles: ANGLES, special: SPECIAL);

#[test]
fn half_precision() {
    check::<f32>(functions::HALF, "");
}

#[test]
fn native() {
    check::<f32>(functions::NATIVE, "");
}

#[test]
fn fast_math() {
    check::<f32>(functions::RELAXED, "-cl-fast-relaxed-math");
}

//! The library's paths for devices other than the one at hand. A program includes a file of the library, with the
//! device's facts and instructions redefined as the least that Vulkan promises.

use super::functions::{fused, table};
use super::judge::Function;
use super::judge::Limit::{Exact, Ulp};
use super::real::{Operands, Real};
use super::run::{Build, SCALAR, evaluate};

/// Leaves the hardware's results with a float's precision, and with an error of about an ULP of a float.
const WEAK_DEVICE: &str = "
    #pragma OPENCL FP_CONTRACT OFF
    #include <math/real.h>
    static real blur(real x) {
        return has_significand(x) ? from_bits(to_bits(x) ^ (to_bits(x) >> 1 & PICK(1, 0x3fffffff))) : x;
    }
    static real exact_fma(real a, real b, real c) { return fma(a, b, c); }
    #undef HAS_FUSED_FMA
    #undef HAS_EXACT_DIVISION
    #undef HAS_EXACT_SQRT
    #define HAS_EXACT_DIVISION false
    #define HAS_EXACT_SQRT false
    #define __vulcl_has_float64() false
    #define __vulcl_wants_correct_rounding32() true
    #define __vulcl_hardware_divide(x, y) blur(__vulcl_hardware_divide(x, y))
    #define __vulcl_hardware_rsqrt(x) blur(__vulcl_hardware_rsqrt(x))
    #define __vulcl_hardware_fma exact_fma
    #define __vulcl_divide own_divide
    #define fma own_fma
    #define sqrt own_sqrt
    #define rsqrt own_rsqrt
    #define pow own_pow
    #define tan own_tan
";

const SOFTWARE: &[Function] = table! {
    "own_divide(x, y)", Exact, |x, y| x / y;
    "own_sqrt(x)", Exact, |x| x.sqrt();
    "own_fma(x, y, z)", Exact, |x, y, z, single| fused(x, y, z, single);
    "own_rsqrt(x)", Ulp(3.0), |x| pxfm::f_rsqrt(x);
    "own_pow(x, y)", Ulp(16.0), |x, y| x.powf(y);
    "own_tan(x)", Ulp(5.0), |x| pxfm::f_tan(x);
};

fn check_weak_device<T: Real>(fused: bool) {
    let library = support::repo_root().join("kernels/builtins");
    let files = ["divide", "root", "fma", "pow", "trig"].map(|file| format!("#include <math/{file}.cl>\n")).concat();
    let preamble = format!("#define REAL_BITS {}\n{WEAK_DEVICE}\n#define HAS_FUSED_FMA {fused}\n{files}", T::BITS);
    let build = Build { options: format!("-I \"{}\"", library.display()), preamble };
    super::check_forms::<T>(&build, &SOFTWARE.iter().map(|function| (function, SCALAR)).collect::<Vec<_>>());
}

#[test]
fn without_fused_fma() {
    check_weak_device::<f32>(false);
    check_weak_device::<f64>(false);
}

#[test]
fn with_fused_fma() {
    check_weak_device::<f32>(true);
    check_weak_device::<f64>(true);
}

/// What the library can be told of each instruction below.
const FACTS: [&str; 3] = ["exact_division", "exact_sqrt", "fused_fma"];
const HARDWARE: &[Function] = table! {
    "__vulcl_hardware_divide(x, y)", Exact, |x, y| x / y;
    "__vulcl_hardware_sqrt(x)", Exact, |x| x.sqrt();
    "__vulcl_hardware_fma(x, y, z)", Exact, |x, y, z, single| fused(x, y, z, single);
};

/// Prints which instructions are exact, so that a new device's facts can be set.
fn check_facts<T: Real>() {
    let Some(context) = super::context_for::<T>() else { return };
    let header = support::repo_root().join("kernels/builtins/intrinsics.h");
    let build = Build { preamble: format!("#include {header:?}\n"), ..Build::default() };
    let operands = super::operands::<T>();
    for (fact, instruction) in FACTS.iter().zip(HARDWARE) {
        let claim = format!("__vulcl_has_{fact}{}()", T::BITS);
        let results = evaluate::<T>(&context, &build, &[(&claim, SCALAR), (instruction.call, SCALAR)], &operands);
        let claimed = results[0][0] != 0.0;
        let flush = super::may_flush::<T>(&context, instruction);
        let wrong =
            operands.iter().zip(&results[1]).filter(|&(&at, &got)| instruction.error::<T>(at, got, flush) > 0.0);
        let wrong = wrong.count();
        println!("{:6} {fact:14} claimed: {claimed:5}  inexact results: {wrong} of {}", T::NAME, operands.len());
        assert!(!claimed || wrong == 0, "{claim} is true of this device, but {wrong} results were inexact");
    }
}

#[test]
fn the_facts_about_this_device_hold() {
    check_facts::<f32>();
    check_facts::<f64>();
}

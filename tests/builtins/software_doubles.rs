//! Doubles on a device that has none, against the host's, bit for bit; and the doubles that a float kernel is spared.
//!
//! IEEE 754 leaves a NaN's sign and payload open, so any quiet NaN matches another.

use fastrand::Rng;
use std::hint::black_box;
use support::cl::*;
use support::{ChildOutput, Context, QueueExt, in_child, rerun, role};

const WITHOUT_DOUBLES: (&str, &str) = ("VULCL_DEVICE_PROFILE", "intel-gen12");
const NOTE: &str = "done in software";
const OPERANDS: usize = 1 << 19;

/// Operands as bits, and the bits of a result. `None` where C defines none.
type Reference = fn(u64, u64, u64) -> Option<u64>;

/// Each row is `"expression" => |x, y, z| the host's result;`, all three being doubles.
macro_rules! table {
    ($($expression:literal => |$x:ident $(, $other:ident)*| $result:expr;)*) => {
        &[$(($expression, |x, y, z| {
            let [$x, $($other,)* ..] = [x, y, z].map(f64::from_bits);
            $result
        })),*]
    };
}

/// Rust may take one NaN for another, so the choice is made on bits that it can't see through.
fn double(value: f64) -> Option<u64> {
    let bits = black_box(value.to_bits());
    Some(if f64::from_bits(bits).is_nan() { 0x7ff8 << 48 } else { bits })
}

fn float(value: f32) -> Option<u64> {
    let bits = black_box(value.to_bits());
    Some(if f32::from_bits(bits).is_nan() { 0x7fc0 << 16 } else { bits.into() })
}

/// The device's side of `double` and `float`, which leaves a signalling NaN as it is.
const PREAMBLE: &str = "
    #pragma OPENCL FP_CONTRACT OFF
    #define CANONICAL(bits, quiet) (((bits) & quiet) == quiet ? quiet : (bits))
    ulong d(double x) { return CANONICAL(as_ulong(x), 0x7ff8000000000000); }
    ulong f(float x) { return CANONICAL(as_uint(x), 0x7fc00000); }
";

const ARITHMETIC: &[(&str, Reference)] = table! {
    "d(x + y)" => |x, y| double(x + y);
    "d(x - y)" => |x, y| double(x - y);
    "d(x * y)" => |x, y| double(x * y);
    "d(x / y)" => |x, y| double(x / y);
    "d(z / y)" => |_x, y, z| double(z / y);
    "d(fma(x, y, z))" => |x, y, z| double(x.mul_add(y, z));
    "d(fma(z, y, x))" => |x, y, z| double(z.mul_add(y, x));
    "d(fma(x, y, -z))" => |x, y, z| double(x.mul_add(y, -z));
    "d(sqrt(x))" => |x| double(x.sqrt());
    "d(sqrt(fabs(z)))" => |_x, _y, z| double(z.abs().sqrt());
    "d(0.1 * x + 3)" => |x| double(0.1 * x + 3.0);
    "as_ulong(copysign(-x, y))" => |x, y| Some(x.copysign(y).to_bits());
    "d(floor(x))" => |x| (!x.is_nan()).then(|| x.floor().to_bits());
    "d(ceil(x))" => |x| (!x.is_nan()).then(|| x.ceil().to_bits());
    "(x < y) | (x <= y) << 1 | (x > y) << 2 | (x >= y) << 3 | (x == y) << 4 | (x != y) << 5" => |x, y| {
        Some([x < y, x <= y, x > y, x >= y, x == y, x != y]
            .into_iter()
            .zip(0..)
            .map(|(holds, place)| u64::from(holds) << place)
            .sum())
    };
    "f(x)" => |x| float(x as f32);
    "d(as_float((uint)(as_ulong(x) >> 32)))" => |x| double(f32::from_bits((x.to_bits() >> 32) as u32).into());
    "d(as_float((uint)as_ulong(x)))" => |x| double(f32::from_bits(x.to_bits() as u32).into());
    "d((int)as_ulong(x))" => |x| double((x.to_bits() as i32).into());
    "d((uint)as_ulong(x))" => |x| double((x.to_bits() as u32).into());
    "d(as_long(x) >> as_long(y))" => |x, y| double((x.to_bits() as i64 >> (y.to_bits() & 63)) as f64);
    "d(as_ulong(x) >> as_long(y))" => |x, y| double((x.to_bits() >> (y.to_bits() & 63)) as f64);
    "(int)x" => |x| (x > -2147483649.0 && x < 2147483648.0).then_some(x as i32 as u64);
    "(uint)x" => |x| (x > -1.0 && x < 4294967296.0).then_some(x as u64);
    "(long)x" => |x| (x >= i64::MIN as f64 && x < i64::MAX as f64).then_some(x as i64 as u64);
    "(ulong)x" => |x| (x > -1.0 && x < u64::MAX as f64).then_some(x as u64);
};

/// A fraction with long runs of equal bits, which make ties and carries, or else any.
fn fraction(rng: &mut Rng) -> u64 {
    let run = |rng: &mut Rng| (1u64 << rng.u32(..53)) - 1;
    let bits = match rng.u8(..5) {
        0 => run(rng) ^ run(rng),
        1 => run(rng) ^ run(rng) ^ run(rng) ^ run(rng) ^ run(rng),
        2 => rng.u64(..) << rng.u32(..53),
        _ => rng.u64(..),
    };
    bits & ((1 << 52) - 1)
}

fn with_field(rng: &mut Rng, field: i64) -> u64 {
    u64::from(rng.bool()) << 63 | (field.clamp(0, 0x7ff) as u64) << 52 | fraction(rng)
}

/// Every triple of edge values, then random ones whose results cancel, tie, overflow and underflow.
fn double_operands() -> Vec<[u64; 3]> {
    let (least, most) = (f64::MIN_POSITIVE, f64::MAX);
    let small = [0.0, 5e-324, 1.5e-323, least / 2.0, least.next_down(), least, least.next_up(), f64::EPSILON / 2.0];
    let moderate = [0.5, 1f64.next_down(), 1.0, 1f64.next_up(), 1.5, 2.0, 3.0, 2f64.powi(31), 2f64.powi(63)];
    let large = [most.sqrt(), most / 2.0, most, f64::INFINITY, f64::NAN, f64::from_bits(0x7ff << 52 | 1)];
    let edges: Vec<_> = [&small[..], &moderate, &large].concat().iter().flat_map(|&it| [it, -it]).collect();
    let triples = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y)));
    let mut all: Vec<_> = triples.flat_map(|(x, y)| edges.iter().map(move |&z| [x, y, z].map(f64::to_bits))).collect();

    let rng = &mut Rng::with_seed(64);
    while all.len() < OPERANDS {
        let anywhere = rng.i64(0..0x800);
        let of_x =
            [anywhere, anywhere, 0, 0x7ff, 1023, 1023 + 40, 1023 - 126, 1023 + 127][rng.usize(..8)] + rng.i64(-30..30);
        // Beside x, or such that the product or the quotient is at an end of the range.
        let of_y = [rng.i64(0..0x800), of_x, of_x, 1023, 1023 - of_x, 3069 - of_x, of_x + 1023, of_x - 1023];
        let of_y = of_y[rng.usize(..8)] + (rng.i64(-60..60) >> rng.u32(..6));
        let x = with_field(rng, of_x);
        let nudged = |rng: &mut Rng, bits: u64| bits.wrapping_add_signed(rng.i64(-2..3));
        let y = if rng.u8(..8) == 0 { nudged(rng, x) ^ u64::from(rng.bool()) << 63 } else { with_field(rng, of_y) };
        let (product, of_z) = (f64::from_bits(x) * f64::from_bits(y), of_x + of_y - 1023 + rng.i64(-130..130));
        let z = if rng.bool() { nudged(rng, (-product).to_bits()) } else { with_field(rng, of_z) };
        all.push([x, y, z]);
    }
    all
}

/// Gives the build log, and how many results were compared.
fn check(context: &Context, ty: &str, table: &[(&str, Reference)], operands: &[[u64; 3]]) -> (String, usize) {
    let kernel = |(number, (expression, _)): (usize, &(&str, Reference))| {
        format!(
            "kernel void k{number}(global ulong *results, global const {ty} *operands) {{
                size_t i = get_global_id(0), step = 8 / sizeof({ty});
                {ty} x = operands[3 * i * step], y = operands[(3 * i + 1) * step], z = operands[(3 * i + 2) * step];
                results[i] = {expression};
            }}\n"
        )
    };
    let program = context.build(PREAMBLE.to_owned() + &table.iter().enumerate().map(kernel).collect::<String>(), "");
    let (queue, inputs) = (context.queue(), context.buffer(operands.as_flattened()));
    let (results, mut compared) = (context.empty_buffer::<u64>(operands.len()), 0);
    for (number, (expression, reference)) in table.iter().enumerate() {
        queue.run(&program.kernel(&format!("k{number}")), operands.len(), &[&results, &inputs]);
        for (&[x, y, z], got) in operands.iter().zip(queue.read(&results)) {
            let Some(want) = reference(x, y, z) else { continue };
            assert!(got == want, "{expression} of {x:#x}, {y:#x}, {z:#x} is {got:#x}, not {want:#x}");
            compared += 1;
        }
    }
    (program.log(), compared)
}

#[test]
fn ten_million_operations_match_the_host() {
    let child = in_child(&[WITHOUT_DOUBLES], || {
        let (log, compared) = check(&Context::new(), "double", ARITHMETIC, &double_operands());
        assert!(log.contains(NOTE), "the log has no note: {log}");
        assert!(compared >= 10_000_000, "only {compared} results were compared");
    });
    child.assert_success();
}

/// As `table!`, but `x`, `y` and `z` are floats in the kernel, which the host has widened.
macro_rules! float_table {
    ($($expression:literal => |$($operand:ident),*| $result:expr;)*) => {
        &[$(($expression, |x, y, z| {
            let [$($operand,)* ..] = [x, y, z].map(|bits| f64::from(f32::from_bits(bits as u32)));
            $result
        })),*]
    };
}

/// The bits of the float that was widened. A NaN gives `None`, since widening may have changed its bits.
fn bits_of(operand: f64) -> Option<u32> {
    (!operand.is_nan()).then(|| (operand as f32).to_bits())
}

const SPARED: &[(&str, Reference)] = float_table! {
    "f(0.5 * x)" => |x| float((0.5 * x) as f32);
    "f(x * 3.0)" => |x| float((x * 3.0) as f32);
    "f(1.0 - x)" => |x| float((1.0 - x) as f32);
    "f((double)x + y)" => |x, y| float((x + y) as f32);
    "f(x / 2.0)" => |x| float((x / 2.0) as f32);
    "f(1.0 / x)" => |x| float((1.0 / x) as f32);
    "f((double)x / y)" => |x, y| float((x / y) as f32);
    "f(sqrt((double)x))" => |x| float(x.sqrt() as f32);
    "f(-fabs(x * 1.5))" => |x| float(-(x * 1.5).abs() as f32);
    "f(floor((double)x) + 0.25)" => |x| float((x.floor() + 0.25) as f32);
    "f((uchar)as_uint(x) / 255.0)" => |x| float((f64::from(bits_of(x)? as u8) / 255.0) as f32);
    "f(y > 0.0 ? x * 0.75 : 0.1)" => |x, y| float(if y > 0.0 { x * 0.75 } else { 0.1 } as f32);
    "({ _Pragma(\"OPENCL FP_CONTRACT ON\") f(x * 0.5 + 1.0); })" => |x| float((x * 0.5 + 1.0) as f32);
    "({ _Pragma(\"OPENCL FP_CONTRACT ON\") f(2.0 * x - y); })" => |x, y| float((2.0 * x - y) as f32);
    "({ _Pragma(\"OPENCL FP_CONTRACT ON\") f(0.5 * x + y); })" => |x, y| float((0.5 * x + y) as f32);
    "(x < 0.1) | (x <= 0.1) << 1 | (x == 0.1) << 2" => |x| Some(u64::from(x < 0.1) * 3);
    "(x > -0.1) | (x >= -0.1) << 1 | (x != 0.1) << 2" => |x| Some(u64::from(x > -0.1) * 3 + 4);
    "(0.7 < x) | (0.7 >= x) << 1" => |x| Some(u64::from(0.7 < x) + 2 * u64::from(0.7 >= x));
    "(x < 1e300) | (x > -1e300) << 1" => |x| Some(u64::from(x < 1e300) + 2 * u64::from(x > -1e300));
};

/// Each would give another result in floats.
const NOT_SPARED: &[(&str, Reference)] = float_table! {
    "f(0.1 * x)" => |x| float((0.1 * x) as f32);
    "f(x * 4.0 * 0.25)" => |x| float((x * 4.0 * 0.25) as f32);
    "f(x + 1.0 - y)" => |x, y| float((x + 1.0 - y) as f32);
    "f(floor(x + 0.5))" => |x| float((x + 0.5).floor() as f32);
    "f(as_int(x) * 3.0)" => |x| float((f64::from(bits_of(x)? as i32) * 3.0) as f32);
    "({ _Pragma(\"OPENCL FP_CONTRACT ON\") f(3.0 * x + y); })" => |x, y| float((3.0 * x + y) as f32);
    "f(x - 0.7 * y)" => |x, y| float((x - 0.7 * y) as f32);
    "f((x - 0.1) * y)" => |x, y| float(((x - 0.1) * y) as f32);
    "f(-0.3 * x * y - y)" => |x, y| float((-0.3 * x * y - y) as f32);
    "f((x * 0.7 - y) * (y + 0.1))" => |x, y| float(((x * 0.7 - y) * (y + 0.1)) as f32);
    "f(x / 0.3 + y)" => |x, y| float((x / 0.3 + y) as f32);
    "f(y + 1.0 / (x - 0.7))" => |x, y| float((y + 1.0 / (x - 0.7)) as f32);
    "f((0.5 * x - y) / (1.0 + 0.25 * y))" => |x, y| float(((0.5 * x - y) / (1.0 + 0.25 * y)) as f32);
    "f(as_uint(x) * 1e-9 + (short)as_int(y))" => |x, y| {
        float((f64::from(bits_of(x)?) * 1e-9 + f64::from(bits_of(y)? as i16)) as f32)
    };
    "x + 0.5 > y" => |x, y| Some((x + 0.5 > y).into());
};

/// Where subnormals may be flushed, the operands keep every result away from them.
fn float_operands(context: &Context) -> Vec<[u64; 3]> {
    let keeps_subnormals = context.device().info::<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM != 0;
    let (rng, fields) = (&mut Rng::with_seed(32), if keeps_subnormals { 0..255 } else { 80..180 });
    let mut edges = vec![0.0, 0.1, 0.7, 0.5f32.next_down(), 1.0, f32::INFINITY, f32::NAN];
    edges.extend([f32::MAX, f32::MIN_POSITIVE, 1e-45].into_iter().filter(|_| keeps_subnormals));
    let mut operand = || {
        let edge = edges[rng.usize(..edges.len())];
        let near = [edge, edge.next_up(), edge.next_down().abs()][if edge.is_normal() { rng.usize(..3) } else { 0 }];
        let field = if rng.bool() { rng.u32(fields.clone()) } else { rng.u32(120..130) };
        let any = field << 23 | (fraction(rng) >> 29) as u32;
        u64::from(u32::from(rng.bool()) << 31 | if rng.u8(..4) == 0 { near.to_bits() } else { any })
    };
    (0..1 << 15).map(|_| [operand(), operand(), 0]).collect()
}

#[test]
fn a_float_kernel_is_spared_the_doubles_that_change_nothing() {
    let context = Context::new();
    if support::requires("cl_khr_fp64") {
        let operands = float_operands(&context);
        let (log, _) = check(&context, "float", SPARED, &operands);
        assert!(!log.contains(NOTE), "{log}");
        let (log, _) = check(&context, "float", NOT_SPARED, &operands);
        assert!(role().is_none() || (0..NOT_SPARED.len()).all(|it| log.contains(&format!("'k{it}'"))), "{log}");
    }
    if role().is_none() {
        ChildOutput::of(rerun("without doubles").envs([WITHOUT_DOUBLES])).assert_success();
    }
}

#[test]
fn a_setting_turns_them_off() {
    let child = in_child(&[WITHOUT_DOUBLES, ("VULCL_SOFTWARE_DOUBLES", "0")], || {
        let context = Context::new();
        assert!(!context.device().has_extension("cl_khr_fp64"));
        assert_eq!(context.device().info::<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG), 0);
        let error = context.program("kernel void k(global double *x) { *x += 1; }").try_build("").unwrap_err();
        assert!(error.log.contains("cl_khr_fp64"), "{}", error.log);
    });
    child.assert_success();
}

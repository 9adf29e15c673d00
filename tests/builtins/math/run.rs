//! Runs expressions on the device, in any width and with pointers into any address space.

use support::{Context, QueueExt};

use super::real::{Operands, Real};

const GROUP: usize = 32;

/// Every count of operands must be a multiple of this, so that each width fills whole groups.
pub const BATCH: usize = GROUP * 48;

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub width: usize,
    /// Where `real_out` and `int_out` point.
    pub space: &'static str,
}

pub const SCALAR: Form = Form { width: 1, space: "private" };

/// How a program is built: its options, and the source that comes before its kernels.
#[derive(Clone, Default)]
pub struct Build {
    pub options: String,
    pub preamble: String,
}

/// A kernel that evaluates `expression`, which may use the fields of `Operands`, the two pointers, the types `T` and
/// `Word`, and `to_real`.
pub fn kernel_source<T: Real>(name: &str, expression: &str, Form { width, space }: Form) -> String {
    let (real, word) = (T::NAME, if T::BITS == 32 { "uint" } else { "ulong" });
    let lanes = if width == 1 { String::new() } else { width.to_string() };
    let load = |from: &str| if width == 1 { format!("{from}[i]") } else { format!("vload{width}(i, {from})") };
    let store = if width == 1 { "results[i] = result".into() } else { format!("vstore{width}(result, i, results)") };
    let pointers = match space {
        "private" => "T reals; I ints; T *real_out = &reals; I *int_out = &ints;".into(),
        "local" => format!(
            "local T reals[{GROUP}]; local I ints[{GROUP}];
            local T *real_out = reals + get_local_id(0); local I *int_out = ints + get_local_id(0);"
        ),
        _ => "global T *real_out = (global T *)spare + i; global I *int_out = (global I *)real_out;".into(),
    };
    let expression = expression.replace("to_real", &format!("convert_{real}{lanes}"));
    format!(
        "kernel void {name}(global {real} *results, global const {real} *xs, global const {real} *ys,
                           global const {real} *zs, global const int *ns, global {real} *spare) {{
            typedef {real}{lanes} T; typedef int{lanes} I; typedef {word}{lanes} Word;
            size_t i = get_global_id(0);
            T x = {}, y = {}, z = {}; I n = {};
            {pointers}
            T result = {expression};
            {store};
        }}\n",
        load("xs"),
        load("ys"),
        load("zs"),
        load("ns"),
    )
}

/// The results of each expression for all the operands.
pub fn evaluate<T: Real>(
    context: &Context,
    build: &Build,
    calls: &[(&str, Form)],
    operands: &[Operands],
) -> Vec<Vec<f64>> {
    let name = |index: usize| format!("call{index}");
    let kernels = calls.iter().enumerate().map(|(index, &(call, form))| kernel_source::<T>(&name(index), call, form));
    let program = context.build(build.preamble.clone() + &kernels.collect::<String>(), &build.options);

    let column = |pick: fn(&Operands) -> f64| {
        context.buffer(&operands.iter().map(|each| T::rounded(pick(each))).collect::<Vec<_>>())
    };
    let (xs, ys, zs) = (column(|each| each.x), column(|each| each.y), column(|each| each.z));
    let ns = context.buffer(&operands.iter().map(|each| each.n).collect::<Vec<_>>());
    let (queue, spare) = (context.queue(), context.empty_buffer::<T>(2 * operands.len()));

    let run = |(index, (_, form)): (usize, &(&str, Form))| {
        let results = context.empty_buffer::<T>(operands.len());
        let range = support::Range::new(&[operands.len() / form.width]).local(&[GROUP]);
        queue.run(&program.kernel(&name(index)), range, &[&results, &xs, &ys, &zs, &ns, &spare]);
        queue.read(&results).into_iter().map(Into::into).collect()
    };
    calls.iter().enumerate().map(run).collect()
}

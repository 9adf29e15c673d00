//! Runs built-ins that work lane by lane, and compares each lane with the host's answer.
//!
//! A built-in is written once for all widths, and compiling every form would take minutes. So each call runs as a
//! scalar and in one vector width, and the widths take turns.

use crate::helpers::values::{DOUBLE, FLOAT, HALF, Kind, Type, Value, encode, integers};
use std::cell::Cell;
use std::fmt::Write;
use support::{Argument, Context, Queue, QueueExt, cl};

/// What a program needs before it may use any of [`Runner::types`].
pub const PRAGMAS: &str = "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n";

pub const VECTOR_WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];

/// What follows a type's name for this many lanes.
pub fn suffix(width: usize) -> String {
    if width == 1 { String::new() } else { width.to_string() }
}

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    /// The low bits of this number.
    Int(i128),
    /// 0, or else 1 in a scalar and -1 in a vector.
    Truth(bool),
    /// This value with its sign, or any NaN for a NaN.
    Float(f64),
    /// A rounded value whose exact one is subnormal, and so may be flushed even if it rounds to a normal number.
    Tiny(f64),
    /// A value, and the distance allowed from it.
    Near(f64, f64),
    /// The specification doesn't say.
    Open,
}

type Reference = Box<dyn Fn(&[Value]) -> Answer>;

/// An expression in the operands `a`, `b` and `c`, in which `#` stands for the width. One that names an operand's
/// first lane, as in `b.s0`, runs only on vectors.
pub struct Call {
    expression: String,
    result: Type,
    answer: Reference,
    scalar: bool,
    vector: bool,
}

impl Call {
    pub fn new(expression: impl Into<String>, result: Type, answer: impl Fn(&[Value]) -> Answer + 'static) -> Self {
        let expression = expression.into();
        Self { scalar: !expression.contains(".s0"), vector: true, expression, result, answer: Box::new(answer) }
    }

    pub fn with_scalar(self, scalar: bool) -> Self {
        Self { scalar, ..self }
    }

    pub fn with_vector(self, vector: bool) -> Self {
        Self { vector, ..self }
    }
}

pub struct Runner {
    pub context: Context,
    pub queue: Queue,
    turn: Cell<usize>,
}

impl Runner {
    pub fn new() -> Self {
        let context = Context::new();
        Self { queue: context.queue(), context, turn: Cell::new(0) }
    }

    pub fn floats(&self) -> Vec<Type> {
        let offered = |of, extension| self.context.device().has_extension(extension).then_some(of);
        [Some(FLOAT), offered(DOUBLE, "cl_khr_fp64"), offered(HALF, "cl_khr_fp16")].into_iter().flatten().collect()
    }

    pub fn types(&self) -> Vec<Type> {
        integers().chain(self.floats()).collect()
    }

    pub fn next_width(&self) -> usize {
        VECTOR_WIDTHS[self.turn.replace(self.turn.get() + 1) % VECTOR_WIDTHS.len()]
    }

    /// Runs `body` in `items` work-items, each with its index `i`. The inputs are `in0`, `in1` and so on, and `out`
    /// is `out_bytes` bytes that start as `FILL`.
    pub fn run(&self, body: &str, items: usize, inputs: &[&[Value]], out_bytes: usize) -> Vec<u8> {
        let mut source = format!("{PRAGMAS}kernel void test(");
        for (index, values) in inputs.iter().enumerate() {
            write!(source, "global const {} *in{index}, ", values[0].of).unwrap();
        }
        write!(source, "global uchar *out) {{\nuint i = get_global_id(0);\n{body}\n}}").unwrap();
        let mut buffers: Vec<_> = inputs.iter().map(|values| self.context.buffer(&encode(values))).collect();
        buffers.push(self.context.buffer(&vec![FILL; out_bytes]));
        let arguments: Vec<_> = buffers.iter().map(|buffer| buffer as &dyn Argument).collect();
        self.queue.run(&self.context.build(&source, "-cl-std=CL3.0").kernel("test"), items, &arguments);
        self.queue.read(&buffers[inputs.len()])
    }

    /// Checks each of `calls` on each of `rows`, which hold the operands.
    pub fn check(&self, rows: &[Vec<Value>], calls: &[Call]) {
        let count = rows.len().next_multiple_of(64);
        let column = |index: usize| rows.iter().cycle().take(count).map(|row| row[index]).collect();
        let columns: Vec<Vec<Value>> = (0..rows[0].len()).map(column).collect();

        let mut forms: Vec<_> = calls.iter().filter(|call| call.scalar).map(|call| (1, call)).collect();
        forms.extend(calls.iter().filter(|call| call.vector).map(|call| (self.next_width(), call)));
        forms.sort_by_key(|&(width, _)| width);

        let (mut body, slot, mut start) = (String::new(), count * size_of::<u64>(), 0);
        for group in forms.chunk_by(|left, right| left.0 == right.0) {
            let (n, stride) = (suffix(group[0].0), group[0].0.next_power_of_two());
            writeln!(body, "if (i < {}) {{", count / stride).unwrap();
            for (index, (name, values)) in OPERANDS.iter().zip(&columns).enumerate() {
                writeln!(body, "{0}{n} {name} = ((global const {0}{n} *)in{index})[i];", values[0].of).unwrap();
            }
            for (_, Call { expression, result, .. }) in group {
                let expression = expression.replace('#', &n);
                writeln!(body, "((global {result}{n} *)(out + {start}))[i] = {expression};").unwrap();
                start += slot;
            }
            body += "}\n";
        }
        let inputs: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let out = self.run(&body, count, &inputs, start);

        let judge = Judge::new(&self.context);
        let faults: Vec<_> = (forms.iter().zip(out.chunks(slot)))
            .filter_map(|(&(width, call), bytes)| judge.first_fault(call, width, &columns, bytes))
            .collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

const OPERANDS: [&str; 3] = ["a", "b", "c"];
pub const FILL: u8 = 0xa5;

/// Compares results with answers, allowing for denormals that the device says it may flush.
pub struct Judge {
    flushing: Vec<Type>,
}

impl Judge {
    pub fn new(context: &Context) -> Self {
        let flushes = |query| context.device().info::<u64>(query) & cl::CL_FP_DENORM == 0;
        let types = [
            (HALF, cl::CL_DEVICE_HALF_FP_CONFIG),
            (FLOAT, cl::CL_DEVICE_SINGLE_FP_CONFIG),
            (DOUBLE, cl::CL_DEVICE_DOUBLE_FP_CONFIG),
        ];
        Self { flushing: types.into_iter().filter(|&(_, query)| flushes(query)).map(|(of, _)| of).collect() }
    }

    fn flush(&self, value: Value) -> Value {
        if self.flushing.contains(&value.of) { value.flushed() } else { value }
    }

    pub fn accepts(&self, got: Value, width: usize, operands: &[Value], answer: impl Fn(&[Value]) -> Answer) -> bool {
        let flushed = || operands.iter().map(|&value| self.flush(value)).collect::<Vec<_>>();
        self.matches(got, width, answer(operands)) || self.matches(got, width, answer(&flushed()))
    }

    fn matches(&self, got: Value, width: usize, answer: Answer) -> bool {
        match answer {
            Answer::Int(number) => got == got.of.wrap(number),
            Answer::Truth(truth) => got.int() == i128::from(truth) * if width == 1 { 1 } else { -1 },
            Answer::Float(number) if number.is_nan() => got.of.kind == Kind::Float && got.float().is_nan(),
            Answer::Float(number) => got == got.of.nearest(number) || got == self.flush(got.of.nearest(number)),
            Answer::Tiny(number) => {
                self.flushing.contains(&got.of) && got == got.of.nearest(0f64.copysign(number))
                    || self.matches(got, width, Answer::Float(number))
            }
            Answer::Near(number, distance) => {
                (got.float() - number).abs() <= distance || self.matches(got, width, Answer::Float(number))
            }
            Answer::Open => true,
        }
    }

    fn first_fault(&self, call: &Call, width: usize, columns: &[Vec<Value>], bytes: &[u8]) -> Option<String> {
        let stride = width.next_power_of_two();
        let spread = OPERANDS.map(|name| call.expression.contains(&format!("{name}.s0")));
        let results = call.result.decode(&bytes[..columns[0].len() * call.result.size()]);
        results.into_iter().enumerate().filter(|(at, _)| at % stride < width).find_map(|(at, got)| {
            let operand = |(values, spread): (&Vec<Value>, bool)| values[if spread { at - at % stride } else { at }];
            let operands: Vec<_> = columns.iter().zip(spread).map(operand).collect();
            (!self.accepts(got, width, &operands, &call.answer)).then(|| {
                let (expression, answer) = (call.expression.replace('#', &suffix(width)), (call.answer)(&operands));
                format!("{expression} in width {width} of {operands:?} gave {got:?}, not {answer:?}")
            })
        })
    }
}

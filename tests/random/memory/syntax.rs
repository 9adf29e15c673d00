//! The programs, and their text.
//!
//! Each work-item owns [`SLOTS`] words behind each pointer, and touches only those. Between two barriers it may use a
//! neighbour's instead, while every other work-item does likewise. So no program races, however its buffers overlap.

use std::fmt::{self, Display, Formatter};

pub const ITEMS: usize = 128;
pub const SLOTS: usize = 48;
/// Programs write only through the first two.
pub const BUFFERS: usize = 4;
pub const VARIABLES: usize = 3;
/// The first [`COUNTS`] numbers are below [`MOST_ITERATIONS`]. The others are divisors, which are neither 0 nor -1.
pub const NUMBERS: [&str; 5] = ["n", "m", "more.count", "divisor", "more.divisor"];
pub const COUNTS: usize = 3;
pub const MOST_ITERATIONS: u32 = 20;

pub struct Program {
    pub seed: u64,
    /// A work-item's slots are a row, and not a column.
    pub has_rows: bool,
    /// The type in which indices are worked out.
    pub index_type: &'static str,
    pub group: usize,
    pub body: Vec<Statement>,
}

pub enum Statement {
    Assign(usize, Expression),
    Store(Place, Expression),
    Add(Place, Expression),
    AtomicAdd(Place, Expression),
    /// Keeps the least.
    Lower(Place, Expression),
    If(Expression, Vec<Statement>),
    /// Its counter is numbered by its depth. It also steps a pointer through the slots of a buffer.
    For {
        limit: Expression,
        step: u32,
        walked: usize,
        body: Vec<Statement>,
    },
    BreakIf(Expression),
    /// Runs between barriers, on the slots of the work-item that is so many further in the group.
    Visit(usize, Vec<Statement>),
}

pub enum Place {
    Slot(Memory, Expression),
    /// So many slots past the pointer of the loop of a depth.
    Walked(usize, u32),
}

pub enum Memory {
    Buffer(usize),
    Either(Expression, usize, usize),
    Local,
    Private,
}

pub enum Expression {
    Constant(u32),
    Variable(usize),
    Number(usize),
    Counter(usize),
    Load(Box<Place>),
    Binary(Operator, Box<[Expression; 2]>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Xor,
    And,
    Below,
    Divide(Division),
    /// Sums and products of `int`s that are known to be small.
    SmallAdd,
    SmallMultiply,
}

#[derive(Clone, Copy)]
pub struct Division {
    pub is_signed: bool,
    /// The dividend is repeated in both words of 64 bits.
    pub is_wide: bool,
    pub gives_remainder: bool,
}

impl Program {
    pub fn kernel_name(&self) -> String {
        format!("memory_{}", self.seed)
    }

    pub fn text(&self) -> String {
        let Self { index_type, group, .. } = self;
        let (at, stride) = if self.has_rows {
            (format!("me * {SLOTS} + (slot)"), "1")
        } else {
            ("(slot) * pitch + me".into(), "pitch")
        };
        format!(
            "#undef AT\n#undef STRIDE\n#define AT(slot) ({at})\n#define STRIDE {stride}\n\
             kernel void {}(global uint *b0, global uint *b1, global uint *b2, global const uint *b3, global uint *out,\n\
             int n, int m, int divisor, More more, int pitch) {{\n\
             typedef {index_type} Index;\nlocal uint tile[{SLOTS}][{group}];\nuint own[{SLOTS}], v[{VARIABLES}];\n\
             Index lane = get_local_id(0), me = get_global_id(0) - get_global_offset(0);\n\
             for (int slot = 0; slot < {SLOTS}; slot++) tile[slot][lane] = own[slot] = me + slot;\n\
             for (int i = 0; i < {VARIABLES}; i++) v[i] = me * i;\n{}\
             for (int i = 0; i < {VARIABLES}; i++) out[me * {VARIABLES} + i] = v[i];\n}}\n",
            self.kernel_name(),
            Block(&self.body, 0, *group)
        )
    }
}

pub const PRELUDE: &str =
    "typedef struct { int count, divisor; } More;\n#define WIDE(x) upsample((uint)(x), (uint)(x))\n";

/// Statements, with the depth of the loops around them and the size of the group.
struct Block<'a>(&'a [Statement], usize, usize);

impl Display for Block<'_> {
    fn fmt(&self, to: &mut Formatter) -> fmt::Result {
        let &Self(statements, depth, group) = self;
        statements.iter().try_for_each(|statement| match statement {
            Statement::Assign(variable, value) => writeln!(to, "v[{variable}] = {value};"),
            Statement::Store(place, value) => writeln!(to, "{place} = {value};"),
            Statement::Add(place, value) => writeln!(to, "{place} += {value};"),
            Statement::AtomicAdd(place, value) => writeln!(to, "atomic_add(&{place}, {value});"),
            Statement::Lower(place, value) => writeln!(to, "if ((uint){value} < {place}) {place} = {value};"),
            Statement::If(condition, body) => writeln!(to, "if ({condition}) {{\n{}}}", Block(body, depth, group)),
            Statement::For { limit, step, walked, body } => writeln!(
                to,
                "{{ global uint *p{depth} = (global uint *)b{walked} + AT(0); Index limit = {limit};\n\
                 for (Index k{depth} = 0; k{depth} < limit; k{depth} += {step}, p{depth} += {step} * STRIDE) {{\n{}}} }}",
                Block(body, depth + 1, group)
            ),
            Statement::BreakIf(condition) => writeln!(to, "if ({condition}) break;"),
            Statement::Visit(distance, body) => {
                let barrier = "barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);";
                let host = format!("Index first = me - lane, next = (lane + {distance}) % {group};");
                let body = Block(body, depth, group);
                writeln!(to, "{barrier} {{ {host} {{ Index lane = next, me = first + next;\n{body}}} }} {barrier}")
            }
        })
    }
}

impl Display for Place {
    fn fmt(&self, to: &mut Formatter) -> fmt::Result {
        match self {
            Self::Slot(Memory::Buffer(buffer), slot) => write!(to, "b{buffer}[AT((Index){slot})]"),
            Self::Slot(Memory::Either(condition, yes, no), slot) => {
                write!(to, "({condition} ? b{yes} : b{no})[AT((Index){slot})]")
            }
            Self::Slot(Memory::Local, slot) => write!(to, "tile[{slot}][lane]"),
            Self::Slot(Memory::Private, slot) => write!(to, "own[{slot}]"),
            Self::Walked(depth, slots) => write!(to, "p{depth}[{slots} * STRIDE]"),
        }
    }
}

impl Display for Expression {
    fn fmt(&self, to: &mut Formatter) -> fmt::Result {
        match self {
            Self::Constant(bits) => write!(to, "({})", *bits as i32),
            Self::Variable(variable) => write!(to, "v[{variable}]"),
            Self::Number(number) => to.write_str(NUMBERS[*number]),
            Self::Counter(depth) => write!(to, "k{depth}"),
            Self::Load(place) => place.fmt(to),
            Self::Binary(operator, operands) => {
                let [a, b] = &**operands;
                let sign = match *operator {
                    Operator::Add => "+",
                    Operator::Subtract => "-",
                    Operator::Multiply => "*",
                    Operator::Xor => "^",
                    Operator::And => "&",
                    Operator::Below => "<",
                    Operator::SmallAdd => return write!(to, "((Index){a} + (Index){b})"),
                    Operator::SmallMultiply => return write!(to, "((Index){a} * (Index){b})"),
                    Operator::Divide(Division { is_signed, is_wide, gives_remainder }) => {
                        let (sign, u) = (if gives_remainder { '%' } else { '/' }, if is_signed { "" } else { "u" });
                        let (ty, widen) = if is_wide { ("long", "WIDE") } else { ("int", "") };
                        return write!(to, "((uint)(({u}{ty}){widen}({a}) {sign} ({u}{ty})(int){b}))");
                    }
                };
                write!(to, "((uint){a} {sign} (uint){b})")
            }
        }
    }
}

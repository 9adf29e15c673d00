//! A numeric program: its launch, its statements, and its text.

use super::number::{INT, TYPES, Type, Value};
use super::operations::Operation;
use std::fmt::Write;

/// The values of each type in a program's table.
pub const TABLE_LENGTH: usize = 61;

/// A loop's bound is masked with this.
pub const MOST_ITERATIONS: i128 = 7;

/// The work-items that a tile of local memory has room for where the driver chooses the group size.
const LARGEST_GROUP: usize = 1024;

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    pub launch: Launch,
    /// [`TABLE_LENGTH`] values for each of [`TYPES`].
    pub table: Vec<Value>,
    pub arguments: Vec<(Type, Value)>,
    /// Each starts as zero, and is a result.
    pub variables: Vec<Type>,
    pub body: Vec<Statement>,
    /// NVIDIA's driver optimises a kernel once more if it has a 64-bit division or root, even one that is never
    /// reached.
    pub has_unreached_division: bool,
    /// The launch is one row without an offset, and the results go to the global id itself.
    pub stores_at_id: bool,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub global: Vec<usize>,
    pub group: Option<Vec<usize>>,
    pub offset: Vec<usize>,
}

#[derive(Clone)]
pub enum Statement {
    Assign(usize, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// Counts in a variable, up to a bound.
    Loop(usize, Expression, Vec<Statement>),
    BreakIf(Expression),
    /// Through local memory, a variable takes the value that it has in the work-item that the expression picks. Where
    /// the driver chooses the groups, the value goes to another work-item and comes back.
    Exchange(usize, Expression),
}

#[derive(Clone)]
pub struct Expression {
    pub ty: Type,
    pub form: Form,
    pub operands: Vec<Expression>,
}

#[derive(Clone, Copy)]
pub enum Form {
    Constant(Value),
    Variable(usize),
    Argument(usize),
    /// A work-item function, and a dimension.
    Query(&'static str, usize),
    /// Loads from the table, at the one operand.
    Load,
    /// The first operand picks one of the others, from a private array.
    Lookup,
    /// `?:`.
    Choice,
    Operation(Operation),
}

impl Launch {
    pub fn items(&self) -> usize {
        self.global.iter().product()
    }
}

/// Where a type's values start in the table.
pub fn table_start(ty: Type) -> usize {
    TABLE_LENGTH * TYPES.iter().position(|&it| it == ty).unwrap()
}

pub const PRELUDE: &str = "\
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#define ITEM(id, size) (id(0) + size(0) * (id(1) + size(1) * id(2)))
#define FROM_OFFSET(dimension) (get_global_id(dimension) - get_global_offset(dimension))
#define GLOBAL_ITEM ITEM(FROM_OFFSET, get_global_size)
#define LOCAL_ITEM ITEM(get_local_id, get_local_size)
#define LOCAL_ITEMS (uint)(get_local_size(0) * get_local_size(1) * get_local_size(2))
#define SEND(tile, to, v, from) tile[to] = v; barrier(CLK_LOCAL_MEM_FENCE); v = tile[from]; barrier(CLK_LOCAL_MEM_FENCE)
";

impl Program {
    pub fn kernel_name(&self) -> String {
        format!("numeric_{}", self.seed)
    }

    /// Each type's values in the table, and each variable's results, start at a multiple of 8 bytes a value.
    pub fn text(&self) -> String {
        let mut text = format!("kernel void {}(global ulong *out, global const ulong *table", self.kernel_name());
        self.arguments.iter().enumerate().for_each(|(index, (ty, _))| write!(text, ", {ty} a{index}").unwrap());
        text += ") {\n";
        let (body, group) = (self.block(&self.body, 1), self.launch.group.as_ref());
        for ty in TYPES.into_iter().filter(|ty| body.contains(&format!("SEND({ty}_tile"))) {
            writeln!(text, "    local {ty} {ty}_tile[{}];", group.map_or(LARGEST_GROUP, |it| it.iter().product()))
                .unwrap();
        }
        let variables = || self.variables.iter().enumerate().filter(|(index, _)| self.is_stored(*index));
        self.variables.iter().enumerate().for_each(|(index, ty)| writeln!(text, "    {ty} v{index} = 0;").unwrap());
        text += &body;
        let item = if self.stores_at_id { "get_global_id(0)" } else { "GLOBAL_ITEM" };
        for (index, ty) in variables() {
            let start = index * self.launch.items();
            writeln!(text, "    ((global {ty} *)(out + {start}))[{item}] = v{index};").unwrap();
        }
        if self.has_unreached_division {
            text += "    if (table[0] == 0x123456789abc) out[0] = table[1] / table[2] + (ulong)sqrt(as_double(table[3]));\n";
        }
        text + "}\n"
    }

    /// Whether any statement sets a variable. The others aren't stored, which keeps a shrunk program short.
    pub fn is_stored(&self, variable: usize) -> bool {
        fn assigns(block: &[Statement], variable: usize) -> bool {
            block.iter().any(|statement| match statement {
                Statement::Assign(target, _) => *target == variable,
                Statement::If(_, yes, no) => assigns(yes, variable) || assigns(no, variable),
                Statement::Loop(counter, _, body) => *counter == variable || assigns(body, variable),
                Statement::BreakIf(_) | Statement::Exchange(..) => false,
            })
        }
        assigns(&self.body, variable)
    }

    fn block(&self, statements: &[Statement], depth: usize) -> String {
        let indent = "    ".repeat(depth);
        let nested = |block| format!("{{\n{}{indent}}}", self.block(block, depth + 1));
        let line = |statement| match statement {
            &Statement::Assign(variable, ref value) => format!("v{variable} = {};", value.text()),
            Statement::If(test, yes, no) => format!("if ({}) {} else {}", test.text(), nested(yes), nested(no)),
            Statement::Loop(counter, bound, body) => {
                let (bound, counter) = (bound.text(), format!("v{counter}"));
                let start = format!("{} end = ({counter} = 0, {bound} & {MOST_ITERATIONS})", INT);
                format!("for ({start}; {counter} < end; {counter}++) {}", nested(body))
            }
            Statement::BreakIf(test) => format!("if ({}) break;", test.text()),
            &Statement::Exchange(variable, ref source) => {
                let send = |to, from| format!("SEND({}_tile, {to}, v{variable}, {from});", self.variables[variable]);
                match self.launch.group {
                    Some(_) => {
                        format!("{{ uint from = {} % LOCAL_ITEMS; {} }}", source.text(), send("LOCAL_ITEM", "from"))
                    }
                    None => [
                        send("LOCAL_ITEMS - 1 - LOCAL_ITEM", "LOCAL_ITEM"),
                        send("LOCAL_ITEM", "LOCAL_ITEMS - 1 - LOCAL_ITEM"),
                    ]
                    .join(" "),
                }
            }
        };
        statements.iter().map(|statement| format!("{indent}{}\n", line(statement))).collect()
    }
}

impl Expression {
    fn text(&self) -> String {
        let (ty, operands): (_, Vec<_>) = (self.ty, self.operands.iter().map(Self::text).collect());
        match self.form {
            Form::Constant(value) => ty.literal(value),
            Form::Variable(index) => format!("v{index}"),
            Form::Argument(index) => format!("a{index}"),
            Form::Query(name, dimension) => format!("({ty}){name}({dimension})"),
            Form::Load => {
                format!("((global const {ty} *)(table + {}))[{} % {TABLE_LENGTH}]", table_start(ty), operands[0])
            }
            Form::Lookup => {
                format!("(({ty}[]){{{}}})[{} % {}]", operands[1..].join(", "), operands[0], operands.len() - 1)
            }
            Form::Choice => format!("({ty})({} ? {} : {})", operands[0], operands[1], operands[2]),
            Form::Operation(operation) => operation.text(ty, &operands),
        }
    }
}

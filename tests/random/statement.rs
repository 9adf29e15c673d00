//! Random statements.
//!
//! Control flow is *uniform*, with conditions that a whole group agrees on and with barriers, or it is *divergent*,
//! with neither. Jumps stay within one kind. Each loop has a counter that nothing else writes and each backward jump
//! burns fuel, so every program ends. Removing any statement keeps a program well-defined.

use crate::dice::Dice;
use crate::expression::Expressions;
use crate::tree::Node;
use crate::types::{Pointer, Scope, Space, Type, UINT, ULONG};

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

/// Counter `i` takes only operation `i`, so the order of work-items doesn't matter.
pub const ATOMICS: [&str; 4] = ["add", "xor", "max", "sub"];

pub struct Features {
    pub group_size: usize,
    pub gotos: bool,
    pub vectors: bool,
    pub barriers: bool,
    pub atomics: bool,
}

#[derive(Clone, Copy)]
pub enum Parameter {
    Value(Type),
    Pointer(Pointer),
    Record,
}

pub struct Helper {
    pub name: String,
    pub parameters: Vec<Parameter>,
}

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Position {
    uniform: bool,
    can_break: bool,
    can_continue: bool,
    depth: usize,
}

/// Labels that may be jumped to, and those of them that have no place yet.
#[derive(Default)]
struct Labels {
    all: Vec<String>,
    unplaced: Vec<String>,
}

/// Generates the statements of one function.
pub struct Body<'a> {
    dice: &'a Dice,
    features: &'a Features,
    helpers: &'a [Helper],
    own: Expressions<'a>,
    /// What a whole group agrees on, in a kernel.
    uniform: Option<Expressions<'a>>,
    /// Statements left to generate.
    budget: usize,
    labels_made: usize,
    /// The loop counters, which the function must declare.
    pub counters: Vec<String>,
}

impl<'a> Body<'a> {
    pub fn new(
        own: Expressions<'a>,
        uniform: Option<&'a Scope>,
        features: &'a Features,
        helpers: &'a [Helper],
    ) -> Self {
        let (dice, uniform) = (own.dice, uniform.map(|scope| Expressions { scope, ..own }));
        Self { dice, features, helpers, own, uniform, budget: 0, labels_made: 0, counters: Vec::new() }
    }

    pub fn generate(&mut self, statements: usize) -> Vec<Node> {
        self.budget = statements;
        self.region(self.features.barriers && self.uniform.is_some(), 0, statements)
    }

    /// Statements that no jump enters or leaves.
    fn region(&mut self, uniform: bool, depth: usize, length: usize) -> Vec<Node> {
        let count = if self.features.gotos { self.dice.below(2 + length.min(3)) } else { 0 };
        let all: Vec<_> = (0..count).map(|index| format!("label{}", self.labels_made + index)).collect();
        self.labels_made += count;
        let mut labels = Labels { unplaced: all.clone(), all };
        let mut nodes = self.block(Position { uniform, depth, ..Position::default() }, &mut labels, length);
        for label in labels.unplaced {
            nodes.insert(self.dice.below(nodes.len() + 1), Node::line(format!("{label}:;")));
        }
        nodes
    }

    fn block(&mut self, at: Position, labels: &mut Labels, length: usize) -> Vec<Node> {
        let mut nodes = Vec::new();
        while nodes.is_empty() || (nodes.len() < length && self.budget > 0) {
            self.budget = self.budget.saturating_sub(1);
            if self.dice.one_in(6) {
                nodes.extend(labels.unplaced.pop().map(|label| Node::line(format!("{label}:;"))));
            }
            match self.dice.below(10) {
                0..=2 if at.depth < 4 && self.budget > 0 => nodes.push(self.compound(at, labels)),
                3 | 4 => nodes.extend(self.jump(at, labels).map(Node::line)),
                5 | 6 if at.uniform => nodes.push(Node::line(self.dice.retry(|| self.group_step()))),
                _ if at.uniform => nodes.extend(self.region(false, at.depth, 1 + self.dice.below(2))),
                _ => nodes.push(Node::line(self.dice.retry(|| self.step()))),
            }
        }
        nodes
    }

    fn control(&self, at: Position) -> Expressions<'a> {
        self.uniform.filter(|_| at.uniform).unwrap_or(self.own)
    }

    fn compound(&mut self, at: Position, labels: &mut Labels) -> Node {
        let (dice, control) = (self.dice, self.control(at));
        let inside = Position { depth: at.depth + 1, ..at };
        match dice.below(6) {
            0 | 1 => {
                let mut body = self.block(inside, labels, 1 + dice.below(3));
                if dice.one_in(2) {
                    body.push(Node::line("} else {"));
                    body.extend(self.block(inside, labels, 1 + dice.below(2)));
                }
                Node::block(format!("if ({}) {{", control.condition(2)), body, "}")
            }
            2 => {
                let mut cases = vec!["default", "case 0", "case 1", "case 2", "case 4", "case -1", "case -3"];
                let mut body = Vec::new();
                for _ in 0..2 + dice.below(3) {
                    body.push(Node::line(format!("{}:;", cases.swap_remove(dice.below(cases.len())))));
                    body.extend(self.block(Position { can_break: true, ..inside }, labels, 1));
                    body.extend((!dice.one_in(3)).then(|| Node::line("break;")));
                }
                Node::block(format!("switch ({} % 5) {{", control.of(Type::scalar(dice), 1)), body, "}")
            }
            _ => {
                let i = format!("i{}", self.counters.len());
                self.counters.push(i.clone());
                let iterations = format!("1 + {}", control.index(4, 1));
                let (open, close) = match dice.below(4) {
                    0 => (format!("{i} = 0; do {{"), format!("}} while (++{i} < {iterations});")),
                    1 => (format!("for ({i} = 0;;) {{ if ({i}++ >= {iterations}) break;"), "}".into()),
                    2 => (format!("for ({i} = 0; {i} < 3 && {}; {i}++) {{", control.condition(1)), "}".into()),
                    _ => (format!("for ({i} = 0; {i} < {iterations}; {i}++) {{"), "}".into()),
                };
                let inside = Position { can_break: true, can_continue: true, ..inside };
                let mut body = self.block(inside, labels, 1 + dice.below(4));
                let (target, of) = dice.retry(|| control.lvalue(true, 0).filter(|(_, of)| of.lanes == 1));
                body.insert(dice.below(body.len() + 1), Node::line(format!("{target} ^= ({of})({i} * 37 + 1);")));
                Node::block(open, body, close)
            }
        }
    }

    fn jump(&self, at: Position, labels: &Labels) -> Option<String> {
        let condition = self.control(at).condition(1);
        let fuel = if at.uniform { "group_fuel" } else { "fuel" };
        match self.dice.below(6) {
            0 if at.can_break => Some(format!("if ({condition}) break;")),
            1 if at.can_continue => Some(format!("if ({condition}) continue;")),
            2 if self.uniform.is_none() => Some(format!("if ({condition}) return h + {};", self.own.of(ULONG, 1))),
            2 if at.depth > 1 && at.uniform == self.features.barriers => Some(format!("if ({condition}) goto done;")),
            _ => self.dice.any(&labels.all).map(|label| format!("if ({condition} && {fuel}-- > 0) goto {label};")),
        }
    }

    /// A statement of one work-item, without control flow.
    fn step(&self) -> Option<String> {
        let (dice, own) = (self.dice, self.own);
        Some(match dice.below(14) {
            0 | 1 => format!("h = h * 33 + {};", own.of(ULONG, 2)),
            2 | 3 => {
                let (path, pointer) = dice.any(&own.scope.pointers)?;
                format!("{} = {};", path.replace('#', &own.index(2, 1)), own.pointer(*pointer, 2))
            }
            4 => {
                let [to, first, second] = [(); 3].map(|()| dice.any(&own.scope.records));
                format!("{} = {} ? {} : {};", to?, own.condition(0), first?, second?)
            }
            5 | 6 => self.call()?,
            7 => self.atomic()?,
            8 if self.features.vectors => {
                let of = Type::vector(dice, 32);
                let pointer = own.pointer(own.arena_pointer(of.element(), of.lanes, true)?, 1);
                format!("vstore{}({}, 0, {pointer});", of.lanes, own.of(of, 1))
            }
            9 => {
                let pointer = own.arena_pointer(Type::scalar(dice), 4, true)?;
                let (start, count, to) = (own.pointer(pointer, 1), own.index(5, 1), pointer.to);
                format!("for ({pointer}p = {start}, *end = p + {count}; p < end; p++) *p ^= ({to})(h += end - p);")
            }
            _ => self.assignment(own)?,
        })
    }

    fn assignment(&self, from: Expressions) -> Option<String> {
        let (mut target, mut of) = from.lvalue(true, 1)?;
        if of.lanes > 1 && self.dice.one_in(2) {
            let lanes = self.dice.pick(&[1, 2]);
            let mut free: Vec<_> = (0..of.lanes).collect();
            target += ".s";
            target.extend((0..lanes).map(|_| format!("{:x}", free.swap_remove(self.dice.below(free.len())))));
            of = of.with_lanes(lanes);
        }
        let operator = self.dice.pick(if of.signed { &["=", "^="] } else { &["=", "^=", "+=", "-="] });
        Some(format!("{target} {operator} {};", from.of(of, 2)))
    }

    fn call(&self) -> Option<String> {
        let helper = self.dice.any(self.helpers)?;
        let argument = |parameter: &Parameter| match *parameter {
            Parameter::Value(of) => Some(self.own.of(of, 1)),
            Parameter::Record => self.dice.any(&self.own.scope.records).cloned(),
            Parameter::Pointer(pointer) => {
                let scope = self.own.scope;
                let possible = scope.arenas.iter().any(|(_, space)| *space == pointer.space)
                    || scope.pointers.iter().any(|(_, other)| *other == pointer);
                possible.then(|| self.own.pointer(pointer, 1))
            }
        };
        let arguments = helper.parameters.iter().map(argument).collect::<Option<Vec<_>>>()?;
        Some(format!("h = {}(h, {});", helper.name, arguments.join(", ")))
    }

    fn atomic(&self) -> Option<String> {
        self.uniform.filter(|_| self.features.atomics)?;
        let (dice, value) = (self.dice, self.own.of(UINT, 1));
        let own_word = self.own.arena_pointer(UINT, 1, true).filter(|pointer| pointer.space != Space::Private);
        Some(match own_word.filter(|_| dice.one_in(2)).map(|pointer| self.own.pointer(pointer, 1)) {
            // The old value is predictable only in memory that is the work-item's own.
            Some(word) if dice.one_in(4) => format!("h += atomic_cmpxchg({word}, *{word} & ~1, {value});"),
            Some(word) => format!("h += atomic_{}({word}, {value});", dice.pick(&["xchg", "min", "or", "and", "add"])),
            None => {
                let counters = if self.features.barriers && !dice.one_in(3) { "group_counters" } else { "counters" };
                let index = dice.below(ATOMICS.len());
                format!("atomic_{}(&{counters}[{index}], {value});", ATOMICS[index])
            }
        })
    }

    /// A statement that the whole group takes together. One that reads others' memory has a barrier on each side.
    fn group_step(&self) -> Option<String> {
        let (dice, uniform) = (self.dice, self.uniform?);
        let (shared, _) = uniform.lvalue(true, 0)?;
        let size = self.features.group_size;
        Some(match dice.below(6) {
            0 => BARRIER.into(),
            1 => self.assignment(uniform)?,
            2 if self.features.atomics => {
                format!("{BARRIER} {shared} = group_counters[{}]; {BARRIER}", dice.below(ATOMICS.len()))
            }
            3 => format!(
                "if (lid == {}) broadcast = h; {BARRIER} {shared} = broadcast; {BARRIER}",
                uniform.index(size, 1)
            ),
            _ => {
                let array = dice.pick(&["local_slots", "global_slots"]);
                let (value, other) =
                    (self.own.of(UINT, 1), format!("(lid + 1 + {}) % {size}", self.own.index(size, 1)));
                format!("{array}[lid] = {value}; {BARRIER} h = h * 31 + {array}[{other}]; {BARRIER}")
            }
        })
    }
}

//! Makes the numeric program of a seed.
//!
//! Each part is worked out as it is made, and is thrown away if it is undefined or dull. So the text needs no guards,
//! and the device's compiler sees bare expressions as people write them.

use super::evaluate::{Column, MOST_CHECKED_ITEMS, Machine};
use super::number::Rounding::{Down, ToEven, ToZero, Up};
use super::number::Type::{Signed, Unsigned};
use super::number::{INT, TYPES, Type, UINT, Value};
use super::operations::{COMPARISONS, ON_FLOATS_AND_DOUBLES, ON_INTEGERS, ON_REALS, Operation};
use super::syntax::{Expression, Form, Launch, Program, Statement, TABLE_LENGTH};
use super::{Abilities, idioms};
use crate::dice::Dice;

/// The first variables count loops, one for each level of nesting.
const COUNTERS: usize = 2;

pub fn program(seed: u64, abilities: &Abilities) -> Program {
    let dice = Dice::new(seed);
    if seed % 8 == 7 {
        return indexing_program(seed, dice, abilities);
    }
    // A few types to a program, so that their values meet.
    let types: Vec<_> = (0..2 + dice.below(3)).map(|_| dice.pick(&abilities.types)).collect();
    let table = table(&dice);
    let arguments = types.iter().map(|&ty| (ty, constant(&dice, ty))).collect();
    let variables = [INT; COUNTERS].into_iter().chain((0..4 + dice.below(5)).map(|_| dice.pick(&types))).collect();
    let (launch, has_unreached_division) = (launch(&dice, 25, abilities), dice.one_in(3));
    let (body, stores_at_id) = (Vec::new(), false);
    let program = Program { seed, launch, table, arguments, variables, body, has_unreached_division, stores_at_id };
    let machine = Machine::new(&program, &abilities.flushed);
    let mut generator = Generator { dice, program: &program, types: &abilities.types, machine };
    let mut body: Vec<_> = (COUNTERS..program.variables.len()).map(|it| generator.keep(|g| g.assignment(it))).collect();
    let outermost = Place { depth: 0, loops: 0, is_uniform: true };
    body.extend((0..generator.dice.below(7)).map(|_| generator.keep(|g| g.statement(outermost))));
    Program { body, ..program.clone() }
}

/// A program that only takes its ids apart. NVIDIA's `wide_division` needs so short a kernel, in a large launch.
fn indexing_program(seed: u64, dice: Dice, abilities: &Abilities) -> Program {
    let ty = dice.pick(&[INT, UINT, Signed(64), Signed(64), Signed(64), Unsigned(64)]);
    let results = (0..dice.pick(&[1, 1, 2, 3])).map(|_| dice.pick(&[ty, INT]));
    let (variables, stores_at_id) = ([INT; COUNTERS].into_iter().chain(results).collect(), !dice.one_in(4));
    let row = Launch { global: vec![1 << 20], group: dice.pick(&[None, Some(64)]).map(|it| vec![it]), offset: vec![0] };
    let launch = if stores_at_id { row } else { launch(&dice, 2, abilities) };
    let (table, arguments, body) = (table(&dice), vec![(ty, constant(&dice, ty))], Vec::new());
    let program =
        Program { seed, launch, table, arguments, variables, body, has_unreached_division: false, stores_at_id };
    let machine = Machine::new(&program, &abilities.flushed);
    let mut generator = Generator { dice, program: &program, types: &abilities.types, machine };
    let part = |g: &Generator, variable: usize| {
        Statement::Assign(variable, g.cast(program.variables[variable], g.division_chain(g.query(ty))).0)
    };
    let body = (COUNTERS..program.variables.len()).map(|variable| generator.keep(|g| part(g, variable))).collect();
    Program { body, ..program.clone() }
}

fn table(dice: &Dice) -> Vec<Value> {
    TYPES.into_iter().flat_map(|ty| [ty; TABLE_LENGTH]).map(|ty| constant(dice, ty)).collect()
}

/// The launch is very large in one case of `rarity`.
fn launch(dice: &Dice, rarity: usize, abilities: &Abilities) -> Launch {
    let shapes: &[&[usize]] =
        &[&[7], &[32], &[48], &[64], &[128], &[256], &[8, 8], &[16, 4], &[5, 3], &[32, 2], &[4, 4, 4], &[3, 2, 5]];
    let group = dice.pick(shapes).to_vec();
    // The driver runs a very large launch with another variant of the kernel. The range may come out twice as
    // large, and each work-item has up to 80 bytes of results.
    let large = (abilities.largest_buffer / 160).min(1 << 21);
    let (mut global, items) = (group.clone(), if dice.one_in(rarity) { large } else { 600 + dice.below(1400) });
    while global.iter().product::<usize>() < items {
        let dimension = dice.below(group.len());
        global[dimension] += group[dimension] * (global[dimension] / group[dimension]).div_ceil(2);
    }
    let offset = group.iter().map(|_| dice.pick(&[0, 0, 0, 0, 1, 1000, 86_400, 16_777_000, 2_147_483_000])).collect();
    Launch { global, group: dice.one_in(2).then_some(group), offset }
}

fn constant(dice: &Dice, ty: Type) -> Value {
    let sign = if ty.least() < 0 || ty.is_real() { dice.pick(&[1, 1, -1]) } else { 1 };
    let integer = match dice.below(6) {
        0 => dice.below(4) as i128,
        1 => dice.below(130) as i128,
        2 => dice.pick(&[3, 5, 7, 10, 12, 24, 60, 100, 255, 360, 1000, 3600, 65_521, 1_000_000_007]),
        3 => (1 << dice.below(ty.bits() as usize + 1)) + dice.below(3) as i128 - 1,
        _ => (dice.bits() >> dice.below(64)).into(),
    };
    if !ty.is_real() {
        return Value::Integer(ty.wrap(sign * integer));
    }
    let (fraction_bits, least) = ty.format();
    let exponent = match dice.below(16) {
        0 => return Value::Real(dice.pick(&[0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN])),
        1 => least - dice.below(fraction_bits as usize + 8) as i32,
        2 => least + dice.below(2 * -least as usize) as i32,
        3..10 => -(dice.below(12) as i32),
        _ => 0,
    };
    Value::Real(ty.round_scaled(sign * integer, exponent, ToEven))
}

#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    loops: usize,
    /// All work-items come here together, so a barrier may stand here.
    is_uniform: bool,
}

/// An expression, and its values.
type Known = (Expression, Column);

struct Generator<'a> {
    dice: Dice,
    program: &'a Program,
    types: &'a [Type],
    /// The state after the outermost statements so far.
    machine: Machine<'a>,
}

impl Generator<'_> {
    /// Makes statements until one runs, and leaves most results specified.
    fn keep(&mut self, make: impl Fn(&Self) -> Statement) -> Statement {
        loop {
            let (statement, mut machine) = (make(self), self.machine.clone());
            let ran = machine.run(std::slice::from_ref(&statement)).is_some();
            if ran && machine.variables.iter().all(|column| is_mostly_specified(column)) {
                self.machine = machine;
                return statement;
            }
        }
    }

    fn assignment(&self, variable: usize) -> Statement {
        Statement::Assign(variable, self.expression(self.program.variables[variable], 1 + self.dice.below(3)).0)
    }

    fn statement(&self, place: Place) -> Statement {
        let variable = COUNTERS + self.dice.below(self.program.variables.len() - COUNTERS);
        let block = |place, least| (0..least + self.dice.below(3)).map(|_| self.statement(place)).collect();
        let inner = Place { depth: place.depth + 1, is_uniform: false, ..place };
        match self.dice.below(8) {
            0 if place.depth < 2 => Statement::If(self.test().0, block(inner, 1), block(inner, 0)),
            1 if place.depth < 2 => {
                let is_uniform = place.is_uniform && self.dice.one_in(2);
                let bound = if is_uniform { self.uniform(INT) } else { self.expression(INT, 1) };
                Statement::Loop(place.loops, bound.0, block(Place { loops: place.loops + 1, is_uniform, ..inner }, 1))
            }
            2 if place.loops > 0 && !place.is_uniform => Statement::BreakIf(self.test().0),
            3 if place.is_uniform && self.program.launch.items() <= MOST_CHECKED_ITEMS => {
                Statement::Exchange(variable, self.expression(UINT, 1).0)
            }
            _ => self.assignment(variable),
        }
    }

    fn node(&self, ty: Type, form: Form, operands: Vec<Known>) -> Known {
        let (operands, columns): (_, Vec<_>) = operands.into_iter().unzip();
        let expression = Expression { ty, form, operands };
        let values = self.machine.combine(&expression, &columns);
        (expression, values)
    }

    fn operation(&self, ty: Type, operation: Operation, operands: Vec<Known>) -> Known {
        self.node(ty, Form::Operation(operation), operands)
    }

    fn cast(&self, ty: Type, value: Known) -> Known {
        if value.0.ty == ty { value } else { self.operation(ty, Operation::Cast, vec![value]) }
    }

    fn literal(&self, ty: Type) -> Known {
        self.node(ty, Form::Constant(constant(&self.dice, ty)), Vec::new())
    }

    /// The same for all work-items.
    fn uniform(&self, ty: Type) -> Known {
        let arguments = self.program.arguments.iter().enumerate();
        match self.dice.any(arguments.filter(|(_, (own, _))| *own == ty || !own.is_real())) {
            Some((index, &(own, _))) if self.dice.one_in(3) => {
                self.cast(ty, self.node(own, Form::Argument(index), Vec::new()))
            }
            _ => self.literal(ty),
        }
    }

    fn query(&self, ty: Type) -> Known {
        let launch = &self.program.launch;
        let names = ["get_global_id", "get_global_size", "get_local_id", "get_group_id", "get_local_size"];
        let known = if launch.group.is_some() { names.len() } else { 2 };
        let name = if self.dice.one_in(3) { self.dice.pick(&names[..known]) } else { names[0] };
        let integer = if ty.is_real() { self.dice.pick(&TYPES[4..8]) } else { ty };
        self.cast(ty, self.node(integer, Form::Query(name, self.dice.below(launch.global.len())), Vec::new()))
    }

    fn leaf(&self, ty: Type) -> Known {
        let variables = self.program.variables.iter().enumerate().filter(|&(_, &own)| own == ty);
        match (self.dice.below(5), self.dice.any(variables)) {
            (0..3, Some((index, _))) => self.node(ty, Form::Variable(index), Vec::new()),
            (0 | 3, _) => self.node(ty, Form::Load, vec![self.query(UINT)]),
            _ => self.query(ty),
        }
    }

    fn test(&self) -> Known {
        let ty = self.dice.pick(&self.program.variables);
        let comparison = Operation::Comparison(self.dice.pick(COMPARISONS));
        self.operation(INT, comparison, self.operands(ty, 2, 1))
    }

    /// One of them differs between work-items.
    fn operands(&self, ty: Type, count: usize, depth: usize) -> Vec<Known> {
        let varying = if self.dice.one_in(4) { self.dice.below(count) } else { 0 };
        let is_uniform = |index| index != varying && self.dice.one_in(2);
        (0..count).map(|index| if is_uniform(index) { self.uniform(ty) } else { self.expression(ty, depth) }).collect()
    }

    fn expression(&self, ty: Type, depth: usize) -> Known {
        self.dice.retry(|| {
            let (expression, values) = if depth == 0 { self.leaf(ty) } else { self.compound(ty, depth - 1) };
            // A few values that are the same everywhere stay, since compilers fold them.
            let varies = values.iter().any(|value| !values[0].admits(*value)) || self.dice.one_in(20);
            (varies && !values.contains(&Value::Undefined) && is_mostly_specified(&values))
                .then_some((expression, values))
        })
    }

    fn compound(&self, ty: Type, depth: usize) -> Known {
        let dice = &self.dice;
        let apply =
            |operation: Operation| self.operation(ty, operation, self.operands(ty, operation.operand_count(), depth));
        match dice.below(19) {
            16.. => {
                let idiom = dice.pick(if ty.is_real() { idioms::ON_REALS } else { idioms::ON_INTEGERS });
                self.idiom(&mut idiom.split(' '), &self.operands(ty, 2, depth))
            }
            0 => self.node(ty, Form::Choice, [vec![self.test()], self.operands(ty, 2, depth)].concat()),
            1 if dice.one_in(2) => self.node(ty, Form::Load, vec![self.expression(UINT, depth)]),
            1 => self.node(ty, Form::Lookup, [vec![self.expression(UINT, depth)], self.operands(ty, 5, 0)].concat()),
            2 => self.cast(ty, self.test()),
            3..7 => self.conversion(ty, depth),
            7..11 if ty.is_real() => apply(dice.pick(&ON_REALS[..3])),
            11..14 if ty.is_real() && ty.bits() > 16 => apply(dice.pick(ON_FLOATS_AND_DOUBLES)),
            _ if ty.is_real() => apply(dice.pick(ON_REALS)),
            7..11 => self.division_chain(if dice.one_in(2) { self.query(ty) } else { self.expression(ty, depth) }),
            11..14 => apply(dice.pick(&ON_INTEGERS[..10])),
            _ => apply(dice.pick(ON_INTEGERS)),
        }
    }

    fn conversion(&self, ty: Type, depth: usize) -> Known {
        let dice = &self.dice;
        let from = dice.pick(if dice.one_in(2) { self.types } else { &self.program.variables });
        let rounding = dice.pick(&[ToEven, ToZero, Up, Down]);
        match dice.below(6) {
            0 if from.bits() == ty.bits() => {
                self.operation(ty, Operation::Reinterpret, vec![self.expression(from, depth)])
            }
            1 | 2 => {
                let convert = Operation::Convert { saturates: !ty.is_real() && dice.one_in(2), rounding };
                self.operation(ty, convert, vec![self.expression(from, depth)])
            }
            // A conversion and its inverse, which a compiler may wrongly delete.
            3 => self.cast(ty, self.cast(from, self.expression(ty, depth))),
            _ => self.cast(ty, self.expression(from, depth)),
        }
    }

    /// Reads one expression from the words of one of the [`idioms`].
    fn idiom(&self, words: &mut dyn Iterator<Item = &'static str>, operands: &[Known]) -> Known {
        let (word, ty) = (words.next().unwrap(), operands[0].0.ty);
        let number = |integer| {
            let value = if ty.is_real() { Value::Real(integer as f64) } else { Value::Integer(ty.wrap(integer)) };
            self.node(ty, Form::Constant(value), Vec::new())
        };
        let mut next = |count| (0..count).map(|_| self.idiom(words, operands)).collect::<Vec<_>>();
        let is_named =
            |it: &&Operation| matches!(it, Operation::Operator(name) | Operation::Builtin(name, _) if *name == word);
        match word {
            "a" => operands[0].clone(),
            "b" => operands[1].clone(),
            "k" => self.literal(ty),
            "MAX" if ty.is_real() => self.node(ty, Form::Constant(Value::Real(f64::INFINITY)), Vec::new()),
            "MAX" => number(ty.greatest()),
            "MIN" => number(ty.least()),
            "BITS" => number(ty.bits().into()),
            "?" => self.node(ty, Form::Choice, next(3)),
            "own" => self.cast(ty, next(1).remove(0)),
            "wide" => {
                self.cast(Some(ty.doubled()).filter(|it| self.types.contains(it)).unwrap_or(ty), next(1).remove(0))
            }
            _ if COMPARISONS.contains(&word) => self.operation(INT, Operation::Comparison(word), next(2)),
            _ => match ON_INTEGERS.iter().chain(ON_REALS).find(is_named) {
                Some(&operation) => {
                    let operands = next(operation.operand_count());
                    self.operation(operands[0].0.ty, operation, operands)
                }
                None => number(word.parse().unwrap()),
            },
        }
    }

    /// Takes a number apart, as programs do with indices and times.
    fn division_chain(&self, start: Known) -> Known {
        let ty = start.0.ty;
        (0..2 + self.dice.below(3)).fold(start, |value, _| {
            let sign = self.dice.pick(&["/", "/", "/", "%", "%", "%", "+", "-", "*"]);
            let small = Value::Integer(ty.wrap(2 + self.dice.below(self.dice.pick(&[8, 100])) as i128));
            let operand = match self.dice.below(8) {
                0 => self.leaf(ty),
                1 | 2 => self.uniform(ty),
                _ => self.node(ty, Form::Constant(small), Vec::new()),
            };
            self.operation(ty, Operation::Operator(sign), vec![value, operand])
        })
    }
}

fn is_mostly_specified(values: &[Value]) -> bool {
    values.iter().filter(|value| !value.is_specified()).count() <= values.len() / 4
}

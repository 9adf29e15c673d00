//! Makes a seed's program, and its launches.

use super::syntax::*;
use crate::dice::Dice;

const MOST_DEPTH: usize = 2;

pub struct Launch {
    /// Where each buffer starts in one arena, in units of [`ITEMS`] words.
    pub starts: [usize; BUFFERS],
    pub numbers: [u32; NUMBERS.len()],
    pub offset: usize,
}

/// Its buffers are distinct, then overlap, and then are distinct again.
pub fn program(seed: u64) -> (Program, [Launch; 3]) {
    let dice = Dice::new(seed);
    let (has_rows, group) = (dice.one_in(2), dice.pick(&[8, 32, 64]));
    let index_type = dice.pick(&["int", "int", "uint", "size_t", "long"]);
    let body = Scope { dice: &dice, loops: Vec::new(), is_uniform: true, may_break: false }.block(4, 2 + dice.below(4));
    let launches = [false, true, false].map(|overlaps| {
        let start = |buffer| match overlaps {
            false => buffer * SLOTS,
            // A column may start at any slot of another.
            true => dice.below(2) * SLOTS + if has_rows || dice.one_in(2) { 0 } else { dice.below(SLOTS) },
        };
        let number = |index| match index {
            ..COUNTS => dice.below(MOST_ITERATIONS as usize) as u32,
            _ => dice.retry(|| Some(any_word(&dice)).filter(|&word| word != 0 && word != u32::MAX)),
        };
        let offset = if dice.one_in(6) { 1 + dice.below(100) } else { 0 };
        Launch { starts: std::array::from_fn(start), numbers: std::array::from_fn(number), offset }
    });
    (Program { seed, has_rows, index_type, group, body }, launches)
}

fn any_word(dice: &Dice) -> u32 {
    let word = dice.pick(&[dice.below(10) as u32, 1 << dice.below(32), dice.bits() as u32 >> dice.below(32)]);
    if dice.one_in(4) { word.wrapping_neg() } else { word }
}

fn binary(operator: Operator, a: Expression, b: Expression) -> Expression {
    Expression::Binary(operator, [a, b].into())
}

#[derive(Clone)]
struct Scope<'a> {
    dice: &'a Dice,
    /// The buffer that each loop around it walks, while that pointer leads to the work-item's present slots.
    loops: Vec<Option<usize>>,
    /// All of a group's work-items come here together.
    is_uniform: bool,
    may_break: bool,
}

impl Scope<'_> {
    fn block(&self, levels: usize, length: usize) -> Vec<Statement> {
        (0..length).map(|_| self.dice.retry(|| self.statement(levels))).collect()
    }

    fn statement(&self, levels: usize) -> Option<Statement> {
        let (dice, value) = (self.dice, || self.expression(2));
        let body = |scope: Self| scope.block(levels - 1, 1 + dice.below(3));
        Some(match dice.below(if self.loops.is_empty() { 20 } else { 14 }) {
            0..2 => {
                let variable = dice.below(VARIABLES);
                Statement::Assign(variable, binary(Operator::Add, Expression::Variable(variable), value()))
            }
            2..4 => Statement::Store(self.place(true), value()),
            4..7 => Statement::Add(self.place(true), value()),
            7 => Statement::Lower(self.place(true), value()),
            8 if dice.one_in(3) => {
                Statement::AtomicAdd(Place::Slot(Memory::Buffer(dice.below(2)), self.slot()), value())
            }
            9 if self.may_break => Statement::BreakIf(self.condition()),
            _ if levels == 0 => return None,
            10 => Statement::If(self.condition(), body(Self { is_uniform: false, ..self.clone() })),
            11 if self.is_uniform => {
                let loops = vec![None; self.loops.len()];
                Statement::Visit(1 + dice.below(63), body(Self { loops, may_break: false, ..self.clone() }))
            }
            12.. if self.loops.len() < MOST_DEPTH => {
                let (limit, is_uniform) = match dice.below(5) {
                    0 => (binary(Operator::And, self.expression(1), Expression::Constant(15)), false),
                    1 => (Expression::Constant(dice.below(MOST_ITERATIONS as usize) as u32), self.is_uniform),
                    _ => (Expression::Number(dice.below(COUNTS)), self.is_uniform),
                };
                let (walked, may_break) = (dice.below(BUFFERS), dice.one_in(4));
                let loops = [&self.loops[..], &[Some(walked)]].concat();
                let body = body(Self { dice, loops, is_uniform: is_uniform && !may_break, may_break });
                Statement::For { limit, step: dice.pick(&[1, 1, 1, 2, 3]), walked, body }
            }
            _ => return None,
        })
    }

    fn condition(&self) -> Expression {
        match self.dice.one_in(2) {
            true => binary(Operator::Below, self.expression(1), self.expression(1)),
            false => binary(Operator::And, self.expression(1), Expression::Constant(1 << self.dice.below(3))),
        }
    }

    fn place(&self, is_written: bool) -> Place {
        let (dice, buffers) = (self.dice, if is_written { 2 } else { BUFFERS });
        let walks = self.loops.iter().enumerate().filter(|(_, walked)| walked.is_some_and(|buffer| buffer < buffers));
        let memory = match (dice.below(20), dice.any(walks)) {
            (0..3, Some((depth, _))) => return Place::Walked(depth, dice.below(4) as u32),
            (3, _) => Memory::Either(
                binary(Operator::And, self.leaf(), Expression::Constant(1)),
                dice.below(2),
                dice.below(buffers),
            ),
            (4..7, _) => Memory::Local,
            (7, _) if dice.one_in(3) => Memory::Private,
            _ => Memory::Buffer(dice.below(buffers)),
        };
        Place::Slot(memory, self.slot())
    }

    /// Few of them are likely, so that accesses often meet.
    fn slot(&self) -> Expression {
        let dice = self.dice;
        let small = || match self.loops.len() {
            depth @ 1.. if !dice.one_in(4) => Expression::Counter(dice.below(depth)),
            _ => Expression::Number(dice.below(COUNTS)),
        };
        let (constant, slots) = (Expression::Constant(dice.below(4) as u32), Expression::Constant(SLOTS as u32));
        let variable = match dice.below(10) {
            0..4 => return constant,
            4..7 => small(),
            7 => binary(Operator::SmallAdd, small(), small()),
            8 => binary(Operator::SmallMultiply, small(), Expression::Constant(2)),
            _ => {
                let division = Division { is_signed: false, is_wide: false, gives_remainder: true };
                return binary(Operator::Divide(division), self.leaf(), slots);
            }
        };
        binary(Operator::SmallAdd, variable, constant)
    }

    fn expression(&self, levels: usize) -> Expression {
        let (dice, operand) = (self.dice, || self.expression(levels - 1));
        match dice.below(10) {
            0..4 => Expression::Load(self.place(false).into()),
            4..8 if levels > 0 => {
                let operators = [Operator::Add, Operator::Subtract, Operator::Multiply, Operator::Xor];
                binary(dice.pick(&operators), operand(), operand())
            }
            8 if levels > 0 => {
                let division =
                    Division { is_signed: dice.one_in(2), is_wide: dice.one_in(3), gives_remainder: dice.one_in(2) };
                let divisor = match dice.one_in(3) {
                    true => binary(Operator::SmallAdd, Expression::Number(dice.below(COUNTS)), Expression::Constant(1)),
                    false => Expression::Number(COUNTS + dice.below(NUMBERS.len() - COUNTS)),
                };
                binary(Operator::Divide(division), operand(), divisor)
            }
            _ => self.leaf(),
        }
    }

    fn leaf(&self) -> Expression {
        match (self.dice.below(5), self.loops.len()) {
            (0, depth @ 1..) => Expression::Counter(self.dice.below(depth)),
            (1, _) => Expression::Constant(any_word(self.dice) >> 1),
            (2, _) => Expression::Number(self.dice.below(NUMBERS.len())),
            _ => Expression::Variable(self.dice.below(VARIABLES)),
        }
    }
}

//! Runs a launch on the host. Each statement runs for all the work-items that reach it, and then the next.

use super::generate::Launch;
use super::syntax::*;

#[derive(Clone)]
struct Item {
    id: usize,
    /// The work-item whose slots it uses.
    host: usize,
    /// For each loop around it: its counter, and the buffer that it walks.
    loops: Vec<(u32, usize)>,
}

struct Machine<'a> {
    program: &'a Program,
    launch: &'a Launch,
    /// The arena, then each work-item's local slots, its private ones, and its variables.
    words: Vec<u32>,
    arena: usize,
}

/// Changes the arena, and gives the variables of all work-items.
pub fn run(program: &Program, launch: &Launch, arena: &mut Vec<u32>) -> Vec<u32> {
    let slots = || (0..ITEMS).flat_map(|item| item..item + SLOTS);
    let variables = (0..ITEMS).flat_map(|item| (0..VARIABLES).map(move |variable| item * variable));
    let words = arena.iter().copied().chain(slots().chain(slots()).chain(variables).map(|word| word as u32)).collect();
    let mut machine = Machine { program, launch, words, arena: arena.len() };
    machine.block(&program.body, (0..ITEMS).map(|id| Item { id, host: id, loops: Vec::new() }).collect());
    let variables = machine.words.split_off(machine.variable(0, 0));
    machine.words.truncate(arena.len());
    *arena = machine.words;
    variables
}

impl Machine<'_> {
    /// Gives the work-items that haven't left by a `break`.
    fn block(&mut self, statements: &[Statement], items: Vec<Item>) -> Vec<Item> {
        statements.iter().fold(items, |items, statement| self.statement(statement, items))
    }

    fn statement(&mut self, statement: &Statement, mut items: Vec<Item>) -> Vec<Item> {
        match statement {
            Statement::Assign(variable, value) => items.iter().for_each(|item| {
                let (place, value) = (self.variable(item.id, *variable), self.value(value, item));
                self.words[place] = value;
            }),
            Statement::Store(place, value) => self.update(place, value, &items, |_, new| new),
            Statement::Add(place, value) | Statement::AtomicAdd(place, value) => {
                self.update(place, value, &items, u32::wrapping_add)
            }
            Statement::Lower(place, value) => self.update(place, value, &items, u32::min),
            Statement::If(condition, body) => {
                let (inside, outside) = items.into_iter().partition(|item| self.value(condition, item) != 0);
                items = [self.block(body, inside), outside].concat();
            }
            Statement::For { limit, step, walked, body } => {
                let mut limits = [0; ITEMS];
                items.iter().for_each(|item| limits[item.id] = self.value(limit, item));
                let mut inside = items.clone();
                for counter in (0..MOST_ITERATIONS).step_by(*step as usize) {
                    inside.retain(|item| counter < limits[item.id]);
                    inside.iter_mut().for_each(|item| item.loops.push((counter, *walked)));
                    inside = self.block(body, inside);
                    inside.iter_mut().for_each(|item| _ = item.loops.pop());
                }
            }
            Statement::BreakIf(condition) => items.retain(|item| self.value(condition, item) == 0),
            Statement::Visit(distance, body) => {
                let group = self.program.group;
                let visiting = |item: &Item| Item {
                    host: item.host / group * group + (item.host + distance) % group,
                    ..item.clone()
                };
                self.block(body, items.iter().map(visiting).collect());
            }
        }
        items
    }

    fn update(&mut self, place: &Place, value: &Expression, items: &[Item], combine: fn(u32, u32) -> u32) {
        for item in items {
            let (place, value) = (self.place(place, item), self.value(value, item));
            self.words[place] = combine(self.words[place], value);
        }
    }

    fn variable(&self, item: usize, variable: usize) -> usize {
        self.arena + 2 * ITEMS * SLOTS + item * VARIABLES + variable
    }

    fn place(&self, place: &Place, item: &Item) -> usize {
        let in_buffer = |buffer: usize, slot: usize| {
            self.launch.starts[buffer] * ITEMS
                + if self.program.has_rows { item.host * SLOTS + slot } else { slot * ITEMS + item.host }
        };
        let (memory, slot) = match place {
            Place::Slot(memory, slot) => (memory, self.value(slot, item) as usize),
            &Place::Walked(depth, slots) => {
                return in_buffer(item.loops[depth].1, (item.loops[depth].0 + slots) as usize);
            }
        };
        assert!(slot < SLOTS);
        match memory {
            Memory::Buffer(buffer) => in_buffer(*buffer, slot),
            Memory::Either(condition, yes, no) => {
                in_buffer(if self.value(condition, item) != 0 { *yes } else { *no }, slot)
            }
            Memory::Local => self.arena + item.host * SLOTS + slot,
            Memory::Private => self.arena + (ITEMS + item.id) * SLOTS + slot,
        }
    }

    fn value(&self, expression: &Expression, item: &Item) -> u32 {
        let (operator, [a, b]) = match expression {
            Expression::Constant(bits) => return *bits,
            Expression::Variable(variable) => return self.words[self.variable(item.id, *variable)],
            Expression::Number(number) => return self.launch.numbers[*number],
            Expression::Counter(depth) => return item.loops[*depth].0,
            Expression::Load(place) => return self.words[self.place(place, item)],
            Expression::Binary(operator, operands) => (*operator, operands.each_ref().map(|it| self.value(it, item))),
        };
        match operator {
            Operator::Add | Operator::SmallAdd => a.wrapping_add(b),
            Operator::Subtract => a.wrapping_sub(b),
            Operator::Multiply | Operator::SmallMultiply => a.wrapping_mul(b),
            Operator::Xor => a ^ b,
            Operator::And => a & b,
            Operator::Below => (a < b).into(),
            Operator::Divide(Division { is_signed, is_wide, gives_remainder }) => {
                let (wide, b_extended) = (u64::from(a) << 32 | u64::from(a), i64::from(b as i32));
                let (a, b): (i128, i128) = match (is_signed, is_wide) {
                    (true, true) => ((wide as i64).into(), b_extended.into()),
                    (true, false) => ((a as i32).into(), b_extended.into()),
                    (false, true) => (wide.into(), (b_extended as u64).into()),
                    (false, false) => (a.into(), b.into()),
                };
                (if gives_remainder { a % b } else { a / b }) as u32
            }
        }
    }
}

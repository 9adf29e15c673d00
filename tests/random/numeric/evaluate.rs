//! Works out what a numeric program gives, by running its work-items in lockstep.

use super::number::Value::{Integer, Undefined, Unspecified};
use super::number::{Type, Value};
use super::syntax::{Expression, Form, MOST_ITERATIONS, Program, Statement, TABLE_LENGTH, table_start};

/// A launch with more work-items is checked at this many, and its programs exchange nothing.
pub const MOST_CHECKED_ITEMS: usize = 4096;

/// A value for each work-item that is checked.
pub type Column = Vec<Value>;

#[derive(Clone)]
pub struct Machine<'a> {
    /// Only its launch and its data are used.
    program: &'a Program,
    flushed: &'a [Type],
    /// The linear global ids.
    pub items: Vec<usize>,
    pub variables: Vec<Column>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, flushed: &'a [Type]) -> Self {
        let count = program.launch.items();
        // An odd step meets every place in a group.
        let step = if count > MOST_CHECKED_ITEMS { count / MOST_CHECKED_ITEMS * 4 + 1 } else { 1 };
        let items: Vec<_> = (0..count).step_by(step).collect();
        let variables = program.variables.iter().map(|ty| vec![ty.decode(0); items.len()]).collect();
        Self { program, flushed, items, variables }
    }

    /// `None` where the statements' behaviour is undefined, or their course unspecified.
    pub fn run(&mut self, statements: &[Statement]) -> Option<()> {
        self.block(statements, &mut vec![true; self.items.len()])
    }

    /// A work-item that breaks out of its loop is no longer `active` afterwards.
    fn block(&mut self, statements: &[Statement], active: &mut [bool]) -> Option<()> {
        for statement in statements {
            match statement {
                Statement::Assign(variable, value) => self.assign(*variable, self.evaluate(value), active)?,
                Statement::If(test, yes, no) => {
                    let mut taken = self.among(active, &self.evaluate(test), |it| it != 0)?;
                    let mut others: Vec<_> = active.iter().zip(&taken).map(|(&all, &taken)| all && !taken).collect();
                    self.block(yes, &mut taken)?;
                    self.block(no, &mut others)?;
                    active.iter_mut().enumerate().for_each(|(item, active)| *active = taken[item] || others[item]);
                }
                Statement::Loop(counter, bound, body) => {
                    let mut inside = active.to_vec();
                    self.assign(*counter, vec![Integer(0); active.len()], &inside)?;
                    let bound = self.evaluate(bound);
                    for done in 0..MOST_ITERATIONS {
                        inside = self.among(&inside, &bound, |bound| done < bound & MOST_ITERATIONS)?;
                        if !inside.contains(&true) {
                            break;
                        }
                        self.block(body, &mut inside)?;
                        self.assign(*counter, vec![Integer(done + 1); active.len()], &inside)?;
                    }
                }
                Statement::BreakIf(test) => {
                    active.copy_from_slice(&self.among(active, &self.evaluate(test), |it| it == 0)?)
                }
                Statement::Exchange(..) if active.contains(&false) => return None,
                Statement::Exchange(variable, source) => {
                    let Some(group) = &self.program.launch.group else { continue };
                    let received =
                        self.evaluate(source).into_iter().zip(&self.items).map(|(source, &item)| match source {
                            Integer(source) => self.variables[*variable][self.neighbour(item, group, source as usize)],
                            other => other,
                        });
                    self.assign(*variable, received.collect(), active)?;
                }
            }
        }
        Some(())
    }

    fn assign(&mut self, variable: usize, values: Column, active: &[bool]) -> Option<()> {
        for (item, value) in values.into_iter().enumerate().filter(|&(item, _)| active[item]) {
            self.variables[variable][item] = (value != Undefined).then_some(value)?;
        }
        Some(())
    }

    /// The active work-items whose values pass a test.
    fn among(&self, active: &[bool], values: &[Value], passes: impl Fn(i128) -> bool) -> Option<Vec<bool>> {
        let judge = |(&active, value): (&bool, &Value)| match *value {
            Integer(integer) => Some(active && passes(integer)),
            _ => (!active).then_some(false),
        };
        active.iter().zip(values).map(judge).collect()
    }

    /// A work-item's global id, less the offset.
    fn position(&self, item: usize, dimension: usize) -> usize {
        let global = &self.program.launch.global;
        item / global[..dimension].iter().product::<usize>() % global[dimension]
    }

    /// The work-item in the same group as `item` whose linear local id is `local`, modulo the group's size.
    fn neighbour(&self, item: usize, group: &[usize], mut local: usize) -> usize {
        let (mut found, mut stride) = (0, 1);
        for (dimension, &size) in group.iter().enumerate() {
            found += stride * (self.position(item, dimension) / size * size + local % size);
            (local, stride) = (local / size, stride * self.program.launch.global[dimension]);
        }
        found
    }

    fn evaluate(&self, expression: &Expression) -> Column {
        let operands: Vec<_> = expression.operands.iter().map(|operand| self.evaluate(operand)).collect();
        self.combine(expression, &operands)
    }

    /// An expression's values, given those of its operands.
    pub fn combine(&self, expression: &Expression, operands: &[Column]) -> Column {
        let (ty, mut row) = (expression.ty, Vec::new());
        let value = |(index, &item): (usize, &usize)| {
            row.clear();
            row.extend(operands.iter().map(|column| column[index]));
            match (expression.form, row.first()) {
                (Form::Constant(value), _) => value,
                (Form::Variable(variable), _) => self.variables[variable][index],
                (Form::Argument(argument), _) => self.program.arguments[argument].1,
                (Form::Query(name, dimension), _) => Integer(ty.wrap(self.query(name, dimension, item) as i128)),
                (Form::Operation(it), _) => it.apply(expression.operands[0].ty, ty, &row, self.flushed),
                (Form::Choice, Some(&Integer(test))) => row[if test != 0 { 1 } else { 2 }],
                _ if row.contains(&Undefined) => Undefined,
                (Form::Load, Some(&Integer(at))) => self.program.table[table_start(ty) + at as usize % TABLE_LENGTH],
                (Form::Lookup, Some(&Integer(at))) => row[1 + at as usize % (row.len() - 1)],
                _ => Unspecified,
            }
        };
        self.items.iter().enumerate().map(value).collect()
    }

    fn query(&self, name: &str, dimension: usize, item: usize) -> usize {
        let (launch, position) = (&self.program.launch, self.position(item, dimension));
        let group = || launch.group.as_ref().expect("only a given group size is asked about")[dimension];
        match name {
            "get_global_id" => position + launch.offset[dimension],
            "get_global_size" => launch.global[dimension],
            "get_local_id" => position % group(),
            "get_group_id" => position / group(),
            "get_local_size" => group(),
            _ => panic!("{name} is no work-item function"),
        }
    }
}

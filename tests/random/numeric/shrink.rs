//! Makes a numeric program smaller while it keeps a property.

use super::operations::Operation;
use super::syntax::{Expression, Form, Program, Statement};

pub fn shrink(mut program: Program, keeps: impl Fn(&Program) -> bool) -> Program {
    // The search goes on where it last succeeded, and ends after a whole round without success.
    let (mut place, mut failures) = (0, 0);
    loop {
        let mut bodies = smaller_blocks(&program.body);
        if failures >= bodies.len() {
            return program;
        }
        place %= bodies.len();
        let candidate = Program { body: bodies.swap_remove(place), ..program.clone() };
        if keeps(&candidate) {
            (program, failures) = (candidate, 0);
        } else {
            (place, failures) = (place + 1, failures + 1);
        }
    }
}

/// The block with one statement left out, or made smaller.
fn smaller_blocks(block: &[Statement]) -> Vec<Vec<Statement>> {
    let with = |index: usize, statements: &[Statement]| [&block[..index], statements, &block[index + 1..]].concat();
    let indices = (0..block.len()).rev();
    let smaller = |index| smaller_statements(&block[index]).into_iter().map(move |it| with(index, &it));
    indices.clone().map(|index| with(index, &[])).chain(indices.flat_map(smaller)).collect()
}

fn smaller_statements(statement: &Statement) -> Vec<Vec<Statement>> {
    use Statement::*;
    let each = |expression, make: &dyn Fn(Expression) -> Statement| -> Vec<_> {
        smaller_expressions(expression).into_iter().map(|it| vec![make(it)]).collect()
    };
    let within = |block, make: &dyn Fn(Vec<Statement>) -> Statement| -> Vec<_> {
        smaller_blocks(block).into_iter().map(|it| vec![make(it)]).collect()
    };
    match statement {
        Assign(variable, value) => each(value, &|it| Assign(*variable, it)),
        BreakIf(test) => each(test, &BreakIf),
        Exchange(variable, source) => each(source, &|it| Exchange(*variable, it)),
        If(test, yes, no) => [
            vec![yes.clone(), no.clone()],
            within(yes, &|it| If(test.clone(), it, no.clone())),
            within(no, &|it| If(test.clone(), yes.clone(), it)),
            each(test, &|it| If(it, yes.clone(), no.clone())),
        ]
        .concat(),
        Loop(counter, bound, body) => {
            [within(body, &|it| Loop(*counter, bound.clone(), it)), each(bound, &|it| Loop(*counter, it, body.clone()))]
                .concat()
        }
    }
}

/// The expression with one operation replaced by one of its operands.
fn smaller_expressions(expression: &Expression) -> Vec<Expression> {
    let mut all = Vec::new();
    for operand in &expression.operands {
        if operand.ty == expression.ty {
            all.push(operand.clone());
        } else if !matches!(expression.form, Form::Operation(Operation::Cast)) {
            all.push(Expression {
                ty: expression.ty,
                form: Form::Operation(Operation::Cast),
                operands: vec![operand.clone()],
            });
        }
    }
    for (index, operand) in expression.operands.iter().enumerate() {
        for smaller in smaller_expressions(operand) {
            let mut changed = expression.clone();
            changed.operands[index] = smaller;
            all.push(changed);
        }
    }
    all
}

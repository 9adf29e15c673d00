//! Emits a kernel's [`Structure`], and carries values across it.
//!
//! A phi is a variable that its edges set. A value that is used outside the construct where it is made goes through a
//! variable too. Vulkan drivers put both back into registers.

use super::Emitter;
use super::builder::{Builder, Prim, Val, Variable};
use super::structure::{Statement, Structure, breaks};
use crate::analysis::{control::graph::Node, intrinsics::Intrinsic};
use crate::error::{Result, error};
use crate::llvm::{Block, Opcode, Value, ValueKind};
use rspirv::spirv::{LoopControl, Op};
use std::collections::{HashMap, HashSet};

pub struct Flow<'m> {
    blocks: Vec<Block<'m>>,
    nodes: HashMap<Block<'m>, Node>,
    structure: Structure,
    current: Node,
    selector: Variable,
    /// The instructions that are used where they are out of scope.
    escaping: HashSet<Value<'m>>,
    carried: HashMap<Value<'m>, Vec<Variable>>,
    variables: HashMap<Value<'m>, Vec<Variable>>,
    /// For each edge, its phis and their values.
    assignments: HashMap<(Node, Node), HashMap<Value<'m>, Value<'m>>>,
}

impl<'m> Flow<'m> {
    pub fn analyse(spirv: &mut Builder, kernel: Value<'m>) -> Result<(Self, Vec<Statement>)> {
        let blocks = kernel.blocks();
        let nodes: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        if let Some(block) = blocks.iter().find(|block| !block.ends_plainly()) {
            return Err(error!("a computed goto isn't part of OpenCL C").at(block.terminator()));
        }
        let mut structure = Structure::new(&kernel.successor_lists()).expect("fix-irreducible has run");

        let (mut escaping, mut assignments) = (HashSet::new(), HashMap::<_, HashMap<_, _>>::new());
        let mut note_use = |value: Value<'m>, user: Node| {
            let is_instruction = matches!(value.kind(), ValueKind::Instruction(_));
            if is_instruction && structure.is_reachable(user) && !structure.sees(user, nodes[&value.block()]) {
                escaping.insert(value);
            }
        };
        for (node, instruction) in kernel.instructions().map(|it| (nodes[&it.block()], it)) {
            if !instruction.is(Opcode::LLVMPHI) {
                instruction.operands().for_each(|operand| note_use(operand, node));
                continue;
            }
            for (from, value) in instruction.incoming() {
                note_use(value, nodes[&from]);
                assignments.entry((nodes[&from], node)).or_default().insert(instruction, value);
            }
        }
        let (body, selector) = (std::mem::take(&mut structure.body), spirv.variable(Prim::U32));
        let (carried, variables) = Default::default();
        Ok((Self { blocks, nodes, structure, current: 0, selector, escaping, carried, variables, assignments }, body))
    }

    fn has_barrier(&self, statements: &[Statement]) -> bool {
        statements.iter().any(|statement| match statement {
            Statement::Code(node) => self.blocks[*node].instructions().any(|it| Intrinsic::Barrier.is_called_by(it)),
            Statement::Branch(_, arms) => arms.iter().any(|arm| self.has_barrier(arm)),
            Statement::IfSelected(_, body) | Statement::Loop(body) => self.has_barrier(body),
            _ => false,
        })
    }

    /// Whether a value's results are in scope here.
    pub fn sees(&self, value: Value<'m>) -> bool {
        !matches!(value.kind(), ValueKind::Instruction(_))
            || self.structure.sees(self.current, self.nodes[&value.block()])
    }
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Code(node) => {
                self.flow.current = *node;
                let block = self.flow.blocks[*node];
                for instruction in block.instructions().take_while(|&it| it != block.terminator()) {
                    self.define(instruction).map_err(|error| error.at(instruction))?;
                }
            }
            Statement::Branch(node, [yes, no]) => {
                let condition = self.condition(*node)?;
                self.spirv.begin_if(condition);
                self.statements(yes)?;
                self.spirv.begin_else();
                self.statements(no)?;
                self.spirv.end();
            }
            &Statement::Edge { from, to } => {
                self.flow.current = from;
                for phi in self.flow.blocks[to].phis() {
                    let values = self.value(self.flow.assignments[&(from, to)][&phi])?;
                    let variables = self.variables(phi)?;
                    for (variable, value) in variables.into_iter().zip(values) {
                        let value = self.spirv.phi_input(phi, value);
                        self.spirv.set(variable, value);
                    }
                }
            }
            &Statement::Select(node) if self.flow.structure.is_selected(node) => {
                let node = self.spirv.word(node as u32);
                self.spirv.set(self.flow.selector, node);
            }
            Statement::Select(_) => {}
            Statement::IfSelected(node, body) => {
                let selected = self.test_selector(Op::IEqual, *node);
                self.spirv.begin_if(selected);
                self.statements(body)?;
                self.spirv.end();
            }
            Statement::Loop(body) => self.repeat(body)?,
            Statement::Break => self.spirv.break_loop(),
            Statement::BreakUnlessSelected(node) => {
                let other = self.test_selector(Op::INotEqual, *node);
                self.spirv.break_if(other);
            }
        }
        Ok(())
    }

    /// A loop that ends in its test keeps the test on its back edge. Given a break instead, NVIDIA's compiler peels a
    /// iteration off and copies registers in all the others.
    fn repeat(&mut self, body: &[Statement]) -> Result<()> {
        use Statement::{Branch, Break, Edge, Select};
        let stays = !self.target.tuning.unrolls_barriers && self.flow.has_barrier(body);
        self.spirv.begin_loop(if stays { LoopControl::DONT_UNROLL } else { LoopControl::NONE });
        if !breaks(body) {
            self.spirv.open_endless_loop();
        }
        if let [iteration @ .., Branch(node, [yes, no])] = body
            && let continues = matches!(no.last(), Some(Break))
            && let [again @ Edge { .. }, Select(_)] = if continues { &yes[..] } else { no }
            && let [out @ Edge { .. }, select @ Select(_), Break] = if continues { &no[..] } else { yes }
        {
            self.statements(iteration)?;
            let condition = self.condition(*node)?;
            // Both edges' assignments run. Those of the edge that isn't taken are overwritten before they are read.
            [again, out, select].into_iter().try_for_each(|statement| self.statement(statement))?;
            self.spirv.end_loop_on(condition, continues);
        } else {
            self.statements(body)?;
            self.spirv.end();
        }
        Ok(())
    }

    fn condition(&mut self, node: Node) -> Result<Val> {
        self.single(self.flow.blocks[node].terminator().condition().expect("the branch has two ways"))
    }

    fn test_selector(&mut self, test: Op, node: Node) -> Val {
        let selector = self.spirv.get(self.flow.selector);
        self.spirv.compare_with(test, selector, node as u32)
    }

    fn define(&mut self, instruction: Value<'m>) -> Result<()> {
        if self.memory.is_variable(instruction) {
            return Ok(());
        }
        if !self.define_offset(instruction)? {
            let values = if instruction.is(Opcode::LLVMPHI) {
                self.variables(instruction)?.into_iter().map(|variable| self.spirv.get(variable)).collect()
            } else {
                self.compute(instruction)?
            };
            self.values.insert(instruction, values);
        }
        if self.flow.escaping.contains(&instruction) {
            let values = self.value(instruction)?;
            let variables: Vec<_> = values.iter().map(|value| self.spirv.variable(value.prim)).collect();
            variables.iter().zip(values).for_each(|(&variable, value)| self.spirv.set(variable, value));
            self.flow.carried.insert(instruction, variables);
        }
        Ok(())
    }

    /// The scalars of an instruction that isn't in scope.
    pub(super) fn carried(&mut self, instruction: Value<'m>) -> Vec<Val> {
        self.flow.carried[&instruction].iter().map(|&variable| self.spirv.get(variable)).collect()
    }

    /// The variables that hold a phi, or a private object that needs no address.
    pub(super) fn variables(&mut self, owner: Value<'m>) -> Result<Vec<Variable>> {
        if !self.flow.variables.contains_key(&owner) {
            let ty = if owner.is(Opcode::LLVMPHI) { owner.ty() } else { owner.allocated_type() };
            let variables = self.scalars(ty)?.iter().map(|scalar| self.spirv.variable(scalar.prim())).collect();
            self.flow.variables.insert(owner, variables);
        }
        Ok(self.flow.variables[&owner].clone())
    }
}

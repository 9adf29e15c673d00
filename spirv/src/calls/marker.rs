//! Calls of functions without a body, which stand for the ways into and out of a shared function. LLVM's passes must
//! assume that each does anything, so they stay in order, and what they are given is kept.

use crate::llvm::{Effects, Inserter, Module, Type, Value};

const PREFIX: &str = "__vulcl_shared.";

/// The number of a kernel's own code, or of a function's copy in it. A caller's is lower than its callee's.
pub type Body = usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    /// Gives the unknown number by which a kernel's entry leads to every body, so that none counts as dead.
    Choice,
    /// In a body's first block.
    Enter(Body),
    /// Follows [`Self::Enter`], and gives the call's argument of this index.
    Parameter(Body, usize),
    /// Takes the arguments, and gives the result.
    Call(Body),
    /// Takes the result, if there is one.
    Return(Body),
    /// A call that has been replaced.
    Spent,
}

impl Marker {
    pub fn of(instruction: Value) -> Option<Self> {
        let name = instruction.callee()?.name();
        let mut parts = name.strip_prefix(PREFIX)?.split('.');
        let (kind, mut number) = (parts.next()?, || parts.next()?.parse().ok());
        Some(match kind {
            "choice" => Self::Choice,
            "enter" => Self::Enter(number()?),
            "parameter" => Self::Parameter(number()?, number()?),
            "call" => Self::Call(number()?),
            "return" => Self::Return(number()?),
            _ => Self::Spent,
        })
    }

    fn name(self) -> String {
        match self {
            Self::Choice => format!("{PREFIX}choice"),
            Self::Enter(body) => format!("{PREFIX}enter.{body}"),
            Self::Parameter(body, index) => format!("{PREFIX}parameter.{body}.{index}"),
            Self::Call(body) => format!("{PREFIX}call.{body}"),
            Self::Return(body) => format!("{PREFIX}return.{body}"),
            Self::Spent => format!("{PREFIX}spent"),
        }
    }

    pub fn add<'m>(self, at: &Inserter<'m>, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let call = at.call(&self.name(), result, arguments);
        // A loop that holds a call only looks short, and mustn't be unrolled.
        ["convergent", "noduplicate"].into_iter().for_each(|attribute| call.add_attribute(attribute));
        call
    }
}

/// Leaves a call without users for `dce` to delete.
pub fn spend(module: &Module, call: Value) {
    let callee = call.callee().expect("the call is direct");
    module.redirect(call, &format!("{}.{}", Marker::Spent.name(), callee.name()));
    call.callee().expect("the call is direct").set_effects(Effects::None);
}

/// Does the same for all markers.
pub fn spend_all(module: &Module) {
    module.functions().filter(|it| it.name().starts_with(PREFIX)).for_each(|it| it.set_effects(Effects::None));
}

pub fn is_gathered(kernel: Value) -> bool {
    kernel.entry().instructions().any(|instruction| Marker::of(instruction) == Some(Marker::Choice))
}

//! Markers: the calls that stand for the ways into and out of a shared function, from `gather_calls` to
//! `dispatch_calls`.
//!
//! LLVM's passes must assume that a marker does anything. So markers stay in order, and their arguments stay alive.

use super::Intrinsic;
use crate::llvm::Value;

const PREFIX: &str = "__vulcl_shared.";

/// The number of a kernel's own code, or of a function's copy in it. A caller's is lower than its callee's.
pub type Body = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    /// Gives an unknown number for the switch from a kernel's entry to every body, so that LLVM deletes none as dead.
    Choice,
    /// Marks a body's first block.
    Enter(Body),
    /// Follows [`Self::Enter`], and gives the call's argument of this index.
    Parameter(Body, usize),
    /// Stands for a call of a body: it takes the arguments, and gives the result.
    Call(Body),
    /// Stands for a body's return, and takes the result if there is one.
    Return(Body),
    /// A call that has been replaced.
    Dead,
}

impl Marker {
    pub fn of(instruction: Value) -> Option<Self> {
        if let Intrinsic::Marker(marker) = Intrinsic::of(instruction)? { Some(marker) } else { None }
    }

    /// `name` is what follows the prefix.
    pub(super) fn parse(name: &str) -> Option<Self> {
        let mut parts = name.split('.');
        let (kind, mut number) = (parts.next()?, || parts.next()?.parse().ok());
        Some(match kind {
            "choice" => Self::Choice,
            "enter" => Self::Enter(number()?),
            "parameter" => Self::Parameter(number()?, number()?),
            "call" => Self::Call(number()?),
            "return" => Self::Return(number()?),
            _ => Self::Dead,
        })
    }

    pub fn symbol(self) -> String {
        match self {
            Self::Choice => format!("{PREFIX}choice"),
            Self::Enter(body) => format!("{PREFIX}enter.{body}"),
            Self::Parameter(body, index) => format!("{PREFIX}parameter.{body}.{index}"),
            Self::Call(body) => format!("{PREFIX}call.{body}"),
            Self::Return(body) => format!("{PREFIX}return.{body}"),
            Self::Dead => format!("{PREFIX}dead"),
        }
    }
}

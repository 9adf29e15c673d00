//! What a driver can get wrong, and whether that breaches the specification or only vulcl's promises.

use super::case::Id;
use serde::{Deserialize, Serialize, Serializer};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Crash,
    Hang,
    CallFailed,
    CommandFailed,
    WrongData,
    RanEarly,
    WaitEndedEarly,
    ErrorSwallowed,
    CallbackLost,
    CallbackLostOnError,
    CallbackEarly,
    CallbackStatus,
    TimesUnordered,
    EnqueueBlocks,
    StatusBackwards,
    QueueOrder,
    TimesOverlap,
    CallbackRepeated,
    CallbackOrder,
}

impl Rule {
    /// The promises that a violation breaches, in a case that relies on `relied`. None means the specification.
    pub fn breach(self, relied: Promises) -> Promises {
        match self {
            Self::EnqueueBlocks => Promises::of(&[2]),
            Self::StatusBackwards | Self::QueueOrder | Self::TimesOverlap => Promises::of(&[4]),
            Self::CallbackRepeated => Promises::of(&[5]),
            Self::CallbackOrder => Promises::of(&[6]),
            _ => relied,
        }
    }

    /// Whether it shows only when the deadline passes.
    pub fn is_stall(self) -> bool {
        matches!(self, Self::Hang | Self::CallbackLost | Self::CallbackLostOnError | Self::EnqueueBlocks)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Violation {
    pub rule: Rule,
    pub step: Option<Id>,
    pub message: String,
}

/// A set of the promises P1 to P9.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Promises(u16);

impl Promises {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(0x3fe);
    pub const NO_FLUSH: Self = Self::of(&[1]);
    pub const INDEPENDENCE: Self = Self::of(&[3]);
    pub const EVERY_CALLBACK: Self = Self::of(&[5]);
    pub const BLOCKING_CALLBACKS: Self = Self::of(&[7]);
    pub const ERRORS: Self = Self::of(&[8]);
    pub const ABANDONING: Self = Self::of(&[9]);

    pub const fn of(numbers: &[u8]) -> Self {
        match numbers {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first | Self::of(rest).0),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn contains(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// The kind of a finding that breaches these promises.
    pub fn kind(self) -> &'static str {
        if self == Self::NONE { "specification" } else { "promise" }
    }

    fn names(self) -> Vec<String> {
        (1..=9).filter(|n| self.0 >> n & 1 == 1).map(|n| format!("P{n}")).collect()
    }
}

impl fmt::Display for Promises {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&if *self == Self::NONE { "the specification".into() } else { self.names().join("+") })
    }
}

impl Serialize for Promises {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.names().serialize(serializer)
    }
}

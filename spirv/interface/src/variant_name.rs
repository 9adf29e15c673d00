//! What logs, traces and `vulcl compile --variant` call a variant and its numbers.

use crate::{Argument, ArgumentKind, Assumptions, Facts, Number};

impl Number {
    pub fn name(self, arguments: &[Argument]) -> String {
        match self {
            Self::Argument { index, offset, bytes } => {
                let Argument { name, kind, .. } = &arguments[usize::from(index)];
                let name = if name.is_empty() { format!("argument_{index}") } else { name.clone() };
                if *kind == (ArgumentKind::Value { bytes: bytes.into() }) { name } else { format!("{name}+{offset}") }
            }
            Self::GlobalSize(axis) => format!("get_global_size({axis})"),
            Self::GroupCount(axis) => format!("get_num_groups({axis})"),
            Self::GroupSize(axis) => format!("get_local_size({axis})"),
        }
    }
}

impl Assumptions {
    /// The variant's name in logs and traces: `general`, `usual`, or as in `n=2048,radius=2`.
    pub fn name(&self, arguments: &[Argument]) -> String {
        let Facts { has_small_buffers, has_small_range, .. } = self.facts;
        match (self.facts, self.numbers.is_empty()) {
            (Facts::USUAL, true) => return "usual".into(),
            (facts, true) if facts == Facts::default() => return "general".into(),
            _ => {}
        }
        let is_pointer = |it: &Argument| matches!(it.kind, ArgumentKind::Global | ArgumentKind::Constant);
        let shared =
            arguments.iter().enumerate().filter(|&(index, it)| is_pointer(it) && !self.facts.is_distinct(index));
        let unusual = [(has_small_buffers, "any buffers"), (has_small_range, "any range")];
        let parts = (self.numbers.iter().map(|(number, value)| format!("{}={value}", number.name(arguments))))
            .chain(shared.map(|(_, argument)| format!("{} shared", argument.name)))
            .chain(unusual.into_iter().filter(|&(holds, _)| !holds).map(|(_, words)| words.into()));
        parts.collect::<Vec<_>>().join(",")
    }
}

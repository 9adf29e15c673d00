//! Numbers the places in a kernel that can fault (*sites*) and the objects that they touch (*referents*).
//!
//! A fault's report holds only these numbers. The driver looks them up in the kernel's [`Legend`].

use crate::llvm::Value;
use std::collections::HashMap;
use vulcl_interface::guard::{Action, Legend, Location, Referent, Site};

#[derive(Clone, Default)]
pub struct Numbering {
    pub legend: Legend,
    accesses: HashMap<Site, u32>,
    referents: HashMap<Referent, u32>,
}

/// What the guards have numbered so far, by kernel.
#[derive(Clone, Default)]
pub struct Legends(HashMap<String, Numbering>);

impl Legends {
    pub fn of(&mut self, kernel: Value) -> &mut Numbering {
        self.0.entry(kernel.name().into()).or_default()
    }

    pub fn take(&mut self, kernel: &str) -> Legend {
        self.0.remove(kernel).unwrap_or_default().finish()
    }
}

fn site(action: Action, instruction: Option<Value>) -> Site {
    Site { action, location: instruction.and_then(location) }
}

pub fn location(instruction: Value) -> Location {
    instruction.location().map(|(file, line, _)| (String::from_utf8_lossy(&file).into(), line))
}

fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}

impl Numbering {
    /// Accesses of one kind on one line share a number, so they are reported once.
    pub fn access(&mut self, action: Action, instruction: Value) -> u32 {
        let entry = self.accesses.entry(site(action, Some(instruction)));
        *entry.or_insert_with_key(|site| push(&mut self.legend.sites, site.clone()))
    }

    /// A new number for a barrier, or for the kernel's end.
    pub fn place(&mut self, barrier: Option<Value>) -> u32 {
        push(&mut self.legend.sites, site(barrier.map_or(Action::End, |_| Action::Barrier), barrier))
    }

    pub fn referent(&mut self, referent: Referent) -> u32 {
        *self.referents.entry(referent).or_insert_with_key(|it| push(&mut self.legend.referents, it.clone()))
    }

    pub fn finish(self) -> Legend {
        self.legend
    }
}

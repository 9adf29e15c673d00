//! The host addresses that the driver has given to the application, and the objects that they belong to.
//!
//! The application may pass such an address wherever it passes a host pointer, in any context, and then free or
//! release its owner. So whatever keeps a host pointer also holds its lender.

use crate::runtime::Memory;
use crate::runtime::memory::svm::Allocation;
use crate::sys::memory::HostBytes;
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// By their first address. They don't overlap.
static LOANS: RwLock<BTreeMap<usize, Entry>> = RwLock::new(BTreeMap::new());

pub enum Lender {
    Svm(#[expect(dead_code, reason = "it is only held")] Arc<Allocation>),
    /// An object that has been mapped, or whose sub-buffer or image has.
    Mapped(Arc<Memory>),
}

enum WeakLender {
    Svm(Weak<Allocation>),
    Mapped(Weak<Memory>),
}

struct Entry {
    end: usize,
    lender: WeakLender,
}

/// A lender's place in the table, which it must drop before its memory goes.
pub struct Loan {
    start: usize,
    lender: usize,
}

impl Loan {
    pub fn of_allocation(bytes: HostBytes, allocation: &Weak<Allocation>) -> Self {
        Self::new(bytes, WeakLender::Svm(allocation.clone()), true)
    }

    pub fn of_mapped(bytes: HostBytes, memory: &Arc<Memory>) -> Self {
        Self::new(bytes, WeakLender::Mapped(Arc::downgrade(memory)), memory.host().is_none())
    }

    /// Objects over the application's memory may overlap, and the first keeps its place. They give way to memory that
    /// `is_ours`, which they can overlap only if the application has freed theirs.
    fn new(bytes: HostBytes, lender: WeakLender, is_ours: bool) -> Self {
        let (start, end) = (bytes.start().addr(), bytes.start().addr() + bytes.size());
        let (loan, mut loans) = (Self { start, lender: lender.address() }, LOANS.write());
        while let Some((&other, _)) = loans.range(..end).next_back().filter(|(_, other)| other.end > start) {
            if !is_ours {
                return loan;
            }
            loans.remove(&other);
        }
        loans.insert(start, Entry { end, lender });
        loan
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut loans = LOANS.write();
        if loans.get(&self.start).is_some_and(|entry| entry.lender.address() == self.lender) {
            loans.remove(&self.start);
        }
    }
}

impl WeakLender {
    fn address(&self) -> usize {
        match self {
            Self::Svm(allocation) => allocation.as_ptr().addr(),
            Self::Mapped(memory) => memory.as_ptr().addr(),
        }
    }
}

/// The object whose memory an address lies in, if it is one of ours.
pub fn find(pointer: *const u8) -> Option<Lender> {
    let loans = LOANS.read();
    let (_, entry) = loans.range(..=pointer.addr()).next_back().filter(|(_, entry)| pointer.addr() < entry.end)?;
    match &entry.lender {
        WeakLender::Svm(allocation) => allocation.upgrade().map(Lender::Svm),
        WeakLender::Mapped(memory) => memory.upgrade().map(Lender::Mapped),
    }
}

//! The border with C: handles, raw pointers, the replies to queries, and entry points that never unwind.

pub(super) mod describe;
mod dispatch;
mod entry;
mod info;
mod object;
mod pointers;
mod refusal;

pub(super) use {dispatch::table, entry::*, info::*, object::*, pointers::*, refusal::*};

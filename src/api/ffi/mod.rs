//! The border with C: handles, raw pointers, the replies to queries, and entry points that never unwind.

pub mod dispatch;
pub mod entry;
pub mod info;
pub mod object;
pub mod pointers;
pub mod refusal;

//! What stall reports and traces call an event.

use std::fmt::{Display, Formatter, Result};
use std::sync::Arc;
use tracing::Span;

#[derive(Debug)]
pub struct Label {
    /// As in "read buffer".
    pub kind: &'static str,
    pub kernel: Option<Arc<str>>,
    /// The number of its command queue, or 0 for none.
    pub queue: u64,
    /// The application doesn't know of it, so the commands that it fails show its error code as their own.
    pub is_hidden: bool,
    /// It is given the event's status and times when that finishes.
    pub span: Span,
}

impl Label {
    pub fn of(kind: &'static str) -> Self {
        Self { kind, kernel: None, queue: 0, is_hidden: false, span: Span::none() }
    }
}

impl Display for Label {
    fn fmt(&self, formatter: &mut Formatter) -> Result {
        match &self.kernel {
            Some(kernel) => write!(formatter, "{} `{}`", self.kind, kernel.escape_debug()),
            None => formatter.write_str(self.kind),
        }
    }
}

//! Reads the fields of spans: all as the arguments of a record, and those that the summary needs as values too.

use super::chrome::argument;
use compact_str::CompactString;
use std::fmt::{Debug, Write};
use tracing::field::{Field, Visit};

#[derive(Default)]
pub struct Fields {
    /// For [`super::chrome::Records`]. It leaves out what a record shows in other ways.
    pub arguments: Vec<u8>,
    /// A kernel's name, or else a command's kind or a phase's name.
    pub name: CompactString,
    pub is_kernel: bool,
    /// A hash of a kernel's program.
    pub program: u64,
    /// The number of the command buffer that a command replays.
    pub command_buffer: Option<u64>,
    /// A launch's sizes, or a command buffer's kernels.
    pub shape: CompactString,
    pub statistics: String,
    /// A launch that isn't timed with the others. A pipeline may be for counting too.
    pub is_first: bool,
    pub is_counted: bool,
    /// These five are there only with counters.
    pub class: u64,
    pub items: u64,
    pub digest: u64,
    pub sample: String,
    pub source: String,
    pub queue: u64,
    pub device: u64,
    pub bytes: Option<u64>,
    pub status: Option<i64>,
    pub is_cached: bool,
    pub queued: u64,
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
}

impl Fields {
    pub fn new() -> Self {
        Self { arguments: Vec::with_capacity(256), ..Self::default() }
    }
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "program" => self.program = value,
            "class" => self.class = value,
            "items" => self.items = value,
            "digest" => self.digest = value,
            "queue" => self.queue = value,
            "device" => self.device = value,
            "submitted" => self.submitted = value,
            "started" => self.started = value,
            "ended" => self.ended = value,
            "queued" => self.queued = value,
            name => {
                self.bytes = (name == "bytes").then_some(value).or(self.bytes);
                self.command_buffer = (name == "command_buffer").then_some(value).or(self.command_buffer);
                argument(&mut self.arguments, name, &value);
            }
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.status = (field.name() == "status").then_some(value).or(self.status);
        argument(&mut self.arguments, field.name(), &value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.is_cached |= field.name() == "cached" && value;
        argument(&mut self.arguments, field.name(), &value);
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "kind" | "phase" => self.name = value.into(),
            "sample" => value.clone_into(&mut self.sample),
            "source" => value.clone_into(&mut self.source),
            "apart" => {
                (self.is_first, self.is_counted) = (value == "first", value == "counted");
                argument(&mut self.arguments, "apart", &value);
            }
            "kernel" => {
                self.name = value.into();
                self.is_kernel = true;
                argument(&mut self.arguments, "kernel", &value);
            }
            name => {
                if name == "statistics" {
                    value.clone_into(&mut self.statistics);
                } else if name == "kernels" {
                    self.shape = value.escape_debug().collect();
                }
                argument(&mut self.arguments, name, &value);
            }
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let mut text = CompactString::default();
        // Writing to a string can't fail.
        let _ = write!(text, "{value:?}");
        argument(&mut self.arguments, field.name(), &text.as_str());
        if field.name() == "shape" {
            self.shape = text;
        }
    }
}

//! The names of commands, and the span that each has from its enqueue until its event is released.

use crate::event::{Event, Label};
use opencl_sys::*;
use std::sync::Arc;
use tracing::field::Empty;

/// What a command works on.
pub enum Subject {
    Nothing,
    /// The bytes that it copies or fills. A map that copies nothing has 0.
    Bytes(usize),
    Kernel(Arc<str>, Grid),
    /// A command buffer, with the names of its first kernels.
    Replay {
        number: u64,
        commands: usize,
        kernels: Option<Arc<str>>,
    },
}

pub fn label(kind: cl_command_type, subject: Subject, queue: u64, device: usize, wait_list: &[Arc<Event>]) -> Label {
    let (kernel, grid, bytes, replay) = match subject {
        Subject::Nothing => (None, None, None, None),
        Subject::Bytes(bytes) => (None, None, Some(bytes), None),
        Subject::Kernel(name, grid) => (Some(name), Some(grid), None, None),
        Subject::Replay { number, commands, kernels } => (None, None, None, Some((number, commands, kernels))),
    };
    let kind = name(kind);
    // With the call as its parent, the call's span would stay open for as long as this one.
    let span = tracing::debug_span!(
        target: "vulcl::event", parent: None, "command",
        kind, queue, device, kernel = kernel.as_deref(), shape = grid.map(display), bytes,
        command_buffer = replay.as_ref().map(|it| it.0), commands = replay.as_ref().map(|it| it.1),
        kernels = replay.as_ref().and_then(|it| it.2.as_deref()),
        variant = Empty, program = Empty, apart = Empty, class = Empty, items = Empty,
        status = Empty, queued = Empty, submitted = Empty, started = Empty, ended = Empty,
    );
    if !span.is_disabled() {
        wait_list.iter().for_each(|event| _ = span.follows_from(&event.label.span));
    }
    let (kind, kernel) = replay.and_then(|it| it.2).map_or((kind, kernel), |all| ("command buffer with", Some(all)));
    Label { kind, kernel, queue, is_hidden: false, span }
}

/// A launch's sizes. It shows as "1024x768 / 16x16": the global size, then the group's.
#[derive(Clone, Copy)]
pub struct Grid {
    pub dimensions: u32,
    pub global: [u64; 3],
    pub group: [u32; 3],
}

impl std::fmt::Display for Grid {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        for (start, sizes) in [("", self.global), (" / ", self.group.map(u64::from))] {
            for (axis, &size) in sizes[..self.dimensions as usize].iter().enumerate() {
                formatter.write_str(if axis == 0 { start } else { "x" })?;
                formatter.write_str(itoa::Buffer::new().format(size))?;
            }
        }
        Ok(())
    }
}

fn name(kind: cl_command_type) -> &'static str {
    match kind {
        CL_COMMAND_NDRANGE_KERNEL | CL_COMMAND_TASK => "kernel",
        CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT => "read buffer",
        CL_COMMAND_WRITE_BUFFER | CL_COMMAND_WRITE_BUFFER_RECT => "write buffer",
        CL_COMMAND_COPY_BUFFER | CL_COMMAND_COPY_BUFFER_RECT => "copy buffer",
        CL_COMMAND_FILL_BUFFER => "fill buffer",
        CL_COMMAND_MAP_BUFFER => "map buffer",
        CL_COMMAND_READ_IMAGE => "read image",
        CL_COMMAND_WRITE_IMAGE => "write image",
        CL_COMMAND_COPY_IMAGE => "copy image",
        CL_COMMAND_COPY_IMAGE_TO_BUFFER => "copy image to buffer",
        CL_COMMAND_COPY_BUFFER_TO_IMAGE => "copy buffer to image",
        CL_COMMAND_FILL_IMAGE => "fill image",
        CL_COMMAND_MAP_IMAGE => "map image",
        CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP => "unmap",
        CL_COMMAND_MIGRATE_MEM_OBJECTS | CL_COMMAND_SVM_MIGRATE_MEM | CL_COMMAND_MIGRATEMEM_INTEL => "migrate",
        CL_COMMAND_MEMCPY_INTEL => "copy USM",
        CL_COMMAND_MEMFILL_INTEL => "fill USM",
        CL_COMMAND_MEMADVISE_INTEL => "advise",
        CL_COMMAND_SVM_MEMCPY => "copy SVM",
        CL_COMMAND_SVM_MEMFILL => "fill SVM",
        CL_COMMAND_SVM_MAP => "map SVM",
        CL_COMMAND_SVM_FREE => "free SVM",
        CL_COMMAND_COMMAND_BUFFER_KHR => "command buffer",
        CL_COMMAND_MARKER => "marker",
        CL_COMMAND_BARRIER => "barrier",
        _ => "command",
    }
}

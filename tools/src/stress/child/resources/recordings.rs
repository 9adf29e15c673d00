//! The command buffers of a case. The loader doesn't export their calls, which come from the platform.

use super::Resources;
use crate::stress::case::{Case, Command, RECORDER, Recording};
use crate::stress::child::opencl::{OrStop, Raw};
use crate::stress::child::stop;
use crate::stress::rule::Rule;
use opencl_sys::*;
use std::ptr::{null, null_mut};
use vulcl_client::{Outcome, try_extension};

/// Calls the function that a type is named for, and gives its name and result. It needs an `unsafe` block.
macro_rules! extension {
    ($type:ident($($argument:expr),* $(,)?)) => {{
        let name = stringify!($type).trim_end_matches("_t");
        let missing = || stop(Rule::CallFailed, None, format!("the platform doesn't give {name}"));
        (name, try_extension!($type).unwrap_or_else(missing)($($argument),*))
    }};
}

fn called((call, code): (&'static str, cl_int)) -> Outcome {
    Outcome { call, code, value: () }
}

impl Resources {
    pub fn record(&self, case: &Case, recording: &Recording) -> Raw {
        let mut code = 0;
        // SAFETY: the list is one live queue.
        let (name, made) =
            unsafe { extension!(clCreateCommandBufferKHR_t(1, &self.queues[recording.queue].0, null(), &mut code)) };
        called((name, code)).or_stop(None);
        let mut points = Vec::new();
        for (command, earlier) in recording.commands.iter().zip(case.sync_points(recording)) {
            let waits: Vec<_> = earlier.into_iter().map(|index| points[index]).collect();
            points.push(self.record_command(case, Raw(made), command, &waits));
        }
        // SAFETY: the command buffer is alive.
        called(unsafe { extension!(clFinalizeCommandBufferKHR_t(made)) }).or_stop(None);
        Raw(made)
    }

    fn record_command(
        &self,
        case: &Case,
        target: Raw,
        command: &Command,
        waits: &[cl_sync_point_khr],
    ) -> cl_sync_point_khr {
        let ((count, list), mut point) = (vulcl_client::list(waits), 0);
        macro_rules! record {
            ($type:ident($($argument:expr),*)) => {
                extension!($type(target.0, null_mut(), null(), $($argument,)* count, list, &mut point, null_mut()))
            };
        }
        let mem = |buffer: usize| self.buffers[buffer].0;
        let svm = |buffer: usize| self.svm.get(&buffer).map(|pointer| pointer.0);
        let size = |buffer: usize| 4 * case.buffers[buffer].words;
        // SAFETY: the objects are alive, no step has begun, and the model has checked the sizes.
        let result = unsafe {
            match *command {
                Command::Launch { kernel, ref buffers, value, group } => {
                    let (object, words) = (self.kernels[&(kernel, RECORDER)], case.buffers[buffers[0]].words);
                    self.set_arguments(None, (kernel, object), buffers, value);
                    record!(clCommandNDRangeKernelKHR_t(object.0, 1, null(), &words, &group))
                }
                Command::Copy { from, to } => match svm(from).zip(svm(to)) {
                    Some((source, target)) => record!(clCommandSVMMemcpyKHR_t(target, source, size(to))),
                    None => record!(clCommandCopyBufferKHR_t(mem(from), mem(to), 0, 0, size(to))),
                },
                Command::Fill { buffer, value } => {
                    let pattern = (&raw const value).cast();
                    match svm(buffer) {
                        Some(to) => record!(clCommandSVMMemFillKHR_t(to, pattern, 4, size(buffer))),
                        None => record!(clCommandFillBufferKHR_t(mem(buffer), pattern, 4, 0, size(buffer))),
                    }
                }
                Command::Barrier => record!(clCommandBarrierWithWaitListKHR_t()),
                _ => unreachable!("the model has checked it"),
            }
        };
        called(result).or_stop(None);
        point
    }
}

/// Enqueues the command buffer, on `queue` if one is given and otherwise on its own.
///
/// # Safety
/// The objects and the `count` events in `list` are alive, and `made` is null or writable.
pub unsafe fn replay(
    buffer: Raw,
    queue: Option<Raw>,
    (count, list): (u32, *const cl_event),
    made: *mut cl_event,
) -> Outcome {
    let mut queue = queue.map(|queue| queue.0);
    let (queues, first) = queue.as_mut().map_or((0, null_mut()), |queue| (1, std::ptr::from_mut(queue)));
    // SAFETY: as the caller promises.
    called(unsafe { extension!(clEnqueueCommandBufferKHR_t(queues, first, buffer.0, count, list, made)) })
}

/// # Safety
/// Nothing uses the command buffer afterwards.
pub unsafe fn release(buffer: Raw) {
    // SAFETY: as the caller promises.
    called(unsafe { extension!(clReleaseCommandBufferKHR_t(buffer.0)) }).or_stop(None);
}

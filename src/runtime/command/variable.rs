//! Reads and writes of a program's variables by the host. They are rare, so each is a batch of its own.

use super::transfer::Direction;
use crate::error::{Result, ensure, error};
use crate::runtime::Program;
use crate::runtime::engine::Job;
use crate::runtime::queue::{Queue, Subject, Task};
use crate::sys::memory::HostBytes;
use crate::vulkan::Region;
use std::sync::Arc;

pub fn transfer(
    queue: &Queue,
    program: &Arc<Program>,
    name: &str,
    direction: Direction,
    offset: usize,
    host: HostBytes<'static>,
) -> Result<Task> {
    queue.ensure_context(&program.context, "program")?;
    let (_, modules) = program.attach()?;
    let module = modules.iter().find(|module| Arc::ptr_eq(module.device(), &queue.device));
    let module =
        module.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program wasn't built for {}", queue.device))?;
    let unknown = || error!(CL_INVALID_ARG_VALUE, "the program has no variable {name:?} for the host");
    let ((segment, bytes), len, gpu) =
        (module.variable(name).ok_or_else(unknown)?, host.size(), queue.engine.gpu.clone());
    let fits = offset.checked_add(len).is_some_and(|end| end <= bytes.len());
    ensure!(fits, CL_INVALID_VALUE, "{len} bytes at {offset} aren't within the {} of variable {name:?}", bytes.len());
    let step = move || {
        let (batch, scratch) = gpu.commands.run(|batch| {
            let (scratch, start) = (batch.scratch(len)?, bytes.start + offset);
            batch.barrier();
            if direction == Direction::Write {
                batch.bytes(scratch).copy_from(host);
                batch.upload(scratch, &*segment, [Region { from: 0, to: start, len }]);
            } else {
                batch.download(&*segment, scratch, [Region { from: start, to: 0, len }]);
            }
            Ok(scratch)
        })?;
        if direction == Direction::Read {
            host.copy_from(batch.bytes(scratch));
        }
        Ok(())
    };
    Ok(Task::new(if len == 0 { Job::Marker } else { Job::Slow(Box::new(step)) }).about(Subject::Bytes(len)))
}

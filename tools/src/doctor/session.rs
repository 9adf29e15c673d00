//! The first device of the first platform, reached through the ICD loader as a program reaches it.

use anyhow::{Context as _, Result, anyhow, ensure};
use vulcl_client::{self as client, Argument, Context, Device, Program, Queue, Range, create};

pub struct Session {
    pub device: Device,
    pub context: Context,
    pub queue: Queue,
}

impl Session {
    pub fn open() -> Result<Self> {
        client::load(client::SYSTEM_LOADER)?;
        let platform = *client::platforms().first().context("there is no platform")?;
        let device = *platform.devices().first().context("there is no device")?;
        let context = Context::try_new(device, None).map_err(|code| anyhow!("clCreateContext gave error {code}"))?;
        // Unlike `Context::queue`, this also works under a loader for OpenCL 1.2.
        // SAFETY: the handles are live, and the new queue's reference is ours.
        let queue = unsafe { Queue::from_raw(create!(clCreateCommandQueue(context.raw(), device.raw(), 0)).check()) };
        Ok(Self { device, context, queue })
    }

    /// The answer to a query for an integer of any width.
    pub fn number(&self, query: u32) -> u64 {
        self.device.number(query)
    }

    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let program = self.context.program(source);
        program.try_build(options).map_err(|error| anyhow!("clBuildProgram gave error {}", error.code))?;
        Ok(program)
    }

    /// Doesn't wait for the kernel.
    pub fn launch(&self, program: &Program, kernel: &str, range: impl Into<Range>, arguments: &[&dyn Argument]) {
        self.queue.submit(program.kernel(kernel).set_args(arguments), &range.into());
    }
}

pub fn in_groups(items: usize, group: usize) -> Range {
    Range::from(items).local(&[group])
}

/// Fails at the first element that differs.
pub fn expect<T: PartialEq + std::fmt::Debug>(what: &str, found: &[T], expected: impl Fn(usize) -> T) -> Result<()> {
    for (index, found) in found.iter().enumerate() {
        let expected = expected(index);
        ensure!(*found == expected, "{what} is wrong: element {index} is {found:?}, not {expected:?}");
    }
    Ok(())
}

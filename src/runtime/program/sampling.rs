//! Chooses the launches of a kernel that count what they do, and compiles the variant that they run.

use super::code::Code;
use super::{Program, compiler};
use crate::error::{Result, error};
use crate::sys;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use vulcl_interface::Job;

/// A kernel whose arguments keep changing has a new class in each launch, and most of its launches must still be timed.
const FIRST_SAMPLES: u64 = 3;
const LAUNCHES_PER_SAMPLE: u64 = 4;
const MOST_CLASSES: usize = 64;
/// The work of a class may depend on its data, so it is counted again after this many times as many launches.
const SAMPLE_GROWTH: u64 = 16;

#[derive(Default)]
pub struct Sampling {
    /// `None` if it couldn't be compiled.
    counting: OnceLock<Option<Arc<Code>>>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    launches: u64,
    samples: u64,
    /// The launches of each class, from the one that was first counted.
    classes: HashMap<u64, u64>,
}

impl Seen {
    /// Notes a launch, and tells whether to count it.
    fn is_sample(&mut self, class: u64) -> bool {
        let may_add = self.samples < FIRST_SAMPLES + self.launches / LAUNCHES_PER_SAMPLE
            && (self.classes.len() < MOST_CLASSES || self.launches.is_power_of_two());
        let is_sample = match self.classes.get_mut(&class) {
            Some(launches) => {
                *launches += 1;
                *launches == SAMPLE_GROWTH.pow(launches.ilog(SAMPLE_GROWTH))
            }
            None if may_add => {
                self.classes.insert(class, 1);
                true
            }
            None => false,
        };
        (self.launches, self.samples) = (self.launches + 1, self.samples + u64::from(is_sample));
        is_sample
    }
}

impl Code {
    /// Notes a launch of this general variant, and gives the counting variant if it should run that. The first call
    /// waits for the compiler.
    pub fn sample(&self, program: &Program, class: u64) -> Option<&Arc<Code>> {
        self.sampling.seen.lock().is_sample(class).then_some(())?;
        let compile = || {
            let (kernel, source) = (&*self.name, program.source());
            tracing::debug!(target: "vulcl::counters", kernel, program = self.program(), source = &*String::from_utf8_lossy(&source));
            let tell = |why: &_| sys::tell_user(&format!("kernel `{}` isn't counted: {why}", kernel.escape_debug()));
            self.compile_counting().inspect_err(tell).ok()
        };
        self.sampling.counting.get_or_init(compile).as_ref()
    }

    fn compile_counting(&self) -> Result<Arc<Code>> {
        let (mut target, object) = (self.device().target.clone(), self.object().clone());
        target.guards.counters = true;
        let (kernel, assumptions) = (self.name.to_string(), Default::default());
        let job = Job::Variant { object, left_out: self.left_out(), kernel, assumptions };
        let (reply, _) = compiler::run(job, "".as_ref(), &target);
        let failed = || error!(CL_BUILD_PROGRAM_FAILURE, "{}", String::from_utf8_lossy(&reply.log).trim_end());
        self.counting(reply.outcome.ok().and_then(|output| output.executable).ok_or_else(failed)?)
    }
}

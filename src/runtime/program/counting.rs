//! Compiles the variant of a kernel that counts what it does.

use super::code::Code;
use super::{Program, compiler};
use crate::error::{Result, error};
use crate::sys;
use std::sync::Arc;
use vulcl_interface::Job;

impl Code {
    /// Notes a launch of this general variant, and gives the counting variant if it should run that. The first call
    /// waits for the compiler.
    pub fn sample(&self, program: &Program, class: u64) -> Option<&Arc<Code>> {
        self.sampling.lock().is_sample(class).then_some(())?;
        let compile = || {
            let (kernel, source) = (&*self.name, program.source());
            tracing::debug!(target: "vulcl::counters", kernel, program = self.program(), source = &*String::from_utf8_lossy(&source));
            let tell = |why: &_| sys::tell_user(&format!("kernel `{}` isn't counted: {why}", kernel.escape_debug()));
            self.compile_counting().inspect_err(tell).ok()
        };
        self.counting_variant.get_or_init(compile).as_ref()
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

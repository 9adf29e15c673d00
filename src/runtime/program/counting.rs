//! Compiles the variant of a kernel that counts what it does.

use super::Program;
use super::code::Code;
use crate::error::Result;
use crate::sys;
use std::sync::Arc;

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
        let mut target = self.device().target.clone();
        target.guards.counters = true;
        self.counting(self.compile_variant(Default::default(), &target)?)
    }
}

//! What a launch binds by descriptors: a range of a buffer for each of its variant's [`Binding`]s.

use crate::error::{Result, bail};
use crate::sys;
use crate::vulkan::{Batch, Scratch, Span};
use smallvec::SmallVec;
use vulcl_interface::{Binding, Kernel};

/// Empty on a device that binds no buffers.
#[derive(Clone, Default)]
pub struct Bindings(Vec<(Binding, Span)>);

impl Bindings {
    pub fn set(&mut self, binding: Binding, span: Span) {
        self.0.retain(|&(known, _)| known != binding);
        self.0.push((binding, span));
    }

    /// Does nothing where the kernel doesn't use the binding.
    pub fn offer(&mut self, kernel: &Kernel, binding: Binding, span: Option<Span>) {
        if let Some(span) = span.filter(|_| kernel.bindings.contains(&binding)) {
            self.set(binding, span);
        }
    }

    /// The kernel's, in its order. Vulkan wants a buffer even for a null argument, so that gets scratch memory.
    pub fn of(&self, kernel: &Kernel, batch: &mut Batch) -> Result<SmallVec<[Span; 8]>> {
        let span = |binding: &Binding| match self.0.iter().find(|(known, _)| known == binding) {
            Some(&(_, span)) => Ok(span),
            None => batch.scratch(1).map(|scratch| batch.span(scratch)),
        };
        kernel.bindings.iter().map(span).collect()
    }
}

/// The word behind [`Binding::Stray`], for one slice of a launch.
pub struct StrayFlag(Scratch);

impl StrayFlag {
    pub fn is_used_by(kernel: &Kernel) -> bool {
        kernel.bindings.contains(&Binding::Stray)
    }

    pub fn record(batch: &mut Batch, bindings: &mut Bindings) -> Result<Self> {
        let word = batch.scratch(4)?;
        batch.bytes(word).write(&[0; 4]);
        bindings.set(Binding::Stray, batch.span(word));
        Ok(Self(word))
    }

    /// Fails a slice that has run and set the flag, and tells the user.
    pub fn verdict(&self, batch: &Batch, kernel: &Kernel) -> Result<()> {
        if batch.bytes(self.0).to_vec() == [0; 4] {
            return Ok(());
        }
        let message = format!(
            "kernel `{}` followed a pointer that leads into none of its arguments. On this device, a pointer that an \
             earlier launch stored works only if its buffer is an argument again, even an unused one",
            kernel.name
        );
        sys::tell_user(&message);
        bail!(CL_OUT_OF_RESOURCES, "{message}")
    }
}

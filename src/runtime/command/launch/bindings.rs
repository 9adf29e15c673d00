//! What a launch binds on a device without addresses: a range of a buffer for each of its kernel's [`Binding`]s.

use crate::error::{Result, bail};
use crate::sys;
use crate::vulkan::{Batch, BufferBinding, Scratch};
use vulcl_interface::{Binding, Kernel};

/// Empty for a kernel that has no bindings.
#[derive(Clone)]
pub struct Bindings(Box<[BufferBinding]>);

impl Bindings {
    pub fn new(kernel: &Kernel) -> Self {
        Self(vec![BufferBinding::default(); kernel.bindings.len()].into())
    }

    /// Does nothing where the kernel doesn't use the binding.
    pub fn set(&mut self, kernel: &Kernel, binding: Binding, address: u64, bytes: usize) {
        if let Some(place) = kernel.bindings.iter().position(|&known| known == binding) {
            self.0[place] = BufferBinding { address, bytes };
        }
    }

    /// Vulkan wants a buffer even for a null argument, so what wasn't set gets scratch memory.
    pub fn complete(&self, batch: &mut Batch) -> Result<Vec<BufferBinding>> {
        let mut stand_in =
            || batch.scratch(1).map(|scratch| BufferBinding { address: batch.address(scratch), bytes: 1 });
        self.0.iter().map(|&binding| if binding.bytes == 0 { stand_in() } else { Ok(binding) }).collect()
    }
}

/// The word behind [`Binding::Stray`], for one slice of a launch.
pub struct StrayFlag(Scratch);

impl StrayFlag {
    pub fn is_used_by(kernel: &Kernel) -> bool {
        kernel.bindings.contains(&Binding::Stray)
    }

    pub fn record(batch: &mut Batch, kernel: &Kernel, bindings: &mut Bindings) -> Result<Self> {
        let word = batch.scratch(4)?;
        batch.bytes(word).write(&[0; 4]);
        bindings.set(kernel, Binding::Stray, batch.address(word), 4);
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

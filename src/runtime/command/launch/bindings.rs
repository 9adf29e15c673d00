//! What a launch binds on a device without addresses: a range of a buffer for each of its kernel's [`Binding`]s.

use crate::error::Result;
use crate::vulkan::{Batch, BufferBinding};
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

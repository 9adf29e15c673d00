//! Compiles a pipeline to the end on a device of its own, where a Vulkan driver does most of that in the first dispatch.
//!
//! On the working device nothing could end that dispatch or get past it. The rehearsal shows that it does end, and
//! leaves the machine code in the Vulkan driver's own cache, if that is on.

use super::{Adapter, Batch, Gpu, Shader, Variant};
use crate::error::Result;
use crate::exit;

impl Adapter {
    pub fn compiles_at_first_dispatch(&self) -> bool {
        self.abilities.compiles_at_first_dispatch
    }

    /// `shader` makes one that has no descriptors and this many bytes of push constants. It may never return.
    pub fn dry_run(
        &self,
        shader: impl FnOnce(&Gpu) -> Result<Shader>,
        push_bytes: u32,
        variant: Variant,
    ) -> Result<()> {
        let gpu = exit::guarded(|| Gpu::new(self))?;
        let pipeline = shader(&gpu)?.pipeline(variant)?;
        let dispatch_no_groups = |batch: &mut Batch| {
            batch.dispatch(&pipeline, &vec![0; push_bytes as usize], [0; 3]);
            Ok(())
        };
        exit::guarded(|| gpu.run(dispatch_no_groups)).map(drop)
    }
}

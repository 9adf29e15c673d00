//! Compiles a pipeline on a device of its own, for a Vulkan driver that does most of that in the first dispatch.
//!
//! On the shared device nothing could end that dispatch or get past it. The dry run shows that it does end, and
//! leaves the machine code in the Vulkan driver's own cache, if that is on.

use super::Gpu;
use crate::error::Result;
use crate::exit;
use crate::vulkan::{Adapter, Batch, Shader, Specialisation};

impl Adapter {
    /// `shader` makes a shader that has no descriptors and this many bytes of push constants. It may never return.
    pub fn dry_run(
        &self,
        shader: impl FnOnce(&Gpu) -> Result<Shader>,
        push_bytes: u32,
        specialisation: Specialisation,
    ) -> Result<()> {
        let gpu = exit::guarded(|| Gpu::new(self))?;
        let pipeline = shader(&gpu)?.pipeline(specialisation)?;
        let dispatch_no_groups = |batch: &mut Batch| {
            batch.dispatch(&pipeline, &vec![0; push_bytes as usize], [0; 3]);
            Ok(())
        };
        exit::guarded(|| gpu.commands.run(dispatch_no_groups)).map(drop)
    }
}

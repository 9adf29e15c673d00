//! Notes the images of which sub-groups move blocks. All variants of a kernel then bind the same views, whatever the
//! optimiser deletes.

use crate::analysis::{intrinsics::Intrinsic, signature};
use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    for kernel in module.kernels() {
        for (index, parameter) in kernel.parameters().into_iter().enumerate() {
            if parameter
                .users()
                .into_iter()
                .any(|it| matches!(Intrinsic::of(it), Some(Intrinsic::Image { is_raw: true, .. })))
            {
                kernel.add_string_attribute(&signature::moves_blocks_attribute(index), "");
            }
        }
    }
    Ok(())
}

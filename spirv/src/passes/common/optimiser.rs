//! Which kernels are optimised, and what the passes that do it share.

use super::llvm_passes;
use crate::analysis::aliases::Aliases;
use crate::analysis::signature;
use crate::error::Result;
use crate::llvm::{Module, Value};
use vulcl_interface::Facts;

/// The attribute of a kernel that is left to the Vulkan driver as it is, and so has no variants.
const EXEMPT: &str = "vulcl.unoptimised";

/// Without this parameter, it is an error that a second run would find more to do.
pub const INSTCOMBINE: &str = "instcombine<no-verify-fixpoint>";

pub fn exempt(kernel: Value) {
    kernel.add_string_attribute(EXEMPT, "");
}

pub fn is_optimised(function: Value) -> bool {
    function.is_kernel() && function.string_attribute(EXEMPT).is_none()
}

pub fn kernels<'m>(module: &'m Module) -> impl Iterator<Item = Value<'m>> {
    module.kernels().filter(|&kernel| is_optimised(kernel))
}

/// Runs LLVM's function passes on the optimised kernels that are `wanted`, and leaves them fit for the emitter.
pub fn run(module: &mut Module, passes: &str, wanted: impl Fn(Value) -> bool) -> Result<()> {
    if !kernels(module).any(&wanted) {
        return Ok(());
    }
    module.run_function_passes(passes, |function| is_optimised(function) && wanted(function))?;
    llvm_passes::make_structurable(module)
}

/// An argument is distinct where the launch has shown that, or the source promises it.
pub fn aliases(kernel: Value, facts: Facts) -> Aliases {
    let qualifiers = kernel.metadata("kernel_arg_type_qual").unwrap_or_default();
    let is_restrict =
        |index: usize| qualifiers.get(index).is_some_and(|it| signature::has_word(&it.string(), "restrict"));
    Aliases::new(kernel, |index| facts.is_distinct(index) || is_restrict(index))
}

//! Lets an invocation wait for several loads at once.
//!
//! A kernel that loads a word, waits for it and then loads the next leaves most of a GPU's bandwidth unused. The passes
//! here repeat a short stretch of code so that the loads of all its copies can come first: `counted` and `laps` take
//! several laps of a loop, and `twins` two work-items. None changes which accesses a work-item makes, or the order of
//! its arithmetic.

mod counted;
mod laps;
mod twins;
mod weave;

pub use weave::cost;

use crate::error::Result;
use crate::llvm::Module;

/// No pass that relies on LLVM's rules of undefined behaviour may follow: a copy that is switched off still computes,
/// on zeros.
pub fn loads(module: &mut Module) -> Result<()> {
    counted::unroll(module)?;
    module.run_function_passes("lcssa", laps::may_gain)?;
    for kernel in module.kernels() {
        laps::overlap(module, kernel);
        twins::add(module, kernel);
    }
    module.remove_unreachable_blocks();
    Ok(module.run_passes("function(dce)")?)
}

//! Facts about LLVM IR, which the passes and the emitter share.
//!
//! Nothing here changes the IR. A result holds handles into its module, so it can't outlive the next run of LLVM's
//! passes.

pub mod accesses;
pub mod aliases;
pub mod buffers;
pub mod calls;
pub mod control;
pub mod cost;
pub mod effects;
pub mod foldable;
pub mod intrinsics;
pub mod numbers;
pub mod pointers;
pub mod ranges;
pub mod signature;
pub mod usage;

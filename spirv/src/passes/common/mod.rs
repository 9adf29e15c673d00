//! Edits that several passes make. None of them is a pass itself.

pub mod instruments;
pub mod interleave;
pub mod legend;
pub mod library;
pub mod llvm_passes;
pub mod markers;
pub mod optimiser;
pub mod origin;

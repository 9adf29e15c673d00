//! The front ends, which give unoptimised LLVM IR.

pub mod clang;
pub mod il;

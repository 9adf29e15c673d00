//! A safe view of the part of LLVM's C interface that the compiler uses.
//!
//! Handles borrow their [`Module`]. Whatever may free a value takes `&mut Module`; edits through a handle only add
//! or redirect, and leave dead code to the passes. A method that needs one kind of value checks the kind, since LLVM
//! doesn't.

mod blocks;
mod constants;
mod edit;
mod fast_math;
mod inserter;
mod machine;
mod metadata;
mod module;
pub mod symbol;
mod types;
mod value;

pub use edit::Effects;
pub use fast_math::Licence;
pub use inserter::Inserter;
pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate,
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMRealPredicate as FloatPredicate,
};
pub use module::{Context, Module};
pub use types::{Layout, Space, Type, TypeKind};
pub use value::{Block, Value, ValueKind};

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const UNNAMED: *const c_char = c"".as_ptr();

/// The file from which this process has loaded LLVM.
pub fn library_path() -> Option<&'static Path> {
    // SAFETY: a zeroed `Dl_info` is valid, and `dladdr` fills in a name that lasts as long as LLVM stays loaded.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(llvm_sys::core::LLVMContextCreate as *const _, &mut found);
        (!found.dli_fname.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).as_ref())
    }
}

/// Walks one of LLVM's linked lists.
fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: callers pass the successor function of the list that `first` heads, and hold a borrow of its module.
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}

/// # Safety
/// `start` is null, or points to `length` bytes that last for `'a`.
unsafe fn text<'a>(start: *const c_char, length: usize) -> std::borrow::Cow<'a, str> {
    if start.is_null() {
        return "".into();
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) })
}

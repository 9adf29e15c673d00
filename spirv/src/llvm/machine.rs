//! The target that LLVM's passes are told of. It generates no code.
//!
//! `infer-address-spaces` learns which space is the generic one only from LLVM's SPIR-V target, which Debian's LLVM 19
//! lacks. There the passes get no target, and generic pointers keep their tags.

use llvm_sys::target_machine::*;
use std::ffi::CStr;
use std::ptr::null_mut;

pub struct Machine {
    /// Null where LLVM lacks the target.
    pub raw: LLVMTargetMachineRef,
    pub triple: &'static CStr,
}

impl Machine {
    pub fn new(address_bytes: u32) -> Self {
        let triple = if address_bytes == 4 { c"spirv32-unknown-unknown" } else { c"spirv64-unknown-unknown" };
        #[cfg(spirv_target)]
        register();
        // SAFETY: the target is checked before use, and a message that isn't asked for needn't be freed.
        unsafe {
            let mut target = null_mut();
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, null_mut()) != 0 {
                return Self { raw: null_mut(), triple };
            }
            let options = LLVMCreateTargetMachineOptions();
            let raw = LLVMCreateTargetMachineWithOptions(target, triple.as_ptr(), options);
            LLVMDisposeTargetMachineOptions(options);
            Self { raw, triple }
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: the machine is ours, and the call accepts null.
        unsafe { LLVMDisposeTargetMachine(self.raw) }
    }
}

#[cfg(spirv_target)]
fn register() {
    unsafe extern "C" {
        safe fn LLVMInitializeSPIRVTargetInfo();
        safe fn LLVMInitializeSPIRVTarget();
        safe fn LLVMInitializeSPIRVTargetMC();
    }
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        LLVMInitializeSPIRVTargetInfo();
        LLVMInitializeSPIRVTarget();
        LLVMInitializeSPIRVTargetMC();
    });
}

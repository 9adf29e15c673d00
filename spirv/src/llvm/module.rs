//! Contexts and modules: reading, writing, linking and running passes.

use super::machine::Machine;
use super::{Layout, Value, list};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::bit_reader::{LLVMGetBitcodeModuleInContext2, LLVMParseBitcodeInContext2};
use llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMStripModuleDebugInfo;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMDisposeTargetData, LLVMGetModuleDataLayout, LLVMSetModuleDataLayout};
use llvm_sys::target_machine::LLVMCreateTargetDataLayout;
use llvm_sys::transforms::pass_builder::*;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;
use std::sync::Once;

/// LLVM takes these only as process-wide options.
const OPTIONS: [&CStr; 6] = [
    c"vulcl-compile",
    // How far `loop-unroll<O2>` and `loop-unroll<O3>` go.
    c"-unroll-threshold-default=300",
    c"-unroll-threshold-aggressive=6000",
    // The closed form of a sum over a 64-bit counter has 65 bits.
    c"-replexitval=never",
    // A loop that tests for its last count runs for hours if a faulty program makes it miss that.
    c"-disable-lftr",
    // Rotation copies a loop's header, and the calls of intrinsics there look larger than they are.
    c"-rotation-max-header-size=48",
];

pub struct Context {
    raw: LLVMContextRef,
    machine: Machine,
    /// Without a handler that collects them, LLVM exits on an error.
    errors: Box<RefCell<String>>,
}

impl Context {
    pub fn new(address_bytes: u32) -> Self {
        static SET_UP: Once = Once::new();
        SET_UP.call_once(|| {
            let options = OPTIONS.map(CStr::as_ptr);
            // SAFETY: the strings are static, and no other thread is in LLVM before the first context exists.
            unsafe {
                llvm_sys::support::LLVMParseCommandLineOptions(options.len() as _, options.as_ptr(), c"".as_ptr())
            };
        });
        let errors = Box::new(RefCell::default());
        // SAFETY: the box outlives the context, which `drop` frees first.
        unsafe {
            let raw = LLVMContextCreate();
            LLVMContextSetDiagnosticHandler(raw, Some(collect_error), (&raw const *errors).cast_mut().cast());
            Self { raw, machine: Machine::new(address_bytes), errors }
        }
    }

    pub fn parse(&self, bitcode: &[u8]) -> Result<Module<'_>, String> {
        let mut raw = null_mut();
        // SAFETY: the buffer borrows `bitcode` only until the module has been read in full.
        let failed = unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr().cast(), bitcode.len(), c"".as_ptr(), 0);
            let failed = LLVMParseBitcodeInContext2(self.raw, buffer, &mut raw);
            LLVMDisposeMemoryBuffer(buffer);
            failed
        };
        self.check(failed).map(|()| Module { raw, context: self })
    }

    pub fn parse_text(&self, text: &str) -> Result<Module<'_>, String> {
        let (mut raw, mut message) = (null_mut(), null_mut());
        // SAFETY: the parser takes the buffer, which has its own copy of the text, and sets the message if it fails.
        unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(text.as_ptr().cast(), text.len(), c"".as_ptr());
            #[expect(deprecated, reason = "LLVM 19 lacks its successor")]
            match llvm_sys::ir_reader::LLVMParseIRInContext(self.raw, buffer, &mut raw, &mut message) {
                0 => Ok(Module { raw, context: self }),
                _ => Err(take_message(message, LLVMDisposeMessage)),
            }
        }
    }

    /// Reads function bodies only as a link needs them.
    pub fn parse_lazily(&self, bitcode: &'static [u8]) -> Result<Module<'_>, String> {
        let mut raw = null_mut();
        // SAFETY: the module takes the buffer, whose bytes are static.
        let failed = unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr().cast(), bitcode.len(), c"".as_ptr(), 0);
            LLVMGetBitcodeModuleInContext2(self.raw, buffer, &mut raw)
        };
        self.check(failed).map(|()| Module { raw, context: self })
    }

    fn check(&self, failed: LLVMBool) -> Result<(), String> {
        if failed == 0 { Ok(()) } else { Err(self.errors.take()) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: modules borrow the context, so none is left.
        unsafe { LLVMContextDispose(self.raw) }
    }
}

extern "C" fn collect_error(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `Context::new` registered.
    unsafe {
        if LLVMGetDiagInfoSeverity(diagnostic) == llvm_sys::LLVMDiagnosticSeverity::LLVMDSError {
            let message = take_message(LLVMGetDiagInfoDescription(diagnostic), LLVMDisposeMessage);
            (*errors.cast::<RefCell<String>>()).borrow_mut().push_str(&message);
        }
    }
}

/// # Safety
/// `message` is a string that `dispose` frees.
unsafe fn take_message(message: *mut c_char, dispose: unsafe extern "C" fn(*mut c_char)) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        dispose(message);
        text
    }
}

pub struct Module<'c> {
    pub(super) raw: LLVMModuleRef,
    context: &'c Context,
}

impl<'c> Module<'c> {
    pub fn context(&self) -> &'c Context {
        self.context
    }

    pub(super) fn raw_context(&self) -> LLVMContextRef {
        self.context.raw
    }

    pub fn functions(&self) -> impl Iterator<Item = Value<'_>> {
        // SAFETY: the module is live.
        list(unsafe { LLVMGetFirstFunction(self.raw) }, LLVMGetNextFunction).map(Value::new)
    }

    pub fn function(&self, name: &str) -> Option<Value<'_>> {
        let name = CString::new(name).ok()?;
        // SAFETY: the module is live.
        let raw = unsafe { LLVMGetNamedFunction(self.raw, name.as_ptr()) };
        (!raw.is_null()).then(|| Value::new(raw))
    }

    pub fn kernels(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().filter(|function| function.is_kernel() && !function.is_declaration())
    }

    pub fn variables(&self) -> impl Iterator<Item = Value<'_>> {
        // SAFETY: the module is live.
        list(unsafe { LLVMGetFirstGlobal(self.raw) }, LLVMGetNextGlobal).map(Value::new)
    }

    pub fn layout(&self) -> Layout<'_> {
        // SAFETY: the module is live.
        Layout::new(unsafe { LLVMGetModuleDataLayout(self.raw) })
    }

    /// Leaves a mark that survives writing and linking.
    pub fn set_mark(&self, name: &CStr) {
        // SAFETY: the module is live, and an empty node needs no operands.
        unsafe {
            let node = LLVMMDNodeInContext2(self.context.raw, null_mut(), 0);
            LLVMAddNamedMetadataOperand(self.raw, name.as_ptr(), LLVMMetadataAsValue(self.context.raw, node));
        }
    }

    pub fn has_mark(&self, name: &CStr) -> bool {
        // SAFETY: the module is live.
        unsafe { LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr()) > 0 }
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        // SAFETY: the bytes are copied before their buffer is freed.
        unsafe {
            let buffer = LLVMWriteBitcodeToMemoryBuffer(self.raw);
            let bytes =
                std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bytes
        }
    }

    pub fn verify(&self) -> Result<(), String> {
        let mut message = null_mut();
        // SAFETY: the module is live, and the verifier always sets the message.
        unsafe {
            let failed = LLVMVerifyModule(self.raw, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message);
            let message = take_message(message, LLVMDisposeMessage);
            if failed == 0 { Ok(()) } else { Err(message) }
        }
    }

    pub fn link(&mut self, other: Module<'c>) -> Result<(), String> {
        assert!(std::ptr::eq(self.context, other.context));
        let other = std::mem::ManuallyDrop::new(other);
        // SAFETY: both are live in one context, and the linker frees `other`.
        self.context.check(unsafe { llvm_sys::linker::LLVMLinkModules2(self.raw, other.raw) })
    }

    /// Moves the module to the target that the passes know about, whose sizes and alignments are those of clang's.
    pub fn retarget(&mut self) {
        let Machine { raw: machine, triple } = self.context.machine;
        if machine.is_null() {
            return;
        }
        // SAFETY: no handle into the module is live, and the module copies the layout.
        unsafe {
            let layout = LLVMCreateTargetDataLayout(machine);
            LLVMSetModuleDataLayout(self.raw, layout);
            LLVMDisposeTargetData(layout);
            LLVMSetTarget(self.raw, triple.as_ptr());
        }
    }

    /// Tells the passes which integers fit a register, so that they keep to those.
    pub fn set_native_integers(&mut self) {
        // SAFETY: no handle into the module is live, and the module copies the text.
        unsafe {
            let former = CStr::from_ptr(LLVMGetDataLayoutStr(self.raw)).to_string_lossy();
            let parts = former.split('-').filter(|part| !part.is_empty() && !part.starts_with('n'));
            let layout = CString::new(parts.chain(["n32"]).collect::<Vec<_>>().join("-")).expect("a layout is text");
            LLVMSetDataLayout(self.raw, layout.as_ptr());
        }
    }

    pub fn strip_line_tables(&mut self) {
        // SAFETY: no handle into the module is live.
        unsafe { LLVMStripModuleDebugInfo(self.raw) };
    }

    /// Runs a pipeline, spelt as for `opt -passes`.
    pub fn run_passes(&mut self, pipeline: &str) -> Result<(), String> {
        let pipeline = CString::new(pipeline).expect("a pipeline is plain text");
        // SAFETY: no handle into the module is live. The options and the error are each freed once, after their last
        // use.
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(self.raw, pipeline.as_ptr(), self.context.machine.raw, options);
            LLVMDisposePassBuilderOptions(options);
            if error.is_null() {
                Ok(())
            } else {
                Err(take_message(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage))
            }
        }
    }

    /// LLVM 19 runs passes only on whole modules, so the unwanted functions are marked `optnone` meanwhile. No function
    /// may have that mark already.
    pub fn run_function_passes(&mut self, pipeline: &str, wanted: impl Fn(Value) -> bool) -> Result<(), String> {
        self.functions().filter(|it| !it.is_declaration() && !wanted(*it)).for_each(|it| it.add_attribute("optnone"));
        let outcome = self.run_passes(&format!("function({pipeline})"));
        self.functions().for_each(|it| it.remove_attribute("optnone"));
        outcome
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        // SAFETY: the module is live, and the copy is in the same context.
        Self { raw: unsafe { LLVMCloneModule(self.raw) }, context: self.context }
    }
}

impl std::fmt::Display for Module<'_> {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        // SAFETY: the module is live, and the string is ours to free.
        to.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.raw), LLVMDisposeMessage) })
    }
}

impl std::fmt::Display for Value<'_> {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        // SAFETY: the value is live, and the string is ours to free.
        to.write_str(unsafe { take_message(LLVMPrintValueToString(self.raw), LLVMDisposeMessage) }.trim())
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: handles borrow the module, so none is left.
        unsafe { LLVMDisposeModule(self.raw) }
    }
}

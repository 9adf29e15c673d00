//! Withdraws fast-math flags. LLVM's C interface can only add them, so an instruction that has any is made anew.

use super::{Inserter, Module, Opcode::*, UNNAMED, Value, ValueKind};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMFastMathAll, LLVMFastMathFlags, LLVMFastMathNoInfs, LLVMFastMathNoNaNs,
};

/// What the fast-math options allow.
#[derive(Clone, Copy)]
pub enum Licence {
    /// To assume that there is no NaN or infinity.
    Finite,
    All,
}

impl Module<'_> {
    /// From every instruction of the functions that are `wanted`.
    pub fn withdraw(&mut self, licence: Licence, wanted: impl Fn(Value) -> bool) {
        let withdrawn = match licence {
            Licence::Finite => LLVMFastMathNoNaNs | LLVMFastMathNoInfs,
            Licence::All => LLVMFastMathAll,
        };
        let functions = self.functions().filter(|&function| !function.is_declaration() && wanted(function));
        for old in functions.flat_map(Value::instructions).filter(|&it| flags(it) & withdrawn != 0).collect::<Vec<_>>()
        {
            let Some(new) = self.before(old).without_flags(old) else { continue };
            old.replace_uses(new);
            // SAFETY: only an instruction is given flags and a location, and it is of the old one's kind. Nothing uses
            // the old one any more, and no other handle into the module is live.
            unsafe {
                if matches!(new.kind(), ValueKind::Instruction(_)) {
                    LLVMSetFastMathFlags(new.raw, flags(old) & !withdrawn);
                    LLVMInstructionSetDebugLoc(new.raw, LLVMInstructionGetDebugLoc(old.raw));
                }
                LLVMInstructionEraseFromParent(old.raw);
            }
        }
    }
}

fn flags(instruction: Value) -> LLVMFastMathFlags {
    // SAFETY: only an instruction that can have the flags is asked for them.
    unsafe {
        if LLVMCanValueUseFastMathFlags(instruction.raw) != 0 { LLVMGetFastMathFlags(instruction.raw) } else { 0 }
    }
}

impl<'m> Inserter<'m> {
    /// The same instruction, or a constant that it folds to.
    fn without_flags(&self, old: Value<'m>) -> Option<Value<'m>> {
        let ValueKind::Instruction(opcode) = old.kind() else { return None };
        let (builder, operand) = (self.raw, |index| old.operand(index).raw);
        // SAFETY: each new instruction has the operands and the type of a valid one of its kind.
        Some(Value::new(unsafe {
            match opcode {
                LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem => {
                    LLVMBuildBinOp(builder, opcode, operand(0), operand(1), UNNAMED)
                }
                LLVMFNeg => LLVMBuildFNeg(builder, operand(0), UNNAMED),
                LLVMFPExt | LLVMFPTrunc => LLVMBuildCast(builder, opcode, operand(0), old.ty().raw, UNNAMED),
                LLVMFCmp => LLVMBuildFCmp(builder, old.float_predicate(), operand(0), operand(1), UNNAMED),
                LLVMSelect => LLVMBuildSelect(builder, operand(0), operand(1), operand(2), UNNAMED),
                LLVMPHI => {
                    let phi = self.phi(old.ty());
                    old.incoming().into_iter().for_each(|(from, value)| phi.add_incoming(from, value));
                    phi.raw
                }
                LLVMCall => self.same_call(old).raw,
                _ => return None,
            }
        }))
    }

    fn same_call(&self, old: Value<'m>) -> Value<'m> {
        let mut arguments: Vec<_> = old.arguments().iter().map(|argument| argument.raw).collect();
        // SAFETY: the old call has this type, callee and arguments. Each list of attributes has room for all.
        unsafe {
            let (ty, callee, count) = (old.called_type().raw, LLVMGetCalledValue(old.raw), arguments.len() as u32);
            let call = LLVMBuildCall2(self.raw, ty, callee, arguments.as_mut_ptr(), count, UNNAMED);
            LLVMSetInstructionCallConv(call, LLVMGetInstructionCallConv(old.raw));
            for index in (0..=count).chain([LLVMAttributeFunctionIndex]) {
                let mut attributes = vec![std::ptr::null_mut(); LLVMGetCallSiteAttributeCount(old.raw, index) as usize];
                LLVMGetCallSiteAttributes(old.raw, index, attributes.as_mut_ptr());
                attributes.into_iter().for_each(|attribute| LLVMAddCallSiteAttribute(call, index, attribute));
            }
            Value::new(call)
        }
    }
}

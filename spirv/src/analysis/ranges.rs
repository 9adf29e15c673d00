//! Proves upper bounds of integers, so that `table[x & 255]` or a tile's `tile[k][y + 16]` needs no check.
//!
//! A value that has a bound lies between zero and that bound. No step relies on LLVM's flags that say nothing
//! overflows, since a faulty program may overflow all the same.

use super::intrinsics::{Intrinsic, Query};
use super::signature;
use crate::llvm::{IntPredicate::*, Opcode::*, TypeKind, Value, ValueKind};
use std::collections::HashMap;

pub struct UpperBounds<'m> {
    group_size: Option<[u32; 3]>,
    known: HashMap<Value<'m>, Option<u64>>,
}

/// The largest unsigned number of an integer's type.
fn all_ones(value: Value) -> Option<u64> {
    if let TypeKind::Integer(bits @ ..=64) = value.ty().kind() { Some(u64::MAX >> (64 - bits)) } else { None }
}

impl<'m> UpperBounds<'m> {
    pub fn new(kernel: Value<'m>) -> Self {
        Self { group_size: signature::group_size(kernel, "reqd_work_group_size"), known: HashMap::new() }
    }

    pub fn of(&mut self, value: Value<'m>) -> Option<u64> {
        if let Some(&bound) = self.known.get(&value) {
            return bound;
        }
        // This ends cycles: a value that depends on itself has no bound, unless it is a loop's counter.
        self.known.insert(value, None);
        let largest_signed = all_ones(value)? / 2;
        let bound = self.derive(value).filter(|&bound| bound <= largest_signed);
        self.known.insert(value, bound);
        bound
    }

    fn derive(&mut self, value: Value<'m>) -> Option<u64> {
        let ValueKind::Instruction(opcode) = value.kind() else { return value.bits() };
        let operand = |index| value.operand(index);
        let shift = || operand(1).bits().filter(|&count| count < all_ones(value).map_or(0, u64::count_ones).into());
        let unsigned = |this: &mut Self| this.of(operand(0)).or(all_ones(operand(0)));
        match opcode {
            LLVMAdd => self.of(operand(0))?.checked_add(self.of(operand(1))?),
            LLVMMul => self.of(operand(0))?.checked_mul(self.of(operand(1))?),
            LLVMShl => self.of(operand(0))?.checked_mul(1 << shift()?),
            LLVMLShr => Some(unsigned(self)? >> shift()?),
            LLVMAShr => Some(self.of(operand(0))? >> shift()?),
            LLVMAnd => self.of(operand(0)).into_iter().chain(self.of(operand(1))).min(),
            LLVMUDiv => unsigned(self)?.checked_div(operand(1).bits()?),
            LLVMURem => operand(1).bits()?.checked_sub(1),
            LLVMZExt => unsigned(self),
            LLVMSExt | LLVMTrunc => self.of(operand(0)),
            LLVMSelect => Some(self.of(operand(1))?.max(self.of(operand(2))?)),
            LLVMPHI => self.of_counter(value),
            LLVMCall if Intrinsic::Launch(Query::LocalId).is_called_by(value) => {
                u64::from(*self.group_size?.get(operand(0).bits()? as usize)?).checked_sub(1)
            }
            _ => None,
        }
    }

    /// For `i` in a rotated loop, `i = start; do { ...; i += step; } while (i < end);`.
    fn of_counter(&mut self, phi: Value<'m>) -> Option<u64> {
        let [first, second] = phi.incoming()[..] else { return None };
        let is_step = |next: Value| next.is(LLVMAdd) && next.operand(0) == phi;
        let ((latch, next), (_, start)) = if is_step(first.1) { (first, second) } else { (second, first) };
        let test = Some(latch.terminator()).filter(|end| end.is(LLVMBr))?.condition()?;
        let repeats_while_below = test.is(LLVMICmp)
            && matches!(test.int_predicate(), LLVMIntSLT | LLVMIntULT)
            && test.operand(0) == next
            && latch.successors()[1] != phi.block();
        if !is_step(next) || !repeats_while_below {
            return None;
        }
        let bound = self.of(start)?.max(self.of(test.operand(1))?.saturating_sub(1));
        // A step that wrapped around would pass a signed test.
        (bound.checked_add(self.of(next.operand(1))?)? <= all_ones(phi)? / 2).then_some(bound)
    }
}

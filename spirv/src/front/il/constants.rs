//! Constants, with the application's values for the specialisation constants.

use super::types::{Ty, braces};
use super::{Instruction, Reader, Val, after, list, number, unsupported, word};
use crate::error::{Result, error};
use rspirv::spirv::{Decoration, Op, Op::*};

/// The instruction that a constant of the module stands for in a function.
pub fn as_operation(it: Instruction) -> Result<Instruction> {
    Ok(match it.op {
        ConstantComposite | SpecConstantComposite => Instruction { op: CompositeConstruct, ..it },
        SpecConstantOp => {
            let op = Op::from_u32(word(it, 0)?).ok_or_else(|| error!("there is no such operation"))?;
            Instruction { op, operands: after(it, 1), ..it }
        }
        _ => it,
    })
}

impl Reader<'_> {
    pub(super) fn constant(&self, id: u32) -> Result<Val> {
        self.constants.get(&id).cloned().ok_or_else(|| self.lacking(id, "isn't known before the kernel runs"))
    }

    /// The value of a constant integer.
    pub(super) fn known(&self, id: u32) -> Result<u64> {
        self.constant(id)?.bits.ok_or_else(|| error!("%{id} isn't a constant integer"))
    }

    pub(super) fn define_constant(&mut self, it: Instruction) -> Result<()> {
        let ty = self.ty(it.ty)?;
        let given = self.decoration(it.result, Decoration::SpecId).and_then(|id| self.program.constants.get(&id));
        let value = match it.op {
            ConstantTrue | SpecConstantTrue => Some(ty.constant(given.is_none_or(|&bits| bits != 0).into())),
            ConstantFalse | SpecConstantFalse => Some(ty.constant(given.is_some_and(|&bits| bits != 0).into())),
            Constant | SpecConstant => Some(ty.constant(given.copied().unwrap_or(number(it.operands)))),
            ConstantNull => Some(ty.zero()),
            Undef => Some(Val::new(&ty, "undef")),
            ConstantComposite | SpecConstantComposite | SpecConstantOp => self.fold(as_operation(it)?, &ty),
            ConstantSampler => None,
            _ => return unsupported(),
        };
        self.constants.extend(value.map(|value| (it.result, value)));
        Ok(())
    }

    /// Folds the operations that array lengths and initialisers are made of.
    fn fold(&self, it: Instruction, ty: &Ty) -> Option<Val> {
        if it.op == CompositeExtract {
            let member = |id: u32, &index: &u32| {
                let whole =
                    self.definitions.get(&id).filter(|it| matches!(it.op, ConstantComposite | SpecConstantComposite));
                whole?.operands.get(index as usize).copied()
            };
            return self.constant(after(it, 1).iter().try_fold(word(it, 0).ok()?, member)?).ok();
        }
        let operands = it.operands.iter().map(|&id| self.constant(id).ok()).collect::<Option<Vec<_>>>()?;
        let text = match (it.op, &operands[..]) {
            (CompositeConstruct, _) => {
                let (open, close) = match ty {
                    Ty::Struct(it) => braces(it.is_packed),
                    Ty::Array(..) => ("[", "]"),
                    _ => ("<", ">"),
                };
                format!("{open}{}{close}", list(&operands))
            }
            (Select, [condition, yes, no]) => return Some(if condition.bits? != 0 { yes } else { no }.clone()),
            (AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain, [base, indices @ ..]) => {
                format!("getelementptr ({})", self.element_operands(it.op, ty, base, indices).ok()?)
            }
            (Bitcast | PtrCastToGeneric | GenericCastToPtr | ConvertPtrToU | ConvertUToPtr, [value]) => {
                format!("{} ({value} to {ty})", super::memory::cast_between(&value.ty, ty))
            }
            _ => return fold_integers(it.op, &operands).filter(|_| matches!(ty, Ty::Int(_))).map(|it| ty.constant(it)),
        };
        Some(Val::new(ty, text))
    }
}

fn fold_integers(op: Op, operands: &[Val]) -> Option<u64> {
    let signed = |value: &Val| {
        let spare = 64 - value.ty.bits().max(1);
        Some((value.bits? << spare) as i64 >> spare)
    };
    let (first, last) = (operands.first()?, operands.last()?);
    let ((a, b), (x, y)) = ((first.bits?, last.bits?), (signed(first)?, signed(last)?));
    Some(match op {
        UConvert => a,
        SConvert => x as u64,
        SNegate => a.wrapping_neg(),
        Not | LogicalNot => !a,
        IAdd => a.wrapping_add(b),
        ISub => a.wrapping_sub(b),
        IMul => a.wrapping_mul(b),
        UDiv => a.checked_div(b)?,
        UMod => a.checked_rem(b)?,
        SDiv => x.checked_div(y)? as u64,
        SRem => x.checked_rem(y)? as u64,
        SMod => x.checked_rem(y).map(|rest| if rest != 0 && rest ^ y < 0 { rest + y } else { rest })? as u64,
        ShiftLeftLogical => a.wrapping_shl(b as u32),
        ShiftRightLogical => a.wrapping_shr(b as u32),
        ShiftRightArithmetic => x.wrapping_shr(b as u32) as u64,
        BitwiseAnd | LogicalAnd => a & b,
        BitwiseOr | LogicalOr => a | b,
        BitwiseXor => a ^ b,
        IEqual | LogicalEqual => (a == b).into(),
        INotEqual | LogicalNotEqual => (a != b).into(),
        ULessThan => (a < b).into(),
        ULessThanEqual => (a <= b).into(),
        UGreaterThan => (a > b).into(),
        UGreaterThanEqual => (a >= b).into(),
        SLessThan => (x < y).into(),
        SLessThanEqual => (x <= y).into(),
        SGreaterThan => (x > y).into(),
        SGreaterThanEqual => (x >= y).into(),
        _ => return None,
    })
}

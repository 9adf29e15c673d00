//! Putting vectors, arrays and structs together, and taking them apart.

use super::types::Ty;
use super::{Instruction, Reader, Val, after};
use crate::error::{Result, error};
use rspirv::spirv::Op;

impl Reader<'_> {
    pub(super) fn composite_operation(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        if it.op == Op::CompositeConstruct {
            let mut members = self.operands(it.operands)?;
            if let Ty::Vector(..) = ty {
                members = members.iter().flat_map(|member| self.lanes(member)).collect();
            }
            return Ok(self.gather(ty, members));
        }
        let first = self.operand(it, 0)?;
        match it.op {
            Op::CompositeExtract => {
                after(it, 1).iter().try_fold(first, |whole, &index| self.extract(&whole, index.into()))
            }
            Op::CompositeInsert => {
                let whole = self.operand(it, 1)?;
                self.replace(whole, after(it, 2), first)
            }
            Op::VectorExtractDynamic => {
                let index = self.operand(it, 1)?;
                Ok(self.emit(ty, format!("extractelement {first}, {index}")))
            }
            Op::VectorInsertDynamic => {
                let (lane, index) = (self.operand(it, 1)?, self.operand(it, 2)?);
                Ok(self.emit(ty, format!("insertelement {first}, {lane}, {index}")))
            }
            Op::VectorShuffle => {
                let second = self.operand(it, 1)?;
                let all = [self.lanes(&first), self.lanes(&second)].concat();
                let pick = |&index: &u32| all.get(index as usize).cloned().unwrap_or_else(|| ty.lane().zero());
                Ok(self.gather(ty, after(it, 2).iter().map(pick)))
            }
            _ => self.copy_logical(first, ty),
        }
    }

    fn copy_logical(&mut self, value: Val, to: &Ty) -> Result<Val> {
        let count = match to {
            _ if value.ty.to_string() == to.to_string() => return Ok(Val { ty: to.clone(), ..value }),
            Ty::Array(_, length) => *length,
            Ty::Struct(it) => it.members.len() as u64,
            _ => return Err(error!("{} doesn't match {to}", value.ty)),
        };
        (0..count).try_fold(to.zero(), |whole, index| {
            let member = self.extract(&value, index)?;
            let member = self.copy_logical(member, &to.member(index)?)?;
            Ok(self.insert(whole, index, member))
        })
    }

    fn replace(&mut self, whole: Val, path: &[u32], part: Val) -> Result<Val> {
        let Some((&index, rest)) = path.split_first() else { return Ok(part) };
        let member = self.extract(&whole, index.into())?;
        let member = self.replace(member, rest, part)?;
        Ok(self.insert(whole, index.into(), member))
    }

    fn extract(&mut self, whole: &Val, index: u64) -> Result<Val> {
        let operation = match whole.ty {
            Ty::Vector(..) => format!("extractelement {whole}, i32 {index}"),
            _ => format!("extractvalue {whole}, {index}"),
        };
        Ok(self.emit(&whole.ty.member(index)?, operation))
    }

    fn insert(&mut self, whole: Val, index: u64, member: Val) -> Val {
        let operation = match whole.ty {
            Ty::Vector(..) => format!("insertelement {whole}, {member}, i32 {index}"),
            _ => format!("insertvalue {whole}, {member}, {index}"),
        };
        self.emit(&whole.ty, operation)
    }

    /// A scalar is its own one lane.
    pub(super) fn lanes(&mut self, value: &Val) -> Vec<Val> {
        (0..value.ty.lanes()).map(|index| self.extract_lane(value, index)).collect()
    }

    fn extract_lane(&mut self, value: &Val, index: u32) -> Val {
        let Ty::Vector(lane, _) = &value.ty else { return value.clone() };
        self.emit(lane, format!("extractelement {value}, i32 {index}"))
    }

    /// The reverse of [`Self::lanes`], for any composite. Members that aren't given are zero.
    pub(super) fn gather(&mut self, ty: &Ty, members: impl IntoIterator<Item = Val>) -> Val {
        (0..).zip(members).fold(ty.zero(), |whole, (index, member)| match ty {
            Ty::Int(_) | Ty::Float(_) => member,
            _ => self.insert(whole, index, member),
        })
    }
}

//! The instruction set OpenCL.std, whose names are nearly those of the built-ins.

use super::arithmetic::rounding;
use super::mangle::Argument;
use super::types::Ty;
use super::{Instruction, Reader, Val, after, list, string, word};
use crate::error::{Result, error};
use crate::llvm::Space;
use rspirv::spirv::OpenclStd100Op as Std;

impl Reader<'_> {
    pub(super) fn extended(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let set = self.definitions.get(&word(it, 0)?).map(|import| string(import.operands)).unwrap_or_default();
        if set.starts_with("NonSemantic.") || set.to_lowercase().contains("debug") {
            return Ok(ty.zero());
        }
        let (number, mut ids) = (word(it, 1)?, after(it, 2));
        let op = Std::from_u32(number).filter(|_| set == "OpenCL.std");
        let op = op.ok_or_else(|| error!("the device doesn't have instruction {number} of the set {set:?}"))?;
        let spelling = format!("{op:?}");
        let (is_load, is_store) = (spelling.starts_with("vload"), spelling.starts_with("vstore"));
        // The last operand of these is a literal: a load's lanes, or a store's rounding mode.
        let has_literal = (is_load && op != Std::vload_half) || (is_store && spelling.ends_with("_r"));
        let literal = has_literal.then(|| ids.split_off_last()).flatten();
        let values = self.operands(ids)?;

        let name = match op {
            Std::prefetch => return Ok(ty.zero()),
            Std::printf => return self.printf(values, ty),
            Std::fclamp => "clamp".into(),
            Std::fmax_common => "max".into(),
            Std::fmin_common => "min".into(),
            _ if is_load => spelling.trim_end_matches('n').to_owned() + &ty.width(),
            _ if is_store => {
                let width = values.first().map(|value| value.ty.width()).unwrap_or_default();
                let mode = literal.map(|&mode| rounding(mode)).transpose()?.unwrap_or_default();
                format!("{}{width}{mode}", spelling.trim_end_matches("_r").trim_end_matches('n'))
            }
            _ => spelling.trim_start_matches("s_").trim_start_matches("u_").into(),
        };
        let takes_ints = matches!(op, Std::ldexp | Std::pown | Std::rootn | Std::frexp | Std::remquo | Std::lgamma_r);
        let is_signed = |index| (takes_ints || spelling.starts_with("s_")) && (op, index) != (Std::s_upsample, 1);
        let arguments = values.into_iter().enumerate().map(|(index, value)| match value.ty {
            Ty::Pointer(..) => {
                let pointee = self.pointee(&value.ty)?;
                Ok(Argument::pointer(value, if is_load { "K" } else { "" }, &pointee, is_signed(index)))
            }
            _ => Ok(Argument::number(value, is_signed(index))),
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        Ok(self.built_in(&name, ty, arguments))
    }

    fn printf(&mut self, mut values: Vec<Val>, ty: &Ty) -> Result<Val> {
        let format = values.first_mut().ok_or_else(|| error!("printf needs a format"))?;
        *format = self.cast(format.clone(), &Ty::Pointer(Space::Constant, 0));
        let parameters = format!("{}, ...", format.ty);
        self.declare("@\"printf\"", ty, &parameters);
        Ok(self.emit(ty, format!("call spir_func {ty} ({parameters}) @printf({})", list(values))))
    }
}

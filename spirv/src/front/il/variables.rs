//! The module's variables. A built-in one becomes a private copy in each function that names it.

use super::mangle::Argument;
use super::types::{INT, SIZE, Ty};
use super::{Instruction, Reader, Val, list, quoted, string};
use crate::analysis::pointers::HOST_NAME;
use crate::error::{Result, error};
use crate::llvm::Space;
use rspirv::spirv::{BuiltIn, Decoration};

/// DPC++ still gives the decoration the number that it had as a draft.
const HOST_ACCESS: [u32; 2] = [Decoration::HostAccessINTEL as u32, 6147];

impl Reader<'_> {
    pub(super) fn declare_variable(&mut self, it: Instruction) -> Result<()> {
        if !self.has(it.result, Decoration::BuiltIn) {
            self.constants.insert(it.result, Val::new(&self.ty(it.ty)?, self.linkage(it.result).1));
        }
        Ok(())
    }

    pub(super) fn define_variable(&mut self, it: Instruction) -> Result<()> {
        if let Ok(variable) = self.constant(it.result) {
            let line = self.variable_line(it, &variable)?;
            self.text += &line;
        }
        Ok(())
    }

    fn variable_line(&self, it: Instruction, variable: &Val) -> Result<String> {
        let Ty::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _) = variable.ty else {
            return Err(error!("no variable outside a function has this storage class"));
        };
        let (linkage, contents) = (self.linkage(it.result).0, self.pointee(&variable.ty)?);
        let value = match it.operands.get(1) {
            _ if linkage == "external" => contents.to_string(),
            _ if space == Space::Local => format!("{contents} undef"),
            Some(&initializer) => self.constant(initializer)?.to_string(),
            None => contents.zero().to_string(),
        };
        let kind = if space == Space::Constant { "constant" } else { "global" };
        let (name, alignment) = (&variable.text, self.alignment(it.result, &contents));
        let host_name =
            self.host_name(it.result).map(|name| format!(", !{HOST_NAME} !{{!{}}}", quoted(&name))).unwrap_or_default();
        Ok(format!("{name} = {linkage} addrspace({}) {kind} {value}, align {alignment}{host_name}\n", space as u32))
    }

    /// The name by which the host reads and writes a variable, as it does SYCL's `device_global`s.
    fn host_name(&self, id: u32) -> Option<String> {
        self.decorations.get(&id)?.iter().find_map(|decoration| match **decoration {
            [kind, _access, ref name @ ..] if HOST_ACCESS.contains(&kind) => Some(string(name)),
            _ => None,
        })
    }

    /// Keeps the variables that only the host may use.
    pub(super) fn keep_host_variables(&mut self, outline: &[Instruction]) {
        let named = outline.iter().filter(|it| self.host_name(it.result).is_some());
        let kept: Vec<_> = named
            .filter_map(|it| self.constant(it.result).ok())
            .filter(|it| matches!(it.ty, Ty::Pointer(Space::Global, _)))
            .collect();
        if let [first, ..] = &kept[..] {
            let contents = format!("[{} x {}] [{}]", kept.len(), first.ty, list(&kept));
            self.text += &format!("@llvm.used = appending addrspace(0) global {contents}, section \"llvm.metadata\"\n");
        }
    }

    pub(super) fn alignment(&self, id: u32, contents: &Ty) -> u32 {
        self.decoration(id, Decoration::Alignment).unwrap_or(1).max(contents.alignment())
    }

    /// A variable in a function.
    pub(super) fn private_variable(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let contents = self.pointee(ty)?;
        // Early producers put the built-in variables in constant memory.
        let variable = Val {
            ty: ty.in_space_of(&Ty::Pointer(Space::Private, 0)),
            ..self.allocate(&contents, self.alignment(it.result, &contents))
        };
        let first = match self.decoration(it.result, Decoration::BuiltIn) {
            Some(built_in) => Some(self.built_in_value(built_in, &contents)?),
            None => it.operands.get(1).map(|&initializer| self.value(initializer)).transpose()?,
        };
        if let Some(value) = first {
            self.effect(format!("store {value}, {variable}"));
        }
        Ok(variable)
    }

    fn built_in_value(&mut self, built_in: u32, ty: &Ty) -> Result<Val> {
        use BuiltIn::*;
        let (ballot, triple) = (INT.times(4), SIZE.times(3));
        let (name, result) = match BuiltIn::from_u32(built_in) {
            Some(GlobalInvocationId) => ("global_id", &triple),
            Some(LocalInvocationId) => ("local_id", &triple),
            Some(WorkgroupId) => ("group_id", &triple),
            Some(GlobalSize) => ("global_size", &triple),
            Some(GlobalOffset) => ("global_offset", &triple),
            Some(WorkgroupSize) => ("local_size", &triple),
            Some(EnqueuedWorkgroupSize) => ("enqueued_local_size", &triple),
            Some(NumWorkgroups) => ("num_groups", &triple),
            Some(GlobalLinearId) => ("global_linear_id", &SIZE),
            Some(LocalInvocationIndex) => ("local_linear_id", &SIZE),
            Some(WorkDim) => ("work_dim", &INT),
            Some(SubgroupSize) => ("sub_group_size", &INT),
            Some(SubgroupMaxSize) => ("max_sub_group_size", &INT),
            Some(NumSubgroups) => ("num_sub_groups", &INT),
            Some(NumEnqueuedSubgroups) => ("enqueued_num_sub_groups", &INT),
            Some(SubgroupId) => ("sub_group_id", &INT),
            Some(SubgroupLocalInvocationId) => ("sub_group_local_id", &INT),
            Some(SubgroupEqMask) => ("sub_group_eq_mask", &ballot),
            Some(SubgroupGeMask) => ("sub_group_ge_mask", &ballot),
            Some(SubgroupGtMask) => ("sub_group_gt_mask", &ballot),
            Some(SubgroupLeMask) => ("sub_group_le_mask", &ballot),
            Some(SubgroupLtMask) => ("sub_group_lt_mask", &ballot),
            _ => return Err(error!("built-in variable {built_in} isn't one of OpenCL's")),
        };
        let name = format!("get_{name}");
        let value = if *result == triple {
            let lanes = [0, 1, 2].map(|axis| self.built_in(&name, &SIZE, [Argument::unsigned(Val::word(axis))]));
            self.gather(&triple, lanes)
        } else {
            self.built_in(&name, result, [])
        };
        Ok(self.resize(value, ty, false))
    }
}

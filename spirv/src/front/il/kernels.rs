//! Entry points. Each becomes a kernel that calls its function, with the metadata that clang would give it.

use super::types::Ty;
use super::{Instruction, Reader, Val, after, list, quoted, string};
use crate::error::{Result, error};
use crate::llvm::Space;
use rspirv::spirv::{ExecutionMode, Op};

impl Reader<'_> {
    /// The function and the name of each entry point.
    pub(super) fn kernels(&self) -> impl Iterator<Item = (u32, String)> {
        let entry_points = self.entries.iter().filter(|it| it.op == Op::EntryPoint);
        entry_points.filter_map(|&it| Some((*it.operands.get(1)?, string(after(it, 2)))))
    }

    /// `signature` is that of their function, or the reason why it has none.
    pub(super) fn define_kernels(
        &mut self,
        function: u32,
        parameters: &[Instruction],
        signature: Result<String>,
    ) -> Result<()> {
        for (_, name) in self.kernels().filter(|&(own, _)| own == function).collect::<Vec<_>>() {
            let signature = match &signature {
                Ok(signature) => signature,
                Err(why) => {
                    let body = self.untranslated(why, &Ty::Void);
                    self.text += &format!("define spir_kernel void @{}() {{\n{body}\n}}\n", quoted(&name));
                    continue;
                }
            };
            let values = self.operands(&parameters.iter().map(|it| it.result).collect::<Vec<_>>())?;
            let is_unnamed = |value: &Val| matches!(value.ty, Ty::Pointer(Space::Private | Space::Generic, _));
            if parameters.iter().zip(&values).any(|(it, value)| is_unnamed(value) && !self.is_by_value(it.result)) {
                return Err(error!("kernel '{name}' takes a private or generic pointer, which no host can give"));
            }
            let described: Vec<_> =
                parameters.iter().zip(&values).map(|(it, value)| self.describe(it.result, &value.ty)).collect();
            let keys = ["name", "type", "base_type", "access_qual"].into_iter().zip([0, 1, 1, 2]);
            let strings = keys.map(|(key, column)| {
                format!(
                    "!kernel_arg_{key} !{{{}}} ",
                    list(described.iter().map(|row| format!("!{}", quoted(&row[column]))))
                )
            });
            let metadata = strings.collect::<String>() + &self.modes(function)?;
            let is_uniform = self.options.has("-cl-uniform-work-group-size");
            self.text += &format!(
                "define spir_kernel void @{}({signature}) convergent nounwind \"uniform-work-group-size\"=\"{is_uniform}\" \
                 {metadata} {{\ncall spir_func void {}({})\nret void\n}}\n",
                quoted(&name),
                self.linkage(function).1,
                list(values)
            );
        }
        Ok(())
    }

    /// A parameter's name, type and access qualifier.
    fn describe(&self, id: u32, ty: &Ty) -> [String; 3] {
        let name_of = |ty: &Ty| ty.name(true).unwrap_or_else(|| "void".into());
        let (type_name, access) = match ty {
            Ty::Image { kind, is_depth, access } => {
                (kind.type_name_with(*is_depth).into(), ["read_only", "write_only", "read_write"][*access])
            }
            Ty::Sampler => ("sampler_t".into(), "none"),
            Ty::Pointer(..) if self.is_by_value(id) => ("struct".into(), "none"),
            Ty::Pointer(..) => (name_of(&self.pointee(ty).unwrap_or(Ty::Void)) + "*", "none"),
            _ => (name_of(ty), "none"),
        };
        [self.names.get(&id).cloned().unwrap_or_default(), type_name, access.into()]
    }

    fn modes(&self, function: u32) -> Result<String> {
        use ExecutionMode::*;
        let mut metadata = String::new();
        for it in self.entries.iter().filter(|it| it.op != Op::EntryPoint) {
            let Some([mode, operands @ ..]) = it.operands.strip_prefix(&[function]) else { continue };
            let key = match ExecutionMode::from_u32(*mode) {
                Some(LocalSize | LocalSizeId) => "reqd_work_group_size",
                Some(LocalSizeHint | LocalSizeHintId) => "work_group_size_hint",
                Some(SubgroupSize) => "intel_reqd_sub_group_size",
                Some(Initializer | Finalizer) => return Err(error!("the device runs no initialiser or finaliser")),
                _ => continue,
            };
            let value = |&word: &u32| if it.op == Op::ExecutionModeId { self.known(word) } else { Ok(word.into()) };
            let values = operands.iter().map(|word| value(word).map(Val::word)).collect::<Result<Vec<_>>>()?;
            metadata += &format!("!{key} !{{{}}} ", list(values));
        }
        Ok(metadata)
    }
}

//! Loads, stores, and the arithmetic and casts of pointers.

use super::mangle::Argument;
use super::types::{BOOL, INT, SIZE, Ty};
use super::{Instruction, Reader, Val, after, list};
use crate::error::{Result, error};
use crate::llvm::Space;
use rspirv::spirv::{MemoryAccess, Op, Op::*};
use std::string::String;

/// The cast that keeps a value's bits, or a pointer's meaning.
pub fn cast_between(from: &Ty, to: &Ty) -> &'static str {
    match (from, to) {
        (Ty::Pointer(from, _), Ty::Pointer(to, _)) if from != to => "addrspacecast",
        (Ty::Pointer(..), Ty::Int(_)) => "ptrtoint",
        (Ty::Int(_), Ty::Pointer(..)) => "inttoptr",
        _ => "bitcast",
    }
}

/// One set of memory operands.
#[derive(Clone, Copy)]
struct Access {
    is_volatile: bool,
    alignment: Option<u32>,
}

impl Access {
    /// Takes one set off the front of `words`.
    fn read(words: &mut &[u32]) -> Self {
        let flags = MemoryAccess::from_bits_retain(words.split_off_first().copied().unwrap_or(0));
        let alignment = flags.contains(MemoryAccess::ALIGNED).then(|| words.split_off_first().copied()).flatten();
        // Each of these has an id, which only hints.
        let with_id = MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK;
        *words = words.get((flags & with_id).bits().count_ones() as usize..).unwrap_or_default();
        Self { is_volatile: flags.contains(MemoryAccess::VOLATILE), alignment }
    }

    fn around(self, operands: String) -> String {
        let alignment = self.alignment.map(|bytes| format!(", align {bytes}")).unwrap_or_default();
        format!("{} {operands}{alignment}", if self.is_volatile { "volatile" } else { "" })
    }
}

impl Reader<'_> {
    pub(super) fn pointer_operation(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let first = self.operand(it, 0)?;
        Ok(match it.op {
            Load => self.emit(ty, format!("load {}", Access::read(&mut after(it, 1)).around(format!("{ty}, {first}")))),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                let indices = self.operands(after(it, 1))?;
                self.emit(
                    &ty.in_space_of(&first.ty),
                    format!("getelementptr {}", self.element_operands(it.op, ty, &first, &indices)?),
                )
            }
            SizeOf => {
                let size = self.size_of(&self.pointee(&first.ty)?);
                self.resize(size, ty, false)
            }
            PtrDiff => {
                let size = self.size_of(&self.pointee(&first.ty)?);
                let [end, start] = [first, self.operand(it, 1)?].map(|pointer| self.cast(pointer, &SIZE));
                let bytes = self.binary("sub", &end, &start);
                let elements = self.binary("sdiv", &bytes, &size);
                self.resize(elements, ty, true)
            }
            GenericCastToPtrExplicit => {
                let name = match ty {
                    Ty::Pointer(Space::Global, _) => "__to_global",
                    Ty::Pointer(Space::Local, _) => "__to_local",
                    _ => "__to_private",
                };
                self.call(name, ty, &[first])
            }
            GenericPtrMemSemantics => {
                // The bits for local and global memory are in the same order in both languages.
                let flags = self.built_in("get_fence", &INT, [Argument::pointer(first, "", &Ty::Void, false)]);
                self.binary("shl", &flags, &Val::word(8))
            }
            _ => self.cast(first, ty),
        })
    }

    pub(super) fn cast(&mut self, value: Val, to: &Ty) -> Val {
        // From SPIR-V 1.5 on, a pointer's bits may be a vector.
        let value = match (&value.ty, to) {
            (Ty::Pointer(..), Ty::Vector(..)) | (Ty::Vector(..), Ty::Pointer(..)) => self.cast(value, &SIZE),
            _ => value,
        };
        self.emit(to, format!("{} {value} to {to}", cast_between(&value.ty, to)))
    }

    fn size_of(&mut self, ty: &Ty) -> Val {
        let end =
            self.emit(&Ty::Pointer(Space::Global, 0), format!("getelementptr {ty}, ptr addrspace(1) null, i64 1"));
        self.cast(end, &SIZE)
    }

    /// What follows `getelementptr` for an access chain.
    pub(super) fn element_operands(&self, op: Op, result: &Ty, base: &Val, indices: &[Val]) -> Result<String> {
        // In a valid module a single step has the same base and result type. Khronos's translator leaves out the base's
        // cast to bytes in constants.
        let is_step = matches!((op, indices), (PtrAccessChain | InBoundsPtrAccessChain, [_]));
        let whole = self.pointee(if is_step { result } else { &base.ty })?;
        let (mut path, indices) = match (op, indices) {
            (PtrAccessChain | InBoundsPtrAccessChain, [element, rest @ ..]) => (vec![element.clone()], rest),
            _ => (vec![Val::word(0)], indices),
        };
        let mut ty = whole.clone();
        for index in indices {
            let field = || index.bits.map(Val::word).ok_or_else(|| error!("a struct's index isn't a constant"));
            path.push(if let Ty::Struct(_) = ty { field()? } else { index.clone() });
            ty = ty.member(index.bits.unwrap_or(0))?;
        }
        Ok(format!("{whole}, {base}, {}", list(path)))
    }

    pub(super) fn write_memory(&mut self, it: Instruction) -> Result<()> {
        let (target, source) = (self.operand(it, 0)?, self.operand(it, 1)?);
        let mut rest = after(it, if it.op == CopyMemorySized { 3 } else { 2 });
        let writing = Access::read(&mut rest);
        if it.op == Store {
            self.effect(format!("store {}", writing.around(format!("{source}, {target}"))));
            return Ok(());
        }
        let reading = if rest.is_empty() { writing } else { Access::read(&mut rest) };
        let size = if it.op == CopyMemory { self.size_of(&self.pointee(&target.ty)?) } else { self.operand(it, 2)? };
        let size = self.resize(size, &SIZE, false);
        let (Ty::Pointer(to, _), Ty::Pointer(from, _)) = (&target.ty, &source.ty) else {
            return Err(error!("an operand isn't a pointer"));
        };
        let name = format!("@llvm.memcpy.p{}.p{}.i64", *to as u32, *from as u32);
        let declaration = format!("declare void {name}({}, {}, i64, i1)\n", target.ty, source.ty);
        let is_volatile = BOOL.constant((writing.is_volatile || reading.is_volatile).into());
        let [target, source] = [(&target, writing), (&source, reading)].map(|(pointer, access)| {
            format!("{} align {} {}", pointer.ty, access.alignment.unwrap_or(1), pointer.text)
        });
        self.effect(format!("call void {name}({target}, {source}, {size}, {is_volatile})"));
        self.declarations.insert(name, declaration);
        Ok(())
    }
}

//! Types, and their sizes.

use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use std::marker::PhantomData;

/// OpenCL's address spaces, in the order of their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type<'m> {
    pub(super) raw: LLVMTypeRef,
    module: PhantomData<&'m ()>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum TypeKind<'m> {
    Void,
    Integer(u32),
    Half,
    Float,
    Double,
    Pointer(Space),
    Vector(Type<'m>, u64),
    Array(Type<'m>, u64),
    Struct(Vec<Type<'m>>),
    /// An OpenCL type with no contents that a program can see, such as `event_t`.
    Opaque,
    Other,
}

impl<'m> Type<'m> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self { raw, module: PhantomData }
    }

    pub fn kind(self) -> TypeKind<'m> {
        let raw = self.raw;
        // SAFETY: the type is live, and each query is made of the kind that it is meant for.
        unsafe {
            match LLVMGetTypeKind(raw) {
                LLVMVoidTypeKind => TypeKind::Void,
                LLVMIntegerTypeKind => TypeKind::Integer(LLVMGetIntTypeWidth(raw)),
                LLVMHalfTypeKind => TypeKind::Half,
                LLVMFloatTypeKind => TypeKind::Float,
                LLVMDoubleTypeKind => TypeKind::Double,
                LLVMPointerTypeKind => {
                    let spaces = [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic];
                    spaces
                        .get(LLVMGetPointerAddressSpace(raw) as usize)
                        .map_or(TypeKind::Other, |s| TypeKind::Pointer(*s))
                }
                LLVMVectorTypeKind => {
                    TypeKind::Vector(Self::new(LLVMGetElementType(raw)), LLVMGetVectorSize(raw).into())
                }
                LLVMArrayTypeKind => TypeKind::Array(Self::new(LLVMGetElementType(raw)), LLVMGetArrayLength2(raw)),
                LLVMStructTypeKind => TypeKind::Struct(
                    (0..LLVMCountStructElementTypes(raw))
                        .map(|i| Self::new(LLVMStructGetTypeAtIndex(raw, i)))
                        .collect(),
                ),
                LLVMTargetExtTypeKind => TypeKind::Opaque,
                _ => TypeKind::Other,
            }
        }
    }

    pub fn space(self) -> Option<Space> {
        if let TypeKind::Pointer(space) = self.kind() { Some(space) } else { None }
    }

    /// The type of a vector's lanes, or else the type itself.
    pub fn lane(self) -> Self {
        if let TypeKind::Vector(lane, _) = self.kind() { lane } else { self }
    }

    /// The width of an integer or a floating-point number; `None` for any other type.
    pub fn number_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Integer(bits) => Some(bits),
            TypeKind::Half => Some(16),
            TypeKind::Float => Some(32),
            TypeKind::Double => Some(64),
            _ => None,
        }
    }

    /// Whether it is a scalar floating-point type.
    pub fn is_floating(self) -> bool {
        matches!(self.kind(), TypeKind::Half | TypeKind::Float | TypeKind::Double)
    }

    /// A number or a vector of numbers as LLVM spells it in the name of an overloaded intrinsic, such as `v4f32`.
    pub fn suffix(self) -> String {
        let (lane, bits) = (self.lane(), self.lane().number_bits().expect("the type is one of numbers"));
        let lanes = if self == lane { String::new() } else { format!("v{}", self.member_count()) };
        format!("{lanes}{}{bits}", if lane.is_floating() { 'f' } else { 'i' })
    }

    pub fn member_count(self) -> u64 {
        match self.kind() {
            TypeKind::Struct(fields) => fields.len() as u64,
            TypeKind::Array(_, count) | TypeKind::Vector(_, count) => count,
            _ => 0,
        }
    }

    pub(super) fn sized(self) -> LLVMTypeRef {
        // SAFETY: the type is live.
        assert!(unsafe { LLVMTypeIsSized(self.raw) } != 0, "a type has no size");
        self.raw
    }
}

#[derive(Clone, Copy)]
pub struct Layout<'m> {
    raw: LLVMTargetDataRef,
    module: PhantomData<&'m ()>,
}

impl<'m> Layout<'m> {
    pub(super) fn new(raw: LLVMTargetDataRef) -> Self {
        Self { raw, module: PhantomData }
    }

    pub fn address_bytes(self) -> u32 {
        // SAFETY: the layout is live.
        unsafe { llvm_sys::target::LLVMPointerSize(self.raw) }
    }

    /// As `sizeof` gives it.
    pub fn size(self, ty: Type) -> u64 {
        // SAFETY: the type is live and has a size.
        unsafe { LLVMABISizeOfType(self.raw, ty.sized()) }
    }

    /// What a store writes: the size without the padding of a vector or an odd integer.
    pub fn stored_size(self, ty: Type) -> u64 {
        // SAFETY: the type is live and has a size.
        unsafe { LLVMStoreSizeOfType(self.raw, ty.sized()) }
    }

    pub fn alignment(self, ty: Type) -> u32 {
        // SAFETY: the type is live and has a size.
        unsafe { LLVMABIAlignmentOfType(self.raw, ty.sized()) }
    }

    /// The offset and type of a member of a struct, array or vector.
    pub fn member(self, ty: Type<'m>, index: u64) -> (u64, Type<'m>) {
        match ty.kind() {
            TypeKind::Struct(fields) => {
                let field = fields[index as usize];
                // SAFETY: the struct has a size, and this field.
                (unsafe { LLVMOffsetOfElement(self.raw, ty.sized(), index as u32) }, field)
            }
            TypeKind::Array(element, _) | TypeKind::Vector(element, _) => {
                (index.wrapping_mul(self.size(element)), element)
            }
            _ => panic!("a scalar has no members"),
        }
    }

    /// The offsets and types of all members; none for a scalar.
    pub fn members(self, ty: Type<'m>) -> impl Iterator<Item = (u64, Type<'m>)> {
        (0..ty.member_count()).map(move |index| self.member(ty, index))
    }
}

//! SPIR-V's types, and how the IR spells them.

use super::{Instruction, Reader, Val, after, list, unsupported, word};
use crate::error::{Result, error};
use crate::llvm::Space;
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};
use std::rc::Rc;
use vulcl_interface::ImageKind;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Void,
    /// An integer of this width. One of a single bit is a bool.
    Int(u32),
    Float(u32),
    Vector(Rc<Ty>, u32),
    Array(Rc<Ty>, u64),
    Struct(Rc<Struct>),
    /// A pointer with its type's id. The type that it points to is looked up by that, since it may be defined later.
    Pointer(Space, u32),
    /// `access` is the number of its access qualifier.
    Image {
        kind: ImageKind,
        is_depth: bool,
        access: usize,
    },
    Sampler,
    Event,
    /// The type of a function or a sampled image, which no value of the IR has.
    Abstract,
}

#[derive(PartialEq)]
pub struct Struct {
    id: u32,
    pub members: Vec<Ty>,
    pub is_packed: bool,
    alignment: u32,
    leaves: u64,
}

/// LLVM's sizes wrap around, so a type that no memory could hold might pass for a small one.
const MOST_LEAVES: u64 = 1 << 40;

pub const BOOL: Ty = Ty::Int(1);
pub const INT: Ty = Ty::Int(32);
pub const SIZE: Ty = Ty::Int(64);

pub fn space(class: u32) -> Result<Space> {
    match StorageClass::from_u32(class) {
        // Each function has its own copy of the built-in variables.
        Some(StorageClass::Function | StorageClass::Input) => Ok(Space::Private),
        Some(StorageClass::CrossWorkgroup | StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA) => {
            Ok(Space::Global)
        }
        Some(StorageClass::UniformConstant) => Ok(Space::Constant),
        Some(StorageClass::Workgroup) => Ok(Space::Local),
        Some(StorageClass::Generic) => Ok(Space::Generic),
        _ => Err(error!("storage class {class} isn't one of OpenCL's")),
    }
}

impl Ty {
    pub fn lane(&self) -> &Self {
        if let Self::Vector(lane, _) = self { lane } else { self }
    }

    pub fn lanes(&self) -> u32 {
        if let Self::Vector(_, lanes) = self { *lanes } else { 1 }
    }

    /// The width of each lane, or 0 for anything but numbers.
    pub fn bits(&self) -> u32 {
        if let Self::Int(bits) | Self::Float(bits) = self.lane() { *bits } else { 0 }
    }

    pub fn is_float(&self) -> bool {
        matches!(self.lane(), Self::Float(_))
    }

    /// A type with as many lanes as this one, of another lane type.
    pub fn of(&self, lane: Self) -> Self {
        lane.times(self.lanes())
    }

    pub fn times(self, lanes: u32) -> Self {
        if lanes == 1 { self } else { Self::Vector(self.into(), lanes) }
    }

    /// This pointer type, moved to the address space of another.
    pub fn in_space_of(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Pointer(_, id), Self::Pointer(space, _)) => Self::Pointer(*space, *id),
            _ => self.clone(),
        }
    }

    pub fn member(&self, index: u64) -> Result<Self> {
        match self {
            Self::Vector(element, _) | Self::Array(element, _) => Some(&**element),
            Self::Struct(it) => it.members.get(index as usize),
            _ => None,
        }
        .cloned()
        .ok_or_else(|| error!("{self} has no member {index}"))
    }

    pub fn alignment(&self) -> u32 {
        match self {
            Self::Int(_) | Self::Float(_) | Self::Vector(..) => {
                (self.bits().div_ceil(8) * self.lanes()).next_power_of_two()
            }
            Self::Array(element, _) => element.alignment(),
            Self::Struct(it) => it.alignment,
            _ => 8,
        }
    }

    /// How many values it holds that are neither arrays nor structs.
    fn leaves(&self) -> u64 {
        match self {
            Self::Array(element, length) => element.leaves().saturating_mul(*length),
            Self::Struct(it) => it.leaves,
            _ => 1,
        }
    }

    /// What OpenCL C calls a number or a vector. SPIR-V's integers have no sign.
    pub fn name(&self, is_signed: bool) -> Option<String> {
        let sign = if is_signed || self.is_float() { "" } else { "u" };
        let lane = match self.lane() {
            Self::Int(8) => "char",
            Self::Int(16) => "short",
            Self::Int(32) => "int",
            Self::Int(64) => "long",
            Self::Float(16) => "half",
            Self::Float(32) => "float",
            Self::Float(64) => "double",
            _ => return None,
        };
        Some(format!("{sign}{lane}{}", self.width()))
    }

    /// A vector's lanes as they end a name; nothing for a scalar.
    pub fn width(&self) -> String {
        if self.lanes() == 1 { String::new() } else { self.lanes().to_string() }
    }

    /// A number with these bits in every lane.
    pub fn constant(&self, bits: u64) -> Val {
        match *self {
            Self::Vector(ref lane, lanes) => {
                Val::new(self, format!("<{}>", list((0..lanes).map(|_| lane.constant(bits)))))
            }
            Self::Float(width) => Val::new(self, format!("bitcast ({} to {self})", Self::Int(width).constant(bits))),
            _ => {
                let bits = bits & u64::MAX >> (64 - self.bits().max(1));
                Val { bits: Some(bits), ..Val::new(self, bits.to_string()) }
            }
        }
    }

    pub fn zero(&self) -> Val {
        if let Self::Int(_) = self { self.constant(0) } else { Val::new(self, "zeroinitializer") }
    }
}

impl std::fmt::Display for Ty {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Void | Self::Abstract => write!(to, "void"),
            Self::Int(bits) => write!(to, "i{bits}"),
            Self::Float(_) => write!(to, "{}", self.name(true).unwrap_or_default()),
            Self::Vector(lane, lanes) => write!(to, "<{lanes} x {lane}>"),
            Self::Array(element, length) => write!(to, "[{length} x {element}]"),
            Self::Struct(it) => write!(to, "%struct.{}", it.id),
            Self::Pointer(space, _) => write!(to, "ptr addrspace({})", *space as u32),
            Self::Image { kind, is_depth, access } => {
                let ((dim, is_array), depth) = (shape(*kind), u32::from(*is_depth));
                write!(to, "target(\"spirv.Image\", void, {}, {depth}, {is_array}, 0, 0, 0, {access})", dim as u32)
            }
            Self::Sampler => write!(to, "target(\"spirv.Sampler\")"),
            Self::Event => write!(to, "target(\"spirv.Event\")"),
        }
    }
}

fn shape(kind: ImageKind) -> (Dim, u32) {
    match kind {
        ImageKind::Line => (Dim::Dim1D, 0),
        ImageKind::Buffer => (Dim::DimBuffer, 0),
        ImageKind::LineArray => (Dim::Dim1D, 1),
        ImageKind::Plane => (Dim::Dim2D, 0),
        ImageKind::PlaneArray => (Dim::Dim2D, 1),
        ImageKind::Volume => (Dim::Dim3D, 0),
    }
}

impl Reader<'_> {
    pub(super) fn ty(&self, id: u32) -> Result<Ty> {
        self.types.get(&id).cloned().ok_or_else(|| self.lacking(id, "isn't a type"))
    }

    pub(super) fn pointee(&self, pointer: &Ty) -> Result<Ty> {
        let definition = if let Ty::Pointer(_, id) = pointer { self.definitions.get(id) } else { None };
        self.ty(word(*definition.ok_or_else(|| error!("{pointer} isn't a pointer"))?, 1)?)
    }

    pub(super) fn define_type(&mut self, it: Instruction) -> Result<()> {
        let ty = match (it.op, it.operands) {
            (Op::TypeVoid, _) => Ty::Void,
            (Op::TypeBool, _) => BOOL,
            (Op::TypeInt, &[bits @ 2..=64, _]) => Ty::Int(bits),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Ty::Float(bits),
            (Op::TypeVector, &[lane, lanes @ (2..=4 | 8 | 16)]) => match self.ty(lane)? {
                lane @ (Ty::Int(_) | Ty::Float(_)) => lane.times(lanes),
                _ => return unsupported(),
            },
            (Op::TypeArray, &[element, length]) => Ty::Array(self.ty(element)?.into(), self.known(length)?),
            (Op::TypeStruct | Op::TypeOpaque, _) => {
                let members = if it.op == Op::TypeStruct { after(it, 0) } else { &[] };
                let members = members.iter().map(|&member| self.ty(member)).collect::<Result<Vec<_>>>()?;
                let is_packed = self.has(it.result, Decoration::CPacked);
                let alignment = members.iter().filter(|_| !is_packed).map(Ty::alignment).max().unwrap_or(1);
                let (open, close) = braces(is_packed);
                self.text += &format!("%struct.{} = type {open} {} {close}\n", it.result, list(&members));
                let leaves = members.iter().map(Ty::leaves).fold(0, u64::saturating_add);
                Ty::Struct(Struct { id: it.result, members, is_packed, alignment, leaves }.into())
            }
            (Op::TypePointer, _) => Ty::Pointer(space(word(it, 0)?)?, it.result),
            // It isn't multisampled, and only a 2D one holds depths.
            (Op::TypeImage, &[_, dim, depth, is_array, 0, _, _, access @ ..3])
                if depth <= u32::from(dim == Dim::Dim2D as u32) =>
            {
                let matches = |kind: &ImageKind| Dim::from_u32(dim).is_some_and(|dim| shape(*kind) == (dim, is_array));
                let Some(kind) = ImageKind::ALL.into_iter().find(matches) else { return unsupported() };
                Ty::Image { kind, is_depth: depth == 1, access: access as usize }
            }
            (Op::TypeSampler, _) => Ty::Sampler,
            (Op::TypeEvent, _) => Ty::Event,
            (Op::TypeFunction | Op::TypeSampledImage, _) => Ty::Abstract,
            _ => return unsupported(),
        };
        if ty.leaves() > MOST_LEAVES {
            return Err(error!("no memory holds a value of this type"));
        }
        self.types.insert(it.result, ty);
        Ok(())
    }
}

pub fn braces(is_packed: bool) -> (&'static str, &'static str) {
    if is_packed { ("<{", "}>") } else { ("{", "}") }
}

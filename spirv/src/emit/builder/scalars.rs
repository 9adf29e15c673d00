//! How LLVM values are held: as flat lists of scalars, whatever vectors, structs and arrays they are made of.
//!
//! GPUs run one scalar a work-item, so their drivers take vectors apart anyway. An integer sits zero-extended in a
//! 32-bit or 64-bit register, and a wider one in several.

use super::{Builder, Prim, Val};
use crate::error::{Result, error};
use crate::llvm::{Layout, Space, Type, TypeKind};
use rspirv::spirv::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// An integer of this width. One of a single bit is a bool.
    Integer(u32),
    Half,
    Float,
    Double,
    /// A pointer with its width in memory. In a register, local and private pointers are always 32-bit offsets.
    Pointer(Space, u32),
}

impl Scalar {
    pub fn prim(self) -> Prim {
        match self {
            Self::Integer(1) => Prim::Bool,
            Self::Integer(bits) => Prim::holding(bits),
            Self::Half => Prim::F16,
            Self::Float => Prim::F32,
            Self::Double => Prim::F64,
            Self::Pointer(Space::Local | Space::Private, _) => Prim::U32,
            Self::Pointer(_, bits) => Prim::holding(bits),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) | Self::Pointer(_, bits) => bits,
            Self::Half => 16,
            Self::Float => 32,
            Self::Double => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }
}

/// The scalars of a type, with their offsets in memory.
pub fn placed<'m>(ty: Type<'m>, layout: Layout<'m>) -> Result<Vec<(u64, Scalar)>> {
    let only = |scalar| Ok(vec![(0, scalar)]);
    match ty.kind() {
        TypeKind::Void => Ok(Vec::new()),
        TypeKind::Integer(bits) => {
            Ok((0..bits).step_by(64).map(|low| (u64::from(low / 8), Scalar::Integer((bits - low).min(64)))).collect())
        }
        TypeKind::Half => only(Scalar::Half),
        TypeKind::Float => only(Scalar::Float),
        TypeKind::Double => only(Scalar::Double),
        TypeKind::Pointer(space) => only(Scalar::Pointer(space, 8 * layout.address_bytes())),
        TypeKind::Opaque => only(Scalar::Integer(8 * layout.address_bytes())),
        TypeKind::Vector(..) | TypeKind::Array(..) | TypeKind::Struct(_) => {
            let mut all = Vec::new();
            for (start, member) in layout.members(ty) {
                all.extend(placed(member, layout)?.into_iter().map(|(offset, scalar)| (start + offset, scalar)));
            }
            Ok(all)
        }
        TypeKind::Other => Err(error!("the program uses a type that OpenCL C doesn't have")),
    }
}

/// A run of bits, zero-extended in the register that holds that many.
#[derive(Clone, Copy)]
pub struct Piece {
    pub value: Val,
    pub bits: u32,
}

impl Builder {
    /// A scalar's bits, padded to `bits`.
    pub fn piece_of(&mut self, value: Val, bits: u32) -> Piece {
        let value = match value.prim {
            Prim::F16 | Prim::F32 | Prim::F64 => self.reinterpret(value, Prim::holding(bits)),
            _ => self.resize(value, Prim::holding(bits)),
        };
        Piece { value, bits }
    }

    pub fn scalar_of(&mut self, piece: Piece, scalar: Scalar) -> Val {
        match scalar {
            Scalar::Half | Scalar::Float | Scalar::Double => self.reinterpret(piece.value, scalar.prim()),
            Scalar::Integer(bits @ 2..) if bits < piece.bits => self.low_bits(piece.value, bits),
            _ => self.resize(piece.value, scalar.prim()),
        }
    }

    /// Cuts the same bits, low ones first, into pieces of other widths. Past the end they are zeros.
    pub fn recut(&mut self, pieces: &[Piece], widths: impl IntoIterator<Item = u32>) -> Vec<Piece> {
        let (mut pieces, mut skipped) = (pieces, 0);
        let mut next = |builder: &mut Self, bits: u32| {
            let (mut value, mut filled) = (builder.constant(Prim::holding(bits), 0), 0);
            while let Some((piece, rest)) = pieces.split_first().filter(|_| filled < bits) {
                let taken = (piece.bits - skipped).min(bits - filled);
                let part = builder.with(Op::ShiftRightLogical, piece.value, skipped);
                let mut part = builder.resize(part, Prim::holding(taken));
                if skipped + taken < piece.bits {
                    part = builder.low_bits(part, taken);
                }
                value = if (filled, taken) == (32, 32) {
                    let low = builder.resize(value, Prim::U32);
                    builder.join_words(low, part)
                } else {
                    let part = builder.resize(part, value.prim);
                    let part = builder.with(Op::ShiftLeftLogical, part, filled);
                    builder.binary(Op::BitwiseOr, value, part)
                };
                (filled, skipped) = (filled + taken, skipped + taken);
                if skipped == piece.bits {
                    (pieces, skipped) = (rest, 0);
                }
            }
            Piece { value, bits }
        };
        widths.into_iter().map(|bits| next(self, bits)).collect()
    }

    pub fn pieces_of(&mut self, values: &[Val], scalars: &[Scalar]) -> Vec<Piece> {
        values.iter().zip(scalars).map(|(&value, scalar)| self.piece_of(value, scalar.bits())).collect()
    }

    pub fn scalars_of(&mut self, pieces: &[Piece], scalars: &[Scalar]) -> Vec<Val> {
        let pieces = self.recut(pieces, scalars.iter().map(|scalar| scalar.bits()));
        pieces.into_iter().zip(scalars).map(|(piece, &scalar)| self.scalar_of(piece, scalar)).collect()
    }
}

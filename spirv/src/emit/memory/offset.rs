//! A 32-bit pointer, kept as a sum of parts.
//!
//! `a[i + 1]` is `4 * (i + 1)` bytes into an array of words. From the parts the word's index is `i + 1` again, where
//! shifting the total would hide that from the Vulkan driver.

use crate::emit::builder::{Builder, Prim, Val};
use rspirv::spirv::Op;

/// The pointer to byte 0 of an array. It differs from null, and is a multiple of any object's alignment.
const ORIGIN: u32 = 1 << 20;

/// Each use of an offset adds up its parts, so a long chain of pointer steps is cut here.
const MAX_TERMS: usize = 6;

/// The sum wraps around at 32 bits.
#[derive(Clone, Default)]
pub struct Offset {
    constant: u32,
    /// Values, and what each is multiplied by.
    terms: Vec<(Val, u32)>,
}

impl Offset {
    pub fn at(start: u32) -> Self {
        Self { constant: ORIGIN + start, terms: Vec::new() }
    }

    pub fn at_dynamic_start(start: Val) -> Self {
        Self { constant: ORIGIN, terms: vec![(start, 1)] }
    }

    /// An offset of one term, for a pointer of which nothing is known.
    pub fn whole(spirv: &Builder, pointer: Val) -> Self {
        let mut offset = Self::default();
        offset.add(spirv, pointer, 1);
        offset
    }

    /// An address as a pointer into the array that begins at `start`, or else at 0.
    pub fn within(&self, start: Option<Val>) -> Self {
        let mut offset = self.clone();
        offset.add_constant(ORIGIN);
        match offset.terms.iter().position(|&(value, stride)| Some(value) == start && stride == 1) {
            Some(place) => drop(offset.terms.remove(place)),
            None => offset.terms.extend(start.map(|start| (start, 1u32.wrapping_neg()))),
        }
        offset
    }

    pub fn is_constant(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn add(&mut self, spirv: &Builder, value: Val, stride: u32) {
        match spirv.known(value) {
            Some(bits) => self.add_constant((bits as u32).wrapping_mul(stride)),
            None => self.terms.push((value, stride)),
        }
    }

    pub fn add_constant(&mut self, bytes: u32) {
        self.constant = self.constant.wrapping_add(bytes);
    }

    /// Adds up the parts of an offset that has too many.
    pub fn bound(&mut self, spirv: &mut Builder) {
        if self.terms.len() > MAX_TERMS {
            self.terms = vec![(sum(spirv, self.terms.iter().copied(), 0), 1)];
        }
    }

    pub fn total(&self, spirv: &mut Builder) -> Val {
        sum(spirv, self.terms.iter().copied(), self.constant)
    }

    /// In an array with elements of `size` bytes: the element that holds this byte, and the byte's place in it.
    pub fn locate(&self, spirv: &mut Builder, size: u32) -> (Val, Val) {
        let (whole, rest): (Vec<_>, Vec<_>) = self.terms.iter().partition(|(_, stride)| stride.is_multiple_of(size));
        let constant = self.constant.wrapping_sub(ORIGIN);
        // The shifts keep the sign, since one part may be negative where the sum isn't.
        let elements = |bytes: u32| (bytes as i32 >> size.ilog2()) as u32;
        let rest = sum(spirv, rest, constant % size);
        let carried = spirv.with(Op::ShiftRightArithmetic, rest, size.ilog2());
        let terms = whole.into_iter().map(|(value, stride)| (value, elements(stride)));
        let index = sum(spirv, [(carried, 1)].into_iter().chain(terms), elements(constant));
        (index, spirv.with(Op::BitwiseAnd, rest, size - 1))
    }
}

/// The constant comes last, where a driver can fold it into the access.
fn sum(spirv: &mut Builder, terms: impl IntoIterator<Item = (Val, u32)>, constant: u32) -> Val {
    let zero = spirv.constant(Prim::U32, 0);
    let variable = terms.into_iter().fold(zero, |sum, (value, stride)| {
        let term = spirv.with(Op::IMul, value, stride);
        spirv.binary(Op::IAdd, sum, term)
    });
    spirv.with(Op::IAdd, variable, constant)
}

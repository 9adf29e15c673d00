//! The bytes that a transfer or copy moves: a box of rows, laid out with pitches on either side.

use crate::error::{Result, ensure, error};
use crate::vulkan::Region;
use std::ops::Range;

/// Bytes in a row, rows in a slice, and slices. None is 0.
pub type Extent = [usize; 3];

/// Where a box lies. Its rows don't overlap, and rise in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub offset: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Layout {
    /// The layout of a box that has one row.
    pub fn at(offset: usize) -> Self {
        Self { offset, row_pitch: 0, slice_pitch: 0 }
    }

    pub fn packed([width, height, _]: Extent) -> Self {
        Self { offset: 0, row_pitch: width, slice_pitch: width * height }
    }

    /// Checks one side of a rectangular command. A pitch of 0 stands for the tightest one.
    pub fn of_rect(side: &str, origin: [usize; 3], extent: Extent, row: usize, slice: usize) -> Result<Self> {
        ensure!(!extent.contains(&0), CL_INVALID_VALUE, "the region {extent:?} is empty");
        let overflow = || error!(CL_INVALID_VALUE, "the {side} region lies beyond any memory");
        let row_pitch = if row == 0 { extent[0] } else { row };
        ensure!(row_pitch >= extent[0], CL_INVALID_VALUE, "the {side} row pitch {row} is less than {}", extent[0]);
        let tightest = row_pitch.checked_mul(extent[1]).ok_or_else(overflow)?;
        let slice_pitch = if slice == 0 { tightest } else { slice };
        ensure!(
            slice_pitch >= tightest && slice_pitch.is_multiple_of(row_pitch),
            CL_INVALID_VALUE,
            "the {side} slice pitch {slice} must be at least {tightest} and a multiple of the row pitch {row_pitch}"
        );
        let locate = |start: usize, [x, y, z]: [usize; 3]| {
            start.checked_add(x)?.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let offset = locate(0, origin).ok_or_else(overflow)?;
        locate(offset, [extent[0], extent[1] - 1, extent[2] - 1]).ok_or_else(overflow)?;
        Ok(Self { offset, row_pitch, slice_pitch })
    }

    /// One past the box's last byte.
    pub fn end(self, [width, height, depth]: Extent) -> usize {
        (self.offset + (depth - 1) * self.slice_pitch + (height - 1) * self.row_pitch).saturating_add(width)
    }

    pub fn shifted(self, by: usize) -> Self {
        Self { offset: self.offset + by, ..self }
    }

    fn is_contiguous(self, [width, height, depth]: Extent) -> bool {
        (height == 1 || self.row_pitch == width) && (depth == 1 || self.slice_pitch == width * height)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub extent: Extent,
    pub from: Layout,
    pub to: Layout,
}

impl Shape {
    pub fn linear(from: usize, to: usize, len: usize) -> Self {
        Self { extent: [len, 1, 1], from: Layout::at(from), to: Layout::at(to) }
    }

    /// The same box on both sides.
    pub fn in_place(layout: Layout, extent: Extent) -> Self {
        Self { extent, from: layout, to: layout }
    }

    pub fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    /// The number of its [`Self::regions`].
    pub fn runs(&self) -> usize {
        if self.is_one_run() { 1 } else { self.extent[1] * self.extent[2] }
    }

    fn is_one_run(&self) -> bool {
        self.from.is_contiguous(self.extent) && self.to.is_contiguous(self.extent)
    }

    /// The first half of a move by way of packed bytes.
    pub fn gather(self) -> Self {
        Self { to: Layout::packed(self.extent), ..self }
    }

    /// The second half of a move by way of packed bytes.
    pub fn scatter(self) -> Self {
        Self { from: Layout::packed(self.extent), ..self }
    }

    pub fn regions(self) -> impl Iterator<Item = Region> {
        self.regions_in(0..self.bytes())
    }

    /// The runs of bytes that are read.
    pub fn sources(self) -> impl Iterator<Item = Range<usize>> {
        self.regions().map(|run| run.from..run.from + run.len)
    }

    /// The runs of bytes that are written.
    pub fn targets(self) -> impl Iterator<Item = Range<usize>> {
        self.regions().map(|run| run.to..run.to + run.len)
    }

    /// The runs that make up some of the box's bytes, which are numbered row after row.
    pub fn regions_in(self, bytes: Range<usize>) -> impl Iterator<Item = Region> {
        let [width, height, _] = if self.is_one_run() { [self.bytes().max(1), 1, 1] } else { self.extent };
        (bytes.start / width..bytes.end.div_ceil(width)).map(move |row| {
            let (start, end) = (bytes.start.max(row * width), bytes.end.min((row + 1) * width));
            let place = |side: Layout| {
                side.offset + row / height * side.slice_pitch + row % height * side.row_pitch + start % width
            };
            Region { from: place(self.from), to: place(self.to), len: end - start }
        })
    }

    /// Whether the source and the destination share a byte, if they are in the same memory.
    pub fn overlaps(self) -> bool {
        let (mut sources, mut targets) = (self.regions().peekable(), self.regions().peekable());
        while let (Some(source), Some(target)) = (sources.peek(), targets.peek()) {
            if source.from + source.len <= target.to {
                sources.next();
            } else if target.to + target.len <= source.from {
                targets.next();
            } else {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each byte's two places, the slow way.
    fn places(shape: Shape) -> Vec<(usize, usize)> {
        let [width, height, _] = shape.extent;
        let place = |side: Layout, n: usize| {
            side.offset + n % width + n / width % height * side.row_pitch + n / (width * height) * side.slice_pitch
        };
        (0..shape.bytes()).map(|n| (place(shape.from, n), place(shape.to, n))).collect()
    }

    #[test]
    fn regions_and_overlap_agree_with_a_walk_over_every_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let extent = [(); 3].map(|()| random.usize(1..5));
            let [from, to] = [(); 2].map(|()| {
                let row = extent[0] + random.usize(..3) * 2;
                let slice = row * (extent[1] + random.usize(..2));
                Layout::of_rect("test", [(); 3].map(|()| random.usize(..4)), extent, row, slice).unwrap()
            });
            let shape = Shape { extent, from, to };
            let all = places(shape);
            let start = random.usize(..all.len());
            let part = start..random.usize(start + 1..=all.len());
            let runs = shape.regions_in(part.clone());
            let got: Vec<_> = runs.flat_map(|run| (0..run.len).map(move |n| (run.from + n, run.to + n))).collect();
            assert_eq!(got, all[part], "{shape:?}");
            assert_eq!(from.end(extent), all[all.len() - 1].0 + 1);
            assert_eq!(shape.overlaps(), all.iter().any(|a| all.iter().any(|b| a.0 == b.1)), "{shape:?}");
        }
    }

    #[test]
    fn a_region_that_overflows_is_refused() {
        assert!(Layout::of_rect("test", [0, usize::MAX / 2, 0], [4, 1, 1], 0, 0).is_err());
        assert!(Layout::of_rect("test", [0; 3], [1 << 40, 1 << 20, 1 << 20], 0, 0).is_err());
    }
}

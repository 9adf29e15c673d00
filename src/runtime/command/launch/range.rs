//! The index space of a launch: its checks, its group size, and the dispatches that cover it.

use crate::error::{Result, ensure};
use crate::runtime::queue::Grid;
use crate::vulkan::Description;
use std::ops::Range;
use vulcl_interface::{DISPATCH_ITEMS, Kernel};

/// A group in several dimensions starts this wide, so that rows coalesce and neighbouring rows share a cache.
const PREFERRED_TILE_WIDTH: u64 = 64;
/// The work-items of an invocation, with the smallest range that gets so many. Half of the smaller range still fills
/// the largest GPUs.
const COARSENINGS: [(u32, u64); 2] = [(4, 1 << 27), (2, 1 << 20)];
/// A range that needs more dispatches than this would take days, and its recording alone gigabytes.
const MOST_DISPATCHES: u64 = 1 << 22;

/// In a dimension that isn't used, sizes are 1 and the offset is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub group: [u32; 3],
    /// The last groups are padded to the full size, and their invocations past the range do nothing.
    pub overhangs: bool,
    /// The work-items of each invocation. They are neighbours in the first dimension of a group.
    pub coarsening: u32,
}

/// A range as the application gives it. Unused dimensions have an offset of 0 and sizes of 1.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

impl Sizes {
    pub fn check(self, device: &Description, kernel: &Kernel) -> Result<NdRange> {
        NdRange::new(device, kernel, self.dimensions, self.offset, self.global, self.local)
    }

    /// Whether the application's group size, if it gave one, divides the range.
    pub fn is_uniform(self) -> bool {
        self.local.is_none_or(|local| (0..3).all(|axis| self.global[axis].is_multiple_of(local[axis])))
    }
}

/// A box of groups that all have one size. A range has up to eight: whole or partial, in each dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub group: [u32; 3],
    first: [u64; 3],
    pub count: [u64; 3],
}

impl NdRange {
    pub fn new(
        device: &Description,
        kernel: &Kernel,
        dimensions: u32,
        offset: [u64; 3],
        global: [u64; 3],
        local: Option<[u64; 3]>,
    ) -> Result<Self> {
        let largest = u64::MAX >> (64 - 8 * device.target.address_bytes());
        let fits = global.iter().all(|&size| size <= largest);
        ensure!(fits, CL_INVALID_GLOBAL_WORK_SIZE, "the range {global:?} is past the device's size_t");
        let fits = (0..3).all(|axis| offset[axis] <= largest - global[axis]);
        ensure!(
            fits,
            CL_INVALID_GLOBAL_OFFSET,
            "the offset {offset:?} takes the range {global:?} past the device's size_t"
        );
        let (name, required) = (&kernel.name, kernel.required_group_size.map(|size| size.map(u64::from)));
        let group = local.or(required).unwrap_or_else(|| choose_group(device, global, kernel.uniform_groups));
        if let Some(required) = required {
            ensure!(
                group == required && required[dimensions as usize..].iter().all(|&size| size == 1),
                CL_INVALID_WORK_GROUP_SIZE,
                "kernel `{name}` requires groups of {required:?}, and got {:?}",
                &group[..dimensions as usize]
            );
        }
        let (most, most_items) = (device.max_group_size, most_group_items(device, kernel));
        ensure!(
            (0..3).all(|axis| group[axis] <= most[axis].into()),
            CL_INVALID_WORK_ITEM_SIZE,
            "the group size {group:?} exceeds the device's {most:?}"
        );
        ensure!(
            (1..=most_items.into()).contains(&group.iter().product::<u64>()),
            CL_INVALID_WORK_GROUP_SIZE,
            "a group of {group:?} doesn't have 1 to {most_items} work-items"
        );
        ensure!(
            !kernel.uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(group[axis])),
            CL_INVALID_WORK_GROUP_SIZE,
            "the group size {group:?} doesn't divide the global size {global:?}, as kernel `{name}` requires"
        );
        let group = group.map(|size| size as u32);
        let range = Self { dimensions, offset, global, group, overhangs: false, coarsening: 1 };
        let dispatches = |part: Part| product(part.tiles(device.max_group_count).1);
        ensure!(
            range.parts().all(|part| dispatches(part) <= MOST_DISPATCHES),
            CL_INVALID_GLOBAL_WORK_SIZE,
            "the range {global:?} in groups of {group:?} is too large for the device"
        );
        Ok(range)
    }

    /// Improves the group size of a launch that named none. A kernel that can't tell how it is grouped needs no size
    /// that divides the range. Such a size may be as small as 1, and each new one is another pipeline to compile.
    pub fn regrouped(self, device: &Description, kernel: &Kernel) -> Self {
        if kernel.ignores_groups() { self.in_powers_of_two(device) } else { self }
    }

    /// Gives each invocation several work-items where that pays: a short kernel can't saturate the memory with one.
    pub fn coarsened(self, kernel: &Kernel) -> Self {
        let [width, height, depth] = self.group;
        let pays = |&(coarsening, fewest_items): &(u32, u64)| {
            let span = u64::from(coarsening * width);
            let wastes_little = self.global[0].is_multiple_of(span) || self.global[0] >= 8 * span;
            coarsening <= kernel.most_coarsening && self.items() >= fewest_items && wastes_little
        };
        let Some((coarsening, _)) = COARSENINGS.into_iter().find(pays) else { return self };
        let group = [coarsening * width, height, depth];
        Self { group, overhangs: !self.is_divided_by(group), coarsening, ..self }
    }

    fn is_divided_by(&self, group: [u32; 3]) -> bool {
        (0..3).all(|axis| self.global[axis].is_multiple_of(group[axis].into()))
    }

    fn in_powers_of_two(self, device: &Description) -> Self {
        let items = self.group_items();
        if self.is_divided_by(self.group) && items.is_power_of_two() && items >= device.subgroup_size {
            return self;
        }
        let padded = self.global.map(|size| size.min(DISPATCH_ITEMS).next_power_of_two());
        let group = choose_group(device, padded, true).map(|size| size as u32);
        Self { group, overhangs: !self.is_divided_by(group), ..self }
    }

    /// The work-items along an axis from a group on, or the most that 32 bits hold.
    pub fn items_from(&self, group: [u64; 3], axis: usize) -> u32 {
        (self.global[axis] - group[axis] * u64::from(self.group[axis])).try_into().unwrap_or(u32::MAX)
    }

    pub fn grid(&self) -> Grid {
        Grid { dimensions: self.dimensions, global: self.global, group: self.group }
    }

    pub fn items(&self) -> u64 {
        product(self.global)
    }

    pub fn group_items(&self) -> u32 {
        self.group.iter().product()
    }

    /// Its work-items, if all its groups were whole.
    pub fn padded_items(&self) -> u64 {
        self.groups().saturating_mul(self.group_items().into())
    }

    pub fn group_count(&self, axis: usize) -> u64 {
        self.global[axis].div_ceil(self.group[axis].into())
    }

    pub fn groups(&self) -> u64 {
        product(std::array::from_fn(|axis| self.group_count(axis)))
    }

    /// The boxes that make up some of the groups, or all, each with the index of its part. Groups are numbered part
    /// after part, and within one as their linear ids go.
    pub fn boxes(&self, groups: Option<Range<u64>>) -> impl Iterator<Item = (usize, Part)> + use<> {
        let (wanted, mut passed) = (groups.unwrap_or(0..u64::MAX), 0u64);
        self.parts().enumerate().flat_map(move |(index, part)| {
            let count = product(part.count);
            let [start, end] = [wanted.start, wanted.end].map(|number| number.saturating_sub(passed).min(count));
            passed += count;
            part.boxes(start..end).map(move |cut| (index, cut))
        })
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        let (whole, rest): ([u64; 3], [u32; 3]) = match self.overhangs {
            true => (std::array::from_fn(|axis| self.group_count(axis)), [0; 3]),
            false => (
                std::array::from_fn(|axis| self.global[axis] / u64::from(self.group[axis])),
                std::array::from_fn(|axis| (self.global[axis] % u64::from(self.group[axis])) as u32),
            ),
        };
        let group = self.group;
        (0..if rest == [0; 3] { 1 } else { 8 }).filter_map(move |partial_axes| {
            let mut part = Part { group, first: [0; 3], count: whole };
            for axis in (0..3).filter(|axis| partial_axes >> axis & 1 == 1) {
                (part.group[axis], part.first[axis], part.count[axis]) = (rest[axis], whole[axis], 1);
            }
            (!part.group.contains(&0) && !part.count.contains(&0)).then_some(part)
        })
    }
}

impl Part {
    /// Covers a range of its groups with at most five boxes: the rest of a row and of a plane, whole planes, and the
    /// start of a plane and of a row.
    fn boxes(self, mut groups: Range<u64>) -> impl Iterator<Item = Self> {
        let strides = [1, self.count[0], self.count[0] * self.count[1]];
        std::iter::from_fn(move || {
            let (start, left) = (groups.start, groups.end - groups.start);
            if left == product(self.count) {
                groups.start = groups.end;
                return Some(self);
            }
            let along = (0..3).rev().find(|&axis| left >= strides[axis] && start.is_multiple_of(strides[axis]))?;
            let mut cut = self;
            for (axis, stride) in strides.into_iter().enumerate().skip(along) {
                let skipped = start / stride % self.count[axis];
                cut.first[axis] += skipped;
                cut.count[axis] = if axis == along { (self.count[axis] - skipped).min(left / stride) } else { 1 };
            }
            groups.start += product(cut.count);
            Some(cut)
        })
    }

    /// The groups in one dispatch, and the number of dispatches, in each dimension.
    fn tiles(&self, most_groups: [u32; 3]) -> ([u64; 3], [u64; 3]) {
        let mut room = DISPATCH_ITEMS;
        let size: [u64; 3] = std::array::from_fn(|axis| {
            let limit = u64::from(most_groups[axis]).min(DISPATCH_ITEMS / u64::from(self.group[axis]));
            let size = self.count[axis].min(limit).min(room);
            room /= size;
            size
        });
        (size, std::array::from_fn(|axis| self.count[axis].div_ceil(size[axis])))
    }

    /// Each dispatch's first group, and its numbers of groups.
    pub fn dispatches(self, most_groups: [u32; 3]) -> impl Iterator<Item = ([u64; 3], [u32; 3])> {
        let (size, tiles) = self.tiles(most_groups);
        (0..product(tiles)).map(move |index| {
            let tile = [index % tiles[0], index / tiles[0] % tiles[1], index / tiles[0] / tiles[1]];
            let skipped = |axis: usize| tile[axis] * size[axis];
            let first = std::array::from_fn(|axis| self.first[axis] + skipped(axis));
            (first, std::array::from_fn(|axis| size[axis].min(self.count[axis] - skipped(axis)) as u32))
        })
    }
}

/// The kernel's largest group, which the device's limit on sub-groups in a group may lower.
pub fn most_group_items(device: &Description, kernel: &Kernel) -> u32 {
    let in_subgroups = kernel.subgroups.zip(device.target.subgroups()).map(|(own, all)| own.size * all.per_group);
    in_subgroups.unwrap_or(u32::MAX).min(device.max_group_items)
}

fn product(values: [u64; 3]) -> u64 {
    values.into_iter().fold(1, u64::saturating_mul)
}

/// A group size for a launch that names none.
fn choose_group(device: &Description, global: [u64; 3], must_divide: bool) -> [u64; 3] {
    let subgroup = u64::from(device.subgroup_size).next_power_of_two();
    // Smaller groups spread a small launch over more of the device.
    let share = product(global) / u64::from(device.compute_units.unwrap_or(1));
    let preferred = u64::from(device.preferred_group_items);
    let items = share.clamp(subgroup.min(preferred), preferred);
    let items = 1 << items.min(device.max_group_items.into()).ilog2();
    let pick = |axis: usize, room: u64| {
        let (size, room) = (global[axis].max(1), room.min(device.max_group_size[axis].into()));
        // Each group size is a pipeline to compile, so a power of two that fills a subgroup is good enough.
        let power_of_two = 1 << size.trailing_zeros().min(room.ilog2());
        if power_of_two >= subgroup.min(room) {
            return power_of_two;
        }
        let divisor = (1..=room.min(size)).rev().find(|&divisor| size.is_multiple_of(divisor)).unwrap_or(1);
        if must_divide || axis > 0 || size <= room || divisor >= subgroup { divisor } else { 1 << room.ilog2() }
    };
    let narrow = pick(0, items.min(PREFERRED_TILE_WIDTH));
    let y = pick(1, items / narrow);
    let z = pick(2, items / narrow / y);
    [pick(0, items / y / z), y, z]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dispatches_of_any_slices_cover_each_work_item_once_within_the_limits() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let (global, group) = ([(); 3].map(|()| random.u64(..14)), [(); 3].map(|()| random.u32(1..5)));
            let most = [(); 3].map(|()| random.u32(1..4));
            let mut visits = vec![0; product(global) as usize];
            let range =
                NdRange { dimensions: 3, offset: [0; 3], global, group, overhangs: random.bool(), coarsening: 1 };
            let mut cuts = [0, random.u64(..=range.groups()), random.u64(..=range.groups()), range.groups()];
            cuts.sort_unstable();
            for (_, part) in cuts.windows(2).flat_map(|cut| range.boxes(Some(cut[0]..cut[1]))) {
                for (first, count) in part.dispatches(most) {
                    assert!((0..3).all(|axis| (1..=most[axis]).contains(&count[axis])));
                    let ids = |axis: usize| {
                        let start = first[axis] * u64::from(group[axis]);
                        let most = if range.overhangs { range.items_from(first, axis) } else { u32::MAX };
                        start..start + u64::from(most.min(count[axis] * part.group[axis]))
                    };
                    for (z, y) in ids(2).flat_map(|z| ids(1).map(move |y| (z, y))) {
                        ids(0).for_each(|x| visits[((z * global[1] + y) * global[0] + x) as usize] += 1);
                    }
                }
            }
            assert!(visits.iter().all(|&count| count == 1), "{global:?} {group:?} {most:?}");
        }
    }

    #[test]
    fn chosen_groups_are_legal_and_fill_subgroups_where_they_can() {
        let device = Description {
            subgroup_size: 32,
            compute_units: Some(100),
            preferred_group_items: 256,
            max_group_items: 1024,
            max_group_size: [1024, 1024, 64],
            ..crate::vulkan::survey().adapters[0].description.clone()
        };
        assert_eq!(choose_group(&device, [1 << 26, 1, 1], true), [256, 1, 1]);
        assert_eq!(choose_group(&device, [1_000_000, 1, 1], true), [64, 1, 1]);
        assert_eq!(choose_group(&device, [8192, 8192, 1], true), [64, 4, 1]);
        assert_eq!(choose_group(&device, [1, 1 << 20, 1], true), [1, 256, 1]);
        assert_eq!(choose_group(&device, [1024, 1, 1], true), [32, 1, 1]);
        assert_eq!(choose_group(&device, [1_000_003, 1, 1], true), [1, 1, 1]);
        assert_eq!(choose_group(&device, [1_000_003, 1, 1], false), [256, 1, 1]);
        let intel = Description { compute_units: None, preferred_group_items: 128, ..device.clone() };
        assert_eq!(choose_group(&intel, [1024, 1, 1], true), [128, 1, 1]);
        assert_eq!(choose_group(&intel, [8192, 8192, 1], true), [64, 2, 1]);
        let regrouped = |global| {
            let group = choose_group(&device, global, true).map(|size| size as u32);
            let range = NdRange { dimensions: 3, offset: [0; 3], global, group, overhangs: false, coarsening: 1 };
            let NdRange { group, overhangs, .. } = range.in_powers_of_two(&device);
            (group, overhangs)
        };
        assert_eq!(regrouped([1_000_003, 1, 1]), ([256, 1, 1], true));
        assert_eq!(regrouped([1_000_000, 1, 1]), ([64, 1, 1], false));
        assert_eq!(regrouped([1009, 1013, 1]), ([64, 4, 1], true));
        assert_eq!(regrouped([1, 1, 1]), ([1, 1, 1], false));
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let global = [(); 3].map(|()| if random.bool() { 1 } else { random.u64(1..3000) });
            let group = choose_group(&device, global, true);
            assert!((0..3).all(|axis| global[axis] % group[axis] == 0) && group[2] <= 64 && product(group) <= 256);
        }
    }
}

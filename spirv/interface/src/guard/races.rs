//! The record of a kernel that looks for data races. `kernels/builtins/instruments/races.cl` is the kernel's side.
//!
//! It starts as zeros but for its header, and is counted in *units* of 16 bytes.
//!
//! | Part | Contents |
//! |---|---|
//! | header | where the other parts are, and a [`Region`] for each range of global memory that has a shadow |
//! | findings | two units for each site: its first race, and its first read of unwritten memory |
//! | releases | a unit for each work-item and each group, with what it has handed on through atomics |
//! | shadow | a *cell* of several units for each *granule* of memory, with its latest accesses |

use serde::{Deserialize, Serialize};

pub const UNIT_BYTES: u64 = 16;
/// A work-item's number, plus one, shares a word with a flag.
pub const MOST_ITEMS: u64 = (1 << 31) - 1;
/// A cell has 14 bits for a site.
pub const MOST_SITES: u32 = 1 << 14;
/// The referent of an access whose object isn't known.
pub const NO_REFERENT: u32 = u16::MAX as u32;
const HEADER_WORDS: usize = 8 + 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Legend {
    /// Every write to global memory is of whole, aligned granules of this many bytes.
    pub global_granule: u32,
    pub local_granule: u32,
    pub has_atomics: bool,
    /// It has both atomics and fences, so they may order its other accesses.
    pub has_releases: bool,
    /// The arguments that it may write through. `None` where it may write to any memory.
    pub written: Option<Vec<u16>>,
    pub writes_variables: bool,
}

/// A range of device addresses, which starts a granule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: u64,
    pub bytes: u64,
    /// The unit of its first cell.
    pub shadow: u32,
}

/// Places are in units, and 0 for a part that is left out.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub findings: u32,
    pub item_releases: u32,
    pub group_releases: u32,
    /// The shadow of local memory has `local_cells` for each group of a dispatch, which has at most `most_groups`.
    pub local_shadow: u32,
    pub local_cells: u32,
    pub most_groups: [u32; 3],
    pub regions: Vec<Region>,
}

/// One access that a site found fault with. Work-items are numbered group after group, as if all groups were whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    pub site: usize,
    pub item: u32,
    /// The work-item and the site that it races with. `None` for a read of unwritten memory.
    pub rival: Option<(u32, usize)>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The unit of the granule's cell.
    Global(u32),
    /// A referent in local or private memory, and the byte in it.
    Object(Option<usize>, u32),
}

impl Legend {
    /// The latest write and two reads, and perhaps two atomic updates.
    pub fn cell_units(&self) -> u64 {
        if self.has_atomics { 5 } else { 3 }
    }
}

impl Header {
    pub fn units(regions: usize) -> u64 {
        (4 * HEADER_WORDS + 24 * regions).div_ceil(UNIT_BYTES as usize) as u64
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { findings, item_releases, group_releases, local_shadow, local_cells, most_groups, .. } = *self;
        let mut words = vec![findings, item_releases, group_releases, local_shadow, local_cells];
        words.extend([most_groups[0], most_groups[1], self.regions.len() as u32]);
        words.resize(HEADER_WORDS, 0);
        let regions = self.regions.iter().flat_map(|it| [it.start, it.bytes, it.shadow.into()]);
        words.into_iter().flat_map(u32::to_le_bytes).chain(regions.flat_map(u64::to_le_bytes)).collect()
    }
}

impl Finding {
    pub fn units(sites: usize) -> u64 {
        2 * sites as u64
    }

    /// `bytes` are the record's findings.
    pub fn read(bytes: &[u8]) -> Vec<Self> {
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let item = |who: u32| (who >> 1).checked_sub(1);
        let finding = |(index, &[who, rival, numbers, place]): (usize, &[u32; 4])| {
            let (referent, is_global) = (numbers >> 16, numbers & MOST_SITES != 0);
            let object = Place::Object((referent != NO_REFERENT).then_some(referent as usize), place);
            Some(Self {
                site: index / 2,
                item: item(who)?,
                rival: item(rival).map(|rival| (rival, (numbers % MOST_SITES) as usize)),
                place: if is_global { Place::Global(place) } else { object },
            })
        };
        words.as_chunks().0.iter().enumerate().filter_map(finding).collect()
    }
}

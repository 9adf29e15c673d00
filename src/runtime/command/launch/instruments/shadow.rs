//! Lays out the record of a launch that looks for races, and leaves out what doesn't fit.

use super::super::{facts::Extent, range::NdRange};
use crate::error::Result;
use crate::runtime::program::Code;
use crate::settings;
use crate::vulkan::Buffer;
use std::ops::Range;
use vulcl_interface::races::{Finding, Header, Legend, MOST_ITEMS, Region, UNIT_BYTES};
use vulcl_interface::{ArgumentKind, Kernel};

/// The share of the device's memory that a record may take by default.
const MEMORY_DIVISOR: u64 = 4;
/// Local memory's shadow needs room only for the groups that run at once.
const MOST_LOCAL_BYTES: u64 = 256 << 20;
/// Where the device has no room, the record is halved down to this.
const LEAST_BYTES: u64 = 1 << 20;

/// Global memory that a launch can reach.
#[derive(Clone)]
pub struct Object {
    /// `None` for the program's variables.
    pub argument: Option<usize>,
    /// The address that the kernel counts from.
    pub pointer: u64,
    pub addresses: Range<u64>,
}

pub struct Shadow {
    pub header: Header,
    /// The header and the findings.
    pub result_bytes: usize,
    /// What isn't watched, in words.
    pub left_out: Vec<String>,
    units: u64,
}

impl Object {
    pub fn all(code: &Code, extents: &[Extent]) -> Vec<Self> {
        let argument =
            |it: &Extent| Self { argument: Some(it.argument), pointer: it.pointer, addresses: it.on_device.clone() };
        let variables = code.data_span().map(|data| data.address);
        let variables = variables.map(|start| Self {
            argument: None,
            pointer: start,
            addresses: start..start + code.data().len() as u64,
        });
        extents.iter().map(argument).chain(variables).filter(|it| !it.addresses.is_empty()).collect()
    }

    pub fn name(&self, kernel: &Kernel) -> String {
        self.argument.map_or("the program's variables".into(), |index| {
            format!("argument {index} `{}`", kernel.arguments[index].name.escape_debug())
        })
    }

    pub fn may_be_written(&self, kernel: &Kernel, legend: &Legend) -> bool {
        self.argument.map_or(legend.writes_variables, |index| {
            kernel.arguments[index].kind == ArgumentKind::Global
                && legend.written.as_ref().is_none_or(|written| written.contains(&(index as u16)))
        })
    }
}

impl Shadow {
    pub fn allocate(code: &Code, objects: &[Object], range: &NdRange, local_bytes: u32) -> Result<(Self, Buffer)> {
        let device = &code.gpu().description;
        let wanted =
            settings::get().shadow_mb.map_or(device.memory_bytes / MEMORY_DIVISOR, |it| it.saturating_mul(1 << 20));
        let mut room = wanted.min(device.max_buffer_bytes).min(u64::from(u32::MAX) * UNIT_BYTES);
        loop {
            let shadow = Self::plan(code, objects, range, local_bytes, room / UNIT_BYTES);
            let bytes = shadow.units * UNIT_BYTES;
            match code.gpu().buffer(bytes as usize) {
                Err(_) if bytes > LEAST_BYTES && room > LEAST_BYTES => room = bytes.min(room) / 2,
                buffer => return Ok((shadow, buffer?)),
            }
        }
    }

    /// `room` is in units.
    fn plan(code: &Code, objects: &[Object], range: &NdRange, local_bytes: u32, room: u64) -> Self {
        let kernel = code.signature();
        let legend = kernel.legend.races.as_ref().expect("the kernel looks for races");
        let findings = Header::units(objects.len());
        let units = findings + Finding::units(kernel.legend.sites.len());
        let header = Header { findings: findings as u32, ..Header::default() };
        let mut shadow = Self { header, result_bytes: (units * UNIT_BYTES) as usize, left_out: Vec::new(), units };

        let items = range.padded_items();
        let releases = if legend.has_releases { items.saturating_add(range.groups()) } else { 0 };
        let Some(start) = shadow.take(releases, room.max(units)).filter(|_| items <= MOST_ITEMS) else {
            shadow.left_out.push(format!("all global and local memory, in a launch of {items} work-items"));
            return shadow;
        };
        if legend.has_releases {
            (shadow.header.item_releases, shadow.header.group_releases) = (start, start + items as u32);
        }
        let cells = u64::from(local_bytes.div_ceil(legend.local_granule));
        if cells > 0 {
            shadow.add_local(cells, legend, range, code.gpu().description.max_group_count, room);
        }
        for addresses in ranges_to_watch(kernel, legend, objects) {
            let bytes = addresses.end - addresses.start;
            match shadow.take(bytes / u64::from(legend.global_granule) * legend.cell_units(), room) {
                Some(unit) => shadow.header.regions.push(Region { start: addresses.start, bytes, shadow: unit }),
                None => {
                    let within = objects.iter().filter(|it| addresses.contains(&it.addresses.start));
                    shadow.left_out.extend(within.map(|it| it.name(kernel)));
                }
            }
        }
        shadow
    }

    /// Gives the first of these units, if they fit.
    fn take(&mut self, units: u64, room: u64) -> Option<u32> {
        let end = self.units.checked_add(units).filter(|&end| end <= room)?;
        Some(std::mem::replace(&mut self.units, end) as u32)
    }

    fn add_local(&mut self, cells: u64, legend: &Legend, range: &NdRange, limit: [u32; 3], room: u64) {
        let group_units = cells * legend.cell_units();
        let mut groups = ((room / 2).min(MOST_LOCAL_BYTES / UNIT_BYTES) / group_units).max(1);
        let most_groups = std::array::from_fn(|axis| {
            let count = range.group_count(axis).min(limit[axis].into()).min(groups);
            groups /= count;
            count as u32
        });
        match self.take(most_groups.into_iter().map(u64::from).product::<u64>() * group_units, room) {
            Some(unit) => {
                let header = &mut self.header;
                (header.local_shadow, header.local_cells, header.most_groups) = (unit, cells as u32, most_groups);
            }
            None => self.left_out.push("local memory".into()),
        }
    }
}

/// The addresses of the objects that may be written, in whole granules and the smallest first. Objects that overlap
/// make one range, so that each byte has one cell.
fn ranges_to_watch(kernel: &Kernel, legend: &Legend, objects: &[Object]) -> Vec<Range<u64>> {
    let (granule, mut objects) = (u64::from(legend.global_granule), Vec::from_iter(objects));
    objects.sort_by_key(|it| it.addresses.start);
    let mut ranges: Vec<(Range<u64>, bool)> = Vec::new();
    for object in objects {
        let (start, end) = (object.addresses.start / granule * granule, object.addresses.end.next_multiple_of(granule));
        let is_written = object.may_be_written(kernel, legend);
        match ranges.last_mut().filter(|(last, _)| start < last.end) {
            Some((last, is_any_written)) => {
                (last.end, *is_any_written) = (last.end.max(end), *is_any_written || is_written)
            }
            None => ranges.push((start..end, is_written)),
        }
    }
    ranges.sort_by_key(|(range, _)| range.end - range.start);
    ranges.into_iter().filter_map(|(range, is_written)| is_written.then_some(range)).collect()
}

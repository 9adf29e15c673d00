//! Turns the record of a counted launch into counts by source line, for the trace's summary.

use super::super::{range::NdRange, variant::value_of};
use super::shadow::Object;
use crate::runtime::program::Code;
use crate::trace::profile::{Line, Sample, Stride};
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use vulcl_interface::counters::{Probe, Quantity, ROW_ITEMS};
use vulcl_interface::{ArgumentKind, Kernel};

/// Launches of one class have the same range and integer arguments, so only their data can make their work differ.
/// It is never 0.
pub fn class(kernel: &Kernel, block: &[u8], range: &NdRange) -> u64 {
    let mut hasher = DefaultHasher::new();
    (range.offset, range.global, range.group).hash(&mut hasher);
    kernel.numbers.iter().for_each(|&number| value_of(number, kernel, block, range).hash(&mut hasher));
    for argument in kernel.arguments.iter().filter(|it| !["half", "float", "double"].contains(&&*it.type_name)) {
        if let ArgumentKind::Value { bytes: bytes @ ..=8 } = argument.kind {
            block[argument.offset as usize..][..bytes as usize].hash(&mut hasher);
        }
    }
    hasher.finish() | 1
}

pub fn publish(code: &Code, class: u64, objects: &[Object], record: &[u8]) {
    let legend = code.signature().legend.counters.as_ref().expect("the kernel counts");
    let record: Vec<_> = record.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut lines = BTreeMap::<_, Line>::new();
    for tally in &legend.tallies {
        let work = &mut lines.entry(&tally.location).or_default().work;
        *match tally.quantity {
            Quantity::BytesRead => &mut work.bytes_read,
            Quantity::BytesWritten => &mut work.bytes_written,
            Quantity::Accesses => &mut work.accesses,
            Quantity::Atomics => &mut work.atomics,
            Quantity::LocalAccesses => &mut work.local_accesses,
            Quantity::Flops => &mut work.flops,
            Quantity::DoubleFlops => &mut work.double_flops,
            Quantity::Functions => &mut work.functions,
            Quantity::Branches => &mut work.branches,
        } += tally.amount * legend.total(&record, tally.counter);
    }
    for (index, (location, probe)) in legend.probes.iter().enumerate() {
        let (line, rows) = (lines.entry(location).or_default(), legend.rows(&record, index));
        match *probe {
            Probe::Access { writes, bytes } => {
                let both = line.stride.into_iter().chain(stride(&rows, writes, bytes));
                line.stride = both.max_by_key(|it| (it.is_wasteful(), it.bytes.map_or(u64::MAX, i64::unsigned_abs)));
            }
            Probe::Branch => line.divergence = line.divergence.max(divergence(&rows)),
        }
    }
    let named = |(location, counted): (&Option<(String, u32)>, Line)| {
        let (file, line) = location.clone().unwrap_or_default();
        Line { file, line, ..counted }
    };
    let buffers: HashMap<_, _> =
        objects.iter().filter(|it| it.argument.is_some()).map(|it| (it.addresses.start, it.addresses.end)).collect();
    let buffer_bytes = buffers.iter().map(|(start, end)| end - start).sum();
    let sample = Sample { class, buffer_bytes, lines: lines.into_iter().map(named).collect() };
    let sample = serde_json::to_string(&sample).expect("it has only numbers and text");
    tracing::debug!(target: "vulcl::counters", kernel = &*code.name, program = code.program(), sample);
}

/// The commonest distance between the addresses of neighbours, if most have it.
fn stride(rows: &[[u32; ROW_ITEMS]], writes: bool, access_bytes: u32) -> Option<Stride> {
    let pairs = rows.iter().flat_map(|row| row.windows(2)).filter(|pair| !pair.contains(&0));
    let mut distances: Vec<_> = pairs.map(|pair| i64::from(pair[1].wrapping_sub(pair[0]).cast_signed())).collect();
    distances.sort_unstable();
    let commonest = distances.chunk_by(i64::eq).max_by_key(|run| run.len())?;
    let mut lengths: Vec<_> = distances.iter().map(|it| it.unsigned_abs()).collect();
    lengths.sort_unstable();
    let is_regular = 2 * commonest.len() >= distances.len();
    Some(Stride {
        bytes: is_regular.then_some(commonest[0]),
        median_distance: lengths[lengths.len() / 2],
        access_bytes,
        writes,
    })
}

/// The percentage of the rows that came to a branch, in which not all went the same ways.
fn divergence(rows: &[[u32; ROW_ITEMS]]) -> Option<u32> {
    let diverges = |row: &[u32; ROW_ITEMS]| {
        let mut ways = row.iter().filter(|&&ways| ways != 0);
        ways.next().map(|first| ways.any(|other| other != first))
    };
    let reached: Vec<_> = rows.iter().filter_map(diverges).collect();
    (100 * reached.iter().filter(|&&it| it).count()).checked_div(reached.len()).map(|percent| percent as u32)
}

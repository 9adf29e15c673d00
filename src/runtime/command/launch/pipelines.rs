//! Chooses the pipelines that a launch runs: its variant's specialisations for its group sizes and its local memory.

use super::arguments::Arguments;
use super::range::{NdRange, Part};
use crate::runtime::program::{Code, Missing, Slot};
use crate::vulkan::{Description, Specialisation};
use smallvec::SmallVec;
use std::sync::Arc;

/// One for each of the range's parts. They are filled by the time that the launch is recorded.
pub type Pipelines = SmallVec<[Arc<Slot>; 2]>;

pub fn choose(code: &Code, range: &NdRange, arguments: &Arguments) -> Pipelines {
    let local_bytes = local_bytes(&code.gpu().description, arguments.local_bytes, arguments.has_local_arguments);
    all(range, local_bytes).map(|specialisation| code.pipelines.slot(specialisation)).collect()
}

/// Each amount of local memory is a pipeline to compile, so those that arguments decide are rounded up further.
pub fn local_bytes(device: &Description, needed: u32, has_local_arguments: bool) -> u32 {
    let step = if has_local_arguments { (needed.next_power_of_two() / 8).max(256) } else { 16 };
    needed.max(1).next_multiple_of(step).min(device.local_bytes)
}

/// The specialisation for each of the range's parts.
pub fn all(range: &NdRange, local_bytes: u32) -> impl Iterator<Item = Specialisation> {
    let NdRange { overhangs, coarsening, .. } = *range;
    range.parts().map(move |Part { group: [x, y, z], .. }| {
        let group_size = [x / coarsening, y, z];
        Specialisation { group_size, local_bytes, overhangs, coarsening }
    })
}

/// The pipelines that have yet to be compiled.
pub fn missing(code: &Arc<Code>, pipelines: &Pipelines) -> Vec<Missing> {
    let empty = pipelines.iter().filter(|slot| slot.pipeline().is_none());
    empty.map(|slot| Missing { code: code.clone(), slot: slot.clone() }).collect()
}

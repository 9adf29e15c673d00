//! Puts a launch's races and reads of unwritten memory into words. Each is reported once in a process.

use super::super::findings::{self, line};
use super::super::range::NdRange;
use super::shadow::{Object, Shadow};
use crate::runtime::program::Code;
use crate::sys;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use vulcl_interface::Kernel;
use vulcl_interface::guard::{Action, Referent, Site};
use vulcl_interface::races::{Finding, Place, UNIT_BYTES};

/// `results` is the start of the record.
pub fn report(code: &Code, range: &NdRange, objects: &[Object], shadow: &Shadow, results: &[u8]) {
    let (kernel, name) = (code.signature(), code.name.escape_debug());
    let found = Finding::read(&results[shadow.header.findings as usize * UNIT_BYTES as usize..]);
    // A read that lost a race finds nothing written, and that is the same fault.
    let races_at = |site| found.iter().any(|it| it.rival.is_some_and(|(_, other)| [it.site, other].contains(&site)));
    for finding in found.iter().filter(|it| it.rival.is_some() || !races_at(it.site)) {
        let other = finding.rival.map(|(_, site)| site);
        let pair = other.map_or((finding.site, None), |other| (finding.site.min(other), Some(finding.site.max(other))));
        let Some(site) = kernel.legend.sites.get(finding.site).filter(|_| is_new(kernel, &pair)) else { continue };
        let [x, y, z] = global_id(range, finding.item);
        let access = format!("work-item ({x}, {y}, {z}) {} {}", verb(site), place(finding, kernel, objects, shadow));
        let what = match finding.rival.and_then(|(item, site)| Some((item, kernel.legend.sites.get(site)?))) {
            Some((rival, other)) => {
                let ([x, y, z], items) = (global_id(range, rival), range.group_items());
                let group = if rival / items == finding.item / items { "the same" } else { "another" };
                let (verb, line) = (verb(other), line(other));
                format!("data race: {access}, which work-item ({x}, {y}, {z}) of {group} group {verb} at {line}")
            }
            None => format!("uninitialised read: {access}, which nothing has written"),
        };
        findings::report(&format!("{}: kernel `{name}`: {what}", line(site)));
    }
    if !shadow.left_out.is_empty() && is_new(kernel, &shadow.left_out) {
        let list = shadow.left_out.join(", ");
        sys::tell_user(&format!(
            "kernel `{name}`: no room for the shadow of {list}, so races there are left out (VULCL_SHADOW_MB)"
        ));
    }
}

/// A kernel that is built again is the same kernel.
fn is_new(kernel: &Kernel, subject: &impl serde::Serialize) -> bool {
    static TOLD: Mutex<BTreeSet<[u8; 32]>> = Mutex::new(BTreeSet::new());
    TOLD.lock().insert(*crate::runtime::program::cache::key(&(&kernel.spirv, &kernel.name, subject)).as_bytes())
}

fn verb(site: &Site) -> &'static str {
    match site.action {
        Action::Write => "writes",
        Action::Atomic => "applies an atomic to",
        _ => "reads",
    }
}

fn global_id(range: &NdRange, number: u32) -> [u64; 3] {
    let items = range.group_items();
    let (mut group, mut item) = (u64::from(number / items), u64::from(number % items));
    std::array::from_fn(|axis| {
        let first = group % range.group_count(axis) * u64::from(range.group[axis]);
        let width = u64::from(range.group[axis]).min(range.global[axis] - first);
        let id = range.offset[axis] + first + item % width;
        (group, item) = (group / range.group_count(axis), item / width);
        id
    })
}

fn place(finding: &Finding, kernel: &Kernel, objects: &[Object], shadow: &Shadow) -> String {
    let (referent, offset) = match finding.place {
        Place::Global(unit) => return global_place(unit, kernel, objects, shadow).unwrap_or("global memory".into()),
        Place::Object(referent, offset) => (referent.and_then(|it| kernel.legend.referents.get(it)), offset),
    };
    match referent {
        Some(Referent::Variable { space, name, .. }) => {
            let byte = if space == "private" { String::new() } else { format!("byte {offset} of ") };
            let name = name.escape_debug().to_string();
            if name.is_empty() { format!("{byte}a {space} object") } else { format!("{byte}{space} variable `{name}`") }
        }
        Some(&Referent::Argument(index)) => {
            format!("byte {offset} of argument {index} `{}`", kernel.arguments[usize::from(index)].name.escape_debug())
        }
        _ => "local memory".into(),
    }
}

fn global_place(unit: u32, kernel: &Kernel, objects: &[Object], shadow: &Shadow) -> Option<String> {
    let legend = kernel.legend.races.as_ref()?;
    let region = shadow.header.regions.iter().rfind(|region| region.shadow <= unit)?;
    let address =
        region.start + u64::from(unit - region.shadow) / legend.cell_units() * u64::from(legend.global_granule);
    let mut around: Vec<_> = objects.iter().filter(|it| it.addresses.contains(&address)).collect();
    around.sort_by_key(|it| !it.may_be_written(kernel, legend));
    let (first, others) = around.split_first()?;
    let aliases: String = others.iter().map(|it| format!(" (also {})", it.name(kernel))).collect();
    Some(format!("byte {} of {}{aliases}", address.wrapping_sub(first.pointer).cast_signed(), first.name(kernel)))
}

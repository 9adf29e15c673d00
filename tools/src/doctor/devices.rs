//! Checks Vulkan and its devices, and runs a kernel on each that is usable.

use super::probe::{Devices, Probe};
use super::{Children, Report};
use std::fs::{self, File};
use std::path::Path;
use vulcl_client::selection;

/// Returns the devices, unless Vulkan crashed or hung.
pub fn check(children: &Children, report: &mut Report, can_run: bool) -> Option<Devices> {
    for node in closed_render_nodes("/dev/dri".as_ref()) {
        report.note(
            "Vulkan",
            format!("{node}\nTo use that GPU, join the file's group (usually render), and log in again."),
        );
    }
    let devices = match children.answer::<Devices>(&mut children.selected(Probe::Devices)) {
        Ok(devices) => devices,
        Err(why) => {
            let fix = "a Vulkan driver is broken: update it, or name only a sound one's file from \
                       /usr/share/vulkan/icd.d in VK_DRIVER_FILES";
            report.problem("Vulkan", format!("asking for the devices: {why:#}"), fix);
            return None;
        }
    };
    devices.left_out.iter().for_each(|device| report.note("Vulkan", device));
    if let Some(advice) = &devices.advice {
        report.problem("Vulkan", "there is no device", advice);
        return Some(devices);
    }
    if let Some(files) = selection::added_vulkan_drivers()
        && children.answer::<Devices>(&mut children.probe(Probe::Devices)).is_ok_and(|plain| plain.usable.is_empty())
    {
        let finding = "only `vulcl run` adds the lavapipe that set-up unpacked, so other programs find no device";
        report.note("Vulkan", format!("{finding}\nFor them, set VK_ADD_DRIVER_FILES to {}.", files.display()));
    }
    for (number, description) in &devices.usable {
        let subject = format!("device {number}");
        if !can_run {
            report.note(&subject, format!("{description}: no kernel can be tried until the problems above are fixed"));
            continue;
        }
        match children.answer(children.selected(Probe::Kernel).env("VULCL_DEVICE", number.to_string())) {
            Ok(()) => report.ok(&subject, format!("{description}: a kernel gave the right result")),
            Err(why) => report.problem(
                &subject,
                format!("{description}: running a kernel: {why:#}"),
                "update its Vulkan driver, or pick another device in VULCL_DEVICE; VULCL_LOG=warn says more",
            ),
        }
    }
    Some(devices)
}

/// Vulkan silently leaves out a GPU that the user has no permission to open.
fn closed_render_nodes(folder: &Path) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"renderD")).filter_map(|node| {
        let why = File::options().read(true).write(true).open(node.path()).err()?;
        Some(format!("{} can't be opened: {why}", node.path().display()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_render_node_that_cannot_be_opened_is_named() {
        let folder = tempfile::tempdir().unwrap();
        File::create(folder.path().join("renderD128")).unwrap();
        // Not even root can open a folder for writing.
        ["renderD129", "by-path"].iter().for_each(|name| fs::create_dir(folder.path().join(name)).unwrap());
        let closed: Vec<_> = closed_render_nodes(folder.path()).collect();
        assert!(closed.len() == 1 && closed[0].contains("renderD129 can't be opened"), "{closed:?}");
    }
}

//! The time budget of a submission, on devices that the system resets when one runs for long.

use crate::error::Error;
use crate::settings;
use crate::vulkan::Description;

/// Two frames of a desktop, and a twentieth of what i915 allows. The device idles for well under 1% between slices.
const DEFAULT_SLICE_MS: u64 = 30;
/// Timestamps cost microseconds, so only launches that take over this share of the budget have them.
pub const TIMED_SHARE: f64 = 1.0 / 32.0;
/// A batch holds under two budgets of work. One that takes this many shows that estimates have gone stale.
pub const OVERRUN: u64 = 4;

/// The nanoseconds that a submission should take at most. `None` where it may take any time.
pub fn budget(device: &Description) -> Option<u64> {
    let milliseconds =
        settings::get().slice_ms.unwrap_or(if device.quirks.has_watchdog { DEFAULT_SLICE_MS } else { 0 });
    (milliseconds > 0).then(|| milliseconds.saturating_mul(1_000_000))
}

/// Gives the first names that differ, up to `most` of them.
pub fn distinct<'a>(all: impl Iterator<Item = &'a str>, most: usize) -> Vec<&'a str> {
    let mut names = Vec::new();
    for name in all {
        if names.len() < most && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// Adds the suspects and the remedy to the error of a device that was lost with these kernels in flight, oldest first.
pub fn explain_loss<'a>(device: &Description, error: &Error, kernels: impl Iterator<Item = &'a str>) -> Error {
    let names = distinct(kernels, 3);
    if names.is_empty() {
        return error.clone();
    }
    let remedy = match budget(device) {
        Some(budget) => format!(
            "launches are already cut between work-groups into slices of {} ms (VULCL_SLICE_MS), so give each \
             work-item less to do in one launch",
            budget / 1_000_000
        ),
        None => format!("set VULCL_SLICE_MS={DEFAULT_SLICE_MS} to cut launches into slices"),
    };
    let message = format!(
        "{error}. It was running kernel `{}`. If the system reset the GPU because that took too long, {remedy}. \
         An access out of bounds can do this too, and VULCL_CHECK=1 finds those",
        names.join("` or `")
    );
    Error { code: error.code, message }
}

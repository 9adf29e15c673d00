//! The driver's side of a launch that has a time limit or checks: the records that it shares with the kernel, and the
//! messages that it makes of them. `vulcl_interface::guard` lays the records out.

mod time_limit;

use super::bindings::Bindings;
use super::findings::{self, line};
use crate::error::{Result, bail};
use crate::settings;
use crate::vulkan::{Batch, Gpu, Scratch};
use time_limit::Watch;
use vulcl_interface::guard::{Action, Fault, RENDEZVOUS_BYTES, REPORT_BYTES, Referent, Report, Site};
use vulcl_interface::{ArgumentKind, Binding, Hidden, Kernel};

pub struct Guard {
    /// The value of [`Hidden::Control`].
    pub control: u64,
    report: Scratch,
    watch: Option<Watch>,
}

impl Guard {
    /// Sets up the records for one slice. `earlier` is the previous slice's guard, whose time counts against the limit.
    pub fn record(
        gpu: &Gpu,
        batch: &mut Batch,
        kernel: &Kernel,
        bindings: &mut Bindings,
        earlier: Option<Self>,
    ) -> Result<Self> {
        let report = batch.scratch(REPORT_BYTES)?;
        batch.bytes(report).write(&[0; REPORT_BYTES]);
        let watch = match earlier {
            Some(earlier) => earlier.watch,
            None => settings::get().time_limit().map(|limit| Watch::new(gpu, batch, limit)).transpose()?,
        };
        let control =
            kernel.legend.control(batch.address(report), watch.as_ref().map_or(0, |watch| watch.signals.address));
        let control = batch.constants(&control)?;
        bindings.offer(kernel, Binding::Control, Some(control));
        bindings.offer(kernel, Binding::Report, Some(batch.span(report)));
        bindings.offer(kernel, Binding::Signals, watch.as_ref().map(|watch| watch.signals));
        Ok(Self { control: control.address, report, watch })
    }

    /// Tells the user what went wrong in a slice that has run, and fails it if anything did. An overdue launch that
    /// `goes_on` with another slice is stopped here, since a short slice may never poll the flag.
    pub fn verdict(&self, batch: &Batch, kernel: &Kernel, block: &[u8], goes_on: bool) -> Result<()> {
        let Report { was_stopped, mut faults } = Report::read(&batch.bytes(self.report).to_vec());
        faults.sort_by_key(|fault| kernel.legend.sites.get(fault.site).map(|site| &site.location));
        let mut messages: Vec<_> = faults.iter().filter_map(|fault| describe(fault, kernel, block)).collect();
        if was_stopped || (goes_on && self.watch.as_ref().is_some_and(Watch::is_overdue)) {
            messages.push(match self.watch.as_ref().filter(|watch| watch.is_overdue()) {
                Some(Watch { limit, .. }) => format!(
                    "kernel `{}` was stopped: it ran past its limit of {} ms (VULCL_KERNEL_TIMEOUT_MS)",
                    kernel.name,
                    limit.as_millis()
                ),
                None => format!("kernel `{}` was stopped in a long loop after that", kernel.name),
            });
        }
        messages.iter().for_each(|message| findings::report(message));
        match messages.first() {
            Some(first) => bail!(CL_OUT_OF_RESOURCES, "{first}"),
            None => Ok(()),
        }
    }
}

/// Places the rendezvous, by which a checked kernel compares its barriers, after the `used` local memory if it fits.
/// Gives the new total.
pub fn place_rendezvous(kernel: &Kernel, block: &mut [u8], used: u32, limit: u32) -> u32 {
    let start = used.max(1).next_multiple_of(RENDEZVOUS_BYTES);
    let Some(offset) = kernel.hidden_offset(Hidden::RendezvousStart).filter(|_| start + RENDEZVOUS_BYTES <= limit)
    else {
        return used;
    };
    block[offset..][..4].copy_from_slice(&start.to_le_bytes());
    start + RENDEZVOUS_BYTES
}

fn describe(fault: &Fault, kernel: &Kernel, block: &[u8]) -> Option<String> {
    let (sites, [x, y, z]) = (&kernel.legend.sites, fault.global_id);
    let own = sites.get(fault.site)?;
    let access = |verb: &str| {
        let referent = describe_referent(kernel.legend.referents.get(fault.subject)?, kernel, block)?;
        Some((own, format!("{verb} out of bounds, at byte {} of {referent}", fault.offset)))
    };
    let (site, what) = match own.action {
        Action::Read => access("reads")?,
        Action::Write => access("writes")?,
        Action::Atomic => access("applies an atomic")?,
        Action::End => {
            (sites.get(fault.subject)?, "ends without this barrier, at which others of its group wait".into())
        }
        Action::Barrier => match sites.get(fault.subject)? {
            Site { action: Action::End, .. } => {
                (own, "waits at this barrier, but others of its group have ended".into())
            }
            other => (own, format!("waits at this barrier, but others of its group wait at another ({})", line(other))),
        },
    };
    Some(format!("{}: kernel `{}`: work-item ({x}, {y}, {z}) {what}", line(site), kernel.name))
}

fn describe_referent(referent: &Referent, kernel: &Kernel, block: &[u8]) -> Option<String> {
    let (name, bytes) = match *referent {
        Referent::Null => return Some("a null pointer".into()),
        Referent::Variable { ref space, ref name, bytes } if name.is_empty() => (format!("a {space} object"), bytes),
        Referent::Variable { ref space, ref name, bytes } => (format!("{space} variable `{name}`"), bytes),
        Referent::Argument(index) => {
            let argument = kernel.arguments.get(usize::from(index))?;
            let bytes = match (argument.kind, kernel.hidden_offset(Hidden::ArgumentBytes(index))) {
                (ArgumentKind::Value { bytes }, _) => bytes.into(),
                (_, offset) => u64::from_le_bytes(*block[offset?..].first_chunk()?),
            };
            (format!("argument {index} `{}`", argument.name), bytes)
        }
    };
    Some(match (referent, bytes) {
        (Referent::Argument(_), 0) => format!("{name}, which is null"),
        _ => format!("{name}, which has {bytes} bytes"),
    })
}

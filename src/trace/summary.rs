//! Adds up a run, and says where its time went. Times are in nanoseconds.

use super::fields::Fields;
use std::{cmp::Reverse, collections::BTreeMap};

/// Kernels beyond this many are in the trace alone.
const LISTED_KERNELS: usize = 30;

#[derive(Default)]
pub struct Summary {
    began: u64,
    kernels: BTreeMap<String, Kernel>,
    /// By the kind of command, with the bytes.
    transfers: BTreeMap<String, (Total, u64)>,
    /// By the name of the span.
    spans: BTreeMap<&'static str, Total>,
    cache_hits: u64,
    failures: u64,
    devices: BTreeMap<u64, Activity>,
}

#[derive(Clone, Copy, Default)]
struct Total {
    count: u64,
    time: u64,
}

#[derive(Default)]
struct Kernel {
    total: Total,
    /// The shape of the longest launch, and its time.
    longest: (String, u64),
    has_other_shapes: bool,
    statistics: String,
}

/// From a device's first command to its last.
struct Activity {
    first: u64,
    last: u64,
    busy: u64,
}

impl Total {
    fn add(&mut self, time: u64) {
        *self = Self { count: self.count + 1, time: self.time + time };
    }
}

impl Summary {
    pub fn new(began: u64) -> Self {
        Self { began, ..Self::default() }
    }

    pub fn add_span(&mut self, name: &'static str, fields: &Fields, time: u64) {
        self.spans.entry(name).or_default().add(time);
        if let Some(bytes) = fields.bytes {
            self.add_transfer(name, bytes, time);
        }
        self.cache_hits += u64::from(fields.is_cached);
        if !fields.statistics.is_empty() {
            fields.statistics.clone_into(&mut named(&mut self.kernels, &fields.name).statistics);
        }
    }

    pub fn add_command(&mut self, fields: &Fields) {
        let Fields { started, ended, .. } = *fields;
        if fields.status != Some(0) {
            return self.failures += 1;
        } else if fields.is_kernel {
            named(&mut self.kernels, &fields.name).add(&fields.shape, ended - started);
        } else if let Some(number) = fields.command_buffer {
            named(&mut self.kernels, &format!("command buffer {number}")).add(&fields.shape, ended - started);
        } else if let Some(bytes) = fields.bytes {
            self.add_transfer(&fields.name, bytes, ended - started);
        } else {
            return;
        }
        // Commands come in the order of their ends, near enough, so one sweep merges those that overlap.
        let device = self.devices.entry(fields.device).or_insert(Activity { first: started, last: started, busy: 0 });
        device.busy += ended.saturating_sub(started.max(device.last));
        device.last = device.last.max(ended);
    }

    fn add_transfer(&mut self, kind: &str, bytes: u64, time: u64) {
        let (total, moved) = named(&mut self.transfers, kind);
        total.add(time);
        *moved += bytes;
    }

    pub fn report(&self, now: u64) -> String {
        let span = |name| self.spans.get(name).copied().unwrap_or_default();
        let mut text = format!("profile of {} since the first OpenCL call\n\n", time(now - self.began));
        text += &self.kernel_table();
        text += &self.transfer_table();
        let (builds, pipelines, waits, callbacks) = (span("build"), span("pipeline"), span("wait"), span("callback"));
        let mut rows = vec![
            ["bytes copied".into(), self.transfers.values().map(|(_, bytes)| bytes).sum::<u64>().to_string()],
            ["builds".into(), format!("{}, cache hits {}", tally(builds), self.cache_hits)],
            ["pipelines".into(), tally(pipelines)],
            ["callbacks".into(), tally(callbacks)],
            ["host blocked".into(), tally(waits)],
        ];
        for (number, Activity { first, last, busy }) in &self.devices {
            let (idle, whole) = (time(last - first - busy), time(last - first));
            rows.push([format!("device {number} idle"), format!("{idle} of the {whole} from first to last command")]);
        }
        rows.extend((self.failures > 0).then(|| ["failed commands".into(), self.failures.to_string()]));
        text + &table(rows, [false; 2])
    }

    fn kernel_table(&self) -> String {
        let mut kernels: Vec<_> = self.kernels.iter().filter(|(_, kernel)| kernel.total.count > 0).collect();
        kernels.sort_by_key(|(_, kernel)| Reverse(kernel.total.time));
        let row = |&(name, kernel): &(&String, &Kernel)| {
            let Total { count, time: total } = kernel.total;
            let shape = format!("{}{}", kernel.longest.0, if kernel.has_other_shapes { " and others" } else { "" });
            let name = name.escape_debug().to_string();
            [name, count.to_string(), time(total), time(total / count), shape, kernel.statistics.clone()]
        };
        let mut rows: Vec<_> = kernels.iter().take(LISTED_KERNELS).map(row).collect();
        if let Some(rest) = kernels.get(LISTED_KERNELS..).filter(|rest| !rest.is_empty()) {
            let sum = |part: fn(&Total) -> u64| rest.iter().map(|(_, kernel)| part(&kernel.total)).sum::<u64>();
            let (name, count, total) = (format!("{} more", rest.len()), sum(|it| it.count), sum(|it| it.time));
            rows.push([name, count.to_string(), time(total), time(total / count), String::new(), String::new()]);
        }
        let head = ["kernel", "launches", "total", "mean", "global / group size", ""];
        headed(head, rows, [false, true, true, true, false, false])
    }

    fn transfer_table(&self) -> String {
        let row = |(kind, &(total, bytes)): (&String, &(Total, u64))| {
            let rate = (bytes > 0 && total.time > 0).then(|| format!("{:.2} GB/s", bytes as f64 / total.time as f64));
            [kind.clone(), total.count.to_string(), bytes.to_string(), time(total.time), rate.unwrap_or_default()]
        };
        let head = ["transfer", "count", "bytes copied", "total", "bandwidth"];
        headed(head, self.transfers.iter().map(row).collect(), [false, true, true, true, true])
    }
}

impl Kernel {
    fn add(&mut self, shape: &str, time: u64) {
        self.has_other_shapes |= self.total.count > 0 && shape != self.longest.0;
        self.total.add(time);
        if time >= self.longest.1 {
            shape.clone_into(&mut self.longest.0);
            self.longest.1 = time;
        }
    }
}

/// Allocates only for a new name.
fn named<'a, T: Default>(map: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    if !map.contains_key(name) {
        map.insert(name.into(), T::default());
    }
    map.get_mut(name).expect("it was just added")
}

fn tally(total: Total) -> String {
    format!("{} in all, count {}", time(total.time), total.count)
}

fn time(nanoseconds: u64) -> String {
    format!("{:.1?}", std::time::Duration::from_nanos(nanoseconds))
}

/// Empty where there are no rows.
fn headed<const N: usize>(head: [&str; N], mut rows: Vec<[String; N]>, to_the_right: [bool; N]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, head.map(String::from));
    table(rows, to_the_right)
}

fn table<const N: usize>(rows: Vec<[String; N]>, to_the_right: [bool; N]) -> String {
    let widths: [_; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cell = |at: usize| match (&row[at], widths[at], to_the_right[at]) {
            (text, width, true) => format!("  {text:>width$}"),
            (text, width, false) => format!("  {text:width$}"),
        };
        (0..N).map(cell).collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect::<String>() + "\n"
}

//! A run's summary as text.

use super::profile::{Kernel, Profile, Total, Transfer, time};

/// Kernels beyond this many are in the trace and the JSON alone.
const LISTED_KERNELS: usize = 30;

pub fn of(profile: &Profile) -> String {
    let mut text = format!("profile of {} since the first OpenCL call\n\n", time(profile.duration_ns));
    text += &kernels(&profile.kernels);
    text += &transfers(profile);
    let sum = |part: fn(&Kernel) -> u64| profile.kernels.iter().map(part).sum();
    let firsts = Total { count: sum(|it| it.first_launches), total_ns: sum(|it| it.first_ns) };
    let mut rows = vec![
        ["bytes copied".into(), profile.transfers.values().map(|it| it.bytes).sum::<u64>().to_string()],
        ["builds".into(), format!("{}, cache hits {}", tally(profile.builds), profile.cache_hits)],
        ["pipelines".into(), tally(profile.pipelines)],
        ["first launches".into(), tally(firsts)],
        ["callbacks".into(), tally(profile.callbacks)],
        ["host blocked".into(), tally(profile.waits)],
    ];
    for (number, device) in &profile.devices {
        let (idle, whole) = (time(device.idle_ns), time(device.duration_ns));
        rows.push([format!("device {number} idle"), format!("{idle} of the {whole} from first to last command")]);
    }
    let failures = profile.failed_commands;
    rows.extend((failures > 0).then(|| ["failed commands".into(), failures.to_string()]));
    text + &table(rows, [false; 2])
}

fn kernels(all: &[Kernel]) -> String {
    let percent = |share: f64| format!("{:.0}%", 100.0 * share);
    let row = |it: &Kernel| {
        let shape = format!("{}{}", it.shape, if it.has_other_shapes { " and others" } else { "" });
        let [total, least, median, greatest] = [it.total_ns, it.min_ns, it.median_ns, it.max_ns].map(time);
        let caveat = match (it.timed_launches, it.first_launches) {
            (0, 0) => "(counted, not timed) ",
            (0, _) => "(first launch only) ",
            _ => "",
        };
        let (name, note) = (it.label(), format!("{caveat}{}", it.statistics));
        [name, it.launches.to_string(), percent(it.share), total, least, median, greatest, shape, note]
    };
    let (listed, rest) = all.split_at(all.len().min(LISTED_KERNELS));
    let mut rows: Vec<_> = listed.iter().map(row).collect();
    if !rest.is_empty() {
        let (sum, mut last) = (|part: fn(&Kernel) -> u64| rest.iter().map(part).sum::<u64>(), <[String; 9]>::default());
        let (share, total) = (percent(rest.iter().map(|it| it.share).sum()), time(sum(|it| it.total_ns)));
        last[..4].clone_from_slice(&[format!("{} more", rest.len()), sum(|it| it.launches).to_string(), share, total]);
        rows.push(last);
    }
    let head = ["kernel", "launches", "share", "total", "least", "median", "greatest", "global / group size", ""];
    headed(head, rows, [false, true, true, true, true, true, true, false, false])
}

fn transfers(profile: &Profile) -> String {
    let row = |(kind, &Transfer { total: Total { count, total_ns }, bytes }): (&String, &Transfer)| {
        let rate = (bytes > 0 && total_ns > 0).then(|| format!("{:.2} GB/s", bytes as f64 / total_ns as f64));
        [kind.clone(), count.to_string(), bytes.to_string(), time(total_ns), rate.unwrap_or_default()]
    };
    let head = ["transfer", "count", "bytes copied", "total", "bandwidth"];
    headed(head, profile.transfers.iter().map(row).collect(), [false, true, true, true, true])
}

fn tally(total: Total) -> String {
    format!("{} in all, count {}", time(total.total_ns), total.count)
}

/// Empty where there are no rows.
pub fn headed<const N: usize>(head: [&str; N], mut rows: Vec<[String; N]>, to_the_right: [bool; N]) -> String {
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

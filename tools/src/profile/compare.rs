//! `vulcl profile --compare`: what changed between two summaries.

use super::figures::scaled;
use vulcl::profile::{Kernel, Profile, Work, time};

pub fn text(before: &Profile, after: &Profile) -> String {
    let added = after.kernels.iter().filter(|it| find(before, it).is_none()).map(|it| (None, Some(it)));
    let mut pairs: Vec<_> = before.kernels.iter().map(|it| (Some(it), find(after, it))).chain(added).collect();
    let total = |kernel: Option<&Kernel>| kernel.map_or(0, |it| it.total_ns);
    pairs.sort_by_key(|&(old, new)| std::cmp::Reverse(total(old).abs_diff(total(new))));

    let row = |&(old, new): &(Option<&Kernel>, Option<&Kernel>)| {
        let name = old.or(new).map_or(String::new(), Kernel::label);
        let of = |part: fn(&Kernel) -> u64| [old, new].map(|it| it.map(part));
        let work = |part: fn(&Work) -> u64, unit: &str| {
            let pair = [old, new].map(|it| Some(part(&it?.counts.as_ref()?.work)));
            (pair[0] != pair[1] && !pair.contains(&None)).then(|| both(pair, |it| scaled(it as f64, unit)))
        };
        let changes = [work(Work::bytes, "B"), work(|it| it.flops, "FLOP")].into_iter().flatten();
        let (launches, medians) = (both(of(|it| it.launches), |it| it.to_string()), of(|it| it.median_ns));
        let totals = both(of(|it| it.total_ns), time);
        [name, launches, both(medians, time), change(medians), totals, Vec::from_iter(changes).join(", ")]
    };
    let head = ["kernel", "launches", "median", "change", "total", "work of a launch"];
    let kernels = vulcl::table(head, pairs.iter().map(row).collect(), [false; 6]);

    let whole = |name: &str, part: fn(&Profile) -> u64, show: fn(u64) -> String| {
        let pair = [before, after].map(|it| Some(part(it)));
        [name.into(), both(pair, show)]
    };
    let rows = vec![
        whole("duration", |it| it.duration_ns, time),
        whole("kernels", |it| it.kernels.iter().map(|it| it.total_ns).sum(), time),
        whole("transfers", |it| it.transfers.values().map(|it| it.total.total_ns).sum(), time),
        whole("bytes copied", |it| it.transfers.values().map(|it| it.bytes).sum(), |it| scaled(it as f64, "B")),
        whole("builds and pipelines", |it| it.builds.total_ns + it.pipelines.total_ns, time),
        whole("host blocked", |it| it.waits.total_ns, time),
        whole("devices idle", |it| it.devices.values().map(|it| it.idle_ns).sum(), time),
    ];
    kernels + &vulcl::table(["whole run", ""], rows, [false; 2])
}

fn find<'a>(profile: &'a Profile, kernel: &Kernel) -> Option<&'a Kernel> {
    profile
        .kernels
        .iter()
        .find(|it| (&it.name, it.namesake.unwrap_or(1)) == (&kernel.name, kernel.namesake.unwrap_or(1)))
}

fn both(pair: [Option<u64>; 2], show: impl Fn(u64) -> String) -> String {
    let [old, new] = pair.map(|it| it.map_or("none".into(), &show));
    if old == new { old } else { format!("{old} → {new}") }
}

fn change(times: [Option<u64>; 2]) -> String {
    match times.map(|it| it.map(|time| time as f64)) {
        [None, _] => "new".into(),
        [_, None] => "gone".into(),
        [Some(0.0), _] | [_, Some(0.0)] => "not timed".into(),
        [Some(old), Some(new)] if old > 1.02 * new => format!("{:.2}× as fast", old / new),
        [Some(old), Some(new)] if new > 1.02 * old => format!("{:.2}× as slow", new / old),
        _ => "the same".into(),
    }
}

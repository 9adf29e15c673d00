//! Says what bounds each kernel, and gives the advice that its counts support. The same for the program as a whole.

use super::figures::{grouped, percent, scaled};
use vulcl::profile::{Ceilings, Counts, Kernel, Line, Profile, Work, time};

/// A kernel at this share of a ceiling is bound by it. Compiled code seldom gets far past half of the arithmetic's.
const NEAR_MEMORY: f64 = 0.6;
const NEAR_ARITHMETIC: f64 = 0.4;
/// Past this share of the memory's rate, caches must be serving it.
const CACHED: f64 = 1.15;
/// A kernel that takes no more than this many of the shortest launches is mostly overhead.
const SHORT_LAUNCHES: f64 = 3.0;
/// A line matters if it has this share of a kernel's accesses or branches.
const NOTABLE: f64 = 0.1;
const MOST_LINES: usize = 3;
const LISTED_KERNELS: usize = 30;

/// A kernel's shares of its device's ceilings.
pub struct Use {
    pub memory: f64,
    pub floats: f64,
    pub doubles: f64,
    pub functions: f64,
    pub local: f64,
}

impl Use {
    pub fn of(rates: &Work, ceilings: &Ceilings) -> Self {
        Self {
            memory: rates.bytes() as f64 / ceilings.bytes,
            floats: rates.flops.saturating_sub(rates.double_flops) as f64 / ceilings.flops,
            doubles: ceilings.double_flops.map_or(0.0, |most| rates.double_flops as f64 / most),
            functions: rates.functions as f64 / ceilings.functions,
            local: rates.local_accesses as f64 / ceilings.local_accesses,
        }
    }

    pub fn arithmetic(&self) -> f64 {
        self.floats + self.doubles + self.functions
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Launches,
    Memory,
    Caches,
    LocalMemory,
    Arithmetic,
    Neither,
}

pub fn ceilings_of<'a>(profile: &'a Profile, kernel: &Kernel) -> Option<&'a Ceilings> {
    profile.devices.get(&kernel.device)?.ceilings.as_ref()
}

pub fn add(profile: &mut Profile) {
    let judged: Vec<_> = profile.kernels.iter().map(|kernel| judge(kernel, ceilings_of(profile, kernel))).collect();
    profile.kernels.iter_mut().zip(judged).for_each(|(kernel, words)| (kernel.verdict, kernel.advice) = words);
    profile.advice = [idling(profile), repeated_copies(profile)].into_iter().flatten().collect();
}

fn judge(kernel: &Kernel, ceilings: Option<&Ceilings>) -> (String, Vec<String>) {
    let (Some(counts), Some(ceilings)) = (&kernel.counts, ceilings) else {
        let why = if kernel.counts.is_none() { "Not counted." } else { "No verdict: its device wasn't measured." };
        return (why.into(), Vec::new());
    };
    if kernel.timed_launches == 0 {
        let verdict =
            "Not timed: the first launch is counted, and the next warms up. Launch it more often for a verdict.";
        return (verdict.into(), strides(counts).collect());
    }
    let used = Use::of(&counts.per_second, ceilings);
    let (memory, arithmetic) = (percent(used.memory), percent(used.arithmetic().min(1.0)));
    let reuse = counts.work.bytes() as f64 / counts.buffer_bytes.max(1) as f64;
    // What the memory has to give if each byte of the buffers is fetched once.
    let one_pass = used.memory / reuse.max(1.0);
    let is_short = kernel.median_ns as f64 <= SHORT_LAUNCHES * ceilings.launch_ns;
    let (bound, verdict) = if is_short && used.memory < NEAR_MEMORY && used.arithmetic() < NEAR_ARITHMETIC {
        let (own, least) = (time(kernel.median_ns), time(ceilings.launch_ns as u64));
        (Bound::Launches, format!("Bound by the cost of a launch: it takes {own}, and an empty one {least}."))
    } else if used.local >= NEAR_MEMORY && used.local > used.memory && used.arithmetic() < NEAR_ARITHMETIC {
        (
            Bound::LocalMemory,
            format!("Bound by local memory, at {} of the device's rate.", percent(used.local.min(1.0))),
        )
    } else if used.arithmetic() >= NEAR_ARITHMETIC && (used.arithmetic() > used.memory || used.memory > CACHED) {
        let kinds =
            [(used.floats, "arithmetic"), (used.doubles, "arithmetic on doubles"), (used.functions, "math functions")];
        let (_, what) = kinds.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are three");
        (Bound::Arithmetic, format!("Bound by {what}, at {arithmetic} of the device's rate."))
    } else if used.memory > CACHED && (NEAR_MEMORY..CACHED).contains(&one_pass) {
        let share = percent(one_pass);
        (
            Bound::Memory,
            format!("Bound by memory, at {share} of the device's rate; caches serve what it asks for again."),
        )
    } else if used.memory > CACHED {
        let factor = used.memory;
        (Bound::Caches, format!("Bound by accesses that caches serve, at {factor:.1} times the memory's rate."))
    } else if used.memory >= NEAR_MEMORY {
        (Bound::Memory, format!("Bound by memory, at {memory} of the device's rate."))
    } else {
        (
            Bound::Neither,
            format!("Reaches neither ceiling: {memory} of the memory's rate, and {arithmetic} of the arithmetic's."),
        )
    };

    let mut advice = Vec::new();
    if bound == Bound::Launches {
        advice.push("Give each launch more work, or merge it with its neighbours.".into());
        return (verdict, advice);
    }
    // A kernel at a ceiling loses nothing to these, unless it is there only with the caches' help.
    let is_reusing = reuse >= 4.0 && bound != Bound::Arithmetic && one_pass < NEAR_MEMORY;
    if matches!(bound, Bound::Neither | Bound::Caches) || is_reusing {
        advice.extend(strides(counts).chain(atomics(counts)).chain(occupancy(kernel, ceilings)));
        advice.extend(divergence(counts).into_iter().chain(spills(kernel)));
    }
    if bound == Bound::LocalMemory {
        advice.push("Have each work-item use what it reads from local memory several times.".into());
    } else if is_reusing && bound != Bound::Neither {
        advice.push(format!(
            "It asks for {reuse:.0} times the bytes of its buffers. Keep what is used again in variables or local memory."
        ));
    }
    if ceilings.has_software_doubles && used.doubles >= NOTABLE {
        let line = counts.lines.iter().max_by_key(|line| line.work.double_flops).map_or(String::new(), place);
        advice.push(format!(
            "Doubles run in software on this device, most of them on {line}. Use floats where they will do."
        ));
    }
    (verdict, advice)
}

fn place(line: &Line) -> String {
    match (&*line.file, line.line) {
        (_, 0) => "a line that isn't known".into(),
        (super::MAIN_FILE, number) => format!("line {number}"),
        (file, number) => format!("line {number} of {}", file.escape_debug()),
    }
}

/// The lines that have much of a quantity, those with most first.
fn notable(counts: &Counts, part: fn(&Work) -> u64) -> impl Iterator<Item = &Line> {
    let least = (NOTABLE * part(&counts.work) as f64).max(1.0);
    let mut lines: Vec<_> = counts.lines.iter().filter(|line| part(&line.work) as f64 >= least).collect();
    lines.sort_by_key(|line| std::cmp::Reverse(part(&line.work)));
    lines.into_iter()
}

/// What a line's worst access does, if it wastes most of each cache line.
pub fn wasteful_access(line: &Line) -> Option<String> {
    let stride = line.stride.filter(|stride| stride.is_wasteful())?;
    let verb = if stride.writes { "writes" } else { "reads" };
    Some(match stride.bytes {
        Some(bytes) => format!("{verb} with a stride of {} bytes", grouped(bytes.unsigned_abs())),
        None => format!("{verb} scattered addresses"),
    })
}

fn strides(counts: &Counts) -> impl Iterator<Item = String> {
    let advise = |line| {
        let what = wasteful_access(line)?;
        Some(format!("The access on {} {what}. Have neighbouring work-items use neighbouring addresses.", place(line)))
    };
    notable(counts, |work| work.accesses).filter_map(advise).take(MOST_LINES)
}

fn atomics(counts: &Counts) -> Option<String> {
    let line = notable(counts, |work| work.atomics).next()?;
    (line.work.atomics as f64 >= NOTABLE * counts.work.accesses as f64).then(|| {
        let count = scaled(line.work.atomics as f64, "");
        format!("There are {count} global atomics on {}. Combine them in local memory first.", place(line))
    })
}

fn divergence(counts: &Counts) -> Option<String> {
    let line = notable(counts, |work| work.branches).find(|line| line.divergence >= Some(50))?;
    let (place, share) = (place(line), line.divergence?);
    Some(format!(
        "The branch on {place} diverges in {share}% of rows of 32 work-items, which then wait for each other."
    ))
}

fn occupancy(kernel: &Kernel, ceilings: &Ceilings) -> Option<String> {
    let product = |sizes: &str| sizes.split('x').map(|size| size.parse::<u64>().ok()).product::<Option<u64>>();
    let (global, group) = kernel.shape.split_once(" / ")?;
    let (items, group, Ceilings { compute_units, lanes, .. }) = (product(global)?, product(group)?, *ceilings);
    // A unit hides the time of its loads only among several sub-groups.
    let enough = 8 * compute_units * lanes;
    if items < enough {
        let (items, enough) = (grouped(items), grouped(enough));
        Some(format!("Its {items} work-items are too few to fill the device, which needs at least {enough}."))
    } else if group < lanes {
        Some(format!("Groups of {group} are too small to fill the device, which runs {lanes} work-items in step."))
    } else {
        let groups = items.div_ceil(group);
        (groups < compute_units)
            .then(|| format!("Its {groups} groups are too few for the device's {compute_units} units."))
    }
}

fn spills(kernel: &Kernel) -> Option<String> {
    let is_spill = |figure: &&str| {
        ["spill", "local memory"].iter().any(|word| figure.to_lowercase().contains(word)) && !figure.ends_with(" 0")
    };
    let figure = kernel.statistics.split(", ").find(is_spill)?;
    Some(format!("It spills: its variables don't fit the registers ({figure}). Use fewer, or smaller private arrays."))
}

fn idling(profile: &Profile) -> Option<String> {
    let timed: u64 = profile.kernels.iter().map(|it| it.timed_launches).sum();
    let mean = profile.kernels.iter().map(|it| it.median_ns * it.timed_launches).sum::<u64>().checked_div(timed)?;
    let gap = profile.devices.values().map(|it| it.median_gap_ns).max()?;
    (timed >= 20 && 2 * profile.waits.count >= timed && 3 * gap >= mean).then(|| {
        format!(
            "The device idles while the host waits after each launch: {} before a kernel of {}, with {} waits for {} \
             launches. Enqueue more before waiting.",
            time(gap),
            time(mean),
            grouped(profile.waits.count),
            grouped(profile.kernels.iter().map(|it| it.launches).sum()),
        )
    })
}

fn repeated_copies(profile: &Profile) -> Option<String> {
    let all: u64 = profile.transfers.values().map(|it| it.bytes).sum();
    (profile.repeated_copies >= 4 && 4 * profile.repeated_bytes >= all && all > 0).then(|| {
        let (bytes, copies) = (scaled(profile.repeated_bytes as f64, "B"), grouped(profile.repeated_copies));
        format!("The same bytes are copied to the device again and again: {bytes} in {copies} copies. Keep them there.")
    })
}

pub fn rates(counts: &Counts) -> [String; 2] {
    [(counts.per_second.bytes(), "B/s"), (counts.per_second.flops, "FLOP/s")]
        .map(|(rate, unit)| scaled(rate as f64, unit))
}

pub fn text(profile: &Profile) -> String {
    let mut text = String::new();
    for kernel in profile.kernels.iter().take(LISTED_KERNELS) {
        text += &format!("  {}: {}\n", kernel.label(), kernel.verdict);
        if let Some(counts) = &kernel.counts {
            let [read, written] = [counts.work.bytes_read, counts.work.bytes_written].map(|it| scaled(it as f64, "B"));
            text += &format!(
                "    A launch reads {read}, writes {written} and does {}",
                scaled(counts.work.flops as f64, "FLOP")
            );
            text +=
                &if kernel.timed_launches > 0 { format!(": {}.\n", rates(counts).join(" and ")) } else { ".\n".into() };
        }
        kernel.advice.iter().for_each(|advice| text += &format!("    - {advice}\n"));
    }
    profile.advice.iter().for_each(|advice| text += &format!("\n  {advice}\n"));
    text + "\n"
}

//! `vulcl profile --report`: one page that needs no other file and no script. `maud` escapes all text.

use super::figures::{grouped, percent, scaled};
use super::verdict::{rates, wasteful_access};
use super::{MAIN_FILE, roofline};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use vulcl::profile::{Counts, Kernel, Line, Profile, time};

/// Lines that count nothing are shown this far around those that do.
const CONTEXT_LINES: u32 = 3;

pub fn page(title: &str, profile: &Profile) -> Markup {
    let kernels: Vec<_> = (1..).zip(&profile.kernels).collect();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "vulcl profile: " (title) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { "Profile of " code { (title) } }
                p {
                    "Of " (time(profile.duration_ns)) ", kernels were timed for "
                    (time(profile.kernels.iter().map(|it| it.total_ns).sum())) ", transfers took "
                    (time(profile.transfers.values().map(|it| it.total.total_ns).sum())) ", and compiling "
                    (time(profile.builds.total_ns + profile.pipelines.total_ns)) "."
                }
                (advice(&profile.advice))
                @for (&number, device) in &profile.devices {
                    @if let Some(ceilings) = &device.ceilings {
                        h2 { "Roofline of device " (number) }
                        (roofline::chart(ceilings, &Vec::from_iter(kernels.iter().copied().filter(|it| it.1.device == number))))
                        p.note { "A kernel above the slope is served by caches. One without operations or bytes has no point." }
                    }
                }
                h2 { "Kernels" }
                (table(&kernels))
                @for &(number, kernel) in &kernels {
                    h2 id={ "kernel-" (number) } { (number) ". " code title=(kernel.symbol) { (kernel.label()) } }
                    p { strong { (kernel.verdict) } " " span.note { (kernel.shape) " " (kernel.statistics) } }
                    (advice(&kernel.advice))
                    @if let Some(counts) = &kernel.counts { (annotated(counts, profile)) }
                }
            }
        }
    }
}

fn advice(sentences: &[String]) -> Markup {
    html! { @if !sentences.is_empty() { ul { @for sentence in sentences { li { (sentence) } } } } }
}

fn table(kernels: &[(usize, &Kernel)]) -> Markup {
    let heads = ["Launches", "Share", "Least", "Median", "Greatest", "Bandwidth", "Arithmetic"];
    html! {
        table {
            tr { th {} th.words { "Kernel" } @for head in heads { th { (head) } } th.words { "Verdict" } }
            @for (number, kernel) in kernels {
                tr {
                    td { (number) }
                    td.words { a href={ "#kernel-" (number) } { code { (kernel.label()) } } }
                    td { (grouped(kernel.launches)) }
                    td { (percent(kernel.share)) }
                    @for figure in [kernel.min_ns, kernel.median_ns, kernel.max_ns] { td { (time(figure)) } }
                    @for rate in kernel.counts.as_ref().filter(|_| kernel.timed_launches > 0).map(rates).unwrap_or_default() {
                        td { (rate) }
                    }
                    td.words { (kernel.verdict) }
                }
            }
        }
    }
}

fn annotated(counts: &Counts, profile: &Profile) -> Markup {
    let source = counts.source.and_then(|index| profile.sources.get(index));
    html! {
        table.source {
            tr { th { "Read" } th { "Written" } th { "FLOP" } th {} th.words { "Source, with the counts of a mean launch" } th {} }
            @for lines in counts.lines.chunk_by(|a, b| a.file == b.file) {
                @let file = &lines[0].file;
                @if file != MAIN_FILE {
                    tr { td colspan="4" {} td.words.note colspan="2" { @if file.is_empty() { "No lines are known" } @else { (file) } } }
                }
                (listing(lines, source.filter(|_| file == MAIN_FILE).map_or("", |it| it), counts))
            }
        }
    }
}

/// The counted lines of one file, with those around them where there is source.
fn listing(lines: &[Line], source: &str, counts: &Counts) -> Markup {
    let texts: Vec<_> = source.trim_start_matches('\u{feff}').lines().collect();
    let text = |number: u32| texts.get((number as usize).checked_sub(1)?).copied();
    let around = |line: &Line| line.line.saturating_sub(CONTEXT_LINES)..=line.line + CONTEXT_LINES;
    let context = lines.iter().flat_map(around).filter(|&number| text(number).is_some());
    let numbers = std::collections::BTreeSet::from_iter(context.chain(lines.iter().map(|line| line.line)));
    let weight = |line: &Line| {
        let share = |own: u64, all: u64| own as f64 / all.max(1) as f64;
        share(line.work.bytes(), counts.work.bytes()).max(share(line.work.flops, counts.work.flops))
    };
    html! {
        @for &number in &numbers {
            @let line = lines.iter().find(|line| line.line == number);
            @let work = line.map(|line| line.work).unwrap_or_default();
            tr.after-gap[!numbers.contains(&number.wrapping_sub(1))] style={ "--weight:" (format!("{:.2}", line.map_or(0.0, weight))) } {
                @for (count, unit) in [(work.bytes_read, "B"), (work.bytes_written, "B"), (work.flops, "")] {
                    td { @if count > 0 { (scaled(count as f64, unit)) } }
                }
                td.note { @if number > 0 { (number) } }
                td.text { (text(number).unwrap_or_default()) }
                td.words.remark { (line.map(remarks).unwrap_or_default()) }
            }
        }
    }
}

fn remarks(line: &Line) -> String {
    let divergence = line.divergence.filter(|&share| share >= 25).map(|share| format!("diverges in {share}% of rows"));
    Vec::from_iter(wasteful_access(line).into_iter().chain(divergence)).join("; ")
}

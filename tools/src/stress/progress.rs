//! The progress bar. indicatif hides it where stderr is no terminal.

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use std::fmt::Write;
use std::time::{Duration, Instant};

const WIDTH: usize = 30;

/// It fills with the cases or with the time, whichever will end the run.
pub fn bar(cases: Option<usize>, began: Instant, duration: Option<Duration>) -> ProgressBar {
    let draw = move |state: &ProgressState, out: &mut dyn Write| {
        let of_cases = cases.map_or(0.0, |cases| state.pos() as f64 / cases as f64);
        let of_time = duration.map_or(0.0, |duration| began.elapsed().div_duration_f64(duration));
        let filled = (of_cases.max(of_time).min(1.0) * WIDTH as f64) as usize;
        let _ = write!(out, "{:░<WIDTH$}", "█".repeat(filled));
    };
    let style = ProgressStyle::with_template("{filling} {elapsed} {pos} cases  {wide_msg}").expect("it is valid");
    let bar = ProgressBar::no_length().with_style(style.with_key("filling", draw));
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

//! The lines of the log. A call gets one, and a run of calls that are alike gets one more, with their number.

use crate::sys::{self, fork};
use parking_lot::Mutex;
use std::fmt;
use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// The target of the events that show a call's arguments and its result.
pub const CALLS: &str = "vulcl::api::call";

/// The latest call that got a line, and how often it has been made since.
static LATEST: Mutex<(String, u64)> = Mutex::new((String::new(), 0));

pub struct Folding<F>(F);

impl<F> Folding<F> {
    pub fn new(format: F) -> Self {
        extern "C" fn finish() {
            let count = (!fork::is_cut_off()).then(|| std::mem::take(&mut LATEST.lock().1));
            count.and_then(repeats).iter().for_each(|line| sys::tell_user(line));
        }
        sys::at_exit(finish);
        Self(format)
    }
}

fn repeats(count: u64) -> Option<String> {
    (count > 0).then(|| format!("the last call was repeated {count} {}", if count == 1 { "time" } else { "times" }))
}

impl<S, N, F> FormatEvent<S, N> for Folding<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
    F: FormatEvent<S, N>,
{
    fn format_event(&self, context: &FmtContext<S, N>, mut writer: Writer, event: &Event) -> fmt::Result {
        let metadata = event.metadata();
        if metadata.is_span() && metadata.target() == "vulcl::api" {
            return Ok(());
        }
        if metadata.target() == CALLS {
            let (mut call, (latest, count)) = (String::new(), &mut *LATEST.lock());
            event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
                if field.name() == "message" {
                    call = format!("{value:?}");
                }
            });
            if call == *latest {
                *count += 1;
                return Ok(());
            }
            *latest = call;
            repeats(std::mem::take(count)).iter().try_for_each(|line| writeln!(writer, "vulcl: {line}"))?;
        }
        self.0.format_event(context, writer, event)
    }
}

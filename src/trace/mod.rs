//! vulcl's own subscriber: the log on stderr, and the trace with its summary. `docs/manual/profiling.md` lists the
//! spans.
//!
//! [`layer`] turns spans into records, [`chrome`] formats them, [`file`] stores them, and [`summary`] adds them up
//! to a [`profile`].
//! All that they know of the driver comes through `tracing`.

mod chrome;
mod demangle;
mod fields;
mod file;
mod layer;
mod log;
pub mod profile;
mod samples;
mod summary;
pub mod table;

use crate::settings;
use crate::sys::float_mode::DefaultFloatMode;
use crate::sys::{self, fork};
use layer::{Recorder, TraceLayer};
use parking_lot::Mutex;
use std::{path::Path, sync::OnceLock};
use tracing::{Dispatch, Level, level_filters::LevelFilter};
use tracing_subscriber::{EnvFilter, Layer, filter::Targets, fmt::format::FmtSpan, layer::SubscriberExt, registry};

static RECORDER: OnceLock<Mutex<Recorder>> = OnceLock::new();

/// `None` where the settings ask for neither a log nor a trace.
pub fn subscriber() -> Option<Dispatch> {
    let settings = settings::get();
    let filter = settings.log.as_ref().and_then(|filter| {
        EnvFilter::try_new(filter).inspect_err(|why| sys::tell_user(&format!("ignoring VULCL_LOG: {why}"))).ok()
    });
    let log = filter.map(|filter| {
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
        lines.log_internal_errors(false).map_event_format(log::Folding::new).with_filter(filter)
    });
    let traced = Targets::new().with_default(Level::DEBUG).with_target(log::CALLS, LevelFilter::OFF);
    match (log, settings.trace.as_deref().and_then(start_trace)) {
        (None, None) => None,
        (Some(log), None) => Some(registry().with(log).into()),
        (None, Some(trace)) => Some(registry().with(trace).with(traced).into()),
        (Some(log), Some(trace)) => Some(registry().with(log).with(trace.with_filter(traced)).into()),
    }
}

fn start_trace(path: &Path) -> Option<TraceLayer> {
    extern "C" fn finish() {
        if let Some(recorder) = RECORDER.get().filter(|it| !fork::is_cut_off() && !it.lock().is_inherited()) {
            let _float_mode = DefaultFloatMode::enter();
            let (profile, trace) = recorder.lock().finish();
            sys::tell_user(&format!("{}the trace is in {trace:?}", table::of(&profile)));
            let Some(path) = settings::get().summary.as_deref().map(file::with_process_id) else { return };
            if let Err(why) =
                serde_json::to_vec_pretty(&profile).map_err(Into::into).and_then(|it| std::fs::write(&path, it))
            {
                sys::tell_user(&format!("can't write a summary to {path:?}: {why}"));
            }
        }
    }
    let file = file::TraceFile::create(path);
    let file = file.inspect_err(|why| sys::tell_user(&format!("can't write a trace to {path:?}: {why}"))).ok()?;
    // Registered before any device's handler, it runs once work in flight has ended.
    sys::at_exit(finish);
    Some(TraceLayer(RECORDER.get_or_init(|| Mutex::new(Recorder::new(file)))))
}

//! Turns spans into a trace's records.
//!
//! A span that a thread enters, such as a call or a callback, is a slice on that thread. A command's span is never
//! entered: it becomes a slice on its queue when it is given its times.

use super::chrome::{Point, Records, Track, argument};
use super::{fields::Fields, file::TraceFile, profile::Profile, summary::Summary};
use crate::sys::{clock, fork, thread};
use parking_lot::Mutex;
use std::{cell::Cell, collections::BTreeMap, path::PathBuf, sync::Arc};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// The tracks of queues start above any thread's id.
const FIRST_QUEUE_TRACK: Track = 1 << 24;

/// Each command that is waiting takes a row, and Perfetto needs minutes for the rows of a long chain.
const MOST_STAGED: u32 = 32;

pub struct TraceLayer(pub &'static Mutex<Recorder>);

pub struct Recorder {
    file: TraceFile,
    records: Records,
    /// Scratch space, kept so that a command allocates nothing.
    arguments: Vec<u8>,
    summary: Summary,
    /// By queue: its tracks, each with the end of its last slice. It gains one where commands overlap.
    queues: BTreeMap<u64, Vec<(Track, u64)>>,
    tracks: Track,
    commands: u64,
    /// How many commands have a stage that hasn't ended.
    staged: u32,
    /// The [`fork::generation`] of the process that made it.
    generation: u32,
}

/// Where arrows from an event start: in the call that made it, and once it has finished, in its own slice.
type Anchor = Arc<Mutex<Point>>;

/// What is kept with the span of a command or a user event.
struct Pending {
    /// The id of the slices that show how long it waited, where it has any.
    number: Option<u64>,
    fields: Fields,
    made: Point,
    anchor: Anchor,
    wait_list: Vec<Anchor>,
}

/// What is kept with any other span that has fields or whose time the summary wants.
struct Timed {
    fields: Fields,
    entered: u64,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TraceLayer {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let metadata = attributes.metadata();
        let Some(span) = (metadata.target() != "vulcl::api").then(|| context.span(id)).flatten() else { return };
        let mut fields = Fields::new();
        attributes.record(&mut fields);
        if !attributes.is_root() {
            return span.extensions_mut().insert(Timed { fields, entered: 0 });
        }
        let (number, made) = self.write(|recorder, now| (recorder.begin_command(&fields, now), now));
        let anchor = Arc::new(Mutex::new(made));
        span.extensions_mut().insert(Pending { number, fields, made, anchor, wait_list: Vec::new() });
    }

    fn on_record(&self, id: &Id, values: &Record, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let mut extensions = span.extensions_mut();
        if let Some(pending) = extensions.get_mut::<Pending>() {
            values.record(&mut pending.fields);
            // Ending it takes its fields, and the status with them.
            if pending.fields.status.is_some() {
                self.write(|recorder, now| recorder.end_command(pending, now));
            }
        } else if let Some(timed) = extensions.get_mut::<Timed>() {
            values.record(&mut timed.fields);
        }
    }

    fn on_follows_from(&self, id: &Id, earlier: &Id, context: Context<S>) {
        let anchor = context.span(earlier).and_then(|span| Some(span.extensions().get::<Pending>()?.anchor.clone()));
        let Some((anchor, span)) = anchor.zip(context.span(id)) else { return };
        match span.extensions_mut().get_mut::<Pending>() {
            Some(pending) => pending.wait_list.push(anchor),
            None => self.write(|recorder, now| recorder.records.arrow("callback", *anchor.lock(), now)),
        }
    }

    fn on_enter(&self, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let mut extensions = span.extensions_mut();
        self.write(|recorder, now| match extensions.get_mut::<Timed>() {
            Some(timed) => {
                timed.entered = now.time;
                recorder.records.begin(now, span.name(), &std::mem::take(&mut timed.fields.arguments));
            }
            None => recorder.records.begin(now, span.name(), &[]),
        });
    }

    fn on_exit(&self, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let extensions = span.extensions();
        self.write(|recorder, now| match extensions.get::<Timed>() {
            Some(Timed { fields, entered }) => {
                recorder.summary.add_span(span.name(), fields, now.time - entered);
                recorder.records.end(now, &fields.arguments);
            }
            None => recorder.records.end(now, &[]),
        });
    }

    fn on_event(&self, event: &Event, _: Context<S>) {
        let (mut fields, level) = (Fields::new(), *event.metadata().level());
        event.record(&mut fields);
        if event.metadata().target() == "vulcl::counters" {
            return self.write(|recorder, _| recorder.summary.add_counters(&fields));
        }
        let Fields { name, started, ended, arguments, .. } = &fields;
        self.write(|recorder, now| match ended {
            0 => recorder.records.instant(now, if level <= Level::WARN { "error" } else { "message" }, arguments),
            _ => recorder.records.slice(Point { time: *started, ..now }, ended - started, "build", name, &[]),
        });
    }
}

impl TraceLayer {
    /// Stores the records that `add` makes. It is told where and when it runs.
    fn write<T>(&self, add: impl FnOnce(&mut Recorder, Point) -> T) -> T {
        thread_local!(static TITLED: Cell<Track> = const { Cell::new(0) });
        let now = Point { track: thread::id() as Track, time: clock::now() };
        let recorder = &mut *self.0.lock();
        if recorder.is_inherited() {
            recorder.restart();
        }
        if TITLED.replace(now.track) != now.track {
            recorder.records.title("thread_name", now.track, &thread::system_name("thread-self"));
        }
        let result = add(recorder, now);
        recorder.file.append(&recorder.records.bytes);
        recorder.records.bytes.clear();
        result
    }
}

impl Recorder {
    pub fn new(file: TraceFile) -> Self {
        let mut records = Records::new();
        records.title("process_name", std::process::id(), &thread::system_name("self"));
        let summary = Summary::new(clock::now());
        Self {
            file,
            records,
            arguments: Vec::new(),
            summary,
            queues: BTreeMap::new(),
            tracks: FIRST_QUEUE_TRACK,
            commands: 0,
            staged: 0,
            generation: fork::generation(),
        }
    }

    /// Whether it records the trace of a process that this one was forked from.
    pub fn is_inherited(&self) -> bool {
        self.generation != fork::generation()
    }

    fn restart(&mut self) {
        let own = Self::new(self.file.for_child());
        // Dropping the parent's recorder would join a thread that the child doesn't have.
        std::mem::forget(std::mem::replace(self, own));
    }

    /// Ends the trace, and gives its summary and its path.
    pub fn finish(&mut self) -> (Profile, PathBuf) {
        self.file.trim();
        (self.summary.profile(clock::now()), self.file.path.clone())
    }

    /// Gives the id of the slices for the command's wait. They begin at once, so that the trace of a hang shows them.
    fn begin_command(&mut self, fields: &Fields, now: Point) -> Option<u64> {
        if fields.queue == 0 || self.staged == MOST_STAGED {
            return None;
        }
        (self.commands, self.staged) = (self.commands + 1, self.staged + 1);
        self.arguments.clear();
        argument(&mut self.arguments, "command", &fields.name.as_str());
        argument(&mut self.arguments, "queue", &fields.queue);
        self.records.begin_stage(now, "waiting", self.commands, &self.arguments);
        Some(self.commands)
    }

    fn end_command(&mut self, pending: &mut Pending, now: Point) {
        let (number, made, mut fields) = (pending.number, pending.made, std::mem::take(&mut pending.fields));
        if fields.queue == 0 {
            // A user event finishes in the call that sets it.
            return *pending.anchor.lock() = now;
        }
        let has_run = fields.status == Some(0);
        let (started, ended) = if has_run { (fields.started, fields.ended) } else { (now.time, now.time) };
        if has_run {
            argument(&mut fields.arguments, "waiting_ns", &(fields.submitted - fields.queued));
            argument(&mut fields.arguments, "submitted_ns", &(started - fields.submitted));
        }
        if let Some(number) = number {
            let (on_host, was_submitted) = (|time| Point { time, ..made }, has_run && fields.submitted < started);
            if was_submitted {
                self.records.end_stage(on_host(fields.submitted), "waiting", number);
                self.records.begin_stage(on_host(fields.submitted), "submitted", number, &[]);
            }
            self.records.end_stage(on_host(started), if was_submitted { "submitted" } else { "waiting" }, number);
            self.staged -= 1;
        }

        let track = self.track(&fields, started, ended);
        let category = if !has_run {
            "failed"
        } else if fields.is_kernel {
            "kernel"
        } else {
            "command"
        };
        self.records.slice(Point { track, time: started }, ended - started, category, &fields.name, &fields.arguments);
        let middle = Point { track, time: started.midpoint(ended) };
        self.records.arrow("enqueue", made, middle);
        for earlier in std::mem::take(&mut pending.wait_list) {
            self.records.arrow("wait list", *earlier.lock(), middle);
        }
        *pending.anchor.lock() = middle;
        self.summary.add_command(&fields);
    }

    /// The first of the queue's tracks that is free from `started` on.
    fn track(&mut self, Fields { queue, device, .. }: &Fields, started: u64, ended: u64) -> Track {
        let tracks = self.queues.entry(*queue).or_default();
        if let Some((track, free)) = tracks.iter_mut().find(|(_, free)| *free <= started) {
            *free = ended;
            return *track;
        }
        self.tracks += 1;
        let overlap = if tracks.is_empty() { "" } else { ", overlapping" };
        self.records.title("thread_name", self.tracks, &format!("queue {queue} on device {device}{overlap}"));
        tracks.push((self.tracks, ended));
        self.tracks
    }
}

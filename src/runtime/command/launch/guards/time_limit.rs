//! `VULCL_KERNEL_TIMEOUT_MS`: a thread that sees kernels start, and tells those that run too long to stop.
//!
//! The kernel itself says when it starts, so neither the wait for the device nor a Vulkan driver's late compilation
//! counts. The thread only sets a flag that the kernel polls, and the kernel's report says whether it stopped.
//!
//! A device whose cache isn't coherent keeps that news until the batch ends, so there the batch itself announces the
//! start. It also keeps a flag that it has once read, so there are many, and the kernel moves on from one to the next.

use crate::error::{Result, error};
use crate::guest;
use crate::vulkan::{Batch, Buffer, Gpu, Span};
use parking_lot::{Condvar, Mutex};
use slab::Slab;
use std::time::{Duration, Instant};
use vulcl_interface::guard::{LAST_FLAG_OFFSET, MOST_FLAGS, STARTED_OFFSET, flag_offset};

/// The thread checks this many times within a limit, as far as the two bounds on its sleep allow.
const LOOKS: u32 = 16;
const SHORTEST_SLEEP: Duration = Duration::from_millis(1);
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

static WATCHED: Mutex<Watched> = Mutex::new(Watched { launches: Slab::new(), has_thread: false });
static HAS_LAUNCHES: Condvar = Condvar::new();

struct Watched {
    launches: Slab<Entry>,
    has_thread: bool,
}

struct Entry {
    signals: Buffer,
    seen_running: Option<Instant>,
    is_overdue: bool,
}

/// Keeps a launch watched, and its signals alive. It must last until the launch has run.
pub struct Watch {
    key: usize,
    pub signals: Span,
    pub limit: Duration,
}

impl Watch {
    /// The limit is the same for every launch of the process. The launch must be what the batch gets next.
    pub fn new(gpu: &Gpu, batch: &mut Batch, limit: Duration) -> Result<Self> {
        let quirks = &gpu.description.quirks;
        let flags = if quirks.incoherent_line_bytes.is_some() { MOST_FLAGS } else { 1 };
        let bytes = flag_offset(flags);
        let signals = gpu.signal_buffer(bytes)?;
        let host = signals.host().expect("the buffer is the host's");
        host.write(&vec![0; bytes]);
        host.part(LAST_FLAG_OFFSET, 4).write(&(flags as u32 - 1).to_le_bytes());
        if quirks.incoherent_line_bytes.is_some() && !quirks.compiles_at_first_dispatch {
            batch.barrier();
            batch.fill(&signals, STARTED_OFFSET, 4, &[1])?;
            batch.flush_to_host();
            batch.barrier();
        }
        let (span, mut watched) = (Span::of(&signals), WATCHED.lock());
        if !watched.has_thread {
            guest::spawn("vulcl-time", move || watch(limit))
                .map_err(|why| error!(CL_OUT_OF_HOST_MEMORY, "the thread for the time limit didn't start: {why}"))?;
            watched.has_thread = true;
        }
        if watched.launches.is_empty() {
            HAS_LAUNCHES.notify_one();
        }
        let key = watched.launches.insert(Entry { signals, seen_running: None, is_overdue: false });
        Ok(Self { key, signals: span, limit })
    }

    /// Whether the kernel was told to stop. It may have ended by itself before that.
    pub fn is_overdue(&self) -> bool {
        WATCHED.lock().launches[self.key].is_overdue
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _freed_without_the_lock = WATCHED.lock().launches.remove(self.key);
    }
}

fn watch(limit: Duration) {
    let mut watched = WATCHED.lock();
    loop {
        if watched.launches.is_empty() {
            HAS_LAUNCHES.wait(&mut watched);
        }
        HAS_LAUNCHES.wait_for(&mut watched, (limit / LOOKS).clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
        for (_, entry) in &mut watched.launches {
            let signals = entry.signals.host().expect("the buffer is the host's");
            if !entry.is_overdue
                && signals.part(STARTED_OFFSET, 4).to_vec() != [0; 4]
                && entry.seen_running.get_or_insert_with(Instant::now).elapsed() >= limit
            {
                entry.is_overdue = true;
                for offset in (0..).map(flag_offset).take_while(|&offset| offset < signals.size()) {
                    signals.part(offset, 4).write(&1u32.to_le_bytes());
                }
            }
        }
    }
}

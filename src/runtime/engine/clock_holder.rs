//! Keeps the clock of a GPU up while the program works, on a driver that lowers it between a program's kernels.
//!
//! A helper process does that, at a cost in the GPU's memory. So it starts only once the program has worked for a
//! while, ends when the program has long been idle, and gives way to buffers that need the room.

use crate::guest;
use crate::settings::{self, Switch};
use crate::sys::child::Child;
use crate::vulkan::Description;
use parking_lot::Mutex;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The clock falls after about 3 s, and the helper takes half of one to start.
const DELAY: Duration = Duration::from_secs(1);
/// The helper ends after such a period without a launch.
const PERIOD: Duration = Duration::from_secs(30);
/// The helper takes about a quarter of this, and runs only while buffers leave this much free.
const ROOM_BYTES: u64 = 2 << 30;

pub struct ClockHolder {
    device_uuid: u128,
    /// There has been a launch in this period.
    is_working: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    has_thread: bool,
    helper: Option<Child>,
    lacks_room: bool,
}

impl ClockHolder {
    pub fn of(device: &Description) -> Option<Arc<Self>> {
        let is_wanted = device.quirks.lowers_idle_clock && settings::get().hold_clock != Some(Switch::Off);
        let (device_uuid, is_working, state) =
            (u128::from_be_bytes(device.device_uuid), false.into(), Mutex::default());
        (is_wanted && device.memory_bytes > ROOM_BYTES).then(|| Arc::new(Self { device_uuid, is_working, state }))
    }

    /// Notes a launch. `helper` is the executable that takes `--hold-clock`.
    pub fn note_launch(self: &Arc<Self>, helper: &'static Path) {
        if !self.is_working.load(Relaxed) && !self.is_working.swap(true, Relaxed) {
            let (mut state, holder) = (self.state.lock(), self.clone());
            state.has_thread = state.has_thread || guest::spawn("vulcl-clock", move || holder.hold(helper)).is_ok();
        }
    }

    /// Hears how much of the device's memory buffers are about to leave free. The helper's is free when this returns.
    pub fn note_free(&self, bytes: u64) {
        let mut state = self.state.lock();
        state.lacks_room = bytes < ROOM_BYTES;
        if state.lacks_room {
            state.helper = None;
        }
    }

    fn hold(&self, helper: &Path) {
        std::thread::sleep(DELAY);
        loop {
            let mut state = self.state.lock();
            if !self.is_working.swap(false, Relaxed) {
                (state.has_thread, state.helper) = (false, None);
                return;
            }
            if let Some((_, output)) = state.helper.take_if(|it| !it.is_running()).map(Child::end) {
                tracing::debug!(
                    "the process that keeps the GPU's clock up ended: {}",
                    String::from_utf8_lossy(&output)
                );
            }
            if state.helper.is_none() && !state.lacks_room {
                tracing::debug!("starting a process that keeps the GPU's clock up");
                let started = Child::start(helper, &["--hold-clock", &format!("{:x}", self.device_uuid)]);
                state.helper =
                    started.inspect_err(|why| tracing::warn!("the GPU's clock can't be kept up: {why}")).ok();
            }
            drop(state);
            std::thread::sleep(PERIOD);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_helper_starts_after_a_launch_and_gives_way_to_buffers() {
        let holder = Arc::new(ClockHolder { device_uuid: 1, is_working: false.into(), state: Mutex::default() });
        holder.note_launch(Path::new("/bin/true"));
        while holder.state.lock().helper.is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        holder.note_free(ROOM_BYTES);
        assert!(holder.state.lock().helper.is_some());
        holder.note_free(ROOM_BYTES - 1);
        assert!(holder.state.lock().helper.is_none());
    }
}

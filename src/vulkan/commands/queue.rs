//! A Vulkan queue with its timeline semaphore. Each submission signals the next value, from 1.

use super::batch::Batch;
use crate::error::Result;
use crate::exit;
use crate::vulkan::device::LogicalDevice;
use ash::vk;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct Queue {
    device: Arc<LogicalDevice>,
    pub(super) timeline: vk::Semaphore,
    /// Which of the device's queues it is.
    index: usize,
    /// The last value that was submitted.
    submitted: Mutex<u64>,
}

/// The end of a batch, which a batch of any queue can wait for.
#[derive(Clone, Copy)]
pub(super) struct Point(pub vk::Semaphore, pub u64);

impl Queue {
    pub(super) fn new(device: &Arc<LogicalDevice>, index: usize) -> Result<Self> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device was made with timeline semaphores.
        let timeline = device.check("vkCreateSemaphore", unsafe { device.raw.create_semaphore(&info, None) })?;
        Ok(Self { device: device.clone(), timeline, index, submitted: Mutex::new(0) })
    }

    /// Gives the value that the timeline reaches once the batch has run. The caller keeps the batch until then.
    pub(super) fn submit(&self, batch: &mut Batch, after: Option<Point>) -> Result<u64> {
        self.device.ensure_alive()?;
        let value = self.send(&[batch.end()?], after)?;
        batch.pools.recycle();
        Ok(value)
    }

    fn send(&self, commands: &[vk::CommandBuffer], after: Option<Point>) -> Result<u64> {
        let _turn = self.device.submission_turn();
        let mut submitted = self.submitted.lock();
        let (timelines, values) = ([self.timeline], [*submitted + 1]);
        let (awaited, awaited_value) = after.map(|Point(timeline, value)| (timeline, value)).unzip();
        let stages = after.map(|_| vk::PipelineStageFlags::ALL_COMMANDS);
        let both = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(awaited_value.as_slice());
        let mut both = both.signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default().wait_semaphores(awaited.as_slice()).wait_dst_stage_mask(stages.as_slice());
        let info = info.command_buffers(commands).signal_semaphores(&timelines).push_next(&mut both);
        self.device.free_stale_imports();
        let queue = self.device.queues[self.index].lock();
        // SAFETY: the lock gives us the queue, the commands are complete, and the value is the timeline's highest.
        let result = unsafe { self.device.raw.queue_submit(*queue, &[info], vk::Fence::null()) };
        self.device.check("vkQueueSubmit", result)?;
        *submitted = values[0];
        Ok(values[0])
    }

    /// Whether the batch with this value has run. An error means that the device is lost.
    pub fn has_reached(&self, value: u64) -> Result<bool> {
        Ok(self.counter()? >= value
            && (self.device.description.quirks.counter_shows_loss || self.wait_for(value, 0)?))
    }

    /// The value of the batch that the device is running, if any.
    pub fn running_batch(&self) -> Option<u64> {
        let submitted = *self.submitted.lock();
        let reached = exit::guarded(|| self.device.ensure_intact().and_then(|()| self.counter())).ok()?;
        (reached < submitted).then_some(reached + 1)
    }

    /// Sleeps until the batch with this value has run. An error means that the device is lost.
    pub fn wait(&self, value: u64) -> Result<()> {
        // The time limit lets us see a loss that another thread found.
        let mut seconds = 0_u64;
        while !self.wait_for(value, 1_000_000_000)? {
            seconds += 1;
            // After a reset NVIDIA's waits only time out, so ask by submitting nothing: a loss shows in the next wait.
            // We ask ever more rarely, since these submissions pile up behind a long kernel.
            if seconds.is_power_of_two() && self.device.ensure_intact().is_ok() {
                _ = self.send(&[], None);
            }
        }
        self.counter().map(drop)
    }

    fn counter(&self) -> Result<u64> {
        // SAFETY: the semaphore is a valid timeline.
        let counter = unsafe { self.device.raw.get_semaphore_counter_value(self.timeline) };
        // Some drivers end all waits on a lost device by signalling the highest value.
        let counter = counter.and_then(|at| if at == u64::MAX { Err(vk::Result::ERROR_DEVICE_LOST) } else { Ok(at) });
        self.observed("vkGetSemaphoreCounterValue", counter)
    }

    /// Whether the batch with this value has run within the time.
    pub(super) fn wait_for(&self, value: u64, nanoseconds: u64) -> Result<bool> {
        let (timelines, values) = ([self.timeline], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&values);
        // SAFETY: the semaphore is a valid timeline.
        let reached = match unsafe { self.device.raw.wait_semaphores(&info, nanoseconds) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            other => other.map(|()| true),
        };
        self.observed("vkWaitSemaphores", reached)
    }

    /// A timeline that can't be read is as good as lost, whatever the reason.
    fn observed<T>(&self, call: &str, result: ash::prelude::VkResult<T>) -> Result<T> {
        self.device.ensure_alive()?;
        self.device.check(call, result.map_err(|_| vk::Result::ERROR_DEVICE_LOST))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the lock gives us the queue, and once it is idle or lost nothing uses the semaphore.
        exit::destroy(|| unsafe {
            let _ = self.device.raw.queue_wait_idle(*self.device.queues[self.index].lock());
            self.device.raw.destroy_semaphore(self.timeline, None);
        });
    }
}

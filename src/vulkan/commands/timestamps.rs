//! Timestamp queries, and their conversion to the host's clock.
//!
//! The batch itself copies the results out, unless the quirk `reads_queries_on_host` has the host ask for them.

use crate::error::Result;
use crate::exit;
use crate::sys::clock;
use crate::vulkan::{device::LogicalDevice, memory::Span};
use ash::vk;
use std::sync::Arc;

/// The most timestamps in one batch.
const CAPACITY: u32 = 1024;

pub(super) struct Timestamps {
    device: Arc<LogicalDevice>,
    pool: vk::QueryPool,
    written: u32,
}

impl Timestamps {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(CAPACITY);
        // SAFETY: `info` is complete.
        let pool = device.check("vkCreateQueryPool", unsafe { device.raw.create_query_pool(&info, None) })?;
        let mut timestamps = Self { device: device.clone(), pool, written: CAPACITY };
        timestamps.reset();
        Ok(timestamps)
    }

    pub fn reset(&mut self) {
        if self.written > 0 {
            // SAFETY: a batch is reset only when it isn't running.
            unsafe { self.device.raw.reset_query_pool(self.pool, 0, self.written) };
            self.written = 0;
        }
    }

    /// Records a query for the moment at which all earlier commands have run, and gives its index.
    pub fn write(&mut self, commands: vk::CommandBuffer) -> Option<usize> {
        let index = Some(self.written).filter(|&index| index < CAPACITY)?;
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the command buffer is recording, and the query is reset.
        unsafe { self.device.raw.cmd_write_timestamp(commands, stage, self.pool, index) };
        self.written += 1;
        Some(index as usize)
    }

    /// The bytes of results that the batch must copy out.
    pub fn bytes(&self) -> usize {
        if self.device.description.quirks.reads_queries_on_host { 0 } else { self.written as usize * size_of::<u64>() }
    }

    /// Records a copy of the results, of which there is at least one.
    pub fn copy_out(&self, commands: vk::CommandBuffer, to: Span) {
        let (offset, flags) =
            (to.offset_of(0, self.bytes()), vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        // SAFETY: the command buffer is recording, each of these queries is written, and the range has room.
        unsafe {
            self.device.raw.cmd_copy_query_pool_results(commands, self.pool, 0, self.written, to.raw, offset, 8, flags)
        };
    }

    /// The host time of each query of a batch that has run, from the results that it `copied` out, if it did. It is
    /// empty where the driver has no results.
    pub fn times(&self, copied: Option<&[u8]>) -> Vec<u64> {
        let parse = |results: &[u8]| results.as_chunks().0.iter().map(|&bytes| u64::from_ne_bytes(bytes)).collect();
        let ticks: Vec<_> = copied.map(parse).or_else(|| self.query()).unwrap_or_default();
        let Some(&last) = ticks.last() else { return ticks };
        // Without calibration, the best that we know is that the batch ended no later than now.
        let (device_now, host_now) = self.calibrate().unwrap_or_else(|| (last, clock::now()));
        let capabilities = &self.device.capabilities;
        let age = |tick, now| age_ns(tick, now, capabilities.timestamp_bits, capabilities.timestamp_period_ns);
        // Counting back from the last tick keeps durations right even where the calibration isn't.
        let end = host_now.saturating_sub(age(last, device_now));
        ticks.into_iter().map(|tick| end.saturating_sub(age(tick, last))).collect()
    }

    fn query(&self) -> Option<Vec<u64>> {
        let (mut ticks, flags) = (vec![0; self.written as usize], vk::QueryResultFlags::TYPE_64);
        if !ticks.is_empty() {
            // SAFETY: the batch that wrote these queries has run, and there is room for each.
            unsafe { self.device.raw.get_query_pool_results(self.pool, 0, &mut ticks, flags) }.ok()?;
        }
        Some(ticks)
    }

    /// The device's clock and the host's, now.
    fn calibrate(&self) -> Option<(u64, u64)> {
        if !self.device.capabilities.calibrated_timestamps {
            return None;
        }
        let domains = [vk::TimeDomainEXT::DEVICE, vk::TimeDomainEXT::CLOCK_MONOTONIC]
            .map(|domain| vk::CalibratedTimestampInfoEXT::default().time_domain(domain));
        // SAFETY: the extension is enabled, and it listed both domains.
        let (times, _) = unsafe { self.device.calibration.get_calibrated_timestamps(&domains) }.ok()?;
        Some((times[0], times[1]))
    }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        // SAFETY: a batch is dropped only when it isn't running.
        exit::destroy(|| unsafe { self.device.raw.destroy_query_pool(self.pool, None) });
    }
}

/// How long before `now` a counter of this many bits, which wraps around, read `tick`.
fn age_ns(tick: u64, now: u64, bits: u32, period_ns: f64) -> u64 {
    let unused = 64 - bits;
    // A coarse calibration can put `now` slightly before `tick`, which must count as no age, not as a wrap-around.
    let ticks = (now.wrapping_sub(tick) << unused) as i64 >> unused;
    (ticks.max(0) as f64 * period_ns) as u64
}

#[cfg(test)]
mod tests {
    use super::age_ns;

    #[test]
    fn ages_survive_wrap_around() {
        assert_eq!(age_ns(100, 130, 64, 1.0), 30);
        assert_eq!(age_ns((1 << 36) - 10, 5, 36, 80.0), 1200);
        assert_eq!(age_ns(u64::MAX, 1, 64, 2.5), 5);
        assert_eq!(age_ns(7, 5, 36, 80.0), 0);
    }
}

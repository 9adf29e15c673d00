//! The host's clock, in which all profiling times are given.

/// Nanoseconds of `CLOCK_MONOTONIC`, the clock that Vulkan calibrates device timestamps against.
pub fn now() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

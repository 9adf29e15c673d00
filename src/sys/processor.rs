//! What Linux tells of the host's CPU.

use std::fs;
use std::io::{BufRead, BufReader};

/// The first core's highest clock. A virtual machine knows only the present one.
pub fn clock_mhz() -> Option<u32> {
    let highest = fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    highest.ok().and_then(|khz| Some(khz.trim().parse::<u32>().ok()? / 1000)).or_else(|| {
        let mut lines = BufReader::new(fs::File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
        lines.find(|line| line.starts_with("cpu MHz"))?.split([':', '.']).nth(1)?.trim().parse().ok()
    })
}

/// The size of the first core's largest cache.
pub fn cache_bytes() -> Option<u64> {
    let size = |index| fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size")).ok();
    (0..).map_while(size).filter_map(|text| text.trim().strip_suffix('K')?.parse().ok()).max().map(|kib: u64| kib << 10)
}

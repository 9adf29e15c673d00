//! Adds up a run. Times are in nanoseconds.

use super::demangle;
use super::fields::Fields;
use super::profile::{self, Profile, Total, Transfer};
use super::samples::{Launches, Samples};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

#[derive(Default)]
pub struct Summary {
    began: u64,
    /// All that is a plain sum.
    sums: Profile,
    /// By their hashes, each with its number and its kernels.
    programs: BTreeMap<u64, (usize, BTreeMap<String, Kernel>)>,
    devices: BTreeMap<u64, Activity>,
    /// The digests of what the host has sent.
    sent: HashSet<u64>,
}

#[derive(Default)]
struct Kernel {
    /// All that needs no sorting.
    sums: profile::Kernel,
    times: Vec<u64>,
    first_times: Vec<u64>,
    /// The rank of the launch that the shape is from: whether it was timed, and its time.
    longest: (bool, u64),
    samples: Samples,
    source: Option<usize>,
}

/// From a device's first command to its last.
#[derive(Default)]
struct Activity {
    first: u64,
    last: u64,
    busy: u64,
    gaps: Vec<u64>,
}

impl Total {
    fn add(&mut self, time: u64) {
        *self = Self { count: self.count + 1, total_ns: self.total_ns + time };
    }
}

impl Summary {
    pub fn new(began: u64) -> Self {
        Self { began, ..Self::default() }
    }

    pub fn add_span(&mut self, name: &'static str, fields: &Fields, time: u64) {
        match name {
            "build" => self.sums.builds.add(time),
            "callback" => self.sums.callbacks.add(time),
            "wait" => self.sums.waits.add(time),
            "pipeline" => {
                self.sums.pipelines.add(time);
                let kernel = &mut self.kernel(fields.program, &fields.name).sums;
                kernel.compile_ns += time;
                if !fields.is_counted {
                    fields.statistics.clone_into(&mut kernel.statistics);
                }
            }
            _ => {}
        }
        if let Some(bytes) = fields.bytes {
            self.add_transfer(name, bytes, time);
        }
        self.sums.cache_hits += u64::from(fields.is_cached);
    }

    pub fn add_command(&mut self, fields: &Fields) {
        let Fields { started, ended, .. } = *fields;
        if fields.status != Some(0) {
            return self.sums.failed_commands += 1;
        } else if fields.is_kernel {
            self.kernel(fields.program, &fields.name).add(fields);
        } else if let Some(number) = fields.command_buffer {
            self.kernel(0, &format!("command buffer {number}")).add(fields);
        } else if let Some(bytes) = fields.bytes {
            self.add_transfer(&fields.name, bytes, ended - started);
        } else {
            return;
        }
        // Commands come in the order of their ends, near enough, so one sweep merges those that overlap.
        let device = self.devices.entry(fields.device);
        let device = device.or_insert_with(|| Activity { first: started, last: started, ..Activity::default() });
        device.gaps.extend(fields.is_kernel.then(|| started.saturating_sub(device.last)));
        device.busy += ended.saturating_sub(started.max(device.last));
        device.last = device.last.max(ended);
    }

    /// Takes an event of `vulcl::counters`.
    pub fn add_counters(&mut self, fields: &Fields) {
        if let Some(bytes) = fields.bytes {
            let repeats = u64::from(!self.sent.insert(fields.digest));
            self.sums.repeated_copies += repeats;
            self.sums.repeated_bytes += repeats * bytes;
        } else if let Ok(sample) = serde_json::from_str(&fields.sample) {
            self.kernel(fields.program, &fields.name).samples.add(sample);
        } else if !fields.source.is_empty() {
            let sources = &mut self.sums.sources;
            let index = sources.iter().position(|known| *known == fields.source).unwrap_or(sources.len());
            sources.extend((index == sources.len()).then(|| fields.source.clone()));
            self.kernel(fields.program, &fields.name).source = Some(index);
        }
    }

    fn kernel(&mut self, program: u64, name: &str) -> &mut Kernel {
        let number = self.programs.len() + 1;
        let (number, kernels) = self.programs.entry(program).or_insert_with(|| (number, BTreeMap::new()));
        let kernel = named(kernels, name);
        kernel.sums.program = *number;
        kernel
    }

    fn add_transfer(&mut self, kind: &str, bytes: u64, time: u64) {
        let transfer: &mut Transfer = named(&mut self.sums.transfers, kind);
        transfer.total.add(time);
        transfer.bytes += bytes;
    }

    pub fn profile(&mut self, now: u64) -> Profile {
        let all = self.programs.values_mut().flat_map(|(_, kernels)| kernels);
        let launched = all.filter(|(_, kernel)| kernel.sums.launches > 0);
        let mut kernels: Vec<_> = launched.map(|(symbol, kernel)| kernel.profile(symbol)).collect();
        kernels.sort_by(|a, b| (&a.name, a.program).cmp(&(&b.name, b.program)));
        for namesakes in kernels.chunk_by_mut(|a, b| a.name == b.name).filter(|it| it.len() > 1) {
            (1..).zip(namesakes).for_each(|(number, kernel)| kernel.namesake = Some(number));
        }
        kernels.sort_by_key(|kernel| Reverse(kernel.total_ns));
        let all: u64 = kernels.iter().map(|kernel| kernel.total_ns).sum();
        kernels.iter_mut().for_each(|kernel| kernel.share = kernel.total_ns as f64 / all.max(1) as f64);
        let activity = |(&number, it): (&u64, &mut Activity)| {
            let (duration_ns, median_gap_ns) = (it.last - it.first, median(&mut it.gaps));
            (number, profile::Activity { duration_ns, idle_ns: duration_ns - it.busy, median_gap_ns, ceilings: None })
        };
        let devices = self.devices.iter_mut().map(activity).collect();
        Profile { duration_ns: now - self.began, kernels, devices, ..self.sums.clone() }
    }
}

impl Kernel {
    fn add(&mut self, fields: &Fields) {
        let (time, sums) = (fields.ended - fields.started, &mut self.sums);
        let (is_first, is_timed) = (fields.is_first, !fields.is_first && !fields.is_counted);
        sums.has_other_shapes |= sums.launches > 0 && *fields.shape != sums.shape;
        if sums.launches == 0 || (is_timed, time) >= self.longest {
            (*fields.shape).clone_into(&mut sums.shape);
            self.longest = (is_timed, time);
        }
        (sums.launches, sums.device) = (sums.launches + 1, fields.device);
        self.times.extend(is_timed.then_some(time));
        self.first_times.extend(is_first.then_some(time));
        if fields.class != 0 {
            let launches = self.samples.launches_of(fields.class, fields.items);
            launches.timed += u64::from(is_timed);
            launches.first += u64::from(is_first);
            launches.counted += u64::from(fields.is_counted);
        }
    }

    fn profile(&mut self, symbol: &str) -> profile::Kernel {
        let (timed_launches, first_launches) = (self.times.len() as u64, self.first_times.len() as u64);
        let first_ns = self.first_times.iter().sum();
        let (times, timed): (_, fn(Launches) -> u64) = match timed_launches {
            0 => (&mut self.first_times, |launches| launches.first),
            _ => (&mut self.times, |launches| launches.timed),
        };
        let (median_ns, total_ns) = (median(times), times.iter().sum());
        profile::Kernel {
            name: demangle::readable(symbol),
            symbol: symbol.into(),
            timed_launches,
            total_ns,
            min_ns: times.first().copied().unwrap_or(0),
            median_ns,
            max_ns: times.last().copied().unwrap_or(0),
            first_launches,
            first_ns,
            counts: self.samples.counts(timed, total_ns, self.source),
            ..self.sums.clone()
        }
    }
}

/// Sorts them too. It is 0 where there are none.
fn median(values: &mut [u64]) -> u64 {
    values.sort_unstable();
    values.get(values.len() / 2).map_or(0, |upper| upper.midpoint(values[(values.len() - 1) / 2]))
}

/// Allocates only for a new name.
fn named<'a, T: Default>(map: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    if !map.contains_key(name) {
        map.insert(name.into(), T::default());
    }
    map.get_mut(name).expect("it was just added")
}

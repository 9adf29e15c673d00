//! Works out what a kernel's mean launch does, from the launches that were counted.
//!
//! A launch is taken to do what the samples of its class did. A class without any does as much for each work-item as
//! the class whose size is nearest.

use super::profile::{Counts, Line, Sample, Work};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Samples {
    samples: Vec<Sample>,
    classes: BTreeMap<u64, Class>,
}

#[derive(Default)]
struct Class {
    items: u64,
    launches: Launches,
}

/// How many there are of each sort.
#[derive(Clone, Copy, Default)]
pub struct Launches {
    pub timed: u64,
    pub first: u64,
    pub counted: u64,
}

impl Launches {
    pub fn all(self) -> u64 {
        self.timed + self.first + self.counted
    }
}

impl Samples {
    pub fn add(&mut self, sample: Sample) {
        self.samples.push(sample);
    }

    pub fn launches_of(&mut self, class: u64, items: u64) -> &mut Launches {
        &mut self.classes.entry(class).or_insert(Class { items, ..Class::default() }).launches
    }

    /// For each sample, the launches that it stands for, among those that `chosen` counts.
    fn weights(&self, chosen: impl Fn(Launches) -> u64) -> Vec<f64> {
        let items = |sample: &Sample| self.classes.get(&sample.class).map_or(1, |class| class.items) as f64;
        let mut weights = vec![0.0; self.samples.len()];
        for (&own, class) in &self.classes {
            let distance = |sample: &Sample| (class.items as f64 / items(sample)).ln().abs();
            let is_own = self.samples.iter().any(|sample| sample.class == own);
            let least = self.samples.iter().map(distance).fold(f64::INFINITY, f64::min);
            let suits = |sample: &Sample| if is_own { sample.class == own } else { distance(sample) == least };
            let share = chosen(class.launches) as f64 / self.samples.iter().filter(|it| suits(it)).count() as f64;
            for (weight, sample) in weights.iter_mut().zip(&self.samples).filter(|(_, it)| suits(it)) {
                *weight += share * class.items as f64 / items(sample);
            }
        }
        weights
    }

    /// `timed` counts the launches that took `total_ns`.
    pub fn counts(&self, timed: fn(Launches) -> u64, total_ns: u64, source: Option<usize>) -> Option<Counts> {
        let launches: u64 = self.classes.values().map(|class| class.launches.all()).sum();
        let buffer_bytes = self.samples.iter().map(|sample| sample.buffer_bytes).max().filter(|_| launches > 0)?;
        let lines_with = |weights: Vec<f64>, scale: f64| {
            let samples = self.samples.iter().zip(weights);
            Vec::from_iter(samples.flat_map(|(it, weight)| it.lines.iter().map(move |line| (line, weight * scale))))
        };
        let sum = |lines: &[(&Line, f64)]| Work::weighted(lines.iter().map(|&(line, weight)| (line.work, weight)));
        let mut lines = lines_with(self.weights(Launches::all), 1.0 / launches as f64);
        lines.sort_by_key(|(line, _)| (&line.file, line.line));
        let merge = |same: &[(&Line, f64)]| {
            let busiest = same.iter().max_by_key(|(line, _)| line.work.accesses + line.work.branches);
            Line { work: sum(same), ..busiest.expect("a run isn't empty").0.clone() }
        };
        Some(Counts {
            work: sum(&lines),
            counted_launches: self.samples.len() as u64,
            is_complete: self.classes.values().all(|class| class.launches.counted > 0),
            per_second: sum(&lines_with(self.weights(timed), 1e9 / total_ns.max(1) as f64)),
            buffer_bytes,
            source,
            lines: lines.chunk_by(|(a, _), (b, _)| (&a.file, a.line) == (&b.file, b.line)).map(merge).collect(),
        })
    }
}

//! Reads a Chrome trace as Perfetto does, and fails on anything that it would drop.

use serde_json::Value;
use std::collections::HashMap;
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Slice {
    pub name: String,
    pub category: String,
    /// The name of its thread or queue.
    pub track: String,
    pub start: u64,
    /// `u64::MAX` where it never ended.
    pub end: u64,
    pub arguments: Value,
    tid: u64,
}

pub struct Trace {
    /// In the order of their starts.
    pub slices: Vec<Slice>,
    /// Each with its name, and the indices of the slices that it joins.
    pub arrows: Vec<(String, usize, usize)>,
    /// The names of stages that began and didn't end.
    pub open_stages: Vec<String>,
}

fn nanoseconds(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap() * 1000.0).round() as u64
}

impl Trace {
    pub fn read(path: &Path) -> Self {
        let text = std::fs::read(path).unwrap();
        // Like Perfetto, it stops at the closing bracket.
        let mut records: Vec<Value> = serde_json::Deserializer::from_slice(&text).into_iter().next().unwrap().unwrap();
        records.sort_by_key(|record| nanoseconds(&record["ts"]));
        let (mut slices, mut titles) = (Vec::<Slice>::new(), HashMap::new());
        let (mut open, mut stages, mut ends) =
            (HashMap::<_, Vec<_>>::new(), HashMap::new(), HashMap::<_, Vec<_>>::new());
        for record in &records {
            let text = |member: &str| record[member].as_str().unwrap_or_default().to_owned();
            let (tid, start, id) = (record["tid"].as_u64().unwrap(), nanoseconds(&record["ts"]), record["id"].as_u64());
            assert!(record["pid"].is_u64() && (record["name"].is_string() || record["ph"] == "E"), "{record}");
            let (name, category, arguments) = (text("name"), text("cat"), record["args"].clone());
            let slice = |end| Slice { name: text("name"), category, track: String::new(), start, end, arguments, tid };
            match record["ph"].as_str().unwrap() {
                "M" if name == "thread_name" => _ = titles.insert(tid, record["args"]["name"].as_str().unwrap()),
                "M" => {}
                "X" => slices.push(slice(start + nanoseconds(&record["dur"]))),
                "i" => slices.push(slice(start)),
                "B" => {
                    open.entry(tid).or_default().push(slices.len());
                    slices.push(slice(u64::MAX));
                }
                "E" => slices[open.get_mut(&tid).unwrap().pop().unwrap()].end = start,
                "b" => assert!(stages.insert((id.unwrap(), name), ()).is_none(), "{record}"),
                "e" => assert!(stages.remove(&(id.unwrap(), name)).is_some(), "{record}"),
                phase @ ("s" | "f") => ends.entry(id.unwrap()).or_default().push((phase, name, tid, start)),
                _ => panic!("{record}"),
            }
        }
        let mut nests = HashMap::<_, Vec<u64>>::new();
        for slice in &mut slices {
            slice.track = titles[&slice.tid].into();
            let around = nests.entry(slice.tid).or_default();
            around.retain(|&end| end > slice.start);
            assert!(around.iter().all(|&end| end >= slice.end), "{slice:?} overlaps another");
            around.push(slice.end);
        }
        let innermost = |tid, time| {
            let started = &slices[..slices.partition_point(|it| it.start <= time)];
            started.iter().rposition(|it| it.tid == tid && time <= it.end).expect("an arrow ends in no slice")
        };
        let arrows = ends.into_values().map(|pair| match &pair[..] {
            [("s", name, from, left), ("f", _, to, came)] => {
                (name.clone(), innermost(*from, *left), innermost(*to, *came))
            }
            _ => panic!("an arrow is incomplete, or points back in time: {pair:?}"),
        });
        Self { arrows: arrows.collect(), open_stages: stages.into_keys().map(|(_, name)| name).collect(), slices }
    }

    pub fn named(&self, name: &str) -> Vec<usize> {
        (0..self.slices.len()).filter(|&index| self.slices[index].name == name).collect()
    }

    /// Where the arrows of this name that end in a slice come from.
    pub fn sources(&self, arrow: &str, slice: usize) -> Vec<usize> {
        self.arrows.iter().filter(|(name, _, to)| name == arrow && *to == slice).map(|&(_, from, _)| from).collect()
    }
}

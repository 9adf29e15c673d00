//! Replay files: a [`Case`] as JSON, with a step on each line. Every later release must open what this one writes.

use super::case::Case;
use super::model::Plan;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::Path;

const FORMAT: &str = "vulcl-stress";

/// New actions, commands and kinds of memory don't change this: an older release names the one that it lacks.
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

/// `note` is for people, and isn't read back.
pub fn to_text(case: &Case, note: &[String]) -> String {
    fn list(name: &str, items: &[impl Serialize]) -> String {
        let line = |item| format!("\n    {}", serde_json::to_string(item).expect("a case is plain data"));
        format!("  \"{name}\": [{}\n  ]", items.iter().map(line).collect::<Vec<_>>().join(","))
    }
    let mut lists = vec![list("note", note), list("queues", &case.queues), list("buffers", &case.buffers)];
    lists.extend((!case.recordings.is_empty()).then(|| list("recordings", &case.recordings)));
    lists.push(list("steps", &case.steps));
    format!("{{\n  \"format\": {},\n  \"version\": {VERSION},\n{}\n}}\n", json!(FORMAT), lists.join(",\n"))
}

pub fn open(path: &Path) -> Result<Plan> {
    let plan = std::fs::read_to_string(path).map_err(Into::into).and_then(|text| parse(&text));
    plan.with_context(|| format!("couldn't replay {}", path.display()))
}

pub fn parse(text: &str) -> Result<Plan> {
    let text = text.trim_start_matches('\u{feff}');
    let Header { format, version } = serde_json::from_str(text).context("it isn't a replay file")?;
    ensure!(format == FORMAT, "it isn't a replay file: its format is {format:?}");
    ensure!(version == VERSION, "it has version {version}, and this vulcl knows only version {VERSION}");
    Plan::of(&serde_json::from_str(text)?)
}

//! `vulcl doctor --report`: tests each device for about a minute, each test in a child, and writes down what it found.
//!
//! The file is meant to be sent to strangers. So it takes no name of a user or a machine, no serial number, and from
//! the environment only vulcl's own settings; and paths are struck from all of it.

use super::child::Children;
use super::probe::{Devices, Probe};
use super::report::Report;
use super::self_test::{Choice, Test};
use anyhow::{Context, Error, Result};
use clap::ValueEnum;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Where i915 and xe tell of their time limits, under a card's folder.
const RESET_LIMITS: [(&str, &str); 3] = [
    ("engine/rcs0/preempt_timeout_ms", "ms without pre-emption"),
    ("device/tile0/gt0/engines/rcs/preempt_timeout_us", "µs without pre-emption"),
    ("device/tile0/gt0/engines/rcs/job_timeout_ms", "ms of one submission"),
];

/// The file. It is written as the tests go, so it survives a machine that freezes.
pub struct Record {
    file: File,
    pub path: PathBuf,
}

impl Record {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path).with_context(|| format!("{} can't be written", path.display()))?;
        let mut record = Self { file, path: path.into() };
        record.add(&format!("vulcl {}\n{}", env!("CARGO_PKG_VERSION"), machine().join("\n")))?;
        Ok(record)
    }

    fn add(&mut self, text: &str) -> Result<()> {
        let written = writeln!(self.file, "{}", without_paths(text)).and_then(|()| self.file.flush());
        // Not every kind of file can be synchronised.
        let _ = self.file.sync_data();
        written.with_context(|| format!("{} can't be written", self.path.display()))
    }

    pub fn test(
        &mut self,
        children: &Children,
        report: &mut Report,
        choice: &Choice,
        devices: Option<&Devices>,
        can_run: bool,
    ) -> Result<()> {
        self.add(&format!("\nchecks\n{}", report.verdicts().join("\n")))?;
        let Some(devices) = devices else { return Ok(()) };
        devices.left_out.iter().try_for_each(|device| self.add(&format!("\n{device}")))?;
        for (number, description) in &devices.usable {
            self.add(&format!("\ndevice {number}: {description}"))?;
            for &test in Test::value_variants().iter().filter(|_| can_run) {
                let name = test.to_possible_value().expect("no test is skipped").get_name().to_owned();
                self.add(&format!("  {name}"))?;
                let outcome = run_in_child(children, choice, *number, test, &name);
                let text =
                    outcome.as_ref().map_or_else(|why| format!("FAILED: {why:#}"), |found| format!("ok: {found}"));
                self.add(&format!("    {}", text.replace('\n', "\n    ")))?;
                match outcome {
                    Ok(found) => report.ok(&name, format!("device {number}: {found}")),
                    Err(why) => report.problem(&name, format!("device {number}: {why:#}"), "send us the report"),
                }
            }
        }
        Ok(())
    }
}

fn run_in_child(children: &Children, choice: &Choice, device: usize, test: Test, name: &str) -> Result<String> {
    let device = ("VULCL_DEVICE", device.to_string());
    if let Test::Events = test {
        let (folder, mut stress) = (tempfile::tempdir()?, children.vulcl());
        // One compilation serves all its cases.
        stress.env_remove("VULCL_CACHE_MB").env("VULCL_CACHE_DIR", folder.path().join("cache"));
        stress.args(["stress", "--shrink-time", "0s", "--seed", "0", "--output"]).arg(folder.path());
        match choice.brief {
            true => stress.args(["--no-scenarios", "--cases", "1", "--commands", "100", "--deadline", "100s"]),
            false => stress.args(["--duration", "25s"]),
        };
        let summary = children.output(stress.envs([device]))?;
        return Ok(summary.lines().skip_while(|line| !line.starts_with("Cases:")).collect::<Vec<_>>().join("\n"));
    }
    let mut child = children.selected(Probe::SelfTest);
    child.args(["--test", name]).args(choice.brief.then_some("--brief")).envs([device]).env("VULCL_LOG", "warn");
    child.envs(test.setting());
    let (answer, said) = children.ask_and_hear::<String>(&mut child)?;
    answer.map_err(|why| Error::msg(format!("{why}\n{said}").trim_end().to_owned()))
}

/// The processor's model also tells the generation of its GPU.
fn machine() -> Vec<String> {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default().trim().to_owned();
    // What follows the numbers may be anything that the kernel's builder chose.
    let release = read("/proc/sys/kernel/osrelease".as_ref());
    let release = release.split(|letter: char| !letter.is_ascii_digit() && letter != '.').next().unwrap_or_default();
    let processors = read("/proc/cpuinfo".as_ref());
    let model = processors.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    let mut lines = vec![format!("Linux {release}, {}", model.unwrap_or(std::env::consts::ARCH))];
    for card in (0..8).map(|number| PathBuf::from(format!("/sys/class/drm/card{number}"))) {
        let Ok(driver) = fs::read_link(card.join("device/driver")) else { continue };
        let [vendor, device] = ["device/vendor", "device/device"].map(|name| read(&card.join(name)));
        let limits = RESET_LIMITS.map(|(name, unit)| (read(&card.join(name)), unit));
        let limits = limits.into_iter().filter(|(value, _)| !value.is_empty());
        let limit: String = limits.map(|(value, unit)| format!(", reset after {value} {unit}")).collect();
        lines.push(format!("GPU {vendor}:{device} under {}{limit}", driver.file_name().unwrap_or_default().display()));
    }
    for (name, value) in std::env::vars_os() {
        let is_path =
            ["VULCL_TRACE", "VULCL_COMPILER", "VULCL_CLANG", "VULCL_CACHE_DIR"].iter().any(|path| name == *path);
        if name.as_encoded_bytes().starts_with(b"VULCL_") {
            lines.push(format!(
                "{}={}",
                name.display(),
                if is_path { "<path>".into() } else { value.to_string_lossy() }
            ));
        }
    }
    lines
}

/// A path may have spaces in it, so all goes from its first word to the last word of the line that has a slash.
fn without_paths(text: &str) -> String {
    let is_path = |word: &&str| word.len() > 1 && word.contains('/') && !word.starts_with("GB/s");
    let line = |line: &str| {
        let mut words: Vec<_> = line.split(' ').collect();
        if let Some((first, last)) = words.iter().position(is_path).zip(words.iter().rposition(is_path)) {
            words.splice(first..=last, ["<path>"]);
        }
        words.join(" ")
    };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn paths_go_whole_and_rates_stay() {
        let text = "  can't open \"/home/Ada King Byron/lib.so\": gone\na read 3.5 GB/s, / 2";
        assert_eq!(super::without_paths(text), "  can't open <path> gone\na read 3.5 GB/s, / 2");
    }
}

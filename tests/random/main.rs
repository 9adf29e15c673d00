//! Differential testing: random well-defined programs must give on the device what they give on the host.
//!
//! A seed gives three programs: a structural one, made by the modules here, a [`numeric`] one and a [`memory`] one.
//! `VULCL_TEST_SEEDS=FIRST..END` chooses the seeds. A program that differs is saved, and shrunk first if its seed is
//! the only one chosen.

mod dice;
mod execute;
mod expression;
mod memory;
mod numeric;
mod program;
mod statement;
mod tree;
mod types;

use execute::{on_device, on_device_with, on_host};
use libtest_mimic::{Arguments, Failed, Trial};
use program::Program;
use std::cell::RefCell;
use std::ops::Range;
use std::process::{Command, ExitCode};
use std::{env, fs};

const QUICK_SEEDS: Range<u64> = 0..100;
/// Fewer, since lavapipe takes about a second to compile the variants of each.
const QUICK_MEMORY_SEEDS: Range<u64> = 0..8;

/// Programs in one build.
const BATCH: u64 = 25;

/// The programs that also run with each of [`SETTINGS`], which must change nothing.
const RERUN_SEEDS: Range<u64> = 0..10;

const SETTINGS: [(&str, &[(&str, &str)]); 4] = [
    ("general_variants", &[("VULCL_VARIANTS", "0")]),
    ("guarded", &[("VULCL_CHECK", "1"), ("VULCL_KERNEL_TIMEOUT_MS", "100000")]),
    ("shared_calls", &[("VULCL_INLINE_BUDGET", "0")]),
    ("workarounds", &[("VULCL_WORKAROUNDS", "all")]),
];

fn main() -> ExitCode {
    let mut arguments = env::args().skip(1);
    match arguments.next().as_deref() {
        Some(execute::ON_DEVICE) => execute::device_main(arguments),
        Some(numeric::ON_DEVICE) => numeric::device_main(parse_seeds(&arguments.next().unwrap())),
        Some(memory::ON_DEVICE) => memory::device_main(parse_seeds(&arguments.next().unwrap())),
        _ => return libtest_mimic::run(&Arguments::from_args(), trials()).exit_code(),
    }
    ExitCode::SUCCESS
}

fn parse_seeds(text: &str) -> Range<u64> {
    let number = |text: &str| text.parse::<u64>().expect("VULCL_TEST_SEEDS is one seed, or FIRST..END");
    text.split_once("..").map_or_else(|| number(text)..number(text) + 1, |(first, end)| number(first)..number(end))
}

fn trials() -> Vec<Trial> {
    let chosen = env::var("VULCL_TEST_SEEDS").ok().map(|text| parse_seeds(&text));
    let (seeds, memory_seeds) = (chosen.clone().unwrap_or(QUICK_SEEDS), chosen.unwrap_or(QUICK_MEMORY_SEEDS));
    let mut trials = Vec::new();
    for first in seeds.clone().step_by(BATCH as usize) {
        let batch = move || first..seeds.end.min(first + BATCH);
        let is_alone = seeds.end == seeds.start + 1;
        let structural = move || if is_alone { shrink(Program::new(first)) } else { compare(batch()) };
        trials.push(Trial::test(format!("structural_{:?}", batch()), structural));
        trials.push(Trial::test(format!("numeric_{:?}", batch()), move || compare_numeric(batch(), &[])));
    }
    for first in memory_seeds.clone().step_by(BATCH as usize) {
        let batch = move || first..memory_seeds.end.min(first + BATCH);
        trials.push(Trial::test(format!("memory_{:?}", batch()), move || compare_memory(batch())));
    }
    if trials.len() > 3 {
        trials.extend(SETTINGS.map(|(name, variables)| Trial::test(name, move || compare_with(variables))));
    }
    trials
}

fn compare_numeric(seeds: Range<u64>, variables: &[(&str, &str)]) -> Result<(), Failed> {
    interpret_beside(numeric::ON_DEVICE, seeds, variables)
}

fn compare_memory(seeds: Range<u64>) -> Result<(), Failed> {
    let run = |(way, _)| interpret_beside(memory::ON_DEVICE, seeds.clone(), &[("VULCL_VARIANTS", way)]);
    memory::WAYS.into_iter().try_for_each(run)
}

/// Starts a process that runs programs of one kind on the device and in their interpreter.
fn interpret_beside(kind: &str, seeds: Range<u64>, variables: &[(&str, &str)]) -> Result<(), Failed> {
    let mut device = Command::new(env::current_exe()?);
    let device = device.arg(kind).arg(format!("{seeds:?}")).envs(variables.iter().copied());
    let differences = execute::output(device)?;
    if differences.is_empty() { Ok(()) } else { Err(differences.join("\n").into()) }
}

fn compare(seeds: Range<u64>) -> Result<(), Failed> {
    let programs: Vec<_> = seeds.map(Program::new).collect();
    let expected = on_host(&programs).map_err(|why| format!("the host failed: {why}"))?;
    let together = on_device(&programs);
    if together.as_ref() == Ok(&expected) {
        return Ok(());
    }
    let mut report = String::new();
    for (index, (program, line)) in programs.iter().zip(&expected).enumerate() {
        if !together.as_ref().is_ok_and(|lines| lines.get(index) == Some(line))
            && let Some(fault) = fault(program, line)
        {
            report += &format!("{}\n", save(program, line, &fault)?);
        }
    }
    Err(if report.is_empty() { format!("they fail only together: {:?}", together.err()) } else { report }.into())
}

fn compare_with(settings: &[(&str, &str)]) -> Result<(), Failed> {
    let programs: Vec<_> = RERUN_SEEDS.map(Program::new).collect();
    compare_numeric(RERUN_SEEDS, settings)?;
    let agree = on_device_with(&programs, settings)? == on_host(&programs)?;
    if agree { Ok(()) } else { Err(format!("the results of seeds {RERUN_SEEDS:?} differ with {settings:?}").into()) }
}

fn fault(program: &Program, expected: &str) -> Option<String> {
    match on_device(std::slice::from_ref(program)) {
        Ok(lines) => (lines != [expected]).then(|| "its results differ".into()),
        Err(why) => Some(why),
    }
}

fn shrink(program: Program) -> Result<(), Failed> {
    let judge = |program: &Program| -> Result<Option<(String, String)>, String> {
        let line = on_host(std::slice::from_ref(program))?.remove(0);
        Ok(fault(program, &line).map(|fault| (line, fault)))
    };
    let Some((line, original)) = judge(&program)? else { return Ok(()) };
    let with = |nodes: &[tree::Node]| Program { nodes: nodes.into(), ..program };
    // The first line tells a wrong result, a failure and each signal apart.
    let same = |fault: &str| fault.lines().next() == original.lines().next();
    // Each step is saved, so that a long search can be cut short.
    let report = RefCell::new(save(&program, &line, &original)?);
    tree::shrink(program.nodes.clone(), |nodes| match judge(&with(nodes)) {
        Ok(Some((line, fault))) if same(&fault) => {
            report.replace(save(&with(nodes), &line, &fault).unwrap());
            true
        }
        _ => false,
    });
    Err(report.take().into())
}

fn save(program: &Program, expected: &str, fault: &str) -> std::io::Result<String> {
    let folder = support::repo_root().join("target/random");
    let path = folder.join(format!("{}.cl", program.seed));
    fs::create_dir_all(folder)?;
    fs::write(&path, execute::as_test(program, expected))?;
    Ok(format!("seed {}, saved as {}: {}", program.seed, path.display(), fault.trim_end()))
}

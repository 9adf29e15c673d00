//! Differential testing: random well-defined programs must give on the device what they give as C on the host.
//!
//! `VULCL_TEST_SEEDS=FIRST..END` chooses the programs. One that differs is saved as a compiler test, and shrunk first
//! if it is the only one chosen.

mod dice;
mod execute;
mod expression;
mod program;
mod statement;
mod tree;
mod types;

use execute::{on_device, on_device_with, on_host};
use libtest_mimic::{Arguments, Failed, Trial};
use program::Program;
use std::cell::RefCell;
use std::process::ExitCode;
use std::{env, fs};

const QUICK_SEEDS: &str = "0..200";

/// Programs in one build.
const BATCH: u64 = 25;

/// The programs that also run with checks and a time limit, which must change nothing.
const GUARDED_SEEDS: std::ops::Range<u64> = 0..10;

fn main() -> ExitCode {
    if env::args().nth(1).is_some_and(|argument| argument == execute::ON_DEVICE) {
        execute::device_main(env::args().skip(2));
        return ExitCode::SUCCESS;
    }
    let seeds = env::var("VULCL_TEST_SEEDS").unwrap_or(QUICK_SEEDS.into());
    let number = |text: &str| text.parse::<u64>().expect("VULCL_TEST_SEEDS is one seed, or FIRST..END");
    let trials = match seeds.split_once("..").map(|(first, end)| number(first)..number(end)) {
        Some(seeds) => {
            let batch = |first| first..seeds.end.min(first + BATCH);
            let trial = |seeds: std::ops::Range<u64>| Trial::test(format!("seeds_{seeds:?}"), || compare(seeds));
            let guarded = Trial::test("guarded", compare_guarded);
            seeds.clone().step_by(BATCH as usize).map(batch).map(trial).chain([guarded]).collect()
        }
        None => {
            let program = Program::new(number(&seeds));
            vec![Trial::test(format!("seed_{seeds}"), || shrink(program))]
        }
    };
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn compare(seeds: std::ops::Range<u64>) -> Result<(), Failed> {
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

fn compare_guarded() -> Result<(), Failed> {
    let programs: Vec<_> = GUARDED_SEEDS.map(Program::new).collect();
    let guards = [("VULCL_CHECK", "1"), ("VULCL_KERNEL_TIMEOUT_MS", "100000")];
    let agree = on_device_with(&programs, &guards)? == on_host(&programs)?;
    if agree { Ok(()) } else { Err(format!("the results of seeds {GUARDED_SEEDS:?} differ with {guards:?}").into()) }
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

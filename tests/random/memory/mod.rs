//! Random programs that are aimed at the optimiser and at variants: loops over buffers that overlap in some launches,
//! with numbers that change between launches, and barriers across which work-items share global memory.

mod evaluate;
mod generate;
mod syntax;

use crate::dice::Dice;
use generate::Launch;
use std::fs;
use std::ops::Range;
use support::{Buffer, Context, Kernel, QueueExt, cl, create};
use syntax::{BUFFERS, ITEMS, PRELUDE, Program, SLOTS, VARIABLES};

/// The first argument of the device's process.
pub const ON_DEVICE: &str = "--memory";

/// Each of these ways to run takes its share of the seeds, by their remainders modulo 8.
pub const WAYS: [(&str, Range<u64>); 2] = [("1", 0..6), ("eager", 6..8)];

/// The device's process, under one of the [`WAYS`]. It prints a line for each program that differs.
pub fn device_main(seeds: Range<u64>) {
    let way = std::env::var("VULCL_VARIANTS").unwrap();
    let (_, share) = WAYS.into_iter().find(|(name, _)| *name == way).unwrap();
    let programs: Vec<_> = seeds.filter(|seed| share.contains(&(seed % 8))).map(generate::program).collect();
    let context = Context::new();
    // A tuned variant is compiled from its whole program, which had then better be short.
    for together in programs.chunks(if way == "eager" { 1 } else { 25 }) {
        let built = context.build(together.iter().fold(String::from(PRELUDE), |text, (it, _)| text + &it.text()), "-w");
        for (program, launches) in together {
            // This tells which program crashed the process.
            eprintln!("running seed {}", program.seed);
            let Some(difference) = difference(&context, &built.kernel(&program.kernel_name()), program, launches)
            else {
                continue;
            };
            let path = support::repo_root().join(format!("target/random/{}.cl", program.kernel_name()));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, format!("// {difference}\n{PRELUDE}{}", program.text())).unwrap();
            println!("seed {}, saved as {}: {difference}", program.seed, path.display());
        }
    }
}

fn difference(context: &Context, kernel: &Kernel, program: &Program, launches: &[Launch]) -> Option<String> {
    let (queue, dice) = (context.queue(), Dice::new(program.seed));
    let mut expected: Vec<_> = (0..BUFFERS * SLOTS * ITEMS).map(|_| dice.bits() as u32 >> dice.below(32)).collect();
    let (arena, out) = (context.buffer(&expected), context.empty_buffer::<u32>(ITEMS * VARIABLES));
    launches.iter().find_map(|launch @ Launch { starts, numbers, offset }| {
        let [b0, b1, b2, b3] = starts.map(|start| part(&arena, start * ITEMS, SLOTS * ITEMS));
        let [n, m, count, divisor, other] = *numbers;
        let range = support::Range::new(&[ITEMS]).local(&[program.group]).offset(&[*offset]);
        queue.run(kernel, range, &[&b0, &b1, &b2, &b3, &out, &n, &m, &divisor, &[count, other], &(ITEMS as u32)]);
        let variables = evaluate::run(program, launch, &mut expected);
        let mut pairs = [queue.read(&out), queue.read(&arena)].concat().into_iter().zip(variables.iter().chain(&expected)).enumerate();
        let (index, (actual, wanted)) = pairs.find(|(_, (actual, wanted))| actual != *wanted)?;
        Some(format!(
            "with starts {starts:?}, numbers {numbers:?} and offset {offset}, word {index} of the variables and the arena \
             is {actual}, not {wanted}"
        ))
    })
}

fn part(arena: &Buffer<u32>, start: usize, length: usize) -> Buffer<u32> {
    let region = cl::cl_buffer_region { origin: 4 * start, size: 4 * length };
    let kind = cl::CL_BUFFER_CREATE_TYPE_REGION;
    // SAFETY: the buffer is live, the region is read during the call, and the new buffer's reference is ours.
    unsafe {
        Buffer::from_raw(
            create(|code| cl::clCreateSubBuffer(arena.raw(), 0, kind, (&raw const region).cast(), code)).unwrap(),
        )
    }
}

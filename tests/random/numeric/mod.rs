//! Random programs that compute with every scalar type on thousands of work-items, from their ids. They are aimed at
//! the Vulkan driver's optimiser, and an interpreter works out what they must give.

mod evaluate;
mod generate;
mod idioms;
mod number;
mod operations;
mod shrink;
mod syntax;

use evaluate::Machine;
use number::{TYPES, Type};
use std::fs;
use std::ops::Range;
use support::{Argument, Context, Queue, QueueExt, cl};
use syntax::{PRELUDE, Program, TABLE_LENGTH};

/// The first argument of the device's process.
pub const ON_DEVICE: &str = "--numeric";

const OPTIONS: &str = "-w -cl-fp32-correctly-rounded-divide-sqrt";

/// What the device reports. A seed's program depends on it.
pub struct Abilities {
    types: Vec<Type>,
    /// The types without subnormals.
    flushed: Vec<Type>,
    largest_buffer: usize,
}

struct Executor {
    context: Context,
    queue: Queue,
    abilities: Abilities,
}

/// The device's process. It prints a line for each program that differs, and shrinks it first if it is the only one.
pub fn device_main(seeds: Range<u64>) {
    let executor = Executor::new();
    let mut programs: Vec<_> = seeds.map(|seed| generate::program(seed, &executor.abilities)).collect();
    if let [only] = &mut programs[..] {
        let differs = |program: &Program| {
            let built = executor.context.try_build(source(std::slice::from_ref(program)), OPTIONS);
            built.is_ok_and(|built| executor.difference(&built, program).is_some())
        };
        if differs(only) {
            *only = shrink::shrink(only.clone(), differs);
        }
    }
    let built = executor.context.build(source(&programs), OPTIONS);
    for program in &programs {
        // This tells which program crashed the process.
        eprintln!("running seed {}", program.seed);
        let Some(difference) = executor.difference(&built, program) else { continue };
        let folder = support::repo_root().join("target/random");
        let path = folder.join(format!("{}.cl", program.kernel_name()));
        let Program { launch, arguments, .. } = program;
        let text = source(std::slice::from_ref(program));
        fs::create_dir_all(folder).unwrap();
        fs::write(&path, format!("// {OPTIONS}\n// {launch:?}\n// {arguments:?}\n// {difference}\n{text}")).unwrap();
        println!("seed {}, saved as {}: {difference}", program.seed, path.display());
    }
}

fn source(programs: &[Program]) -> String {
    programs.iter().fold(PRELUDE.into(), |text, program| text + &program.text())
}

impl Executor {
    fn new() -> Self {
        let context = Context::new();
        let extensions = context.device().info_string(cl::CL_DEVICE_EXTENSIONS);
        let largest_buffer = context.device().info::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE) as usize;
        let mut abilities = Abilities {
            types: TYPES.into_iter().filter(|it| !it.is_real()).collect(),
            flushed: Vec::new(),
            largest_buffer,
        };
        for (ty, extension, query) in [
            (Type::Real(16), "cl_khr_fp16", cl::CL_DEVICE_HALF_FP_CONFIG),
            (Type::Real(32), "", cl::CL_DEVICE_SINGLE_FP_CONFIG),
            (Type::Real(64), "cl_khr_fp64", cl::CL_DEVICE_DOUBLE_FP_CONFIG),
        ] {
            if extensions.contains(extension) {
                // Twice, since each width has two integer types.
                abilities.types.extend([ty; 2]);
                let keeps_subnormals = context.device().info::<u64>(query) & cl::CL_FP_DENORM != 0;
                abilities.flushed.extend((!keeps_subnormals).then_some(ty));
            }
        }
        Self { queue: context.queue(), context, abilities }
    }

    /// Describes the first result that isn't the interpreter's. A program that is undefined has none.
    fn difference(&self, built: &support::Program, program: &Program) -> Option<String> {
        let mut machine = Machine::new(program, &self.abilities.flushed);
        machine.run(&program.body)?;
        let out = match self.run(built, program) {
            Ok(out) => out,
            Err(code) => return Some(format!("its launch failed with {code}")),
        };
        let mut variables = program.variables.iter().enumerate().filter(|&(variable, _)| program.is_stored(variable));
        variables.find_map(|(variable, &ty)| {
            let stored = &out[8 * variable * program.launch.items()..];
            let actual = |item: usize| {
                let mut bytes = [0; 8];
                bytes[..ty.bytes()].copy_from_slice(&stored[item * ty.bytes()..][..ty.bytes()]);
                ty.decode(u64::from_le_bytes(bytes))
            };
            let results = machine.items.iter().zip(&machine.variables[variable]);
            let mut wrong = results.filter(|&(&item, expected)| !expected.admits(actual(item)));
            let (&item, expected) = wrong.next()?;
            let (actual, others) = (actual(item), wrong.count());
            Some(format!("{ty} v{variable} of work-item {item} is {actual:?}, not {expected:?}; {others} more differ"))
        })
    }

    fn run(&self, built: &support::Program, program: &Program) -> Result<Vec<u8>, cl::cl_int> {
        let bytes = |ty: Type, value| ty.encode(value).to_le_bytes()[..ty.bytes()].to_vec();
        let mut table = Vec::new();
        for (ty, values) in TYPES.into_iter().zip(program.table.chunks(TABLE_LENGTH)) {
            table.extend(values.iter().flat_map(|&value| bytes(ty, value)));
            table.resize(table.len().next_multiple_of(8 * TABLE_LENGTH), 0);
        }
        let launch = &program.launch;
        let out = self.context.buffer(&vec![0xcd_u8; 8 * program.variables.len() * launch.items()]);
        let table = self.context.buffer(&table);
        let values: Vec<_> = program.arguments.iter().map(|&(ty, value)| support::Value(bytes(ty, value))).collect();
        let mut arguments: Vec<&dyn Argument> = vec![&out, &table];
        arguments.extend(values.iter().map(|value| value as &dyn Argument));
        let mut range = support::Range::new(&launch.global).offset(&launch.offset);
        if let Some(group) = &launch.group {
            range = range.local(group);
        }
        match self.queue.try_launch(built.kernel(&program.kernel_name()).set_args(&arguments), range, &[])?.try_wait() {
            cl::CL_SUCCESS => Ok(self.queue.read(&out)),
            code => Err(code),
        }
    }
}

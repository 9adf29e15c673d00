//! The vulcl compiler: OpenCL C, or OpenCL's SPIR-V, to Vulkan SPIR-V.
//!
//! `front` gives LLVM IR, `passes` transforms it, and `emit` lowers it. Those three don't know of each other. They
//! share `analysis`, which finds facts about the IR, and `llvm`, the safe wrapper. Nothing here is meant to run in an
//! application's process.

mod analysis;
mod emit;
mod error;
mod front;
mod llvm;
mod passes;
mod phases;
mod variants;

pub use error::out_of_memory;

use error::fail;
use front::clang::{LineTables, Source, toolchain};
use front::{il, link, read_translation, record_options};
use llvm::{Context, Module};
use phases::Phases;
use variants::Lowering;
use vulcl_interface::options::{Options, Stage};
use vulcl_interface::{Failure, Job, Log, Object, Output, Reply, Request, Tool};

/// What [`Job::PrintIr`] calls the front end.
const FRONT_END: &str = "front";

/// The steps after which [`Job::PrintIr`] can print, in order: the front end, and then each pass.
pub fn steps() -> impl Iterator<Item = &'static str> {
    [FRONT_END].into_iter().chain(passes::names())
}

pub fn compile(request: &Request) -> Reply {
    let (mut log, mut tools, mut ir) = (Log::default(), Vec::from_iter(toolchain::llvm()), String::new());
    let (job, printed) = match &request.job {
        Job::PrintIr { job, after } => (&**job, &after[..]),
        job => (job, &[][..]),
    };
    let observe = |step: &str, variant: Option<&str>, module: &Module| {
        if printed.iter().any(|name| name == step) {
            let variant = variant.map_or(String::new(), |kind| format!(", for the {kind} variant"));
            ir += &format!("; The IR after {step}{variant}\n{module}\n");
        }
    };
    let outcome = run(request, job, &mut log, &mut tools, observe);
    Reply { log, outcome, tools, ir }
}

fn run(
    request: &Request,
    job: &Job,
    log: &mut Log,
    tools: &mut Vec<Tool>,
    mut observe: impl FnMut(&str, Option<&str>, &Module),
) -> Result<Output, Failure> {
    let stage = match job {
        Job::Compile { .. } | Job::CompileIl(_) => Stage::Compile,
        Job::Link { .. } => Stage::Link,
        _ => Stage::Build,
    };
    let options = Options::parse(&request.options, stage).map_err(|why| fail(log, why, Failure::InvalidOptions))?;
    for option in &options.ignored {
        *log += &format!("note: option {option:?} only tunes another compiler, and is ignored\n");
    }
    let (context, mut phases) = (Context::new(request.target.address_bytes()), Phases::start());
    let (mut dependencies, mut repeatable, mut source) = (Vec::new(), true, None);
    let mut module = match job {
        Job::PrintIr { .. } => return Err(fail(log, "a job that prints IR can't hold another", Failure::Program)),
        Job::Link { objects } => link(&context, objects, &request.target, log)?,
        Job::Variant { object, .. } => link(&context, std::slice::from_ref(object), &request.target, log)?,
        Job::BuildIl(_) | Job::CompileIl(_) if request.target.language.is_none() => {
            return Err(fail(log, "the device takes no SPIR-V", Failure::Program));
        }
        Job::BuildIl(program) | Job::CompileIl(program) => il::translate(&context, program, &options)
            .inspect(|module| record_options(module, &options))
            .map_err(|why| fail(log, why.message, Failure::Program))?,
        Job::Build { source: file } | Job::Compile { source: file, .. } => {
            let headers = if let Job::Compile { headers, .. } = job { &headers[..] } else { &[] };
            let source = source.insert(Source { request, options: &options, file, headers });
            let guards = request.target.guards;
            let line_tables =
                if guards.reports_lines() || guards.keeps_lines { LineTables::With } else { LineTables::Without };
            let translation = source.translate(line_tables, log)?;
            (dependencies, repeatable) = (translation.dependencies, translation.repeatable);
            tools.extend(translation.tools);
            read_translation(&context, &translation.bitcode, &options)
                .map_err(|why| fail(log, why, Failure::Program))?
        }
    };
    let (object, only) = match job {
        Job::Variant { kernel, assumptions, left_out, .. } => {
            variants::leave_out(&mut module, left_out).map_err(|why| fail(log, why.message, Failure::Program))?;
            (Object(Vec::new()), Some((&**kernel, assumptions)))
        }
        _ => (Object(module.to_bitcode()), None),
    };
    // Later variants start from the object. Passes depend on the order of a value's uses, which writing it changes.
    let reread = || context.parse(&object.0).map_err(|why| fail(log, why, Failure::Program));
    let mut module = only.is_none().then(reread).transpose()?.unwrap_or(module);
    phases.end(if stage == Stage::Link { "linking" } else { "front end" });
    // An object that was saved with line tables must give the same plain build as any other.
    if !request.target.guards.reports_lines() {
        module.strip_line_tables();
    }
    observe(FRONT_END, None, &module);
    let wants_executable = stage != Stage::Compile && !options.creates_library();
    let mut lowering = Lowering {
        target: &request.target,
        phases: &mut phases,
        observe: &mut observe,
        notes: String::new(),
        legends: Default::default(),
    };
    let executable = wants_executable.then(|| lowering.executable(module, only)).transpose().map_err(|error| {
        *log += &source.and_then(|source| locate(&source)).unwrap_or_else(|| error.to_log());
        Failure::Program
    })?;
    if !options.has("-w") {
        *log += &lowering.notes;
    }
    Ok(Output { object, executable, dependencies, repeatable, phases: phases.ended })
}

/// Fails again, with line tables. A build that succeeds doesn't pay for them.
fn locate(source: &Source) -> Option<Log> {
    let (target, translation) = (&source.request.target, source.translate(LineTables::With, &mut Log::default()).ok()?);
    let context = Context::new(target.address_bytes());
    let module = read_translation(&context, &translation.bitcode, source.options).ok()?;
    let mut lowering = Lowering {
        target,
        phases: &mut Phases::start(),
        observe: &mut |_, _, _| {},
        notes: String::new(),
        legends: Default::default(),
    };
    lowering.executable(module, None).err().map(|error| error.to_log())
}

//! The vulcl compiler: OpenCL C, or OpenCL's SPIR-V, to Vulkan SPIR-V.
//!
//! `frontend` or `il` gives LLVM IR, `library` links built-ins into it, `calls` and `optimize` leave one function a
//! kernel, `guard` adds what the settings ask for, `structure` nests its control flow, and `emit` lowers it. Nothing here is meant to
//! run in an application's process.

mod calls;
mod check;
mod constructors;
mod data;
mod doubles;
mod emit;
mod error;
mod front;
mod generic;
mod guard;
mod library;
mod llvm;
mod optimize;
mod overlap;
mod phases;
mod signature;
mod structure;
mod symbol;
mod unspecified;

use front::clang::{LineTables, Source, toolchain};
use front::il;
use llvm::{Context, Linkage, Module};
use phases::Phases;
use vulcl_interface::options::{Options, Stage};
use vulcl_interface::{DataSegment, Executable, Failure, Job, Log, Object, Output, Reply, Request, Target, Tool};

pub fn compile(request: &Request) -> Reply {
    let (mut log, mut tools) = (Log::default(), Vec::from_iter(toolchain::llvm()));
    let outcome = run(request, &mut log, &mut tools);
    Reply { log, outcome, tools }
}

/// The log's line for a build that passed [`Request::memory_limit`].
pub fn out_of_memory(limit: u64) -> String {
    format!("error: the build needs more than its limit of {} MiB of memory (VULCL_BUILD_MEMORY_MB)\n", limit >> 20)
}

fn run(request: &Request, log: &mut Log, tools: &mut Vec<Tool>) -> Result<Output, Failure> {
    let stage = match request.job {
        Job::Build { .. } | Job::BuildIl(_) => Stage::Build,
        Job::Compile { .. } | Job::CompileIl(_) => Stage::Compile,
        Job::Link { .. } => Stage::Link,
    };
    let options = Options::parse(&request.options, stage).map_err(|why| fail(log, why, Failure::InvalidOptions))?;
    let (context, mut phases) = (Context::new(request.target.address_bytes()), Phases::start());
    let (mut dependencies, mut repeatable, mut source) = (Vec::new(), true, None);
    let mut module = match &request.job {
        Job::Link { objects } => link(&context, objects, &request.target, log)?,
        Job::BuildIl(_) | Job::CompileIl(_) if request.target.language.is_none() => {
            return Err(fail(log, "the device takes no SPIR-V", Failure::Program));
        }
        Job::BuildIl(program) | Job::CompileIl(program) => il::translate(&context, program, &options)
            .inspect(|module| record_options(module, &options))
            .map_err(|why| fail(log, why.message, Failure::Program))?,
        Job::Build { source: file } | Job::Compile { source: file, .. } => {
            let headers = if let Job::Compile { headers, .. } = &request.job { &headers[..] } else { &[] };
            let source = source.insert(Source { request, options: &options, file, headers });
            let line_tables = if request.target.guards.checks { LineTables::With } else { LineTables::Without };
            let translation = source.translate(line_tables, log)?;
            (dependencies, repeatable) = (translation.dependencies, translation.repeatable);
            tools.extend(translation.tools);
            read_translation(&context, &translation.bitcode, &options)
                .map_err(|why| fail(log, why, Failure::Program))?
        }
    };
    let object = Object(module.to_bitcode());
    phases.end(if stage == Stage::Link { "linking" } else { "front end" });
    // An object that was saved under checks has line tables, which mustn't change a plain build.
    if !request.target.guards.checks {
        module.strip_line_tables();
    }
    let wants_executable = stage != Stage::Compile && !options.creates_library();
    let mut notes = String::new();
    let executable = wants_executable
        .then(|| lower(module, &request.target, &mut phases, &mut notes))
        .transpose()
        .map_err(|error| {
            *log += &source.and_then(|source| locate(&source)).unwrap_or_else(|| error.to_log());
            Failure::Program
        })?;
    if !options.has("-w") {
        *log += &notes;
    }
    Ok(Output { object, executable, dependencies, repeatable, phases: phases.ended })
}

fn fail(log: &mut Log, why: impl std::fmt::Display, failure: Failure) -> Failure {
    *log += &format!("error: {why}\n");
    failure
}

fn record_options(module: &Module, options: &Options) {
    if options.has("-cl-fp32-correctly-rounded-divide-sqrt") {
        module.set_mark(library::CORRECT_ROUNDING);
    }
}

fn read_translation<'c>(context: &'c Context, bitcode: &[u8], options: &Options) -> Result<Module<'c>, String> {
    let module = context.parse(bitcode).map_err(|why| format!("clang's output can't be read: {why}"))?;
    record_options(&module, options);
    // Objects that share a header each hold its inline functions.
    let exported = module.functions().filter(|it| !it.is_declaration() && it.linkage() == Linkage::LLVMExternalLinkage);
    exported.filter(|it| it.has_attribute("inlinehint")).for_each(|it| it.set_linkage(Linkage::LLVMWeakODRLinkage));
    Ok(module)
}

fn link<'c>(context: &'c Context, objects: &[Object], target: &Target, log: &mut Log) -> Result<Module<'c>, Failure> {
    let mut linked: Option<Module> = None;
    for Object(bitcode) in objects {
        let module = context.parse(bitcode).and_then(|module| module.verify().map(|()| module));
        let module =
            module.map_err(|why| fail(log, format!("an object can't be read: {why}"), Failure::InvalidObject))?;
        let [own, wanted] = [module.layout().address_bytes(), target.address_bytes()].map(|bytes| 8 * bytes);
        if own != wanted {
            let why = format!("the binary is for {own}-bit addresses, and the device has {wanted}: build from source");
            return Err(fail(log, why, Failure::InvalidObject));
        }
        match &mut linked {
            Some(linked) => linked.link(module).map_err(|why| fail(log, why, Failure::Program))?,
            None => linked = Some(module),
        }
    }
    linked.ok_or_else(|| fail(log, "there is nothing to link", Failure::InvalidObject))
}

fn lower(mut module: Module, target: &Target, phases: &mut Phases, notes: &mut String) -> error::Result<Executable> {
    let variable_bytes = data::variable_bytes(&module);
    optimize::keep_only_kernels(&mut module)?;
    check::no_recursion(&module)?;
    doubles::narrow(&module, target);
    library::link(&mut module, target)?;
    unspecified::define(&module);
    phases.end("built-ins");
    let mut legends = guard::prepare(&mut module, target.guards)?;
    calls::inline(&mut module, optimize::SIMPLIFY, target)?;
    generic::resolve(&mut module)?;
    constructors::evaluate(&mut module)?;
    if target.software_float64 {
        doubles::do_in_software(&mut module, target, notes)?;
    } else if target.flushes_doubles() {
        doubles::keep_subnormals(&mut module, target)?;
    }
    calls::gather(&mut module)?;
    optimize::simplify(&mut module)?;
    calls::connect(&mut module, target)?;
    phases.end("optimisation");
    check::all_defined(&module)?;
    guard::add(&mut module, target, &mut legends)?;
    if target.guards == Default::default() {
        overlap::loads(&mut module)?;
    }
    let data = data::Data::lay_out(&module)?;
    let emit = |kernel| emit::kernel(kernel, module.layout(), &data, target, legends.take(&kernel.name()));
    let kernels = module.kernels().map(emit).collect::<Result<_, _>>()?;
    phases.end("SPIR-V");
    Ok(Executable { kernels, data: DataSegment { variable_bytes, ..data.segment } })
}

/// Fails again, with line tables. A build that succeeds doesn't pay for them.
fn locate(source: &Source) -> Option<Log> {
    let translation = source.translate(LineTables::With, &mut Log::default()).ok()?;
    let context = Context::new(source.request.target.address_bytes());
    let module = read_translation(&context, &translation.bitcode, source.options).ok()?;
    lower(module, &source.request.target, &mut Phases::start(), &mut String::new()).err().map(|error| error.to_log())
}

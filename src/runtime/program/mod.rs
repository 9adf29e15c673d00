//! Programs: what each device has of one, and the builds that change it.
//!
//! A build runs on the caller's thread with no lock held, so queries answer meanwhile. Its devices are marked in
//! progress, which keeps other builds off them, and a program that has kernel objects is never built again.
//!
//! A program from binaries is also built by its first use. Its builds and the calls that need its executables
//! therefore take turns, so that each gives the result that it would give alone.

pub mod binary;
pub mod cache;
mod code;
mod compilation;
pub mod compiler;
mod costs;
mod counting;
mod history;
pub mod kernel;
mod pipelines;
mod sampling;
pub mod tuning;

pub use code::{Code, Tuned, shader};
pub use compilation::Missing;
pub use costs::Costs;
pub use history::Sighting;
pub use pipelines::Slot;

use super::{Context, Device};
use crate::error::{Error, Result, bail, ensure, error};
use crate::handle::Handle;
use binary::{Binary, Kind};
use bstr::ByteSlice;
use code::Module;
use opencl_sys::*;
use parking_lot::{Mutex, MutexGuard};
use std::ffi::{OsStr, OsString};
use std::sync::Arc;
use vulcl_interface::options::{Options, Stage};
use vulcl_interface::{Failure, File, Job, Log, il};

/// What diagnostics call a program's source.
const SOURCE_NAME: &str = "program.cl";

pub struct Program {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    origin: Origin,
    state: Mutex<State>,
}

enum Origin {
    /// The application's strings.
    Source(Vec<Vec<u8>>),
    /// The application's bytes, and what they hold.
    Il(Vec<u8>, Mutex<il::Program>),
    /// The lock is held through each build, and is taken before the state's.
    Binaries(Mutex<()>),
    Link,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    kernels: usize,
}

impl State {
    fn modules(&self) -> impl Iterator<Item = &Arc<Module>> {
        self.builds.iter().filter_map(|build| build.module.as_ref())
    }
}

#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: OsString,
    pub log: Log,
    pub binary: Option<Arc<Binary>>,
    /// Present after an executable was built.
    pub module: Option<Arc<Module>>,
}

impl Build {
    fn new(status: cl_build_status, options: &OsStr, binary: Option<Arc<Binary>>) -> Self {
        Self { status, options: options.into(), log: Log::default(), binary, module: None }
    }
}

/// A kernel's hold on its program, which can't be built again while one exists.
pub struct Attachment(pub Arc<Program>);

impl Drop for Attachment {
    fn drop(&mut self) {
        self.0.state.lock().kernels -= 1;
    }
}

impl Program {
    pub fn from_source(context: Arc<Context>, strings: Vec<Vec<u8>>) -> Arc<Self> {
        let devices = context.devices.iter().map(|device| (device.clone(), None)).collect();
        Self::new(context, Origin::Source(strings), devices)
    }

    pub fn from_il(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let devices: Vec<_> = context.devices.iter().map(|device| (device.clone(), None)).collect();
        let is_taken = context.devices.iter().any(|device| device.target.language.is_some());
        ensure!(is_taken, CL_INVALID_OPERATION, "no device of the context takes SPIR-V");
        crate::sys::headroom::ensure_for_copies(bytes.len(), 4)?;
        let program = il::Program::read(bytes).map_err(|why| error!(CL_INVALID_VALUE, "{why}"))?;
        Ok(Self::new(context, Origin::Il(bytes.to_vec(), Mutex::new(program)), devices))
    }

    pub fn from_binaries(context: Arc<Context>, binaries: Vec<(Arc<Device>, Binary)>) -> Arc<Self> {
        let devices = binaries.into_iter().map(|(device, binary)| (device, Some(binary))).collect();
        Self::new(context, Origin::Binaries(Mutex::default()), devices)
    }

    fn new(context: Arc<Context>, origin: Origin, devices: Vec<(Arc<Device>, Option<Binary>)>) -> Arc<Self> {
        let (devices, builds) = devices
            .into_iter()
            .map(|(device, binary)| (device, Build::new(CL_BUILD_NONE, "".as_ref(), binary.map(Arc::new))))
            .unzip();
        let state = Mutex::new(State { builds, kernels: 0 });
        Arc::new(Self { handle: Handle::default(), context, devices, origin, state })
    }

    /// The source as the application gave it; empty where there is none.
    pub fn source(&self) -> Vec<u8> {
        if let Origin::Source(strings) = &self.origin { strings.concat() } else { Vec::new() }
    }

    /// The SPIR-V as the application gave it; empty where there is none.
    pub fn il(&self) -> &[u8] {
        if let Origin::Il(bytes, _) = &self.origin { bytes } else { &[] }
    }

    /// Sets a specialisation constant for the builds to come.
    pub fn specialise(&self, id: u32, value: &[u8]) -> Result<()> {
        let is_taken = self.devices.iter().any(|device| device.target.language.is_some());
        ensure!(is_taken, CL_INVALID_OPERATION, "no device of the program takes SPIR-V");
        let Origin::Il(_, program) = &self.origin else { bail!(CL_INVALID_PROGRAM, "the program isn't SPIR-V") };
        let mut program = program.lock();
        let size = program
            .constant_size(id)
            .ok_or_else(|| error!(CL_INVALID_SPEC_ID, "the program has no specialisation constant {id}"))?;
        ensure!(value.len() == size, CL_INVALID_VALUE, "constant {id} takes {size} bytes, not {}", value.len());
        program.constants.insert(id, value.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)));
        Ok(())
    }

    /// The source for the compiler.
    pub fn file(&self, name: impl Into<OsString>) -> Result<File> {
        let Origin::Source(strings) = &self.origin else { bail!(CL_INVALID_OPERATION, "the program has no source") };
        // The job, its request and its key each have a copy.
        crate::sys::headroom::ensure_for_copies(strings.iter().map(Vec::len).sum(), 6)?;
        Ok(File::joining(name, strings))
    }

    /// What each device has now.
    pub fn builds(&self) -> Vec<Build> {
        self.state.lock().builds.clone()
    }

    pub fn build_for(&self, device: &Arc<Device>) -> Result<Build> {
        Ok(self.state.lock().builds[self.index_of(device)?].clone())
    }

    /// The executables that kernels are made from, of which there is at least one.
    pub fn attach(self: &Arc<Self>) -> Result<(Attachment, Vec<Arc<Module>>)> {
        let mut state = self.with_executable()?;
        state.kernels += 1;
        Ok((Attachment(self.clone()), state.modules().cloned().collect()))
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let state = self.with_executable()?;
        Ok(state.modules().take(1).flat_map(|module| module.kernel_names()).map(Into::into).collect())
    }

    /// The state, once it is known to hold an executable.
    fn with_executable(&self) -> Result<MutexGuard<'_, State>> {
        let turn = if let Origin::Binaries(turn) = &self.origin { Some(turn.lock()) } else { None };
        if turn.is_some() {
            self.build_unasked()?;
        }
        let state = self.state.lock();
        let is_built = state.modules().next().is_some();
        ensure!(is_built, CL_INVALID_PROGRAM_EXECUTABLE, "no executable was built from the program");
        Ok(state)
    }

    /// The specification wants binaries built before their first use, but some drivers don't insist, and programs
    /// written for them skip the build. The caller holds the lock of [`Origin::Binaries`].
    fn build_unasked(&self) -> Result<()> {
        let unbuilt_executable = |build: &Build| {
            build.binary.clone().filter(|it| build.status == CL_BUILD_NONE && it.kind == Kind::Executable)
        };
        let binaries: Option<Vec<_>> = self.state.lock().builds.iter().map(unbuilt_executable).collect();
        let Some(binaries) = binaries else { return Ok(()) };
        let _span =
            tracing::info_span!(target: "vulcl::build", "build", stage = ?Stage::Build, options = ?"").entered();
        let mut builds = Vec::new();
        for (device, binary) in self.devices.iter().zip(binaries) {
            match self.conclude(Stage::Build, device, "".as_ref(), rebuild(&binary, device)) {
                // A shortage may pass, so the next use retries. Any other failure leaves no module, and its log.
                (_, Err(why)) if ![CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BINARY].contains(&why.code) => return Err(why),
                // The application may have asked for the binary's size already, so the binary stays as it is.
                (build, _) => builds.push(Build { binary: Some(binary), ..build }),
            }
        }
        self.state.lock().builds = builds;
        Ok(())
    }

    /// The outer error says that the build couldn't begin, and the inner that it failed.
    /// [`Self::compile`] and [`Self::link`] do the same.
    pub fn build(&self, devices: &[Arc<Device>], options: &OsStr) -> Result<Result<()>> {
        let job = match &self.origin {
            Origin::Source(_) => Job::Build { source: self.file(SOURCE_NAME)? },
            Origin::Il(_, program) => Job::BuildIl(program.lock().clone()),
            Origin::Binaries(turn) => {
                let _turn = turn.lock();
                return self.run(Stage::Build, devices, options, |device, binary| {
                    rebuild(binary.expect("each device was given a binary"), device)
                });
            }
            Origin::Link => bail!(CL_INVALID_OPERATION, "a linked program can't be built again"),
        };
        self.run(Stage::Build, devices, options, |device, _| translate(job.clone(), options, device))
    }

    pub fn compile(&self, devices: &[Arc<Device>], options: &OsStr, headers: &[File]) -> Result<Result<()>> {
        let job = match &self.origin {
            Origin::Il(_, program) => Job::CompileIl(program.lock().clone()),
            _ => Job::Compile { source: self.file(SOURCE_NAME)?, headers: headers.to_vec() },
        };
        self.run(Stage::Compile, devices, options, |device, _| translate(job.clone(), options, device))
    }

    pub fn link(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        options: &OsStr,
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result<()>)> {
        Options::parse(options, Stage::Link).map_err(|why| error!(CL_INVALID_LINKER_OPTIONS, "{why}"))?;
        let mut jobs = Vec::new();
        for device in &devices {
            let objects: Vec<_> = (inputs.iter().filter_map(|input| input.build_for(device).ok()?.binary))
                .filter(|binary| binary.kind != Kind::Executable)
                .map(|binary| binary.object.clone())
                .collect();
            if !objects.is_empty() {
                let has_all = objects.len() == inputs.len();
                ensure!(has_all, CL_INVALID_OPERATION, "only some inputs are compiled for {device}");
                jobs.push((device.clone(), Job::Link { objects }));
            }
        }
        ensure!(!jobs.is_empty(), CL_INVALID_OPERATION, "no input is a compiled object or a library");
        let program = Self::new(context, Origin::Link, devices.into_iter().map(|device| (device, None)).collect());
        let outcomes = jobs.into_iter().map(|(device, job)| {
            program.run(Stage::Link, &[device], options, |device, _| translate(job.clone(), options, device))?
        });
        let outcome = outcomes.fold(Ok(()), Result::and);
        Ok((program, outcome))
    }

    fn index_of(&self, device: &Arc<Device>) -> Result<usize> {
        let index = self.devices.iter().position(|known| Arc::ptr_eq(known, device));
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "{device} isn't one of the program's devices"))
    }

    /// Runs a stage for each device. `make` is given the device's binary if the program was created from one.
    fn run(
        &self,
        stage: Stage,
        devices: &[Arc<Device>],
        options: &OsStr,
        make: impl Fn(&Device, Option<&Arc<Binary>>) -> Translation,
    ) -> Result<Result<()>> {
        let _span = tracing::info_span!(target: "vulcl::build", "build", ?stage, ?options).entered();
        let mut outcome = Ok(());
        for (index, former) in self.begin(devices, options)? {
            let device = &self.devices[index];
            let translation = match Options::parse(options, stage) {
                Ok(_) => make(device, former.as_ref()),
                Err(why) => (format!("error: {why}\n").into(), Err(Failure::InvalidOptions)),
            };
            let (build, loaded) = self.conclude(stage, device, options, translation);
            outcome = outcome.and(loaded);
            self.state.lock().builds[index] = Build { binary: build.binary.or(former), ..build };
        }
        Ok(outcome)
    }

    /// Loads what the compiler made onto the device. Gives the finished build, and what its call returns.
    fn conclude(&self, stage: Stage, device: &Arc<Device>, options: &OsStr, made: Translation) -> (Build, Result<()>) {
        let (log, binary) = made;
        let mut build = Build { log, ..Build::new(CL_BUILD_ERROR, options, None) };
        let outcome = binary.map_err(|failure| error_of(failure, stage, &build.log)).and_then(|binary| {
            build.module = (self.context.engine(device))
                .and_then(|engine| Module::load(device, &engine.gpu, &binary))
                .inspect_err(|why| build.log += &format!("error: {why}\n"))?;
            (build.status, build.binary) = (CL_BUILD_SUCCESS, Some(binary));
            Ok(())
        });
        (build, outcome)
    }

    /// Marks the devices' builds as in progress. Gives each one's index, with the binary that it is built from.
    fn begin(&self, devices: &[Arc<Device>], options: &OsStr) -> Result<Vec<(usize, Option<Arc<Binary>>)>> {
        let indices: Vec<_> = devices.iter().map(|device| self.index_of(device)).collect::<Result<_>>()?;
        let mut state = self.state.lock();
        ensure!(state.kernels == 0, CL_INVALID_OPERATION, "the program still has {} kernel objects", state.kernels);
        let busy = indices.iter().any(|index| state.builds[*index].status == CL_BUILD_IN_PROGRESS);
        ensure!(!busy, CL_INVALID_OPERATION, "another build of the program is in progress");
        let begin = |index: usize| {
            let binary = state.builds[index].binary.take().filter(|_| matches!(self.origin, Origin::Binaries(_)));
            state.builds[index] = Build::new(CL_BUILD_IN_PROGRESS, options, binary.clone());
            (index, binary)
        };
        Ok(indices.into_iter().map(begin).collect())
    }
}

/// A build log, and what the build made.
type Translation = (Log, std::result::Result<Arc<Binary>, Failure>);

fn error_of(failure: Failure, stage: Stage, log: &[u8]) -> Error {
    let code = match (failure, stage) {
        (Failure::Shortage, _) => CL_OUT_OF_HOST_MEMORY,
        (Failure::InvalidOptions, Stage::Build) => CL_INVALID_BUILD_OPTIONS,
        (Failure::InvalidOptions, Stage::Compile) => CL_INVALID_COMPILER_OPTIONS,
        (Failure::InvalidOptions, Stage::Link) => CL_INVALID_LINKER_OPTIONS,
        (Failure::InvalidObject, Stage::Build) => CL_INVALID_BINARY,
        (_, Stage::Build) => CL_BUILD_PROGRAM_FAILURE,
        (_, Stage::Compile) => CL_COMPILE_PROGRAM_FAILURE,
        (_, Stage::Link) => CL_LINK_PROGRAM_FAILURE,
    };
    Error { code, message: log.lines().find(|line| line.contains_str("error")).unwrap_or(log).to_str_lossy().into() }
}

fn translate(job: Job, options: &OsStr, device: &Device) -> Translation {
    let unlinked = if matches!(job, Job::Compile { .. } | Job::CompileIl(_)) { Kind::Object } else { Kind::Library };
    let (reply, stamp) = compiler::run(job, options, &device.target);
    let binary = reply.outcome.map(|output| {
        let kind = if output.executable.is_some() { Kind::Executable } else { unlinked };
        Arc::new(Binary { kind, object: output.object, shortcut: output.executable.map(|it| (stamp, Arc::new(it))) })
    });
    (reply.log, binary)
}

/// A binary's object records the options that it was compiled with, so the build's own don't count.
fn rebuild(binary: &Arc<Binary>, device: &Device) -> Translation {
    match binary.shortcut {
        Some(_) => (Log::default(), Ok(binary.clone())),
        None => translate(Job::Link { objects: vec![binary.object.clone()] }, "".as_ref(), device),
    }
}

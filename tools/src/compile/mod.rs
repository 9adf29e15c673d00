//! `vulcl compile`: the driver's compiler, run on one file for a generic device, a real one, a profile or an
//! Intel GPU on the stub.

mod stats;
mod variant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rspirv::binary::Disassemble;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use vulcl_client::intel;
use vulcl_interface::{Emulated, File, FloatTraits, Job, Kernel, Language, Output, Subgroups, Target, Tuning, il};

/// Compile OpenCL C or OpenCL's SPIR-V to Vulkan SPIR-V
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Compile {
    /// The OpenCL C source, or SPIR-V if its name ends in .spv
    #[arg(required_unless_present = "list_passes")]
    file: Option<PathBuf>,
    /// Build options, as for clBuildProgram
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    options: OsString,
    /// Take this kernel alone
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// Write each kernel's module to FOLDER/KERNEL.spv, and with --stats its listings beside it
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Print each kernel's module as text
    #[arg(short = 'S', long)]
    disassemble: bool,
    /// Print the LLVM IR after these passes, or after `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',', conflicts_with_all = ["kernel", "disassemble"])]
    print_after: Vec<String>,
    /// List the compiler's passes, in order
    #[arg(long, exclusive = true)]
    list_passes: bool,
    /// Compile for `device`, the first that `vulcl info` lists; for it under a profile such as intel-gen12; or for
    /// one of the Intel GPUs ivb, hsw, bdw, skl, tgl, mtl and lnl, which needs only Mesa's driver
    #[arg(long = "for", value_name = "TARGET", value_parser = Destination::parse, conflicts_with = "without")]
    destination: Option<Destination>,
    /// Compile for a generic device that lacks these
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    without: Vec<Feature>,
    /// Compile for a generic device that does better with descriptors than with addresses, as Intel's do
    #[arg(long, conflicts_with = "destination")]
    descriptors: bool,
    /// Show the `usual` variant of each kernel, the `general` one, or one for numbers such as n=2048,radius=2
    #[arg(long, value_name = "NAME", default_value = "usual", value_parser = variant::Choice::parse)]
    variant: variant::Choice,
    /// Compile the checks of `vulcl run --check` in
    #[arg(long)]
    check: bool,
    /// Share functions in a kernel that inlining would grow by more instructions than this [default: 20000]
    #[arg(long, value_name = "INSTRUCTIONS")]
    inline_budget: Option<u32>,
    #[command(flatten)]
    stats: stats::Stats,
}

const AFTER_HELP: &str = "\
Diagnostics go to stderr. Without --output, --disassemble, --stats or --print-after, the kernels are listed.
Without --for, the code is for a generic device, and no Vulkan driver is needed.

Examples:
  vulcl compile gemm.cl --options '-DTILE=16 -cl-mad-enable'
  vulcl compile gemm.cl --kernel sgemm --disassemble
  vulcl compile gemm.cl --without fp64 --output spirv/
  vulcl compile gemm.cl --for intel-gen9 --disassemble
  vulcl compile gemm.cl --for tgl --stats --group 16,16
  vulcl compile gemm.cl --variant n=2048 --disassemble
  vulcl compile gemm.cl --print-after inline,simplify";

/// What `--for` names.
#[derive(Clone)]
enum Destination {
    Device,
    Profile(String),
    Stub(String),
}

impl Destination {
    fn parse(name: &str) -> Result<Self, String> {
        if name == "device" {
            return Ok(Self::Device);
        }
        if intel::GPUS.contains(&name) {
            return Ok(Self::Stub(name.into()));
        }
        vulcl::check_profile(name).map_err(|why| format!("{why}, {}, or device", intel::GPUS.join(", ")))?;
        Ok(Self::Profile(name.into()))
    }

    /// This sets variables of the driver's, so it must come before any other call into the driver.
    fn target(&self) -> Result<Target> {
        match self {
            Self::Device => {}
            // SAFETY: no driver is loaded yet, so there is one thread.
            Self::Profile(name) => unsafe { std::env::set_var("VULCL_DEVICE_PROFILE", name) },
            Self::Stub(gpu) => move_to_stub(gpu)?,
        }
        crate::select_driver()?;
        vulcl::device_target().map_err(|advice| anyhow!("--for needs a Vulkan device: {advice}"))
    }
}

/// A library can be preloaded only as a program starts, so this starts the command again, unless it is on that GPU.
fn move_to_stub(gpu: &str) -> Result<()> {
    let choices = ["VULCL_DEVICE", "VULCL_DEVICE_PROFILE"];
    if intel::current().as_deref() == Some(gpu) && choices.iter().all(|name| std::env::var_os(name).is_none()) {
        return Ok(());
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).envs(intel::variables(gpu)?);
    Err(choices.iter().fold(&mut command, Command::env_remove).exec()).context("couldn't start again on the stub")
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Feature {
    /// Half precision
    Fp16,
    /// Double precision
    Fp64,
    /// Double precision in hardware, so that it is done in software
    HardwareFp64,
    /// 64-bit atomics in hardware; they then take a lock
    Int64Atomics,
    /// Device addresses, without which pointers have 32 bits
    Addresses,
    /// 64-bit integer types
    Int64,
    /// 8-bit and 16-bit types in buffers
    NarrowAccess,
    /// VK_KHR_workgroup_memory_explicit_layout
    LocalLayout,
    /// VK_KHR_shader_integer_dot_product
    DotProduct,
}

impl Feature {
    fn needs(self) -> Option<Self> {
        match self {
            Self::HardwareFp64 | Self::Int64Atomics | Self::Addresses => Some(Self::Int64),
            Self::LocalLayout => Some(Self::NarrowAccess),
            _ => None,
        }
    }
}

impl Compile {
    pub fn run(self) -> Result<ExitCode> {
        let Some(file) = &self.file else {
            crate::print(&pass_names()?)?;
            return Ok(ExitCode::SUCCESS);
        };
        if self.stats.is_wanted {
            // Mesa's cache keeps only some of the listings.
            // SAFETY: no driver is loaded yet, so there is one thread.
            unsafe { std::env::set_var("MESA_SHADER_CACHE_DISABLE", "true") };
        }
        let target = self.target()?;
        let text = fs::read(file).with_context(|| format!("couldn't read {}", file.display()))?;
        let job = match file.extension().is_some_and(|extension| extension == "spv") {
            true => Job::BuildIl(il::Program::read(&text).map_err(anyhow::Error::msg)?),
            false => Job::Build { source: File::joining(file, &[text]) },
        };
        let Some(output) = self.compile(job, &self.options, &target)? else { return Ok(ExitCode::FAILURE) };
        let executable = output.executable.context("the compiler gave no kernels")?;
        let (mut kernels, left_out) =
            (executable.kernels, Vec::from_iter(executable.left_out.into_iter().map(|it| it.0)));
        if let Some(name) = &self.kernel {
            let names: Vec<_> = kernels.iter().map(|kernel| kernel.name.clone()).collect();
            ensure!(names.contains(name), "there is no kernel {name:?}; the file has {names:?}");
            kernels.retain(|kernel| kernel.name == *name);
        }
        let kernels = self.variant.of(kernels, |kernel, assumptions| {
            let job = Job::Variant {
                object: output.object.clone(),
                left_out: left_out.clone(),
                kernel: kernel.into(),
                assumptions,
            };
            let executable = self.compile(job, "".as_ref(), &target)?.and_then(|output| output.executable);
            executable.and_then(|mut it| it.kernels.pop()).context("the variant couldn't be compiled")
        })?;
        crate::print(&kernels.iter().map(|kernel| self.emit(kernel)).collect::<Result<String>>()?)?;
        if self.stats.is_wanted && !self.stats.show(&kernels, self.output.as_deref())? {
            return Ok(ExitCode::FAILURE);
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Prints the IR that is wanted, and the log. Gives `None` if the job failed.
    fn compile(&self, mut job: Job, options: &OsStr, target: &Target) -> Result<Option<Output>> {
        if !self.print_after.is_empty() {
            job = Job::PrintIr { job: job.into(), after: self.printed_passes()? };
        }
        let reply = vulcl::compile(job, options, target);
        crate::print(&reply.ir)?;
        if !reply.log.is_empty() {
            std::io::stderr().write_all(&[reply.log.trim_ascii_end(), b"\n"].concat())?;
        }
        Ok(reply.outcome.ok())
    }

    fn printed_passes(&self) -> Result<Vec<String>> {
        let all: Vec<_> = pass_names()?.lines().map(String::from).collect();
        if let Some(unknown) = self.print_after.iter().find(|&name| name != "all" && !all.contains(name)) {
            bail!("there is no pass {unknown:?}; the compiler has {}", all.join(", "));
        }
        Ok(if self.print_after.iter().any(|name| name == "all") { all } else { self.print_after.clone() })
    }

    fn target(&self) -> Result<Target> {
        let mut target = self.destination.as_ref().map_or_else(|| Ok(self.generic_target()), Destination::target)?;
        target.guards.checks |= self.check;
        target.inline_budget = self.inline_budget.unwrap_or(target.inline_budget);
        Ok(target)
    }

    /// The least that Vulkan guarantees of push constants and arithmetic, so that the result suits most devices.
    fn generic_target(&self) -> Target {
        let has = |feature: Feature| !self.without.iter().any(|&it| it == feature || Some(it) == feature.needs());
        let floats = FloatTraits { can_preserve_specials: true, can_round_to_even: true, ..FloatTraits::default() };
        Target {
            push_constant_bytes: 128,
            emulated: Emulated {
                addresses: !has(Feature::Addresses),
                int64: !has(Feature::Int64),
                narrow_access: !has(Feature::NarrowAccess),
            },
            explicit_local_layout: has(Feature::LocalLayout),
            global_int64_atomics: has(Feature::Int64Atomics),
            local_int64_atomics: has(Feature::Int64Atomics),
            images: true,
            filters_images: true,
            swizzles_images: true,
            float16: has(Feature::Fp16).then_some(floats),
            float32: floats,
            float64: (has(Feature::Fp64) && has(Feature::HardwareFp64))
                .then_some(FloatTraits { keeps_denormals: true, ..floats }),
            software_float64: has(Feature::Fp64) && !has(Feature::HardwareFp64),
            language: [Feature::Addresses, Feature::NarrowAccess].into_iter().all(has).then_some(Language {
                subgroups: Some(Subgroups {
                    smallest: 8,
                    largest: 64,
                    usual: 32,
                    per_group: 128,
                    in_lockstep: false,
                    are_independent: true,
                }),
                read_write_images: true,
                subgroup_clock: true,
                device_clock: true,
                ..Language::default()
            }),
            tuning: Tuning {
                most_unrolled: 1024,
                most_iterations: 8,
                predicates_loops: true,
                unrolls_barriers: true,
                most_bindings: if self.descriptors { 4 } else { 0 },
            },
            has_variants: true,
            integer_dot_product: has(Feature::DotProduct),
            most_group_items: 1024,
            most_private_bytes: 32 << 10,
            inline_budget: Target::INLINE_BUDGET,
            miscompiles: Default::default(),
            dialect: Default::default(),
            guards: Default::default(),
        }
    }

    /// Writes the kernel's file, if asked, and returns what to print.
    fn emit(&self, kernel: &Kernel) -> Result<String> {
        if let Some(folder) = &self.output {
            let bytes: Vec<u8> = kernel.spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
            save(folder, kernel, "spv", &bytes)?;
        }
        Ok(if self.disassemble {
            format!("; {}\n{}\n\n", summary(kernel), rspirv::dr::load_words(&kernel.spirv)?.disassemble())
        } else if self.output.is_none() && self.print_after.is_empty() && !self.stats.is_wanted {
            summary(kernel) + "\n"
        } else {
            String::new()
        })
    }
}

fn save(folder: &Path, kernel: &Kernel, extension: &str, bytes: &[u8]) -> Result<()> {
    let path = folder.join(format!("{}.{extension}", kernel.name.replace('/', "_")));
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, bytes));
    written.with_context(|| format!("couldn't write {}", path.display()))
}

/// One name a line. Only the compiler knows them, and this command links no LLVM.
fn pass_names() -> Result<String> {
    let compiler = vulcl::compiler_path();
    let output = Command::new(compiler).arg("--list-passes").output();
    let output = output.with_context(|| format!("couldn't run {}", compiler.display()))?;
    ensure!(output.status.success(), "{} failed: {}", compiler.display(), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn summary(kernel: &Kernel) -> String {
    let Kernel { name, arguments, spirv, local_bytes, private_bytes, .. } = kernel;
    let arguments: Vec<_> =
        arguments.iter().map(|argument| format!("{} {}", argument.type_name, argument.name)).collect();
    let (arguments, bytes) = (arguments.join(", "), size_of_val(&spirv[..]));
    format!("{name}({arguments}): {bytes} bytes of SPIR-V, {local_bytes} of local memory, {private_bytes} of private")
}

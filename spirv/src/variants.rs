//! Makes the variants of a program's kernels. Each starts from a copy of the module that the program's passes leave, so
//! all have the same data segment, and round alike.

use crate::analysis::{intrinsics::FROM_SPIRV, numbers};
use crate::error::{Result, error};
use crate::llvm::Module;
use crate::passes::{self, Build, Legends};
use crate::phases::Phases;
use crate::{analysis, emit};
use vulcl_interface::{Assumptions, Executable, Kernel, Target};

/// The compilation of one program, after the front end.
pub struct Lowering<'a> {
    pub target: &'a Target,
    pub phases: &'a mut Phases,
    /// Sees the module after each pass, with the name of the pass and of the variant.
    pub observe: &'a mut dyn FnMut(&str, Option<&str>, &Module),
    /// Lines for the build log.
    pub notes: String,
    /// What the program's passes have numbered for the guards. Each variant goes on from there.
    pub legends: Legends,
}

pub fn leave_out(module: &mut Module, kernels: &[String]) -> Result<()> {
    if !kernels.is_empty() {
        module.retain_kernels(|kernel| !kernels.iter().any(|name| *name == kernel.name()))?;
    }
    Ok(())
}

impl Lowering<'_> {
    /// Every kernel's general variant, each with its usual one. Or else the `only` variant that is wanted.
    ///
    /// A SPIR-V module often has kernels for every device that its program might meet. So there a kernel that fails is
    /// left out, if any other is left.
    pub fn executable(&mut self, module: Module, only: Option<(&str, &Assumptions)>) -> Result<Executable> {
        let whole = (only.is_none() && module.has_mark(FROM_SPIRV)).then(|| module.clone());
        let (why, mut whole) = match (self.lower(module, only), whole) {
            (Err(why), Some(whole)) if whole.kernels().count() > 1 => (why, whole),
            (outcome, _) => return outcome,
        };
        let mut left_out = Vec::new();
        for name in whole.kernels().map(|kernel| kernel.name().into_owned()) {
            let mut alone = whole.clone();
            alone.retain_kernels(|kernel| kernel.name() == name)?;
            left_out.extend(self.lower(alone, None).err().map(|why| (name, why.message)));
        }
        if left_out.len() == whole.kernels().count() {
            return Err(why);
        }
        leave_out(&mut whole, &left_out.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())?;
        let executable = self.lower(whole, None)?;
        self.notes.extend(left_out.iter().map(|(name, why)| format!("warning: kernel '{name}' is left out: {why}\n")));
        Ok(Executable { left_out, ..executable })
    }

    fn lower(&mut self, mut module: Module, only: Option<(&str, &Assumptions)>) -> Result<Executable> {
        // The passes drop the variables that no kernel uses, and those count too.
        let variable_bytes = analysis::signature::variable_bytes(&module);
        let mut build = Build::new(self.target, Assumptions::default());
        let observe = |pass: &str, module: &Module| (self.observe)(pass, None, module);
        passes::run(passes::FOR_PROGRAM, &mut module, &mut build, self.phases, observe)?;
        (self.notes, self.legends) = (build.notes, build.legends);
        let data = vulcl_interface::DataSegment { variable_bytes, ..emit::lay_out_data(&module)? };
        let kernels = match only {
            Some((name, assumptions)) => {
                module.retain_kernels(|kernel| kernel.name() == name)?;
                self.variants(&module, assumptions.clone(), "tuned")?
            }
            None => self.general_and_usual(module)?,
        };
        Ok(Executable { kernels, data, left_out: Vec::new() })
    }

    fn general_and_usual(&mut self, mut module: Module) -> Result<Vec<Kernel>> {
        let mut kernels = match self.variants(&module, Assumptions::default(), "general") {
            Ok(kernels) => kernels,
            // The fault may be the program's. If not, the optimiser has made something that the emitter doesn't know.
            Err(why) => {
                module.kernels().for_each(passes::exempt);
                let kernels = self.variants(&module, Assumptions::default(), "general")?;
                self.note_failure(&why.message)?;
                kernels
            }
        };
        if !self.target.has_variants || self.target.guards.checks || !module.kernels().any(passes::is_optimised) {
            return Ok(kernels);
        }
        module.retain_kernels(passes::is_optimised)?;
        let usual = self.variants(&module, Assumptions::USUAL, "usual");
        for usual in usual.or_else(|why| self.note_failure(&why.message).map(|()| Vec::new()))? {
            let general =
                kernels.iter_mut().find(|it| it.name == usual.name).expect("each kernel has a general variant");
            general.usual = usual.can_stand_in_for(general).then(|| usual.into());
        }
        Ok(kernels)
    }

    /// Users get slower code that is right. Tests get an error.
    fn note_failure(&mut self, why: &str) -> Result<()> {
        if cfg!(debug_assertions) {
            return Err(error!("the optimiser failed: {why}"));
        }
        self.notes += &format!("note: the optimiser failed, so kernels may be slower; please report this: {why}\n");
        Ok(())
    }

    /// The variant of each kernel of the module that has these assumptions.
    fn variants(&mut self, program: &Module, assumptions: Assumptions, kind: &str) -> Result<Vec<Kernel>> {
        let (mut module, mut build) = (program.clone(), Build::new(self.target, assumptions));
        build.legends = self.legends.clone();
        let observe = |pass: &str, module: &Module| (self.observe)(pass, Some(kind), module);
        passes::run(passes::FOR_VARIANT, &mut module, &mut build, self.phases, observe)?;
        let kernels = program.kernels().zip(module.kernels()).map(|(plain, function)| {
            let mut kernel = emit::kernel(function, module.layout(), self.target, build.assumptions.clone())?;
            kernel.legend = build.legends.take(&kernel.name);
            kernel.divisors = build.divisors.remove(&kernel.name).unwrap_or_default();
            // The launch goes by these before it knows which variant it will run, so they are the same in all.
            if passes::is_optimised(plain) {
                let written = analysis::aliases::written_objects(plain, program.layout());
                kernel
                    .arguments
                    .iter_mut()
                    .zip(plain.parameters())
                    .for_each(|(it, own)| it.is_written = written.contains(&own));
                kernel.numbers = numbers::worth_knowing(plain, program.layout());
            }
            Ok(kernel)
        });
        let kernels = kernels.collect();
        self.phases.end("SPIR-V");
        kernels
    }
}

//! Runs the list of passes. With debug assertions, LLVM's verifier checks the IR after each.

use super::common::legend::Legends;
use super::{FOR_PROGRAM, FOR_VARIANT};
use crate::error::{Result, error};
use crate::llvm::Module;
use crate::phases::Phases;
use std::collections::HashMap;
use vulcl_interface::{Assumptions, Divisor, Target};

/// What every pass gets besides the module.
pub struct Build<'a> {
    pub target: &'a Target,
    pub assumptions: Assumptions,
    /// Lines for the build log.
    pub notes: String,
    pub legends: Legends,
    /// By kernel.
    pub divisors: HashMap<String, Vec<Divisor>>,
}

impl<'a> Build<'a> {
    pub fn new(target: &'a Target, assumptions: Assumptions) -> Self {
        Self { target, assumptions, notes: String::new(), legends: Legends::default(), divisors: HashMap::new() }
    }
}

pub struct Pass {
    pub name: &'static str,
    pub phase: &'static str,
    pub is_wanted: fn(&Target) -> bool,
    pub run: fn(&mut Module, &mut Build) -> Result<()>,
}

/// Declares the module of each pass, and lists the passes in a constant.
macro_rules! passes {
    ($list:ident |$target:ident| $($(#[$doc:meta])* $stage:ident $phase:literal { $($pass:ident $(if $wanted:expr)?,)+ })+) => {
        $($(#[$doc])* mod $stage { $(pub mod $pass;)+ })+

        #[allow(unused_variables, reason = "most passes run for every target")]
        pub const $list: &[runner::Pass] = &[$($(runner::Pass {
            name: stringify!($pass),
            phase: $phase,
            is_wanted: |$target| true $(&& $wanted)?,
            run: $stage::$pass::run,
        },)+)+];
    };
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FOR_PROGRAM.iter().chain(FOR_VARIANT).map(|pass| pass.name)
}

/// `observe` sees the module after each pass, also after one that the target doesn't need.
pub fn run(
    passes: &[Pass],
    module: &mut Module,
    build: &mut Build,
    phases: &mut Phases,
    mut observe: impl FnMut(&str, &Module),
) -> Result<()> {
    for pass in passes {
        let is_wanted = (pass.is_wanted)(build.target);
        if is_wanted {
            (pass.run)(module, build)?;
        }
        observe(pass.name, module);
        if cfg!(debug_assertions) && is_wanted {
            module.verify().map_err(|why| error!("the IR is malformed after the pass {}: {why}", pass.name))?;
        }
        phases.end(pass.phase);
    }
    Ok(())
}

//! `vulcl compile --variant`: which variant of each kernel is shown.

use anyhow::{Result, ensure};
use vulcl_interface::{Assumptions, Facts, Kernel, Number};

#[derive(Clone)]
pub enum Choice {
    General,
    /// The usual variant, tuned to those of these numbers that a kernel has.
    Usual(Vec<(String, i128)>),
}

impl Choice {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let number =
            |pair: &str| pair.split_once('=').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
        match text {
            "general" => Ok(Self::General),
            "usual" => Ok(Self::Usual(Vec::new())),
            _ => (text.split(',').map(number).collect::<Option<_>>().map(Self::Usual))
                .ok_or("it must be usual, general, or pairs of NAME=INTEGER between commas"),
        }
    }

    /// The chosen variants of these general ones. `tune` compiles one for the kernel of a name.
    pub fn of(&self, kernels: Vec<Kernel>, tune: impl Fn(&str, Assumptions) -> Result<Kernel>) -> Result<Vec<Kernel>> {
        let Self::Usual(given) = self else { return Ok(kernels) };
        let known: Vec<_> =
            kernels.iter().flat_map(|it| it.numbers.iter().map(|number| number.name(&it.arguments))).collect();
        for (name, _) in given {
            ensure!(known.contains(name), "no kernel gains by knowing {name:?}; they would by {known:?}");
        }
        let choose = |mut kernel: Kernel| {
            let value = |&number: &Number| {
                let (_, value) = given.iter().find(|(name, _)| *name == number.name(&kernel.arguments))?;
                let bytes = if let Number::Argument { bytes, .. } = number { bytes } else { 8 };
                Some((number, *value as u64 & u64::MAX >> (64 - 8 * bytes)))
            };
            let numbers: Vec<_> = kernel.numbers.iter().filter_map(value).collect();
            match kernel.usual.take() {
                Some(_) if !numbers.is_empty() => tune(&kernel.name, Assumptions { facts: Facts::USUAL, numbers }),
                usual => Ok(usual.map_or(kernel, |usual| *usual)),
            }
        };
        kernels.into_iter().map(choose).collect()
    }
}

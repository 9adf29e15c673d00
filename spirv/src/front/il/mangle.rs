//! Calls into the built-in library, under the symbols that clang gives its overloads.

use super::types::Ty;
use super::{Reader, Val, list};
use crate::llvm::{Space, symbol};

/// A value with the type of its parameter in OpenCL C, as the layers of its encoding, outermost first.
#[derive(Clone)]
pub struct Argument {
    value: Val,
    layers: Vec<String>,
}

impl Argument {
    pub fn number(value: Val, is_signed: bool) -> Self {
        Self { layers: layers(&value.ty, is_signed), value }
    }

    pub fn signed(value: Val) -> Self {
        Self::number(value, true)
    }

    pub fn unsigned(value: Val) -> Self {
        Self::number(value, false)
    }

    pub fn enumerated(name: &str, value: u64) -> Self {
        Self { value: Val::word(value), layers: named(name) }
    }

    /// `qualifiers` is `K` for const, `V` for a volatile atomic, or empty.
    pub fn pointer(value: Val, qualifiers: &str, pointee: &Ty, is_signed: bool) -> Self {
        let space = match value.ty {
            Ty::Pointer(space, _) if space != Space::Private => format!("U3AS{}", space as u32),
            _ => String::new(),
        };
        let atomic = (qualifiers == "V").then(|| "U7_Atomic".into());
        let outer = ["P".into(), space + qualifiers].into_iter().chain(atomic);
        Self { value, layers: outer.chain(layers(pointee, is_signed)).collect() }
    }
}

fn named(name: &str) -> Vec<String> {
    vec![format!("{}{name}", name.len()), String::new()]
}

fn layers(ty: &Ty, is_signed: bool) -> Vec<String> {
    let either = |signed, unsigned| if is_signed { signed } else { unsigned };
    let code = match ty {
        Ty::Vector(lane, lanes) => return [vec![format!("Dv{lanes}_")], layers(lane, is_signed)].concat(),
        Ty::Image { kind, is_depth, access } => {
            return named(&format!(
                "ocl_{}_{}",
                kind.type_name_with(*is_depth).trim_end_matches("_t"),
                ["ro", "wo", "rw"][*access]
            ));
        }
        Ty::Sampler => return named("ocl_sampler"),
        Ty::Event => return named("ocl_event"),
        Ty::Int(8) => either("c", "h"),
        Ty::Int(16) => either("s", "t"),
        Ty::Int(32) => either("i", "j"),
        Ty::Int(64) => either("l", "m"),
        Ty::Float(16) => "Dh",
        Ty::Float(32) => "f",
        Ty::Float(64) => "d",
        _ => "v",
    };
    vec![code.into()]
}

/// A type of several layers is spelt out once, and afterwards named by its place among those before.
fn encode<'a>(layers: &'a [String], seen: &mut Vec<&'a [String]>) -> String {
    let [outer, inner @ ..] = layers else { return String::new() };
    match seen.iter().position(|&known| known == layers) {
        Some(0) => "S_".into(),
        Some(place) => format!("S{:X}_", place - 1),
        None => {
            let text = outer.clone() + &encode(inner, seen);
            seen.extend((!inner.is_empty()).then_some(layers));
            text
        }
    }
}

pub fn symbol_of(name: &str, arguments: &[Argument]) -> String {
    let mut seen = Vec::new();
    let parameters: String = arguments.iter().map(|argument| encode(&argument.layers, &mut seen)).collect();
    symbol::join(name, if parameters.is_empty() { "v" } else { &parameters })
}

impl Reader<'_> {
    pub(super) fn built_in(&mut self, name: &str, result: &Ty, arguments: impl AsRef<[Argument]>) -> Val {
        let values: Vec<_> = arguments.as_ref().iter().map(|argument| argument.value.clone()).collect();
        self.call(&symbol_of(name, arguments.as_ref()), result, &values)
    }

    /// Calls a function that the module doesn't define.
    pub(super) fn call(&mut self, symbol: &str, result: &Ty, values: &[Val]) -> Val {
        let name = format!("@{}", super::quoted(symbol));
        self.declare(&name, result, &list(values.iter().map(|value| &value.ty)));
        let flags = if result.is_float() { self.body.float_flags } else { "" };
        self.emit(result, format!("call {flags} spir_func {result} {name}({})", list(values)))
    }

    pub(super) fn declare(&mut self, name: &str, result: &Ty, parameters: &str) {
        let line = || format!("declare spir_func {result} {name}({parameters}) convergent nounwind\n");
        self.declarations.entry(name.into()).or_insert_with(line);
    }
}

//! The front end for SPIR-V programs: writes the LLVM IR that clang would, with calls into the built-in library.
//!
//! The IR is text, so LLVM's parser and verifier find whatever is ill-typed, and nothing here need trust the module.
//! Every id and operand is looked up through a function that can fail. What can't be translated fails only the kernels
//! that use it: a function's body becomes a call that names the reason.

mod arithmetic;
mod atomics;
mod composites;
mod constants;
mod extended;
mod function;
mod groups;
mod images;
mod kernels;
mod mangle;
mod memory;
mod types;
mod variables;

use crate::analysis::intrinsics::FROM_SPIRV;
use crate::error::{Result, error};
use crate::llvm::{Context, Module};
use function::Body;
use rspirv::spirv::{Decoration, LinkageType, Op};
use std::collections::{BTreeMap, HashMap};
use types::Ty;
use vulcl_interface::il::{Instruction, Program};
use vulcl_interface::options::Options;

const PREAMBLE: &str = "target triple = \"spir64\"\ntarget datalayout = \
    \"e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1\"\n";

/// An operand as the IR spells it.
#[derive(Clone)]
struct Val {
    ty: Ty,
    text: String,
    /// The bits of a constant scalar.
    bits: Option<u64>,
}

impl Val {
    fn new(ty: &Ty, text: impl Into<String>) -> Self {
        Self { ty: ty.clone(), text: text.into(), bits: None }
    }

    fn word(value: u64) -> Self {
        Ty::Int(32).constant(value)
    }
}

impl std::fmt::Display for Val {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(to, "{} {}", self.ty, self.text)
    }
}

struct Reader<'a> {
    program: &'a Program,
    options: &'a Options,
    /// The instruction that makes each id outside functions.
    definitions: HashMap<u32, Instruction<'a>>,
    /// The entry points and execution modes.
    entries: Vec<Instruction<'a>>,
    /// The decorations of each id. A decoration's first word is its kind.
    decorations: HashMap<u32, Vec<&'a [u32]>>,
    names: HashMap<u32, String>,
    types: HashMap<u32, Ty>,
    /// What the IR can spell as a constant. Other ids of the module are computed in each function that uses them.
    constants: HashMap<u32, Val>,
    /// Why some of the module's types, constants and variables couldn't be translated.
    failures: HashMap<u32, String>,
    /// An opcode of the module's outline that isn't in the grammar, and so may define any id.
    unknown: Option<u16>,
    /// The text for each function that is called and that the module doesn't define, by name.
    declarations: BTreeMap<String, String>,
    text: String,
    body: Body,
}

pub fn translate<'c>(context: &'c Context, program: &Program, options: &Options) -> Result<Module<'c>> {
    let instructions = program.instructions()?;
    let wholes: Vec<_> = instructions.chunk_by(|_, next| is_continuation(next.op)).collect();
    let join = |parts: &[Instruction]| parts.iter().flat_map(|it| it.operands).copied().collect::<Vec<_>>();
    let joined: Vec<_> = wholes.iter().map(|parts| (parts.len() > 1).then(|| join(parts))).collect();
    let instructions: Vec<_> = (wholes.iter().zip(&joined))
        .map(|(parts, all)| Instruction { operands: all.as_deref().unwrap_or(parts[0].operands), ..parts[0] })
        .collect();
    let text = Reader::new(program, options).read(&instructions)?;
    let module = context.parse_text(&text).and_then(|module| module.verify().map(|()| module));
    let module = module.map_err(|why| error!("the SPIR-V is malformed. As LLVM IR: {}", why.trim_end()))?;
    module.set_mark(FROM_SPIRV);
    Ok(module)
}

/// An instruction has at most 65,535 words, so these add operands to the one before.
fn is_continuation(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        TypeStructContinuedINTEL
            | ConstantCompositeContinuedINTEL
            | SpecConstantCompositeContinuedINTEL
            | CompositeConstructContinuedINTEL
    )
}

impl<'a> Reader<'a> {
    fn new(program: &'a Program, options: &'a Options) -> Self {
        let (definitions, entries, decorations, names, types, constants, declarations, body) = Default::default();
        let (text, (failures, unknown)) = (PREAMBLE.into(), Default::default());
        Self {
            program,
            options,
            definitions,
            entries,
            decorations,
            names,
            types,
            constants,
            failures,
            unknown,
            declarations,
            text,
            body,
        }
    }

    fn read(mut self, instructions: &[Instruction<'a>]) -> Result<String> {
        let start = instructions.iter().position(|it| it.op == Op::Function).unwrap_or(instructions.len());
        let (outline, code) = instructions.split_at(start);
        let headers = code.iter().filter(|it| it.op == Op::Function);
        self.definitions.extend(outline.iter().chain(headers).filter(|it| it.result != 0).map(|&it| (it.result, it)));
        self.unknown = outline.iter().find_map(|it| it.unknown);
        outline.iter().try_for_each(|&it| self.attempt(it, Self::outline))?;
        outline
            .iter()
            .filter(|it| it.op == Op::Variable)
            .try_for_each(|&it| self.attempt(it, Self::define_variable))?;
        self.keep_host_variables(outline);
        for function in code.split_inclusive(|it| it.op == Op::FunctionEnd) {
            let start = function.iter().position(|it| !matches!(it.op, Op::Line | Op::NoLine | Op::ExtInst));
            start.map(|start| self.function(&function[start..])).transpose()?;
        }
        Ok(self.text + &self.declarations.into_values().collect::<String>())
    }

    /// A failure to define an id is kept for its users.
    fn attempt(&mut self, it: Instruction<'a>, define: fn(&mut Self, Instruction<'a>) -> Result<()>) -> Result<()> {
        match define(self, it).map_err(|why| at(why, it)) {
            Err(why) if it.result != 0 => {
                self.constants.remove(&it.result);
                self.failures.insert(it.result, why.message);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Why an id has no translation. `otherwise` is for one that a valid module would have defined.
    fn lacking(&self, id: u32, otherwise: &str) -> crate::error::Error {
        match (self.failures.get(&id), self.unknown) {
            (Some(why), _) => error!("{why}"),
            (_, Some(opcode)) => error!("%{id} {otherwise}, or is of the unknown opcode {opcode}"),
            _ => error!("%{id} {otherwise}"),
        }
    }

    fn outline(&mut self, it: Instruction<'a>) -> Result<()> {
        use Op::*;
        match it.op {
            Nop | Capability | Extension | ExtInstImport | MemoryModel | String | Source | SourceContinued
            | SourceExtension | MemberName | ModuleProcessed | Line | NoLine | DecorationGroup | MemberDecorate
            | GroupMemberDecorate | DecorateString | MemberDecorateString | DecorateId | ExtInst => {}
            AliasDomainDeclINTEL | AliasScopeDeclINTEL | AliasScopeListDeclINTEL => {}
            EntryPoint | ExecutionMode | ExecutionModeId => self.entries.push(it),
            Name => drop(self.names.insert(word(it, 0)?, string(after(it, 1)))),
            Decorate => self.decorations.entry(word(it, 0)?).or_default().push(after(it, 1)),
            GroupDecorate => {
                let group = self.decorations.get(&word(it, 0)?).cloned().unwrap_or_default();
                after(it, 1).iter().for_each(|&id| self.decorations.entry(id).or_default().extend(&group));
            }
            Variable => self.declare_variable(it)?,
            TypeForwardPointer => {
                let id = word(it, 0)?;
                self.types.insert(id, Ty::Pointer(types::space(word(it, 1)?)?, id));
            }
            _ if it.ty == 0 => self.define_type(it)?,
            _ => self.define_constant(it)?,
        }
        Ok(())
    }

    /// The operands of each decoration of one kind.
    fn decorations(&self, id: u32, kind: Decoration) -> impl Iterator<Item = &'a [u32]> {
        self.decorations.get(&id).into_iter().flatten().filter_map(move |it| it.strip_prefix(&[kind as u32]))
    }

    fn has(&self, id: u32, kind: Decoration) -> bool {
        self.decorations(id, kind).next().is_some()
    }

    /// The first operand of a decoration.
    fn decoration(&self, id: u32, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind).next()?.first().copied()
    }

    /// How the IR links a function or variable, and its name there.
    ///
    /// Producers export a kernel's body under the kernel's name, which only the kernel can have in the IR.
    fn linkage(&self, id: u32) -> (&'static str, String) {
        let linked = self.decorations(id, Decoration::LinkageAttributes).next().and_then(<[u32]>::split_last);
        match linked.map(|(&kind, name)| (LinkageType::from_u32(kind), string(name))) {
            Some((_, name)) if self.kernels().any(|(_, kernel)| kernel == name) => ("internal", format!("@.{id}")),
            Some((Some(LinkageType::Import), name)) => ("external", format!("@{}", quoted(&name))),
            Some((Some(LinkageType::LinkOnceODR), name)) => ("weak_odr", format!("@{}", quoted(&name))),
            Some((_, name)) => ("", format!("@{}", quoted(&name))),
            None => {
                let name = self.names.get(&id).map_or("", String::as_str);
                ("internal", format!("@{}", quoted(&format!(".{name}.{id}"))))
            }
        }
    }
}

/// Says which instruction an error is about.
fn at(why: crate::error::Error, it: Instruction) -> crate::error::Error {
    if why.message.starts_with("in the SPIR-V's") {
        return why;
    }
    let result = if it.result == 0 { String::new() } else { format!("%{} = ", it.result) };
    error!("in the SPIR-V's {result}Op{:?}: {}", it.op, why.message)
}

fn word(it: Instruction, index: usize) -> Result<u32> {
    it.operands.get(index).copied().ok_or_else(|| error!("an operand is missing"))
}

fn after<'a>(it: Instruction<'a>, count: usize) -> &'a [u32] {
    it.operands.get(count..).unwrap_or_default()
}

/// A literal of one or two words.
fn number(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |high, &low| high << 32 | u64::from(low))
}

fn string(words: &[u32]) -> String {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into()
}

/// Text as a string of the IR.
fn quoted(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.*".contains(&byte);
    let escape = |byte| if plain(byte) { char::from(byte).into() } else { format!("\\{byte:02X}") };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn unsupported<T>() -> Result<T> {
    Err(error!("the device doesn't have this"))
}

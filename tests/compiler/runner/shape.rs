//! The `shape` lines of a test file, which count instructions in a kernel's SPIR-V.
//! `docs/contributing/compiler.md` describes them.
//!
//! A line that names an instruction, a kernel or a loop that doesn't exist is an error, so that a count of none can't
//! hold by mistake.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE};
use rspirv::spirv::{Op, StorageClass, Word};
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

pub struct Shape {
    pub line: usize,
    pub kernel: String,
    /// More arguments for `vulcl compile`.
    pub flags: Vec<String>,
    text: String,
    count: RangeInclusive<usize>,
    /// The width of the result's lanes, or of the stored value's.
    bits: Option<u32>,
    kind: Kind,
    region: Region,
}

enum Kind {
    Opcode(Op),
    /// An instruction of the GLSL.std.450 set.
    Extended(Word),
    /// `OpLoad` or `OpStore`, on a buffer or on local memory. Vulkan drivers keep other variables in registers.
    Access(Op),
}

enum Region {
    Kernel,
    Loops,
    /// By the order of the loops' headers, from 1. It includes inner loops.
    Loop(usize),
}

impl Shape {
    /// `KERNEL COUNT [BITS-bit] INSTRUCTION [in loops | in loop NUMBER] [with FLAGS]`
    pub fn parse(line: usize, text: &str) -> Result<Self, String> {
        let (claim, flags) = text.split_once(" with ").unwrap_or((text, ""));
        let words: Vec<_> = claim.split_whitespace().collect();
        let (words, region) = match &words[..] {
            [rest @ .., "in", "loops"] => (rest, Region::Loops),
            [rest @ .., "in", "loop", which] => (rest, Region::Loop(number(which)?)),
            all => (all, Region::Kernel),
        };
        let (kernel, count, bits, name) = match *words {
            [kernel, count, name] => (kernel, count, None, name),
            [kernel, count, bits, name] if bits.ends_with("-bit") => {
                let bits = [8, 16, 32, 64].into_iter().find(|known| bits == format!("{known}-bit"));
                (kernel, count, Some(bits.ok_or("a width is 8, 16, 32 or 64 bits")?), name)
            }
            _ => return Err("`shape` takes a kernel, a count and an instruction".into()),
        };
        let count = match count.split_at_checked(2) {
            Some(("no", "")) => 0..=0,
            Some(("<=", most)) => 0..=number(most)?,
            Some((">=", least)) => number(least)?..=usize::MAX,
            _ => number(count)?..=number(count)?,
        };
        let flags = flags.split_whitespace().map(String::from).collect();
        Ok(Self {
            line,
            kernel: kernel.into(),
            flags,
            text: text.into(),
            count,
            bits,
            kind: Kind::named(name)?,
            region,
        })
    }

    pub fn check(&self, module: &Module) -> Result<(), String> {
        let blocks = &module.functions[0].blocks;
        let loops = loops(module);
        let regions = match self.region {
            Region::Kernel => Some(std::iter::once(0..blocks.len()).collect()),
            Region::Loops => (!loops.is_empty()).then(|| loops.clone()),
            Region::Loop(which) => loops.get(which.wrapping_sub(1)).map(|only| vec![only.clone()]),
        };
        let regions = regions.ok_or_else(|| format!("`{}`: the kernel has {} loops", self.text, loops.len()))?;
        let definitions = module.all_inst_iter().filter_map(|it| Some((it.result_id?, it))).collect();
        let inside = (0..blocks.len()).filter(|block| regions.iter().any(|region| region.contains(block)));
        let code = inside.flat_map(|block| &blocks[block].instructions);
        match code.filter(|instruction| self.counts(instruction, &definitions)).count() {
            found if self.count.contains(&found) => Ok(()),
            found => Err(format!("`{}`: the count is {found}", self.text)),
        }
    }

    fn counts(&self, instruction: &Instruction, definitions: &HashMap<Word, &Instruction>) -> bool {
        let operand = |it: &Instruction, index: usize| definitions[&it.operands[index].unwrap_id_ref()];
        let type_of = |it: &Instruction| it.result_type.map(|ty| definitions[&ty]);
        let is_of_kind = match (&self.kind, instruction.class.opcode) {
            (&Kind::Opcode(wanted), op) => op == wanted,
            (&Kind::Extended(wanted), Op::ExtInst) => instruction.operands[1] == Operand::LiteralExtInstInteger(wanted),
            (&Kind::Access(wanted), op) if op == wanted => {
                let class = type_of(operand(instruction, 0)).unwrap().operands[0].unwrap_storage_class();
                [StorageClass::PhysicalStorageBuffer, StorageClass::StorageBuffer, StorageClass::Workgroup]
                    .contains(&class)
            }
            _ => false,
        };
        let has_width = |bits| {
            let value = if instruction.class.opcode == Op::Store { operand(instruction, 1) } else { instruction };
            let lane = type_of(value).map(|ty| if ty.class.opcode == Op::TypeVector { operand(ty, 0) } else { ty });
            lane.is_some_and(|lane| lane.operands.first() == Some(&Operand::LiteralBit32(bits)))
        };
        is_of_kind && self.bits.is_none_or(has_width)
    }
}

impl Kind {
    fn named(name: &str) -> Result<Self, String> {
        let opcode = INSTRUCTION_TABLE.iter().find(|it| Some(it.opname) == name.strip_prefix("Op"));
        let extended = GLSL_STD_450_INSTRUCTION_TABLE.iter().find(|it| it.opname == name);
        match (name, opcode, extended) {
            ("load" | "loads", ..) => Ok(Self::Access(Op::Load)),
            ("store" | "stores", ..) => Ok(Self::Access(Op::Store)),
            (_, Some(found), _) => Ok(Self::Opcode(found.opcode)),
            (_, _, Some(found)) => Ok(Self::Extended(found.opcode.into())),
            _ => Err(format!("`{name}` isn't an instruction")),
        }
    }
}

fn number(word: &str) -> Result<usize, String> {
    word.parse().map_err(|_| format!("`{word}` isn't a count"))
}

/// The blocks of each loop. The compiler writes them in one run, from the header up to the merge block.
fn loops(module: &Module) -> Vec<Range<usize>> {
    let blocks = &module.functions[0].blocks;
    let extent = |header: usize| {
        let merge = blocks[header].instructions.iter().find(|it| it.class.opcode == Op::LoopMerge)?;
        Some(header..blocks.iter().position(|block| block.label_id() == merge.operands[0].id_ref_any())?)
    };
    (0..blocks.len()).filter_map(extent).collect()
}

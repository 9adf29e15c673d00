//! The outline of a SPIR-V program, which is all that the driver reads of one. Any words are safe to give it.

mod completeness;

use crate::Target;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{AddressingModel, Capability, Decoration, MAGIC_NUMBER, MemoryModel, Op};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// SPIR-V 1.0 to 1.6.
pub const MINOR_VERSIONS: std::ops::RangeInclusive<u32> = 0..=6;

const HEADER_WORDS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// In the host's byte order, and without the header.
    words: Vec<u32>,
    /// The bits that the application gave to specialisation constants, by id.
    pub constants: BTreeMap<u32, u64>,
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    /// The opcode, if it isn't in the grammar. `op` is then `Nop`, and all its words are operands.
    pub unknown: Option<u16>,
    /// The ids of the result's type and of the result, or 0.
    pub ty: u32,
    pub result: u32,
    pub operands: &'a [u32],
}

impl Program {
    /// Checks the header, the instructions' lengths, that the module is for a 64-bit OpenCL device, and that it is whole.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let (words, rest) = bytes.as_chunks();
        let mut words: Vec<_> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        if words.first() == Some(&MAGIC_NUMBER.swap_bytes()) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        if words.first() != Some(&MAGIC_NUMBER) {
            return Err("the program isn't SPIR-V".into());
        }
        if words.len() < HEADER_WORDS || !rest.is_empty() {
            return Err("the SPIR-V is incomplete: it ends within its header or within a word".into());
        }
        let (major, minor) = (words[1] >> 16, words[1] >> 8 & 0xff);
        if major != 1 || !MINOR_VERSIONS.contains(&minor) {
            let latest = MINOR_VERSIONS.end();
            return Err(format!("the program is SPIR-V {major}.{minor}, and the device takes 1.0 to 1.{latest}"));
        }
        let program = Self { words: words.split_off(HEADER_WORDS), constants: BTreeMap::new() };
        let instructions = program.instructions()?;
        let models = instructions.iter().find(|it| it.op == Op::MemoryModel).map(|it| it.operands);
        if models != Some(&[AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32]) {
            return Err("the SPIR-V doesn't have OpenCL's memory model with 64-bit addresses".into());
        }
        let bound = words[3];
        completeness::check(&instructions, bound).map_err(|why| format!("the SPIR-V is incomplete: {why}"))?;
        Ok(program)
    }

    pub fn instructions(&self) -> Result<Vec<Instruction<'_>>, String> {
        let (mut instructions, mut rest) = (Vec::new(), &self.words[..]);
        while let Some(&first) = rest.first() {
            let place = HEADER_WORDS + self.words.len() - rest.len();
            let malformed = || format!("the SPIR-V has no whole instruction at word {place}");
            let mut operands = rest.get(1..(first >> 16) as usize).ok_or_else(malformed)?;
            rest = &rest[1 + operands.len()..];
            let Some(grammar) = INSTRUCTION_TABLE.lookup_opcode(first & 0xffff) else {
                instructions.push(Instruction { op: Op::Nop, unknown: Some(first as u16), ty: 0, result: 0, operands });
                continue;
            };
            let mut take = |kind| match grammar.operands.iter().any(|operand| operand.kind == kind) {
                true => operands.split_off_first().copied().ok_or_else(malformed),
                false => Ok(0),
            };
            let (ty, result) = (take(OperandKind::IdResultType)?, take(OperandKind::IdResult)?);
            instructions.push(Instruction { op: grammar.opcode, unknown: None, ty, result, operands });
        }
        Ok(instructions)
    }

    /// The size in bytes of a specialisation constant.
    pub fn constant_size(&self, id: u32) -> Option<usize> {
        let (mut results, mut type_sizes) = (Vec::new(), HashMap::new());
        for Instruction { op, ty, result, operands, .. } in self.instructions().ok()? {
            match (op, operands) {
                (Op::Decorate, &[target, ref rest @ ..]) if rest == [Decoration::SpecId as u32, id] => {
                    results.push(target)
                }
                (Op::TypeBool, _) => _ = type_sizes.insert(result, 1),
                (Op::TypeInt | Op::TypeFloat, &[bits @ ..=64, ..]) => {
                    type_sizes.insert(result, bits as usize / 8);
                }
                (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) if results.contains(&result) => {
                    return type_sizes.get(&ty).copied();
                }
                _ => {}
            }
        }
        None
    }
}

/// The SPIR-V extensions that a device which takes SPIR-V has.
pub const EXTENSIONS: &[&std::ffi::CStr] = &[
    c"SPV_ALTERA_usm_storage_classes",
    c"SPV_EXT_arithmetic_fence",
    c"SPV_EXT_optnone",
    c"SPV_EXT_shader_atomic_float_add",
    c"SPV_EXT_shader_atomic_float_min_max",
    c"SPV_INTEL_arithmetic_fence",
    c"SPV_INTEL_cache_controls",
    c"SPV_INTEL_fp_fast_math_mode",
    c"SPV_INTEL_global_variable_host_access",
    c"SPV_INTEL_long_composites",
    c"SPV_INTEL_memory_access_aliasing",
    c"SPV_INTEL_optnone",
    c"SPV_INTEL_subgroups",
    c"SPV_INTEL_unstructured_loop_controls",
    c"SPV_INTEL_usm_storage_classes",
    c"SPV_KHR_bit_instructions",
    c"SPV_KHR_expect_assume",
    c"SPV_KHR_integer_dot_product",
    c"SPV_KHR_linkonce_odr",
    c"SPV_KHR_no_integer_wrap_decoration",
    c"SPV_KHR_non_semantic_info",
    c"SPV_KHR_shader_clock",
    c"SPV_KHR_subgroup_rotate",
    c"SPV_KHR_uniform_group_instructions",
];

pub fn capabilities(target: &Target) -> Vec<Capability> {
    use Capability::*;
    let groups: [(bool, &[Capability]); 16] = [
        (true, &[Addresses, Kernel, Linkage, GenericPointer, Vector16, Float16Buffer, Int8, Int16, Int64]),
        (
            true,
            &[
                GlobalVariableHostAccessINTEL,
                BitInstructions,
                ExpectAssumeKHR,
                AtomicFloat32AddEXT,
                AtomicFloat32MinMaxEXT,
            ],
        ),
        (true, &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked, UniformDecoration]),
        (target.float16.is_some(), &[Float16]),
        (target.doubles().is_some(), &[Float64]),
        (true, &[Int64Atomics, ArithmeticFenceEXT, CacheControlsINTEL, FPFastMathModeINTEL, LongCompositesINTEL]),
        (true, &[MemoryAccessAliasingINTEL, OptNoneEXT, UnstructuredLoopControlsINTEL, USMStorageClassesALTERA]),
        (target.subgroups().is_some(), &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, GroupUniformArithmeticKHR]),
        (target.subgroups().is_some() && target.images, &[SubgroupImageBlockIOINTEL]),
        (target.has_double_atomics(), &[AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT]),
        (target.images, &[ImageBasic, Image1D, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer]),
        (target.language.is_some_and(crate::Language::has_clock), &[ShaderClockKHR]),
        (target.has_read_write_images(), &[ImageReadWrite]),
        (target.subgroups().is_some(), &[Groups, SubgroupDispatch, GroupNonUniform, GroupNonUniformVote]),
        (target.subgroups().is_some(), &[GroupNonUniformBallot, GroupNonUniformArithmetic, GroupNonUniformClustered]),
        (
            target.subgroups().is_some(),
            &[GroupNonUniformShuffle, GroupNonUniformShuffleRelative, GroupNonUniformRotateKHR],
        ),
    ];
    groups.into_iter().filter(|(present, _)| *present).flat_map(|(_, group)| group).copied().collect()
}

//! Copies a few words with a shader. A GPU does `vkCmdCopyBuffer` on another engine, and changing engines costs more
//! than such a copy: about 3 µs on an H100.

use super::{Pipeline, Samplers, Shader, Specialisation};
use crate::error::{Result, error};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{self, Capability, Decoration, StorageClass};
use std::sync::Arc;

const GROUP_WORDS: u32 = 128;
/// Past this, the copy engine's better use of the bus makes up for the change.
const MOST_BYTES: usize = 16 << 10;
/// The two addresses, and the number of words.
const PUSH_BYTES: usize = 20;

pub struct ShortCopy(pub Arc<Pipeline>);

impl ShortCopy {
    pub fn new(samplers: &Arc<Samplers>) -> Result<Self> {
        let code = shader().map_err(|why| error!(CL_OUT_OF_RESOURCES, "the copy shader is malformed: {why}"))?;
        let shader = Shader::new(samplers, "short copy", &code, PUSH_BYTES as u32, &[], 0, None)?;
        shader.pipeline(Specialisation::row(GROUP_WORDS)).map(Self)
    }

    /// The push constants and the groups of a copy between two device addresses, if it is short and in whole words.
    pub fn arguments(from: u64, to: u64, len: usize) -> Option<([u8; PUSH_BYTES], [u32; 3])> {
        (len <= MOST_BYTES && (from | to | len as u64).is_multiple_of(4)).then(|| {
            let (words, mut push) = (len as u32 / 4, [0; PUSH_BYTES]);
            push[..16].copy_from_slice([from, to].map(u64::to_ne_bytes).as_flattened());
            push[16..].copy_from_slice(&words.to_ne_bytes());
            (push, [words.div_ceil(GROUP_WORDS), 1, 1])
        })
    }
}

/// `if (id < words) to[id] = from[id]`.
fn shader() -> std::result::Result<Vec<u32>, rspirv::dr::Error> {
    let mut b = Builder::new();
    b.set_version(1, 5);
    for capability in [Capability::Shader, Capability::Int64, Capability::PhysicalStorageBufferAddresses] {
        b.capability(capability);
    }
    b.memory_model(spirv::AddressingModel::PhysicalStorageBuffer64, spirv::MemoryModel::GLSL450);
    let (void, boolean, uint, ulong) = (b.type_void(), b.type_bool(), b.type_int(32, 0), b.type_int(64, 0));
    let (triple, block) = (b.type_vector(uint, 3), b.type_struct([ulong, ulong, uint]));
    b.decorate(block, Decoration::Block, []);
    (0..3).for_each(|member| b.member_decorate(block, member, Decoration::Offset, [Operand::LiteralBit32(8 * member)]));
    let mut variable = |class, ty| {
        let pointer = b.type_pointer(None, class, ty);
        b.variable(pointer, None, class, None)
    };
    let (arguments, ids) = (variable(StorageClass::PushConstant, block), variable(StorageClass::Input, triple));
    b.decorate(ids, Decoration::BuiltIn, [spirv::BuiltIn::GlobalInvocationId.into()]);
    let word_pointer = b.type_pointer(None, StorageClass::PhysicalStorageBuffer, uint);
    let (word_bytes, signature) = (b.constant_bit64(ulong, 4), b.type_function(void, []));
    let main = b.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    b.entry_point(spirv::ExecutionModel::GLCompute, main, vulcl_interface::ENTRY_POINT, [arguments, ids]);
    b.execution_mode(main, spirv::ExecutionMode::LocalSize, [GROUP_WORDS, 1, 1]);
    let (copy, end) = (b.id(), b.id());

    b.begin_block(None)?;
    let (pushed, id) = (b.load(block, None, arguments, None, [])?, b.load(triple, None, ids, None, [])?);
    let (id, words) = (b.composite_extract(uint, None, id, [0])?, b.composite_extract(uint, None, pushed, [2])?);
    let is_inside = b.u_less_than(boolean, None, id, words)?;
    b.selection_merge(end, spirv::SelectionControl::NONE)?;
    b.branch_conditional(is_inside, copy, end, [])?;

    b.begin_block(Some(copy))?;
    let id = b.u_convert(ulong, None, id)?;
    let offset = b.i_mul(ulong, None, id, word_bytes)?;
    let mut word_of = |member| {
        let start = b.composite_extract(ulong, None, pushed, [member])?;
        let address = b.i_add(ulong, None, start, offset)?;
        b.convert_u_to_ptr(word_pointer, None, address)
    };
    let (from, to) = (word_of(0)?, word_of(1)?);
    let (aligned, four) = (Some(spirv::MemoryAccess::ALIGNED), [Operand::LiteralBit32(4)]);
    let word = b.load(uint, None, from, aligned, four.clone())?;
    b.store(to, word, aligned, four)?;
    b.branch(end)?;

    b.begin_block(Some(end))?;
    b.ret()?;
    b.end_function()?;
    Ok(b.module().assemble())
}

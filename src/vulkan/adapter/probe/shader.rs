//! The probe's shader. Each invocation works on its own record of words, in the one buffer.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error, Operand};
use rspirv::spirv::{self, BuiltIn, Capability, Decoration, ExecutionMode, GlslStd450Op as Glsl, StorageClass, Word};
use vulcl_interface::FloatTraits;

/// The most that every device allows in a group.
pub const INVOCATIONS: usize = 128;

/// A record has slots of two words. The first holds a loop's count, and then its result.
pub const SLOTS: usize = 1 + 3 * SLOTS_OF_TYPE;

/// Each type has slots for the operands `a`, `b`, `c` and `tiny`, and the results replace and follow them:
/// `fma(a, b, c)`, `a / b`, `sqrt(a)`, `tiny * a` and, for floats, `exp2(b)`. A half is held as a float.
pub const SLOTS_OF_TYPE: usize = 5;

pub fn first_slot(bits: u32) -> usize {
    1 + SLOTS_OF_TYPE * (bits / 32) as usize
}

/// One iteration of the loop, which no optimiser can sum up over many.
pub fn iteration(state: u32, index: u32) -> u32 {
    (state ^ index).wrapping_mul(state | 1).wrapping_add(index)
}

struct Shader {
    b: Builder,
    uint: Word,
    buffer: Word,
    /// The index of the record's first word.
    record: Word,
}

/// For these widths of floating-point types, in the modes that kernels run in.
pub fn assemble(types: &[(u32, FloatTraits)]) -> Result<Vec<u32>, Error> {
    let mut b = Builder::new();
    b.set_version(1, 5);
    b.capability(Capability::Shader);
    b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let (void, uint, glsl) = (b.type_void(), b.type_int(32, 0), b.ext_inst_import("GLSL.std.450"));
    let words = b.type_runtime_array(uint);
    b.decorate(words, Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
    let block = b.type_struct([words]);
    b.decorate(block, Decoration::Block, []);
    b.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let [buffer, invocation] =
        [(StorageClass::StorageBuffer, block), (StorageClass::Input, uint)].map(|(class, ty)| {
            let pointer = b.type_pointer(None, class, ty);
            b.variable(pointer, None, class, None)
        });
    b.decorate(buffer, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
    b.decorate(buffer, Decoration::Binding, [Operand::LiteralBit32(vulcl_interface::FIRST_IMAGE_BINDING)]);
    b.decorate(invocation, Decoration::BuiltIn, [BuiltIn::LocalInvocationIndex.into()]);
    let signature = b.type_function(void, []);
    let main = b.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    b.entry_point(spirv::ExecutionModel::GLCompute, main, vulcl_interface::ENTRY_POINT, [buffer, invocation]);
    b.execution_mode(main, ExecutionMode::LocalSize, [INVOCATIONS as u32, 1, 1]);

    let start = b.begin_block(None)?;
    let (invocation, record_words) =
        (b.load(uint, None, invocation, None, [])?, b.constant_bit32(uint, 2 * SLOTS as u32));
    let record = b.i_mul(uint, None, invocation, record_words)?;
    let mut shader = Shader { b, uint, buffer, record };
    for &(bits, traits) in types {
        for (capability, mode) in traits.execution_modes() {
            shader.b.capability(capability);
            shader.b.execution_mode(main, mode, [bits]);
        }
        shader.arithmetic(bits, glsl)?;
    }
    shader.long_loop(start)?;
    shader.b.ret()?;
    shader.b.end_function()?;
    Ok(shader.b.module().assemble())
}

impl Shader {
    fn word(&mut self, index: usize) -> Result<Word, Error> {
        let Self { b, uint, buffer, record } = self;
        let [zero, index] = [0, index as u32].map(|number| b.constant_bit32(*uint, number));
        let (index, pointer) =
            (b.i_add(*uint, None, *record, index)?, b.type_pointer(None, StorageClass::StorageBuffer, *uint));
        b.access_chain(pointer, None, *buffer, [zero, index])
    }

    fn load(&mut self, index: usize) -> Result<Word, Error> {
        let word = self.word(index)?;
        self.b.load(self.uint, None, word, None, [])
    }

    fn store(&mut self, index: usize, value: Word) -> Result<(), Error> {
        let word = self.word(index)?;
        self.b.store(word, value, None, [])
    }

    fn arithmetic(&mut self, bits: u32, glsl: Word) -> Result<(), Error> {
        match bits {
            16 => self.b.capability(Capability::Float16),
            64 => self.b.capability(Capability::Float64),
            _ => {}
        }
        let [ty, held] = [bits, bits.max(32)].map(|bits| self.b.type_float(bits, None));
        let (pair, first) = (self.b.type_vector(self.uint, 2), first_slot(bits));
        let mut operands = [0; 4];
        for (slot, operand) in (first..).zip(&mut operands) {
            let words = [self.load(2 * slot)?, self.load(2 * slot + 1)?];
            let pattern = if bits == 64 { self.b.composite_construct(pair, None, words)? } else { words[0] };
            let value = self.b.bitcast(held, None, pattern)?;
            *operand = if ty == held { value } else { self.b.f_convert(ty, None, value)? };
        }
        let [a, b, c, tiny] = operands;
        let function = |builder: &mut Builder, function: Glsl, operands: &[Word]| {
            builder.ext_inst(ty, None, glsl, function as u32, operands.iter().copied().map(Operand::IdRef))
        };
        let mut results = vec![
            function(&mut self.b, Glsl::Fma, &[a, b, c])?,
            self.b.f_div(ty, None, a, b)?,
            function(&mut self.b, Glsl::Sqrt, &[a])?,
            self.b.f_mul(ty, None, tiny, a)?,
        ];
        if bits == 32 {
            results.push(function(&mut self.b, Glsl::Exp2, &[b])?);
        }
        for (slot, result) in (first..).zip(results) {
            self.b.decorate(result, Decoration::NoContraction, []);
            let value = if ty == held { result } else { self.b.f_convert(held, None, result)? };
            let pattern = self.b.bitcast(if bits == 64 { pair } else { self.uint }, None, value)?;
            if bits < 64 {
                self.store(2 * slot, pattern)?;
                continue;
            }
            for half in 0..2 {
                let word = self.b.composite_extract(self.uint, None, pattern, [half])?;
                self.store(2 * slot + half as usize, word)?;
            }
        }
        Ok(())
    }

    /// `*word = (0..*word).fold(1, iteration)`, on the record's first word. `start` is the current block.
    fn long_loop(&mut self, start: Word) -> Result<(), Error> {
        let count = self.load(0)?;
        let (b, uint) = (&mut self.b, self.uint);
        let (boolean, [zero, one]) = (b.type_bool(), [0, 1].map(|number| b.constant_bit32(uint, number)));
        let [header, body, exit, next_state, next_index] = std::array::from_fn(|_| b.id());
        b.branch(header)?;

        b.begin_block(Some(header))?;
        let state = b.phi(uint, None, [(one, start), (next_state, body)])?;
        let index = b.phi(uint, None, [(zero, start), (next_index, body)])?;
        let more = b.u_less_than(boolean, None, index, count)?;
        b.loop_merge(exit, body, spirv::LoopControl::NONE, [])?;
        b.branch_conditional(more, body, exit, [])?;

        b.begin_block(Some(body))?;
        let (mixed, odd) = (b.bitwise_xor(uint, None, state, index)?, b.bitwise_or(uint, None, state, one)?);
        let product = b.i_mul(uint, None, mixed, odd)?;
        b.i_add(uint, Some(next_state), product, index)?;
        b.i_add(uint, Some(next_index), index, one)?;
        b.branch(header)?;

        b.begin_block(Some(exit))?;
        self.store(0, state)
    }
}

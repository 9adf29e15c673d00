//! Builds a SPIR-V module of one function, with shared types and constants and only structured control flow.
//!
//! The modules below add operations on scalars. They also emulate 64-bit integers and avoid the Vulkan driver's faults,
//! so the code that calls them needn't know of either.

mod arithmetic;
mod bit_counts;
mod division;
mod operations;
mod pairs;
mod products;
pub mod scalars;
mod workarounds;

use pairs::Pairs;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::*;
use std::collections::{BTreeSet, HashMap};
use vulcl_interface::Emulated;
use workarounds::Workarounds;

/// A SPIR-V scalar type. Integers have no sign: the operation decides. The two narrow integers exist only in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prim {
    Bool,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

impl Prim {
    /// The register that holds an integer of this width.
    pub fn holding(bits: u32) -> Self {
        if bits <= 32 { Self::U32 } else { Self::U64 }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U8 => 8,
            Self::U16 | Self::F16 => 16,
            Self::U32 | Self::F32 => 32,
            Self::U64 | Self::F64 => 64,
        }
    }
}

/// A scalar result or constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    pub id: Word,
    pub prim: Prim,
}

impl From<Val> for Operand {
    fn from(value: Val) -> Self {
        Self::IdRef(value.id)
    }
}

/// A scalar variable of the function. Vulkan drivers turn these into registers.
#[derive(Clone, Copy)]
pub struct Variable {
    id: Word,
    prim: Prim,
}

enum Construct {
    Branch { otherwise: Option<Word>, merge: Word },
    Loop { header: Word, latch: Word, merge: Word },
}

#[derive(Default)]
pub struct Builder {
    module: dr::Module,
    last_id: Word,
    declared: HashMap<(Op, Option<Word>, Vec<Operand>), Word>,
    constants: HashMap<Word, u64>,
    /// Present where 64-bit integers are emulated.
    pairs: Option<Pairs>,
    /// The 32-bit values that 64-bit ones were extended from.
    extended: HashMap<Word, Val>,
    /// The floats that others are the negations of.
    negated: HashMap<Word, Val>,
    /// Present where the Vulkan driver has faults to avoid.
    workarounds: Option<Workarounds>,
    capabilities: BTreeSet<Capability>,
    glsl: Option<Word>,
    interface: Vec<Operand>,
    variables: Vec<Instruction>,
    blocks: Vec<dr::Block>,
    open: Vec<Construct>,
    /// The current block has its terminator.
    ended: bool,
}

impl Builder {
    pub fn new(emulated: Emulated) -> Self {
        let mut builder = Self { pairs: emulated.int64.then(Pairs::default), ..Self::default() };
        builder.capabilities.extend([Capability::Shader, Capability::VulkanMemoryModel]);
        builder.capabilities.extend((!emulated.addresses).then_some(Capability::PhysicalStorageBufferAddresses));
        let entry = builder.id();
        builder.begin_block(entry);
        builder
    }

    fn id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn requires(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// A new type, constant or variable of the module, which may be decorated.
    pub fn declare_unique(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.id();
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    /// A type or constant of the module, made once.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = (op, ty, operands);
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.declare_unique(op, ty, key.2.clone());
        self.declared.insert(key, id);
        id
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, value: Option<Operand>) {
        let operands = [id_of(id), decoration.into()].into_iter().chain(value).collect();
        self.module.annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    pub fn ty(&mut self, prim: Prim) -> Word {
        self.capabilities.extend(match prim {
            Prim::U8 => Some(Capability::Int8),
            Prim::U16 => Some(Capability::Int16),
            Prim::U64 => Some(Capability::Int64),
            Prim::F16 => Some(Capability::Float16),
            Prim::F64 => Some(Capability::Float64),
            _ => None,
        });
        let bits = Operand::LiteralBit32(prim.bits());
        match prim {
            Prim::Bool => self.declare(Op::TypeBool, None, vec![]),
            Prim::F16 | Prim::F32 | Prim::F64 => self.declare(Op::TypeFloat, None, vec![bits]),
            _ => self.declare(Op::TypeInt, None, vec![bits, Operand::LiteralBit32(0)]),
        }
    }

    /// The scalar type itself for one lane.
    pub fn vector(&mut self, prim: Prim, lanes: u32) -> Word {
        let lane = self.ty(prim);
        if lanes == 1 {
            lane
        } else {
            self.declare(Op::TypeVector, None, vec![id_of(lane), Operand::LiteralBit32(lanes)])
        }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.declare(Op::TypePointer, None, vec![class.into(), id_of(pointee)])
    }

    /// A block whose one member is an array, laid out explicitly.
    pub fn array_block(&mut self, element: Word, stride: u32, length: Word) -> Word {
        let array = self.declare_unique(Op::TypeArray, None, vec![id_of(element), id_of(length)]);
        self.decorate(array, Decoration::ArrayStride, Some(Operand::LiteralBit32(stride)));
        self.block(array, None)
    }

    /// A block with one member.
    pub fn block(&mut self, member: Word, decoration: Option<Decoration>) -> Word {
        let block = self.declare_unique(Op::TypeStruct, None, vec![id_of(member)]);
        self.decorate(block, Decoration::Block, None);
        let zero = Operand::LiteralBit32(0);
        for rest in
            [vec![Decoration::Offset.into(), zero.clone()]].into_iter().chain(decoration.map(|it| vec![it.into()]))
        {
            let operands = [vec![id_of(block), zero.clone()], rest].concat();
            self.module.annotations.push(Instruction::new(Op::MemberDecorate, None, None, operands));
        }
        block
    }

    pub fn constant(&mut self, prim: Prim, bits: u64) -> Val {
        if self.is_paired(prim) {
            let words = [bits, bits >> 32].map(|bits| self.word(bits as u32));
            return self.pair(words);
        }
        let (ty, bits) = (Some(self.ty(prim)), bits & mask(prim.bits()));
        let id = match prim {
            Prim::Bool => self.declare(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, ty, vec![]),
            Prim::U64 | Prim::F64 => self.declare(Op::Constant, ty, vec![Operand::LiteralBit64(bits)]),
            _ => self.declare(Op::Constant, ty, vec![Operand::LiteralBit32(bits as u32)]),
        };
        self.constants.insert(id, bits);
        Val { id, prim }
    }

    pub fn word(&mut self, value: u32) -> Val {
        self.constant(Prim::U32, value.into())
    }

    /// The bits of a constant.
    pub fn known(&self, value: Val) -> Option<u64> {
        self.constants.get(&value.id).copied()
    }

    pub fn specialisation(&mut self, spec_id: u32, default: u32) -> Val {
        let ty = self.ty(Prim::U32);
        let id = self.declare_unique(Op::SpecConstant, Some(ty), vec![Operand::LiteralBit32(default)]);
        self.decorate(id, Decoration::SpecId, Some(Operand::LiteralBit32(spec_id)));
        Val { id, prim: Prim::U32 }
    }

    /// A variable of the function or of the module, by its class.
    pub fn storage(&mut self, class: StorageClass, contents: Word) -> Word {
        let ty = Some(self.pointer(class, contents));
        if class == StorageClass::Function {
            let id = self.id();
            self.variables.push(Instruction::new(Op::Variable, ty, Some(id), vec![class.into()]));
            return id;
        }
        let id = self.declare_unique(Op::Variable, ty, vec![class.into()]);
        self.interface.push(id_of(id));
        id
    }

    pub fn variable(&mut self, prim: Prim) -> Variable {
        if self.is_paired(prim) {
            let words = [(); 2].map(|()| Val { id: self.variable(Prim::U32).id, prim: Prim::U32 });
            return Variable { id: self.pair(words).id, prim };
        }
        let ty = self.ty(prim);
        Variable { id: self.storage(StorageClass::Function, ty), prim }
    }

    pub fn get(&mut self, variable: Variable) -> Val {
        if let Some(words) = self.words_of(variable.id) {
            let words = words.map(|Val { id, prim }| self.get(Variable { id, prim }));
            return self.pair(words);
        }
        self.scalar(Op::Load, variable.prim, vec![id_of(variable.id)])
    }

    pub fn set(&mut self, variable: Variable, value: Val) {
        assert_eq!(variable.prim, value.prim);
        if let Some((places, words)) = self.words_of(variable.id).zip(self.words_of(value.id)) {
            return places
                .into_iter()
                .zip(words)
                .for_each(|(Val { id, prim }, it)| self.set(Variable { id, prim }, it));
        }
        self.effect(Op::Store, vec![id_of(variable.id), value.into()]);
    }

    pub fn clear(&mut self, variable: Variable) {
        let zero = self.constant(variable.prim, 0);
        self.set(variable, zero);
    }

    /// An instruction without a result.
    pub fn effect(&mut self, op: Op, operands: Vec<Operand>) {
        self.push(Instruction::new(op, None, None, operands));
    }

    pub fn result(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.id();
        self.push(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    pub fn scalar(&mut self, op: Op, prim: Prim, mut operands: Vec<Operand>) -> Val {
        if let Some(emulated) = self.on_pairs(op, prim, &operands) {
            return emulated;
        }
        self.break_patterns(op, prim, &mut operands);
        let (ty, result) = (self.ty(prim), Val { id: self.id(), prim });
        let is_lowest_bit = self.note_shape(result, op, &operands);
        self.push(Instruction::new(op, Some(ty), Some(result.id), operands));
        self.hidden_from(|it| it.lowest_bits && is_lowest_bit, result)
    }

    /// An instruction of the GLSL.std.450 set, whose result has the type of its first operand.
    pub fn glsl(&mut self, op: GlslStd450Op, operands: &[Val]) -> Val {
        let set = self.glsl.unwrap_or_else(|| self.id());
        self.glsl = Some(set);
        let head = [id_of(set), Operand::LiteralExtInstInteger(op as u32)];
        self.scalar(
            Op::ExtInst,
            operands[0].prim,
            head.into_iter().chain(operands.iter().map(|&it| it.into())).collect(),
        )
    }

    fn push(&mut self, instruction: Instruction) {
        assert!(!self.ended, "code follows a break");
        if instruction.operands.iter().flat_map(Operand::id_ref_any).any(|id| self.words_of(id).is_some()) {
            // No instruction can take a pair. Requiring a capability that the device lacks makes this a build error.
            self.require(Capability::Int64);
        }
        self.blocks.last_mut().expect("there is a block").instructions.push(instruction);
    }

    /// Ends the current block with a jump, unless a break has ended it.
    fn jump(&mut self, to: Word) {
        if !self.ended {
            self.effect(Op::Branch, vec![id_of(to)]);
            self.ended = true;
        }
    }

    fn begin_block(&mut self, label: Word) {
        let label = Some(Instruction::new(Op::Label, None, Some(label), vec![]));
        self.blocks.push(dr::Block { label, instructions: Vec::new() });
        self.ended = false;
    }

    pub fn begin_if(&mut self, condition: Val) {
        let [then, otherwise, merge] = [(); 3].map(|()| self.id());
        self.effect(Op::SelectionMerge, vec![id_of(merge), SelectionControl::NONE.into()]);
        self.effect(Op::BranchConditional, vec![condition.into(), id_of(then), id_of(otherwise)]);
        self.begin_block(then);
        self.open.push(Construct::Branch { otherwise: Some(otherwise), merge });
    }

    pub fn begin_else(&mut self) {
        let Some(Construct::Branch { otherwise, merge }) = self.open.last_mut() else { panic!("no branch is open") };
        let (otherwise, merge) = (otherwise.take().expect("a branch has one else"), *merge);
        self.jump(merge);
        self.begin_block(otherwise);
    }

    pub fn begin_loop(&mut self, control: LoopControl) {
        let [header, body, latch, merge] = [(); 4].map(|()| self.id());
        self.jump(header);
        self.begin_block(header);
        self.effect(Op::LoopMerge, vec![id_of(merge), id_of(latch), control.into()]);
        self.jump(body);
        self.begin_block(body);
        self.open.push(Construct::Loop { header, latch, merge });
    }

    /// Leaves the innermost loop. Only the end of a branch's arm may follow.
    pub fn break_loop(&mut self) {
        let merge = |open: &Construct| if let Construct::Loop { merge, .. } = open { Some(*merge) } else { None };
        self.jump(self.open.iter().rev().find_map(merge).expect("a loop is open"));
    }

    pub fn break_if(&mut self, condition: Val) {
        self.begin_if(condition);
        self.break_loop();
        self.end();
    }

    /// Closes the innermost construct, a loop, which takes another iteration where `condition` is `continues`.
    pub fn end_loop_on(&mut self, condition: Val, continues: bool) {
        let Some(Construct::Loop { header, latch, merge }) = self.open.pop() else { panic!("no loop is open") };
        self.jump(latch);
        self.begin_block(latch);
        let [yes, no] = if continues { [header, merge] } else { [merge, header] };
        self.effect(Op::BranchConditional, vec![condition.into(), id_of(yes), id_of(no)]);
        self.begin_block(merge);
    }

    /// Closes the innermost branch or loop.
    pub fn end(&mut self) {
        if let Some(Construct::Branch { otherwise: Some(_), .. }) = self.open.last() {
            self.begin_else();
        }
        match self.open.pop().expect("a construct is open") {
            Construct::Branch { merge, .. } => {
                self.jump(merge);
                self.begin_block(merge);
            }
            Construct::Loop { header, latch, merge } => {
                self.jump(latch);
                self.begin_block(latch);
                self.jump(header);
                self.begin_block(merge);
            }
        }
    }

    /// `modes` are execution modes with their one literal, if they have it.
    pub fn finish(mut self, entry_point: &str, modes: &[(ExecutionMode, Option<u32>)]) -> Vec<u32> {
        self.effect(Op::Return, vec![]);
        let void = self.declare(Op::TypeVoid, None, vec![]);
        let signature = self.declare(Op::TypeFunction, None, vec![id_of(void)]);
        let main = self.id();
        let plain = |op, operands| Instruction::new(op, None, None, operands);

        let mut header = dr::ModuleHeader::new(self.last_id + 1);
        header.set_version(1, 5);
        let mut module = dr::Module { header: Some(header), ..self.module };
        module.capabilities = self.capabilities.iter().map(|&it| plain(Op::Capability, vec![it.into()])).collect();
        let has = |capability| self.capabilities.contains(&capability);
        let reconverges = modes.iter().any(|&(mode, _)| mode == ExecutionMode::SubgroupUniformControlFlowKHR);
        let extensions = [
            (has(Capability::WorkgroupMemoryExplicitLayoutKHR), "SPV_KHR_workgroup_memory_explicit_layout"),
            (
                has(Capability::AtomicFloat32AddEXT) || has(Capability::AtomicFloat64AddEXT),
                "SPV_EXT_shader_atomic_float_add",
            ),
            (has(Capability::DotProduct), "SPV_KHR_integer_dot_product"),
            (has(Capability::ShaderClockKHR), "SPV_KHR_shader_clock"),
            (reconverges, "SPV_KHR_subgroup_uniform_control_flow"),
        ];
        let needed = extensions.into_iter().filter(|(is_needed, _)| *is_needed);
        module.extensions.extend(needed.map(|(_, name)| plain(Op::Extension, vec![name.into()])));
        let import = |set| Instruction::new(Op::ExtInstImport, None, Some(set), vec!["GLSL.std.450".into()]);
        module.ext_inst_imports.extend(self.glsl.map(import));
        let has_addresses = self.capabilities.contains(&Capability::PhysicalStorageBufferAddresses);
        let addressing =
            if has_addresses { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
        let models = vec![addressing.into(), MemoryModel::Vulkan.into()];
        module.memory_model = Some(plain(Op::MemoryModel, models));
        let entry = vec![ExecutionModel::GLCompute.into(), id_of(main), entry_point.into()];
        module.entry_points.push(plain(Op::EntryPoint, [entry, self.interface].concat()));
        for &(mode, literal) in modes {
            let operands = [id_of(main), mode.into()].into_iter().chain(literal.map(Operand::LiteralBit32)).collect();
            module.execution_modes.push(plain(Op::ExecutionMode, operands));
        }
        self.blocks[0].instructions.splice(0..0, self.variables);
        let operands = vec![FunctionControl::NONE.into(), id_of(signature)];
        module.functions.push(dr::Function {
            def: Some(Instruction::new(Op::Function, Some(void), Some(main), operands)),
            end: Some(plain(Op::FunctionEnd, vec![])),
            parameters: Vec::new(),
            blocks: self.blocks,
        });
        module.assemble()
    }
}

pub fn id_of(id: Word) -> Operand {
    Operand::IdRef(id)
}

/// The low `bits` bits, 1 to 64 of them.
pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

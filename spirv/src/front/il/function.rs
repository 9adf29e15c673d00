//! Functions and their control flow. Each block of the SPIR-V is one block of the IR.

use super::constants::as_operation;
use super::types::Ty;
use super::{Instruction, Reader, Val, after, at, list, number, quoted, word};
use crate::analysis::intrinsics::UNTRANSLATED;
use crate::error::{Error, Result, error};
use crate::llvm::Space;
use rspirv::spirv::{Decoration, FPFastMathMode, FunctionParameterAttribute, Op::*};
use std::collections::{HashMap, HashSet};
// Not the instruction of that name.
use std::string::String;

/// The function that is being written.
#[derive(Default)]
pub struct Body {
    /// The first block, for variables, and for what the module defines and the IR has no constant for.
    prologue: Vec<String>,
    lines: Vec<String>,
    /// `None` while one of the module's is being computed.
    values: HashMap<u32, Option<Val>>,
    /// The image and the sampler of each sampled image.
    pub pairs: HashMap<u32, [Val; 2]>,
    temporaries: u32,
    block: u32,
    /// How many edges lead from one block to another.
    edges: HashMap<(u32, u32), usize>,
    /// For the floating-point operations of the instruction at hand.
    pub float_flags: &'static str,
}

impl<'a> Reader<'a> {
    pub(super) fn function(&mut self, instructions: &[Instruction<'a>]) -> Result<()> {
        let [header @ Instruction { op: Function, .. }, code @ .., Instruction { op: FunctionEnd, .. }] = instructions
        else {
            return Err(error!("the SPIR-V has a function without its start or its end"));
        };
        self.body = Body::default();
        let parameters: Vec<_> = code.iter().copied().filter(|it| it.op == FunctionParameter).collect();
        // Whatever calls a function has values of its types, and so fails where they do.
        let defined = self.define_function(*header, &parameters, code);
        self.define_kernels(header.result, &parameters, defined)
    }

    /// Gives its parameters as the IR spells them.
    fn define_function(
        &mut self,
        header: Instruction,
        parameters: &[Instruction],
        code: &[Instruction<'a>],
    ) -> Result<String> {
        let ((linkage, name), result) = (self.linkage(header.result), self.ty(header.ty)?);
        let signature = list(parameters.iter().map(|&it| self.parameter(it)).collect::<Result<Vec<_>>>()?);
        let Some(first) = code.iter().find(|it| it.op == Label) else {
            self.declare(&name, &result, &signature);
            return Ok(signature);
        };
        let body = self.blocks(code, first.result).unwrap_or_else(|why| self.untranslated(&why, &result));
        self.text +=
            &format!("define {linkage} spir_func {result} {name}({signature}) convergent nounwind {{\n{body}\n}}\n");
        Ok(signature)
    }

    fn blocks(&mut self, code: &[Instruction<'a>], first: u32) -> Result<String> {
        let mut phis = Vec::new();
        for &it in code.iter().filter(|it| it.op != FunctionParameter) {
            if let Some(opcode) = it.unknown {
                return Err(error!("the SPIR-V has the unknown opcode {opcode}"));
            }
            phis.extend((it.op == Phi).then_some((self.body.lines.len(), self.body.block, it)));
            self.define(it).map_err(|why| at(why, it))?;
        }
        for (line, block, phi) in phis {
            let incoming = self.incoming(phi, block).map_err(|why| at(why, phi))?;
            self.body.lines[line] += &incoming;
        }
        let [prologue, lines] = [&self.body.prologue, &self.body.lines].map(|lines| lines.join("\n"));
        Ok(format!("{prologue}\nbr label %b{first}\n{lines}"))
    }

    /// A body that fails each kernel which reaches it.
    pub(super) fn untranslated(&mut self, why: &Error, result: &Ty) -> String {
        let name = format!("@{}", quoted(&format!("{UNTRANSLATED}{}", why.message)));
        self.declare(&name, &Ty::Void, "");
        let value = if *result == Ty::Void { "void".into() } else { result.zero().to_string() };
        format!("call spir_func void {name}()\nret {value}")
    }

    /// Defines a parameter, and gives its part of the signature.
    fn parameter(&mut self, it: Instruction) -> Result<String> {
        let value = Val::new(&self.ty(it.ty)?, format!("%p{}", it.result));
        let attribute = match value.ty {
            Ty::Pointer(..) if self.is_by_value(it.result) => format!("byval({})", self.pointee(&value.ty)?),
            Ty::Pointer(Space::Local, _) => format!("align {}", self.alignment(it.result, &self.pointee(&value.ty)?)),
            _ => "".into(),
        };
        let text = format!("{} {attribute} {}", value.ty, value.text);
        self.body.values.insert(it.result, Some(value));
        Ok(text)
    }

    pub(super) fn is_by_value(&self, parameter: u32) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr)
            .any(|it| it == [FunctionParameterAttribute::ByVal as u32])
    }

    /// LLVM wants a value for each edge, and SPIR-V has one for each block. Khronos's translator repeats it.
    fn incoming(&mut self, phi: Instruction, block: u32) -> Result<String> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        for &[value, from] in phi.operands.as_chunks().0.iter().filter(|[_, from]| seen.insert(*from)) {
            let entry = format!("[{}, %b{from}]", self.value(value)?.text);
            entries.extend(std::iter::repeat_n(entry, self.body.edges.get(&(from, block)).copied().unwrap_or(0)));
        }
        Ok(list(entries))
    }

    fn define(&mut self, it: Instruction<'a>) -> Result<()> {
        let mode = self.decoration(it.result, Decoration::FPFastMathMode).unwrap_or(0);
        let is_fast = mode & FPFastMathMode::FAST.bits() != 0 || self.options.has("-cl-fast-relaxed-math");
        let may_fuse = mode & FPFastMathMode::ALLOW_CONTRACT.bits() != 0;
        self.body.float_flags = if is_fast {
            "fast"
        } else if may_fuse {
            "contract"
        } else {
            ""
        };
        if it.ty == 0 {
            return self.statement(it);
        }
        let value = self.operation(it, &self.ty(it.ty)?)?;
        self.body.values.insert(it.result, Some(value));
        Ok(())
    }

    /// An instruction without a result.
    fn statement(&mut self, it: Instruction) -> Result<()> {
        let line = match it.op {
            Nop | Line | NoLine | LoopMerge | SelectionMerge | LifetimeStart | LifetimeStop | AssumeTrueKHR => {
                return Ok(());
            }
            LoopControlINTEL | AliasDomainDeclINTEL | AliasScopeDeclINTEL | AliasScopeListDeclINTEL => return Ok(()),
            SubgroupBlockWriteINTEL | SubgroupImageBlockWriteINTEL => {
                return self.intel_subgroup_operation(it, &Ty::Void).map(drop);
            }
            Label => {
                self.body.block = it.result;
                format!("b{}:", it.result)
            }
            Branch => format!("br {}", self.edge(word(it, 0)?)),
            BranchConditional => {
                format!("br {}, {}, {}", self.operand(it, 0)?, self.edge(word(it, 1)?), self.edge(word(it, 2)?))
            }
            Switch => {
                let selector = self.operand(it, 0)?;
                let words = if selector.ty.bits() > 32 { 2 } else { 1 };
                let case = |case: &[u32]| {
                    format!("{}, {} ", selector.ty.constant(number(&case[..words])), self.edge(case[words]))
                };
                let cases: String = after(it, 2).chunks_exact(words + 1).map(case).collect();
                format!("switch {selector}, {} [{cases}]", self.edge(word(it, 1)?))
            }
            Return => "ret void".into(),
            ReturnValue => format!("ret {}", self.operand(it, 0)?),
            Unreachable => "unreachable".into(),
            Store | CopyMemory | CopyMemorySized => return self.write_memory(it),
            ImageWrite => return self.image_operation(it, &Ty::Void).map(drop),
            _ => return self.synchronise(it, &Ty::Void).map(drop),
        };
        self.effect(line);
        Ok(())
    }

    fn operation(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let family = |prefix| format!("{:?}", it.op).starts_with(prefix);
        match it.op {
            Phi => Ok(self.emit(ty, format!("phi {ty} "))),
            Undef => Ok(Val::new(ty, "undef")),
            CopyObject | ExpectKHR | FPGARegALTERA => self.operand(it, 0),
            // Nothing is fused or regrouped across this.
            ArithmeticFenceEXT => self.operand(it, 0).map(|value| self.emit(ty, format!("freeze {value}"))),
            Variable => self.private_variable(it, ty),
            FunctionCall => {
                let (name, arguments) = (self.linkage(word(it, 0)?).1, self.operands(after(it, 1))?);
                Ok(self.emit(ty, format!("call spir_func {ty} {name}({})", list(arguments))))
            }
            ExtInst => self.extended(it, ty),
            Load
            | AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | PtrDiff
            | SizeOf
            | Bitcast
            | ConvertPtrToU
            | ConvertUToPtr
            | PtrCastToGeneric
            | GenericCastToPtr
            | GenericCastToPtrExplicit
            | GenericPtrMemSemantics => self.pointer_operation(it, ty),
            CompositeConstruct | CompositeExtract | CompositeInsert | CopyLogical | VectorExtractDynamic
            | VectorInsertDynamic | VectorShuffle => self.composite_operation(it, ty),
            ConstantSampler | SampledImage => self.image_operation(it, ty),
            _ => match self.arithmetic(it, ty)? {
                Some(value) => Ok(value),
                None if family("Image") => self.image_operation(it, ty),
                None if family("Subgroup") => self.intel_subgroup_operation(it, ty),
                None if family("Group") => self.group_operation(it, ty),
                None => self.synchronise(it, ty),
            },
        }
    }

    fn edge(&mut self, to: u32) -> String {
        *self.body.edges.entry((self.body.block, to)).or_default() += 1;
        format!("label %b{to}")
    }

    pub(super) fn value(&mut self, id: u32) -> Result<Val> {
        let undefined = || self.lacking(id, "isn't a value that is defined before its use");
        if let Some(value) = self.body.values.get(&id) {
            return value.clone().ok_or_else(undefined);
        }
        if let Some(constant) = self.constants.get(&id) {
            return Ok(constant.clone());
        }
        let definition = as_operation(
            *self
                .definitions
                .get(&id)
                .filter(|it| it.ty != 0 && !self.failures.contains_key(&id))
                .ok_or_else(undefined)?,
        )?;
        self.body.values.insert(id, None);
        // What a definition needs reaches the prologue first, as each instruction asks for its operands.
        let lines = std::mem::take(&mut self.body.lines);
        let value = self.operation(definition, &self.ty(definition.ty)?)?;
        self.body.prologue.extend(std::mem::replace(&mut self.body.lines, lines));
        self.body.values.insert(id, Some(value.clone()));
        Ok(value)
    }

    pub(super) fn operand(&mut self, it: Instruction, index: usize) -> Result<Val> {
        self.value(word(it, index)?)
    }

    pub(super) fn operands(&mut self, ids: &[u32]) -> Result<Vec<Val>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub(super) fn effect(&mut self, line: String) {
        self.body.lines.push(line);
    }

    fn temporary(&mut self, ty: &Ty) -> Val {
        self.body.temporaries += 1;
        Val::new(ty, format!("%t{}", self.body.temporaries))
    }

    pub(super) fn emit(&mut self, ty: &Ty, operation: String) -> Val {
        let value = self.temporary(ty);
        self.effect(if *ty == Ty::Void { operation } else { format!("{} = {operation}", value.text) });
        value
    }

    pub(super) fn allocate(&mut self, contents: &Ty, alignment: u32) -> Val {
        let pointer = self.temporary(&Ty::Pointer(Space::Private, 0));
        self.body.prologue.push(format!("{} = alloca {contents}, align {alignment}", pointer.text));
        pointer
    }
}

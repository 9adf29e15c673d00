//! Lays a program's variables, constants and strings out as the bytes of its data segment.

use crate::analysis::pointers::{HOST_NAME, SEGMENT_OFFSET, is_in_segment, steps};
use crate::error::{Result, error};
use crate::llvm::{Layout, Module, Opcode, Value, ValueKind};
use std::collections::HashMap;
use vulcl_interface::DataSegment;

/// The segment's size is limited, since the application's process holds several copies of it.
const MOST_BYTES: u64 = 1 << 30;

struct Data<'m> {
    segment: DataSegment,
    offsets: HashMap<Value<'m>, u64>,
    layout: Layout<'m>,
}

/// A constant that is a number, or an offset from the segment's address.
struct Word {
    value: u64,
    is_address: bool,
}

pub fn alignment_of(variable: Value, layout: Layout) -> u32 {
    variable.alignment().max(layout.alignment(variable.contents()))
}

/// Each variable keeps its offset, which `pointers::segment_offset` then gives in all copies of the module.
pub fn lay_out(module: &Module) -> Result<DataSegment> {
    let Data { segment, offsets, .. } = Data::of(module)?;
    offsets
        .into_iter()
        .for_each(|(variable, offset)| variable.set_metadata(SEGMENT_OFFSET, module.word(offset as u32)));
    Ok(segment)
}

impl<'m> Data<'m> {
    fn of(module: &'m Module) -> Result<Self> {
        let mut data = Self { segment: DataSegment::default(), offsets: HashMap::new(), layout: module.layout() };
        let variables: Vec<_> = module.variables().filter(|it| is_in_segment(*it) && it.is_used()).collect();
        let mut end = 0u64;
        for &variable in &variables {
            let alignment = alignment_of(variable, data.layout).into();
            data.segment.alignment = data.segment.alignment.max(alignment);
            let offset = end.next_multiple_of(alignment);
            data.offsets.insert(variable, offset);
            // Even an empty variable has an address of its own.
            end = offset.saturating_add(data.layout.size(variable.contents()).max(1));
            if end.max(alignment) > MOST_BYTES {
                let (name, most) = (variable.name(), MOST_BYTES >> 30);
                return Err(error!("with '{name}' the program's variables and constants take more than {most} GiB"));
            }
        }
        data.segment.bytes = vec![0; end as usize];
        for variable in variables {
            let initializer = variable.initializer().expect("every used variable is defined");
            data.write(data.offsets[&variable], initializer)?;
            if let Some(&[name]) = variable.metadata(HOST_NAME).as_deref() {
                let (start, size) = (data.offsets[&variable] as usize, data.layout.size(variable.contents()) as usize);
                data.segment.named.push((name.string().into(), start..start + size));
            }
        }
        Ok(data)
    }

    fn write(&mut self, offset: u64, constant: Value<'m>) -> Result<()> {
        match constant.kind() {
            ValueKind::Zero => Ok(()),
            ValueKind::Aggregate => (0..)
                .zip(self.layout.members(constant.ty()))
                .try_for_each(|(index, (start, _))| self.write(offset + start, constant.member(index))),
            _ => {
                let size = self.layout.size(constant.ty()) as usize;
                let holds_address = size >= self.layout.address_bytes() as usize;
                let word = self.evaluate(constant).filter(|word| size <= 8 && (holds_address || !word.is_address));
                let word =
                    word.ok_or_else(|| error!("the constant `{constant}` isn't known before the kernel runs"))?;
                self.segment.bytes[offset as usize..][..size].copy_from_slice(&word.value.to_le_bytes()[..size]);
                self.segment.relocations.extend(word.is_address.then_some(offset));
                Ok(())
            }
        }
    }

    fn evaluate(&self, constant: Value<'m>) -> Option<Word> {
        use Opcode::*;
        let operand = |index| self.evaluate(constant.operand(index));
        match constant.kind() {
            ValueKind::Zero => Some(Word { value: 0, is_address: false }),
            ValueKind::Number => Some(Word { value: constant.bits()?, is_address: false }),
            ValueKind::Variable => Some(Word { value: *self.offsets.get(&constant)?, is_address: true }),
            ValueKind::Expression(LLVMAddrSpaceCast | LLVMPtrToInt | LLVMIntToPtr | LLVMBitCast) => operand(0),
            ValueKind::Expression(LLVMGetElementPtr) => {
                let (base, steps) = (operand(0)?, steps(constant, self.layout));
                steps.scaled.is_empty().then(|| Word { value: base.value.wrapping_add(steps.constant), ..base })
            }
            ValueKind::Expression(LLVMAdd) => {
                let (a, b) = (operand(0)?, operand(1)?);
                let is_address = a.is_address || b.is_address;
                (!(a.is_address && b.is_address)).then(|| Word { value: a.value.wrapping_add(b.value), is_address })
            }
            ValueKind::Expression(LLVMSub) => {
                let (a, b) = (operand(0)?, operand(1)?);
                let is_address = a.is_address != b.is_address;
                (a.is_address || !b.is_address).then(|| Word { value: a.value.wrapping_sub(b.value), is_address })
            }
            _ => None,
        }
    }
}

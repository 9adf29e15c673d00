//! A call of printf appends one record to the launch's buffer, as [`vulcl_interface::printf`] lays it out.

use super::Emitter;
use super::builder::scalars::Piece;
use super::builder::{Prim, Val};
use super::memory::{Access, Atomic};
use crate::error::{Result, error};
use crate::llvm::{AtomicOp, Value};
use rspirv::spirv::Op;
use vulcl_interface::printf::{CAPACITY_OFFSET, HEADER_BYTES, LOST_OFFSET, MOST_LOST, RESERVED_OFFSET, Shape};
use vulcl_interface::{Binding, Hidden};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn printf(&mut self, call: Value<'m>) -> Result<Val> {
        let record = self.record(call)?;
        let bytes = record.iter().map(|piece| piece.bits / 8).sum::<u32>();
        let [reserved, capacity, lost, records] = [RESERVED_OFFSET, CAPACITY_OFFSET, LOST_OFFSET, HEADER_BYTES]
            .map(|offset| self.in_record(Binding::Printf, Hidden::Printf, offset));
        let (result, failure, success) =
            (self.spirv.variable(Prim::U32), self.spirv.word(u32::MAX), self.spirv.word(0));
        self.spirv.set(result, failure);

        // Once the buffer is full the count stops growing, so it can't wrap around.
        let [used, room] = [&reserved, &capacity].map(|word| self.atomic(word, Prim::U32, Atomic::Load));
        let is_open = self.spirv.compare(Op::ULessThanEqual, used, room);
        self.spirv.begin_if(is_open);
        let size = self.spirv.word(bytes);
        let start = self.atomic(&reserved, Prim::U32, Atomic::Update(AtomicOp::LLVMAtomicRMWBinOpAdd, size));
        let end = self.spirv.binary(Op::IAdd, start, size);
        let fits = self.spirv.compare(Op::ULessThanEqual, end, room);
        self.spirv.begin_if(fits);
        let place = records.advanced(&mut self.spirv, start);
        self.store_bytes(&place, &record, Access::aligned(4));
        self.spirv.set(result, success);
        self.spirv.begin_else();
        self.atomic(&capacity, Prim::U32, Atomic::Update(AtomicOp::LLVMAtomicRMWBinOpUMin, start));
        self.spirv.end();
        self.spirv.end();

        let result = self.spirv.get(result);
        let has_failed = self.spirv.compare(Op::IEqual, result, failure);
        self.spirv.begin_if(has_failed);
        let (count, most) = (self.atomic(&lost, Prim::U32, Atomic::Load), self.spirv.word(MOST_LOST));
        let is_counting = self.spirv.compare(Op::ULessThan, count, most);
        self.spirv.begin_if(is_counting);
        let one = self.spirv.word(1);
        self.atomic(&lost, Prim::U32, Atomic::Update(AtomicOp::LLVMAtomicRMWBinOpAdd, one));
        self.spirv.end();
        self.spirv.end();
        Ok(result)
    }

    fn record(&mut self, call: Value<'m>) -> Result<Vec<Piece>> {
        let arguments = call.arguments();
        let (&format, arguments) = arguments.split_first().ok_or_else(|| error!("printf needs a format"))?;
        let format = self.single(format)?;
        let mut record = vec![self.spirv.piece_of(format, 64)];
        for &argument in arguments {
            let (values, lane_bytes) = (self.value(argument)?, self.lane_scalar(argument.ty())?.bytes());
            let shape = Shape { lanes: values.len() as u8, lane_bytes: lane_bytes as u8 };
            let lanes: Vec<_> = values.into_iter().map(|lane| self.spirv.piece_of(lane, 8 * lane_bytes)).collect();
            record.push(Piece { value: self.spirv.word(shape.to_word()), bits: 32 });
            record.extend(self.spirv.recut(&lanes, (0..shape.padded_bytes() / 4).map(|_| 32)));
        }
        let bytes = 4 + record.iter().map(|piece| piece.bits / 8).sum::<u32>();
        record.insert(0, Piece { value: self.spirv.word(bytes), bits: 32 });
        Ok(record)
    }
}

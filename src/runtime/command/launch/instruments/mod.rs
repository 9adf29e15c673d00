//! The record of a launch that looks for races or counts its work. It is on the device from the first slice to the last,
//! and its start is then copied to the host.

mod counts;
mod races;
mod shadow;

pub use counts::class;

use super::{facts::Extent, range::NdRange};
use crate::error::Result;
use crate::runtime::program::Code;
use crate::vulkan::{Batch, Buffer, Region, Scratch, Span};
use shadow::{Object, Shadow};
use std::sync::Arc;
use vulcl_interface::{Hidden, counters};

pub struct Instruments {
    code: Arc<Code>,
    range: NdRange,
    class: u64,
    objects: Arc<[Object]>,
    record: Option<Record>,
    results: Option<Scratch>,
}

struct Record {
    buffer: Buffer,
    /// How much of it the host reads.
    result_bytes: usize,
    /// `None` for counters.
    shadow: Option<Shadow>,
}

impl Instruments {
    #[inline]
    pub fn of(code: &Arc<Code>, extents: &[Extent], range: &NdRange, class: u64) -> Option<Box<Self>> {
        let (kernel, (record, results)) = (code.signature(), Default::default());
        // A kernel that does nothing has counts too.
        let has_any = kernel.legend.counters.is_some()
            || (kernel.legend.races.is_some() && kernel.hidden_offset(Hidden::Instruments).is_some());
        let objects = || Object::all(code, extents).into();
        has_any.then(|| Self { code: code.clone(), range: *range, class, objects: objects(), record, results }.into())
    }

    pub fn again(&self) -> Box<Self> {
        Self { code: self.code.clone(), objects: self.objects.clone(), record: None, results: None, ..*self }.into()
    }

    /// Makes the record, unless an earlier slice has.
    pub fn record(&mut self, batch: &mut Batch, local_bytes: u32) -> Result<Span> {
        if let Some(record) = &self.record {
            return Ok(Span::of(&record.buffer));
        }
        let (record, header) = match &self.code.signature().legend.counters {
            Some(legend) => {
                let (buffer, result_bytes) = (self.code.gpu().buffer(legend.record_bytes())?, legend.record_bytes());
                let items = self.range.padded_items();
                (Record { buffer, result_bytes, shadow: None }, counters::Legend::header(items).to_vec())
            }
            None => {
                let (shadow, buffer) = Shadow::allocate(&self.code, &self.objects, &self.range, local_bytes)?;
                let header = shadow.header.to_bytes();
                (Record { buffer, result_bytes: shadow.result_bytes, shadow: Some(shadow) }, header)
            }
        };
        let (buffer, staged) = (&self.record.insert(record).buffer, batch.scratch(header.len())?);
        batch.bytes(staged).write(&header);
        // Its memory may be a released buffer's.
        batch.barrier();
        batch.fill(buffer, 0, buffer.size(), &[0])?;
        batch.barrier();
        batch.upload(staged, buffer, [Region { from: 0, to: 0, len: header.len() }]);
        batch.barrier();
        Ok(Span::of(buffer))
    }

    /// The groups of a dispatch, where dispatches share the shadow of local memory, and so must take turns.
    pub fn most_groups(&self) -> Option<[u32; 3]> {
        let header = &self.record.as_ref()?.shadow.as_ref()?.header;
        (header.local_cells > 0).then_some(header.most_groups)
    }

    /// Follows the last dispatch.
    pub fn collect(&mut self, batch: &mut Batch) -> Result<()> {
        let Record { buffer, result_bytes, .. } = self.record.as_ref().expect("the launch has been recorded");
        let results = batch.results(&[], *result_bytes)?;
        batch.barrier();
        batch.download(buffer, results, [Region { from: 0, to: 0, len: *result_bytes }]);
        self.results = Some(results);
        Ok(())
    }

    pub fn finish(&mut self, batch: &Batch) -> Result<()> {
        let Some(results) = self.results.take() else { return Ok(()) };
        let bytes = batch.fetch(results)?.to_vec();
        match self.record.take().and_then(|record| record.shadow) {
            Some(shadow) => races::report(&self.code, &self.range, &self.objects, &shadow, &bytes),
            None => counts::publish(&self.code, self.class, &self.objects, &bytes),
        }
        Ok(())
    }
}

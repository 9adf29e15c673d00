//! The image intrinsics of `kernels/builtins/image.cl`, on descriptors as [`vulcl_interface`] lays them out.
//!
//! OpenCL C has no image variables, so after inlining each use names a kernel parameter.

use super::Emitter;
use super::builder::{Builder, Prim, Val, id_of};
use crate::analysis::intrinsics::ImageOp;
use crate::error::{Result, error};
use crate::llvm::{TypeKind, Value};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op, StorageClass, Word};
use std::collections::HashMap;
use vulcl_interface::{FIRST_IMAGE_BINDING, ImageUse, ImageView};

#[derive(Default)]
pub struct Images<'m> {
    arguments: HashMap<Value<'m>, Image>,
    /// By binding and type: a kernel may read one image as floats in one branch, and as integers in another.
    variables: HashMap<(u32, Word), Word>,
}

#[derive(Clone)]
struct Image {
    binding: u32,
    usage: ImageUse,
    words: Vec<Val>,
}

/// The four lanes of a texel.
struct Texel {
    prim: Prim,
    lane: Word,
    vector: Word,
    /// Vulkan wants the sign in the type here, and nowhere else.
    is_signed: bool,
}

impl<'m> Images<'m> {
    /// To be called for each image argument in order, used or not.
    pub fn receive(&mut self, parameter: Value<'m>, usage: ImageUse, words: Vec<Val>) {
        let binding = FIRST_IMAGE_BINDING + self.arguments.values().map(|it| it.usage.bindings() as u32).sum::<u32>();
        self.arguments.insert(parameter, Image { binding, usage, words });
    }

    pub fn any_is_read_and_written(&self) -> bool {
        self.arguments.values().any(|image| image.usage.reads && image.usage.writes)
    }

    fn load(&mut self, spirv: &mut Builder, binding: u32, ty: Word) -> Word {
        let variable = *self.variables.entry((binding, ty)).or_insert_with(|| {
            let variable = spirv.storage(StorageClass::UniformConstant, ty);
            spirv.decorate(variable, Decoration::DescriptorSet, Some(Operand::LiteralBit32(0)));
            spirv.decorate(variable, Decoration::Binding, Some(Operand::LiteralBit32(binding)));
            variable
        });
        spirv.result(Op::Load, ty, vec![id_of(variable)])
    }
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn image_operation(
        &mut self,
        operation: ImageOp,
        is_raw: bool,
        is_signed: bool,
        call: Value<'m>,
    ) -> Result<Vec<Val>> {
        let image = self.images.arguments.get(&call.operand(0)).cloned();
        let image = image.ok_or_else(|| error!("an image must be a kernel's argument, not one chosen at run time"))?;
        if operation == ImageOp::Words {
            return Ok(image.words);
        }
        let lanes = if operation == ImageOp::Write { call.operand(2) } else { call }.ty().lane();
        let texel = Texel::new(&mut self.spirv, lanes.kind() == TypeKind::Float, is_signed);
        let (view, ty) = (image.usage.kind.view(), image_type(&mut self.spirv, image.usage, &texel));
        let loaded = self.images.load(&mut self.spirv, image.binding + u32::from(is_raw), ty);
        let axes = match view {
            ImageView::TexelBuffer => 1,
            ImageView::Flat => 2,
            ImageView::Layers | ImageView::Volume => 3,
        };
        let place = self.value(call.operand(1))?;
        let place = id_of(self.spirv.gather(&place[..axes]));
        let level = |zero: Val| vec![ImageOperands::LOD.into(), zero.into()];
        // Fences order only the accesses that are marked as non-private.
        let shared = image.usage.reads.then_some(ImageOperands::NON_PRIVATE_TEXEL.into());
        let result = match operation {
            ImageOp::Load => {
                self.spirv.require(Capability::StorageImageReadWithoutFormat);
                self.spirv.result(
                    Op::ImageRead,
                    texel.vector,
                    [id_of(loaded), place].into_iter().chain(shared).collect(),
                )
            }
            ImageOp::Write => {
                let lanes = self.value(call.operand(2))?;
                let value = texel.pack(&mut self.spirv, &lanes);
                self.spirv.require(Capability::StorageImageWriteWithoutFormat);
                self.spirv
                    .effect(Op::ImageWrite, [id_of(loaded), place, id_of(value)].into_iter().chain(shared).collect());
                return Ok(Vec::new());
            }
            ImageOp::Filter => {
                let wrap = call.operand(2).bits().expect("the library names a constant address mode");
                let sampler = self.spirv.declare(Op::TypeSampler, None, vec![]);
                let sampler = self.images.load(&mut self.spirv, wrap as u32, sampler);
                let pair = self.spirv.declare(Op::TypeSampledImage, None, vec![id_of(ty)]);
                let pair = self.spirv.result(Op::SampledImage, pair, vec![id_of(loaded), id_of(sampler)]);
                let operands = [vec![id_of(pair), place], level(self.spirv.constant(Prim::F32, 0))].concat();
                self.spirv.result(Op::ImageSampleExplicitLod, texel.vector, operands)
            }
            _ => {
                let level = if view == ImageView::TexelBuffer { Vec::new() } else { level(self.spirv.word(0)) };
                self.spirv.result(Op::ImageFetch, texel.vector, [vec![id_of(loaded), place], level].concat())
            }
        };
        Ok(texel.unpack(&mut self.spirv, result))
    }
}

impl Texel {
    fn new(spirv: &mut Builder, is_float: bool, is_signed: bool) -> Self {
        let prim = if is_float { Prim::F32 } else { Prim::U32 };
        let signed = [32, 1].map(Operand::LiteralBit32).into();
        let lane = if is_signed { spirv.declare(Op::TypeInt, None, signed) } else { spirv.ty(prim) };
        let vector = spirv.declare(Op::TypeVector, None, vec![id_of(lane), Operand::LiteralBit32(4)]);
        Self { prim, lane, vector, is_signed }
    }

    fn pack(&self, spirv: &mut Builder, lanes: &[Val]) -> Word {
        let plain = spirv.gather(lanes);
        if self.is_signed { spirv.result(Op::Bitcast, self.vector, vec![id_of(plain)]) } else { plain }
    }

    fn unpack(&self, spirv: &mut Builder, mut texel: Word) -> Vec<Val> {
        if self.is_signed {
            let plain = spirv.vector(self.prim, 4);
            texel = spirv.result(Op::Bitcast, plain, vec![id_of(texel)]);
        }
        spirv.scatter(texel, self.prim, 4)
    }
}

fn image_type(spirv: &mut Builder, ImageUse { kind, writes, .. }: ImageUse, texel: &Texel) -> Word {
    let dim = match kind.view() {
        ImageView::TexelBuffer => {
            spirv.require(if writes { Capability::ImageBuffer } else { Capability::SampledBuffer });
            Dim::DimBuffer
        }
        ImageView::Flat | ImageView::Layers => Dim::Dim2D,
        ImageView::Volume => Dim::Dim3D,
    };
    let (is_depth, is_array, is_multisampled) = (0, u32::from(kind.view() == ImageView::Layers), 0);
    let flags = [is_depth, is_array, is_multisampled, if writes { 2 } else { 1 }].map(Operand::LiteralBit32);
    let operands = [&[id_of(texel.lane), dim.into()], &flags[..], &[ImageFormat::Unknown.into()]].concat();
    spirv.declare(Op::TypeImage, None, operands)
}

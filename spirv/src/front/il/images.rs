//! Images and samplers.

use super::mangle::{Argument, symbol_of};
use super::types::{INT, SIZE, Ty};
use super::{Instruction, Reader, Val, list, unsupported, word};
use crate::error::{Result, error};
use rspirv::spirv::{ImageOperands, Op::*};
use std::string::String;
use vulcl_interface::ImageKind;

/// OpenCL C's numbers for the first channel order, the first channel type, and the first signed integer type.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_TYPE: u64 = 0x10d0;
const SIGNED_INT8: u64 = 0x10d7;

impl Reader<'_> {
    pub(super) fn image_operation(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let pair = |this: &Self| {
            let pair = this.body.pairs.get(&word(it, 0)?).cloned();
            pair.ok_or_else(|| error!("a sampled image must be made where it is used"))
        };
        match it.op {
            ConstantSampler => {
                let [addressing, normalised, filter] =
                    [0, 1, 2].map(|index| word(it, index).map(|it| u64::from(it & 7)));
                let bits = addressing? << 1 | normalised? | 0x10 << filter?;
                Ok(self.call(crate::analysis::intrinsics::SAMPLER_LITERAL, ty, &[Val::word(bits)]))
            }
            SampledImage => {
                let pair = [self.operand(it, 0)?, self.operand(it, 1)?];
                self.body.pairs.insert(it.result, pair);
                Ok(ty.zero())
            }
            Image => pair(self).map(|[image, _]| image),
            ImageSampleExplicitLod => {
                let [image, sampler] = pair(self)?;
                self.transfer(it, ty, vec![image, sampler], None)
            }
            ImageRead | ImageWrite => {
                let (image, texel) = (self.operand(it, 0)?, (it.op == ImageWrite).then(|| self.operand(it, 2)));
                self.transfer(it, ty, vec![image], texel.transpose()?)
            }
            ImageQueryFormat | ImageQueryOrder => {
                let (name, first) = if it.op == ImageQueryOrder {
                    ("channel_order", FIRST_ORDER)
                } else {
                    ("channel_data_type", FIRST_TYPE)
                };
                let image = self.operand(it, 0)?;
                let answer = self.query(name, &image);
                Ok(self.binary("sub", &answer, &Val::word(first)))
            }
            ImageQuerySize | ImageQuerySizeLod => {
                let image = self.operand(it, 0)?;
                let names: &[_] = match image.ty {
                    Ty::Image { kind: ImageKind::LineArray, .. } => &["width", "array_size"],
                    Ty::Image { kind: ImageKind::Plane, .. } => &["width", "height"],
                    Ty::Image { kind: ImageKind::PlaneArray, .. } => &["width", "height", "array_size"],
                    Ty::Image { kind: ImageKind::Volume, .. } => &["width", "height", "depth"],
                    _ => &["width"],
                };
                let sizes: Vec<_> = names.iter().map(|name| self.query(name, &image)).collect();
                let sizes: Vec<_> = sizes.into_iter().map(|size| self.resize(size, ty.lane(), false)).collect();
                Ok(self.gather(ty, sizes))
            }
            _ => unsupported(),
        }
    }

    fn query(&mut self, name: &str, image: &Val) -> Val {
        let ty = if name == "array_size" { SIZE } else { INT };
        self.built_in(&format!("get_image_{name}"), &ty, [Argument::signed(image.clone())])
    }

    /// A read or a write. `values` starts with the image.
    fn transfer(&mut self, it: Instruction, ty: &Ty, mut values: Vec<Val>, texel: Option<Val>) -> Result<Val> {
        let place = self.operand(it, 1)?;
        // OpenCL C has four lanes where three count.
        let lanes = (place.ty.lanes() == 3).then(|| self.lanes(&place));
        values.push(lanes.map_or(place.clone(), |lanes| self.gather(&place.ty.lane().clone().times(4), lanes)));
        let (verb, lane) = texel.as_ref().map_or(("read", ty.lane()), |texel| ("write", texel.ty.lane()));
        let form = |suffix: &str| {
            let texel = texel.clone().map(|texel| Argument::number(texel, suffix == "i"));
            let arguments: Vec<_> = values.iter().cloned().map(Argument::signed).chain(texel).collect();
            symbol_of(&format!("{verb}_image{suffix}"), &arguments)
        };
        let flags = ImageOperands::from_bits_retain(word(it, 2 + usize::from(texel.is_some())).unwrap_or(0));
        let symbols = match lane {
            Ty::Float(16) => vec![form("h")],
            Ty::Float(_) => vec![form("f")],
            _ if flags.contains(ImageOperands::SIGN_EXTEND) => vec![form("i")],
            _ if flags.contains(ImageOperands::ZERO_EXTEND) => vec![form("ui")],
            _ => vec![form("i"), form("ui")],
        };
        values.extend(texel.clone());
        Ok(match &symbols[..] {
            [signed, unsigned] => self.by_sign_of_image([signed, unsigned], ty, values),
            _ => self.call(&symbols[0], ty, &values),
        })
    }

    /// Before SPIR-V 1.4 only the image knows whether its integers have a sign.
    fn by_sign_of_image(&mut self, symbols: [&String; 2], ty: &Ty, values: Vec<Val>) -> Val {
        let channel = self.query("channel_data_type", &values[0]);
        let past_first = self.binary("sub", &channel, &Val::word(SIGNED_INT8));
        let is_signed = self.binary("icmp ult", &past_first, &Val::word(3));
        let parameters = list((0..).zip(&values).map(|(index, value)| format!("{} %p{index}", value.ty)));
        let [signed, unsigned] = symbols.map(|symbol| {
            self.declare(&format!("@\"{symbol}\""), ty, &parameters);
            let call = format!("call spir_func {ty} @{symbol}({parameters})");
            if *ty == Ty::Void {
                format!("{call}\nret void")
            } else {
                format!("%{symbol} = {call}\nret {ty} %{symbol}")
            }
        });
        let name = format!("@.either{}", symbols[0]);
        let definition = format!(
            "define internal spir_func {ty} {name}(i1 %is_signed, {parameters}) {{\n\
             br i1 %is_signed, label %signed, label %unsigned\nsigned:\n{signed}\nunsigned:\n{unsigned}\n}}\n"
        );
        self.declarations.insert(name.clone(), definition);
        self.emit(ty, format!("call spir_func {ty} {name}({is_signed}, {})", list(values)))
    }
}

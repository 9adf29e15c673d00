//! What an application can ask about a kernel, read from the metadata that clang leaves.

use crate::error::{Result, error};
use crate::llvm::{Layout, Module, Space, TypeKind, Value};
use vulcl_interface::{Argument, ArgumentKind, ImageKind, ImageUse, Target};

/// The offsets are all 0 here. The emitter assigns them when it lays out the argument block.
pub fn arguments<'m>(kernel: Value<'m>, layout: Layout<'m>, target: &Target) -> Result<Vec<Argument>> {
    let [names, types, base_types, qualifiers, accesses] = ["name", "type", "base_type", "type_qual", "access_qual"]
        .map(|key| kernel.metadata(&format!("kernel_arg_{key}")).unwrap_or_default());
    let describe = |(index, parameter): (usize, Value<'m>)| {
        let text = |list: &[Value]| list.get(index).map(|item| item.string().into_owned()).unwrap_or_default();
        let (name, type_name, qualifiers) = (text(&names), text(&types), text(&qualifiers));
        let ty = kernel.by_value_type(index).unwrap_or(parameter.ty());
        let (base_type, access) = (text(&base_types), text(&accesses));
        let is_depth = base_type.ends_with("_depth_t");
        let image = ImageKind::ALL.into_iter().find(|kind| kind.type_name_with(is_depth) == base_type);
        let (reads, writes) = (access != "write_only", access != "read_only");
        let image = image.filter(|_| !(reads && writes) || target.has_read_write_images());
        let moves_blocks = kernel.string_attribute(&moves_blocks_attribute(index)).is_some();
        let image = image.map(|kind| ArgumentKind::Image(ImageUse { kind, is_depth, reads, writes, moves_blocks }));
        let kind = match ty.kind() {
            TypeKind::Pointer(Space::Global) => ArgumentKind::Global,
            TypeKind::Pointer(Space::Constant) => ArgumentKind::Constant,
            TypeKind::Pointer(Space::Local) => {
                // A `local void *` gives no alignment, and may be cast to the widest type.
                let widest = if type_name == "void*" { 128 } else { 16 };
                ArgumentKind::Local { alignment: kernel.pointee_alignment(index).unwrap_or(1).max(widest) }
            }
            TypeKind::Opaque | TypeKind::Other => {
                let known = image.or((base_type == "sampler_t").then_some(ArgumentKind::Sampler));
                let kernel = kernel.name();
                let lacking =
                    || error!("argument '{name}' of kernel '{kernel}' is {type_name}, which the device lacks");
                known.filter(|_| target.images).ok_or_else(lacking)?
            }
            _ => ArgumentKind::Value { bytes: layout.size(ty).try_into().unwrap_or(u32::MAX) },
        };
        let has = |qualifier| has_word(&qualifiers, qualifier);
        let (is_const, is_restrict, is_volatile) = (has("const"), has("restrict"), has("volatile"));
        Ok(Argument { name, type_name, kind, offset: 0, is_const, is_restrict, is_volatile, is_written: true })
    };
    kernel.parameters().into_iter().enumerate().map(describe).collect()
}

/// The attribute of a kernel that needs [`ImageUse::moves_blocks`] for an argument.
pub fn moves_blocks_attribute(index: usize) -> String {
    format!("vulcl.moves_blocks.{index}")
}

pub fn has_word(qualifiers: &str, wanted: &str) -> bool {
    qualifiers.split(' ').any(|word| word == wanted)
}

pub fn group_size(kernel: Value, attribute: &str) -> Option<[u32; 3]> {
    let sizes = kernel.metadata(attribute)?.into_iter().map(|size| size.bits().map(|bits| bits as u32));
    sizes.collect::<Option<Vec<_>>>()?.try_into().ok()
}

pub fn required_subgroup_size(kernel: Value) -> Option<u32> {
    kernel.metadata("intel_reqd_sub_group_size")?.first()?.bits().map(|bits| bits as u32)
}

pub fn needs_uniform_groups(kernel: Value) -> bool {
    kernel.string_attribute("uniform-work-group-size").is_some_and(|value| value != "false")
}

pub fn attributes(kernel: Value) -> String {
    let sizes = ["reqd_work_group_size", "work_group_size_hint"]
        .map(|name| group_size(kernel, name).map(|[x, y, z]| format!("{name}({x},{y},{z})")));
    let lanes = required_subgroup_size(kernel).map(|size| format!("intel_reqd_sub_group_size({size})"));
    sizes.into_iter().chain([vector_hint(kernel), lanes]).flatten().collect::<Vec<_>>().join(" ")
}

fn vector_hint(kernel: Value) -> Option<String> {
    let [example, signed] = kernel.metadata("vec_type_hint")?[..] else { return None };
    let sign = if signed.bits() == Some(1) { "" } else { "u" };
    let lane = match example.ty().lane().kind() {
        TypeKind::Integer(8) => format!("{sign}char"),
        TypeKind::Integer(16) => format!("{sign}short"),
        TypeKind::Integer(32) => format!("{sign}int"),
        TypeKind::Integer(64) => format!("{sign}long"),
        TypeKind::Half => "half".into(),
        TypeKind::Float => "float".into(),
        TypeKind::Double => "double".into(),
        _ => return None,
    };
    let lanes = if let TypeKind::Vector(_, lanes) = example.ty().kind() { lanes.to_string() } else { String::new() };
    Some(format!("vec_type_hint({lane}{lanes})"))
}

/// The size of all that the program defines in global memory, used or not.
pub fn variable_bytes(module: &Module) -> u64 {
    let is_own = |it: &Value| !it.is_declaration() && !it.name().starts_with("llvm.");
    let variables = module.variables().filter(|it| it.ty().space() == Some(Space::Global)).filter(is_own);
    variables.map(|it| module.layout().size(it.contents())).fold(0, u64::saturating_add)
}

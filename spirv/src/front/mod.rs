//! The front ends, which give unoptimised LLVM IR: from OpenCL C, from OpenCL's SPIR-V, or from stored objects.
//!
//! The IR is what a program's binary holds, so nothing here may depend on the target beyond the width of its addresses
//! and its extensions.

pub mod clang;
pub mod il;

use crate::analysis::intrinsics::CORRECT_ROUNDING;
use crate::error::fail;
use crate::llvm::{Context, Linkage, Module};
use vulcl_interface::options::Options;
use vulcl_interface::{Failure, Log, Object, Target};

/// Notes in the module the options that matter after the front end, since a link doesn't repeat them.
pub fn record_options(module: &Module, options: &Options) {
    if options.has("-cl-fp32-correctly-rounded-divide-sqrt") {
        module.set_mark(CORRECT_ROUNDING);
    }
}

pub fn read_translation<'c>(context: &'c Context, bitcode: &[u8], options: &Options) -> Result<Module<'c>, String> {
    let mut module = context.parse(bitcode).map_err(|why| format!("clang's output can't be read: {why}"))?;
    clang::dialect::define_local_variables(&mut module);
    record_options(&module, options);
    // Objects that share a header each hold its inline functions.
    let exported = module.functions().filter(|it| !it.is_declaration() && it.linkage() == Linkage::LLVMExternalLinkage);
    exported.filter(|it| it.has_attribute("inlinehint")).for_each(|it| it.set_linkage(Linkage::LLVMWeakODRLinkage));
    Ok(module)
}

pub fn link<'c>(
    context: &'c Context,
    objects: &[Object],
    target: &Target,
    log: &mut Log,
) -> Result<Module<'c>, Failure> {
    let mut linked: Option<Module> = None;
    for Object(bitcode) in objects {
        let module = context.parse(bitcode).and_then(|module| module.verify().map(|()| module));
        let module =
            module.map_err(|why| fail(log, format!("an object can't be read: {why}"), Failure::InvalidObject))?;
        let [own, wanted] = [module.layout().address_bytes(), target.address_bytes()].map(|bytes| 8 * bytes);
        if own != wanted {
            let why = format!("the binary is for {own}-bit addresses, and the device has {wanted}: build from source");
            return Err(fail(log, why, Failure::InvalidObject));
        }
        match &mut linked {
            Some(linked) => linked.link(module).map_err(|why| fail(log, why, Failure::Program))?,
            None => linked = Some(module),
        }
    }
    linked.ok_or_else(|| fail(log, "there is nothing to link", Failure::InvalidObject))
}

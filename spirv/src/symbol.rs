//! The names of overloaded functions: `_Z`, the length of the name, the name, then the parameter types.

/// The call that clang makes of a sampler in the source, with its bits as the argument.
pub const SAMPLER_LITERAL: &str = "__translate_sampler_initializer";

/// Splits a symbol into the name in the source and the encoded parameters, which a plain name lacks.
pub fn split(symbol: &str) -> (&str, &str) {
    let overloaded = || {
        let rest = symbol.strip_prefix("_Z")?;
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.split_at_checked(length.parse().ok()?)
    };
    overloaded().unwrap_or((symbol, ""))
}

pub fn join(name: &str, parameters: &str) -> String {
    format!("_Z{}{name}{parameters}", name.len())
}

/// What the source calls a function. clang moves the body of each kernel to a function with a prefix.
pub fn source_name(symbol: &str) -> &str {
    let name = split(symbol).0;
    name.strip_prefix("__clang_ocl_kern_imp_").unwrap_or(name)
}

/// The name of one of `kernels/builtins/intrinsics.h`, without its prefix.
pub fn intrinsic(symbol: &str) -> Option<&str> {
    split(symbol).0.strip_prefix("__vulcl_")
}

/// The operation of an LLVM intrinsic, without its prefix and its type suffixes.
pub fn llvm_intrinsic(symbol: &str) -> Option<&str> {
    let name = symbol.strip_prefix("llvm.")?;
    let is_type = |part: &str| part.chars().nth(1).is_some_and(|c| c.is_ascii_digit());
    let end = name.match_indices('.').map(|(dot, _)| dot).find(|&dot| is_type(&name[dot + 1..]));
    Some(&name[..end.unwrap_or(name.len())])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_come_apart_and_together() {
        assert_eq!(split("_Z3sinDv4_f"), ("sin", "Dv4_f"));
        assert_eq!(split("printf"), ("printf", ""));
        assert_eq!(split("_Z99short"), ("_Z99short", ""));
        assert_eq!(join("exp10", "d"), "_Z5exp10d");
        assert_eq!(llvm_intrinsic("llvm.uadd.sat.v4i32"), Some("uadd.sat"));
        assert_eq!(llvm_intrinsic("llvm.memcpy.p0.p2.i64"), Some("memcpy"));
        assert_eq!(llvm_intrinsic("llvm.assume"), Some("assume"));
    }
}

//! The names of overloaded functions: `_Z`, the length of the name, the name, then the parameter types.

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_come_apart_and_together() {
        assert_eq!(split("_Z3sinDv4_f"), ("sin", "Dv4_f"));
        assert_eq!(split("printf"), ("printf", ""));
        assert_eq!(split("_Z99short"), ("_Z99short", ""));
        assert_eq!(join("exp10", "d"), "_Z5exp10d");
    }
}

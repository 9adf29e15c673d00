//! The names of C++ and SYCL kernels, as people read them.

use cpp_demangle::{DemangleOptions, Symbol};

/// A longer name loses its innermost template arguments.
const MOST_CHARACTERS: usize = 80;

pub fn readable(symbol: &str) -> String {
    let demangle = || Symbol::new(symbol).ok()?.demangle(&DemangleOptions::new().no_params().no_return_type()).ok();
    // A plain name such as `f` is also the mangling of a type.
    let Some(whole) = symbol.starts_with("_Z").then(demangle).flatten() else { return symbol.into() };
    // DPC++ names a kernel after the `typeinfo` of its class or lambda.
    let whole = whole.trim_start_matches("typeinfo name for ").replace("sycl::_V1::", "sycl::");
    let fits = |name: &String| name.chars().count() <= MOST_CHARACTERS;
    let short = without_namespaces(&whole);
    let forms = [whole].into_iter().chain((0..4).rev().map(|depth| cut_at(&short, depth)));
    forms.reduce(|longer, shorter| if fits(&longer) { longer } else { shorter }).expect("there are several")
}

/// Keeps the last part of each name like `a::b::c`.
fn without_namespaces(name: &str) -> String {
    let parts = name.split_inclusive(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
    parts.map(|part| if part.starts_with("::") { part } else { part.rsplit("::").next().unwrap_or(part) }).collect()
}

/// Leaves out what is in more than `most` pairs of brackets.
fn cut_at(name: &str, most: u32) -> String {
    let (mut depth, mut kept) = (0u32, String::new());
    for character in name.chars() {
        depth = depth.saturating_sub(">)".contains(character).into());
        kept.extend((depth <= most).then_some(character));
        if "<(".contains(character) {
            kept.extend((depth == most).then_some('…'));
            depth += 1;
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::readable;

    #[test]
    fn names_are_demangled_and_shortened() {
        assert_eq!(["f", "_Zebra", "_Z5scaleIfEvPT_"].map(readable), ["f", "_Zebra", "scale<float>"]);
        assert_eq!(readable("_ZTSZ4mainE5Triad"), "main::Triad");
        let wrapped = "_ZTSN4sycl3_V16detail18RoundedRangeKernelINS0_4itemILi1ELb1EEELi1EN5dpctl6tensor7kernels3add17add_contig_kernelIfffLh4ELh2EEEEE";
        let short = readable(wrapped);
        assert!(short.starts_with("RoundedRangeKernel<item<") && short.contains("add_contig_kernel<"), "{short}");
        assert!(short.chars().count() <= super::MOST_CHARACTERS, "{short}");
    }
}

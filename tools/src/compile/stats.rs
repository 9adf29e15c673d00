//! `vulcl compile --stats`: a table of the machine code that the Vulkan driver makes of each kernel.

use anyhow::{Result, anyhow};
use std::path::Path;
use vulcl::{Inspector, MachineCode};
use vulcl_interface::Kernel;

/// Each column of Intel's figures, with how Mesa's name for it starts. Releases differ in the rest of the name.
const COLUMNS: [(&str, &str); 7] = [
    ("instr.", "instruction"),
    ("loops", "loop"),
    ("cycles", "cycle"),
    ("sends", "send"),
    ("spills", "spill"),
    ("fills", "fill"),
    ("scratch", "scratch"),
];

#[derive(clap::Args)]
pub struct Stats {
    /// Show the width, instructions, messages and spills of each kernel's machine code
    #[arg(long = "stats", requires = "destination", conflicts_with_all = ["disassemble", "print_after"])]
    pub is_wanted: bool,
    /// The group size for --stats, such as 16,16, where a kernel requires none [default: the device's preferred]
    #[arg(long, value_name = "SIZE", requires = "is_wanted", value_parser = parse_group)]
    group: Option<[u32; 3]>,
    /// How many groups are launched, for --stats; a large launch may get other code [default: 1]
    #[arg(long, value_name = "COUNT", requires = "is_wanted", value_parser = clap::value_parser!(u32).range(1..))]
    groups: Option<u32>,
}

fn parse_group(text: &str) -> Result<[u32; 3], &'static str> {
    let sizes: Option<Vec<u32>> = text.split(',').map(|size| size.parse().ok().filter(|&size| size > 0)).collect();
    let sizes =
        sizes.filter(|sizes| sizes.len() <= 3).ok_or("it must be one to three positive numbers between commas")?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

impl Stats {
    /// Prints each row as soon as it is known, and saves the listings in `folder`. Returns whether all compiled.
    pub fn show(&self, kernels: &[Kernel], folder: Option<&Path>) -> Result<bool> {
        let inspector = Inspector::open().map_err(|why| anyhow!("--stats can't be given: {why}"))?;
        let name_width = kernels.iter().map(|kernel| kernel.name.chars().count()).fold("kernel".len(), usize::max);
        let line = |name: &str, cells: Vec<String>| {
            format!("{name:name_width$}{}\n", String::from_iter(cells.iter().map(|cell| format!(" {cell:>8}"))))
        };
        let (mut has_heading, mut all_compiled) = (false, true);
        for kernel in kernels {
            let code = match inspector.machine_code(kernel, self.group, self.groups.unwrap_or(1)) {
                Ok(code) => code,
                Err(why) => {
                    eprintln!("vulcl: no machine code for `{}`: {why}", kernel.name);
                    all_compiled = false;
                    continue;
                }
            };
            if let Some(folder) = folder {
                for (name, text) in &code.listings {
                    super::save(folder, kernel, &extension(name), text.as_bytes())?;
                }
            }
            let Some(row) = intel_row(&code) else {
                let figures = String::from_iter(code.figures.iter().map(|(name, value)| format!(", {name} {value}")));
                crate::print(&format!("{}: width {}{figures}\n", kernel.name, code.width))?;
                continue;
            };
            if !std::mem::replace(&mut has_heading, true) {
                crate::print(&line("kernel", row.iter().map(|cell| cell.0.into()).collect()))?;
            }
            crate::print(&line(&kernel.name, row.iter().map(|cell| cell.1.to_string()).collect()))?;
        }
        Ok(all_compiled)
    }
}

/// `None` for another vendor's driver, which has other figures.
fn intel_row(code: &MachineCode) -> Option<Vec<(&'static str, u32)>> {
    let mut row = vec![("SIMD", code.width)];
    for (heading, start) in COLUMNS {
        row.push((heading, code.figures.iter().find(|(name, _)| name.to_lowercase().starts_with(start))?.1));
        if heading == "sends" {
            row.push(("A64", wide_addresses(code)));
        }
    }
    Some(row)
}

/// The messages that take a 64-bit address for each work-item. Only the assembly shows them.
fn wide_addresses(code: &MachineCode) -> u32 {
    let assembly = code.listings.iter().filter(|(name, _)| extension(name) == "asm");
    let words = assembly.flat_map(|(_, text)| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    words.filter(|word| word.eq_ignore_ascii_case("a64")).count() as u32
}

/// The file extension for a listing that the Vulkan driver names so.
fn extension(name: &str) -> String {
    match name {
        "Final NIR" => "nir".into(),
        "GEN Assembly" => "asm".into(),
        _ => name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "_"),
    }
}

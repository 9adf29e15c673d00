//! The `//@` or `;@` lines of a test file. `docs/contributing/testing.md` describes them.

use crate::shape::Shape;
use crate::values::{self, Reader, Value};
use support::Range;

#[derive(Default)]
pub struct Script {
    pub options: String,
    pub extensions: Vec<String>,
    /// The ids and values of specialisation constants.
    pub constants: Vec<(u32, Vec<u8>)>,
    pub must_fail: bool,
    /// Pieces of the build log.
    pub log: Vec<String>,
    pub launches: Vec<Launch>,
    pub prints: Vec<String>,
    pub shapes: Vec<Shape>,
}

pub struct Launch {
    pub line: usize,
    pub kernel: String,
    pub range: Range,
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    Buffer { before: Vec<u8>, after: Vec<Value> },
    Value(Vec<u8>),
    Local(usize),
}

impl Script {
    pub fn parse(source: &str) -> Result<Self, String> {
        let mut directives: Vec<(usize, String)> = Vec::new();
        for (index, line) in source.trim_start_matches('\u{feff}').lines().enumerate() {
            let text = ["//@", ";@"].iter().find_map(|mark| line.trim_start().strip_prefix(mark));
            let Some(text) = text.map(str::trim_start) else { continue };
            match (text.strip_prefix('|'), directives.last_mut()) {
                (Some(more), Some((_, previous))) => *previous += &format!(" {more}"),
                _ => directives.push((index + 1, text.into())),
            }
        }
        let mut script = Self::default();
        for (line, text) in directives {
            script.add(line, &text).map_err(|why| format!("line {line}: {why}"))?;
        }
        let mut arguments = script.launches.iter().flat_map(|launch| &launch.arguments);
        let checks = arguments.any(|argument| matches!(argument, Argument::Buffer { .. }));
        if !checks && script.prints.is_empty() && script.log.is_empty() && script.shapes.is_empty() {
            return Err("the file checks nothing".into());
        }
        Ok(script)
    }

    fn add(&mut self, line: usize, text: &str) -> Result<(), String> {
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        match word {
            "options" => self.options += &format!(" {rest}"),
            "requires" => self.extensions.extend(rest.split_whitespace().map(String::from)),
            "error" | "log" => {
                self.must_fail |= word == "error";
                self.log.push(rest.into());
            }
            "constant" => {
                let (id, value) = rest.split_once(' ').ok_or("`constant` takes an id and a value")?;
                let id = id.parse().map_err(|_| format!("`{id}` isn't an id"))?;
                self.constants.push((id, values::to_bytes(&Reader::default().read(value)?)));
            }
            "prints" => self.prints.push(rest.into()),
            "shape" => self.shapes.push(Shape::parse(line, rest)?),
            "run" => {
                let (kernel, sizes) = rest.split_once(' ').unwrap_or((rest, "1"));
                self.launches.push(Launch { line, kernel: kernel.into(), range: range(sizes)?, arguments: Vec::new() });
            }
            _ => {
                let argument = argument(word, rest)?;
                self.launches.last_mut().ok_or("an argument comes before `run`")?.arguments.push(argument);
            }
        }
        Ok(())
    }
}

/// `GLOBAL[/GROUP][+OFFSET]`, each as in `8` or `8x4x2`.
fn range(text: &str) -> Result<Range, String> {
    let sizes = |text: &str| -> Result<Vec<usize>, String> {
        text.split('x').map(|size| size.trim().parse().map_err(|_| format!("`{text}` isn't a size"))).collect()
    };
    if let Some((rest, offset)) = text.split_once('+') {
        Ok(range(rest)?.offset(&sizes(offset)?))
    } else if let Some((global, group)) = text.split_once('/') {
        Ok(Range::new(&sizes(global)?).local(&sizes(group)?))
    } else {
        Ok(Range::new(&sizes(text)?))
    }
}

fn argument(word: &str, rest: &str) -> Result<Argument, String> {
    let mut reader = Reader::default();
    Ok(match word {
        "in" => {
            let after = reader.read(rest)?;
            Argument::Buffer { before: values::to_bytes(&after), after }
        }
        "out" => {
            let after = reader.read(rest)?;
            Argument::Buffer { before: vec![values::FILLER; values::to_bytes(&after).len()], after }
        }
        "inout" => {
            let (before, after) = rest.split_once("->").ok_or("`->` is missing")?;
            let (before, after) = (values::to_bytes(&reader.read(before)?), reader.read(after)?);
            if before.len() != values::to_bytes(&after).len() {
                return Err("the two sides differ in size".into());
            }
            Argument::Buffer { before, after }
        }
        "value" => Argument::Value(values::to_bytes(&reader.read(rest)?)),
        "null" => Argument::Value(vec![0; size_of::<usize>()]),
        "local" => Argument::Local(rest.trim().parse().map_err(|_| "`local` takes a number of bytes")?),
        _ => return Err(format!("unknown directive `{word}`")),
    })
}

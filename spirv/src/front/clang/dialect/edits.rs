//! Edits the declarations of a preprocessed text, without moving any token to another line.
//!
//! No version of clang has a local variable below a kernel's top scope. Such a declaration becomes a `typedef`, and each
//! use of its name a call for the variable's address. If the name is declared again as something else, that becomes a
//! syntax error, and the build fails as it would have.

use super::Rule;
use crate::llvm::{Linkage, Module, Space, Value};
use std::collections::BTreeMap;
use std::{ffi::CString, ops::Range};

/// Starts the name of the function that gives such a variable's address. A number and the variable's name follow.
const LOCAL_VARIABLE: &str = "__vulcl_inner_";

pub struct Editor<'a> {
    text: &'a [u8],
    tokens: Vec<Range<usize>>,
    prototypes: String,
    /// These are by token.
    replacements: BTreeMap<usize, String>,
    prefixes: BTreeMap<usize, &'static str>,
    /// The tokens before which a table gets its address space.
    tables: Vec<usize>,
}

impl<'a> Editor<'a> {
    /// Each place is that of a declaration's name. `None` if one isn't.
    pub(super) fn new(text: &'a [u8], places: &[(Rule, usize)]) -> Option<Self> {
        let (prototypes, replacements, prefixes, tables) = Default::default();
        let mut editor = Self { text, tokens: tokens(text), prototypes, replacements, prefixes, tables };
        for index in 0..editor.tokens.len() {
            // To clang these have 128 bits.
            match editor.token(index) {
                b"__int128" | b"__int128_t" => editor.replacements.insert(index, "long long".into()),
                b"__uint128_t" => editor.replacements.insert(index, "unsigned long long".into()),
                _ => None,
            };
        }
        for &(rule, offset) in places.iter().filter(|place| !matches!(place.0, Rule::Version | Rule::Keyword)) {
            let name = editor.tokens.binary_search_by_key(&offset, |token| token.start).ok().filter(|&it| it > 0)?;
            let start = editor.start_of_declaration(name);
            let before = || (start..name).map(|index| editor.token(index));
            match rule {
                Rule::LocalScope => editor.make_local(start, name),
                Rule::ConstantScope => _ = editor.prefixes.insert(start, "static "),
                _ if editor.token(name - 1) == b"const" && before().any(|it| it == b"*") => editor.tables.push(name),
                _ if before().any(|it| it == b"const") && editor.token(name - 1) != b"*" => editor.tables.push(start),
                // One that can be written builds only as a later version.
                _ => {}
            }
        }
        Some(editor)
    }

    pub fn has_tables(&self) -> bool {
        !self.tables.is_empty()
    }

    pub fn text(&self, moves_tables: bool) -> Vec<u8> {
        let (mut edited, mut done) = (format!("{}\n", self.prototypes).into_bytes(), 0);
        let tables: std::collections::HashSet<_> = self.tables.iter().filter(|_| moves_tables).collect();
        for (index, token) in self.tokens.iter().enumerate() {
            edited.extend(&self.text[done..token.start]);
            edited.extend(self.prefixes.get(&index).unwrap_or(&"").bytes());
            edited.extend(if tables.contains(&index) { "__constant " } else { "" }.bytes());
            edited.extend(self.replacements.get(&index).map_or(self.token(index), String::as_bytes));
            done = token.end;
        }
        edited
    }

    fn token(&self, index: usize) -> &'a [u8] {
        self.tokens.get(index).map_or(&[], |token| &self.text[token.clone()])
    }

    /// Goes back over initialisers and the members of structs, but not over a block.
    fn start_of_declaration(&self, name: usize) -> usize {
        let mut index = name;
        while index > 0 && !matches!(self.token(index - 1), b";" | b"{") {
            index -= 1;
            if self.token(index) == b"}" {
                let mut depth = 0;
                let open = (0..=index).rev().find(|&it| {
                    depth += i32::from(self.token(it) == b"}") - i32::from(self.token(it) == b"{");
                    depth == 0
                });
                let is_part = |open: &usize| {
                    let before = |count| open.checked_sub(count).map_or(&[][..], |it| self.token(it));
                    before(1) == b"="
                        || [1, 2].map(before).iter().any(|it| matches!(*it, b"struct" | b"union" | b"enum"))
                };
                let Some(open) = open.filter(is_part) else { return index + 1 };
                index = open;
            }
        }
        index
    }

    /// Inner declarations come later, and take their own uses over.
    fn make_local(&mut self, start: usize, name: usize) {
        let function = format!("{LOCAL_VARIABLE}{name}_{}", String::from_utf8_lossy(self.token(name)));
        let ty = format!("__vulcl_type_{name}");
        self.prototypes += &format!("__local void *{function}(uint, uint); ");
        self.prefixes.insert(start, "typedef ");
        let mut depth = 0;
        for index in name + 1..self.tokens.len() {
            depth += i32::from(self.token(index) == b"{") - i32::from(self.token(index) == b"}");
            if depth < 0 {
                break;
            } else if self.token(index) == self.token(name) && !matches!(self.token(index - 1), b"." | b"->") {
                self.replacements.insert(index, format!("(*({ty} *){function}(sizeof({ty}), __alignof({ty})))"));
            }
        }
        self.replacements.insert(name, ty);
    }
}

/// Names, numbers, literals in quotes, `->` and single other characters. Directives are left out.
fn tokens(text: &[u8]) -> Vec<Range<usize>> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let [first, rest @ ..] = &text[start..] {
        let mut is_escaped = false;
        let ends_literal = |byte: &u8| {
            let ends = !is_escaped && byte == first;
            is_escaped = !is_escaped && *byte == b'\\';
            ends
        };
        let more = match first {
            b'#' => rest.iter().take_while(|&&byte| byte != b'\n').count(),
            b'"' | b'\'' => rest.iter().position(ends_literal).map_or(rest.len(), |end| end + 1),
            b'-' => rest.starts_with(b">").into(),
            _ if is_word(first) => rest.iter().take_while(|byte| is_word(byte)).count(),
            _ => 0,
        };
        let token = start..start + 1 + more;
        start = token.end;
        tokens.extend((*first != b'#' && !first.is_ascii_whitespace()).then_some(token));
    }
    tokens
}

/// Makes the variables whose addresses an edited text asks for.
pub fn define_local_variables(module: &mut Module) {
    for function in module.functions().filter(|it| it.is_declaration()).collect::<Vec<_>>() {
        let Some(name) = function.name().strip_prefix(LOCAL_VARIABLE).map(|it| it.replacen('_', ".", 1)) else {
            continue;
        };
        let constants = |call: Value| Some((call.operand(0).bits()?, call.operand(1).bits()?));
        for (call, (bytes, alignment)) in function.users().into_iter().filter_map(|it| Some((it, constants(it)?))) {
            let name = CString::new(name.as_str()).expect("a name is plain text");
            let variable = module.variable(&name, module.integer_type(8).array(bytes as usize), Space::Local);
            variable.set_alignment(alignment as u32);
            variable.set_linkage(Linkage::LLVMInternalLinkage);
            call.replace_uses(variable);
            module.discard(call.block().function(), [call]);
        }
    }
    if module.functions().any(|it| it.name().starts_with(LOCAL_VARIABLE)) {
        module.remove_unreachable_blocks();
    }
}

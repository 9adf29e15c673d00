//! Finds what each module of a crate uses, from its tokens, so that paths inside macros count too.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};

/// The segments of a path. A module's own starts at the crate's root, and leaves out `crate`.
pub type Path = Vec<String>;

const ITEM_KEYWORDS: [&str; 8] = ["const", "enum", "fn", "static", "struct", "trait", "type", "mod"];

/// One file, less its unit tests.
#[derive(Default)]
pub struct Module {
    /// Every path that it spells out. A macro's ends in `!`, and a block of foreign functions is `extern {}`.
    pub paths: Vec<Path>,
    /// The names that `use` brings in.
    imports: BTreeMap<String, Path>,
    globs: Vec<Path>,
    items: BTreeSet<String>,
}

impl Module {
    fn scan(&mut self, stream: TokenStream) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, others @ ..] = rest {
            let next = others.first().map(word).unwrap_or_default();
            rest = match first {
                TokenTree::Group(group) if group.stream().to_string() == "cfg (test)" => {
                    let ends_item = |token: &TokenTree| word(token) == ";" || braced(token).is_some();
                    others.iter().position(ends_item).map_or(&[], |end| &others[end + 1..])
                }
                TokenTree::Group(group) => {
                    // `pub(in crate::api)` uses nothing.
                    if !group.stream().to_string().starts_with("in ") {
                        self.scan(group.stream());
                    }
                    others
                }
                TokenTree::Ident(name) if name == "use" && next != "<" => self.import(Path::new(), others),
                TokenTree::Ident(name) if name == "extern" && others.get(1).and_then(braced).is_some() => {
                    self.paths.push(vec!["extern {}".into()]);
                    others
                }
                TokenTree::Ident(name) => {
                    if ITEM_KEYWORDS.iter().any(|keyword| name == keyword) {
                        self.items.insert(next);
                    }
                    let mut path = Path::new();
                    let rest = read_path(&mut path, rest);
                    if path.len() > 1 {
                        self.paths.push(path);
                    } else if rest.first().is_some_and(|token| word(token) == "!") {
                        self.paths.push(vec![format!("{name}!")]);
                    }
                    rest
                }
                _ => others,
            };
        }
    }

    /// Reads one tree of a `use`, and gives what follows it.
    fn import<'a>(&mut self, mut path: Path, tokens: &'a [TokenTree]) -> &'a [TokenTree] {
        let rest = read_path(&mut path, tokens);
        if let Some(list) = rest.first().and_then(braced) {
            let list: Vec<_> = list.into_iter().collect();
            let trees = list.split(|token| word(token) == ",").filter(|tree| !tree.is_empty());
            trees.for_each(|tree| _ = self.import(path.clone(), tree));
            return &rest[1..];
        }
        path.pop_if(|last| last == "self");
        match rest.iter().take(2).map(word).collect::<Vec<_>>().as_slice() {
            [star, ..] if star == "*" => self.globs.push(path.clone()),
            [keyword, name] if keyword == "as" => _ = self.imports.insert(name.clone(), path.clone()),
            _ if path.len() > 1 => _ = self.imports.insert(path[path.len() - 1].clone(), path.clone()),
            _ => {}
        }
        self.paths.push(path);
        rest
    }

    /// A path with the `use` that its first name came from spelt out.
    pub fn expand(&self, path: &[String]) -> Path {
        let import = path.first().and_then(|first| self.imports.get(first));
        import.map_or_else(|| path.to_vec(), |import| [import, &path[1..]].concat())
    }
}

fn word(token: &TokenTree) -> String {
    if matches!(token, TokenTree::Group(_)) { String::new() } else { token.to_string() }
}

fn braced(token: &TokenTree) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group.stream()),
        _ => None,
    }
}

fn read_path<'a>(path: &mut Path, mut tokens: &'a [TokenTree]) -> &'a [TokenTree] {
    while let [TokenTree::Ident(name), rest @ ..] = tokens {
        path.push(name.to_string());
        match rest {
            [TokenTree::Punct(colon), _, rest @ ..] if colon.as_char() == ':' && colon.spacing() == Spacing::Joint => {
                tokens = rest;
            }
            _ => return rest,
        }
    }
    tokens
}

pub struct Crate {
    pub modules: BTreeMap<Path, Module>,
}

impl Crate {
    /// Takes each file's name below `src` with its text.
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut modules = BTreeMap::<Path, Module>::new();
        for (name, text) in files {
            let segments = name.trim_end_matches(".rs").split('/').filter(|it| !["lib", "main", "mod"].contains(it));
            let path: Path = segments.map(String::from).collect();
            // A macro may declare a folder that has no file of its own.
            (0..path.len()).for_each(|len| _ = modules.entry(path[..len].to_vec()).or_default());
            modules.entry(path).or_default().scan(text.parse().unwrap_or_else(|why| panic!("{name}: {why}")));
        }
        Self { modules }
    }

    /// Each module with each one whose items it uses. An item that is re-exported counts where it is defined.
    pub fn uses(&self) -> BTreeSet<(Path, Path)> {
        let of = |(user, module): (&Path, &Module)| -> Vec<_> {
            module.paths.iter().filter_map(|path| Some((user.clone(), self.home(user, path, 0)?))).collect()
        };
        self.modules.iter().flat_map(of).collect()
    }

    /// The module that defines what `path` names when `from` spells it. `None` for what is another crate's.
    fn home(&self, from: &[String], path: &[String], depth: usize) -> Option<Path> {
        let Some((first, rest)) = path.split_first() else { return Some(from.to_vec()) };
        // Globs may lead back to where they began.
        let module = self.modules.get(from).filter(|_| depth < 24)?;
        let child = [from, std::slice::from_ref(first)].concat();
        let follow = |from: &[String], path: &[String]| self.home(from, path, depth + 1);
        match first.as_str() {
            "crate" => follow(&[], rest),
            "self" => follow(from, rest),
            "super" => follow(from.split_last()?.1, rest),
            _ if self.modules.contains_key(&child) => follow(&child, rest).or(Some(child)),
            _ if module.imports.get(first).is_some_and(|it| it[0] != *first) => follow(from, &module.expand(path)),
            _ if module.items.contains(first) => Some(from.to_vec()),
            _ => module.globs.iter().find_map(|glob| {
                let source = self.modules.get_key_value(&[from, &glob[..]].concat())?.0;
                follow(source, path)
            }),
        }
    }
}

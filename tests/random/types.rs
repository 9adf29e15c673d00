//! The types of a random program, and the objects that a function can name.

use crate::dice::Dice;
use std::fmt;

/// An integer, or a vector of them.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub bytes: usize,
    pub signed: bool,
    pub lanes: usize,
}

pub const UINT: Type = Type { bytes: 4, signed: false, lanes: 1 };
pub const ULONG: Type = Type { bytes: 8, ..UINT };
pub const WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];

impl Type {
    pub fn scalars() -> impl Iterator<Item = Self> {
        [1, 2, 4, 8].into_iter().flat_map(|bytes| [false, true].map(|signed| Self { bytes, signed, lanes: 1 }))
    }

    pub fn scalar(dice: &Dice) -> Self {
        dice.any(Self::scalars()).unwrap()
    }

    /// Wide vectors are rare, since they are slow to compile.
    pub fn vector(dice: &Dice, most_bytes: usize) -> Self {
        let any = || Self::scalar(dice).with_lanes(dice.pick(&[2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 8, 16]));
        dice.retry(|| Some(any()).filter(|vector| vector.size() <= most_bytes))
    }

    pub fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub fn element(self) -> Self {
        self.with_lanes(1)
    }

    pub fn unsigned(self) -> Self {
        Self { signed: false, ..self }
    }

    pub fn size(self) -> usize {
        self.bytes * self.lanes.next_power_of_two()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = ["char", "short", "int", "long"][self.bytes.ilog2() as usize];
        write!(out, "{}{name}", if self.signed { "" } else { "u" })?;
        if self.lanes > 1 { write!(out, "{}", self.lanes) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
}

impl fmt::Display for Space {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(["private", "local", "global", "constant"][*self as usize])
    }
}

/// A variable, member or array that no other work-item touches between barriers.
#[derive(Clone)]
pub struct Place {
    /// C text, with `#` for each index.
    pub path: String,
    /// The limit of each index.
    pub lengths: Vec<usize>,
    pub of: Type,
    pub space: Space,
    /// False in a packed struct.
    pub aligned: bool,
}

impl Place {
    pub fn variable(name: &str, of: Type) -> Self {
        Self { path: name.into(), lengths: Vec::new(), of, space: Space::Private, aligned: true }
    }

    /// This member of the object that `prefix` names.
    pub fn within(&self, prefix: &str, space: Space) -> Self {
        Self { path: format!("{prefix}{}", self.path), space, ..self.clone() }
    }
}

/// The type of a pointer that is always aligned, and always has `reach` elements of one object ahead of it.
#[derive(Clone, Copy, PartialEq)]
pub struct Pointer {
    pub to: Type,
    pub space: Space,
    pub reach: usize,
}

impl fmt::Display for Pointer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} any_{} *", self.space, self.to)
    }
}

/// The size of the union that pointers roam in. It has no padding, so every byte of it can be read as any type.
pub const ARENA_BYTES: usize = 64;

/// What the code being generated can name. Everything in it is initialised before any jump.
#[derive(Default)]
pub struct Scope {
    /// The group of places of each object, so that large objects don't crowd out plain variables.
    pub objects: Vec<Vec<Place>>,
    /// Scalars that can't be assigned to.
    pub inputs: Vec<String>,
    /// Pointers to arenas.
    pub arenas: Vec<(String, Space)>,
    /// Where pointers are kept: variables, or tables of two with `#` for the index.
    pub pointers: Vec<(String, Pointer)>,
    /// Objects of the program's struct type.
    pub records: Vec<String>,
}

/// A struct or union type.
pub struct Aggregate {
    pub name: String,
    pub definition: String,
    pub members: Vec<Place>,
}

impl Aggregate {
    /// At most 96 bytes, with padding.
    pub fn record(dice: &Dice, name: String, vectors: bool) -> Self {
        let member = |index| {
            let is_vector = vectors && dice.one_in(4);
            let of = if is_vector { Type::vector(dice, 16) } else { Type::scalar(dice) };
            let length = (of.bytes < 8 && !is_vector && dice.one_in(4)).then(|| 2 + dice.below(2));
            member(&format!("f{index}"), of, length)
        };
        let members: Vec<_> = (0..2 + dice.below(3)).map(member).collect();
        let attribute = dice.pick(&["", "", "", "__attribute__((packed)) ", "__attribute__((aligned(32))) "]);
        let definition = format!("typedef struct {attribute}{{ {} }} {name};", declarations(&members));
        let aligned = !attribute.contains("packed");
        Self { name, definition, members: members.into_iter().map(|member| Place { aligned, ..member }).collect() }
    }

    /// A union of arrays, each of `bytes` bytes, and of packed structs.
    pub fn union(dice: &Dice, name: String, bytes: usize, vectors: bool) -> Self {
        let mut types = vec![UINT, Type::scalar(dice), Type::scalar(dice)];
        // A store of three lanes leaves the fourth undefined.
        types.extend(vectors.then(|| Type::vector(dice, 16.min(bytes))).filter(|vector| vector.lanes != 3));
        let array = |(index, of): (usize, Type)| member(&format!("m{index}"), of, Some(bytes / of.size()));
        let mut members: Vec<_> = types.into_iter().enumerate().map(array).collect();
        let mut text = declarations(&members);

        let packed: Vec<_> = (0..3).map(|index| member(&format!("f{index}"), Type::scalar(dice), None)).collect();
        let count = bytes / packed.iter().map(|member| member.of.size()).sum::<usize>();
        if count > 0 {
            text += &format!(" struct __attribute__((packed)) {{ {} }} p[{count}];", declarations(&packed));
            let inside = |member: &Place| member.within("p[#].", Space::Private);
            members.extend(packed.iter().map(|member| Place {
                lengths: vec![count],
                aligned: false,
                ..inside(member)
            }));
        }
        Self { definition: format!("typedef union __attribute__((aligned(8))) {{ {text} }} {name};"), name, members }
    }

    pub fn places(&self, prefix: &str, space: Space) -> Vec<Place> {
        self.members.iter().map(|member| member.within(prefix, space)).collect()
    }
}

fn member(name: &str, of: Type, length: Option<usize>) -> Place {
    let path = if length.is_some() { format!("{name}[#]") } else { name.into() };
    Place { lengths: length.into_iter().collect(), ..Place::variable(&path, of) }
}

fn declarations(members: &[Place]) -> String {
    let declare = |member: &Place| {
        format!("{} {};", member.of, member.path.replace('#', &member.lengths.first().unwrap_or(&0).to_string()))
    };
    members.iter().map(declare).collect::<Vec<_>>().join(" ")
}

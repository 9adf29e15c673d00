//! Random expressions. None has a side effect, overflows a signed type, shifts too far or divides badly, whatever
//! the values of its variables.

use crate::dice::Dice;
use crate::types::{ARENA_BYTES, Place, Pointer, Scope, Space, Type, UINT, ULONG, WIDTHS};

const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

#[derive(Clone, Copy)]
pub struct Expressions<'a> {
    pub dice: &'a Dice,
    pub scope: &'a Scope,
}

impl Expressions<'_> {
    pub fn of(self, of: Type, depth: usize) -> String {
        if of.lanes == 1 { self.scalar(of, depth) } else { self.vector(of, depth) }
    }

    pub fn constant(self, of: Type) -> String {
        let top = 1u64 << (of.bytes * 8 - 1);
        let bits = match self.dice.below(4) {
            0 => self.dice.pick(&[0, 1, top, top - 1, u64::MAX]),
            1 => self.dice.below(20) as u64,
            _ => self.dice.bits(),
        };
        format!("({of}){:#x}", bits & (top | (top - 1)))
    }

    /// A number below `limit`.
    pub fn index(self, limit: usize, depth: usize) -> String {
        if depth == 0 || limit == 1 || self.dice.one_in(3) {
            self.dice.below(limit).to_string()
        } else {
            format!("{} % {limit}", self.scalar(Type::scalar(self.dice).unsigned(), depth - 1))
        }
    }

    pub fn condition(self, depth: usize) -> String {
        let of = Type::scalar(self.dice);
        let next = depth.saturating_sub(1);
        match self.dice.below(if depth == 0 { 2 } else { 6 }) {
            0 => format!("({} & {})", self.leaf(of, next), 1 << self.dice.below(7)),
            1 | 2 => {
                format!("({} {} {})", self.leaf(of, next), self.dice.pick(&COMPARISONS[..4]), self.scalar(of, next))
            }
            3 => format!("({} {} {})", self.condition(next), self.dice.pick(&["&&", "||"]), self.condition(next)),
            4 if !self.scope.pointers.is_empty() => {
                let (_, pointer) = self.dice.any(&self.scope.pointers).unwrap();
                let [left, right] = [(); 2].map(|()| self.pointer(*pointer, next));
                format!("({left} {} {right})", self.dice.pick(&["==", "!="]))
            }
            _ => format!("({} % 3 {} 1)", self.scalar(of, next), self.dice.pick(&COMPARISONS)),
        }
    }

    /// The text of `place`, with its indices chosen.
    pub fn at(self, place: &Place, depth: usize) -> String {
        place.lengths.iter().fold(place.path.clone(), |path, length| path.replacen('#', &self.index(*length, depth), 1))
    }

    pub fn place(self, wanted: impl Fn(&Place) -> bool) -> Option<Place> {
        let object = self.dice.any(self.scope.objects.iter().filter(|object| object.iter().any(&wanted)))?;
        self.dice.any(object.iter().filter(|place| wanted(place))).cloned()
    }

    /// Something to read, or to write: a place, or an element that a pointer reaches.
    pub fn lvalue(self, writable: bool, depth: usize) -> Option<(String, Type)> {
        let allowed = |space| !writable || space != Space::Constant;
        let pointers = self.scope.pointers.iter().filter(|(_, pointer)| allowed(pointer.space));
        if let Some((_, pointer)) = self.dice.any(pointers).filter(|_| self.dice.one_in(3)) {
            return Some((
                format!("{}[{}]", self.pointer(*pointer, depth), self.index(pointer.reach, depth)),
                pointer.to,
            ));
        }
        self.place(|place| allowed(place.space)).map(|place| (self.at(&place, depth), place.of))
    }

    fn leaf(self, of: Type, depth: usize) -> String {
        match self.lvalue(false, depth).filter(|_| !self.dice.one_in(6)) {
            Some((text, from)) if from.lanes == 1 => format!("({of}){text}"),
            Some((text, from)) => format!("({of}){text}.s{:x}", self.dice.below(from.lanes)),
            None => format!("({of}){}", self.dice.any(&self.scope.inputs).unwrap()),
        }
    }

    fn scalar(self, of: Type, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(of, 0);
        }
        let first = || self.scalar(of, depth - 1);
        let second = || if self.dice.one_in(3) { self.constant(of) } else { self.scalar(of, self.dice.below(depth)) };
        let wide = if of.bytes == 8 { ULONG } else { UINT };
        let count = || self.index(wide.bytes * 8, 1);
        let text = match self.dice.below(16) {
            0..=3 => format!("({wide}){} {} {}", first(), self.dice.pick(&["+", "-", "*"]), second()),
            4 | 5 => format!("{} {} {}", first(), self.dice.pick(&["^", "^", "&", "|"]), second()),
            // The divisor is neither 0 nor -1.
            6 => format!("{} {} (({} | 1) & ~2)", first(), self.dice.pick(&["/", "%"]), second()),
            7 => format!("({wide}){} << {}", first(), count()),
            8 => format!("{} >> {}", first(), count()),
            9 => format!("{} ? {} : {}", self.condition(depth - 1), first(), second()),
            10 => format!("{}({wide}){}", self.dice.pick(&["~", "-", "!"]), first()),
            11 => self.scalar(Type::scalar(self.dice), depth - 1),
            12 => {
                let narrow = || self.scalar(Type { bytes: self.dice.pick(&[1, 2]), signed: true, lanes: 1 }, depth - 1);
                format!("{} {} {}", narrow(), self.dice.pick(&["+", "-", "*"]), narrow())
            }
            13 if self.place(|place| place.of.lanes > 1).is_some() => {
                let vector = self.place(|place| place.of.lanes > 1).unwrap().of;
                format!("({})[{}]", self.vector(vector, depth - 1), self.index(vector.lanes, 1))
            }
            _ => return self.leaf(of, depth),
        };
        format!("({of})({text})")
    }

    fn vector(self, of: Type, depth: usize) -> String {
        let (element, unsigned) = (of.element(), of.unsigned());
        let splat = |number: i64| format!("({of})(({element}){number})");
        let operand = || self.vector(of, self.dice.below(depth));
        match if depth == 0 { 9 } else { self.dice.below(11) } {
            0 | 1 => {
                let operator = self.dice.pick(&["+", "-", "*"]);
                format!("as_{of}(as_{unsigned}({}) {operator} as_{unsigned}({}))", operand(), operand())
            }
            2 => format!("({} {} ~{})", operand(), self.dice.pick(&["^", "&", "|"]), operand()),
            3 => {
                let operator = self.dice.pick(&["/", "%"]);
                format!("({} {operator} (({} | {}) & {}))", operand(), operand(), splat(1), splat(!2))
            }
            4 => {
                let (value, count) = (operand(), format!("({} & {})", operand(), splat(of.bytes as i64 * 8 - 1)));
                let left = format!("as_{of}(as_{unsigned}({value}) << as_{unsigned}({count}))");
                if self.dice.one_in(2) { left } else { format!("({value} >> {count})") }
            }
            5 => format!("as_{of}({} {} {})", operand(), self.dice.pick(&COMPARISONS), operand()),
            6 if self.dice.one_in(2) => format!("({} ? {} : {})", self.condition(0), operand(), operand()),
            6 => format!("({} < {} ? {} : {})", operand(), operand(), operand(), operand()),
            7 if of.lanes != 3 => {
                let widths = |from: Type| WIDTHS.into_iter().chain([1]).map(move |lanes| from.with_lanes(lanes));
                let same_size = |from: &Type| from.size() == of.size() && from.lanes != 3;
                let from = self.dice.any(Type::scalars().flat_map(widths).filter(same_size)).unwrap();
                format!("as_{of}({})", self.of(from, depth - 1))
            }
            8 => match self.arena_pointer(element, of.lanes, false) {
                Some(pointer) => format!("vload{}(0, {})", of.lanes, self.pointer(pointer, 1)),
                None => self.vector_leaf(of),
            },
            _ => self.vector_leaf(of),
        }
    }

    fn vector_leaf(self, of: Type) -> String {
        let element = of.element();
        match self.place(|place| place.of.lanes > 1).filter(|_| !self.dice.one_in(5)) {
            Some(place) if place.of == of && self.dice.one_in(2) => self.at(&place, 1),
            Some(place) => {
                let lanes: String = (0..of.lanes).map(|_| format!("{:x}", self.dice.below(place.of.lanes))).collect();
                // The conversion to an unsigned type is the one whose overflow is defined.
                format!("as_{of}(convert_{}({}.s{lanes}))", of.unsigned(), self.at(&place, 1))
            }
            None if self.dice.one_in(3) => format!("(({of})({}))", self.leaf(element, 0)),
            None => {
                let lane =
                    |_| if self.dice.below(of.lanes) < 2 { self.leaf(element, 0) } else { self.constant(element) };
                format!("(({of}){{{}}})", (0..of.lanes).map(lane).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// A type of pointer that some arena has room for.
    pub fn arena_pointer(self, to: Type, reach: usize, writable: bool) -> Option<Pointer> {
        let spaces = self.scope.arenas.iter().map(|(_, space)| *space);
        let space = self.dice.any(spaces.filter(|space| !writable || *space != Space::Constant))?;
        (to.bytes * reach <= ARENA_BYTES).then_some(Pointer { to, space, reach })
    }

    /// The scope must hold something that such a pointer can point to.
    pub fn pointer(self, wanted: Pointer, depth: usize) -> String {
        let Pointer { to, space, reach } = wanted;
        let text = self.dice.retry(|| match self.dice.below(if depth == 0 { 5 } else { 7 }) {
            0..=2 => {
                let fits = |from: Pointer| from.to.bytes >= to.bytes && from.to.bytes * from.reach >= to.bytes * reach;
                let kept = self.scope.pointers.iter().filter(|(_, from)| from.space == space && fits(*from));
                let (path, from) = self.dice.any(kept)?;
                let slack = from.to.bytes * from.reach / to.bytes - reach;
                Some(format!(
                    "({wanted}){} + {}",
                    path.replace('#', &self.index(2, depth)),
                    self.index(slack + 1, depth)
                ))
            }
            3 => {
                let (arena, _) = self.dice.any(self.scope.arenas.iter().filter(|(_, other)| *other == space))?;
                let last = ARENA_BYTES / to.bytes - reach;
                let index = self.index(last + 1, depth);
                Some(match self.dice.below(4) {
                    0 => format!("({wanted})((ulong){arena} + ({index}) * {})", to.bytes),
                    1 => format!("({wanted})({arena} + 1) - {reach} - {index}"),
                    _ => format!("({wanted}){arena} + {index}"),
                })
            }
            4 if reach == 1 => {
                let fits = |place: &Place| place.of.lanes == 1 && place.of.bytes >= to.bytes && place.aligned;
                let place = self.place(|place| place.space == space && fits(place))?;
                Some(format!("({wanted})&{} + {}", self.at(&place, depth), self.dice.below(place.of.bytes / to.bytes)))
            }
            4 => None,
            _ => {
                let [first, second] = [(); 2].map(|()| self.pointer(wanted, depth - 1));
                Some(format!("{} ? {first} : {second}", self.condition(0)))
            }
        });
        format!("({})", text.trim_end_matches(" + 0"))
    }
}

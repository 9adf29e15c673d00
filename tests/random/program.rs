//! A whole random program: its types, helpers and kernel. Each work-item's result is a hash of all that it did.
//!
//! A program uses a random subset of the features, which makes it cheap and lets rare ones meet often.

use crate::dice::Dice;
use crate::expression::Expressions;
use crate::statement::{ATOMICS, Body, Features, Helper, Parameter};
use crate::tree::Node;
use crate::types::{ARENA_BYTES, Aggregate, Place, Pointer, Scope, Space, Type, UINT, ULONG};

pub const GROUPS: usize = 2;
pub const MOST_ITEMS: usize = GROUPS * 64;

/// The scratch buffer has these bytes for each work-item: two arenas, a record at 128, and pointers from 224. One
/// more such share for each group holds its slots.
const SHARE_BYTES: usize = 512;
pub const SCRATCH_BYTES: usize = (MOST_ITEMS + GROUPS) * SHARE_BYTES;

/// The kernel's last argument, so that the compiler can't unroll loops over an arena.
pub const ARENA_WORDS: u32 = ARENA_BYTES as u32 / 4;

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    pub group_size: usize,
    pub nodes: Vec<Node>,
}

/// What every source starts with. Pointers pun types, which these attributes make legal.
pub fn prelude() -> String {
    let types = Type::scalars().map(|of| format!("typedef {of} __attribute__((may_alias)) any_{of};\n"));
    "#ifndef ONE_PER_GROUP\n#define ONE_PER_GROUP\n#endif\n".to_owned() + &types.collect::<String>()
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let dice = &Dice::new(seed);
        let features = Features {
            group_size: dice.pick(&[1, 3, 8, 13, 16, 24, 33, 64]),
            gotos: dice.one_in(2),
            vectors: dice.one_in(3),
            barriers: dice.one_in(3),
            atomics: dice.one_in(3),
        };
        let spaces = [Space::Private, Space::Local, Space::Global, Space::Constant];
        let mut generator = Generator {
            dice,
            seed,
            spaces: spaces.into_iter().filter(|_| dice.one_in(3)).collect(),
            record: dice.one_in(3).then(|| Aggregate::record(dice, format!("Record{seed}"), features.vectors)),
            features,
            helpers: Vec::new(),
            top: Vec::new(),
        };
        generator.top.extend(generator.record.iter().map(|record| Node::line(&record.definition)));
        (0..dice.pick(&[0, 0, 1, 2])).for_each(|_| generator.helper());
        generator.kernel();
        Self { seed, group_size: generator.features.group_size, nodes: generator.top }
    }

    pub fn kernel_name(&self) -> String {
        format!("random{}", self.seed)
    }
}

struct Generator<'a> {
    dice: &'a Dice,
    seed: u64,
    features: Features,
    /// Those that have arenas.
    spaces: Vec<Space>,
    record: Option<Aggregate>,
    helpers: Vec<Helper>,
    top: Vec<Node>,
}

/// A function's objects. One line both declares and fills each, so that shrinking leaves none undefined.
#[derive(Default)]
struct Frame {
    scope: Scope,
    start: Vec<String>,
    /// Lines that add the objects to the hash.
    end: Vec<String>,
}

impl Frame {
    fn add(&mut self, start: String, places: Vec<Place>) {
        self.start.push(start);
        self.end.extend(places.iter().map(hash));
        self.scope.objects.push(places);
    }

    fn add_variable(&mut self, dice: &Dice, of: Type, source: &str) {
        let name = format!("{}{}", &source[..1], self.scope.objects.len());
        self.add(format!("{of} {name} = {};", noise(dice, of, source)), vec![Place::variable(&name, of)]);
    }

    fn function(self, head: String, counters: &[String], body: Vec<Node>, close: &str) -> Node {
        let counters = counters.iter().map(|counter| format!("uint {counter} = 0;"));
        let start = self.start.into_iter().chain(counters).map(Node::line);
        Node::block(head, start.chain(body).chain(self.end.into_iter().map(Node::line)).collect(), close)
    }
}

fn noise(dice: &Dice, of: Type, source: &str) -> String {
    let lane = |_| format!("({})({source} * {:#x} >> {})", of.element(), dice.bits() | 1, 64 - 8 * of.bytes);
    let lanes = (0..of.lanes).map(lane).collect::<Vec<_>>().join(", ");
    if of.lanes == 1 { lanes } else { format!("{{{lanes}}}") }
}

fn hash(place: &Place) -> String {
    let elements = (0..place.lengths.first().copied().unwrap_or(1)).map(|i| place.path.replace('#', &i.to_string()));
    let lanes = |path: String| {
        (0..place.of.lanes)
            .map(move |lane| if place.of.lanes == 1 { path.clone() } else { format!("{path}.s{lane:x}") })
    };
    elements.flat_map(lanes).map(|lane| format!("h = h * 33 + {lane};")).collect::<Vec<_>>().join(" ")
}

impl Generator<'_> {
    fn value_type(&self) -> Type {
        if self.features.vectors && self.dice.one_in(2) {
            Type::vector(self.dice, 128)
        } else {
            Type::scalar(self.dice)
        }
    }

    fn pointer_type(&self) -> Option<Pointer> {
        let space = *self.dice.any(&self.spaces)?;
        Some(Pointer { to: Type::scalar(self.dice), space, reach: self.dice.pick(&[1, 2, 4]) })
    }

    fn helper(&mut self) {
        let (dice, name) = (self.dice, format!("helper{}_{}", self.seed, self.helpers.len()));
        let mut parameters = vec![Parameter::Value(self.value_type())];
        parameters.extend(self.pointer_type().map(Parameter::Pointer));
        parameters.extend(self.record.as_ref().filter(|_| dice.one_in(2)).map(|_| Parameter::Record));

        let mut frame = Frame { start: vec!["int fuel = 3;".into()], ..Frame::default() };
        frame.scope.inputs.push("h".into());
        frame.add_variable(dice, Type::scalar(dice), "h");
        let mut head = format!("ulong {name}(ulong h");
        for parameter in &parameters {
            head += &match (*parameter, &self.record) {
                (Parameter::Value(of), _) => {
                    frame.scope.objects.push(vec![Place::variable("value", of)]);
                    format!(", {of} value")
                }
                (Parameter::Pointer(pointer), _) => {
                    frame.scope.pointers.push(("pointer".into(), pointer));
                    format!(", {pointer}pointer")
                }
                (Parameter::Record, record) => {
                    let record = record.as_ref().unwrap();
                    frame.scope.objects.push(record.places("record.", Space::Private));
                    frame.scope.records.push("record".into());
                    format!(", {} record", record.name)
                }
            };
        }
        let mut body = Body::new(Expressions { dice, scope: &frame.scope }, None, &self.features, &self.helpers);
        let (statements, counters) = (body.generate(2 + dice.below(3)), body.counters);
        self.top.push(frame.function(head + ") {", &counters, statements, "    return h;\n}"));
        self.helpers.push(Helper { name, parameters });
    }

    fn kernel(&mut self) {
        let (dice, seed, size) = (self.dice, self.seed, self.features.group_size);
        let mut frame = Frame::default();
        let mut uniform = Frame::default();
        uniform.scope.inputs = vec!["group".into(), "words".into()];
        frame.scope.inputs = vec!["h".into(), "lid".into()];
        frame.start.push("int fuel = 6;".into());
        frame.end.push("done:;".into());
        (0..2 + dice.below(3)).for_each(|_| frame.add_variable(dice, self.value_type(), "h"));
        frame.add_variable(dice, Type::scalar(dice), "h");
        if self.features.barriers {
            (0..2).for_each(|_| uniform.add_variable(dice, Type::scalar(dice), "group"));
            frame.scope.inputs.extend(uniform.scope.objects.iter().map(|places| places[0].path.clone()));
            frame.start.append(&mut uniform.start);
            frame.end.append(&mut uniform.end);
            self.add_shared(&mut frame);
        }
        self.add_small_union(&mut frame);
        self.add_records(&mut frame);
        self.add_arenas(&mut frame);
        self.add_pointers(&mut frame);

        let own = Expressions { dice, scope: &frame.scope };
        let mut body = Body::new(own, Some(&uniform.scope), &self.features, &self.helpers);
        let (statements, counters) = (body.generate(8 + dice.below(12)), body.counters);
        let head = format!(
            "kernel void random{seed}(global ulong *out, global uint *counters, global uchar *scratch, uint words) {{\n    \
             uint lid = get_local_id(0), gid = get_group_id(0) * {size} + lid;\n    \
             ulong h = (gid + 1) * {:#x}, group = (get_group_id(0) + 1) * {:#x};\n    \
             global uchar *share = scratch + gid * {SHARE_BYTES};",
            dice.bits() | 1 << 63,
            dice.bits(),
        );
        self.top.push(frame.function(head, &counters, statements, "    out[gid] = h;\n}"));
    }

    /// What work-items exchange through. Neighbouring slots may share a word.
    fn add_shared(&self, frame: &mut Frame) {
        let (of, size, count) = (Type::scalar(self.dice), self.features.group_size, ATOMICS.len());
        frame.start.extend([
            "int group_fuel = 4;".into(),
            format!("ONE_PER_GROUP local {ULONG} broadcast;"),
            format!("ONE_PER_GROUP local {of} local_slots[{size}];"),
            format!("global {of} *global_slots = (global {of} *)(scratch + ({MOST_ITEMS} + get_group_id(0)) * {SHARE_BYTES});"),
        ]);
        if self.features.atomics {
            frame.start.push(format!(
                "ONE_PER_GROUP local uint group_counters[{count}]; \
                 for (uint i = lid; i < {count}; i += {size}) group_counters[i] = i; barrier(CLK_LOCAL_MEM_FENCE);"
            ));
            frame.end.push(format!("barrier(CLK_LOCAL_MEM_FENCE); h += group_counters[lid % {count}];"));
        }
    }

    /// A union that LLVM may keep in registers.
    fn add_small_union(&mut self, frame: &mut Frame) {
        if self.dice.one_in(4) {
            let union = Aggregate::union(self.dice, format!("Small{}", self.seed), 16, self.features.vectors);
            let words = noise(self.dice, UINT.with_lanes(4), "h");
            frame.add(format!("{} small = {{{words}}};", union.name), union.places("small.", Space::Private));
            frame.end.truncate(frame.end.len() + 1 - union.members.len());
            self.top.push(Node::line(union.definition));
        }
    }

    fn add_records(&self, frame: &mut Frame) {
        let Some(record @ Aggregate { name, members, .. }) = &self.record else { return };
        let initial = |member: &Place| {
            // The other elements of an array start as zero.
            let value = noise(self.dice, member.of, "h");
            if member.lengths.is_empty() { value } else { format!("{{{value}}}") }
        };
        let values = members.iter().map(initial).collect::<Vec<_>>().join(", ");
        frame.add(format!("{name} first = {{{values}}};"), record.places("first.", Space::Private));

        let space = self.dice.pick(&[Space::Private, Space::Local, Space::Global]);
        let storage = self.storage(name, "second", space, 1, 128);
        frame.add(format!("{storage} *second = first;"), record.places("second->", space));
        frame.scope.records = vec!["first".into(), "*second".into()];
    }

    /// Declares `name`, a pointer to `count` objects of this work-item's own. `offset` places them in its share.
    fn storage(&self, of: &str, name: &str, space: Space, count: usize, offset: usize) -> String {
        let size = self.features.group_size;
        let (declaration, address) = match space {
            Space::Global => (String::new(), format!("({of} global *)(share + {offset})")),
            Space::Local => {
                (format!("ONE_PER_GROUP {of} local {name}s[{size} * {count}]; "), format!("{name}s + lid * {count}"))
            }
            _ => (format!("{of} {name}s[{count}]; "), format!("{name}s")),
        };
        format!("{declaration}{of} {space} *{name} = {address};")
    }

    fn add_arenas(&mut self, frame: &mut Frame) {
        let (dice, seed) = (self.dice, self.seed);
        let arena = Aggregate::union(dice, format!("Arena{seed}"), ARENA_BYTES, self.features.vectors);
        self.top.push(Node::line(&arena.definition));
        for &space in &self.spaces {
            for index in 0..1 + dice.below(2) {
                let name = format!("{space}{index}");
                if space == Space::Constant {
                    let words: Vec<_> = (0..ARENA_WORDS).map(|_| format!("{:#x}", dice.bits() as u32)).collect();
                    let (of, table) = (&arena.name, format!("table{seed}_{index}"));
                    self.top.push(Node::line(format!("constant {of} {table} = {{{{{}}}}};", words.join(", "))));
                    frame.start.push(format!("constant {of} *{name} = &{table};"));
                } else {
                    let storage = self.storage(&arena.name, &name, space, 1, index * ARENA_BYTES);
                    let each = "for (uint i = 0; i < words; i++)";
                    frame.start.push(format!("{storage} {each} {name}->m0[i] = {};", noise(dice, UINT, "(h + i)")));
                    frame.end.push(format!("{each} h = h * 33 + {name}->m0[i];"));
                }
                frame.scope.objects.push(arena.places(&format!("{name}->"), space));
                frame.scope.arenas.push((name, space));
            }
        }
    }

    fn add_pointers(&self, frame: &mut Frame) {
        let dice = self.dice;
        for index in 0..1 + dice.below(3) {
            let to_variable = Pointer { to: Type { bytes: 1, ..UINT }, space: Space::Private, reach: 1 };
            let Some(pointer) = self.pointer_type().or(dice.one_in(4).then_some(to_variable)) else { continue };
            let [first, second] = [(); 2].map(|()| Expressions { dice, scope: &frame.scope }.pointer(pointer, 1));
            let name = format!("p{index}");
            if dice.one_in(3) {
                let space = dice.pick(&[Space::Private, Space::Local, Space::Global]);
                let storage = self.storage(&pointer.to_string(), &name, space, 2, 224 + 16 * index);
                frame.start.push(format!("{storage} {name}[0] = {first}; {name}[1] = {second};"));
                frame.scope.pointers.push((name + "[#]", pointer));
            } else {
                frame.start.push(format!("{pointer}{name} = {first};"));
                frame.scope.pointers.push((name, pointer));
            }
        }
    }
}

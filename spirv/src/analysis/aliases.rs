//! Which objects a pointer may lead into, and so which accesses can't touch the same memory.
//!
//! An *object* is a pointer argument, a variable or a private array. A pointer that is made by arithmetic and choices
//! stays in the objects that it is made of. One that comes from memory or from an integer may lead anywhere.

use super::accesses::accesses;
use super::pointers::parents;
use super::usage::{Usage, is_found_pointer};
use crate::llvm::{Layout, Space, Value, ValueKind};
use std::collections::{HashMap, HashSet};
use vulcl_interface::guard::Action;

#[derive(Default)]
pub struct Origins<'m>(HashMap<Value<'m>, Option<Vec<Value<'m>>>>);

impl<'m> Origins<'m> {
    /// At least one object, or `None` where the pointer may lead anywhere.
    pub fn of(&mut self, mut pointer: Value<'m>) -> Option<&[Value<'m>]> {
        // Most pointers are a few steps from an object or a phi, and share its answer.
        while let Some(&[only]) = parents(pointer).as_deref().filter(|_| !is_found_pointer(pointer)) {
            pointer = only;
        }
        self.0.entry(pointer).or_insert_with(|| search(pointer)).as_deref()
    }
}

fn search(pointer: Value) -> Option<Vec<Value>> {
    let (mut pending, mut seen, mut objects) = (vec![pointer], HashSet::from([pointer]), Vec::new());
    while let Some(pointer) = pending.pop() {
        let parents = parents(pointer).filter(|_| !is_found_pointer(pointer))?;
        objects.extend((parents.is_empty() && pointer.kind() != ValueKind::Zero).then_some(pointer));
        pending.extend(parents.into_iter().filter(|&parent| seen.insert(parent)));
    }
    (!objects.is_empty()).then_some(objects)
}

/// The objects that a kernel may write through pointers that are made of them.
pub fn written_objects<'m>(kernel: Value<'m>, layout: Layout<'m>) -> HashSet<Value<'m>> {
    let (mut origins, mut written) = (Origins::default(), HashSet::new());
    for access in accesses(kernel, layout).into_iter().filter(|access| access.action != Action::Read) {
        written.extend(origins.of(access.pointer).unwrap_or_default());
    }
    written
}

/// A set of *classes*, with a bit for each. Objects of different classes don't overlap, unless neither is written.
pub type Classes = u128;

/// The classes of the objects that have none of their own.
const PRIVATE: Classes = 1;
const OTHER_BUFFERS: Classes = 2;
const OTHER_LOCALS: Classes = 4;

pub struct Aliases<'m> {
    origins: Origins<'m>,
    own_classes: HashMap<Value<'m>, Classes>,
    pub buffers: Classes,
    locals: Classes,
}

impl<'m> Aliases<'m> {
    /// `is_distinct` is asked about the index of each argument that is a buffer.
    pub fn new(kernel: Value<'m>, is_distinct: impl Fn(usize) -> bool) -> Self {
        let has_own_class = |&(index, parameter): &(usize, Value)| match parameter.ty().space() {
            Some(Space::Global | Space::Constant) => is_distinct(index),
            space => space == Some(Space::Local),
        };
        let parameters = kernel.parameters().into_iter().enumerate().filter(has_own_class).map(|(_, it)| it);
        let objects = parameters.filter(|it| it.is_used()).chain(Usage::of(kernel).local_variables);
        let own_classes: HashMap<_, _> = objects.zip((3..Classes::BITS).map(|bit| 1 << bit)).collect();
        let all_in = |is_local: bool| {
            let objects = own_classes.iter().filter(|(it, _)| (it.ty().space() == Some(Space::Local)) == is_local);
            objects.fold(0, |all, (_, class)| all | class)
        };
        let (buffers, locals) = (OTHER_BUFFERS | all_in(false), OTHER_LOCALS | all_in(true));
        Self { origins: Origins::default(), own_classes, buffers, locals }
    }

    pub fn all(&self) -> Classes {
        PRIVATE | self.buffers | self.locals
    }

    pub fn classes(&mut self, pointer: Value<'m>) -> Classes {
        let class = |object: &Value<'m>| match (self.own_classes.get(object), object.ty().space()) {
            (Some(&own), _) => own,
            (_, Some(Space::Local)) => OTHER_LOCALS,
            (_, Some(Space::Private)) => PRIVATE,
            _ => OTHER_BUFFERS,
        };
        match (self.origins.of(pointer), pointer.ty().space()) {
            (Some(objects), _) => objects.iter().map(class).fold(0, |all, class| all | class),
            (_, Some(Space::Global | Space::Constant)) => self.buffers,
            (_, Some(Space::Local)) => self.locals,
            (_, Some(Space::Private)) => PRIVATE,
            _ => self.all(),
        }
    }
}

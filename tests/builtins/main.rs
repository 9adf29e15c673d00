//! The built-in library, checked against answers worked out on the host.

mod atomics;
mod bit_fields;
mod common;
mod conversions;
mod every_function;
mod geometric;
mod groups;
mod half_math;
mod halves;
mod helpers;
mod integer;
mod math;
mod memory;
mod relational;
mod software_doubles;

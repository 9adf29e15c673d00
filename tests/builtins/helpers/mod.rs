//! What the tests of the built-ins share. There are no tests here.

pub mod lanes;
pub mod rounding;
pub mod values;

//! The host API, through the ICD loader.

mod harness;

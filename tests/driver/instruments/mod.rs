//! Races and counters.

mod counters;
mod races;

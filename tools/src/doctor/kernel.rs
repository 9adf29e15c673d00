//! The doctor's kernel. It goes through the ICD loader as a program's does, and its result is checked.

use super::session::{Session, expect, in_groups};
use anyhow::Result;

const ITEMS: usize = 1024;
const GROUP: usize = 64;

/// Each group squares its numbers, and reverses them through local memory.
const SOURCE: &str = "
    kernel void mirror(global uint *numbers) {
        local uint squares[64];
        uint number = numbers[get_global_id(0)];
        squares[get_local_id(0)] = number * number;
        barrier(CLK_LOCAL_MEM_FENCE);
        numbers[get_global_id(0)] = squares[63 - get_local_id(0)];
    }";

pub fn run() -> Result<()> {
    let session = Session::open()?;
    let numbers = session.context.buffer(&Vec::from_iter(0..ITEMS as u32));
    session.launch(&session.build(SOURCE, "")?, "mirror", in_groups(ITEMS, GROUP), &[&numbers]);
    expect("the result", &session.queue.read(&numbers), |index| (index ^ (GROUP - 1)).pow(2) as u32)
}

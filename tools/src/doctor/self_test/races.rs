//! Tests of work-items that race, which only a device that runs them at the same time can fail.

use crate::doctor::session::{Session, in_groups};
use anyhow::{Result, bail, ensure};
use opencl_sys::{CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, CL_DEVICE_ATOMIC_SCOPE_DEVICE};

const SOURCE: &str = include_str!("../../../../kernels/self_test/races.cl");

pub fn racing_bytes(session: &Session) -> Result<String> {
    const BYTES: usize = 1 << 14;
    let bytes = session.context.buffer(&[0xffu8; BYTES]);
    session.launch(&session.build(SOURCE, "")?, "racing_bytes", in_groups(4 * BYTES, 64), &[&bytes]);
    if let Some(byte) = session.queue.read(&bytes).into_iter().find(|byte| !byte.is_power_of_two()) {
        bail!("a byte is {byte:#010b}, which no work-item stored");
    }
    Ok("each byte has one of the values".into())
}

pub fn poll(session: &Session) -> Result<String> {
    const READERS: usize = 15;
    if session.number(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES) & CL_DEVICE_ATOMIC_SCOPE_DEVICE == 0 {
        return Ok("the device has no atomic loads between groups".into());
    }
    let (words, out) = (session.context.buffer(&[0u32; 192]), session.context.buffer(&[3u32; 1 + READERS]));
    let program = session.build(SOURCE, "-cl-std=CL3.0 -DPOLL")?;
    session.launch(&program, "poll", in_groups(1 + READERS, 1), &[&words, &out]);
    let outcomes = session.queue.read(&out);
    let count = |outcome| outcomes[1..].iter().filter(|&&it| it == outcome).count();
    ensure!(count(2) == 0, "{} of {READERS} groups never saw a store with their relaxed loads", count(2));
    ensure!(count(0) + count(1) == READERS, "not every group ran: {outcomes:?}");
    Ok(format!("{} of {READERS} groups had to wait for a store, and saw it", count(1)))
}

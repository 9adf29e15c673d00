//! `cl_khr_command_buffer`.

mod calls;
mod mutable;
mod recording;
mod results;
mod shortages;

use support::{Buffer, ChildOutput, CommandBuffer, Context, Queue, QueueExt, QueueReplayExt, rerun, role};

/// Runs `body` in one child for each list of variables.
fn in_each_of(settings: &[&[(&str, &str)]], body: impl FnOnce(&Context)) -> Vec<ChildOutput> {
    let context = Context::new();
    if role().is_some() {
        body(&context);
        return Vec::new();
    }
    let run = |variables: &&[(&str, &str)]| {
        let mut output = ChildOutput::of(rerun("child").envs(variables.iter().copied()));
        output.stderr += &format!("with {variables:?}");
        output.assert_success()
    };
    settings.iter().map(run).collect()
}

/// A finalized command buffer whose launches append these digits to the number that it comes with.
fn appending(context: &Context, queue: &Queue, digits: &[u32]) -> (CommandBuffer, Buffer<u32>) {
    let source = "kernel void append(global uint *n, uint digit) { *n = *n * 10 + digit; }";
    let (append, number) = (context.build(source, "").kernel("append"), context.buffer(&[0u32]));
    // Appending 0 to 0 changes nothing, and leaves the pipeline compiled, so finalizing can record.
    queue.launch(append.set_args(&[&number, &0u32]), 1, &[]).wait();
    let buffer = queue.command_buffer();
    for digit in digits {
        buffer.launch(append.set_args(&[&number, digit]), 1, &[]);
    }
    buffer.finalize();
    (buffer, number)
}

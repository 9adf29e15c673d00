//! A kernel's output on the host's standard output.

use support::{ChildOutput, Context, QueueExt, QueueReplayExt, in_child, rerun, role};

#[test]
fn output_takes_its_place_among_the_hosts_own() {
    let output = in_child(&[], || {
        let context = Context::new();
        let source = r#"kernel void say(int n) {
            printf("%s %5.2f %v3hhd %#lx %a%%\n", n ? "yes" : "no", n / 4.0f, (char3)(n, -2, 3), 1ul << 40, 0.75f);
        }"#;
        let (queue, kernel) = (context.queue(), context.build(source, "").kernel("say"));
        for number in 0..2 {
            // SAFETY: the format takes one int. Into a pipe, C holds this back until it is flushed.
            unsafe { libc::printf(c"host %d: ".as_ptr(), number) };
            queue.run(&kernel, 1, &[&number]);
        }
    });
    assert_eq!(
        output.assert_success().stdout,
        "host 0: no  0.00 0,-2,3 0x10000000000 0x1.8p-1%\nhost 1: yes  0.25 1,-2,3 0x10000000000 0x1.8p-1%\n"
    );
}

#[test]
fn each_call_prints_whole_or_returns_an_error() {
    const ITEMS: usize = 100_000;
    let output = in_child(&[], || {
        let context = Context::new();
        let source = r#"kernel void flood(global int *codes) {
            int id = get_global_id(0);
            codes[id] = printf("%d %d\n", id, -id);
        }"#;
        let (queue, codes) = (context.queue(), context.buffer(&[7; ITEMS]));
        queue.run(&context.build(source, "").kernel("flood"), ITEMS, &[&codes]);
        let codes = queue.read(&codes);
        assert!(codes.iter().all(|code| matches!(code, 0 | -1)));
        (0..ITEMS as i32).filter(|id| codes[*id as usize] == 0).for_each(|id| eprintln!("{id} {}", -id));
    })
    .assert_success();
    let [printed, succeeded] = [&output.stdout, &output.stderr].map(|text| {
        let mut lines: Vec<_> = text.lines().filter(|line| !line.starts_with("vulcl: ")).collect();
        lines.sort_unstable();
        lines
    });
    assert!(printed == succeeded);
    assert_eq!(printed.len(), 2_000_000 / 28);
}

#[test]
fn each_launch_and_replay_tells_how_many_calls_were_lost() {
    const ITEMS: usize = 150_000;
    const FITTING: usize = 2_000_000 / 20;
    let message = format!(
        "kernel `flood` filled its buffer of 2000000 bytes: the output of {} of its printf calls was lost",
        ITEMS - FITTING
    );
    let (context, messages) = Context::listening();
    if role().is_some() {
        let source = r#"kernel void flood(void) { printf("@%d\n", (int)get_global_id(0)); }"#;
        let (queue, kernel) = (context.queue(), context.build(source, "").kernel("flood"));
        let buffer = queue.command_buffer();
        buffer.launch(&kernel, ITEMS, &[]);
        buffer.finalize();
        queue.launch(&kernel, FITTING, &[]).wait();
        queue.launch(&kernel, ITEMS, &[]).wait();
        (0..2).for_each(|_| queue.replay(&buffer, &[]).wait());
        return messages.iter().take(3).for_each(|told| assert_eq!(told, message));
    }
    for slice_ms in ["0", "1"] {
        let output = ChildOutput::of(rerun("child").env("VULCL_SLICE_MS", slice_ms)).assert_success();
        assert_eq!(output.stderr, format!("vulcl: {message}\n").repeat(3));
        assert_eq!(output.stdout.matches('@').count(), 4 * FITTING);
    }
}

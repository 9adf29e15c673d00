//! Which variant of its kernel a launch runs, and that all give the same results.

use crate::helpers::building::{Workshop, binary, from_binary, wait_until};
use crate::helpers::trace::Trace;
use support::{ChildOutput, Context, Kernel, QueueExt, QueueReplayExt, rerun, role};

/// Where `from` is `to`, each iteration reads what the one before wrote.
const REPEAT: &str = "kernel void repeat(global uint *to, global const uint *from, uint count) {
    size_t me = get_global_id(0);
    for (uint step = 0; step < count; step++) to[me] += from[me];
}";
const ITEMS: usize = 64;

/// Launches `repeat` on ones, and checks the result.
fn repeat(context: &Context, kernel: &Kernel, count: u32, overlaps: bool) {
    let (queue, [to, from]) = (context.queue(), [(); 2].map(|()| context.buffer(&[1u32; ITEMS])));
    queue.run(kernel, ITEMS, &[&to, if overlaps { &to } else { &from }, &count]);
    assert_eq!(queue.read(&to), [if overlaps { 1 << count } else { 1 + count }; ITEMS]);
}

/// Runs `program` in a child with this `VULCL_VARIANTS`. Gives the variant of each launch of `repeat`, from the trace.
fn variants(mode: &str, program: impl FnOnce(&Context)) -> Vec<String> {
    let context = Context::new();
    if role().is_some() {
        program(&context);
        std::process::exit(0);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    ChildOutput::of(rerun(mode).env("VULCL_VARIANTS", mode).env("VULCL_TRACE", &path)).assert_success();
    let trace = Trace::read(&path);
    let variant = |index: usize| trace.slices[index].arguments["variant"].as_str().unwrap().to_owned();
    trace.named("repeat").into_iter().map(variant).collect()
}

#[test]
fn only_buffers_that_are_apart_get_the_usual_variant() {
    let program = |context: &Context| {
        let kernel = context.build(REPEAT, "").kernel("repeat");
        [false, true].into_iter().for_each(|overlaps| repeat(context, &kernel, 5, overlaps));
    };
    assert_eq!(variants("1", program), ["usual", "general"]);
    assert_eq!(variants("0", program), ["general", "general"]);
}

#[test]
fn a_tuned_variant_serves_only_its_own_numbers_and_buffers_even_from_a_binary() {
    let names = variants("eager", |context| {
        let program = from_binary(context, &binary(&context.build(REPEAT, ""))).unwrap();
        program.try_build("").unwrap();
        let kernel = program.kernel("repeat");
        for (count, overlaps) in [(5, false), (7, false), (5, true), (5, false)] {
            repeat(context, &kernel, count, overlaps);
        }
    });
    let says = |word: &str| names.iter().map(|name| name.contains(word)).collect::<Vec<_>>();
    assert_eq!(says("count=5"), [true, false, true, true], "{names:?}");
    assert_eq!(says("count=7"), [false, true, false, false], "{names:?}");
    assert_eq!(says("to shared"), [false, false, true, false], "{names:?}");
}

#[test]
fn no_launch_waits_for_a_tuned_variant() {
    Workshop::run(&[("VULCL_VARIANTS", "1")], |workshop| {
        let context = Context::new();
        let kernel = context.build(REPEAT, "").kernel("repeat");
        let builds = workshop.starts().len();
        workshop.use_compiler("exec sleep 600");
        assert!(workshop.compiles(|| {
            (0..64).for_each(|_| repeat(&context, &kernel, 5, false));
            wait_until(|| workshop.starts().len() > builds);
        }));
        (0..20).for_each(|count| repeat(&context, &kernel, count, false));
    });
}

#[test]
fn a_command_buffer_is_right_before_and_after_it_gets_a_tuned_variant() {
    Workshop::run(&[("VULCL_VARIANTS", "1")], |workshop| {
        let context = Context::new();
        let (queue, kernel) = (context.queue(), context.build(REPEAT, "").kernel("repeat"));
        let (buffer, [to, from]) = (queue.command_buffer(), [(); 2].map(|()| context.buffer(&[1u32; ITEMS])));
        buffer.launch(kernel.set_args(&[&to, &from, &5u32]), ITEMS, &[]);
        buffer.finalize();
        // The recording keeps the arguments that it was made with.
        kernel.set_args(&[&from, &from, &7u32]);
        assert!(workshop.compiles(|| {
            for replays in 1..=300 {
                queue.replay(&buffer, &[]);
                assert_eq!(queue.read(&to), [1 + 5 * replays; ITEMS]);
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        }));
    });
}

#[test]
fn every_variant_gives_the_same_bits_under_fast_math() {
    const SOURCE: &str = "kernel void mix(global float *x, global const float *y, int count, int divisor) {
        size_t me = get_global_id(0);
        for (int i = 1; i <= count; i++) {
            x[me] += y[me] * i / divisor + 0.1f * count * y[i] - sqrt((float)(i + divisor)) * exp(y[me] / count);
            x[me] = x[me] / 3 + sin((float)i) * y[0];
        }
    }";
    let context = Context::new();
    if role().is_some() {
        let values: Vec<_> = (0..ITEMS).map(|it| (it as f32).cos()).collect();
        let (queue, [x, y]) = (context.queue(), [(); 2].map(|()| context.buffer(&values)));
        queue.run(&context.build(SOURCE, "-cl-fast-relaxed-math").kernel("mix"), ITEMS, &[&x, &y, &11, &7]);
        assert!(queue.read(&x).iter().all(|it| it.is_normal()));
        return println!("results {:?}", queue.read(&x));
    }
    let [general, usual, tuned] = ["0", "1", "eager"].map(|mode| {
        let child = ChildOutput::of(rerun(mode).env("VULCL_VARIANTS", mode)).assert_success();
        child.stdout.split_once("results ").and_then(|it| it.1.lines().next()).unwrap().to_owned()
    });
    assert_eq!((&usual, &tuned), (&general, &general));
}

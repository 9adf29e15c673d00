//! Faults that no result shows without an Intel GPU, looked for in what Mesa's real drivers make of a kernel.

use support::cl::*;
use support::{Context, INTEL_GPUS, Kernel, QueueExt, Range, on_intel_gpus};

/// Mesa prints each kernel's machine code under `cs`, and each batch's commands under `bat`.
fn printing(what: &str) -> [(&str, &str); 3] {
    [("INTEL_DEBUG", what), ("MESA_SHADER_CACHE_DISABLE", "true"), ("VULCL_CACHE_MB", "0")]
}

const HEADING: &str = "\n== ";

/// Launches one group under a heading on stderr, and gives its status. The kernel takes a buffer, and maybe a word.
fn launch(context: &Context, kernel: &Kernel, heading: &str, items: usize) -> cl_int {
    eprintln!("{HEADING}{heading}");
    let buffer = context.buffer(&[0; 64]);
    kernel.set_arg(0, &buffer);
    kernel.set_bytes(1, &[0; 4]);
    let event = context.queue().launch(kernel, Range::from(items).local(&[items]), &[]);
    event.try_wait();
    event.status()
}

fn launch_each(source: &str, kernels: &[&str]) {
    let context = Context::new();
    let program = context.build(source, "-cl-std=CL3.0");
    kernels.iter().for_each(|name| assert_eq!(launch(&context, &program.kernel(name), name, 4), CL_COMPLETE));
}

/// What was printed under a heading.
fn section<'a>(printed: &'a str, heading: &str) -> &'a str {
    let mut sections = printed.split(HEADING);
    sections.find_map(|text| text.strip_prefix(heading)?.strip_prefix('\n')).expect("the heading was printed")
}

/// The last listing of machine code under a heading.
fn code<'a>(printed: &'a str, heading: &str) -> &'a str {
    section(printed, heading).rsplit_once("Native code for").expect("Mesa printed the code").1
}

fn count(code: &str, mnemonic: &str) -> usize {
    code.lines().filter(|line| line.split_once('(').is_some_and(|(start, _)| start == mnemonic)).count()
}

#[test]
fn fma_stays_one_instruction_whatever_mesa_knows_of_its_factors() {
    let source = include_str!("../../compiler/miscompiles/constant_factors.cl").to_owned()
        + "kernel void wide(global double *x) { *x = fma(0x1.0000001p0, 0x1.0000001p0, *x); }
        kernel void loaded(global float *x) { *x = fma(x[1], x[2], *x); }
        kernel void given(global float *x, float a) { x[1] = 0, *x = fma(a, 0.1f, *x); }";
    let fused = [("literal", 1), ("lanes", 2), ("group_size", 1), ("chosen", 1), ("stored", 1), ("wide", 1)];
    let unknown = ["loaded", "given"];
    let kernels: Vec<_> = fused.iter().map(|&(name, _)| name).chain(unknown).collect();
    for (gpu, output) in on_intel_gpus(&INTEL_GPUS[2..], &printing("cs"), |_| launch_each(&source, &kernels)) {
        // Tiger Lake has its doubles in software.
        for (name, least) in fused.into_iter().filter(|&(name, _)| (gpu, name) != ("tgl", "wide")) {
            let code = code(&output.stderr, name);
            assert!(count(code, "mad") >= least, "`{name}` on {gpu}: {code}");
        }
        // Hiding a factor starts with a shift, which these have no need of.
        for code in unknown.map(|name| code(&output.stderr, name)) {
            assert!(count(code, "mad") == 1 && count(code, "shr") == 0, "on {gpu}: {code}");
        }
    }
}

/// The messages to memory that stand between a loop's start and the last loop's end.
fn messages_in_loops(code: &str) -> Vec<&str> {
    let inside = &code[code.find("\nLABEL").expect("a loop starts")..code.rfind("while(").expect("a loop ends")];
    inside.lines().filter(|line| line.contains("ugm MsgDesc")).collect()
}

#[test]
fn a_polling_loop_gets_past_the_l1_cache() {
    let source = "kernel void relaxed(global atomic_int *flag) {
            while (!atomic_load_explicit(flag, memory_order_relaxed, memory_scope_device));
            ((global int *)flag)[1] = 1;
        }
        kernel void through_generic(global atomic_int *flag, int is_local) {
            local atomic_int own;
            while (!atomic_load_explicit(is_local ? &own : (atomic_int *)flag, memory_order_relaxed));
            ((global int *)flag)[1] = 1;
        }
        kernel void with_volatile(volatile global int *flag) { while (!*flag); }";
    let kernels = ["relaxed", "through_generic", "with_volatile"];
    for (gpu, output) in on_intel_gpus(&["mtl", "lnl"], &printing("cs"), |_| launch_each(source, &kernels)) {
        kernels.iter().for_each(|name| assert_polls_past_l1(gpu, code(&output.stderr, name)));
    }
}

#[test]
fn a_loop_that_waits_on_local_memory_stays() {
    let source = include_str!("../../compiler/miscompiles/local_waits.cl");
    let kernels = ["with_atomic", "with_volatile"];
    for (gpu, output) in on_intel_gpus(&INTEL_GPUS, &printing("cs"), |_| launch_each(source, &kernels)) {
        for code in kernels.map(|name| code(&output.stderr, name)) {
            assert!(code.contains(" 1 loops."), "on {gpu}: {code}");
        }
    }
}

#[test]
fn the_time_limits_poll_gets_past_the_l1_cache() {
    let source = "kernel void spin(global uint *out, uint x) { while (x != 1) x = 3 * x + 2; *out = x; }";
    let variables = [&printing("cs")[..], &[("VULCL_KERNEL_TIMEOUT_MS", "1000")]].concat();
    for (gpu, output) in on_intel_gpus(&["mtl", "lnl"], &variables, |_| launch_each(source, &["spin"])) {
        assert_polls_past_l1(gpu, code(&output.stderr, "spin"));
    }
}

/// Each read of a buffer in a loop must be uncached in L1, or follow a fence that empties it.
fn assert_polls_past_l1(gpu: &str, code: &str) {
    let messages = messages_in_loops(code);
    let after_eviction = |place: usize| place > 0 && messages[place - 1].contains("evict");
    let is_fresh = |place: usize| messages[place].contains("L1UC") || after_eviction(place);
    let reads = (0..messages.len()).filter(|&it| {
        ["( load, a64, d32, V1", "( load, a32, d32", "( atomic_"].iter().any(|op| messages[it].contains(op))
    });
    assert!(reads.clone().count() > 0 && reads.clone().all(is_fresh), "on {gpu}: {messages:#?}");
}

/// A kernel with a private array of `bytes`, that also has `vectors` of 16 bytes in use at once.
fn under_pressure(context: &Context, bytes: usize, vectors: usize) -> Kernel {
    let (loads, stores): (String, String) =
        (0..vectors).map(|i| (format!("uint4 v{i} = own[{i}];\n"), format!("own[n + {i}] = v{i};\n"))).unzip();
    let source = format!(
        "kernel void k(global uint *x, int n) {{
            global uint4 *own = (global uint4 *)x + get_global_id(0) * {vectors};
            uint array[{bytes} / 4];
            for (int i = 0; i < n; i++) array[x[i]] = get_global_id(0);
            {loads} barrier(CLK_GLOBAL_MEM_FENCE); x[n] = 1; barrier(CLK_GLOBAL_MEM_FENCE); {stores}
            x[get_global_id(0)] = array[x[get_global_id(0)]];
        }}"
    );
    context.build(source, "").kernel("k")
}

/// The values of a field in the commands that Mesa printed.
fn field<'a>(commands: &'a str, name: &'a str) -> impl Iterator<Item = u64> {
    let values = commands.lines().filter_map(move |line| line.trim().strip_prefix(name)?.strip_prefix(": "));
    values.map(|text| text.strip_prefix("0x").map_or_else(|| text.parse(), |it| u64::from_str_radix(it, 16)).unwrap())
}

/// The largest code for a thread's scratch memory in Gen7's commands. It shares a word with the buffer's address, which
/// Linux fills in, and which is -1 until then. So a size that overflows its field shows too.
fn gen7_scratch_code(commands: &str) -> Option<u32> {
    let words = commands.split("MEDIA_VFE_STATE").skip(1).map(|command| {
        let word = command.split_once(" : Dword 1").unwrap().0.rsplit_once("0x").unwrap().1;
        u32::from_str_radix(word, 16).unwrap()
    });
    words.map(|word| word.wrapping_add(1)).max()
}

#[test]
fn private_arrays_of_every_size_get_their_scratch_memory() {
    // One process has them all, since Mesa keeps each size's buffer. The largest groups get the widest threads.
    let cases: Vec<_> = [7, 8, 9, 11, 12, 13, 15, 17, 19]
        .into_iter()
        .flat_map(|power| [(1usize << power, 0), (1 << power, 16)])
        .collect();
    let outputs = on_intel_gpus(&INTEL_GPUS, &printing("bat"), |_| {
        let context = Context::new();
        for &case @ (bytes, vectors) in &cases {
            let (kernel, items) = (under_pressure(&context, bytes, vectors), ((64 << 20) / bytes).min(1024));
            assert_eq!(launch(&context, &kernel, &format!("{case:?}"), items), CL_COMPLETE, "{case:?}");
        }
    });
    for (gpu, output) in outputs {
        for case in &cases {
            let commands = section(&output.stderr, &format!("{case:?}"));
            let size = field(commands, "Per Thread Scratch Space").max();
            let start = field(commands, "Scratch Space Base Pointer").max();
            let is_set_up = match gpu {
                "ivb" | "hsw" => gen7_scratch_code(commands).is_some_and(|code| code <= 10),
                // These have a surface instead, and refuse a pipeline that needs too much.
                "mtl" | "lnl" => commands.contains("COMPUTE_WALKER"),
                _ => size == Some(0) || start > Some(0),
            };
            assert!(is_set_up, "{case:?} on {gpu} has size {size:?} at {start:?}");
        }
    }
}

#[test]
fn ivy_bridge_runs_kernels_that_spill_ever_more_and_refuses_one_that_spills_too_much() {
    let counts = (32..=120).step_by(4);
    let outputs = on_intel_gpus(&["ivb"], &printing("bat"), |_| {
        let context = Context::new();
        for vectors in counts.clone() {
            println!("{}", launch(&context, &under_pressure(&context, 4, vectors), &vectors.to_string(), 64));
        }
    });
    for (_, output) in outputs {
        let statuses: Vec<cl_int> = output.stdout.lines().map(|line| line.parse().unwrap()).collect();
        // The code is one less than the KiB.
        assert_eq!(gen7_scratch_code(&output.stderr), Some(10), "{statuses:?}");
        let refused = &statuses[statuses.iter().take_while(|&&status| status == CL_COMPLETE).count()..];
        assert!(!refused.is_empty() && refused.iter().all(|&status| status == CL_OUT_OF_RESOURCES), "{statuses:?}");
        let reasons: Vec<_> = output.stderr.lines().filter(|line| line.contains("KiB of scratch memory")).collect();
        assert!(reasons.len() == refused.len() && reasons.iter().all(|it| it.contains("has 11.")), "{reasons:#?}");
    }
}

/// ANV's time grows with the square of a kernel's length, and 97,000 instructions take it a minute.
#[test]
fn unrolled_loops_over_software_doubles_stay_short() {
    let source = "kernel void product(global double *x) {
            double sums[16] = {0};
            #pragma unroll
            for (int k = 0; k < 16; k++) {
                #pragma unroll
                for (int i = 0; i < 16; i++) sums[i] += x[k + get_global_id(0)] * x[16 * k + i];
            }
            for (int i = 0; i < 16; i++) x[16 * get_global_id(0) + i] = sums[i];
        }
        #define TURN(i) v[i] = v[i].x * (double2)(cos(i * a), sin(i * a)) + v[i].y * v[(i + 1) % 8].yx;
        kernel void twiddles(global double2 *x) {
            double2 v[8];
            double a = get_global_id(0);
            for (int i = 0; i < 8; i++) v[i] = x[8 * get_global_id(0) + i];
            TURN(1) TURN(2) TURN(3) TURN(4) TURN(5) TURN(6) TURN(7)
            for (int i = 0; i < 8; i++) x[8 * get_global_id(0) + i] = v[i];
        }";
    let kernels = ["product", "twiddles"];
    for (_, output) in on_intel_gpus(&["tgl"], &printing("cs"), |_| launch_each(source, &kernels)) {
        for name in kernels {
            let before = code(&output.stderr, name).split_once(" instructions").expect("Mesa counted them").0;
            let instructions: u32 = before.rsplit(' ').next().unwrap().parse().unwrap();
            assert!(instructions < 20_000, "`{name}` has {instructions} instructions");
        }
    }
}

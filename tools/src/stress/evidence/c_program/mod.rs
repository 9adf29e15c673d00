//! A case as a C program that needs only OpenCL and pthreads. `runtime.c` has the checks, and this adds the case.

mod recordings;
mod steps;

use crate::stress::case::{Action, Actor, Command, Id, Memory, Step};
use crate::stress::kernels::{Kernel, Line};
use crate::stress::model::{Expected, Plan};
use crate::stress::protocol::Target;
use crate::stress::rule::Rule;
use std::collections::BTreeSet;

const USAGE: &str = "\
Build and run:  cc -std=c11 -pthread THIS.c -lOpenCL && ./a.out [PLATFORM [DEVICE]]
The arguments are parts of names. It exits with 1, or dies, when it reproduces the finding,
with 0 when it doesn't, and with 2 when something else stops it. A race may need several runs.";

pub fn write(plan: &Plan, rule: Rule, target: &Target, note: &[String]) -> String {
    let case = &plan.case;
    // A driver's names are its own text, which must not end the comment or form a trigraph.
    let comment = |line: &str| {
        format!(" * {}", line.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")).trim_end().to_owned()
    };
    let mut lines = vec!["/*".to_owned()];
    lines.extend(note.iter().flat_map(|it| it.lines()).chain([""]).chain(USAGE.lines()).map(comment));
    lines.push(format!(" */\n#define RULE \"{rule}\"\n#define STEPS {}", case.steps.len()));
    lines.push(format!("#define RULE_IS_A_STALL {}", u8::from(rule.is_stall())));
    lines.push(format!("#define CL_TARGET_OPENCL_VERSION {}", if case.uses_svm() { 200 } else { 120 }));
    lines.push("#ifndef DEADLINE\n#define DEADLINE 5 /* seconds */\n#endif\n".into());
    lines.push(include_str!("runtime.c").into());
    lines.extend((!case.recordings.is_empty()).then(|| include_str!("recordings.c").into()));

    lines.push("/* ---- The case. ---- */\nconst struct expected expected[STEPS + 1] = {".into());
    lines.extend(case.steps.iter().filter_map(|step| expectation(plan, step)));
    lines.push("    [STEPS] = {0},\n};\n".into());
    lines.push(format!("cl_command_queue queue[{}];", case.queues.len()));
    lines.extend((!case.buffers.is_empty()).then(|| format!("cl_mem buffer[{}];", case.buffers.len())));
    lines.extend(case.uses_svm().then(|| format!("void *svm[{}];", case.buffers.len())));
    lines.extend((!case.recordings.is_empty()).then(|| format!("void *recording[{}];", case.recordings.len())));
    lines.extend(case.kernel_users().into_iter().map(|user| format!("cl_kernel {};", steps::kernel_object(user))));

    let scripts = case.scripts();
    let body = |actor| scripts.get(&actor).into_iter().flatten().map(|step| steps::statement(case, step));
    // Callbacks are written last first, so that each is defined before the one that registers it.
    for (id, ..) in case.callbacks().rev() {
        lines.push(format!("\nvoid CL_CALLBACK callback_{id}(cl_event of, cl_int status, void *data)\n{{"));
        lines.push(format!("    (void)data;\n    if (!enter_callback({id}, of, status)) return;"));
        lines.extend(body(Actor::Callback(id)));
        lines.push(format!("    leave_callback({id});\n}}"));
    }
    for number in 0..case.thread_count() {
        lines.push(format!("\nvoid *thread_{number}(void *unused)\n{{"));
        lines.extend(body(Actor::Thread(number)));
        lines.push("    return unused;\n}".into());
    }
    lines.push("\nint main(int argc, char **argv)\n{".into());
    lines.extend(main(plan, target).into_iter().map(|statement| format!("    {statement};")));
    lines.join("\n") + "\n}\n"
}

fn main(plan: &Plan, target: &Target) -> Vec<String> {
    let case = &plan.case;
    let (platform, device) = (literal(&target.platform), literal(&target.device));
    let mut code =
        vec![format!("open_device(argc > 1 ? argv[1] : {platform}, argc > 2 ? argv[2] : argc > 1 ? \"\" : {device})")];
    for (n, queue) in case.queues.iter().enumerate() {
        let order = if queue.out_of_order { "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE" } else { "0" };
        let profiling = if queue.profiling { " | CL_QUEUE_PROFILING_ENABLE" } else { "" };
        code.push(format!("CREATE(queue[{n}], clCreateCommandQueue, context, device, {order}{profiling})"));
    }
    for (buffer, n) in case.buffers.iter().zip(0..) {
        let flags = match buffer.memory {
            Memory::Device => "CL_MEM_COPY_HOST_PTR",
            Memory::AllocHostPtr => "CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR",
            Memory::UseHostPtr | Memory::Svm => "CL_MEM_USE_HOST_PTR",
        };
        let (size, mut contents) = (4 * buffer.words, format!("host_memory({})", words_of(Line::of(n), buffer.words)));
        if buffer.memory == Memory::Svm {
            code.push(format!("svm[{n}] = clSVMAlloc(context, CL_MEM_READ_WRITE, {size}, 0)"));
            code.push(format!(
                "OK(clEnqueueSVMMemcpy(queue[0], CL_TRUE, svm[{n}], {contents}, {size}, 0, NULL, NULL))"
            ));
            contents = format!("svm[{n}]");
        }
        code.push(format!(
            "CREATE(buffer[{n}], clCreateBuffer, context, CL_MEM_READ_WRITE | {flags}, {size}, {contents})"
        ));
    }
    let users = case.kernel_users();
    let kernels: BTreeSet<Kernel> = users.iter().map(|&(kernel, _)| kernel).collect();
    for kernel in &kernels {
        let source: String =
            kernel.source().split_inclusive('\n').map(|it| format!("\n        {}", literal(it))).collect();
        code.push(format!("cl_program {}_program = build({source})", kernel.name()));
    }
    for &user in &users {
        code.push(format!(
            "CREATE({}, clCreateKernel, {1}_program, \"{1}\")",
            steps::kernel_object(user),
            user.0.name()
        ));
    }
    code.extend((!case.recordings.is_empty()).then(|| "find_command_buffer_calls()".into()));
    code.extend(case.recordings.iter().enumerate().flat_map(|(n, it)| recordings::statements(case, n, it)));
    let threads: String = (0..case.thread_count()).map(|number| format!("thread_{number}, ")).collect();
    code.push(format!("run_threads((void *(*[])(void *)){{{threads}NULL}})"));

    if plan.ends_in_error {
        code.push("check_failed_commands()".into());
    } else {
        let (queues, buffers) = (0..case.queues.len(), case.buffers.iter().zip(&plan.contents).enumerate());
        code.extend(queues.clone().map(|n| format!("OK(clFinish(queue[{n}]))")));
        code.push("check_all_commands()".into());
        code.extend(
            buffers
                .map(|(n, (it, &line))| format!("check_buffer(queue[0], buffer[{n}], {})", words_of(line, it.words))),
        );
        code.push("release_events()".into());
        code.extend((0..case.recordings.len()).map(|n| format!("OK(clReleaseCommandBufferKHR(recording[{n}]))")));
        code.extend(users.iter().map(|&user| format!("OK(clReleaseKernel({}))", steps::kernel_object(user))));
        code.extend(kernels.iter().map(|kernel| format!("OK(clReleaseProgram({}_program))", kernel.name())));
        code.extend((0..case.buffers.len()).map(|n| format!("OK(clReleaseMemObject(buffer[{n}]))")));
        for n in (0..case.buffers.len()).filter(|&n| case.is_svm(n)) {
            code.push(format!("OK(clEnqueueSVMFree(queue[0], 1, &svm[{n}], NULL, NULL, 0, NULL, NULL))"));
            code.push("OK(clFinish(queue[0]))".into());
        }
        code.extend(queues.map(|n| format!("OK(clReleaseCommandQueue(queue[{n}]))")));
        code.push("OK(clReleaseContext(context))".into());
    }
    code.extend(["fputs(\"not reproduced\\n\", stderr)".into(), "_Exit(0)".into()]);
    code
}

/// A step's row in the table of `struct expected`.
fn expectation(plan: &Plan, step: &Step) -> Option<String> {
    let Expected { after, fails, follows, ends, arrived, data, earlier_callbacks } = &plan.expected[step.id];
    let enqueue = step.action.enqueue();
    let flags = [
        ("is_command", enqueue.is_some()),
        ("is_profiled", enqueue.is_some_and(|it| plan.case.queues[it.queue].profiling)),
        ("is_read", enqueue.is_some_and(|it| matches!(it.command, Command::Read { .. }))),
        ("is_blocking", enqueue.is_some_and(|it| it.blocking)),
        ("fails", *fails),
    ];
    let mut fields: Vec<String> = flags.iter().filter(|flag| flag.1).map(|(name, _)| format!(".{name} = 1")).collect();
    let mut listers = Vec::new();
    match step.action {
        Action::Callback { event, status } => {
            fields.push(format!(".is_callback = 1, .event = {event}, .status = {}", status.name()));
        }
        Action::Set(event) => listers.extend(plan.case.listers(event)),
        _ => {}
    }
    fields.extend(
        data.map(|(Line { first, rise }, words)| format!(".first = {first}u, .rise = {rise}u, .words = {words}")),
    );
    let lists: [(&str, &[Id]); 7] = [
        ("after", after),
        ("listed", step.action.events()),
        ("follows", follows),
        ("listers", &listers),
        ("ends", ends),
        ("arrived", arrived),
        ("earlier", earlier_callbacks),
    ];
    for (name, ids) in lists.into_iter().filter(|(_, ids)| !ids.is_empty()) {
        fields.push(format!(".{name} = LIST({})", ids.iter().map(Id::to_string).collect::<Vec<_>>().join(", ")));
    }
    (!fields.is_empty()).then(|| format!("    [{}] = {{{}}},", step.id, fields.join(", ")))
}

/// The C arguments that describe a buffer's contents to `runtime.c`.
fn words_of(line: Line, words: usize) -> String {
    format!("{words}, {}u, {}u", line.first, line.rise)
}

/// C's hexadecimal escapes swallow the digits after them, so these are octal.
fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\n' => "\\n".into(),
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

//! Each step as a C statement that shows its OpenCL calls.

use super::words_of;
use crate::stress::case::{Action, Actor, Case, Command, Enqueue, Fate, Id, Step};
use crate::stress::kernels::{CHAIN_GROUP, Kernel, Line, PULSE};

/// What separates the statements of one step.
const THEN: &str = ";\n         ";

pub fn kernel_object((kernel, actor): (Kernel, Actor)) -> String {
    format!("{}_of_{}", kernel.name(), actor.to_string().replace(' ', "_"))
}

pub fn statement(case: &Case, &Step { id, by, ref action }: &Step) -> String {
    let code = match *action {
        Action::Enqueue(ref enqueue) => command(case, id, by, enqueue),
        Action::UserEvent(_) => format!("CREATE(event[{id}], clCreateUserEvent, context)"),
        Action::Set(event) => match case.fate(event) {
            Some(Fate::Complete) => format!("OK(clSetUserEventStatus(event[{event}], CL_COMPLETE))"),
            Some(Fate::Error(code)) => format!("OK(clSetUserEventStatus(event[{event}], {code}))"),
            Some(Fate::Abandoned) | None => format!("release({event}) /* without setting it */"),
        },
        Action::Callback { event, status } => {
            format!("OK(clSetEventCallback(event[{event}], {}, callback_{id}, NULL))", status.name())
        }
        Action::Query(event) => format!("check_status({event})"),
        Action::Release(event) => format!("release({event})"),
        Action::Wait(ref events) => format!("check_wait({id}, clWaitForEvents({}))", wait_list(events)),
        Action::Flush(queue) => format!("OK(clFlush(queue[{queue}]))"),
        Action::Finish(queue) => format!("OK(clFinish(queue[{queue}]))"),
        Action::Await(step) => format!("await_flag(&taken[{step}])"),
        Action::Join(callback) => format!("await_flag(&returned[{callback}])"),
        Action::PauseMicroseconds(time) => format!("pause_microseconds({time})"),
    };
    format!("    STEP({id}, {code});")
}

fn wait_list(events: &[Id]) -> String {
    let list: Vec<_> = events.iter().map(|id| format!("event[{id}]")).collect();
    if list.is_empty() { "0, NULL".into() } else { format!("{}, (cl_event[]){{{}}}", list.len(), list.join(", ")) }
}

/// The statements that set a kernel object's arguments.
pub fn settings(case: &Case, object: &str, buffers: &[usize], value: &str, local: Option<String>) -> Vec<String> {
    let memory = buffers.iter().map(|buffer| format!("sizeof(cl_mem), &buffer[{buffer}]"));
    let arguments = memory.chain([format!("4, &(cl_uint){{{value}}}")]).chain(local.map(|it| it + ", NULL"));
    let set = |(index, argument): (usize, _)| match buffers.get(index).filter(|&&it| case.is_svm(it)) {
        Some(buffer) => format!("OK(clSetKernelArgSVMPointer({object}, {index}, svm[{buffer}]))"),
        None => format!("OK(clSetKernelArg({object}, {index}, {argument}))"),
    };
    arguments.enumerate().map(set).collect()
}

/// A launch's dimensions, offset and sizes.
pub fn range(case: &Case, buffers: &[usize], group: usize) -> String {
    format!("1, NULL, (size_t[]){{{}}}, (size_t[]){{{group}}}", case.buffers[buffers[0]].words)
}

fn command(case: &Case, id: Id, by: Actor, enqueue: &Enqueue) -> String {
    let (queue, waits) = (format!("queue[{}]", enqueue.queue), wait_list(&enqueue.waits));
    let made = if enqueue.no_event { "NULL".into() } else { format!("&event[{id}]") };
    let words = |buffer: usize| case.buffers[buffer].words;
    let call = |name: &str, arguments: String| {
        let call = format!("clEnqueue{name}({queue}, {arguments}{waits}, {made})");
        if enqueue.blocking { format!("check_wait({id}, {call})") } else { format!("OK({call})") }
    };
    let blocking = if enqueue.blocking { "CL_TRUE" } else { "CL_FALSE" };
    let region = |buffer: usize| format!("buffer[{buffer}], {blocking}, 0, {}", 4 * words(buffer));
    let memcpy =
        |sides: &str, buffer: usize| call("SVMMemcpy", format!("{blocking}, {sides}, {}, ", 4 * words(buffer)));
    let launch = |kernel, buffers: &[usize], value: &str, local: Option<String>, group: usize, events: &str| {
        let object = kernel_object((kernel, by));
        let settings: String = settings(case, &object, buffers, value, local).into_iter().map(|it| it + THEN).collect();
        let range = range(case, buffers, group);
        format!("{settings}OK(clEnqueueNDRangeKernel({queue}, {object}, {range}, {events}))")
    };
    match enqueue.command {
        Command::Launch { kernel, ref buffers, value, group } => {
            let local = kernel.local_bytes(value).map(|bytes| bytes.to_string());
            launch(kernel, buffers, &format!("{value}u"), local, group, &format!("{waits}, {made}"))
        }
        Command::Chain { buffer, length } => {
            let [a, b, c] = [0, 1, 2].map(|link| Kernel::Tile.local_bytes(link).unwrap_or(0));
            let local = format!("(size_t[]){{{a}, {b}, {c}}}[link % 3]");
            let (count, list) = waits.split_once(", ").expect("a wait list has two parts");
            let events = format!("link ? 1 : {count}, link ? &last : {list}, link + 1 < {length} ? &next : {made}");
            let launch = launch(Kernel::Tile, &[buffer], "link", Some(local), CHAIN_GROUP, &events);
            [
                "cl_event last = NULL",
                &format!("for (cl_uint link = 0; link < {length}; link++, progress++) {{ cl_event next = NULL"),
                &launch,
                &format!(
                    "if (next && (link + 1) % {PULSE} == 0) OK(clSetEventCallback(next, CL_COMPLETE, pulse, NULL))"
                ),
                "if (last) OK(clReleaseEvent(last))",
                "last = next; }",
            ]
            .join(THEN)
        }
        Command::Write { buffer, value } => {
            let from = format!("host_memory({})", words_of(Line::of(value), words(buffer)));
            match case.is_svm(buffer) {
                true => memcpy(&format!("svm[{buffer}], {from}"), buffer),
                false => call("WriteBuffer", format!("{}, {from}, ", region(buffer))),
            }
        }
        Command::Read { buffer } => {
            let read = match case.is_svm(buffer) {
                true => memcpy(&format!("memory[{id}], svm[{buffer}]"), buffer),
                false => call("ReadBuffer", format!("{}, memory[{id}], ", region(buffer))),
            };
            format!("memory[{id}] = host_memory({}){THEN}{read}", words_of(Line::UNREAD, words(buffer)))
        }
        Command::Copy { from, to } if case.is_svm(from) && case.is_svm(to) => {
            memcpy(&format!("svm[{to}], svm[{from}]"), to)
        }
        Command::Copy { from, to } => {
            call("CopyBuffer", format!("buffer[{from}], buffer[{to}], 0, 0, {}, ", 4 * words(to)))
        }
        Command::Fill { buffer, value } if case.is_svm(buffer) => {
            call("SVMMemFill", format!("svm[{buffer}], &(cl_uint){{{value}u}}, 4, {}, ", 4 * words(buffer)))
        }
        Command::Fill { buffer, value } => {
            call("FillBuffer", format!("buffer[{buffer}], &(cl_uint){{{value}u}}, 4, 0, {}, ", 4 * words(buffer)))
        }
        Command::Map { buffer, write } => {
            let flags = if write.is_some() { "CL_MAP_READ | CL_MAP_WRITE" } else { "CL_MAP_READ" };
            if case.is_svm(buffer) {
                let map = call("SVMMap", format!("{blocking}, {flags}, svm[{buffer}], {}, ", 4 * words(buffer)));
                return format!("memory[{id}] = svm[{buffer}]{THEN}{map}");
            }
            let region = format!("buffer[{buffer}], {blocking}, {flags}, 0, {}", 4 * words(buffer));
            format!("CREATE(memory[{id}], clEnqueueMapBuffer, {queue}, {region}, {waits}, {made})")
        }
        Command::Unmap { map } => {
            let (buffer, write) = case.map(map).expect("the model has checked it");
            let store = |value| format!("store(memory[{map}], {}){THEN}", words_of(Line::of(value), words(buffer)));
            let unmap = match case.is_svm(buffer) {
                true => call("SVMUnmap", format!("memory[{map}], ")),
                false => call("UnmapMemObject", format!("buffer[{buffer}], memory[{map}], ")),
            };
            format!("check_memory({map}){THEN}{}{unmap}", write.map_or(String::new(), store))
        }
        Command::Marker => call("MarkerWithWaitList", String::new()),
        Command::Barrier => call("BarrierWithWaitList", String::new()),
        Command::Replay { recording } => {
            let is_own = enqueue.queue == case.recordings[recording].queue;
            let queues = if is_own { "0, NULL".into() } else { format!("1, &{queue}") };
            format!("OK(clEnqueueCommandBufferKHR({queues}, recording[{recording}], {waits}, {made}))")
        }
    }
}

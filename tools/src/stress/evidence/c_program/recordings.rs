//! The C statements that record a case's command buffers.

use super::steps::{kernel_object, range, settings};
use crate::stress::case::{Case, Command, RECORDER, Recording};

pub fn statements(case: &Case, number: usize, recording: &Recording) -> Vec<String> {
    let mut code = vec![
        format!("CREATE(recording[{number}], clCreateCommandBufferKHR, 1, &queue[{}], NULL)", recording.queue),
        format!("cl_uint point_{number}[{}]", recording.commands.len()),
    ];
    let size = |buffer: usize| 4 * case.buffers[buffer].words;
    for (index, (command, earlier)) in recording.commands.iter().zip(case.sync_points(recording)).enumerate() {
        let (name, arguments) = match *command {
            Command::Launch { kernel, ref buffers, value, group } => {
                let (object, local) = (kernel_object((kernel, RECORDER)), kernel.local_bytes(value));
                code.extend(settings(case, &object, buffers, &format!("{value}u"), local.map(|it| it.to_string())));
                ("NDRangeKernel", format!("{object}, {}, ", range(case, buffers, group)))
            }
            Command::Copy { from, to } if case.is_svm(from) && case.is_svm(to) => {
                ("SVMMemcpy", format!("svm[{to}], svm[{from}], {}, ", size(to)))
            }
            Command::Copy { from, to } => ("CopyBuffer", format!("buffer[{from}], buffer[{to}], 0, 0, {}, ", size(to))),
            Command::Fill { buffer, value } if case.is_svm(buffer) => {
                ("SVMMemFill", format!("svm[{buffer}], &(cl_uint){{{value}u}}, 4, {}, ", size(buffer)))
            }
            Command::Fill { buffer, value } => {
                ("FillBuffer", format!("buffer[{buffer}], &(cl_uint){{{value}u}}, 4, 0, {}, ", size(buffer)))
            }
            Command::Barrier => ("BarrierWithWaitList", String::new()),
            _ => unreachable!("the model has checked it"),
        };
        let points: Vec<_> = earlier.iter().map(|other| format!("point_{number}[{other}]")).collect();
        let waits = match points.len() {
            0 => "0, NULL".into(),
            count => format!("{count}, (cl_uint[]){{{}}}", points.join(", ")),
        };
        code.push(format!(
            "OK(clCommand{name}KHR(recording[{number}], NULL, NULL, {arguments}{waits}, &point_{number}[{index}], NULL))"
        ));
    }
    code.push(format!("OK(clFinalizeCommandBufferKHR(recording[{number}]))"));
    code
}

//! A case's event graph as SVG: a row for each step, a column for each queue, and one each for threads and callbacks.

use crate::stress::case::{Action, Actor, Case, Command, Id, Step};
use crate::stress::model::Plan;

const BOX: (usize, usize) = (250, 36);
const GAP: (usize, usize) = (70, 14);
const MARGIN: usize = 60;
const LINE: usize = 18;
const NOTE_WIDTH: usize = 110;

/// A case that couldn't be shrunk is drawn only around the step at fault.
const MAX_ROWS: usize = 120;

const STYLE: &str = "\
text{font:12px sans-serif;fill:#222} .small{font-size:10px;fill:#555} .heading{font-weight:bold}
rect{fill:#f4f4f4;stroke:#888} .page{fill:#fff;stroke:none} .command{fill:#dcebfa} .user{fill:#fdf2c8}
.callback{fill:#e2f4dc} .fails{stroke-dasharray:5 3;stroke:#a33} .fault{stroke:#d00;stroke-width:3}
path{fill:none;stroke-width:1.3;marker-end:url(#arrow)} .waits{stroke:#1c5fa8} .order{stroke:#999;stroke-dasharray:5 3}
.calls{stroke:#2d8a2d;stroke-dasharray:2 2} .sets{stroke:#c80} polygon{fill:#555}";

const LEGEND: &str =
    "Blue: waits for. Grey: queue order. Green: callback. Orange: sets. Dashed box: must fail. Red: at fault.";

fn text(x: usize, y: usize, class: &str, text: &str) -> String {
    let text: String = text.chars().filter(|c| !c.is_control()).collect();
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!(r#"<text x="{x}" y="{y}" class="{class}">{text}</text>"#)
}

fn column(case: &Case, step: &Step) -> usize {
    match (&step.action, step.by) {
        (Action::Enqueue(enqueue), _) => 1 + enqueue.queue,
        (Action::Callback { .. }, _) | (_, Actor::Callback(_)) => 1 + case.queues.len(),
        _ => 0,
    }
}

/// The earlier steps that lead to `step`, each with its arrow's class.
fn arrows(plan: &Plan, step: &Step) -> Vec<(Id, &'static str)> {
    let expected = &plan.expected[step.id];
    let class = match step.action {
        Action::Callback { .. } => "calls",
        Action::Set(_) => "sets",
        _ => "waits",
    };
    let waited = match &step.action {
        Action::Query(_) | Action::Release(_) => &[],
        Action::Finish(_) => &expected.ends[..expected.ends.len().min(3)],
        Action::Join(other) | Action::Await(other) => std::slice::from_ref(other),
        action => action.events(),
    };
    let mut arrows: Vec<_> = waited.iter().map(|&from| (from, class)).collect();
    arrows.extend(expected.follows.iter().map(|&from| (from, "order")));
    if let Some(&Command::Unmap { map }) = step.action.enqueue().map(|enqueue| &enqueue.command) {
        arrows.push((map, "waits"));
    }
    if let Actor::Callback(callback) = step.by {
        arrows.push((callback, "calls"));
    }
    arrows
}

pub fn draw(plan: &Plan, fault: Option<Id>, note: &[String]) -> String {
    let case = &plan.case;
    let first =
        fault.map_or(0, |fault| fault.saturating_sub(MAX_ROWS * 3 / 4)).min(case.steps.len().saturating_sub(MAX_ROWS));
    let shown = &case.steps[first..case.steps.len().min(first + MAX_ROWS)];
    let mut lines: Vec<String> =
        note.iter().flat_map(|line| textwrap::wrap(line, NOTE_WIDTH)).map(Into::into).collect();
    if shown.len() < case.steps.len() {
        lines.push(format!("Steps {first} to {} of {}.", first + shown.len() - 1, case.steps.len()));
    }
    lines.push(LEGEND.into());
    let top = (lines.len() + 3) * LINE;
    let left = |column: usize| MARGIN + column * (BOX.0 + GAP.0);
    let corner = |id: Id| (left(column(case, &case.steps[id])), top + (id - first) * (BOX.1 + GAP.1));

    let mut parts: Vec<_> = lines.iter().zip(1..).map(|(line, n)| text(MARGIN, 6 + n * LINE, "", line)).collect();
    let queues = case.queues.iter().enumerate();
    let queues =
        queues.map(|(n, it)| format!("Queue {n}, {}", if it.out_of_order { "out of order" } else { "in order" }));
    let headings: Vec<String> = ["Threads".into()].into_iter().chain(queues).chain(["Callbacks".into()]).collect();
    parts.extend(headings.iter().enumerate().map(|(n, heading)| text(left(n), top - 10, "heading", heading)));
    for step in shown {
        for (from, class) in arrows(plan, step).into_iter().filter(|&(from, _)| from >= first) {
            let (from, to) = if class == "sets" { (step.id, from) } else { (from, step.id) };
            parts.push(arrow(corner(from), corner(to), class));
        }
    }
    for step in shown {
        let (x, y) = corner(step.id);
        let kind = match step.action {
            Action::Enqueue(_) => "command",
            Action::UserEvent(_) | Action::Set(_) => "user",
            Action::Callback { .. } => "callback",
            _ => "",
        };
        let fails = if plan.expected[step.id].fails { " fails" } else { "" };
        let fault = if fault == Some(step.id) { " fault" } else { "" };
        let (width, height) = BOX;
        parts.push(format!(
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="5" class="{kind}{fails}{fault}"/>"#
        ));
        parts.push(text(x + 8, y + 15, "", &step.action.to_string()));
        parts.push(text(x + 8, y + 29, "small", &format!("step {}, by {}", step.id, step.by)));
    }
    let (width, height) = (left(headings.len()), top + shown.len() * (BOX.1 + GAP.1) + LINE);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<style>{STYLE}</style>
<marker id="arrow" markerWidth="7" markerHeight="6" refX="7" refY="3" orient="auto"><polygon points="0,0 7,3 0,6"/></marker>
<rect width="{width}" height="{height}" class="page"/>
{}
</svg>
"#,
        parts.join("\n")
    )
}

/// Joins the facing sides of two boxes, or bows out to the left within one column.
fn arrow((x1, y1): (usize, usize), (x2, y2): (usize, usize), class: &str) -> String {
    let (y1, y2) = (y1 + BOX.1 * 2 / 3, y2 + BOX.1 / 3);
    let bow = (15 + y1.abs_diff(y2) / 10).min(MARGIN - 5);
    let [x1, near, far, x2] = match x1.cmp(&x2) {
        std::cmp::Ordering::Equal => [x1, x1 - bow, x2 - bow, x2],
        std::cmp::Ordering::Less => [x1 + BOX.0, x1 + BOX.0 + GAP.0 / 2, x2 - GAP.0 / 2, x2],
        std::cmp::Ordering::Greater => [x1, x1 - GAP.0 / 2, x2 + BOX.0 + GAP.0 / 2, x2 + BOX.0],
    };
    format!(r#"<path d="M{x1} {y1}C{near} {y1} {far} {y2} {x2} {y2}" class="{class}"/>"#)
}

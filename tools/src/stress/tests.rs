//! Tests of the model, and of the cases that are generated, shrunk and stored under it.

use crate::stress::case::Action::{self, *};
use crate::stress::case::{Actor, Buffer, Case, Command, Enqueue, Fate, Id, Memory, Queue, Status};
use crate::stress::generate::{Shape, generate, shrink};
use crate::stress::model::{Model, Plan, Refusal};
use crate::stress::replay;
use crate::stress::rule::Promises;

const A: Actor = Actor::Thread(0);
const B: Actor = Actor::Thread(1);
const GATE: Action = UserEvent(Fate::Complete);
const DOOMED: Action = UserEvent(Fate::Error(-5));
const SHAPE: Shape = Shape {
    threads: 3,
    commands: 150,
    is_portable: false,
    has_out_of_order: true,
    has_svm: true,
    has_command_buffers: true,
};

const RECORDINGS: &str = include_str!("../../../tests/stress/recordings.json");

/// Queues 0 and 1 are in order, and queue 2 isn't.
fn plan(steps: &[(Actor, Action)]) -> Result<Plan, Refusal> {
    let queues = [false, false, true].map(|out_of_order| Queue { out_of_order, profiling: false }).into();
    let buffers = vec![Buffer { words: 16, memory: Memory::Device }];
    let mut model = Model::new(&Case { queues, buffers, ..Case::default() })?;
    for (by, action) in steps {
        model.commit(model.draft(*by, action.clone())?);
    }
    model.finish()
}

fn by_one_thread(actions: &[Action]) -> Result<Plan, Refusal> {
    plan(&actions.iter().map(|action| (A, action.clone())).collect::<Vec<_>>())
}

fn marker(queue: usize, waits: &[Id]) -> Action {
    Action::Enqueue(Enqueue::new(queue, Command::Marker, waits))
}

fn fill(queue: usize, waits: &[Id]) -> Action {
    Action::Enqueue(Enqueue::new(queue, Command::Fill { buffer: 0, value: 1 }, waits))
}

fn on_complete(event: Id) -> Action {
    Callback { event, status: Status::Complete }
}

#[test]
fn a_case_that_could_deadlock_is_refused() {
    assert!(by_one_thread(&[GATE, marker(0, &[0]), Set(0), Wait(vec![1])]).is_ok());
    assert!(by_one_thread(&[GATE, marker(0, &[0]), Wait(vec![1]), Set(0)]).is_err());
    assert!(by_one_thread(&[GATE, marker(0, &[0]), fill(0, &[]), Wait(vec![2]), Set(0)]).is_err());
    assert!(by_one_thread(&[GATE, marker(2, &[0]), fill(2, &[]), Wait(vec![2]), Set(0)]).is_ok());
    assert!(by_one_thread(&[GATE, marker(2, &[0]), Finish(2), Set(0)]).is_err());
    assert!(by_one_thread(&[GATE]).is_err());
    // The callback would have to wait for a handle that another thread makes.
    assert!(plan(&[(A, marker(0, &[])), (A, on_complete(0)), (B, GATE), (Actor::Callback(1), Set(2))]).is_err());
}

#[test]
fn only_a_command_that_holds_nothing_back_may_overtake() {
    let steps = [(A, marker(0, &[])), (B, marker(0, &[])), (B, GATE), (B, marker(0, &[2])), (B, Set(2))];
    let expected = plan(&steps).unwrap().expected;
    assert_eq!((&expected[1].after, &expected[1].follows, &expected[3].after), (&vec![], &vec![], &vec![0]));
}

#[test]
fn a_case_that_could_race_is_refused() {
    assert!(by_one_thread(&[fill(0, &[]), fill(0, &[]), fill(1, &[1]), Finish(1), fill(2, &[])]).is_ok());
    for steps in [[(A, fill(0, &[])), (A, fill(1, &[]))], [(A, fill(2, &[])), (A, fill(2, &[]))]] {
        assert_eq!(plan(&steps).err(), Some(Refusal::Races(0)));
    }
    assert_eq!(plan(&[(A, fill(0, &[])), (B, fill(0, &[]))]).err(), Some(Refusal::Races(0)));
    // The marker can fail before the fill has run, so waiting for it orders nothing.
    let steps = [fill(0, &[]), DOOMED, marker(1, &[0, 1]), Set(1), Wait(vec![2]), fill(2, &[])];
    assert_eq!(by_one_thread(&steps).err(), Some(Refusal::Races(0)));
}

#[test]
fn reliance_on_each_promise_is_seen() {
    let relies = |actions: &[Action]| by_one_thread(actions).unwrap().relies_on.to_string();
    let none = Promises::NONE.to_string();
    assert_eq!(relies(&[marker(0, &[]), Flush(0), marker(1, &[0]), Finish(1)]), none);
    assert_eq!(relies(&[marker(0, &[]), marker(1, &[0]), Flush(0), Finish(1)]), "P1");
    assert_eq!(relies(&[marker(0, &[]), on_complete(0), Join(1), Flush(0)]), "P1");
    assert_eq!(relies(&[marker(1, &[]), GATE, marker(0, &[1]), Flush(0), Flush(1), Wait(vec![0]), Set(1)]), none);
    assert_eq!(relies(&[GATE, marker(0, &[0]), marker(1, &[]), Flush(0), Flush(1), Wait(vec![2]), Set(0)]), "P3");
    assert_eq!(relies(&[DOOMED, marker(0, &[0]), on_complete(1), Flush(0), Set(0)]), none);
    assert_eq!(relies(&[DOOMED, Callback { event: 0, status: Status::Running }, Set(0)]), "P5");
    assert_eq!(relies(&[DOOMED, marker(0, &[0]), marker(0, &[1]), Flush(0), Set(0)]), "P8");
    assert_eq!(relies(&[DOOMED, Set(0), Finish(0)]), "P8");
    assert_eq!(relies(&[UserEvent(Fate::Abandoned), Set(0)]), "P9");
    let blocking = [(A, marker(0, &[])), (A, Flush(0)), (A, on_complete(0)), (Actor::Callback(2), Finish(0))];
    assert_eq!(plan(&blocking).unwrap().relies_on.to_string(), "P7");
}

#[test]
fn callbacks_are_ordered_only_where_they_were_registered_in_time() {
    let running = |event| Callback { event, status: Status::Running };
    let earlier = |actions: &[Action], id: Id| by_one_thread(actions).unwrap().expected[id].earlier_callbacks.clone();
    assert_eq!(earlier(&[GATE, marker(0, &[0]), on_complete(1), running(1), Set(0)], 2), [3]);
    assert!(earlier(&[GATE, marker(0, &[0]), Set(0), on_complete(1), running(1)], 3).is_empty());
    assert_eq!(earlier(&[marker(0, &[]), marker(1, &[0]), on_complete(0), on_complete(1)], 3), [2]);
    assert!(earlier(&[marker(0, &[]), marker(1, &[0]), on_complete(1), on_complete(0)], 2).is_empty());
}

#[test]
fn generated_cases_survive_a_replay_file_and_portable_ones_rely_on_nothing() {
    let mut relied = Promises::NONE;
    for seed in 0..300 {
        let plan = generate(seed, SHAPE);
        let read = replay::parse(&replay::to_text(&plan.case, &[])).unwrap();
        assert_eq!((&read.case, read.relies_on), (&plan.case, plan.relies_on));
        relied.add(plan.relies_on);
        let portable = generate(seed, Shape { is_portable: true, ..SHAPE });
        assert_eq!((portable.relies_on, portable.ends_in_error), (Promises::NONE, seed % 2 == 1), "seed {seed}");
    }
    assert_eq!(relied.to_string(), "P1+P3+P5+P7+P8+P9");
}

#[test]
fn shrinking_leaves_only_what_the_finding_needs() {
    let has_barrier = |plan: &Plan| plan.case.enqueues().any(|(_, it)| it.command == Command::Barrier);
    let plans: Vec<_> = (0..20).map(|seed| generate(seed, SHAPE)).filter(has_barrier).collect();
    assert!(plans.len() > 5);
    for plan in plans {
        let case = shrink::shrink(&plan, &mut |plan| Some(has_barrier(plan)));
        let small = Plan::of(&case).unwrap();
        assert!(has_barrier(&small) && plan.relies_on.contains(small.relies_on));
        assert!(case.steps.len() <= 2, "{}", replay::to_text(&case, &[]));
    }
}

#[test]
fn no_changed_number_in_a_replay_file_makes_the_model_panic() {
    changing_numbers_never_panics(include_str!("../../../tests/stress/version_1.json"));
    changing_numbers_never_panics(RECORDINGS);
}

fn changing_numbers_never_panics(text: &str) {
    let digits = text.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at);
    let changed = digits.flat_map(|at| ["0", "2", "33", "99999999999"].map(|new| [&text[..at], new, &text[at + 1..]]));
    let results: Vec<bool> = changed.map(|parts| replay::parse(&parts.concat()).is_ok()).collect();
    assert!(results.contains(&true) && results.contains(&false));
}

#[test]
fn a_recording_lists_the_sync_points_that_it_needs_and_its_replays_must_be_ordered() {
    let case = replay::parse(RECORDINGS).unwrap().case;
    let needed: [&[usize]; 7] = [&[], &[], &[0, 1], &[1, 2], &[], &[], &[5]];
    assert_eq!(case.sync_points(&case.recordings[0]), needed);
    assert!(case.sync_points(&case.recordings[1]).iter().all(Vec::is_empty));
    let unordered = replay::parse(&RECORDINGS.replace(r#","waits":[1]"#, ""));
    assert!(unordered.is_err_and(|why| format!("{why:#}") == "step 2: it races with step 1"));
}

#[test]
fn only_some_seeds_have_recordings_and_those_shrink() {
    let fills = |case: &Case, it: &Enqueue| {
        matches!(it.command, Command::Replay { recording }
            if case.recordings[recording].commands.iter().any(|it| matches!(it, Command::Fill { .. })))
    };
    let replays_a_fill = |plan: &Plan| plan.case.enqueues().any(|(_, it)| fills(&plan.case, it));
    let mut shrunk = 0;
    for seed in 0..33 {
        let (plan, without) = (generate(seed, SHAPE), generate(seed, Shape { has_command_buffers: false, ..SHAPE }));
        assert!(without.case.recordings.is_empty() && (plan.case == without.case) == (seed % 11 < 8));
        if replays_a_fill(&plan) {
            let case = shrink::shrink(&plan, &mut |plan| Some(replays_a_fill(plan)));
            let sizes = (case.buffers.len(), case.recordings.len(), case.recordings[0].commands.len());
            assert!(case.steps.len() <= 2 && sizes == (1, 1, 1), "{}", replay::to_text(&case, &[]));
            shrunk += 1;
        }
    }
    assert!(shrunk > 2);
}

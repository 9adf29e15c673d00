//! Runs random graphs and their structured forms on the same decisions, and compares the paths.

use super::*;
use proptest::prelude::*;

struct Run<'a> {
    structure: &'a Structure,
    decisions: std::slice::Iter<'a, bool>,
    selector: Option<Node>,
    path: Vec<Node>,
}

enum Leave {
    Break,
    OutOfDecisions,
}

const MAX_PATH: usize = 400;

impl Run<'_> {
    fn run(&mut self, statements: &[Statement]) -> Result<(), Leave> {
        for statement in statements {
            match statement {
                Statement::Code(_) if self.path.len() == MAX_PATH => return Err(Leave::OutOfDecisions),
                Statement::Code(node) => self.path.push(*node),
                Statement::Branch(_, arms) => {
                    let decision = *self.decisions.next().ok_or(Leave::OutOfDecisions)?;
                    self.run(&arms[usize::from(decision)])?;
                }
                Statement::Edge { from, .. } => assert_eq!(self.path.last(), Some(from)),
                Statement::Select(node) if self.structure.is_selected(*node) => self.selector = Some(*node),
                Statement::IfSelected(node, body) if self.selector == Some(*node) => self.run(body)?,
                Statement::Loop(body) => loop {
                    match self.run(body) {
                        Err(Leave::Break) => break,
                        iteration => iteration?,
                    }
                },
                Statement::Break => return Err(Leave::Break),
                Statement::BreakUnlessSelected(node) if self.selector != Some(*node) => return Err(Leave::Break),
                _ => {}
            }
        }
        Ok(())
    }
}

fn walk(successors: &[Vec<Node>], decisions: &[bool]) -> Vec<Node> {
    let mut decisions = decisions.iter();
    let next = |&node: &Node| match successors[node][..] {
        [only] => Some(only),
        [first, second] => decisions.next().map(|&decision| if decision { second } else { first }),
        _ => None,
    };
    std::iter::successors(Some(0), next).take(MAX_PATH).collect()
}

fn assert_same_path(successors: &[Vec<Node>], structure: &Structure, decisions: &[bool]) {
    let mut run = Run { structure, decisions: decisions.iter(), selector: None, path: Vec::new() };
    assert!(!matches!(run.run(&structure.body), Err(Leave::Break)));
    assert_eq!(run.path, walk(successors, decisions));
}

fn depth(statements: &[Statement]) -> usize {
    let of = |statement: &Statement| match statement {
        Statement::Branch(_, [first, second]) => 1 + depth(first).max(depth(second)),
        Statement::IfSelected(_, body) | Statement::Loop(body) => 1 + depth(body),
        _ => 0,
    };
    statements.iter().map(of).max().unwrap_or(0)
}

/// Keeps each random edge that leaves the graph reducible.
fn reducible(count: usize, edges: &[(usize, usize)]) -> Vec<Vec<Node>> {
    let mut successors: Vec<_> = (1..=count).map(|next| Vec::from_iter((next < count).then_some(next))).collect();
    for (from, to) in edges.iter().map(|(from, to)| (from % count, 1 + to % (count - 1))) {
        let before = successors[from].clone();
        successors[from].insert(0, to);
        successors[from].truncate(2);
        if Graph::new(&successors).is_none() {
            successors[from] = before;
        }
    }
    successors
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(3000))]

    #[test]
    fn the_structure_takes_the_graphs_path(
        count in 2..70usize,
        edges in prop::collection::vec((0..1000usize, 0..1000usize), 0..90),
        runs in prop::collection::vec(prop::collection::vec(prop::bool::weighted(0.75), 80), 6),
    ) {
        let successors = reducible(count, &edges);
        let structure = Structure::new(&successors).unwrap();
        runs.iter().for_each(|decisions| assert_same_path(&successors, &structure, decisions));
    }
}

#[test]
fn a_loop_with_two_entries_is_refused() {
    assert!(Structure::new(&[vec![1, 2], vec![2], vec![1, 3], vec![]]).is_none());
}

#[test]
fn a_long_chain_of_early_exits_stays_shallow() {
    let mut successors: Vec<_> = (0..300).map(|node| vec![300, node + 1]).collect();
    successors.push(Vec::new());
    let structure = Structure::new(&successors).unwrap();
    assert!(depth(&structure.body) <= MAX_DEPTH + 2);
    for exit in [0, 30, 298] {
        assert_same_path(&successors, &structure, &[vec![true; exit], vec![false]].concat());
    }
}

#[test]
fn what_follows_a_loop_is_outside_it() {
    let structure = Structure::new(&[vec![1], vec![2, 3], vec![1], vec![]]).unwrap();
    assert!(structure.sees(2, 1) && structure.sees(3, 0) && !structure.sees(3, 1));
}

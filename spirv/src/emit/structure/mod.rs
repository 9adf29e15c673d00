//! Turns a reducible control-flow graph into the nested branches and loops that Vulkan demands.
//!
//! It follows the dominator tree, as Ramsey's "Beyond Relooper" does. A node with one entry is nested in the branch
//! that leads to it. Any other *follows* its dominator, and a jump to it just falls out of the constructs in between.
//! Where several targets fall to one place, a selector tells which is meant. So:
//!
//! - no node is ever copied, and work-items that part at a branch meet again before the first node that they share;
//! - a node outside a loop is outside the loop's construct, where all work-items have left it.
//!
//! Together these keep a barrier from diverging.

#[cfg(test)]
mod tests;

use crate::analysis::control::graph::{Graph, Node};
use std::collections::BTreeSet;

/// Deeper branches are laid out one after another. lavapipe goes wrong past 80 levels, and SPIR-V ends at 1,023.
const MAX_DEPTH: usize = 24;

/// Where a return goes.
const END: Node = Node::MAX;

#[derive(Debug)]
pub enum Statement {
    /// A node's code, up to its branch.
    Code(Node),
    /// On the node's condition: the way to its first successor, or to its second.
    Branch(Node, [Vec<Statement>; 2]),
    /// The assignments of an edge.
    Edge {
        from: Node,
        to: Node,
    },
    /// Sets the selector, which is needed only where [`Structure::is_selected`].
    Select(Node),
    IfSelected(Node, Vec<Statement>),
    /// Repeats until a break.
    Loop(Vec<Statement>),
    Break,
    BreakUnlessSelected(Node),
}

pub struct Structure {
    pub body: Vec<Statement>,
    selected: BTreeSet<Node>,
    /// For each node, the range of [`Statement::Code`]s in which its results are in scope: from its own to the end of
    /// its statement list.
    scopes: Vec<std::ops::Range<usize>>,
}

impl Structure {
    /// A node has at most two successors, and the entry is node 0. `None` where the graph is irreducible.
    pub fn new(successors: &[Vec<Node>]) -> Option<Self> {
        let graph = Graph::new(successors)?;
        let mut builder = Builder::new(&graph, successors);
        let mut body = Vec::new();
        builder.sequence(0, Entry::Outside, 0, &mut body);
        let mut structure = Self { body: Vec::new(), selected: builder.selected, scopes: vec![0..0; successors.len()] };
        structure.measure(&body, &mut 0);
        Some(Self { body, ..structure })
    }

    pub fn is_selected(&self, target: Node) -> bool {
        self.selected.contains(&target)
    }

    pub fn is_reachable(&self, node: Node) -> bool {
        !self.scopes[node].is_empty()
    }

    /// Whether the results of one node are in scope in another, and on its edges.
    pub fn sees(&self, user: Node, definer: Node) -> bool {
        self.scopes[definer].contains(&self.scopes[user].start)
    }

    fn measure(&mut self, statements: &[Statement], place: &mut usize) {
        let mut opened = Vec::new();
        for statement in statements {
            match statement {
                Statement::Code(node) => {
                    opened.push((*node, *place));
                    *place += 1;
                }
                Statement::Branch(_, arms) => arms.iter().for_each(|arm| self.measure(arm, place)),
                Statement::IfSelected(_, body) | Statement::Loop(body) => self.measure(body, place),
                _ => {}
            }
        }
        opened.into_iter().for_each(|(node, start)| self.scopes[node] = start..*place);
    }
}

/// The targets for which control may fall out of the statements so far.
type Pending = BTreeSet<Node>;

/// The ranks of the nodes that a statement list still has to hold.
type Agenda = BTreeSet<usize>;

/// Whether the loop of a sequence's first node, if it heads one, is already open.
#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Outside,
    Inside,
}

struct Builder<'a> {
    graph: &'a Graph,
    successors: &'a [Vec<Node>],
    /// Whether a node can be placed at its only entry.
    nests: Vec<bool>,
    after_node: Vec<Vec<usize>>,
    after_loop: Vec<Vec<usize>>,
    /// For each open loop, the targets of its breaks.
    exits: Vec<Pending>,
    selected: BTreeSet<Node>,
}

impl<'a> Builder<'a> {
    fn new(graph: &'a Graph, successors: &'a [Vec<Node>]) -> Self {
        let count = successors.len();
        let (mut nests, mut after_node, mut after_loop) =
            (vec![false; count], vec![vec![]; count], vec![vec![]; count]);
        for (rank, &node) in graph.order.iter().enumerate().skip(1) {
            let dominator = graph.dominator[node];
            match graph.loops_around(dominator).take_while(|&header| !graph.is_in_loop(node, header)).last() {
                Some(left) => after_loop[left].push(rank),
                None if graph.entries[node].len() == 1 => nests[node] = true,
                None => after_node[dominator].push(rank),
            }
        }
        Self { graph, successors, nests, after_node, after_loop, exits: Vec::new(), selected: BTreeSet::new() }
    }

    /// Places `first` and all that it dominates, short of what follows a loop that is open.
    fn sequence(&mut self, first: Node, entry: Entry, depth: usize, out: &mut Vec<Statement>) -> Pending {
        let mut agenda = Agenda::new();
        let mut pending = match entry {
            Entry::Outside => self.node_or_loop(first, depth, out, &mut agenda),
            Entry::Inside => self.node(first, depth, out, &mut agenda),
        };
        while let Some(node) = agenda.pop_first().map(|rank| self.graph.order[rank]) {
            if pending.len() == 1 {
                pending = self.node_or_loop(node, depth, out, &mut agenda);
                continue;
            }
            self.selected.extend(&pending);
            pending.remove(&node);
            let mut body = Vec::new();
            pending.extend(if depth < MAX_DEPTH {
                self.sequence(node, Entry::Outside, depth + 1, &mut body)
            } else {
                self.node_or_loop(node, depth + 1, &mut body, &mut agenda)
            });
            out.push(Statement::IfSelected(node, body));
        }
        pending
    }

    fn node_or_loop(&mut self, node: Node, depth: usize, out: &mut Vec<Statement>, agenda: &mut Agenda) -> Pending {
        if !self.graph.is_header(node) {
            return self.node(node, depth, out, agenda);
        }
        self.exits.push(Pending::new());
        let mut body = Vec::new();
        let mut pending = self.sequence(node, Entry::Inside, depth + 1, &mut body);
        // Anything but another iteration is a jump from an inner loop that leaves this one too.
        if pending.len() > 1 {
            self.selected.extend(&pending);
            body.push(Statement::BreakUnlessSelected(node));
        }
        pending.remove(&node);
        pending.extend(self.exits.pop().expect("the loop is open"));
        out.push(Statement::Loop(body));
        agenda.extend(&self.after_loop[node]);
        pending
    }

    fn node(&mut self, node: Node, depth: usize, out: &mut Vec<Statement>, agenda: &mut Agenda) -> Pending {
        out.push(Statement::Code(node));
        agenda.extend(&self.after_node[node]);
        match self.successors[node][..] {
            [] => {
                out.push(Statement::Select(END));
                Pending::from([END])
            }
            [only] => self.edge(node, only, None, out, agenda),
            [first, second] => {
                let (mut pending, mut arms) = (Pending::new(), [Vec::new(), Vec::new()]);
                for (to, arm) in [first, second].into_iter().zip(&mut arms) {
                    pending.extend(self.edge(node, to, (depth < MAX_DEPTH).then_some(depth + 1), arm, agenda));
                }
                out.push(Statement::Branch(node, arms));
                pending
            }
            _ => panic!("a node has more than two successors"),
        }
    }

    /// Emits an edge. If there is a `depth`, the target may be nested right here.
    fn edge(
        &mut self,
        from: Node,
        to: Node,
        depth: Option<usize>,
        out: &mut Vec<Statement>,
        agenda: &mut Agenda,
    ) -> Pending {
        out.push(Statement::Edge { from, to });
        if self.nests[to] && self.graph.rank[to] > self.graph.rank[from] {
            if let Some(depth) = depth {
                return self.sequence(to, Entry::Outside, depth, out);
            }
            agenda.insert(self.graph.rank[to]);
        }
        out.push(Statement::Select(to));
        if self.graph.innermost[from].is_some_and(|header| !self.graph.is_in_loop(to, header)) {
            out.push(Statement::Break);
            self.exits.last_mut().expect("the loop is open").insert(to);
            return Pending::new();
        }
        Pending::from([to])
    }
}

/// Whether the body of a loop has a way out of that loop.
pub fn breaks(body: &[Statement]) -> bool {
    body.iter().any(|statement| match statement {
        Statement::Break | Statement::BreakUnlessSelected(_) => true,
        Statement::Branch(_, [yes, no]) => breaks(yes) || breaks(no),
        Statement::IfSelected(_, body) => breaks(body),
        Statement::Code(_) | Statement::Edge { .. } | Statement::Select(_) | Statement::Loop(_) => false,
    })
}

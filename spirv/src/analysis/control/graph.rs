//! Order, dominators and loops of a control-flow graph whose entry is node 0.

use std::collections::HashMap;

/// A block, by its position in its function.
pub type Node = usize;

pub struct Graph {
    /// The reachable nodes, each before all that it leads to without going round a loop.
    pub order: Vec<Node>,
    /// Each node's place in `order`.
    pub rank: Vec<usize>,
    /// Each node's predecessors, without those whose edge is a loop's back edge.
    pub entries: Vec<Vec<Node>>,
    pub dominator: Vec<Node>,
    /// The header of the innermost loop that holds a node. A header is in its own loop.
    pub innermost: Vec<Option<Node>>,
    /// For a header, the header of the loop around its loop.
    pub outer: Vec<Option<Node>>,
}

impl Graph {
    /// `None` if the graph is irreducible, that is, if a loop has several entries.
    pub fn new(successors: &[Vec<Node>]) -> Option<Self> {
        let count = successors.len();
        let order = reverse_postorder(successors);
        let mut rank = vec![usize::MAX; count];
        order.iter().enumerate().for_each(|(place, &node)| rank[node] = place);
        let (mut entries, mut latches) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for &from in &order {
            for &to in &successors[from] {
                if rank[to] > rank[from] { &mut entries[to] } else { &mut latches[to] }.push(from);
            }
        }
        let (dominator, innermost, outer) = (vec![0; count], vec![None; count], vec![None; count]);
        let mut graph = Self { order, rank, entries, dominator, innermost, outer };
        // In a reducible graph the edges that close loops change no dominator, so one pass is enough.
        for &node in &graph.order[1..] {
            let common = graph.entries[node].iter().copied().reduce(|a, b| graph.common_dominator(a, b));
            graph.dominator[node] = common.expect("a reachable node has an entry");
        }
        for header in graph.order.clone().into_iter().rev().filter(|&node| !latches[node].is_empty()) {
            graph.gather_loop(header, latches[header].clone())?;
        }
        Some(graph)
    }

    pub fn is_header(&self, node: Node) -> bool {
        self.innermost[node] == Some(node)
    }

    /// The headers of the loops that hold a node, from the inside out.
    pub fn loops_around(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(self.innermost[node], |&header| self.outer[header])
    }

    pub fn is_in_loop(&self, node: Node, header: Node) -> bool {
        self.loops_around(node).any(|around| around == header)
    }

    fn common_dominator(&self, mut a: Node, mut b: Node) -> Node {
        while a != b {
            if self.rank[a] > self.rank[b] { a = self.dominator[a] } else { b = self.dominator[b] }
        }
        a
    }

    /// Walks back from the latches to the header. Inner loops are already gathered, and are crossed in one step.
    fn gather_loop(&mut self, header: Node, mut pending: Vec<Node>) -> Option<()> {
        self.innermost[header] = Some(header);
        while let Some(node) = pending.pop() {
            if self.rank[node] < self.rank[header] {
                return None;
            }
            let (entered_at, slot) = match self.loops_around(node).last() {
                Some(outermost) if outermost == header => continue,
                Some(outermost) => (outermost, &mut self.outer[outermost]),
                None => (node, &mut self.innermost[node]),
            };
            *slot = Some(header);
            pending.extend(&self.entries[entered_at]);
        }
        Some(())
    }
}

pub fn reverse_postorder(successors: &[Vec<Node>]) -> Vec<Node> {
    let mut seen = vec![false; successors.len()];
    seen[0] = true;
    let (mut order, mut path) = (Vec::new(), vec![(0, successors[0].iter().rev())]);
    while let Some((node, unvisited)) = path.last_mut() {
        match unvisited.find(|&&next| !std::mem::replace(&mut seen[next], true)) {
            Some(&next) => path.push((next, successors[next].iter().rev())),
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Each node's immediate post-dominator. This iterates to a fixed point, as Cooper, Harvey and Kennedy do, since the
/// reverse of a reducible graph needn't be reducible.
pub fn post_dominators(successors: &[Vec<Node>]) -> Vec<Option<Node>> {
    // In the reversed graph the kernel's end is node 0, and every other node's number is one higher.
    let sources = |node: Node| {
        let next = &successors[node - 1];
        next.iter().map(|next| next + 1).chain(next.is_empty().then_some(0))
    };
    let mut reversed = vec![Vec::new(); successors.len() + 1];
    (1..reversed.len()).for_each(|node| sources(node).for_each(|source| reversed[source].push(node)));
    let order = reverse_postorder(&reversed);
    let rank: HashMap<_, _> = order.iter().copied().zip(0..).collect();

    let mut dominators = vec![None; reversed.len()];
    dominators[0] = Some(0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &node in &order[1..] {
            let common = sources(node).filter(|&source| dominators[source].is_some()).reduce(|mut a, mut b| {
                while a != b {
                    let later = if rank[&a] > rank[&b] { &mut a } else { &mut b };
                    *later = dominators[*later].expect("a dominator has one itself");
                }
                a
            });
            has_changed |= std::mem::replace(&mut dominators[node], common) != common;
        }
    }
    dominators[1..].iter().map(|&dominator| dominator?.checked_sub(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::post_dominators;

    #[test]
    fn ways_join_after_branches_and_loops_with_several_exits() {
        // 1 and 2 make a loop, which each can leave. 6 never ends.
        let successors = [vec![1, 6], vec![2, 3], vec![1, 4], vec![5], vec![5], vec![], vec![6]];
        assert_eq!(post_dominators(&successors), [Some(1), Some(5), Some(5), Some(5), Some(5), None, None]);
    }
}

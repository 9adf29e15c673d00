//! Source text as a tree, which can be shrunk.

#[derive(Clone)]
pub struct Node {
    open: String,
    body: Vec<Node>,
    close: String,
}

impl Node {
    pub fn line(text: impl Into<String>) -> Self {
        Self::block(text, Vec::new(), "")
    }

    pub fn block(open: impl Into<String>, body: Vec<Node>, close: impl Into<String>) -> Self {
        Self { open: open.into(), body, close: close.into() }
    }
}

pub fn text(nodes: &[Node]) -> String {
    let mut text = String::new();
    for node in nodes {
        text += &format!("{}\n", node.open);
        text.extend(self::text(&node.body).lines().map(|line| format!("    {line}\n")));
        if !node.close.is_empty() {
            text += &format!("{}\n", node.close);
        }
    }
    text
}

/// Removes statements, and the conditions around them, for as long as `still_fails`. The last text for which that
/// returns `true` is the smallest.
pub fn shrink(mut nodes: Vec<Node>, still_fails: impl Fn(&[Node]) -> bool) {
    loop {
        let before = text(&nodes).len();
        nodes = shrink_list(nodes, &still_fails);
        if text(&nodes).len() == before {
            return;
        }
    }
}

/// Goes backwards, so that uses go before their declarations.
fn shrink_list(mut nodes: Vec<Node>, still_fails: &dyn Fn(&[Node]) -> bool) -> Vec<Node> {
    for index in (0..nodes.len()).rev() {
        let node = nodes[index].clone();
        let with = |replacement: &[Node]| [&nodes[..index], replacement, &nodes[index + 1..]].concat();
        nodes = if still_fails(&with(&[])) {
            with(&[])
        } else {
            let around = |body: &[Node]| [Node { body: body.into(), ..node.clone() }];
            let body = shrink_list(node.body.clone(), &|body| still_fails(&with(&around(body))));
            let unwraps = node.open.starts_with("if") && !body.is_empty() && still_fails(&with(&body));
            if unwraps { with(&body) } else { with(&around(&body)) }
        };
    }
    nodes
}

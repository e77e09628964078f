//! Many short lists of numbers. A `Vec` for each would take several times the memory.

/// Lists that are added whole, one after another.
pub struct WholeLists {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl WholeLists {
    pub fn with_capacity(lists: usize, items: usize) -> Self {
        let mut starts = Vec::with_capacity(lists + 1);
        starts.push(0);
        Self { starts, items: Vec::with_capacity(items) }
    }

    pub fn add(&mut self, list: impl IntoIterator<Item = u32>) {
        self.items.extend(list);
        self.starts.push(self.items.len() as u32);
    }

    pub fn of(&self, list: usize) -> impl Iterator<Item = usize> + Clone {
        self.items[self.starts[list] as usize..self.starts[list + 1] as usize].iter().map(|&item| item as usize)
    }
}

/// Lists that grow in any order. Each is a ring of nodes, known by its last.
pub struct GrowingLists {
    last_nodes: Vec<u32>,
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    item: u32,
    next: u32,
}

/// The last node of an empty list.
const NO_NODE: u32 = u32::MAX;

impl GrowingLists {
    pub fn with_capacity(lists: usize, items: usize) -> Self {
        Self { last_nodes: vec![NO_NODE; lists], nodes: Vec::with_capacity(items) }
    }

    pub fn push(&mut self, list: usize, item: usize) {
        let new = self.nodes.len() as u32;
        let first = match std::mem::replace(&mut self.last_nodes[list], new) {
            NO_NODE => new,
            last => std::mem::replace(&mut self.nodes[last as usize].next, new),
        };
        self.nodes.push(Node { item: item as u32, next: first });
    }

    pub fn first(&self, list: usize) -> Option<usize> {
        self.of(list).next()
    }

    pub fn last(&self, list: usize) -> Option<usize> {
        self.nodes.get(self.last_nodes[list] as usize).map(|node| node.item as usize)
    }

    pub fn of(&self, list: usize) -> impl Iterator<Item = usize> {
        let last = self.last_nodes[list];
        let after = |node: u32| self.nodes.get(node as usize).map(|node| node.next);
        let nodes = std::iter::successors(after(last), move |&node| if node == last { None } else { after(node) });
        nodes.map(|node| self.nodes[node as usize].item as usize)
    }
}

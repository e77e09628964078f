//! Disjoint sets of numbered nodes.

pub struct Sets {
    parent: Vec<u32>,
    size: Vec<u32>,
}

impl Sets {
    pub fn new(nodes: usize) -> Self {
        Self { parent: (0..nodes as u32).collect(), size: vec![1; nodes] }
    }

    /// Union by size keeps every path short, so this needs no mutation.
    pub fn root(&self, mut node: usize) -> usize {
        while self.parent[node] as usize != node {
            node = self.parent[node] as usize;
        }
        node
    }

    /// False if they were in one set already.
    pub fn join(&mut self, left: usize, right: usize) -> bool {
        let (left, right) = (self.root(left), self.root(right));
        let (small, large) = if self.size[left] < self.size[right] { (left, right) } else { (right, left) };
        if small != large {
            self.parent[small] = large as u32;
            self.size[large] += self.size[small];
        }
        small != large
    }
}

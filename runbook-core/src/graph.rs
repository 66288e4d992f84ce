//! A dependency graph over the numbers `0..n`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Nodes with parents, and no cycle.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    parents: Vec<Vec<usize>>,
    order: Vec<usize>,
    /// One row of bits for each node.
    ancestors: Vec<u64>,
}

/// Nodes that depend on each other: each has the next as a parent, and the last has the first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cycle(pub Vec<usize>);

impl Cycle {
    /// The cycle as text, such as `a → b → a`.
    pub fn path<'n>(&self, name_of: impl Fn(usize) -> &'n str) -> String {
        self.0
            .iter()
            .chain(self.0.first())
            .map(|&node| name_of(node))
            .collect::<Vec<_>>()
            .join(" → ")
    }
}

impl Graph {
    /// Builds the graph in which node `n` has the parents `parents[n]`.
    ///
    /// # Panics
    ///
    /// If a parent is not a node.
    pub fn new(parents: Vec<Vec<usize>>) -> Result<Self, Cycle> {
        let mut children = vec![Vec::new(); parents.len()];
        for (node, its_parents) in parents.iter().enumerate() {
            for &parent in its_parents {
                children[parent].push(node);
            }
        }
        let mut waiting: Vec<usize> = parents.iter().map(Vec::len).collect();
        let mut ready: BinaryHeap<_> =
            (0..parents.len()).filter(|&node| waiting[node] == 0).map(Reverse).collect();
        let width = parents.len().div_ceil(64);
        let mut ancestors = vec![0; width * parents.len()];
        let mut order = Vec::with_capacity(parents.len());
        while let Some(Reverse(node)) = ready.pop() {
            order.push(node);
            for &child in &children[node] {
                for word in 0..width {
                    ancestors[child * width + word] |= ancestors[node * width + word];
                }
                ancestors[child * width + node / 64] |= 1 << (node % 64);
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    ready.push(Reverse(child));
                }
            }
        }
        match waiting.iter().position(|&count| count > 0) {
            Some(stuck) => Err(cycle_above(stuck, &parents, &waiting)),
            None => Ok(Self { parents, order, ancestors }),
        }
    }

    /// Every node after its parents, and otherwise the lowest number first.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The parents of `node`.
    pub fn parents(&self, node: usize) -> &[usize] {
        &self.parents[node]
    }

    /// Whether `node` depends on `ancestor`, directly or not.
    pub fn descends(&self, node: usize, ancestor: usize) -> bool {
        let width = self.parents.len().div_ceil(64);
        self.ancestors[node * width + ancestor / 64] & (1 << (ancestor % 64)) != 0
    }
}

/// A node that is still waiting has a parent that is waiting too, so following those leads into a cycle.
fn cycle_above(start: usize, parents: &[Vec<usize>], waiting: &[usize]) -> Cycle {
    let mut index_in_path = vec![None; parents.len()];
    let mut path = Vec::new();
    let mut node = start;
    loop {
        if let Some(first) = index_in_path[node] {
            return Cycle(path.split_off(first));
        }
        index_in_path[node] = Some(path.len());
        path.push(node);
        node = parents[node].iter().copied().find(|&parent| waiting[parent] > 0).unwrap_or(node);
    }
}

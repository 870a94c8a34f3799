//! An index by prefix, so that a lookup costs the same however many rules there are.

#[derive(Default)]
pub(crate) struct Trie {
    /// The root comes first, so 0 also stands for "none".
    nodes: Vec<Node>,
    /// Each id, with the position (from 1) of the previous one under the same key.
    ids: Vec<(usize, u32)>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    byte: u8,
    child: u32,
    sibling: u32,
    last_id: u32,
}

impl Trie {
    pub fn insert(&mut self, key: impl Iterator<Item = u8>, id: usize) {
        if self.nodes.is_empty() {
            self.nodes.push(Node::default());
        }
        let mut at = 0;
        for byte in key {
            at = self.child(at, byte).unwrap_or_else(|| {
                let new = self.nodes.len();
                let sibling = std::mem::replace(&mut self.nodes[at].child, new as u32);
                self.nodes.push(Node { byte, sibling, ..Node::default() });
                new
            });
        }
        self.ids.push((id, self.nodes[at].last_id));
        self.nodes[at].last_id = self.ids.len() as u32;
    }

    /// The first id that is accepted among those whose key is a prefix of `text`.
    pub fn find(
        &self,
        mut text: impl Iterator<Item = u8>,
        mut accept: impl FnMut(usize) -> bool,
    ) -> Option<usize> {
        let mut at = 0;
        loop {
            let mut next = self.nodes.get(at)?.last_id;
            while next != 0 {
                let (id, previous) = self.ids[next as usize - 1];
                if accept(id) {
                    return Some(id);
                }
                next = previous;
            }
            at = self.child(at, text.next()?)?;
        }
    }

    fn child(&self, parent: usize, byte: u8) -> Option<usize> {
        let mut at = self.nodes[parent].child as usize;
        while at != 0 && self.nodes[at].byte != byte {
            at = self.nodes[at].sibling as usize;
        }
        (at != 0).then_some(at)
    }
}

//! An index by prefix, so that a lookup costs the same however many rules there are.

#[derive(Default)]
pub(crate) struct Trie {
    /// The root comes first, so 0 also stands for "none".
    nodes: Vec<Node>,
    /// The root's children by their byte, since most lookups end there.
    firsts: Vec<u32>,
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
            self.firsts = vec![0; 256];
        }
        let mut at = 0;
        for byte in key {
            at = self.child(at, byte).unwrap_or_else(|| {
                let new = self.nodes.len();
                let link =
                    if at == 0 { &mut self.firsts[usize::from(byte)] } else { &mut self.nodes[at].child };
                let sibling = std::mem::replace(link, new as u32);
                self.nodes.push(Node { byte, sibling, ..Node::default() });
                new
            });
        }
        self.ids.push((id, self.nodes[at].last_id));
        self.nodes[at].last_id = self.ids.len() as u32;
    }

    /// The first id that is accepted among those whose key is a prefix of `text`.
    #[inline]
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

    #[inline]
    fn child(&self, parent: usize, byte: u8) -> Option<usize> {
        let mut at =
            if parent == 0 { self.firsts[usize::from(byte)] } else { self.nodes[parent].child } as usize;
        while at != 0 && self.nodes[at].byte != byte {
            at = self.nodes[at].sibling as usize;
        }
        (at != 0).then_some(at)
    }
}

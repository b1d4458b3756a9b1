//! A set's tiles as the streamer's tree, for one game. It grows as that game reads the files that list more of them.

use super::{ERROR_SCALE, TILES};
use crate::space::Key;
use crate::stream::{Node, Payload, Refine, TileError, Tree};
use crate::tiles::Branch;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

/// In memory, until something like it has been decoded: a tile, and a link.
const FIRST_GUESSES_BYTES: [u64; 2] = [128 << 10, 8 << 10];

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// Its size is a guess.
    Unread,
    Measured,
    /// It is a link, and what it lists has taken its place.
    Followed,
    /// A group of its children has taken its place.
    Faulty,
}

/// Its id is its place in the list. One that has given up its place in the tree stays, since a plan may still have it.
struct Entry {
    branch: Arc<Branch>,
    node: Node,
    standing: Standing,
    parent: Option<u32>,
    children: Vec<u32>,
}

#[derive(Default)]
struct Entries {
    all: Vec<Entry>,
    roots: Vec<u32>,
}

/// Clones share it. Only the main thread changes it, so ids do not depend on any thread's timing.
#[derive(Clone)]
pub struct TileTree(Arc<RwLock<Entries>>);

/// With no bytes, it is a group.
fn node_of(branch: &Branch, bytes: Option<u64>) -> Node {
    let (bounds, error) = (branch.bounds, TileError::new(branch.error_m / ERROR_SCALE, f64::INFINITY));
    let refine = if branch.is_replaced() { Refine::Whole } else { Refine::Add };
    bytes.map_or(Node::group(bounds, error), |bytes| {
        Node::new(Payload { packed_bytes: 0, bytes, bounds }, error, refine)
    })
}

impl Entries {
    /// Adds a branch and all under it, and returns its id. Its parent does not list it yet.
    fn add(&mut self, branch: &Arc<Branch>, parent: Option<u32>, is_group: bool) -> u32 {
        let (id, bytes) = (self.all.len() as u32, FIRST_GUESSES_BYTES[usize::from(branch.is_link())]);
        let node = node_of(branch, (!is_group).then_some(bytes));
        self.all.push(Entry { branch: branch.clone(), node, standing: Standing::Unread, parent, children: Vec::new() });
        let children = branch.children.iter().filter_map(Branch::followed);
        self.all[id as usize].children = children.map(|child| self.add(child, Some(id), child.is_group())).collect();
        id
    }

    fn children_of(&mut self, parent: Option<u32>) -> &mut Vec<u32> {
        parent.map_or(&mut self.roots, |parent| &mut self.all[parent as usize].children)
    }

    /// Puts `with`, or nothing, in the place of a node.
    fn replace(&mut self, key: Key, standing: Standing, with: Option<(&Arc<Branch>, bool)>) {
        let (id, entry) = (key.id() as u32, &mut self.all[key.id() as usize]);
        if matches!(entry.standing, Standing::Followed | Standing::Faulty) {
            return;
        }
        entry.standing = standing;
        let parent = entry.parent;
        let new = with.map(|(branch, is_group)| self.add(branch, parent, is_group));
        let siblings = self.children_of(parent);
        if let Some(place) = siblings.iter().position(|&sibling| sibling == id) {
            siblings.splice(place..=place, new);
        }
    }
}

impl TileTree {
    pub fn of(root: &Arc<Branch>) -> Self {
        let mut entries = Entries::default();
        entries.roots = root.followed().map(|root| entries.add(root, None, root.is_group())).into_iter().collect();
        Self(Arc::new(RwLock::new(entries)))
    }

    /// The memory that a branch and all under it take, with their places in a tree.
    pub fn bytes_of(branch: &Arc<Branch>) -> u64 {
        fn count(branch: &Arc<Branch>) -> u64 {
            branch.followed().map_or(0, |own| 1 + own.children.iter().map(count).sum::<u64>())
        }
        branch.bytes() + count(branch) * (size_of::<Entry>() + size_of::<u32>()) as u64
    }

    fn read(&self) -> RwLockReadGuard<'_, Entries> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Entries)) {
        change(&mut self.0.write().unwrap_or_else(PoisonError::into_inner));
    }

    pub fn branch(&self, key: Key) -> Arc<Branch> {
        self.read().all[key.id() as usize].branch.clone()
    }

    pub fn key_of(&self, branch: &Arc<Branch>) -> Option<Key> {
        let place = self.read().all.iter().position(|entry| Arc::ptr_eq(&entry.branch, branch))?;
        Some(Key::node(TILES.id(), place as u64))
    }

    /// Whether it has given up its place, so that there is no use in reading it again.
    pub fn is_retired(&self, key: Key) -> bool {
        matches!(self.read().all[key.id() as usize].standing, Standing::Followed | Standing::Faulty)
    }

    /// Takes in a tile's size in memory. That is now the guess for its siblings and its children.
    pub fn learn(&self, key: Key, bytes: u64) {
        self.change(|entries| {
            let Entry { parent, ref children, .. } = entries.all[key.id() as usize];
            let children = children.clone();
            for id in [&entries.children_of(parent)[..], &children, &[key.id() as u32]].concat() {
                let (entry, is_own) = (&mut entries.all[id as usize], u64::from(id) == key.id());
                let is_like_it = entry.node.payload().is_some() && !entry.branch.is_link();
                if entry.standing == Standing::Unread && (is_own || is_like_it) {
                    entry.node = node_of(&entry.branch, Some(bytes));
                    entry.standing = if is_own { Standing::Measured } else { Standing::Unread };
                }
            }
        });
    }

    /// Puts what a link lists in its place.
    pub fn follow(&self, key: Key, listed: Option<&Arc<Branch>>) {
        self.change(|entries| entries.replace(key, Standing::Followed, listed.map(|own| (own, own.is_group()))));
    }

    /// Gives up on a tile. Its children can be drawn without it, and if it has none its parent stands in.
    pub fn give_up(&self, key: Key) {
        let branch = self.branch(key);
        self.change(|entries| entries.replace(key, Standing::Faulty, Some((&branch, true))));
    }
}

impl Tree for TileTree {
    fn node(&self, id: u64) -> Node {
        self.read().all[id as usize].node
    }

    fn parent(&self, id: u64) -> Option<u64> {
        self.read().all[id as usize].parent.map(u64::from)
    }

    fn child(&self, parent: Option<u64>, number: usize) -> Option<u64> {
        let entries = self.read();
        parent.map_or(&entries.roots, |parent| &entries.all[parent as usize].children).get(number).map(|&id| id.into())
    }
}

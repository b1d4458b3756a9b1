//! The turns that a map forbids. It names them by ways and nodes, and the road graph needs them as pairs of roads, with
//! junctions that lie close together made one.

use super::network::Network;
use crate::city::osm::read::{Relation, Turn};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// No way through one junction has more lines than this.
const LINES_MAX: usize = 7;

pub struct Restriction {
    turn: Turn,
    /// Whether it is the only turn that may be made, as against one that may not.
    is_only: bool,
}

impl Restriction {
    /// `None` unless it binds cars at all times.
    pub fn of(Relation { turn, tags, .. }: Relation) -> Option<Self> {
        let rule = tags.get(if tags.has("restriction:motorcar") { "restriction:motorcar" } else { "restriction" });
        let spares_cars = tags.get("except").split(';').any(|kind| matches!(kind.trim(), "motorcar" | "motor_vehicle"));
        let is_binding = matches!(tags.get("type"), "restriction" | "restriction:motorcar")
            && (rule.starts_with("no_") || rule.starts_with("only_"))
            && !rule.ends_with("_on_red")
            && !spares_cars
            && !turn.to.is_empty();
        is_binding.then(|| Self { turn, is_only: rule.starts_with("only_") })
    }
}

/// A line, and the end that it is driven to.
pub type Leg = (usize, usize);

struct Search<'a> {
    network: &'a Network,
    /// By the ways that they bind traffic from.
    restrictions: FxHashMap<i64, Vec<&'a Restriction>>,
    in_graph: &'a BTreeMap<usize, [u32; 2]>,
    path: Vec<Leg>,
    /// The legs that leave the junction in hand, each with whether there is a lawful way to it.
    exits: BTreeMap<Leg, bool>,
}

impl Search<'_> {
    fn vertex_after(&self, (line, end): Leg) -> usize {
        self.network.ends_of(line)[end]
    }

    fn forbids(&self, next: usize) -> bool {
        let (lines, last) = (&self.network.lines, self.path[self.path.len() - 1]);
        let mut ways = Vec::from_iter(self.path.iter().map(|leg| lines[leg.0].way));
        ways.dedup();
        let is_same_way = lines[next].way == lines[last.0].way;
        ways.iter().enumerate().any(|(place, from)| {
            self.restrictions.get(from).into_iter().flatten().any(|Restriction { turn, is_only }| {
                let between = &ways[place + 1..];
                let applies = match turn.via_node {
                    Some(via) => between.is_empty() && self.network.vertices[self.vertex_after(last)].node == Some(via),
                    None => {
                        !is_same_way
                            && !between.is_empty()
                            && between.len() == turn.via_ways.len()
                            && between.iter().all(|way| turn.via_ways.contains(way))
                    }
                };
                let is_named = turn.to.contains(&lines[next].way);
                // A ban from a way into itself is on turning round, and not on going straight on.
                applies && if *is_only { !is_named } else { is_named && (!is_same_way || next == last.0) }
            })
        })
    }

    fn go_on(&mut self, is_lawful: bool) {
        let (network, vertex) = (self.network, self.vertex_after(self.path[self.path.len() - 1]));
        for &(neighbour, line) in &network.vertices[vertex].links {
            let (class, is_forward) =
                (&network.lines[line].class, network.lines[line].vertices[..2] == [vertex, neighbour]);
            if class.kind.is_none() || (class.is_one_way && !is_forward) {
                continue;
            }
            let (leg, is_lawful) = ((line, usize::from(is_forward)), is_lawful && !self.forbids(line));
            if self.in_graph.contains_key(&line) {
                *self.exits.entry(leg).or_default() |= is_lawful;
            } else if self.path.len() < LINES_MAX && self.path.iter().all(|earlier| earlier.0 != line) {
                self.path.push(leg);
                self.go_on(is_lawful);
                self.path.pop();
            }
        }
    }
}

/// As in [`WorldMetadata::banned_turns`](crate::pack::WorldMetadata::banned_turns). `in_graph` has the numbers of the first
/// and the last road of each line that has any.
pub fn banned_turns(network: &Network, all: &[Restriction], in_graph: &BTreeMap<usize, [u32; 2]>) -> Vec<[u32; 2]> {
    let mut restrictions = FxHashMap::<_, Vec<_>>::default();
    for restriction in all {
        restriction.turn.from.iter().for_each(|&way| restrictions.entry(way).or_default().push(restriction));
    }
    let mut search = Search { network, restrictions, in_graph, path: Vec::new(), exits: BTreeMap::new() };
    let mut banned = BTreeSet::new();
    for (line, end) in in_graph.keys().flat_map(|&line| [(line, 0), (line, 1)]).take_while(|_| !all.is_empty()) {
        search.path = vec![(line, end)];
        search.go_on(true);
        let directed = |line: usize, at: usize, toward: usize| 2 * in_graph[&line][at] + u32::from(toward == 0);
        let forbidden = std::mem::take(&mut search.exits).into_iter().filter(|(_, is_lawful)| !is_lawful);
        banned.extend(forbidden.map(|((next, far), _)| [directed(line, end, end), directed(next, 1 - far, far)]));
    }
    banned.into_iter().collect()
}

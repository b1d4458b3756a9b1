//! A policy of your own, beside the built-in ones: a ship flies through an octree whose nodes share their textures.
//!
//! `cargo run --release --example octree --no-default-features`

use keyhole::glam::{DQuat, DVec3};
use keyhole::stream::*;
use std::collections::{HashSet, VecDeque};

const SIDE_M: f64 = 4096.0;
const LEVELS: u32 = 6;
const TEXTURES: u64 = 512;
/// The disk is simulated, and the clock is virtual.
const DISK_BYTES_S: f64 = 16e6;
const DISK_LATENCY_S: f64 = 0.15;

/// The root's id is 1, and each level adds three bits.
struct Octree {
    textures: LayerId,
}

impl Tree for Octree {
    fn node(&self, id: u64) -> Node {
        let (mut min, mut side_m) = (DVec3::splat(-SIDE_M / 2.0), SIDE_M);
        for level in (0..id.ilog2() / 3).rev() {
            let octant = id >> (3 * level);
            side_m /= 2.0;
            min += DVec3::from([1, 2, 4].map(|axis| if octant & axis == 0 { 0.0 } else { side_m }));
        }
        let payload = Payload { packed_bytes: 20_000, bytes: 60_000, bounds: Bounds { min, max: min + side_m } };
        Node::new(payload, TileError::new(side_m / 250.0, f64::INFINITY), Refine::Parts)
    }

    fn parent(&self, id: u64) -> Option<u64> {
        (id > 1).then_some(id >> 3)
    }

    fn child(&self, parent: Option<u64>, number: usize) -> Option<u64> {
        match parent {
            None => (number == 0).then_some(1),
            Some(id) => (number < 8 && id.ilog2() / 3 + 1 < LEVELS).then_some(id << 3 | number as u64),
        }
    }

    /// Siblings have the same texture.
    fn need(&self, id: u64, number: usize) -> Option<Key> {
        (number == 0).then_some(Key::node(self.textures, (id >> 3) % TEXTURES))
    }
}

/// Nothing lists them. Each is loaded when a node needs it.
struct Textures;

impl Tree for Textures {
    fn node(&self, _: u64) -> Node {
        let payload = Payload { packed_bytes: 80_000, bytes: 350_000, bounds: Bounds::around(DVec3::ZERO, 0.0) };
        Node::new(payload, TileError::UNKNOWN, Refine::Add)
    }

    fn parent(&self, _: u64) -> Option<u64> {
        None
    }

    fn child(&self, _: Option<u64>, _: usize) -> Option<u64> {
        None
    }
}

/// Our own policy: all that would show from where the ship will be in a second, whichever way it then looks.
struct Ahead {
    rocks: LayerId,
}

impl Policy for Ahead {
    fn want(&mut self, viewer: &Viewer, wants: &mut Wants) {
        let soon = viewer.source.eye() + viewer.source.velocity;
        viewer.catalog.search(self.rocks, Rect::EVERYWHERE, |key, node| {
            let (distance_m, reach_m) = (node.bounds.distance(soon), viewer.reach_m(node.error.error_m));
            if distance_m <= reach_m {
                wants.add(key, Demand::load(reach_m / (distance_m + 1.0)));
            }
            distance_m <= reach_m
        });
    }
}

#[derive(Default)]
struct Engine {
    now_s: f64,
    disk_free_s: f64,
    reads: VecDeque<LoadEvent<()>>,
    ever_loaded: HashSet<Key>,
    reloads: u32,
}

impl Host for Engine {
    type Asset = ();

    fn now_s(&self) -> f64 {
        self.now_s
    }

    fn start_load(&mut self, key: Key, payload: Payload) {
        self.disk_free_s = self.disk_free_s.max(self.now_s) + payload.packed_bytes as f64 / DISK_BYTES_S;
        let at_s = self.disk_free_s + DISK_LATENCY_S;
        self.reads.push_back(LoadEvent { key, progress: Progress::Decoded(()), at_s });
    }

    fn cancel_load(&mut self, key: Key) -> bool {
        self.reads.retain(|read| read.key != key);
        true
    }

    fn poll_load(&mut self) -> Option<LoadEvent<()>> {
        self.reads.pop_front_if(|read| read.at_s <= self.now_s)
    }

    fn register(&mut self, key: Key, (): ()) {
        self.reloads += u32::from(!self.ever_loaded.insert(key));
    }

    fn unregister(&mut self, _: Key) {}
}

/// It weaves and climbs northward at about 100 m/s, and looks where it goes.
fn ship(now_s: f64) -> Source {
    let (sin, cos) = (now_s * 0.5).sin_cos();
    let position = DVec3::new(120.0 * sin, 10.0 * now_s, 1500.0 - 90.0 * now_s);
    let mut source = Source::new(position, DVec3::new(60.0 * cos, 10.0, -90.0));
    let rotation = DQuat::from_rotation_y(-(source.velocity.x / 90.0).atan());
    source.camera = Some(Camera { position, rotation, fov_y: 1.0, aspect: 16.0 / 9.0 });
    source
}

/// Of the nodes whose error would show in the view, the share that is not drawn. No policy has a say in this.
fn late_share(streamer: &Streamer, rocks: LayerId, source: SourceId, camera: &Camera) -> f64 {
    let (frustum, mut needed, mut late) = (camera.frustum(), 0, 0);
    streamer.catalog().search(rocks, Rect::EVERYWHERE, |key, node| {
        let reach_m = node.error.reach_m(camera, 720.0, streamer.settings().error_px);
        let is_needed = frustum.sees(&node.bounds) && node.bounds.distance(camera.position) <= reach_m;
        needed += u32::from(is_needed);
        late += u32::from(is_needed && streamer.fade_of(source, key) == 0.0);
        is_needed
    });
    f64::from(late) / f64::from(needed)
}

/// With no built-in `policy`, it uses our own.
fn fly(name: &str, policy: Option<(By, Shape)>) -> Result<(), Error> {
    let mut catalog = Catalog::unbounded(0);
    let textures = catalog.add_tree(LayerSpec::new(Role::Shared, 1.0, Reach { near_m: 0.0, far_m: 0.0 }), Textures)?;
    // By radius, the root reaches this far, and each level half as far as the one before.
    let spec = LayerSpec::new(Role::Level { coarser: None }, SIDE_M, Reach { near_m: 2500.0, far_m: 8300.0 });
    let rocks = catalog.add_tree(spec, Octree { textures })?;

    let mut settings = Settings::default();
    (settings.by, settings.shape) = policy.unwrap_or((settings.by, settings.shape));
    settings.requests = 128;
    let mut streamer = Streamer::new(catalog, settings)?;
    if policy.is_none() {
        streamer.set_policy(Ahead { rocks });
    }

    let (mut driver, mut engine) = (Driver::new(Budgets::default()), Engine::default());
    let (source, frames, mut held_mib, mut late) = (streamer.add_source(ship(0.0))?, 1500, 0.0, 0.0);
    // The first five seconds are for loading, and are not counted.
    for frame in -300..frames {
        let now_s = f64::from(frame + 300) / 60.0;
        streamer.move_source(source, ship(now_s));
        engine.now_s = now_s;
        driver.run_frame(&mut streamer, &mut engine, now_s);
        if let Some(camera) = ship(now_s).camera.filter(|_| frame >= 0) {
            held_mib += streamer.used_bytes() as f64 / f64::from(1 << 20) / f64::from(frames);
            late += late_share(&streamer, rocks, source, &camera) / f64::from(frames);
        }
    }
    println!("{name:20}{held_mib:10.1}{:10}{:10.2}", engine.reloads, late * 100.0);
    Ok(())
}

fn main() -> Result<(), Error> {
    println!("On a simulated disk and a virtual clock. A node is late while its error shows and it is not drawn.\n");
    println!("{:20}{:>10}{:>10}{:>10}", "policy", "MiB held", "reloads", "% late");
    fly("our own", None)?;
    fly("keyhole, by sight", Some((By::Sight, Shape::Keyhole)))?;
    fly("frustum, by sight", Some((By::Sight, Shape::Frustum)))?;
    fly("keyhole, by radius", Some((By::Radius, Shape::Keyhole)))?;
    fly("sphere, by radius", Some((By::Radius, Shape::Sphere)))
}

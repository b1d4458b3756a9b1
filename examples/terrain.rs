//! An endless terrain of eight levels, streamed by sight out to 30 km, and measured on a simulated disk.
//!
//! `cargo run --release --example terrain --no-default-features -- FOLDER` writes a trace for each of two shapes, and
//! `keyhole report FOLDER/keyhole FOLDER/frustum --out report.html` sets them side by side.

use keyhole::glam::{DQuat, DVec2, DVec3};
use keyhole::measure::{DetailMeter, DiskPreset, Recorder};
use keyhole::stream::*;
use std::collections::VecDeque;
use std::path::Path;

const LEVELS: i32 = 8;
const FINEST_TILE_M: f64 = 64.0;
const FAR_M: f64 = 30_000.0;
const TOP_M: f64 = 400.0;
/// A tile is a mesh with this many squares along a side.
const SQUARES: f64 = 64.0;
const MIB: f64 = (1 << 20) as f64;

fn height_m(spot: DVec2) -> f64 {
    TOP_M / 2.0 * (1.0 + (spot.x / 1900.0).sin() * (spot.y / 1300.0).cos())
}

fn catalog() -> Result<Catalog, Error> {
    let (mut catalog, mut coarser) = (Catalog::unbounded(0), None);
    for level in (0..LEVELS).rev() {
        let tile_m = FINEST_TILE_M * 2_f64.powi(level);
        let spec = LayerSpec::new(Role::Level { coarser }, tile_m, Reach { near_m: 100.0, far_m: FAR_M });
        let layer =
            catalog.add_computed_layer(spec, PayloadLimits { bytes: 50_000, overhang_m: 0.0 }, move |tile| {
                // No slope is steeper than one in five, which says how far the tile's heights can be from its middle's.
                let square = tile.square(tile_m);
                let [low_m, high_m] = [-0.15, 0.15].map(|share| height_m(square.centre()) + share * tile_m);
                let bounds = Bounds::over(square, low_m.max(0.0), high_m.min(TOP_M));
                Some(Payload { packed_bytes: 12_000, bytes: 50_000, bounds })
            })?;
        // Without a tile, its parent's larger squares are drawn, which are out by about this much.
        catalog.set_errors(layer, move |_| TileError::new(tile_m / SQUARES, f64::INFINITY))?;
        coarser = Some(layer);
    }
    Ok(catalog)
}

/// It makes each mesh at once. The recorder puts the disk in front of it.
#[derive(Default)]
struct Engine {
    now_s: f64,
    events: VecDeque<LoadEvent<()>>,
}

impl Host for Engine {
    type Asset = ();

    fn now_s(&self) -> f64 {
        self.now_s
    }

    fn start_load(&mut self, key: Key, _: Payload) {
        self.events.push_back(LoadEvent { key, progress: Progress::Decoded(()), at_s: self.now_s });
    }

    fn poll_load(&mut self) -> Option<LoadEvent<()>> {
        self.events.pop_front()
    }

    fn register(&mut self, _: Key, (): ()) {}

    fn unregister(&mut self, _: Key) {}
}

/// It flies a wide circle at 120 m/s, and looks ahead and a little down.
fn jet(now_s: f64) -> Source {
    let turn = DQuat::from_rotation_y(-0.1 * now_s);
    let position = turn * DVec3::new(-1200.0, TOP_M + 50.0, 0.0);
    let mut source = Source::new(position, turn * DVec3::NEG_Z * 120.0);
    let rotation = turn * DQuat::from_rotation_x(-0.2);
    source.camera = Some(Camera { position, rotation, fov_y: 1.0, aspect: 16.0 / 9.0 });
    source
}

fn fly(shape: Shape, folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut settings = Settings::default();
    (settings.by, settings.shape) = (By::Sight, shape);
    let mut streamer = Streamer::new(catalog()?, settings)?;
    let (mut driver, mut engine, source) =
        (Driver::new(Budgets::default()), Engine::default(), streamer.add_source(jet(0.0))?);

    // The first two seconds are for loading, with no disk in the way.
    for frame in -120..0 {
        engine.now_s = f64::from(frame) / 60.0;
        let now_s = engine.now_s;
        driver.run_frame(&mut streamer, &mut engine, now_s);
    }
    let (meter, disk) = (DetailMeter::new(streamer.catalog(), TOP_M, height_m), DiskPreset::Broadband.settings());
    let mut recorder = Recorder::create(folder.join(shape.name()), disk, source, meter)?;
    for frame in 0..900 {
        let now_s = f64::from(frame) / 60.0;
        streamer.move_source(source, jet(now_s));
        engine.now_s = now_s;
        recorder.run_frame(&mut driver, &mut streamer, &mut engine, now_s)?;
    }
    let totals = recorder.finish(&streamer)?;
    let (missing, held_mib) = (totals.detail_missing * 100.0, totals.resident_bytes_mean / MIB);
    println!("{:10}{missing:18.3}{held_mib:12.1}{:12.3}", shape.name(), totals.stream_ms_mean);
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).unwrap_or("terrain-traces".into());
    println!("On a simulated disk and a virtual clock. The time is real, and has the planning in it.\n");
    println!("{:10}{:>18}{:>12}{:>12}", "shape", "detail missing, %", "MiB held", "ms a frame");
    [Shape::Keyhole, Shape::Frustum].into_iter().try_for_each(|shape| fly(shape, folder.as_ref()))?;
    println!("\nThe traces are in {}", folder.display());
    Ok(())
}

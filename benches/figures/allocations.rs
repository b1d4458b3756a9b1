//! What `stream` allocates once it is under way.

use crate::Bench;
use crate::flight::{SPEEDS_M_S, line, settings};
use crate::table::{Target, row};
use anyhow::{Context, Result};
use keyhole::host::Headless;
use keyhole::lab::SIZE;
use keyhole::platform::{Clock, FRAME_S};
use keyhole::stream::Horizon;
use keyhole::stream::{Event, Streamer};
use std::hint::black_box;

/// By then it has loaded its region and has begun to evict.
const STEADY_FROM_S: f64 = 4.0;

/// A streamer of its own follows the game's source, so that nothing else is counted with it.
pub fn steady(bench: &Bench) -> Result<()> {
    for speed_m_s in SPEEDS_M_S {
        let mut run =
            Headless::start(bench.pack.clone(), settings(&[])?, line(speed_m_s)?, Clock::modelled(), SIZE, None)?;
        let source = |run: &Headless| run.game.streamer().sources().next().copied().context("there is a source");
        let catalog = keyhole::world::catalog(&bench.pack, |layer| run.game.settings().reach_of(layer))?;
        let mut streamer = Streamer::new(catalog, *run.game.streamer().settings())?;
        let heights = pollster::block_on(bench.pack.overview())?.heights.clone();
        streamer.set_visibility(Horizon::new(heights.context("the pack has occluders")?));
        let (id, mut decoded) = (streamer.add_source(source(&run)?)?, Vec::with_capacity(1024));
        let (mut now_s, mut frames, mut allocations) = (0.0, 0, 0);
        while !run.is_done() {
            run.frame(false)?;
            let (source, frustum) = (source(&run)?, run.game.lists()[0].camera.frustum());
            let counted = allocation_counter::measure(|| {
                streamer.move_source(id, source);
                streamer.update(now_s);
                decoded.extend(streamer.appearing());
                decoded.drain(..).for_each(|key| streamer.handle(key, Event::Ready, now_s));
                while let Some(key) = streamer.poll_unload() {
                    streamer.handle(key, Event::Freed, now_s);
                }
                while let Some(key) = streamer.poll_load() {
                    [Event::Read, Event::Decoded].into_iter().for_each(|event| streamer.handle(key, event, now_s));
                }
                streamer.selection().view(id).cull(streamer.catalog(), &frustum, |piece| _ = black_box(piece));
            });
            if now_s >= STEADY_FROM_S {
                (frames, allocations) = (frames + 1, allocations + counted.count_total);
            }
            now_s += FRAME_S;
        }
        row(&format!("allocations in {frames} frames at {speed_m_s} m/s"), [allocations as f64], Target::AtMost(0.0));
    }
    Ok(())
}

//! A view's draws from the last frame. A node is written again only if it has changed, is fading or is at the edge of
//! the view, or once the eye has moved far enough for its distance to matter. Any other is copied.

use super::list::DrawnParts;
use super::residents::Residents;
use super::runs::Command;
use super::{DebugView, Draw, DrawList, Tint};
use glam::DVec3;
use std::ops::Range;

/// No group that ever dissolves has a larger error. So no distance that matters changes by more than this one's does.
const ERROR_MAX_M: f32 = 8.0;

/// Where a node's draws lie in one frame.
#[derive(Clone, Default)]
pub(super) struct Written {
    frame: u64,
    /// How far the eye may have travelled in all, for them to be right.
    until_m: f64,
    draws: Range<u32>,
    commands: Range<u32>,
    drawn: Range<u32>,
}

/// All that the draws of every node depend on, besides the eye.
#[derive(PartialEq)]
struct Conditions {
    packings: u64,
    error_px: f32,
    debug: DebugView,
    tint: Tint,
    switches: [bool; 2],
}

#[derive(Default)]
pub(super) struct Retained {
    /// It skips one whenever nothing can be copied.
    frame: u64,
    travelled_m: f64,
    /// The eye and the error for each metre, as they were in the last frame.
    last: Option<(DVec3, f32, Conditions)>,
    draws: Vec<Draw>,
    commands: Vec<Command>,
    drawn: Vec<DrawnParts>,
}

fn within<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

impl Retained {
    /// Takes the last frame's draws out of `list`, and its view's `commands`. Both are left empty.
    pub fn begin(&mut self, residents: &Residents, list: &mut DrawList, commands: &mut Vec<Command>) {
        std::mem::swap(&mut self.draws, &mut list.draws);
        std::mem::swap(&mut self.drawn, &mut list.drawn);
        std::mem::swap(&mut self.commands, commands);
        list.clear_city();
        commands.clear();
        let conditions = Conditions {
            packings: residents.meshes.packings(),
            error_px: list.preset.error_px,
            debug: list.debug,
            tint: list.tint,
            switches: [list.sky.has_effects(), list.is_inland],
        };
        // A list that is new has no draws, and each frame gives payloads their colours anew.
        let has_draws = !self.draws.is_empty() && list.debug != DebugView::Payloads;
        let last = self.last.take().filter(|last| has_draws && last.2 == conditions);
        self.frame += if last.is_some() { 1 } else { 2 };
        if let Some((eye, error_per_m, _)) = last {
            let zoomed_m = (ERROR_MAX_M / error_per_m - ERROR_MAX_M / list.error_per_m).abs();
            self.travelled_m += eye.distance(list.camera.position) + f64::from(zoomed_m);
        }
        self.last = Some((list.camera.position, list.error_per_m, conditions));
    }

    #[inline]
    pub fn can_copy(&self, written: &Written) -> bool {
        written.frame + 1 == self.frame && self.travelled_m < written.until_m
    }

    /// Where what is added next will begin.
    #[inline]
    pub fn start(&self, list: &DrawList, commands: &[Command]) -> Written {
        let [draws, commands, drawn] =
            [list.draws.len(), commands.len(), list.drawn.len()].map(|at| at as u32..at as u32);
        Written { frame: self.frame, until_m: 0.0, draws, commands, drawn }
    }

    /// All that has been added since `start`, which is right until the eye has moved by `slack_m`.
    #[inline]
    pub fn end(&self, start: Written, slack_m: f32, list: &DrawList, commands: &[Command]) -> Written {
        Written {
            frame: self.frame,
            until_m: self.travelled_m + f64::from(slack_m),
            draws: start.draws.start..list.draws.len() as u32,
            commands: start.commands.start..commands.len() as u32,
            drawn: start.drawn.start..list.drawn.len() as u32,
        }
    }

    /// Copies a node's draws into this frame, with its `anchor` where that now is in eye space.
    #[inline]
    pub fn copy(&self, written: &mut Written, anchor: [f32; 3], list: &mut DrawList, commands: &mut Vec<Command>) {
        let start = self.start(list, commands);
        let shift = start.draws.start.wrapping_sub(written.draws.start);
        list.draws.extend(within(&self.draws, &written.draws).iter().map(|draw| Draw { anchor, ..*draw }));
        list.drawn.extend_from_slice(within(&self.drawn, &written.drawn));
        commands.extend(within(&self.commands, &written.commands).iter().copied().map(|mut command| {
            command.arguments.first_instance = command.arguments.first_instance.wrapping_add(shift);
            command
        }));
        *written = Written { until_m: written.until_m, ..self.end(start, 0.0, list, commands) };
    }
}

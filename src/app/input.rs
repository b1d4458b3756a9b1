//! From keys, the mouse and a gamepad to a vehicle's controls.

use crate::game::LookInput;
use crate::sim::{Controls, Kind};
use glam::{DVec2, Vec2};
use std::collections::BTreeSet;
use winit::keyboard::KeyCode::{self, *};

const LOOK_PER_PIXEL: f64 = 0.004;
const STICK_LOOK_PER_S: f64 = 2.2;
/// The jet's throttle is a lever, which takes this long from end to end.
const LEVER_S: f32 = 1.2;

/// A gamepad's state. Right and up are positive.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pad {
    /// The right trigger less the left.
    pub triggers: f32,
    pub left: Vec2,
    pub right: Vec2,
    pub bumpers: [bool; 2],
    pub boost: bool,
}

/// What is being steered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ControlTarget {
    In(Kind),
    FreeCamera,
}

/// Keys are known by their physical position, so that WASD is the same four keys on any layout.
#[derive(Default)]
pub struct InputState {
    held: BTreeSet<KeyCode>,
    /// Pressed since the last frame. A tap that is over within a slow frame still counts for that frame.
    tapped: BTreeSet<KeyCode>,
    pub dragging: bool,
    dragged: DVec2,
    pub pad: Pad,
    pub lever: f32,
}

impl InputState {
    /// `typing` is whether the overlay has the keyboard. It hides a press, but never a release.
    pub fn key(&mut self, key: KeyCode, pressed: bool, typing: bool) {
        if !pressed {
            self.held.remove(&key);
        } else if !typing {
            self.held.insert(key);
            self.tapped.insert(key);
        }
    }

    /// For when the window loses the focus, and so will not be told of releases.
    pub fn release_all(&mut self) {
        *self = Self { lever: self.lever, ..Self::default() };
    }

    pub fn mouse_moved(&mut self, pixels: DVec2) {
        self.dragged += pixels * f64::from(self.dragging);
    }

    pub fn is_down(&self, keys: &[KeyCode]) -> bool {
        keys.iter().any(|key| self.held.contains(key) || self.tapped.contains(key))
    }

    fn axis(&self, less: KeyCode, more: KeyCode, analogue: f32) -> f32 {
        (f32::from(self.is_down(&[more])) - f32::from(self.is_down(&[less])) + analogue).clamp(-1.0, 1.0)
    }

    /// Whether the player is touching anything that steers, which ends the autopilot.
    pub fn is_steering(&self) -> bool {
        let keys = [KeyW, KeyA, KeyS, KeyD, ArrowUp, ArrowDown, ArrowLeft, ArrowRight, Space, ShiftLeft, ShiftRight];
        self.is_down(&keys) || Pad { right: Vec2::ZERO, ..self.pad } != Pad::default()
    }

    /// The controls for a frame. As in a real aircraft, pushing forward lowers the nose unless `invert_pitch` is set.
    pub fn take(&mut self, target: ControlTarget, invert_pitch: bool, dt_s: f64) -> (Controls, LookInput) {
        let pad = self.pad;
        let (power, yaw) = (
            self.axis(KeyS, KeyW, pad.triggers),
            self.axis(KeyA, KeyD, f32::from(pad.bumpers[1]) - f32::from(pad.bumpers[0])),
        );
        let (forward, roll) = (self.axis(ArrowDown, ArrowUp, pad.left.y), self.axis(ArrowLeft, ArrowRight, pad.left.x));
        let pitch = if invert_pitch { forward } else { -forward };
        let (space, boost) = (self.is_down(&[Space]), self.is_down(&[ShiftLeft, ShiftRight]) || pad.boost);
        let none = Controls { boost, ..Controls::default() };
        let controls = match target {
            ControlTarget::In(Kind::Jet) => {
                self.lever = (self.lever + power * dt_s as f32 / LEVER_S).clamp(0.0, 1.0);
                let throttle = if power < 0.0 { power } else { self.lever };
                Controls { throttle, steer: yaw, pitch, roll, handbrake: space, ..none }
            }
            ControlTarget::In(Kind::Car) => {
                let (throttle, steer) = (self.axis(ArrowDown, ArrowUp, power), self.axis(KeyA, KeyD, roll));
                Controls { throttle, steer, handbrake: space || pad.bumpers[1], ..none }
            }
            ControlTarget::In(Kind::Heli) => Controls { lift: power, steer: yaw, pitch, roll, ..none },
            ControlTarget::FreeCamera => {
                Controls { throttle: power, steer: yaw, pitch: forward, roll, lift: space.into(), ..none }
            }
        };
        let dragged = std::mem::take(&mut self.dragged) * DVec2::new(LOOK_PER_PIXEL, -LOOK_PER_PIXEL);
        let look =
            LookInput { turn: dragged + pad.right.as_dvec2() * STICK_LOOK_PER_S * dt_s, back: self.is_down(&[KeyC]) };
        self.tapped.clear();
        (controls, look)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn controls(input: &mut InputState, kind: Kind) -> Controls {
        input.take(ControlTarget::In(kind), false, 0.1).0
    }

    #[test]
    fn no_key_stays_down_after_the_focus_is_lost() {
        let mut input = InputState::default();
        [KeyW, KeyD, Space, ShiftLeft].into_iter().for_each(|key| input.key(key, true, false));
        assert_eq!(
            controls(&mut input, Kind::Car),
            Controls { throttle: 1.0, steer: 1.0, handbrake: true, boost: true, ..Controls::default() }
        );
        input.release_all();
        assert_eq!(controls(&mut input, Kind::Car), Controls::default());
    }

    #[test]
    fn typing_in_the_overlay_steers_nothing_but_still_lets_go_of_a_key() {
        let mut input = InputState::default();
        input.key(KeyA, true, false);
        controls(&mut input, Kind::Jet);
        input.key(ArrowLeft, true, true);
        input.key(KeyA, false, true);
        assert!(!input.is_steering());
        assert_eq!(controls(&mut input, Kind::Jet), Controls::default());
    }

    #[test]
    fn a_tap_within_one_frame_counts_once() {
        let mut input = InputState::default();
        [true, false].into_iter().for_each(|pressed| input.key(KeyW, pressed, false));
        assert_eq!([(); 2].map(|()| controls(&mut input, Kind::Heli).lift), [1.0, 0.0]);
    }

    #[test]
    fn the_jets_throttle_stays_where_it_is_left() {
        let mut input = InputState::default();
        input.key(KeyW, true, false);
        (0..6).for_each(|_| _ = controls(&mut input, Kind::Jet));
        input.key(KeyW, false, false);
        assert!((controls(&mut input, Kind::Jet).throttle - 0.5).abs() < 1e-5);
    }

    #[test]
    fn the_up_arrow_lowers_the_nose_unless_pitch_is_inverted() {
        let mut input = InputState::default();
        input.key(ArrowUp, true, false);
        assert_eq!(
            [false, true].map(|inverted| input.take(ControlTarget::In(Kind::Jet), inverted, 0.1).0.pitch),
            [-1.0, 1.0]
        );
    }

    #[test]
    fn a_gamepad_drives_the_car_and_flies_the_helicopter() {
        let pad = Pad { triggers: 0.5, left: Vec2::new(-0.25, 0.75), bumpers: [false, true], ..Pad::default() };
        let mut input = InputState { pad, ..InputState::default() };
        assert_eq!(
            controls(&mut input, Kind::Car),
            Controls { throttle: 0.5, steer: -0.25, handbrake: true, ..Controls::default() }
        );
        assert_eq!(
            controls(&mut input, Kind::Heli),
            Controls { lift: 0.5, steer: 1.0, pitch: -0.75, roll: -0.25, ..Controls::default() }
        );
    }
}

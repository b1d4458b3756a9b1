//! Gamepads, through gilrs. On Linux that needs libudev, so there it is behind the `devices` feature.

use super::input::Pad;
use gilrs::{Axis, Button, EventType, GamepadId, Gilrs};
#[cfg(target_os = "linux")]
use gilrs_linux as gilrs;
use glam::Vec2;
use winit::keyboard::KeyCode;

pub struct Gamepads {
    /// `None` where the system has no gamepad support; the game then runs without.
    gilrs: Option<Gilrs>,
    last_used: Option<GamepadId>,
}

impl Gamepads {
    pub fn new() -> Self {
        Self { gilrs: Gilrs::new().ok(), last_used: None }
    }

    /// The state of the pad that was used last, and the keys that its buttons have stood for since the last call.
    pub fn poll(&mut self, next_vehicle: KeyCode) -> (Pad, Vec<KeyCode>) {
        let Some(gilrs) = &mut self.gilrs else { return Default::default() };
        let mut keys = Vec::new();
        while let Some(event) = gilrs.next_event() {
            self.last_used = Some(event.id);
            keys.extend(match event.event {
                EventType::ButtonPressed(Button::East, _) => Some(KeyCode::KeyR),
                EventType::ButtonPressed(Button::North, _) => Some(next_vehicle),
                EventType::ButtonPressed(Button::West, _) => Some(KeyCode::KeyK),
                EventType::ButtonPressed(Button::Select, _) => Some(KeyCode::KeyV),
                EventType::ButtonPressed(Button::Start, _) => Some(KeyCode::Escape),
                _ => None,
            });
        }
        let Some(pad) = self.last_used.and_then(|id| gilrs.connected_gamepad(id)) else {
            return (Pad::default(), keys);
        };
        let trigger = |button| pad.button_data(button).map_or(0.0, |data| data.value());
        let state = Pad {
            triggers: trigger(Button::RightTrigger2) - trigger(Button::LeftTrigger2),
            left: Vec2::new(pad.value(Axis::LeftStickX), pad.value(Axis::LeftStickY)),
            right: Vec2::new(pad.value(Axis::RightStickX), pad.value(Axis::RightStickY)),
            bumpers: [Button::LeftTrigger, Button::RightTrigger].map(|button| pad.is_pressed(button)),
            boost: pad.is_pressed(Button::South),
        };
        (state, keys)
    }
}

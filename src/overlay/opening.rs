//! The first flight's narration: what is loaded, what a sphere would load, and then the player's turn.

use super::holdings::Holdings;
use super::messages::amount;
use crate::game::{Command, Report};
use crate::stream::Shape;

/// When each step ends, in seconds of play, whether it is seen from above, and the shape that it streams with.
const STEPS: [(f64, bool, Shape); 4] = [
    (4.0, false, Shape::Keyhole),
    (11.0, true, Shape::Keyhole),
    (18.0, true, Shape::Sphere),
    (24.0, false, Shape::Keyhole),
];

#[derive(Default)]
pub struct Opening {
    step: usize,
    pub is_dismissed: bool,
}

impl Opening {
    /// What the game must be told. Once it is over, that leaves the game as it was found.
    pub fn advance(&mut self, report: &Report) -> Vec<Command> {
        let before = self.step;
        self.step = if self.is_dismissed {
            STEPS.len()
        } else {
            STEPS.partition_point(|step| step.0 <= report.status.played_s)
        };
        let [(_, was_above, was), (_, is_above, shape)] =
            [before, self.step].map(|step| STEPS[step.min(STEPS.len() - 1)]);
        let mut settings = *report.settings;
        settings.stream.shape = shape;
        let commands = [
            (is_above != was_above).then_some(Command::Overview(is_above)),
            (shape != was).then_some(Command::Set(settings)),
        ];
        commands.into_iter().flatten().collect()
    }

    pub fn is_over(&self) -> bool {
        self.step == STEPS.len()
    }

    /// A title, and a line under it.
    pub fn caption(&self, holdings: Holdings, has_keys: bool) -> [String; 2] {
        let needed = |shape| if shape == holdings.shape { holdings.needed } else { holdings.other_needed };
        let [keyhole_mib, sphere_mib] = [Shape::Keyhole, Shape::Sphere].map(needed).map(amount);
        match self.step {
            0 => [
                "This city is streamed".into(),
                "Open worlds are too large to keep in memory. So it is read as you fly, and dropped behind you.".into(),
            ],
            1 => [
                "Only the green is loaded in full".into(),
                format!("It is what you can see and are about to, within the white keyhole: {keyhole_mib}\u{a0}MiB."),
            ],
            // On a very slow link the keyhole looks far ahead, and a jet can be over the sea.
            2 if needed(Shape::Sphere) < 1.05 * needed(Shape::Keyhole) => [
                "This is a sphere".into(),
                format!(
                    "The usual way loads all round you. Here that needs no more: {sphere_mib}\u{a0}MiB, against {keyhole_mib}."
                ),
            ],
            2 => [
                "A sphere needs this much more".into(),
                format!(
                    "The usual way loads all round you: {sphere_mib}\u{a0}MiB for the same picture, against {keyhole_mib}."
                ),
            ],
            _ if !has_keys => {
                ["The tour goes on".into(), "With a keyboard or a gamepad, you can fly it yourself.".into()]
            }
            _ => ["Your turn".into(), "Fly with the arrows. K switches shape, and X shows two side by side.".into()],
        }
    }
}

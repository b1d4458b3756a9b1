//! The first flight's narration: what is loaded, what a sphere would load, and then the player's turn.

use super::holdings::Holdings;
use super::messages::amount;
use crate::game::{Command, Report};
use crate::stream::Shape;

/// When each step ends, in seconds of play, whether it is seen from above, and the shape that it streams with.
const STEPS: [(f64, bool, Shape); 4] = [
    (3.5, false, Shape::Keyhole),
    (10.0, true, Shape::Keyhole),
    (15.5, true, Shape::Sphere),
    (20.0, false, Shape::Keyhole),
];

const BUDGET_FACTOR: f64 = 1.1;

#[derive(Default)]
pub struct Opening {
    step: usize,
    pub is_dismissed: bool,
    /// A budget that just fits the keyhole, to set the sphere against. It is only shown, and is not put in force.
    pub budget_mib: Option<f64>,
}

impl Opening {
    /// What the game must be told. Once it is over, that leaves the game as it was found.
    pub fn advance(&mut self, report: &Report, holdings: Option<Holdings>) -> Vec<Command> {
        let before = self.step;
        self.step = if self.is_dismissed {
            STEPS.len()
        } else {
            STEPS.partition_point(|step| step.0 <= report.status.played_s)
        };
        let [(_, was_above, was), (_, is_above, shape)] =
            [before, self.step].map(|step| STEPS[step.min(STEPS.len() - 1)]);
        if let Some(holdings) = holdings.filter(|own| self.step == 1 && own.shape == Shape::Keyhole) {
            self.budget_mib = Some((holdings.needed * BUDGET_FACTOR).ceil().max(self.budget_mib.unwrap_or(0.0)));
        }
        self.budget_mib.take_if(|_| !is_above);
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
        let budget_mib = self.budget_mib.unwrap_or(f64::INFINITY);
        match self.step {
            0 => [
                "This city is streamed".into(),
                "Open worlds are too large to keep in memory. So it is read as you fly, and dropped behind you.".into(),
            ],
            1 => [
                "Only a keyhole is loaded in full".into(),
                format!(
                    "That is a disc round you, a wedge where you look, and a little of the way you came: {keyhole_mib}\u{a0}MiB of memory. The dark is a rough stand-in."
                ),
            ],
            // On a very slow link the keyhole looks far ahead, and a jet can be over the sea.
            2 if needed(Shape::Sphere) < 1.05 * needed(Shape::Keyhole) => [
                "This is a sphere".into(),
                format!(
                    "The usual way loads all round you. Here that needs no more: {sphere_mib}\u{a0}MiB, against {keyhole_mib}."
                ),
            ],
            2 if needed(Shape::Sphere) > budget_mib => [
                "A sphere bursts the budget".into(),
                format!(
                    "Say there were only {budget_mib}\u{a0}MiB. The keyhole fits, but the usual way loads all round you, and needs {sphere_mib}."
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
            _ => ["Your turn".into(), "Fly with the arrows. K switches shape, and X races it against a rival.".into()],
        }
    }
}

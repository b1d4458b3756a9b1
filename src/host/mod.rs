//! What every host of a game needs: drawing its frames, recording them and keeping its save. And the host with no window.

mod drawing;
#[cfg(not(target_family = "wasm"))]
mod headless;
mod monitor;
mod recorder;
mod saving;
mod side_by_side;

pub use drawing::Drawing;
#[cfg(not(target_family = "wasm"))]
pub use headless::Headless;
pub use monitor::{Monitor, Presented};
pub use recorder::Closing;
pub use saving::{Autosave, automatic_save, read_save};
pub use side_by_side::{Score, SideBySide};

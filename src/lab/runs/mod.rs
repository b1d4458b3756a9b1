//! The experiments that run the game.

mod contest;
mod equal;
mod job;
mod pixels;
mod requirement;
mod scenario;
pub mod sweep;

pub use contest::{Contender, at_equal_memory, check_route, contender_names, contest};
pub use job::{Job, SIZE, Start, bar, frame_with_overlay};
pub use pixels::Judge;
pub use requirement::Requirement;
pub use scenario::Scenario;

//! The experiments that run the game.

mod contest;
mod equal;
mod job;
mod pixels;
mod requirement;
mod scenario;
pub mod sweep;

pub use contest::{Contender, check_route, contender_names, contest};
pub use job::{Job, SIZE, Start, bar};
pub use pixels::Judge;
pub use requirement::Requirement;
pub use scenario::Scenario;

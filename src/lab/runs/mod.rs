//! The experiments that run the game.

mod contest;
mod course;
mod job;
mod pixels;
pub mod sweep;
pub mod vary;

pub use contest::{Contender, check_route, contender_names, contest};
pub use course::Course;
pub use job::{Job, SIZE, Start, bar};
pub use pixels::Judge;

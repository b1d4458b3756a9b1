//! Experiments on traces: following a route under several settings, counting wrong pixels, and the tables and reports
//! that come of it. A page has only the reports.

mod answer;
mod figures;
pub mod report;

pub use answer::{answer, verdicts};
pub use figures::{machine_table, table};

#[cfg(not(target_family = "wasm"))]
mod runs;
#[cfg(not(target_family = "wasm"))]
pub use runs::*;

//! The record of who worked on which payload, and when.

use crate::space::Key;
use std::ops::Range;

/// Each does one thing at a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Worker {
    Thread(usize),
    /// One of the virtual clock's.
    Modelled(usize),
    /// The disk that is simulated, or that the virtual clock assumes.
    Disk,
}

impl std::fmt::Display for Worker {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Thread(number) => write!(out, "worker {number}"),
            Self::Modelled(number) => write!(out, "modelled worker {number}"),
            Self::Disk => write!(out, "simulated disk"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Span {
    pub worker: Worker,
    /// `seek`, `read` or `decode`.
    pub step: &'static str,
    pub key: Key,
    /// On the game's clock.
    pub time_s: Range<f64>,
}

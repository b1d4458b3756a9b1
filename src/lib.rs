//! Keyhole streams a world through a small disc around the player and a long wedge along their velocity.
//!
//! The library's public API is [`stream`], the scheduler, which knows nothing of this game's city, files or GPU.
//! The hidden modules are the game. They are visible for its own binary and tests, and change without notice.

pub use glam;

pub mod stream;

#[doc(hidden)]
pub mod app;
#[doc(hidden)]
pub mod audio;
#[doc(hidden)]
pub mod city;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod draw;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod game;
#[doc(hidden)]
pub mod loader;
#[doc(hidden)]
pub mod overlay;
#[doc(hidden)]
pub mod pack;
#[doc(hidden)]
pub mod render;
#[doc(hidden)]
pub mod sim;
#[doc(hidden)]
pub mod space;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod trace;

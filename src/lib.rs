#![doc = include_str!("../docs/library.md")]

pub use glam;

pub mod measure;
pub mod stream;

// The rest is the game. It is visible for its own binary and tests, and changes without notice.
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod app;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod audio;
#[cfg(all(feature = "game", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod city;
#[cfg(all(feature = "game", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod cli;
#[cfg(all(feature = "game", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod export;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod game;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod host;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod lab;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod model;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod overlay;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod pack;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod platform;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod render;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod sim;
#[doc(hidden)]
pub mod space;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod text;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod tiles;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod trace;
#[cfg(all(feature = "game", target_family = "wasm"))]
#[doc(hidden)]
pub mod web;
#[cfg(feature = "game")]
#[doc(hidden)]
pub mod world;

//! The integration tests, in one program so that they link once and share their baked cities.

#[cfg(target_os = "linux")]
mod browser;
mod causes;
mod city;
mod commands;
mod drawing;
mod driver;
mod export;
mod files;
mod flights;
mod fuzz;
mod holdings;
mod http;
mod layering;
mod lesson;
mod life;
mod maps;
mod models;
mod overlay;
mod paging;
mod physics;
mod pixels;
mod pressure;
mod released;
mod reports;
mod samples;
mod secrets;
mod side_by_side;
mod sight;
mod simulator;
mod state;
mod streamer;
mod streaming;
mod street;
mod support;
mod sweeps;
mod tilesets;
mod traces;
mod tracks;
mod trees;
mod vehicles;
mod verdicts;
#[cfg(target_os = "linux")]
mod window;

//! What a player does besides steering: commands, teleports, the checkpoint run and saves.

pub(super) mod command;
pub(super) mod directions;
mod hardship;
pub(super) mod race;
mod runway;
pub(super) mod save;
pub(super) mod teleport;
pub(super) mod trial;

//! What a player does besides steering: commands, teleports, the checkpoint run and saves.

pub(super) mod command;
pub(super) mod directions;
pub(super) mod race;
pub(super) mod save;
pub(super) mod teleport;

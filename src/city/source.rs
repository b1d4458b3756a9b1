//! What the baker asks of a source.

use super::import::Placed;
use super::land::Land;
use super::things::Things;
use crate::pack::WorldMetadata;
use crate::space::Rect;

pub trait Source: Sync {
    fn land(&self) -> &dyn Land;

    /// Everything that reaches into `area`, less what `models` take the place of. A thing is the same whichever area
    /// it is asked for in.
    fn things_in(&self, area: &Rect, models: &[Placed]) -> Things;

    /// With its roads and places filled in.
    fn metadata(&self) -> WorldMetadata;
}

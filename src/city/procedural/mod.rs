//! The generator: `plan` lays out land and roads from a seed, and `builders` put things on them.

mod builders;
mod plan;

use super::import::Placed;
use super::land::Land;
use super::source::Source;
use super::things::Things;
use crate::pack::{Recipe, WorldMetadata};
use crate::space::Rect;
use builders::Works;
use plan::Plan;

pub struct Island {
    plan: Plan,
    works: Works,
}

impl Island {
    pub fn new(recipe: &Recipe) -> anyhow::Result<Self> {
        let plan = Plan::new(recipe)?;
        Ok(Self { works: Works::new(&plan), plan })
    }
}

impl Source for Island {
    fn land(&self) -> &dyn Land {
        &self.plan
    }

    fn things_in(&self, area: &Rect, models: &[Placed]) -> Things {
        self.works.things_in(&self.plan, area, models)
    }

    fn metadata(&self) -> WorldMetadata {
        self.works.network.metadata.clone()
    }
}

//! What stands on the plan. Each parcel is built on its own, from its own seed, so any part of the city can be made
//! without the rest.

mod airfield;
mod bridge;
mod country;
mod furniture;
mod harbour;
mod highway;
mod house;
mod landmark;
mod life;
mod lots;
mod network;
mod park;
mod quay;
mod street;
mod terrace;
mod tower;
mod warehouse;

pub use network::Network;

use super::plan::{Parcel, Plan, Zone};
use crate::city::convex::Convex;
use crate::city::import::Placed;
use crate::city::things::{Patch, Things};
use crate::space::Rect;

type Site<'a> = crate::city::site::Site<'a, Plan>;

/// What spans many parcels: the road graph and its structures, the airfield, the harbour and the quays.
pub struct Works {
    pub things: Things,
    pub network: Network,
    /// Ground that is paved within wild parcels, or that must be left clear there.
    clearings: Vec<Convex>,
    pavings: Vec<Patch>,
}

impl Works {
    pub fn new(plan: &Plan) -> Self {
        let mut site = Site::new(plan, plan.seed.of("works").rng(0));
        let mut network = Network::of_streets(plan);
        highway::build(&mut site, &mut network);
        bridge::build_all(&mut site, &mut network);
        harbour::build(&mut site, &mut network);
        airfield::build(&mut site, &mut network);
        landmark::name_places(plan, &mut network);
        quay::build(&mut site, &mut network);
        let mut things = site.things;
        let mut clearings: Vec<_> = things.slabs.iter().map(|slab| slab.footprint().grown(5.0).outline()).collect();
        clearings.push(Convex(plan.terrain.airfield.grown(60.0).corners().to_vec()));
        let pavings = std::mem::take(&mut things.patches);
        clearings.extend(pavings.iter().map(|patch| patch.outline.inset(|_| -3.0)));
        Self { things, network, clearings, pavings }
    }

    /// Everything that reaches into `area`.
    pub fn things_in(&self, plan: &Plan, area: &Rect, models: &[Placed]) -> Things {
        let mut things = Things::default();
        // A parcel's lamps light its neighbours' ground.
        let near = |(_, parcel): &(usize, &Parcel)| parcel.extent.overlap(&area.grown(30.0)).is_some();
        for (index, parcel) in plan.parcels.iter().enumerate().filter(near) {
            let mut built = self.build(plan, index, parcel);
            models
                .iter()
                .filter(|model| model.is_near(&parcel.extent))
                .for_each(|model| built.clear_lot(&model.footprint));
            things.add_near(&built, area);
        }
        things.add_near(&self.things, area);
        things
    }

    fn build(&self, plan: &Plan, index: usize, parcel: &Parcel) -> Things {
        let mut site = Site::new(plan, plan.seed.of("parcel").rng(index));
        site.taken.extend(
            self.clearings.iter().filter(|clearing| clearing.extent().overlap(&parcel.extent).is_some()).cloned(),
        );
        let kerb = street::pave_roads(&mut site, parcel);
        life::add_ambience(&mut site, parcel, &kerb);
        let districts = &plan.styles.districts;
        let style = match parcel.zone {
            Zone::Wild => {
                country::lay_out(&mut site, parcel, &kerb, &self.pavings);
                return site.things;
            }
            Zone::Park => &districts.park,
            Zone::Houses => &districts.houses,
            Zone::Warehouses => &districts.warehouses,
            Zone::Midrise => &districts.midrise,
            Zone::Downtown | Zone::Landmark(_) => &districts.downtown,
        };
        let land = street::pave_walks(&mut site, &kerb);
        furniture::line_streets(&mut site, parcel, &kerb, style);
        life::people_streets(&mut site, parcel, &kerb);
        if parcel.zone == Zone::Park {
            park::lay_out(&mut site, &land);
            return site.things;
        }
        site.pave(land.clone(), &style.ground);
        match parcel.zone {
            Zone::Landmark(landmark) => landmark::build(&mut site, &land, landmark),
            Zone::Downtown => _ = lots::line(&mut site, &land, style, tower::build),
            Zone::Midrise => _ = lots::line(&mut site, &land, style, terrace::build),
            Zone::Houses => house::build_all(&mut site, &land, style),
            _ => _ = lots::line(&mut site, &land, style, warehouse::build),
        }
        match parcel.zone {
            Zone::Warehouses => warehouse::stack_containers(&mut site, &land),
            Zone::Houses => park::plant(&mut site, &land, 130.0, 0.25),
            _ => park::plant(&mut site, &land, 260.0, 0.0),
        }
        site.things
    }
}

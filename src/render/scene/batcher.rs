//! Sorting a pass's commands into a few batches. Within each they keep their order, which has the nearest first.

use super::residents::Residents;
use super::runs::Command;
use super::{Batch, DrawList, PipelineKey};

#[derive(Default)]
pub(super) struct Batcher {
    /// For each pipeline, page of meshes and page of maps: how many commands it has, and then where its next one goes.
    places: Vec<u32>,
}

impl Batcher {
    /// Adds `commands` to `list`, and gives `batches` one for each call.
    pub fn sort(&mut self, commands: &[Command], residents: &Residents, list: &mut DrawList, batches: &mut Vec<Batch>) {
        let (pages, map_pages) = (residents.meshes.pages(), 1 + residents.maps.pages());
        let batch_of = |own: &Command| {
            (usize::from(own.pipeline) * pages + usize::from(own.page)) * map_pages + own.map_page as usize
        };
        self.places.clear();
        self.places.resize(PipelineKey::COUNT * pages * map_pages, 0);
        commands.iter().for_each(|command| self.places[batch_of(command)] += 1);
        batches.clear();
        let mut end = list.commands.len();
        for (number, place) in self.places.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            let count = std::mem::replace(place, end as u32) as usize;
            batches.push(Batch {
                pipeline: PipelineKey::numbered(number / map_pages / pages),
                page: Some(number / map_pages % pages),
                map_page: (number % map_pages).checked_sub(1),
                commands: end..end + count,
            });
            end += count;
        }
        list.commands.resize(end, Default::default());
        for command in commands {
            let place = &mut self.places[batch_of(command)];
            list.commands[*place as usize] = command.arguments;
            *place += 1;
        }
    }
}

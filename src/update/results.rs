//! All that an update's steps have produced so far.

use typed_index_collections::TiVec;

use super::Request;
use super::channel::Channel;
use super::entity::EntityUpdate;
use super::outputs::open_channel;
use super::totals::Totals;
use crate::definition::Definition;
use crate::error::Result;
use crate::ids::EntityId;
use crate::merge::Outlet;
use crate::record::{Deferred, Receiver, Rejection, Scratch, Sink};
use crate::settings::Settings;

pub struct Results<'a> {
    definition: &'a Definition,
    settings: &'a Settings,
    pub entities: TiVec<EntityId, EntityUpdate<'a>>,
    /// The channel of each dataset.
    pub channels: Vec<Channel>,
    pub totals: Totals,
}

impl<'a> Results<'a> {
    pub fn new(request: &Request<'a>, scratch: &Scratch) -> Result<Self> {
        let Request { definition, settings, .. } = *request;
        let channels = definition.views.catalog.datasets();
        let channels = channels.map(|dataset| open_channel(request, dataset, scratch));
        let entities = definition.entities.iter().map(|entity| EntityUpdate::new(request, entity));
        Ok(Self {
            definition,
            settings,
            channels: channels.collect::<Result<_>>()?,
            entities: entities.collect::<Result<_>>()?,
            totals: Totals::new(definition),
        })
    }
}

impl Receiver for Results<'_> {
    fn place(&mut self, stream: usize, records: &[u8]) -> Result<Deferred> {
        match Outlet::of(stream, self.channels.len()) {
            Outlet::Channel(channel) => self.channels[channel].place(records),
            Outlet::Lane(lane, slot) => self.entities[EntityId::from(lane)].place(slot, records),
        }
    }

    fn reject(&mut self, channel: usize, rejection: Rejection) -> Result<()> {
        let dataset = self.definition.views.catalog.datasets().nth(channel);
        let dataset = dataset.expect("each channel is a dataset's");
        self.totals.rejects.add(self.definition, dataset, rejection)
    }

    fn trace(&mut self, lines: &str) {
        if let Some(trace) = &self.settings.trace {
            trace(lines.as_bytes());
        }
    }
}

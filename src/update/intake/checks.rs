//! All that is done to the records of one file, worked out once and shared by the threads.

use jiff::civil::Date;

use super::control::Controls;
use super::control::{ControlCheck, End};
use super::numbers::Numerics;
use crate::codec::DigitScreen;
use crate::definition::{Definition, Entity, Intake};
use crate::error::Result;
use crate::exit::{Action, Pool, Pools};
use crate::ids::EntityId;
use crate::merge::Inspector;
use crate::record::{Origin, Stamp};
use crate::update::PassOptions;
use crate::view::Dataset;

pub struct Checks<'a> {
    pub definition: &'a Definition,
    pub intake: &'a Intake,
    /// The date that the control records must have. A load may have none.
    pub date: Option<Date>,
    /// For a load, whether the file may lack its control records.
    pub load: Option<Controls>,
    pub identify: Option<&'a Pool<'a>>,
    /// The file's own entity or plain file comes first, then those that its exit may name.
    pub(super) targets: Vec<Target<'a>>,
}

/// An entity or a plain file that gets records.
pub(super) struct Target<'a> {
    pub dataset: Dataset,
    pub record_len: usize,
    entity: Option<&'a Entity>,
    stamp: Option<Stamp>,
    /// A quick test that a key is valid, if its form allows one.
    key_screen: Option<DigitScreen>,
    /// Its feed's numeric fields, in the layout of that feed.
    pub numerics: Numerics<'a>,
}

impl<'a> Checks<'a> {
    pub fn new(
        definition: &'a Definition,
        options: &PassOptions,
        dataset: Dataset,
        pools: &'a Pools<'a>,
    ) -> Result<Self> {
        let intake = definition.intake(dataset);
        let identify = (intake.identify)
            .map(|exit| pools[exit].as_ref().expect("the exits of the given feeds are open"));
        let named = identify.iter().flat_map(|pool| &pool.declaration.entities);
        let others = named.map(|&entity| Dataset::Entity(entity)).filter(|&other| other != dataset);
        let target = |dataset| {
            let Intake { shape, numerics, .. } = definition.intake(dataset);
            let entity = definition.entity_of(dataset);
            Ok(Target {
                dataset,
                record_len: entity.map_or(shape.len(), |entity| entity.shape.len()),
                entity,
                stamp: options.stamp(entity)?,
                key_screen: entity.and_then(key_screen),
                numerics: Numerics::new(shape, numerics),
            })
        };
        let targets = [dataset].into_iter().chain(others).map(target).collect::<Result<_>>()?;
        Ok(Self { definition, intake, date: Some(options.date), load: None, identify, targets })
    }

    /// The checks of a master file for the entity `id`.
    pub fn for_load(
        definition: &'a Definition,
        id: EntityId,
        intake: &'a Intake,
        date: Option<Date>,
        controls: Controls,
    ) -> Self {
        let entity = &definition.entities[id];
        let target = Target {
            dataset: Dataset::Entity(id),
            record_len: entity.shape.len(),
            entity: Some(entity),
            stamp: None,
            key_screen: None,
            numerics: Numerics::new(&intake.shape, &[]),
        };
        Self {
            definition,
            intake,
            date,
            load: Some(controls),
            identify: None,
            targets: vec![target],
        }
    }

    #[inline]
    pub(super) fn own(&self) -> &Target<'a> {
        &self.targets[0]
    }

    /// The checks of the header and the trailer, before any record.
    pub(super) fn controls(&self) -> Vec<ControlCheck<'a>> {
        let Intake { shape, header, trailer, .. } = self.intake;
        let ends = [(End::Header, header), (End::Trailer, trailer)].into_iter();
        let is_optional = self.load == Some(Controls::Marked);
        ends.filter_map(|(end, control)| {
            Some(ControlCheck::new(end, control.as_ref()?, shape, is_optional))
        })
        .collect()
    }

    /// Writes or removes the deletion mark, as the identify exit has asked.
    pub(super) fn apply_action(
        &self,
        target: &Target,
        action: Action,
        record: &mut [u8],
    ) -> Result<()> {
        let Some((entity, pool)) = target.entity.zip(self.identify) else { return Ok(()) };
        if action == Action::AsItIs {
            return Ok(());
        }
        let failed =
            |why| pool.declaration.failed(format!("it set an action, and `{}` {why}", entity.name));
        let mark = entity.rules.deleted.as_ref().ok_or_else(|| failed("has no `deleted` mark"))?;
        if action == Action::Delete {
            mark.put_in(record);
        } else if mark.is_in(&entity.shape.initial) {
            return Err(failed(
                "marks deletions with spaces or zero, so the exit must set that field itself",
            ));
        } else if mark.is_in(record) {
            record[mark.bytes.clone()].copy_from_slice(&entity.shape.initial[mark.bytes.clone()]);
        }
        Ok(())
    }
}

impl Target<'_> {
    /// Room for the words of its key.
    pub fn blank_words(&self) -> Vec<u64> {
        self.entity.map(|entity| entity.rules.key.blank_words()).unwrap_or_default()
    }

    /// Stamps the record, since its date is part of its key, and checks that the key is valid. The
    /// error has an offset only if the record `is_in_place`, with its fields where its file has them.
    #[inline]
    pub fn check_key(&self, record: &mut [u8], words: &mut [u64], is_in_place: bool) -> Result<()> {
        let Some(Entity { rules, .. }) = self.entity else { return Ok(()) };
        if let Some(stamp) = &self.stamp {
            stamp.put_in(record);
        }
        let is_plainly_valid = self.key_screen.as_ref().is_some_and(|screen| screen.passes(record));
        if is_plainly_valid || rules.key.extract(record, words) {
            return Ok(());
        }
        let origin = &Origin::new(String::new(), is_in_place.then_some(0));
        Err(Inspector { rules, origin, unique: false, is_feed: true }.invalid(record, 0).into())
    }
}

fn key_screen(entity: &Entity) -> Option<DigitScreen> {
    let key = &entity.rules.key;
    let mut screen = DigitScreen::new(entity.shape.len());
    let mut numbers =
        key.fields.iter().filter_map(|field| Some((field.bytes.start, field.number?)));
    let has_all =
        numbers.all(|(offset, number)| screen.add(offset, &number, key.codepage.digits()));
    (has_all && (key.date.is_none() || entity.feed.stamped)).then(|| screen.finish())
}

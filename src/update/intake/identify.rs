//! Shows a record to its feed's identify exit, and screens what the exit makes of it.

use super::screening::Screening;
use super::unscreened::Original;
use crate::codec::DayNumber;
use crate::error::Result;
use crate::exit::{Action, Call, Code, Instance, Pool};

impl Screening<'_, '_> {
    pub fn identify_all<'r>(
        &mut self,
        pool: &Pool,
        instance: &mut Instance,
        records: impl Iterator<Item = Original<'r>>,
    ) -> Result<()> {
        for record in records {
            self.add_to_totals(record.bytes);
            self.identify(pool, instance, record).map_err(|error| {
                error.within(&format!("on record {} of {}", record.position.index + 1, self.file))
            })?;
            if self.is_hopeless() {
                break;
            }
        }
        Ok(())
    }

    fn identify(&mut self, pool: &Pool, instance: &mut Instance, original: Original) -> Result<()> {
        let index = original.position.index;
        let date = self.checks.date.map_or(0, |date| DayNumber::from(date).0);
        let mut record = Vec::new();
        for repeat in 0.. {
            original.bytes.clone_into(&mut record);
            self.checks.intake.shape.hand_to(pool.declaration, &mut record)?;
            let mut call = Call::new(&mut record, &pool.declaration.parameter, date, repeat, None);
            let code = pool.call(instance, &mut call, None, |pulse| pulse.set_record(index))?;
            if code != Code::Skip {
                let answer =
                    Answer { entity: std::mem::take(&mut call.entity), action: call.action };
                self.take_answer(pool, &answer, &mut record, original)?;
            }
            if code != Code::Again || self.is_hopeless() {
                break;
            }
        }
        Ok(())
    }

    fn take_answer(
        &mut self,
        pool: &Pool,
        answer: &Answer,
        record: &mut Vec<u8>,
        original: Original,
    ) -> Result<()> {
        let intake = self.checks.intake;
        let catalog = &self.checks.definition.views.catalog;
        let mut names = self.checks.targets.iter().map(|target| catalog.name(target.dataset));
        let named = names.position(|name| name.eq_ignore_ascii_case(&answer.entity));
        // A record for a named entity has that entity's layout, even if the feed has another.
        if answer.entity.is_empty() || named == Some(0) && intake.mover.is_none() {
            // A record that the exit left alone may be short, as any in its file.
            if record.len() != original.bytes.len().min(intake.shape.len()) {
                pool.declaration.check_len(record, intake.shape.len(), "the feed's layout")?;
            }
            intake.shape.take_from(pool.declaration, record, original.bytes)?;
            if record.len() == original.bytes.len() {
                intake.shape.check_numbers(pool.declaration, record, original.bytes)?;
            }
            let mut padded = Vec::new();
            self.pad(original.position, record, &mut padded)?;
            return self.take_own(&padded, answer.action, |_| original);
        }
        let Some(number) = named else {
            return Err(pool.declaration.failed(format!(
                "it named the entity {:?}, which is not among its `entities`",
                answer.entity
            )));
        };
        let target = &self.checks.targets[number];
        pool.declaration.check_len(record, target.record_len, catalog.name(target.dataset))?;
        let shape = catalog.shape(target.dataset).expect("an entity has a layout");
        shape.take_from(pool.declaration, record, &shape.initial)?;
        self.take_routed(number, record, original, answer.action)
    }
}

/// What the exit has said about a record that it takes.
struct Answer {
    entity: String,
    action: Action,
}

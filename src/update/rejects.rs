//! Records that are set aside, up to the number that their feed or file allows.

use crate::definition::Definition;
use crate::error::{DataError, Error, Result, counted};
use crate::record::Origin;
use crate::record::{Framer, Framing, Recfm, Rejection};
use crate::view::Dataset;

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Rejects {
    /// Each entity's or file's rejects. Those of the intakes come first, and then those of the views.
    pub all: Vec<(Dataset, Vec<Rejection>)>,
}

impl Rejects {
    pub fn add(
        &mut self,
        definition: &Definition,
        dataset: Dataset,
        rejection: Rejection,
    ) -> Result<()> {
        let at = self.all.iter().position(|(known, _)| *known == dataset).unwrap_or_else(|| {
            self.all.push((dataset, Vec::new()));
            self.all.len() - 1
        });
        let kept = &mut self.all[at].1;
        if kept.len() as u64 >= definition.intake(dataset).max_rejects {
            return Err(too_many(definition, dataset, rejection));
        }
        kept.push(rejection);
        Ok(())
    }

    /// Adds rejects that were met after these.
    pub fn append(&mut self, definition: &Definition, later: Self) -> Result<()> {
        for (dataset, rejections) in later.all {
            rejections
                .into_iter()
                .try_for_each(|rejection| self.add(definition, dataset, rejection))?;
        }
        Ok(())
    }

    /// The indexes of the records of `dataset` that views have rejected, in rising order.
    pub fn by_views(&self, dataset: Dataset, origin: &Origin) -> Vec<u64> {
        let own = self.all.iter().filter(|(known, _)| *known == dataset).flat_map(|(_, kept)| kept);
        let numbers = own.filter(|reject| reject.view.is_some()).filter_map(|reject| reject.record);
        let mut indexes: Vec<_> = numbers.map(|number| origin.index_of(number)).collect();
        indexes.sort_unstable();
        indexes
    }

    pub fn count(&self, dataset: Dataset) -> u64 {
        self.all
            .iter()
            .find(|(known, _)| *known == dataset)
            .map_or(0, |(_, kept)| kept.len() as u64)
    }
}

/// The error for the first reject past `max_rejects`.
pub fn too_many(definition: &Definition, dataset: Dataset, rejection: Rejection) -> Error {
    let section = definition.section_of(dataset);
    let help = match definition.intake(dataset).max_rejects {
        0 => format!("to set such records aside and go on, set `max_rejects` under {section}"),
        most => format!(
            "`max_rejects` under {section} allows {}, and there are more",
            counted(most, "reject")
        ),
    };
    DataError::from(rejection).help(help).into()
}

/// The files for the rejects of `dataset`, each with its ending: a line of JSON for each, then
/// the records, framed as their feed is.
pub fn files(
    definition: &Definition,
    dataset: Dataset,
    rejects: &[Rejection],
) -> Vec<(&'static str, Vec<u8>)> {
    let intake = definition.intake(dataset);
    // A view has a record only after it has moved into the entity's layout.
    let is_apart = |reject: &&Rejection| reject.view.is_some() && intake.mover.is_some();
    let framed = |rejects: Vec<&Rejection>, recfm: Recfm| {
        let framing = Framing::new(recfm, intake.shape.len(), intake.shape.codepage());
        let mut framer = Framer::new(&framing);
        let mut bytes = Vec::new();
        for reject in rejects.iter().filter(|reject| {
            recfm == Recfm::F || Framer::check(&framing, &reject.bytes, "").is_ok()
        }) {
            match recfm {
                Recfm::F => bytes.extend(&reject.bytes),
                _ => framer.write(&reject.bytes, "", &mut bytes),
            }
        }
        framer.finish(&mut bytes);
        bytes
    };
    let (apart, own): (Vec<_>, Vec<_>) = rejects.iter().partition(is_apart);
    let line = |reject| serde_json::to_string(reject).expect("it has only text keys") + "\n";
    let mut files = vec![("rejects.jsonl", rejects.iter().map(line).collect::<String>().into())];
    files.extend((!own.is_empty()).then(|| ("rejects.dat", framed(own, intake.recfm))));
    files.extend((!apart.is_empty()).then(|| ("view-rejects.dat", framed(apart, Recfm::F))));
    files
}

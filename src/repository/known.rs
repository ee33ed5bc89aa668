//! The store as it was after an earlier roll date, as far back as its restore points go.

use jiff::civil::Date;

use super::Repository;
use super::conform::conform;
use crate::error::{Error, Result};
use crate::store::Manifest;

impl Repository {
    /// The state after `date`, and then those after each later roll date.
    pub(super) fn states_from(&self, current: &Manifest, date: Date) -> Result<Vec<Manifest>> {
        let later = current.restore_points.iter().filter(|(rolled, _)| **rolled > date);
        let states = later.map(|(_, &generation)| self.store.manifest(current, generation));
        let states = states.chain([Ok(current.clone())]).collect::<Result<Vec<_>>>()?;
        match states[0].date.filter(|&earliest| earliest > date) {
            None => Ok(states),
            Some(earliest) => Err(Error::refused(
                format!("the store no longer has its state of {date}"),
                format!(
                    "the earliest is that of {earliest}; `keep` under [repository] sets how many dates are kept"
                ),
            )),
        }
    }

    /// What `state` has of the `wanted` entities, under today's definition.
    pub(super) fn readable(
        &self,
        mut state: Manifest,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Manifest> {
        state.entities.retain(|name, _| wanted(name));
        conform(&self.definition, &state).map_err(|_| {
            let when =
                state.date.map_or("before the first roll".into(), |date| format!("of {date}"));
            Error::refused(
                format!("the records have been migrated since the state {when}"),
                "name a later date".to_owned(),
            )
        })
    }

    /// Like [`read`](Self::read), but for what was known on `date` of the `wanted` entities, if there is a date.
    pub(super) fn read_known<T>(
        &self,
        date: Option<Date>,
        wanted: impl Fn(&str) -> bool,
        open: impl Fn(&Manifest) -> Result<T>,
    ) -> Result<(Manifest, T)> {
        let Some(date) = date else { return self.read(open) };
        let open_known = |current: &Manifest| {
            let known = self.readable(self.states_from(current, date)?.swap_remove(0), &wanted)?;
            open(&known).map(|opened| (known, opened))
        };
        Ok(self.read(open_known)?.1)
    }
}

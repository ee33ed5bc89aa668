//! `erase`: removes common keys from all that the store keeps, and keeps them from coming back.
//!
//! `partitions` takes their records out of the tiers of the current generation and of every restore point,
//! and `copies` out of the kept feeds. `traces` finds what else may mention them. `list` has their hashes.

mod copies;
mod list;
mod partitions;
mod request;
mod traces;

pub(super) use list::{brings_erased_key, check_key_kept};
pub use request::{Erase, Erased};

use std::collections::HashSet;

use super::Repository;
use super::conform::conform;
use super::holds::some_of;
use crate::error::{Error, Result, counted};
use crate::store::{Action, Manifest, Transaction, redacted};
use list::KeyList;
use partitions::Purge;
use request::Asked;
use traces::Traces;

impl Repository {
    /// Removes the keys from every entity of their family, in every tier, restore point and kept feed, as one
    /// generation. No rollback brings them back, and their records in later feeds are dropped.
    pub fn erase(&self, request: &Erase) -> Result<Erased> {
        self.require_entities()?;
        let family = self.definition.family(request.family.as_deref())?;
        let key = &self.definition.members(family).next().expect("a family has entities").rules.key;
        let asked = Asked { family, key, keys: request.typed_keys(key)? };
        let traces = Traces::new(&self.definition, key, &asked.keys)?;
        let redact = |stored: &mut _| traces.redact(stored);

        let (mut transaction, current) = self.begin_unless(request.dry_run)?;
        let next = conform(&self.definition, &current)?;
        let list = KeyList::of(self, &next, family)?;
        if request.lift {
            return lift(&asked, list, next, transaction);
        }
        self.refuse_held(&asked)?;
        transaction.iter_mut().for_each(|transaction| transaction.redact = Some(&redact));
        self.erase_keys(&asked, &traces, list, next, transaction)
    }

    fn refuse_held(&self, asked: &Asked) -> Result<()> {
        for entity in self.definition.members(asked.family) {
            let held: HashSet<_> =
                self.definition.held_keys(entity)?.into_iter().map(|key| key.words).collect();
            let shown: Vec<_> = asked
                .keys
                .iter()
                .filter(|key| held.contains(&key.words))
                .map(|key| key.shown())
                .collect();
            if !shown.is_empty() {
                let reason =
                    format!("the `hold` file of `{}` has {}", entity.name, some_of(&shown));
                return Err(Error::refused(
                    reason,
                    "nothing is erased; if the hold has ended, take it out of that file".to_owned(),
                ));
            }
        }
        Ok(())
    }

    fn erase_keys(
        &self,
        asked: &Asked,
        traces: &Traces,
        mut list: KeyList,
        next: Manifest,
        transaction: Option<Transaction>,
    ) -> Result<Erased> {
        let hashes: Vec<_> =
            asked.keys.iter().map(|key| list.keys.hash(asked.key, &key.words)).collect();
        let new: HashSet<_> =
            hashes.iter().copied().filter(|hash| list.keys.hashes.insert(*hash)).collect();
        let restore_points =
            next.restore_points.values().map(|&generation| self.store.manifest(&next, generation));
        let mut states =
            [Ok(next.clone())].into_iter().chain(restore_points).collect::<Result<Vec<_>>>()?;
        let purge = Purge::search(self, asked, &states)?;
        let mut erased = Erased {
            keys: new.len() as u64,
            already: (hashes.len() - new.len()) as u64,
            entities: purge.balances(&next),
            rewritten_partitions: purge.file_count(),
            outputs: self
                .store
                .search_published(|path, bytes| traces.may_be_in_output(path, bytes))?,
            ..Erased::default()
        };
        let redact = |stored: &mut _| traces.redact(stored);
        let is_mentioned = || states.iter().any(|state| redacted(state, &redact).is_some());
        if new.is_empty() && purge.file_count() == 0 && !is_mentioned() {
            return Ok(Erased {
                repeated: true,
                aftermath: transaction.and_then(Transaction::tidy),
                ..erased
            });
        }

        let files = transaction.as_ref().map(|transaction| &transaction.files);
        let in_copies = self.sift_kept_copies(
            &mut states,
            asked.family,
            &list.keys,
            traces,
            files,
            &mut erased,
        )?;
        let is_rejected = |key| {
            let search = || Traces::new(&self.definition, asked.key, std::slice::from_ref(key));
            !in_copies.rejects.is_empty()
                && search().is_ok_and(|traces| traces.may_be_in(&in_copies.rejects))
        };
        let is_unknown = |&at: &usize| {
            new.contains(&hashes[at])
                && !purge.is_found[at]
                && !in_copies.keys.contains(&hashes[at])
                && !is_rejected(&asked.keys[at])
        };
        let unknown: Vec<_> =
            (0..hashes.len()).filter(is_unknown).map(|at| asked.keys[at].shown()).collect();
        if !unknown.is_empty() {
            let reason = format!(
                "the store has no record of {}: {}",
                counted(unknown.len() as u64, "key"),
                some_of(&unknown)
            );
            return Err(Error::refused(
                reason,
                match self.definition.views.catalog.families.len() {
                    1 => "nothing is erased; correct those keys, or leave them out".to_owned(),
                    _ => {
                        "nothing is erased; correct those keys, or name their family with --family"
                            .to_owned()
                    }
                },
            ));
        }
        let Some(mut transaction) = transaction else { return Ok(erased) };

        purge.rewrite(&mut states, &transaction.files)?;
        let mut states = states.into_iter().map(|state| redacted(&state, &redact).unwrap_or(state));
        let mut next = states.next().expect("the current state is among them");
        transaction.editions = states.collect();
        for (name, balance) in &erased.entities {
            assert_eq!(
                next.entities[name].records(),
                balance.closing,
                "only the keys' records have gone"
            );
        }
        list.erasures.edition = transaction.generation();
        list.erasures.lifted = None;
        next.erasures = Some(list.save(&transaction.files)?);
        erased.generation = Some(transaction.generation());
        let action = Action::Erase { keys: erased.keys, counts: erased.entities.clone() };
        Ok(Erased { aftermath: transaction.commit(action, next)?, ..erased })
    }
}

fn lift(
    asked: &Asked,
    mut list: KeyList,
    mut next: Manifest,
    transaction: Option<Transaction>,
) -> Result<Erased> {
    let lifted_last = list.lifted_last()?;
    let mut hashes = Vec::new();
    let mut unknown = Vec::new();
    let mut count = 0;
    for key in &asked.keys {
        let hash = list.keys.hash(asked.key, &key.words);
        if list.keys.hashes.remove(&hash) {
            count += 1;
        } else if lifted_last.binary_search(&hash).is_err() {
            unknown.push(key.shown());
        }
        hashes.push(hash);
    }
    if !unknown.is_empty() {
        let reason = format!(
            "{} not been erased: {}",
            if unknown.len() == 1 { "this key has" } else { "these keys have" },
            some_of(&unknown)
        );
        return Err(Error::refused(
            reason,
            "nothing is lifted; correct those keys, or leave them out".to_owned(),
        ));
    }
    let erased = Erased {
        keys: count,
        already: hashes.len() as u64 - count,
        repeated: count == 0,
        ..Erased::default()
    };
    let Some(transaction) = transaction else { return Ok(erased) };
    if erased.repeated {
        return Ok(Erased { aftermath: transaction.tidy(), ..erased });
    }
    list.erasures.lifted = Some(transaction.files.key_hashes("lifted", hashes)?);
    next.erasures = Some(list.save(&transaction.files)?);
    let generation = Some(transaction.generation());
    Ok(Erased {
        generation,
        aftermath: transaction.commit(Action::Lift { keys: count }, next)?,
        ..erased
    })
}

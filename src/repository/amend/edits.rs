//! Finds the place of each record that an amendment removes or adds, and writes those files anew.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Range;

use super::correction::{Correction, Listed};
use crate::definition::Entity;
use crate::error::{DataError, Result};
use crate::merge::{Kind, Partition, Tier, bisect};
use crate::store::{
    Balance, Edit, NewFiles, PartitionEntry, Splicer, Store, StoredEntity, Target, check_labels,
    label_of,
};

/// The words of a record's key, with a snapshot's date.
type Identity = Vec<u64>;

pub(super) struct Edits<'a> {
    store: &'a Store,
    entity: &'a Entity,
    files: Vec<File<'a>>,
    pub counts: Balance,
}

/// One of the entity's files, or one that it is to have.
struct File<'a> {
    tier: Tier,
    label: String,
    old: Option<(PartitionEntry, Partition<'a>)>,
    /// The positions of the records of each common key that the amendment has.
    positions: HashMap<Vec<u64>, Range<usize>>,
    edits: Vec<(Identity, Edit<'a>)>,
}

/// Where a stored record is.
#[derive(Clone, Copy)]
struct Place {
    file: usize,
    position: usize,
}

/// The stored records of the amendment's common keys that are still there, oldest first.
type Standing = BTreeMap<Identity, VecDeque<Place>>;

impl<'a> Edits<'a> {
    pub fn plan(
        store: &'a Store,
        entity: &'a Entity,
        stored: &StoredEntity,
        correction: &'a Correction,
    ) -> Result<Self> {
        let rules = &entity.rules;
        let listed =
            [&correction.remove, &correction.add].map(|own| own.records.chunks(rules.record_len));
        let keys: BTreeSet<_> =
            listed.into_iter().flatten().map(|record| rules.key.common_key(record)).collect();
        let open = |(tier, entry): (Tier, &PartitionEntry)| {
            let partition = store.open_partition(entry, rules)?;
            let positions = keys.iter().cloned().zip(partition.positions_of(&keys)?).collect();
            Ok(File {
                tier,
                label: entry.split.clone(),
                old: Some((entry.clone(), partition)),
                positions,
                edits: Vec::new(),
            })
        };
        let files = stored.all_partitions().map(open).collect::<Result<_>>()?;
        let mut edits = Self {
            store,
            entity,
            files,
            counts: Balance { opening: stored.records(), ..Balance::default() },
        };

        let mut standing = Standing::new();
        for place in edits.places(false) {
            standing.entry(edits.identity(edits.record(place))).or_default().push_back(place);
        }
        let removed = edits.remove_all(correction, &mut standing)?;
        edits.drop_confirmations(correction, &removed);
        edits.add_all(&correction.add, &removed, &mut standing)?;
        let labels =
            edits.files.iter().filter(|file| !file.confirms()).map(|file| file.label.clone());
        check_labels(&entity.name, &labels.collect())?;

        let Balance { opening, removed, superseded, added, .. } = edits.counts;
        edits.counts.closing = opening + added - removed - superseded;
        Ok(edits)
    }

    /// The places of the confirmations, or else of the records, that have one of the amendment's common keys.
    fn places(&self, confirm: bool) -> Vec<Place> {
        let files = self.files.iter().enumerate().filter(|(_, own)| own.confirms() == confirm);
        files
            .flat_map(|(file, own)| {
                own.positions
                    .values()
                    .cloned()
                    .flatten()
                    .map(move |position| Place { file, position })
            })
            .collect()
    }

    /// A record that a search has found, and so checked.
    fn record(&self, Place { file, position }: Place) -> &[u8] {
        self.files[file].old.as_ref().expect("it has records").1.unchecked(position..position + 1)
    }

    fn identity(&self, record: &[u8]) -> Identity {
        let mut words = self.entity.rules.key.blank_words();
        self.entity.rules.key.extract(record, &mut words);
        words
    }

    fn take_out(&mut self, Place { file, position }: Place) {
        self.files[file]
            .edits
            .push((Vec::new(), Edit { positions: position..position + 1, records: &[] }));
    }

    /// Takes out the records that a later one of their key had replaced, which must not show again.
    fn take_out_superseded(&mut self, places: &mut VecDeque<Place>) {
        self.counts.superseded += places.len() as u64;
        places.drain(..).for_each(|place| self.take_out(place));
    }

    /// Returns the place of each record that is removed.
    fn remove_all(
        &mut self,
        correction: &Correction,
        standing: &mut Standing,
    ) -> Result<Vec<Place>> {
        let Entity { rules, shape, .. } = self.entity;
        let mut removed = Vec::new();
        for (index, listed) in (0..).zip(correction.remove.records.chunks(rules.record_len)) {
            let places = standing.entry(self.identity(listed)).or_default();
            let first_shown =
                if rules.kind.has_versions() { places.len().saturating_sub(1) } else { 0 };
            let found = (first_shown..places.len())
                .find(|&at| correction.names(self.entity, listed, self.record(places[at])));
            let Some(place) = found.and_then(|at| places.remove(at)) else {
                let mut error = refused_record(
                    &correction.remove,
                    index,
                    "the record to remove is not stored",
                    self.entity,
                    listed,
                );
                if let Some(&place) = places.back().filter(|_| places.len() == first_shown + 1) {
                    let fields = shape.schema.changed_fields(self.record(place), listed);
                    error.details.push(("the stored one differs in", fields.join(", ")));
                }
                return Err(error.into());
            };
            self.take_out(place);
            self.counts.removed += 1;
            removed.push(place);
            if rules.kind.has_versions() {
                self.take_out_superseded(places);
            }
        }
        Ok(removed)
    }

    /// Takes out the confirmations of values that are removed for good, which a late version would bring back.
    fn drop_confirmations(&mut self, correction: &Correction, removed: &[Place]) {
        let rules = &self.entity.rules;
        let by_key = |records: &mut dyn Iterator<Item = &[u8]>| {
            let mut groups = HashMap::<_, Vec<_>>::new();
            records.for_each(|record| {
                groups.entry(rules.key.fields_of(record)).or_default().push(record.to_vec())
            });
            groups
        };
        let confirmations = self.places(true);
        if confirmations.is_empty() {
            return;
        }
        let gone = by_key(&mut removed.iter().map(|&place| self.record(place)));
        let added = by_key(&mut correction.add.records.chunks(rules.record_len));
        for place in confirmations {
            let confirmation = self.record(place);
            let key = rules.key.fields_of(confirmation);
            let [is_gone, is_added] = [&gone, &added].map(|all| {
                all.get(&key)
                    .is_some_and(|own| own.iter().any(|record| rules.equal(record, confirmation)))
            });
            if is_gone && !is_added {
                self.take_out(place);
            }
        }
    }

    /// A record takes the place of a removed one with its key. Otherwise it goes into the tier of the removed one
    /// with its number, if there are as many of both, or else into `weekly`.
    fn add_all(
        &mut self,
        add: &'a Listed,
        removed: &[Place],
        standing: &mut Standing,
    ) -> Result<()> {
        let rules = &self.entity.rules;
        let mut vacated = HashMap::<_, VecDeque<_>>::new();
        for &place in removed {
            vacated.entry(rules.key.fields_of(self.record(place))).or_default().push_back(place);
        }
        let records = add.records.chunks(rules.record_len);
        let counterparts = if records.len() == removed.len() { removed } else { &[] };
        let mut added = HashSet::new();
        for (index, record) in records.enumerate() {
            let identity = self.identity(record);
            if rules.kind.has_versions() {
                let places = standing.entry(identity.clone()).or_default();
                let is_live = |&place: &Place| {
                    rules.kind == Kind::Snapshot || !rules.is_deletion(self.record(place))
                };
                if !added.insert(identity.clone()) {
                    return Err(refused_record(
                        add,
                        index as u64,
                        "an earlier record to add has the same key",
                        self.entity,
                        record,
                    )
                    .into());
                } else if places.back().is_some_and(is_live) {
                    return Err(refused_record(
                        add,
                        index as u64,
                        "a record with this key is stored, and is not among those to remove",
                        self.entity,
                        record,
                    )
                    .into());
                }
                self.take_out_superseded(places);
            }
            let replaced =
                vacated.get_mut(&rules.key.fields_of(record)).and_then(VecDeque::pop_front);
            let tier = replaced
                .or(counterparts.get(index).copied())
                .map_or(Tier::Weekly, |place| self.files[place.file].tier);
            let file = self.file_for(tier, record)?;
            let position =
                match replaced.filter(|place| place.file == file && !rules.kind.has_versions()) {
                    Some(place) => place.position,
                    None => self.position_after(file, record, &identity),
                };
            self.files[file]
                .edits
                .push((identity, Edit { positions: position..position, records: record }));
            self.counts.added += 1;
        }
        Ok(())
    }

    /// The file of `tier` that `record` belongs in. A sharded roll leaves several, each for a range of keys.
    fn file_for(&mut self, tier: Tier, record: &[u8]) -> Result<usize> {
        let rules = &self.entity.rules;
        let label = label_of(rules, record);
        let mut found = None;
        for (at, file) in self
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| file.tier == tier && file.label == label)
        {
            let first = file
                .old
                .as_ref()
                .filter(|_| found.is_some())
                .map(|(_, partition)| partition.start())
                .transpose()?;
            if first.is_none_or(|first| rules.key.common_key(first) <= rules.key.common_key(record))
            {
                found = Some(at);
            }
        }
        Ok(found.unwrap_or_else(|| {
            self.files.push(File {
                tier,
                label,
                old: None,
                positions: HashMap::new(),
                edits: Vec::new(),
            });
            self.files.len() - 1
        }))
    }

    /// The position in `file` after all records whose keys are not higher than that of `record`.
    fn position_after(&self, file: usize, record: &[u8], identity: &Identity) -> usize {
        let common = self.files[file].positions.get(&self.entity.rules.key.common_key(record));
        bisect(common.cloned().unwrap_or_default(), |position| {
            self.identity(self.record(Place { file, position })) <= *identity
        })
    }

    pub fn write(
        mut self,
        stored: &mut StoredEntity,
        files: &NewFiles,
        threads: usize,
    ) -> Result<()> {
        let Entity { name, rules, .. } = self.entity;
        self.files.retain(|file| !file.edits.is_empty());
        self.store.check_room(
            self.files
                .iter()
                .flat_map(|file| &file.old)
                .map(|(_, partition)| partition.bytes())
                .sum(),
        )?;
        let mut splicer = Splicer::new(files, threads);
        let mut rewritten = HashMap::new();
        for File { tier, label, old, mut edits, .. } in self.files {
            edits.sort_by(|(a_key, a), (b_key, b)| {
                (a.positions.start, a.positions.end, a_key).cmp(&(
                    b.positions.start,
                    b.positions.end,
                    b_key,
                ))
            });
            let edits: Vec<_> = edits.into_iter().map(|(_, edit)| edit).collect();
            let target = Target { entity: name, tier, label: &label, rules };
            let new =
                splicer.splice(target, old.as_ref().map(|(_, partition)| partition), &edits)?;
            if let Some((entry, _)) = old {
                rewritten.insert(entry.path, new);
            } else {
                let entries = stored.tiers.entry(tier).or_default();
                entries.extend(new);
                entries.sort_by(|a, b| a.split.cmp(&b.split));
            }
        }
        stored.replace_files(&rewritten);
        Ok(())
    }
}

impl File<'_> {
    fn confirms(&self) -> bool {
        self.old.as_ref().is_some_and(|(_, partition)| partition.confirms())
    }
}

fn refused_record(
    file: &Listed,
    index: u64,
    problem: &str,
    entity: &Entity,
    record: &[u8],
) -> DataError {
    let help = format!(
        "nothing is amended; `keyroll export {} --where ...` gives the stored records as --remove takes them",
        entity.name
    );
    file.origin
        .error(index, 0, problem)
        .detail("key", entity.rules.key.show(record, true))
        .help(help)
}

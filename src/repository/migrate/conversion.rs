//! One entity's records, on their way from the stored definition to today's.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::convert::Survival;
use crate::copybook::{Class, Item, Layout};
use crate::definition::Entity;
use crate::error::{Error, Result};
use crate::merge::{Key, KeyField, Rules};
use crate::repository::conform::{class_of, describe, setting_differences};
use crate::view::{Mover, Shape};

/// The two ways in which a key may not survive: each is a problem, and the way out.
const LOSES_KEY: (&str, &str) = (
    "would have no valid key or effective date",
    "values move as they are, so a date must keep its format",
);
const REORDERS: (&str, &str) = (
    "would change its place among the keys",
    "stored files are never sorted; export it with the old definition, define an entity of another \
     name, and feed that with --sort-feeds",
);

/// Takes stored records, many at a time.
pub type Push<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send);

pub struct Conversion<'a> {
    /// The entity as it is stored, with its fields renamed.
    pub old: Entity,
    pub new: &'a Entity,
    /// The renames that apply to this entity.
    pub renames: Vec<(String, String)>,
    /// The fields whose bytes stay, and are read with the other decimal point from now on.
    repointed: Vec<String>,
    /// The mover of the fields, or `None` if the layout is the same.
    mover: Option<Mover>,
}

impl<'a> Conversion<'a> {
    pub fn new(mut old: Entity, new: &'a Entity, renames: &[(String, String)]) -> Result<Self> {
        if old.rules.kind != new.rules.kind {
            let reason = format!(
                "`{}` cannot change its kind from {} to {}",
                new.name, old.rules.kind, new.rules.kind
            );
            return Err(Error::refused(
                reason,
                "export it with the old definition, define an entity of another name, and feed that".to_owned(),
            ));
        }
        let mut layout = old.shape.schema.layout.clone();
        let mut renames = renames.to_vec();
        let has = |layout: &Layout, name| !layout.matching(&[name]).is_empty();
        renames.retain(|(from, to)| {
            has(&layout, from.clone()) && has(&new.shape.schema.layout, to.clone())
        });
        for item in &mut layout.items {
            let rename = renames.iter().find(|(from, _)| from.eq_ignore_ascii_case(item.label()));
            item.name = rename.map(|(_, to)| to.clone()).or(item.name.take());
        }
        let repointed = adopt_decimal_points(&mut layout, &new.shape.schema.layout);
        let renamed = Shape::new(old.shape.schema.for_layout(layout)?, old.shape.len());
        // Rules that are added for the sake of this migration must apply to the stored records.
        let ruled = renamed.with_when(&new.when).ok().filter(|_| !new.when.is_empty());
        old.shape = ruled.unwrap_or(renamed);
        let mover = (!old.shape.is_same(&new.shape))
            .then(|| Mover::new("the store", &old.shape, &new.facts(), &new.span));
        Ok(Self { mover: mover.transpose()?, old, new, renames, repointed })
    }

    /// Whether any stored file would come out different.
    pub fn rewrites(&self) -> bool {
        let facts = |Rules { key, split, deleted, .. }: &Rules| {
            let bytes = |field: &KeyField| field.bytes.clone();
            let mark = deleted.as_ref().map(|mark| (mark.bytes.clone(), mark.value.clone()));
            (key.fields.iter().map(bytes).collect::<Vec<_>>(), split.as_ref().map(bytes), mark)
        };
        self.mover.is_some() || facts(&self.old.rules) != facts(&self.new.rules)
    }

    pub fn differences(&self) -> Vec<String> {
        let fields = |entity: &Entity| -> BTreeMap<_, _> {
            let layout = &entity.shape.schema.layout;
            let named = layout.stored().filter(|(_, item)| {
                item.name.is_some() && (item.children.is_empty() || item.occurs.is_some())
            });
            let path = |id| {
                layout
                    .lineage(id)
                    .filter(move |&group| {
                        group == id || layout.matching(&[layout[id].label()]).len() > 1
                    })
                    .map(|id| layout[id].label())
            };
            named
                .map(|(id, item)| {
                    (path(id).collect::<Vec<_>>().join(" OF ").to_uppercase(), form(layout, item))
                })
                .collect()
        };
        let old = fields(&self.old);
        let new = fields(self.new);
        let mut lines = setting_differences(&describe(&self.old), &describe(self.new));
        let [was, is] = [&self.old, self.new].map(|entity| entity.shape.schema.dialect.floats);
        lines.extend(
            (was != is).then(|| format!("`floats` was {was:?} and is now {is:?}").to_lowercase()),
        );
        lines.extend(self.renames.iter().map(|(from, to)| format!("{from} is renamed {to}")));
        lines.extend(
            self.repointed
                .iter()
                .map(|name| format!("{name} keeps its bytes, and has another decimal point")),
        );
        lines.extend(old.iter().filter_map(|(name, was)| match new.get(name) {
            None => Some(format!("{name} is dropped")),
            Some(is) => (is != was).then(|| format!("{name} was {was}, and is now {is}")),
        }));
        lines.extend(
            new.keys()
                .filter(|name| !old.contains_key(*name))
                .map(|name| format!("{name} is added")),
        );
        lines
    }

    fn survival(&self) -> Survival<'_> {
        Survival::new(&self.old.shape.schema, &self.new.shape.schema)
    }

    /// Hands `visit` the records that `read` pushes, many at a time, and what they become.
    pub fn convert(
        &self,
        read: impl FnOnce(Push) -> Result<()>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let mut survival = self.survival();
        let mut cut = Vec::new();
        let mut all = Vec::new();
        let old = &self.old.rules;
        let new = &self.new.rules;
        read(&mut |records| {
            all.clear();
            match &self.mover {
                None => all.extend_from_slice(records),
                Some(mover) => {
                    all.resize(records.len() / old.record_len * new.record_len, 0);
                    records.clone_into(&mut cut);
                    cut.chunks_mut(old.record_len).for_each(|record| survival.cut_text(record));
                    if let Some((at, error)) = mover.apply(&cut, &mut all).into_iter().next() {
                        return Err(self.cannot_move(&records[at * old.record_len..], error));
                    }
                    for (record, moved) in
                        records.chunks(old.record_len).zip(all.chunks_mut(new.record_len))
                    {
                        survival.keep_filler(record, moved);
                    }
                }
            }
            for (record, moved) in
                records.chunks(old.record_len).zip(all.chunks_mut(new.record_len))
            {
                if let Some(mark) = new
                    .deleted
                    .as_ref()
                    .filter(|mark| old.is_deletion(record) && !mark.is_in(moved))
                {
                    mark.put_in(moved);
                }
            }
            visit(records, &all)
        })
    }

    fn cannot_move(&self, record: &[u8], error: Error) -> Error {
        let Error::Data(error) = error else { return error };
        let field = error.field.map(|field| format!("{field}: ")).unwrap_or_default();
        self.refuse(
            record,
            &format!("cannot move: {field}{}", error.problem),
            "give that field a form that holds every stored value, or first correct the record with `keyroll amend`",
        )
    }

    fn refuse(&self, record: &[u8], problem: &str, way_out: &str) -> Error {
        let key = self.old.rules.key.show(record, true);
        Error::refused(
            format!("the record of `{}` with {key} {problem}", self.new.name),
            way_out.to_owned(),
        )
    }

    /// Refuses any change of order, and returns what would be lost.
    pub fn trial(&self, read: impl FnOnce(Push) -> Result<()>) -> Result<BTreeMap<String, u64>> {
        let old = &self.old.rules;
        let new = &self.new.rules;
        let mut losses = BTreeMap::new();
        let mut survival = self.survival();
        let mut old_order = Order::new(&old.key);
        let mut new_order = Order::new(&new.key);
        self.convert(read, |records, moved| {
            for (record, moved) in records.chunks(old.record_len).zip(moved.chunks(new.record_len))
            {
                let was = old_order.next(record);
                let is = new_order.next(moved);
                let is_kept = was == is
                    || !old.kind.has_versions() && is.is_some_and(|order| order.by_fields.is_lt());
                if !is_kept {
                    let (problem, way_out) = if is.is_none() { LOSES_KEY } else { REORDERS };
                    return Err(self.refuse(record, problem, way_out));
                }
                let mut lose = |what: String| *losses.entry(what).or_default() += 1;
                if self.mover.is_some() {
                    let mark = new.deleted.as_ref().filter(|_| old.is_deletion(record));
                    survival.compare(
                        record,
                        moved,
                        mark.map_or(0..0, |mark| mark.bytes.clone()),
                        |field| lose(format!("data in {field}")),
                    );
                }
                match (old.is_deletion(record), new.is_deletion(moved)) {
                    (true, false) => lose("the deletion mark".into()),
                    (false, true) => lose("their standing: they have the new deletion mark".into()),
                    _ => {}
                }
            }
            Ok(())
        })?;
        Ok(losses)
    }
}

/// Reads each edited field of `old` as `new` does, if only `decimal_point_is_comma` makes them differ. The program that
/// wrote the bytes has not changed, so the old reading was the wrong one. Returns the fields' names.
fn adopt_decimal_points(old: &mut Layout, new: &Layout) -> Vec<String> {
    let mut names = Vec::new();
    for item in &mut old.items {
        let Class::Edited(was) = &item.class else { continue };
        let is_repointed = |own: &&Item| {
            let is_same =
                own.label().eq_ignore_ascii_case(item.label()) && own.picture == item.picture;
            is_same && matches!(&own.class, Class::Edited(is) if is.symbols != was.symbols)
        };
        if let Some(namesake) = new.items.iter().find(is_repointed) {
            item.class = namesake.class.clone();
            names.push(item.label().to_owned());
        }
    }
    names
}

fn form(layout: &Layout, item: &Item) -> String {
    let times = item.occurs.iter().map(|occurs| format!(", {} times", occurs.max));
    let counter = item.occurs.iter().filter_map(|occurs| {
        Some(format!(" depending on {}", layout[occurs.depending_on?].label()))
    });
    format!(
        "{} of length {}{}",
        class_of(item),
        item.entry_len,
        times.chain(counter).collect::<String>()
    )
}

/// How one key compares with the next.
#[derive(Clone, Copy, PartialEq, Eq)]
struct KeyOrdering {
    by_fields: Ordering,
    with_date: Ordering,
}

/// Compares each record's key with the one before it.
struct Order<'a> {
    key: &'a Key,
    previous: Vec<u64>,
    words: Vec<u64>,
}

impl<'a> Order<'a> {
    fn new(key: &'a Key) -> Self {
        Self { key, previous: Vec::new(), words: Vec::new() }
    }

    /// Compares the previous key with that of `record`. Returns `None` if the latter is invalid.
    fn next(&mut self, record: &[u8]) -> Option<KeyOrdering> {
        std::mem::swap(&mut self.previous, &mut self.words);
        if self.words.is_empty() {
            self.words = self.key.blank_words();
        }
        let is_valid = self.key.extract(record, &mut self.words);
        let len = self.key.words_of(self.key.fields.len());
        is_valid.then(|| KeyOrdering {
            by_fields: self.previous.get(..len).cmp(&self.words.get(..len)),
            with_date: self.previous.cmp(&self.words),
        })
    }
}

//! Holds the definition against what the store was written under.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use super::definition::{Definition, Entity, FILE_NAME};
use crate::codec::Floats;
use crate::convert::Schema;
use crate::copybook::{Class, Item};
use crate::error::{Error, Hex, Result, counted};
use crate::store::{Manifest, StoredDefinition, StoredEntity};

/// `manifest` with exactly the definition's entities, as they are now defined.
///
/// An entity with no records may come, go and change freely. One with records must still be read,
/// ordered and deleted as it was when they were written.
pub fn conform(definition: &Definition, manifest: &Manifest) -> Result<Manifest> {
    let mut stored = manifest.entities.clone();
    let mut entities = BTreeMap::new();
    for entity in &definition.entities {
        let (definition, copybook) = (describe(entity), copybook_lines(entity));
        let conformed = match stored.remove(&entity.name) {
            Some(old) => {
                if old.records() > 0 {
                    compare(&old.definition, &definition)
                        .map_err(|difference| changed(&entity.name, &difference))?;
                }
                StoredEntity { definition, copybook, ..old }
            }
            None => StoredEntity {
                tiers: BTreeMap::new(),
                loaded: BTreeMap::new(),
                applied: BTreeMap::new(),
                definition,
                copybook,
            },
        };
        entities.insert(entity.name.clone(), conformed);
    }
    if let Some((name, entity)) = stored.iter().find(|(_, entity)| entity.records() > 0) {
        let reason = format!(
            "the store holds {} of `{name}`, which {FILE_NAME} no longer defines",
            counted(entity.records(), "record")
        );
        return Err(Error::refused(reason, format!("put [entity.{name}] back")));
    }
    Ok(Manifest { entities, ..manifest.clone() })
}

fn changed(name: &str, difference: &str) -> Error {
    let reason =
        format!("the definition of `{name}` no longer matches its stored records: {difference}");
    let way_out = "change it back (the newest manifest in data/generations has the stored copybook), \
                   or export each tier under the old definition and load it into a new repository";
    Error::refused(reason, way_out.to_owned())
}

/// The first difference that changes what stored bytes mean. `ignore` does not.
fn compare(old: &StoredDefinition, new: &StoredDefinition) -> Result<(), String> {
    fn same(what: &str, old: impl Display, new: impl Display) -> Result<(), String> {
        let (old, new) = (old.to_string(), new.to_string());
        if old.eq_ignore_ascii_case(&new) {
            Ok(())
        } else {
            Err(format!("{what} was `{old}` and is now `{new}`"))
        }
    }
    let or_none = |text: Option<&String>| text.map_or("none".to_owned(), String::clone);
    same("the kind", old.kind, new.kind)?;
    same("the code page", &old.codepage, &new.codepage)?;
    same("the record length", old.record_length, new.record_length)?;
    same("the key", old.key.join(", "), new.key.join(", "))?;
    same("the effective date", or_none(old.effective.as_ref()), or_none(new.effective.as_ref()))?;
    same("the deletion mark", or_none(old.deleted.as_ref()), or_none(new.deleted.as_ref()))?;
    (0..old.fields.len().max(new.fields.len())).try_for_each(|at| {
        same("a field", or_none(old.fields.get(at)), or_none(new.fields.get(at)))
    })
}

/// These words are stored and compared, so they must stay the same from release to release.
fn describe(entity: &Entity) -> StoredDefinition {
    let (rules, layout) = (&entity.rules, &entity.shape.schema.layout);
    let at = |name: &str, bytes: &Range<usize>| format!("{name} at {}", bytes.start);
    StoredDefinition {
        kind: rules.kind,
        codepage: rules.key.codepage.to_string(),
        record_length: rules.record_len,
        key: rules.key.fields.iter().map(|field| at(&field.name, &field.bytes)).collect(),
        effective: rules
            .effective
            .as_ref()
            .map(|date| format!("{} as {}", at(&date.name, &date.bytes), date.format.pattern())),
        deleted: rules
            .deleted
            .as_ref()
            .map(|mark| format!("{} is X'{}'", at(&mark.name, &mark.bytes), Hex(&mark.value))),
        ignore: entity.ignore.clone(),
        fields: layout
            .stored()
            .map(|(_, item)| describe_item(&entity.shape.schema, item))
            .collect(),
    }
}

fn describe_item(schema: &Schema, item: &Item) -> String {
    let layout = &schema.layout;
    let mut text =
        format!("{} at {}, length {}, {}", item.label(), item.offset, item.entry_len, item.class);
    if let Some(occurs) = &item.occurs {
        text += &format!(", {} times", occurs.max);
        text.extend(
            occurs.depending_on.map(|counter| format!(" depending on {}", layout[counter].label())),
        );
    }
    if item.is_variable_table() && layout.fixed_tables {
        text += ", at its largest size";
    }
    if item.class == Class::Float && schema.dialect.floats == Floats::Ieee {
        text += ", IEEE";
    }
    text
}

/// The copybook, then each that it copies, under a comment with its name.
fn copybook_lines(entity: &Entity) -> Vec<String> {
    let lines = entity.sources.iter().enumerate().flat_map(|(at, (path, file))| {
        let name = path.file_name().unwrap_or_default().display();
        (at > 0)
            .then(|| format!("      * Copied: {name}"))
            .into_iter()
            .chain(file.text.lines().map(String::from))
    });
    lines.collect()
}

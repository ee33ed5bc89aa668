//! Holds the definition against what the store was written under.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use crate::codec::Floats;
use crate::convert::Schema;
use crate::copybook::{Class, Item};
use crate::definition::{Definition, Entity, FILE_NAME};
use crate::error::{Error, Hex, Result, counted};
use crate::store::{Manifest, StoredDefinition, StoredEntity};
use crate::view::Shape;

/// `manifest` with exactly the definition's entities, as they are now defined.
///
/// An entity with no records may come, go and change freely. One with records must still be read,
/// ordered and deleted as it was when they were written.
pub fn conform(definition: &Definition, manifest: &Manifest) -> Result<Manifest> {
    let mut stored = manifest.entities.clone();
    let mut entities = BTreeMap::new();
    for entity in &definition.entities {
        let definition = describe(entity);
        let copybook = copybook_lines(entity);
        let conformed = match stored.remove(&entity.name) {
            Some(old) => {
                let all = differences(&old.definition, &definition);
                if let Some(first) = all.first().filter(|_| old.records() > 0) {
                    let gains_mark =
                        old.definition.deleted.is_none() && definition.deleted.is_some();
                    let mark =
                        if gains_mark && old.definition.record_length != definition.record_length {
                            ", since it gains a deletion mark"
                        } else {
                            ""
                        };
                    return Err(changed(&entity.name, &format!("{first}{mark}")));
                }
                // With no record left, confirmations in another layout have nothing to confirm.
                let confirmations =
                    if all.is_empty() { old.confirmations } else { BTreeMap::new() };
                StoredEntity { definition, copybook, confirmations, ..old }
            }
            None => StoredEntity {
                tiers: BTreeMap::new(),
                confirmations: BTreeMap::new(),
                loaded: BTreeMap::new(),
                applied: BTreeMap::new(),
                sources: BTreeMap::new(),
                amended: BTreeMap::new(),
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
        return Err(Error::refused(
            reason,
            format!(
                "put [entity.{name}] back, or drop its records with `keyroll migrate --allow-loss`"
            ),
        ));
    }
    Ok(Manifest { entities, ..manifest.clone() })
}

fn changed(name: &str, difference: &str) -> Error {
    let reason =
        format!("the definition of `{name}` no longer matches its stored records: {difference}");
    let way_out = "change it back, or see what `keyroll migrate --dry-run` would do";
    Error::refused(reason, way_out.to_owned())
}

fn difference(what: &str, old: Option<impl Display>, new: Option<impl Display>) -> Option<String> {
    let old = old.map_or("none".into(), |old| old.to_string());
    let new = new.map_or("none".into(), |new| new.to_string());
    (!old.eq_ignore_ascii_case(&new)).then(|| format!("{what} was `{old}` and is now `{new}`"))
}

/// The differences that change what stored bytes mean, or where they lie. `ignore` does neither.
pub fn differences(old: &StoredDefinition, new: &StoredDefinition) -> Vec<String> {
    let fields = (0..old.fields.len().max(new.fields.len()))
        .filter_map(|at| difference("a field", old.fields.get(at), new.fields.get(at)));
    setting_differences(old, new).into_iter().chain(fields).collect()
}

pub fn setting_differences(old: &StoredDefinition, new: &StoredDefinition) -> Vec<String> {
    let all = [
        difference("the kind", Some(old.kind), Some(new.kind)),
        difference("the code page", Some(&old.codepage), Some(&new.codepage)),
        difference("the record length", Some(old.record_length), Some(new.record_length)),
        difference("the key", Some(old.key.join(", ")), Some(new.key.join(", "))),
        difference("the effective date", old.effective.as_ref(), new.effective.as_ref()),
        difference("the deletion mark", old.deleted.as_ref(), new.deleted.as_ref()),
        difference("`split_by`", old.split_by.as_ref(), new.split_by.as_ref()),
    ];
    all.into_iter().flatten().collect()
}

/// An entity's definition in words. They are stored and compared, so they must stay the same from release to release.
pub fn describe(entity: &Entity) -> StoredDefinition {
    let rules = &entity.rules;

    let at = |name: &str, bytes: &Range<usize>| format!("{name} at {}", bytes.start);
    StoredDefinition {
        kind: rules.kind,
        codepage: rules.key.codepage.to_string(),
        record_length: rules.record_len,
        key: (rules.key.fields.iter())
            .map(|field| {
                at(&field.name, &field.bytes)
                    + if field.is_descending { ", descending" } else { "" }
            })
            .collect(),
        effective: rules.effective.as_ref().map(|date| {
            let century = date.format.century_starts().map(|year| format!(" from {year}"));
            format!(
                "{} as {}{}",
                at(&date.name, &date.bytes),
                date.format.pattern(),
                century.unwrap_or_default()
            )
        }),
        deleted: rules
            .deleted
            .as_ref()
            .map(|mark| format!("{} is X'{}'", at(&mark.name, &mark.bytes), Hex(&mark.value))),
        split_by: rules.split.as_ref().map(|field| at(&field.name, &field.bytes)),
        table: entity.table.clone(),
        layout: entity.shape.bare().schema.layout.listing().lines().map(String::from).collect(),
        fields: describe_fields(&entity.shape.schema),
    }
}

fn describe_fields(schema: &Schema) -> Vec<String> {
    schema.layout.stored().map(|(_, item)| describe_item(schema, item)).collect()
}

/// A short text that differs if records of one shape would be misread as the other.
pub fn fingerprint(shape: &Shape) -> String {
    let words = format!(
        "{} {} {}",
        shape.codepage(),
        shape.len(),
        describe_fields(&shape.schema).join(";")
    );
    format!("{:016x}", crc_fast::crc64_nvme(words.to_uppercase().as_bytes()))
}

/// The item's class, with its picture where that says more than the class does.
pub fn class_of(item: &Item) -> String {
    let is_plain = |symbol: char| "AXSVP0123456789()".contains(symbol.to_ascii_uppercase());
    let edited = item.picture.as_ref().filter(|picture| !picture.chars().all(is_plain));
    edited.map_or(item.class.to_string(), |picture| format!("{} as {picture}", item.class))
}

fn describe_item(schema: &Schema, item: &Item) -> String {
    let layout = &schema.layout;
    let mut text = format!(
        "{} at {}, length {}, {}",
        item.label(),
        item.offset,
        item.entry_len,
        class_of(item)
    );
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

//! What a definition holds: its entities, its views, and the types of their records.

use std::fmt;

use super::Repository;
use crate::error::{Error, Result};
use crate::files::RecordType;
use crate::merge::Kind;
use crate::source::suggest;
use crate::view::{Catalog, Dataset, Medium, Shape};

/// The entities and views of a definition.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outline {
    /// The entities, in the order of their names.
    pub entities: Vec<EntityOutline>,
    /// The views, in the order in which they run.
    pub views: Vec<ViewOutline>,
}

/// An entity, as it is defined.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EntityOutline {
    /// Its name.
    pub name: String,
    /// Which records of a key it keeps.
    pub kind: Kind,
    /// The bytes of each record.
    pub record_length: usize,
    /// The fields of its key, in order. One that descends is followed by ` desc`.
    pub key: Vec<String>,
    /// Its family, if it names one.
    pub family: Option<String>,
}

/// A view, and what it uses.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ViewOutline {
    /// Its name.
    pub name: String,
    /// Its input.
    pub reads: DatasetOutline,
    /// What it looks into.
    pub searches: Vec<DatasetOutline>,
    /// What it writes.
    pub writes: Vec<DatasetOutline>,
}

/// Something that a view reads, looks into or writes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DatasetOutline {
    /// What it is.
    pub kind: DatasetKind,
    /// Its name, as in a [`Report`](crate::update::Report).
    pub name: String,
}

/// What holds a view's records. It is displayed in lower case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DatasetKind {
    /// An `[entity]` of the definition.
    Entity,
    /// A `[file]` of the definition.
    File,
    /// A lookup exit.
    Exit,
    /// A file that views write.
    Output,
    /// A pipe between views.
    Pipe,
    /// A token between views.
    Token,
}

impl fmt::Display for DatasetKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

impl DatasetOutline {
    fn of(catalog: &Catalog, dataset: Dataset) -> Self {
        let kind = match catalog.medium(dataset) {
            Some(Medium::Entity) => DatasetKind::Entity,
            Some(Medium::Output) => DatasetKind::Output,
            Some(Medium::Pipe) => DatasetKind::Pipe,
            Some(Medium::Token) => DatasetKind::Token,
            None if catalog.exit_of(dataset).is_some() => DatasetKind::Exit,
            None => DatasetKind::File,
        };
        Self { kind, name: catalog.name(dataset).to_owned() }
    }
}

impl Repository {
    /// The definition's entities and views.
    pub fn outline(&self) -> Outline {
        let entities = self.definition.entities.iter().map(|entity| EntityOutline {
            name: entity.name.clone(),
            kind: entity.rules.kind,
            family: Some(self.definition.views.catalog.families[entity.family].clone())
                .filter(|name| !name.is_empty()),
            record_length: entity.rules.record_len,
            key: entity
                .rules
                .key
                .fields
                .iter()
                .map(|field| field.name.clone() + if field.is_descending { " desc" } else { "" })
                .collect(),
        });
        let program = &self.definition.views;
        let outline = |&dataset: &Dataset| DatasetOutline::of(&program.catalog, dataset);
        let views = program.views.iter().map(|view| ViewOutline {
            name: view.name.clone(),
            reads: outline(&view.uses.reads),
            searches: view.uses.searches.iter().map(outline).collect(),
            writes: view.uses.writes.iter().map(outline).collect(),
        });
        Outline { entities: entities.collect(), views: views.collect() }
    }

    /// The type of an entity's records.
    pub fn record_type(&self, entity: &str) -> Result<RecordType> {
        Ok(record_type(&self.definition.entity(entity)?.shape))
    }

    /// The type of the records that a roll takes under `name`, for an entity or a `[file]`. It is
    /// not the entity's if the feed has a copybook or a code page of its own.
    pub fn feed_record_type(&self, name: &str) -> Result<RecordType> {
        Ok(record_type(&self.definition.intake(self.definition.fed(name)?).shape))
    }

    /// The type of the records that views write to the output `name`.
    pub fn output_record_type(&self, name: &str) -> Result<RecordType> {
        if let Some(entity) = name.strip_suffix(".expired") {
            return self.record_type(entity);
        }
        let catalog = &self.definition.views.catalog;
        let outputs = catalog.datasets().filter(|&set| catalog.medium(set) == Some(Medium::Output));
        let written: Vec<_> =
            outputs.filter_map(|set| Some((catalog.name(set), catalog.shape(set)?))).collect();
        let found = written.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, shape)| record_type(shape)).ok_or_else(|| {
            let help = suggest(name, written.iter().map(|(own, _)| own));
            Error::refused(format!("no view writes an output `{name}`"), help)
        })
    }
}

fn record_type(shape: &Shape) -> RecordType {
    RecordType::new(shape.schema.clone(), shape.len())
}

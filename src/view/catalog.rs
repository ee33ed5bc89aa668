//! What views can name: the definition's entities, files and outputs, and what views write.

use std::sync::Arc;

use typed_index_collections::TiVec;

use super::Shape;
use super::syntax::{Medium, Name};
use crate::codec::{CodePage, DateField, FiscalCalendar};
use crate::exit::{self, Declaration};
use crate::ids::{DestinationId, EntityId, ExitId, FamilyId, FileId};
use crate::merge::{Key, Kind, Rules};
use crate::source::{Diagnostic, suggest};

const MAX_NAME_BYTES: usize = 64;

/// Something that holds records, by its id in the [`Catalog`].
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Dataset {
    Entity(EntityId),
    File(FileId),
    Destination(DestinationId),
}

#[derive(Debug, Default)]
pub struct Catalog {
    /// The repository's code page, in which all text is compared and joined.
    pub codepage: CodePage,
    /// The first year that a date without its century may be in.
    pub century_starts: i16,
    pub fiscal: FiscalCalendar,
    /// The name of each family. That of the entities which name none is empty.
    pub families: TiVec<FamilyId, String>,
    pub entities: TiVec<EntityId, EntityFacts>,
    pub files: TiVec<FileId, FileFacts>,
    /// The declared outputs, then what else the views write.
    pub destinations: TiVec<DestinationId, Destination>,
    pub exits: TiVec<ExitId, Declaration>,
}

#[derive(Debug, Clone)]
pub struct EntityFacts {
    pub name: String,
    pub shape: Arc<Shape>,
    pub rules: Rules,
    pub family: FamilyId,
    /// Its key as another family searches it: with no date, and no part that is shared.
    pub whole_key: Key,
    /// Whether a key that its feed lacks is deleted.
    pub has_full_feed: bool,
}

#[derive(Debug)]
pub struct FileFacts {
    pub name: String,
    pub shape: Arc<Shape>,
    pub keying: Keying,
    /// The lookup exit that answers for it, if it is no real file.
    pub exit: Option<ExitId>,
}

/// How the rows of a file or an output are found.
#[derive(Debug, Clone)]
pub struct Keying {
    /// The key, which may have no fields.
    pub key: Key,
    pub effective: Option<DateField>,
    /// The last day on which a row is in force.
    pub until: Option<DateField>,
}

/// An output, a pipe or a token.
#[derive(Debug)]
pub struct Destination {
    pub name: Name,
    pub medium: Medium,
    /// The shape of its own copybook, or else that of the first record written to it.
    pub shape: Option<Arc<Shape>>,
    /// Whether it has a copybook of its own, into which other layouts move by name.
    pub has_copybook: bool,
    pub codepage: Option<CodePage>,
    /// The fields by which it is looked up: those declared, or a summary's GROUP columns.
    pub key: Vec<Name>,
    /// The fields by which an output is sorted, each with whether it descends.
    pub order: Vec<(Name, bool)>,
}

impl Destination {
    pub fn new(name: Name, medium: Medium) -> Self {
        Self {
            name,
            medium,
            shape: None,
            has_copybook: false,
            codepage: None,
            key: Vec::new(),
            order: Vec::new(),
        }
    }
}

impl Catalog {
    /// All datasets. Entities come first, so they win where an output has the same name.
    pub fn datasets(&self) -> impl Iterator<Item = Dataset> + use<> {
        let entities = self.entities.keys().map(Dataset::Entity);
        let files = self.files.keys().map(Dataset::File);
        entities.chain(files).chain(self.destinations.keys().map(Dataset::Destination))
    }

    /// The position of `dataset` among all.
    pub fn number(&self, dataset: Dataset) -> usize {
        match dataset {
            Dataset::Entity(entity) => entity.into(),
            Dataset::File(file) => self.entities.len() + usize::from(file),
            Dataset::Destination(id) => self.entities.len() + self.files.len() + usize::from(id),
        }
    }

    pub fn name(&self, dataset: Dataset) -> &str {
        match dataset {
            Dataset::Entity(entity) => &self.entities[entity].name,
            Dataset::File(file) => &self.files[file].name,
            Dataset::Destination(id) => &self.destinations[id].name.text,
        }
    }

    /// The medium of `dataset`, or `None` for a file, which no view writes.
    pub fn medium(&self, dataset: Dataset) -> Option<Medium> {
        match dataset {
            Dataset::Entity(_) => Some(Medium::Entity),
            Dataset::File(_) => None,
            Dataset::Destination(id) => Some(self.destinations[id].medium),
        }
    }

    pub fn exit(&self, kind: exit::Kind, name: &Name) -> Option<ExitId> {
        self.exits.position(|exit| exit.kind == kind && name.is(&exit.name))
    }

    /// The source exits that add to the buffers of `family`.
    pub fn buffer_sources(&self, family: FamilyId) -> impl Iterator<Item = ExitId> {
        self.exits.keys().filter(move |&exit| {
            let exit = &self.exits[exit];
            let own = exit
                .entities
                .iter()
                .chain(&exit.reads)
                .next()
                .map(|&entity| self.entities[entity].family);
            exit.adds_to_buffers() && own.unwrap_or(FamilyId::from(0)) == family
        })
    }

    /// The family of `dataset`, if it is an entity.
    pub fn family_of(&self, dataset: Dataset) -> Option<FamilyId> {
        if let Dataset::Entity(entity) = dataset {
            Some(self.entities[entity].family)
        } else {
            None
        }
    }

    /// The lookup exit that `dataset` stands for.
    pub fn exit_of(&self, dataset: Dataset) -> Option<ExitId> {
        if let Dataset::File(file) = dataset { self.files[file].exit } else { None }
    }

    pub fn is_stored(&self, dataset: Dataset) -> bool {
        matches!(dataset, Dataset::Entity(entity) if self.entities[entity].rules.kind != Kind::Virtual)
    }

    /// The word for what `dataset` is, such as "pipe" or "file".
    pub fn kind(&self, dataset: Dataset) -> &'static str {
        let other = if self.exit_of(dataset).is_some() { "exit" } else { "file" };
        self.medium(dataset).map_or(other, Medium::name)
    }

    /// The name that messages give to `dataset`, such as "the pipe `shares`".
    pub fn describe(&self, dataset: Dataset) -> String {
        format!("the {} `{}`", self.kind(dataset), self.name(dataset))
    }

    pub fn shape(&self, dataset: Dataset) -> Option<&Arc<Shape>> {
        match dataset {
            Dataset::Entity(entity) => Some(&self.entities[entity].shape),
            Dataset::File(file) => Some(&self.files[file].shape),
            Dataset::Destination(id) => self.destinations[id].shape.as_ref(),
        }
    }

    pub fn find(&self, name: &Name) -> Option<Dataset> {
        self.datasets().find(|&dataset| name.is(self.name(dataset)))
    }

    /// What a WRITE to `medium` means by `name`.
    pub fn find_in(&self, medium: Medium, name: &Name) -> Option<Dataset> {
        self.datasets()
            .find(|&found| self.medium(found) == Some(medium) && name.is(self.name(found)))
    }

    pub fn unknown(&self, name: &Name) -> Diagnostic {
        let names = self.datasets().map(|dataset| self.name(dataset));
        let help = suggest(&name.text, names).unwrap_or_else(|| {
            "keyroll.toml declares entities and files; a WRITE makes an output, pipe or token"
                .into()
        });
        name.span.error(format!("nothing is named `{}`", name.text)).help(help)
    }
}

/// Checks that the name of an entity, a view or an output can be part of a file's name.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_plain
        && name.len() <= MAX_NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        return Ok(());
    }
    let rule = "a letter or digit, then letters, digits, `-` and `_`";
    Err(format!("this name goes into file names, so it must be {rule}, {MAX_NAME_BYTES} at most"))
}

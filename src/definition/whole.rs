//! The whole definition: what its tables must agree on, and its compiled views.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use typed_index_collections::TiVec;

use super::calendar::Calendar;
use super::entity::Draft;
use super::family::Families;
use super::syntax::{self, Document};
use super::{Checker, Entity, Intake, OutputOptions, PlainFile, TypedKey, read_keys, stored};
use crate::error::{Error, Result};
use crate::ids::{DestinationId, EntityId, ExitId, FamilyId, FileId};
use crate::merge::Kind;
use crate::source::{self, SourceFile, suggest};
use crate::view::{self, Catalog, Dataset, Medium, Program, Shape};

pub const FILE_NAME: &str = "keyroll.toml";
pub const TEMPLATE: &str = include_str!("template.toml");
const DEFAULT_STALL_SECONDS: u64 = 3600;
const DEFAULT_KEEP: usize = 7;
const DEFAULT_MAX_BUFFER_RECORDS: usize = 4_000_000;
const DEFAULT_MAX_SUMMARY_BYTES: usize = 64 << 20;
const DEFAULT_MAX_LOOKUP_BYTES: usize = 2 << 30;

#[derive(Debug)]
pub struct Definition {
    pub calendar: Calendar,
    /// How many roll dates can be rolled back.
    pub keep: usize,
    /// Whether the store keeps a copy of each file that those dates read.
    pub keeps_feeds: bool,
    /// The most days from one roll to the next, if there is a limit.
    pub max_gap_days: Option<u32>,
    pub max_buffer_records: usize,
    pub max_summary_bytes: usize,
    pub max_lookup_bytes: usize,
    /// The entities, files and outputs are each in the order of their names, and have the same ids
    /// as in the views' catalog.
    pub entities: TiVec<EntityId, Entity>,
    pub files: TiVec<FileId, PlainFile>,
    pub outputs: TiVec<DestinationId, OutputOptions>,
    /// The intake of each entity's feed.
    feeds: TiVec<EntityId, Intake>,
    /// How long a worker may make no progress.
    pub stall_limit: Option<Duration>,
    pub views: Program,
    pub root: PathBuf,
    /// A checksum of the text of all its files.
    pub fingerprint: String,
    /// What its copybooks may mean otherwise than they were read.
    pub copybook_warnings: Vec<String>,
    /// Every file that it was read from.
    pub sources: Vec<PathBuf>,
    /// The text of `keyroll.toml`.
    pub(super) text: Arc<SourceFile>,
}

impl Definition {
    /// Reads the `keyroll.toml` in `root`. `notify` takes its `notify` command as soon as the text
    /// is known to be TOML, so that the command can be told of mistakes in the rest.
    pub fn read(root: &Path, notify: &mut Vec<String>) -> Result<Self> {
        let path = root.join(FILE_NAME);
        if !path.exists() {
            let way_out = "create a repository with `keyroll init`, or name one with -C".to_owned();
            return Err(Error::refused(
                format!("there is no {FILE_NAME} in {}", root.display()),
                way_out,
            ));
        }
        let file = SourceFile::new(FILE_NAME, source::decode(&source::read_bytes(&path)?));
        let document = Document::parse(&file)?;
        *notify = document.notify();
        Self::check(root, &document, None)
    }

    /// The same definition with the views of one more file.
    pub fn with_views(&self, more: Arc<SourceFile>) -> Result<Self> {
        Self::check(&self.root, &Document::parse(&self.text)?, Some(more))
    }

    /// Reads `text` as if it were the `keyroll.toml` in `root`.
    pub fn parse(root: &Path, text: &str) -> Result<Self> {
        Self::check(root, &Document::parse(&SourceFile::new(FILE_NAME, text))?, None)
    }

    fn check(
        root: &Path,
        document: &Document,
        more_views: Option<Arc<SourceFile>>,
    ) -> Result<Self> {
        let syntax::File { repository, entity, family, file: plain, output, exit, pipe, token } =
            document.tables()?;
        let mut checker = Checker::new(document.file.clone());
        let codepage = checker.parse(repository.codepage.as_ref()).unwrap_or_default();
        let calendar = checker.calendar(root, &repository);

        match &repository.century_starts {
            Some(year) if (1..=9900).contains(year.get_ref()) => {
                checker.century_starts = *year.get_ref()
            }
            Some(year) => checker.reject(year, "expected a year from 1 to 9900, such as 1950"),
            None => {}
        }
        checker.check_names(
            entity.keys().chain(plain.keys()).chain(exit.keys()),
            "entity, file or exit",
        );
        checker.check_names(output.keys().chain(pipe.keys()).chain(token.keys()), "output");
        let drafts: Vec<_> = entity
            .iter()
            .filter_map(|(name, table)| Draft::new(root, name, table, &codepage, &mut checker))
            .collect();
        let families = Families::new(
            &drafts,
            &family,
            repository.common_key.map_or(1, usize::from),
            &mut checker,
        );
        let (files, mut file_facts): (_, TiVec<FileId, _>) = plain
            .iter()
            .filter_map(|(name, table)| checker.plain_file(root, name, table, &codepage))
            .unzip();
        let mut destinations: TiVec<DestinationId, _> = output
            .iter()
            .map(|(name, table)| checker.destination(root, name, table, &codepage))
            .collect();
        for (tables, medium) in [(&pipe, Medium::Pipe), (&token, Medium::Token)] {
            destinations
                .extend(tables.iter().map(|table| checker.carrier(root, table, medium, &codepage)));
        }
        let view_files: Vec<_> = repository
            .views
            .iter()
            .filter_map(|name| checker.text_file(root, name))
            .chain(more_views)
            .collect();
        // What follows could not be checked against tables that have mistakes.
        std::mem::take(&mut checker.errors).or(())?;

        let entities: TiVec<EntityId, _> = drafts
            .into_iter()
            .map(|draft| {
                let table = stored::table(document, &draft.name);
                let family = families.of(&draft);
                draft.finish(family, &families.common[family], table)
            })
            .collect();

        let entity_facts: TiVec<EntityId, _> = entities.iter().map(Entity::facts).collect();
        let exits: TiVec<ExitId, _> = exit
            .iter()
            .map(|(name, table)| checker.exit(root, name, table, &entity_facts))
            .collect();
        let lookups =
            exits.keys().zip(&exit).filter(|(id, _)| exits[*id].kind == crate::exit::Kind::Lookup);
        file_facts.extend(lookups.filter_map(|(id, (name, table))| {
            checker.exit_as_file(root, id, name, table, &codepage)
        }));
        let feeds = (entity.iter().zip(&entities))
            .filter_map(|((name, table), entity)| {
                checker.feed_intake(root, name, &table.feed, entity, &exits)
            })
            .collect();
        std::mem::take(&mut checker.errors).or(())?;

        let catalog = Catalog {
            codepage,
            century_starts: checker.century_starts,
            fiscal: calendar.fiscal.clone(),
            families: families.names,
            entities: entity_facts,
            files: file_facts,
            destinations,
            exits,
        };
        let mut views = view::compile(&view_files, catalog, &mut checker.errors);
        std::mem::take(&mut checker.errors).or(())?;

        let mut tables = output.values();
        let outputs = views
            .catalog
            .destinations
            .iter()
            .map(|own| checker.output(root, own, tables.next()))
            .collect();
        let Checker { file, errors, sources, warnings, copybook_warnings, .. } = checker;
        errors.or(())?;
        views.warnings.extend(warnings);
        let texts: Vec<_> =
            sources.iter().map(|(_, source)| &*source.text).chain([&*file.text]).collect();
        let fingerprint = format!("{:016x}", crc_fast::crc64_nvme(texts.join("\0").as_bytes()));
        Ok(Self {
            calendar,
            keep: repository.keep.unwrap_or(DEFAULT_KEEP),
            keeps_feeds: repository.keep_feeds,
            max_gap_days: repository.max_gap_days,
            max_buffer_records: repository
                .max_buffer_records
                .map_or(DEFAULT_MAX_BUFFER_RECORDS, usize::from),
            max_summary_bytes: repository.max_summary_bytes.unwrap_or(DEFAULT_MAX_SUMMARY_BYTES),
            max_lookup_bytes: repository.max_lookup_bytes.unwrap_or(DEFAULT_MAX_LOOKUP_BYTES),
            entities,
            files,
            outputs,
            feeds,
            stall_limit: Some(Duration::from_secs(
                repository.stall_seconds.unwrap_or(DEFAULT_STALL_SECONDS),
            ))
            .filter(|limit| !limit.is_zero()),
            views,
            root: root.to_owned(),
            fingerprint,
            copybook_warnings: copybook_warnings.into_iter().collect(),
            text: file,
            sources: sources
                .into_iter()
                .map(|(path, _)| path)
                .chain([root.join(FILE_NAME)])
                .collect(),
        })
    }

    /// The intake of an entity's feed, or of a file.
    pub fn intake(&self, dataset: Dataset) -> &Intake {
        match dataset {
            Dataset::Entity(entity) => &self.feeds[entity],
            Dataset::File(file) => &self.files[file].intake,
            Dataset::Destination(_) => unreachable!("nothing feeds an output"),
        }
    }

    /// The section of `keyroll.toml` that describes an entity's feed, or a plain file.
    pub fn section_of(&self, dataset: Dataset) -> String {
        let name = self.views.catalog.name(dataset);
        match dataset {
            Dataset::Entity(_) => format!("[entity.{name}.feed]"),
            _ => format!("[file.{name}]"),
        }
    }

    /// The shape in which the records of a feed or a file leave their intake.
    pub fn taken_shape(&self, dataset: Dataset) -> &Shape {
        self.views.catalog.shape(dataset).expect("what is fed has a copybook")
    }

    /// How `dataset` is written, if it is an output.
    pub fn output(&self, dataset: Dataset) -> &OutputOptions {
        static PLAIN: OutputOptions = OutputOptions::PLAIN;
        if let Dataset::Destination(id) = dataset { &self.outputs[id] } else { &PLAIN }
    }

    /// The family of this name. The default is the only one, or else the one without a name.
    pub fn family(&self, name: Option<&str>) -> Result<FamilyId> {
        let families = &self.views.catalog.families;
        let only = (name.is_none() && families.len() == 1).then_some(FamilyId::from(0));
        let found = families.position(|own| own.eq_ignore_ascii_case(name.unwrap_or_default()));
        let names: Vec<_> =
            families.iter().map(String::as_str).filter(|own| !own.is_empty()).collect();
        only.or(found).ok_or_else(|| match name {
            Some(name) => unknown("family", name, &names),
            None => Error::refused(
                "each family has a common key of its own",
                format!("pass --family with one of {}", names.join(", ")),
            ),
        })
    }

    /// The entities of one family.
    pub fn members(&self, family: FamilyId) -> impl Iterator<Item = &Entity> {
        self.entities.iter().filter(move |entity| entity.family == family)
    }

    /// The keys in the entity's `hold` file, as that is now.
    pub fn held_keys(&self, entity: &Entity) -> Result<Vec<TypedKey>> {
        let Some(path) = entity.retention.as_ref().and_then(|own| own.hold.as_ref()) else {
            return Ok(Vec::new());
        };
        read_keys(path, &self.shown_path(path), &entity.rules.key)
    }

    /// A path of the definition, as it was written there.
    pub fn shown_path(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    /// The entity or file that `--feed` means by `name`.
    pub fn fed(&self, name: &str) -> Result<Dataset> {
        let catalog = &self.views.catalog;
        let fed = || catalog.datasets().take(self.entities.len() + self.files.len());
        fed().find(|&dataset| catalog.name(dataset).eq_ignore_ascii_case(name)).ok_or_else(|| {
            let what = if self.files.is_empty() { "entity" } else { "entity or file" };
            unknown(what, name, &fed().map(|dataset| catalog.name(dataset)).collect::<Vec<_>>())
        })
    }

    pub fn stored_entity(&self, name: &str) -> Result<&Entity> {
        let entity = self.entity(name)?;
        if entity.rules.kind == Kind::Virtual {
            let way_out =
                "give its records to a roll with --feed, and read them with a view".to_owned();
            return Err(Error::refused(
                format!("`{}` is virtual, so nothing of it is stored", entity.name),
                way_out,
            ));
        }
        Ok(entity)
    }

    pub fn entity(&self, name: &str) -> Result<&Entity> {
        let found = self.entities.iter().find(|entity| entity.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            unknown(
                "entity",
                name,
                &self.entities.iter().map(|entity| &*entity.name).collect::<Vec<_>>(),
            )
        })
    }
}

fn unknown(what: &str, name: &str, names: &[&str]) -> Error {
    let listed = (!names.is_empty()).then(|| format!("it has {}", names.join(", ")));
    Error::refused(format!("{FILE_NAME} has no {what} `{name}`"), suggest(name, names).or(listed))
}

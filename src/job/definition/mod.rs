//! `keyroll.toml`, checked against its copybooks.
//!
//! `syntax` is the file as written. `entity` resolves one entity's names to bytes. This module
//! checks what the entities must agree on.

mod entity;
mod syntax;

use std::collections::HashSet;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use jiff::civil::Weekday;
use toml::Spanned;

pub use entity::Entity;

use super::calendar::Calendar;
use crate::error::{Error, Result};
use crate::merge::Form;
use crate::source::{self, Diagnostic, Diagnostics, SourceFile, Span, suggest};
use entity::Draft;
use syntax::CalendarMode;

pub const FILE_NAME: &str = "keyroll.toml";
pub const TEMPLATE: &str = include_str!("template.toml");
const DEFAULT_KEEP: usize = 7;
const DEFAULT_MAX_BUFFER_RECORDS: usize = 4_000_000;

#[derive(Debug)]
pub struct Definition {
    pub calendar: Calendar,
    /// How many roll dates can be rolled back.
    pub keep: usize,
    pub max_buffer_records: usize,
    /// In the order of their names.
    pub entities: Vec<Entity>,
}

/// The definition's text, and the mistakes found in it so far.
struct Checker {
    file: Arc<SourceFile>,
    errors: Diagnostics,
}

impl Checker {
    fn span<T>(&self, value: &Spanned<T>) -> Span {
        self.file.span(value.span())
    }

    fn error<T>(&self, value: &Spanned<T>, message: impl Into<String>) -> Diagnostic {
        self.span(value).error(message)
    }

    fn reject<T>(&mut self, value: &Spanned<T>, message: impl Into<String>) {
        self.errors.push(self.error(value, message));
    }

    /// Parses an optional setting.
    fn parse<T: FromStr<Err = String>>(
        &mut self,
        text: Option<&Spanned<impl ToString>>,
    ) -> Option<T> {
        let text = text?;
        text.get_ref()
            .to_string()
            .parse()
            .map_err(|problem: String| self.reject(text, problem))
            .ok()
    }
}

impl Definition {
    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(FILE_NAME);
        if !path.exists() {
            let way_out = "create a repository with `keyroll init`, or name one with -C".to_owned();
            return Err(Error::refused(
                format!("there is no {FILE_NAME} in {}", root.display()),
                way_out,
            ));
        }
        let file = SourceFile::new(FILE_NAME, source::decode(&source::read_bytes(&path)?));
        let syntax::File { repository, entity } = syntax::parse(&file)?;
        let mut checker = Checker { file, errors: Diagnostics::default() };
        let codepage = checker.parse(repository.codepage.as_ref()).unwrap_or_default();
        let week_starts =
            checker.parse(repository.week_starts.as_ref()).map_or(Weekday::Monday, |Day(day)| day);

        let mut seen = HashSet::new();
        let mut drafts = Vec::new();
        for (name, table) in &entity {
            // Some file systems would give the two entities the same files.
            if !seen.insert(name.get_ref().to_ascii_lowercase()) {
                checker.reject(name, "another entity has this name, but for its letter case");
            }
            drafts.extend(Draft::new(root, name, table, &codepage, &mut checker));
        }
        let common =
            common_forms(&drafts, repository.common_key.map_or(1, usize::from), &mut checker);
        checker.errors.or(())?;
        Ok(Self {
            calendar: Calendar {
                automatic: repository.calendar == CalendarMode::Auto,
                week_starts,
            },
            keep: repository.keep.unwrap_or(DEFAULT_KEEP),
            max_buffer_records: repository
                .max_buffer_records
                .map_or(DEFAULT_MAX_BUFFER_RECORDS, usize::from),
            entities: drafts.into_iter().map(|draft| draft.finish(&common)).collect(),
        })
    }

    pub fn entity(&self, name: &str) -> Result<&Entity> {
        self.entities.iter().find(|entity| entity.name.eq_ignore_ascii_case(name)).ok_or_else(
            || {
                let names: Vec<_> = self.entities.iter().map(|entity| &*entity.name).collect();
                let listed =
                    (!names.is_empty()).then(|| format!("the entities are {}", names.join(", ")));
                Error::refused(
                    format!("{FILE_NAME} has no entity `{name}`"),
                    suggest(name, &names).or(listed),
                )
            },
        )
    }
}

/// The form in which all entities compare each of the common key's `count` fields.
fn common_forms(drafts: &[Draft], count: usize, checker: &mut Checker) -> Vec<Form> {
    let mut forms: Vec<Form> = Vec::new();
    let mut first: Option<&Draft> = None;
    for draft in drafts {
        if draft.key.len() < count {
            checker.reject(
                &draft.table.key,
                format!("`common_key` is {count}, and this key has fewer fields"),
            );
            continue;
        }
        let Some(first) = first else {
            forms.extend(draft.key[..count].iter().map(|field| field.form()));
            first = Some(draft);
            continue;
        };
        for (at, (form, field)) in forms.iter_mut().zip(&draft.key).enumerate() {
            match form.shared_with(field.form()) {
                Ok(shared) => *form = shared,
                Err(why) => checker.reject(
                    &draft.table.key.get_ref()[at],
                    format!(
                        "this part of the common key cannot be compared with `{}` of `{}`: {why}",
                        first.key[at].name, first.name
                    ),
                ),
            }
        }
    }
    forms
}

struct Day(Weekday);

impl FromStr for Day {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut days = Weekday::Monday.cycle_forward().take(7);
        let day = days.find(|day| format!("{day:?}").eq_ignore_ascii_case(name));
        day.map(Self).ok_or_else(|| "expected a day of the week, such as \"monday\"".into())
    }
}

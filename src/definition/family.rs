//! Families: the entities that share a common key.

use std::collections::BTreeMap;

use typed_index_collections::TiVec;

use super::Checker;
use super::entity::Draft;
use super::syntax::{FamilyTable, Text};
use crate::ids::FamilyId;
use crate::merge::Form;
use crate::source::suggest;
use crate::view::check_name;

pub struct Families {
    /// Their names in order, so that the family without one is first.
    pub names: TiVec<FamilyId, String>,
    /// The form of each field of their common keys.
    pub common: TiVec<FamilyId, Vec<Form>>,
}

fn family_name<'d>(draft: &'d Draft) -> &'d str {
    draft.table.family.as_ref().map_or("", |name| name.get_ref())
}

impl Families {
    /// `usual_count` is the number of common fields of the entities that name no family.
    pub fn new(
        drafts: &[Draft],
        tables: &BTreeMap<Text, FamilyTable>,
        usual_count: usize,
        checker: &mut Checker,
    ) -> Self {
        for name in drafts.iter().filter_map(|draft| draft.table.family.as_ref()) {
            if check_name(name.get_ref()).is_err() {
                checker.reject(name, "a family's name has letters, digits, `-` and `_`");
            }
        }
        let mut names: Vec<_> =
            drafts.iter().map(|draft| family_name(draft).to_ascii_lowercase()).collect();
        names.sort();
        names.dedup();
        names.resize(names.len().max(1), String::new());
        // An entity with a mistake has no draft.
        let has_all = checker.errors.len() == 0;
        for stray in tables
            .keys()
            .filter(|name| has_all && !names.contains(&name.get_ref().to_ascii_lowercase()))
        {
            let help = suggest(stray.get_ref(), &names).unwrap_or_else(|| {
                format!("set family = {:?} under [entity.NAME]", stray.get_ref())
            });
            checker.errors.push(checker.error(stray, "no entity is of this family").help(help));
        }
        let common = |name: &String| {
            let table = tables.iter().find(|(own, _)| own.get_ref().eq_ignore_ascii_case(name));
            let count = table.and_then(|(_, table)| table.common_key).map_or(1, usize::from);
            let members =
                drafts.iter().filter(|draft| family_name(draft).eq_ignore_ascii_case(name));
            common_forms(members, if name.is_empty() { usual_count } else { count }, checker)
        };
        Self { common: names.iter().map(common).collect(), names: names.into() }
    }

    pub fn of(&self, draft: &Draft) -> FamilyId {
        self.names
            .position(|name| family_name(draft).eq_ignore_ascii_case(name))
            .expect("it named its family")
    }
}

/// The form in which a family's entities compare each of the common key's `count` fields.
fn common_forms<'d>(
    drafts: impl Iterator<Item = &'d Draft<'d>>,
    count: usize,
    checker: &mut Checker,
) -> Vec<Form> {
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
            let shared = if field.is_descending == first.key[at].is_descending {
                form.shared_with(field.form())
            } else {
                Err("one descends and the other ascends")
            };
            match shared {
                Ok(shared) => *form = shared,
                Err(why) => {
                    let message = format!(
                        "this part of the common key cannot be compared with `{}` of `{}`: {why}",
                        first.key[at].name, first.name
                    );
                    let help = "an entity with another key needs a `family` of its own".to_owned();
                    checker
                        .errors
                        .push(checker.error(&draft.table.key.get_ref()[at], message).help(help));
                }
            }
        }
    }
    forms
}

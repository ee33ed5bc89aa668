//! Finds the field that a user names: `NAME`, `NAME OF GROUP`, `GROUP.NAME` or `NAME(2)`.

use std::ops::Range;

use super::layout::{ItemId, Layout};
use crate::error::Error;
use crate::source::suggest;

const MAX_PLACES: usize = 1 << 20;

/// One occurrence of an item, at an offset that is the same in every record.
#[derive(Debug, Clone)]
pub struct Place {
    pub item: ItemId,
    /// The name as the copybook spells it, with any subscripts.
    pub name: String,
    pub bytes: Range<usize>,
}

/// Why a name does not lead to a field.
#[derive(Debug)]
pub struct NameError {
    pub problem: String,
    pub help: Option<String>,
}

impl From<NameError> for Error {
    fn from(error: NameError) -> Self {
        Self::refused(error.problem, error.help)
    }
}

fn fail<T>(problem: String, help: impl Into<Option<String>>) -> Result<T, NameError> {
    Err(NameError { problem, help: help.into() })
}

/// The names in `A OF B` or `B.A`, innermost first.
pub fn qualified_names(path: &str) -> Vec<&str> {
    let joins = |(index, word): &(usize, &str)| {
        index % 2 == 1 && ["OF", "IN"].contains(&&*word.to_uppercase())
    };
    let words = path.split_whitespace().enumerate();
    words.filter(|word| !joins(word)).flat_map(|(_, word)| word.rsplit('.')).collect()
}

impl Layout {
    /// The items that `names` could mean: the first is the item's, the rest are of groups around it.
    pub fn matching(&self, names: &[impl AsRef<str>]) -> Vec<ItemId> {
        let named = |id: ItemId, name: &str| {
            self[id].name.as_deref().is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        let Some((name, qualifiers)) = names.split_first() else { return Vec::new() };
        let qualified = |&id: &ItemId| {
            let mut groups = self.lineage(id).skip(1);
            qualifiers.iter().all(|qualifier| groups.any(|group| named(group, qualifier.as_ref())))
        };
        (0..self.items.len()).filter(|&id| named(id, name.as_ref())).filter(qualified).collect()
    }

    /// The item that `text` names, and the subscripts that follow the name.
    pub fn lookup(&self, text: &str) -> Result<(ItemId, Vec<usize>), NameError> {
        let (path, subscripts) = match text
            .trim()
            .strip_suffix(')')
            .and_then(|open| open.split_once('('))
        {
            Some((path, list)) => {
                let numbers = list.split([',', ' ']).filter(|number| !number.is_empty());
                let Ok(subscripts) = numbers.map(str::parse).collect() else {
                    return fail(format!("the subscripts of `{text}` are not whole numbers"), None);
                };
                (path, subscripts)
            }
            None => (text, Vec::new()),
        };
        let names = qualified_names(path);
        match self.matching(&names)[..] {
            [only] => Ok((only, subscripts)),
            [] => {
                let known = self.items.iter().filter_map(|item| item.name.as_deref());
                fail(format!("the copybook has no field `{text}`"), suggest(path, known))
            }
            ref several => {
                let paths: Vec<_> =
                    several.iter().take(5).map(|&id| format!("`{}`", self.path(id))).collect();
                fail(
                    format!("several fields are named `{text}`"),
                    format!("write {}", paths.join(" or ")),
                )
            }
        }
    }

    /// The one field that `text` names.
    pub fn find(&self, text: &str) -> Result<Place, NameError> {
        let (item, subscripts) = self.lookup(text)?;
        let depth = self.tables(item).len();
        if subscripts.len() < depth {
            let example = format!("{}({})", self[item].label(), vec!["1"; depth].join(","));
            return fail(
                format!("`{text}` is in a table"),
                format!("name one entry, such as `{example}`"),
            );
        }
        Ok(self.find_all(text)?.swap_remove(0))
    }

    /// Every occurrence of the field that `text` names; subscripts narrow them down.
    pub fn find_all(&self, text: &str) -> Result<Vec<Place>, NameError> {
        let (item, subscripts) = self.lookup(text)?;
        self.places(item, &subscripts, text)
    }

    /// Every occurrence of `item` that `subscripts` leave. Messages call it `text`.
    pub fn places(
        &self,
        item: ItemId,
        subscripts: &[usize],
        text: &str,
    ) -> Result<Vec<Place>, NameError> {
        let tables = self.tables(item);
        if subscripts.len() > tables.len() {
            return fail(
                format!("`{text}` has more subscripts than there are tables around it"),
                None,
            );
        }
        if let Some(&table) = self.moved_by(item).first() {
            let problem = format!(
                "`{text}` has no fixed place: it moves with the size of `{}`",
                self[table].label()
            );
            return fail(problem, None);
        }
        if let Some(table) = self.shares_bytes_by(item) {
            let table = self[table].label();
            return fail(
                format!(
                    "`{text}` has no bytes of its own: when `{table}` is short, later fields take them"
                ),
                None,
            );
        }
        let mut offsets = vec![self[item].offset];
        for (depth, &table) in tables.iter().enumerate() {
            let entry_len = self[table].entry_len;
            let max = self[table].entries();
            let entries = match subscripts.get(depth) {
                Some(&entry) if (1..=max).contains(&entry) => entry - 1..entry,
                Some(_) => {
                    return fail(format!("`{}` has entries 1 to {max}", self[table].label()), None);
                }
                None => 0..max,
            };
            let each =
                |&offset: &usize| entries.clone().map(move |entry| offset + entry * entry_len);
            offsets = offsets.iter().flat_map(each).take(MAX_PLACES).collect();
        }
        let mut name = self[item].label().to_owned();
        if !subscripts.is_empty() {
            name += &format!(
                "({})",
                subscripts.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
            );
        }
        let place = |offset| Place {
            item,
            name: name.clone(),
            bytes: offset..offset + self[item].entry_len,
        };
        Ok(offsets.into_iter().map(place).collect())
    }

    /// A DEPENDING ON table in or around the item, which lets other fields move into its bytes.
    pub fn shares_bytes_by(&self, id: ItemId) -> Option<ItemId> {
        let related = |table| {
            self.lineage(id).any(|group| group == table)
                || self.lineage(table).any(|group| group == id)
        };
        let is_followed = |table| {
            let has_later_sibling = |item: ItemId| {
                self.siblings(item).iter().any(|&next| {
                    next > item && self[next].redefines.is_none() && !self.is_appended(next)
                })
            };
            self.lineage(table).any(has_later_sibling)
        };
        let moving =
            self.stored().filter(|(_, item)| !self.fixed_tables && item.is_variable_table());
        moving.map(|(table, _)| table).find(|&table| related(table) && is_followed(table))
    }

    /// The DEPENDING ON tables whose size changes where later items are.
    pub fn moving_tables(&self) -> Vec<ItemId> {
        let tables =
            self.stored().filter(|(_, item)| item.is_variable_table() && !self.fixed_tables);
        tables.map(|(table, _)| table).collect()
    }

    /// The DEPENDING ON tables that change where the item is.
    pub fn moved_by(&self, id: ItemId) -> Vec<ItemId> {
        self.moving_tables().into_iter().filter(|&table| self.moves(table, id)).collect()
    }

    /// Whether one of the [moving tables](Self::moving_tables) changes where the item is.
    pub fn moves(&self, table: ItemId, id: ItemId) -> bool {
        let record = |id| self.lineage(id).last().filter(|&top| self[top].is_record());
        let before = self[table].offset + self[table].len() <= self[id].offset;
        let in_same_entry = self
            .tables(id)
            .iter()
            .any(|&outer| outer != table && self.lineage(table).any(|group| group == outer));
        record(table) == record(id) && (before || in_same_entry)
    }
}

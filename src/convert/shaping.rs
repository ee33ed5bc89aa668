//! The options that rename, retype, hide or leave out fields on their way to an open format.

use super::schema::Schema;
use super::treatment::Treatment;
use crate::codec::MomentFormat;
use crate::copybook::{ItemId, Layout};
use crate::error::{Error, Result};

const KEY_VARIABLE: &str = "KEYROLL_PSEUDONYM_KEY";

/// How columns and tables are named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Names {
    /// As in the copybook: `ACCT-ID`.
    #[default]
    Copybook,
    /// In lower case, with underscores: `acct_id`.
    Snake,
}

/// How fields become columns. A group's name stands for all that is in it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shaping {
    /// How they are named.
    pub names: Names,
    /// The fields that hold dates or timestamps, as `NAME=PATTERN`. The name may have `*`.
    pub as_date: Vec<String>,
    /// Write blank text as null.
    pub blank_text_is_null: bool,
    /// The fields to leave out.
    pub exclude: Vec<String>,
    /// The fields to write as their bytes, in hex.
    pub hex: Vec<String>,
    /// The fields of which only the last four characters are shown.
    pub mask: Vec<String>,
    /// The fields to replace with a hash, whose key is in the variable `KEYROLL_PSEUDONYM_KEY`.
    pub pseudonym: Vec<String>,
    /// Read leading spaces in a zoned number as zeros.
    pub spaces_as_zeros: bool,
}

/// Whether `name` fits `pattern`, in which `*` stands for any characters.
fn fits_pattern(name: &str, pattern: &str) -> bool {
    let mut parts = pattern.split('*');
    let first = parts.next().unwrap_or_default();
    let last = parts.next_back().unwrap_or_default();
    let inner = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner
        .and_then(|inner| parts.try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

/// Whether the item has the type and the size for a date in `format`.
pub(super) fn can_hold(layout: &Layout, id: ItemId, format: &MomentFormat) -> bool {
    let item = &layout[id];
    match item.class.precision() {
        Some((digits, scale)) => {
            scale == 0 && digits as usize >= format.len() && !format.has_separators()
        }
        None => item.children.is_empty() && item.class.is_text() && item.entry_len >= format.len(),
    }
}

/// The fields that rules of the form `NAME=PATTERN` name. Of two rules for one field, the later counts.
pub(super) fn date_fields(
    schema: &Schema,
    rules: &[String],
) -> Result<Vec<(ItemId, MomentFormat)>> {
    let layout = &schema.layout;
    let mut fields = Vec::new();
    for rule in rules {
        let refused =
            |problem: String| Error::refused(format!("--as-date {rule}: {problem}"), None);
        let (name, pattern) = rule
            .split_once('=')
            .ok_or_else(|| refused("expected FIELD=PATTERN, such as OPENED=CCYYMMDD".into()))?;
        let format: MomentFormat = pattern.parse().map_err(refused)?;
        let wanted = name.to_uppercase().replace('_', "-");
        let is_named = |own: &String| fits_pattern(&own.to_uppercase().replace('_', "-"), &wanted);
        let mut items: Vec<_> = if name.contains('*') {
            layout
                .stored()
                .filter(|(_, item)| item.name.iter().any(is_named))
                .map(|(id, _)| id)
                .collect()
        } else {
            vec![schema.item_named(name)?]
        };
        items.retain(|&id| can_hold(layout, id, &format));
        if items.is_empty() {
            return Err(refused(
                "no elementary field of that name has the type and size for this pattern".into(),
            ));
        }
        fields.retain(|(id, _)| !items.contains(id));
        fields.extend(items.into_iter().map(|id| (id, format.clone())));
    }
    Ok(fields)
}

impl Shaping {
    /// Whether the output would no longer give the records back.
    pub(crate) fn changes_values(&self) -> bool {
        *self != Self { names: self.names, ..Self::default() }
    }

    /// `error` without the bytes that were found, if they could be those of a hidden field.
    pub(crate) fn without_values(&self, mut error: Error) -> Error {
        if let Error::Data(error) = &mut error
            && self.mask.len() + self.pseudonym.len() > 0
        {
            error.details.retain(|(label, _)| *label != "found");
        }
        error
    }

    pub(crate) fn apply(&self, schema: &mut Schema) -> Result<()> {
        schema.is_snake_case = self.names == Names::Snake;
        schema.spaces_as_zeros = self.spaces_as_zeros;
        for id in within(schema, &self.exclude)? {
            schema.facts[id].rank = None;
        }
        let mut treated: Vec<_> = date_fields(schema, &self.as_date)?
            .into_iter()
            .map(|(id, format)| (id, Treatment::Date(format)))
            .collect();
        let key = std::env::var_os(KEY_VARIABLE).unwrap_or_default().into_encoded_bytes();
        if key.is_empty() && !self.pseudonym.is_empty() {
            let help = format!(
                "put a secret into {KEY_VARIABLE}, and keep it: the same key gives the same pseudonyms"
            );
            return Err(Error::refused("--pseudonym needs a key", help));
        }
        for (names, treatment) in [
            (&self.hex, Treatment::Hex),
            (&self.mask, Treatment::Mask),
            (&self.pseudonym, Treatment::pseudonym(&key)),
        ] {
            treated.extend(within(schema, names)?.into_iter().map(|id| (id, treatment.clone())));
        }
        let texts = schema
            .layout
            .stored()
            .filter(|(_, item)| self.blank_text_is_null && item.class.is_text());
        let blanks: Vec<_> = texts.map(|(id, _)| (id, Treatment::BlankAsNull)).collect();
        for (id, treatment) in blanks.into_iter().chain(treated) {
            schema.facts[id].treatment = Some(treatment);
        }
        check_hidden(schema)
    }
}

/// The items that `names` name, and all that is in them.
fn within(schema: &Schema, names: &[String]) -> Result<Vec<ItemId>> {
    let named = names.iter().map(|name| schema.item_named(name)).collect::<Result<Vec<_>>>()?;
    let items = schema.layout.stored().map(|(id, _)| id);
    Ok(items.filter(|&id| schema.layout.lineage(id).any(|outer| named.contains(&outer))).collect())
}

/// Refuses to hide a field whose bytes a REDEFINES would show.
fn check_hidden(schema: &Schema) -> Result<()> {
    let layout = &schema.layout;
    let is_hidden = |id: ItemId| schema.facts[id].treatment.as_ref().is_some_and(Treatment::hides);
    let fields = || {
        layout
            .stored()
            .filter(|(_, item)| item.children.is_empty() && item.name.is_some())
            .map(|(id, _)| id)
    };
    let extent = |id| {
        let outermost = &layout[*layout.tables(id).first().unwrap_or(&id)];
        outermost.offset..outermost.offset + outermost.len()
    };
    let original = |id| layout[id].redefines.unwrap_or(id);
    let shares_bytes = |a, b| {
        let is_fork =
            |own| layout.lineage(b).any(|other| other != own && original(other) == original(own));
        let fork = layout.lineage(a).find(|&own| is_fork(own));
        fork.is_some_and(|own| schema.rules_for(original(own)).next().is_none())
            && extent(a).start < extent(b).end
            && extent(b).start < extent(a).end
    };
    // A mask shows its own last characters, which are safe only if they are those of the other.
    let is_as_hidden =
        |id: ItemId, other: ItemId| match [id, other].map(|id| &schema.facts[id].treatment) {
            [Some(Treatment::Mask), Some(Treatment::Mask)] => extent(id).end == extent(other).end,
            [own, _] => matches!(own, Some(Treatment::Pseudonym(_))),
        };
    for hidden in fields().filter(|&id| is_hidden(id)) {
        if let Some(shown) = fields().find(|&id| {
            schema.facts[id].rank.is_some() && !is_as_hidden(id, hidden) && shares_bytes(hidden, id)
        }) {
            let [hidden, shown] = [hidden, shown].map(|id| &schema.facts[id].column);
            let help =
                format!("add --exclude {shown}, or pick one branch for each record with --when");
            return Err(Error::refused(
                format!("`{shown}` would show the bytes of `{hidden}`"),
                help,
            ));
        }
    }
    Ok(())
}

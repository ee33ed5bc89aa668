//! Finds a CSV file's header, its delimiter, and the field of each column.

use std::collections::HashMap;

use csv::StringRecord;

use super::divider::{Divider, csv_reader};
use super::options::EncodeOptions;
use super::text::TextInput;
use crate::convert::formula::unguard;
use crate::convert::schema::{Cell, snake_case};
use crate::convert::{Schema, extra};
use crate::copybook::ItemId;
use crate::error::{DataError, Result, counted, shortened};
use crate::source::suggest;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows a title above the header may take.
const MAX_TITLE_ROWS: usize = 50;

/// What a column's values are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnTarget {
    Field(Cell),
    /// The column is `_bytes`.
    Extra,
    Ignored,
    /// The column has no name, so it must have no values.
    Nameless,
}

pub struct Header {
    pub divider: Divider,
    pub names: StringRecord,
    pub targets: Vec<ColumnTarget>,
}

/// A name as it is compared: without regard to case, or to `_` or a space for `-`.
pub fn folded(name: &str) -> String {
    let name = name
        .trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\u{FEFF}' | '\u{200B}'));
    name.to_uppercase()
        .replace(", ", ",")
        .replace(" (", "(")
        .replace(|c: char| c == '_' || c.is_whitespace(), "-")
}

/// The fields, by the names that a header may give them.
struct FieldNames<'a> {
    schema: &'a Schema,
    exact: HashMap<String, Cell>,
    folded: HashMap<String, Cell>,
}

impl<'a> FieldNames<'a> {
    fn new(schema: &'a Schema) -> Self {
        let named = schema.cells.iter().filter(|cell| schema.layout[cell.item].name.is_some());
        let in_snake_case = named.clone().rev().map(|&cell| (snake_case(&schema.name(cell)), cell));
        let exact: HashMap<_, _> =
            in_snake_case.chain(named.clone().map(|&cell| (schema.name(cell), cell))).collect();
        Self {
            schema,
            folded: named.rev().map(|&cell| (folded(&schema.name(cell)), cell)).collect(),
            exact,
        }
    }

    fn plain(&self, name: &str) -> Option<ColumnTarget> {
        let name = unguard(name);
        let field = self
            .exact
            .get(name)
            .or_else(|| self.folded.get(&folded(name)))
            .map(|&cell| ColumnTarget::Field(cell));
        field.or((folded(name) == folded(extra::NAME)).then_some(ColumnTarget::Extra))
    }

    /// The target of `name`, which may have more qualifiers than it needs.
    fn target(&self, name: &str) -> Option<ColumnTarget> {
        self.plain(name).or_else(|| {
            let (item, subscripts) = self.schema.layout.lookup(&name.replace('_', "-")).ok()?;
            let list = subscripts.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
            let column = &self.schema.facts[item].column;
            self.plain(&if list.is_empty() { column.clone() } else { format!("{column}({list})") })
        })
    }
}

/// A row that may be the header.
struct Candidate {
    /// The number of its cells that name a field.
    score: usize,
    delimiter: u8,
    row: StringRecord,
    start: usize,
    end: usize,
}

/// The row near the top of `text` that names the most fields, under any delimiter.
fn likeliest_header(text: &str, names: &FieldNames, options: &EncodeOptions) -> Option<Candidate> {
    let mut best: Option<Candidate> = None;
    for delimiter in options.delimiter.map_or(DELIMITERS.to_vec(), |given| vec![given.byte()]) {
        let mut rows = csv_reader(text, delimiter);
        let mut row = StringRecord::new();
        for _ in 0..MAX_TITLE_ROWS {
            let start = rows.position().byte() as usize;
            if !rows.read_record(&mut row).unwrap_or(false) {
                break;
            }
            let known = |name: &&str| {
                names.plain(name).is_some()
                    || name.contains(['.', ' ']) && name.len() < 300 && names.target(name).is_some()
            };
            let score = row.iter().take(names.exact.len() + 1000).filter(known).count();
            if score > best.as_ref().map_or(0, |best| best.score) {
                let end = rows.position().byte() as usize;
                best = Some(Candidate { score, delimiter, row: row.clone(), start, end });
            }
        }
    }
    best
}

/// Reads `text` up to the end of its header.
pub fn find(
    text: &mut TextInput,
    schema: &Schema,
    options: &EncodeOptions,
    optional: Option<ItemId>,
    notes: &mut Vec<String>,
) -> Result<Header> {
    let names = FieldNames::new(schema);
    text.extend_start(2 * names.exact.keys().map(|name| name.len() + 3).sum::<usize>())?;
    let best = likeliest_header(text.start(), &names, options);
    let Some(Candidate { delimiter, row, start, end, .. }) = best else {
        return Err(no_header(text, schema).into());
    };
    let start = text.start().len() - text.start()[start..].trim_start_matches(['\r', '\n']).len();
    let line = text.line_at(start);
    let fail = |column: Option<usize>, problem: String, help: String| {
        DataError {
            line: Some(line),
            column: column.map(|column| column as u64 + 1),
            ..DataError::new(text.name(), problem)
        }
        .help(help)
    };

    let mut targets = Vec::new();
    let mut taken = vec![false; schema.slots + 1];
    for (column, name) in row.iter().enumerate() {
        let target = match names.target(name) {
            Some(target) => target,
            None if options.ignore_unknown => ColumnTarget::Ignored,
            None if name.trim().is_empty() => ColumnTarget::Nameless,
            None => {
                let nearest =
                    suggest(name, schema.columns().into_iter().map(|cell| schema.name(cell)))
                        .map(|nearest| nearest + " If not, ");
                let help =
                    nearest.unwrap_or_default() + "--ignore-unknown passes over such columns";
                return Err(fail(
                    Some(column),
                    format!("the copybook has no field `{}`", shortened(name).escape_debug()),
                    help,
                )
                .into());
            }
        };
        let slot = match target {
            ColumnTarget::Field(cell) => Some(cell.slot),
            ColumnTarget::Extra => Some(schema.slots),
            _ => None,
        };
        if slot.is_some_and(|slot| std::mem::replace(&mut taken[slot], true)) {
            return Err(fail(
                Some(column),
                format!("`{name}` has a column already"),
                "remove one of the two".into(),
            )
            .into());
        }
        targets.push(target);
    }
    let lacking = |cell: &&Cell| !taken[cell.slot] && schema.is_required(cell.item, optional);
    let missing: Vec<_> = schema.cells.iter().filter(lacking).collect();
    if !missing.is_empty() && !options.allow_missing {
        let listed: Vec<_> = missing.iter().take(8).map(|&&cell| schema.name(cell)).collect();
        let problem = format!(
            "the header lacks {}: {}",
            counted(missing.len() as u64, "field"),
            listed.join(", ")
        );
        return Err(fail(None, problem, "--allow-missing leaves such fields blank".into()).into());
    }
    let titles = text.start()[..start]
        .lines()
        .filter(|title| title.contains(char::is_alphanumeric) && !title.starts_with("sep="))
        .count();
    if titles > 0 {
        notes.push(format!("the header is on line {line}; the text above it was passed over"));
    }
    let spaced = row.len() > 1 && row.iter().skip(1).all(|name| name.starts_with(' '));
    text.skip(end);
    Ok(Header { divider: Divider { delimiter, spaced }, names: row, targets })
}

fn no_header(text: &TextInput, schema: &Schema) -> DataError {
    let problem = match text.start() {
        start if start.trim().is_empty() => "the file is empty, so it has no header",
        _ => "no row near the top is a header of the copybook's field names",
    };
    let names: Vec<_> =
        schema.columns().into_iter().take(4).map(|cell| schema.name(cell)).collect();
    DataError::new(text.name(), problem)
        .detail("expected", format!("a row such as {}", names.join(",")))
}

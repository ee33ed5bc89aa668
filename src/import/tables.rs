//! A Workbench export as it is written: tables of rows, which ids join.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::str::FromStr;

use roxmltree::{Document, Node};

use crate::common::shortened;

/// A result whose error says why something cannot be translated.
pub type Outcome<T> = Result<T, String>;

const VERSION: &str = "3";

pub struct Row {
    line: usize,
    cells: HashMap<String, String>,
}

/// The positions of a table's rows, by their values in one column.
type Index = Rc<HashMap<String, Vec<usize>>>;

pub struct Tables {
    rows: HashMap<String, Vec<Row>>,
    /// The indexes that have been needed, by their table and column.
    indexes: RefCell<HashMap<(&'static str, &'static str), Index>>,
}

impl Row {
    /// The column's text without spaces around it. A column that is missing is empty.
    pub fn text(&self, column: &str) -> &str {
        self.exact(column).trim()
    }

    pub fn exact(&self, column: &str) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// The column's number. An empty one is zero.
    pub fn number<T: FromStr + Default>(&self, column: &str) -> Outcome<T> {
        match self.text(column) {
            "" => Ok(T::default()),
            text => text.parse().map_err(|_| {
                self.problem(&format!(
                    "{column} is {:?}, which is no number that it can be",
                    shortened(text)
                ))
            }),
        }
    }

    /// Whether the column is neither empty nor zero.
    pub fn has(&self, column: &str) -> bool {
        !matches!(self.text(column), "" | "0")
    }

    pub fn problem(&self, problem: &str) -> String {
        format!("line {} of the export: {problem}", self.line)
    }
}

impl Tables {
    /// The error has the line, if there is one.
    pub fn parse(text: &str) -> Result<Self, (Option<u64>, String)> {
        let document = Document::parse(text).map_err(|error| match error {
            roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                (Some(text.lines().count() as u64), "the export is cut off here".to_owned())
            }
            roxmltree::Error::DtdDetected => {
                (None, "this has a DOCTYPE, which no Workbench export has".to_owned())
            }
            other if !text.trim_end().ends_with('>') => (
                Some(other.pos().row.into()),
                format!("the export is cut off, or is no XML: {other}"),
            ),
            other => {
                (Some(other.pos().row.into()), format!("this is not well-formed XML: {other}"))
            }
        })?;
        let root = document.root_element();
        if !root.has_tag_name("safrxml") {
            return Err((
                None,
                format!(
                    "this is no Workbench export: it begins with <{}>, not <safrxml>",
                    shortened(root.tag_name().name())
                ),
            ));
        }
        let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let row = |record: Node| Row {
            line: 1 + line_ends.partition_point(|&end| end < record.range().start),
            cells: elements(record)
                .map(|cell| (cell.tag_name().name().to_owned(), text_of(cell)))
                .collect(),
        };
        let mut rows = HashMap::<_, Vec<_>>::new();
        for table in elements(root) {
            rows.entry(table.tag_name().name().to_owned())
                .or_default()
                .extend(elements(table).map(row));
        }
        let tables = Self { rows, indexes: RefCell::default() };
        match tables.all("Generation").first() {
            Some(row) if row.text("XMLVERSION") == VERSION => match tables.stray_part() {
                Some(row) => Err((
                    Some(row.line as u64),
                    format!(
                        "VIEWID {} is the id of no <View> record, so a view may lack this part",
                        shortened(row.text("VIEWID"))
                    ),
                )),
                None => Ok(tables),
            },
            Some(row) => Err((
                Some(row.line as u64),
                format!(
                    "the export has XMLVERSION {:?}, and keyroll reads version {VERSION}",
                    shortened(row.text("XMLVERSION"))
                ),
            )),
            None => Err((
                None,
                "the export has no <Generation>, which would give its XMLVERSION".to_owned(),
            )),
        }
    }

    /// A part of a view that belongs to none.
    fn stray_part(&self) -> Option<&Row> {
        let parts = ["View-Source", "View-Column", "View-SortKey"]
            .into_iter()
            .flat_map(|table| self.all(table));
        parts
            .filter(|row| self.having("View", "VIEWID", row.text("VIEWID")).is_empty())
            .min_by_key(|row| row.line)
    }

    pub fn all(&self, table: &str) -> &[Row] {
        self.rows.get(table).map_or(&[], Vec::as_slice)
    }

    /// The rows of `table` that have `value` in `column`.
    pub fn having(&self, table: &'static str, column: &'static str, value: &str) -> Vec<&Row> {
        let rows = self.all(table);
        let build = || {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (at, row) in rows.iter().enumerate() {
                index.entry(row.text(column).to_ascii_uppercase()).or_default().push(at);
            }
            Rc::new(index)
        };
        let index =
            Rc::clone(self.indexes.borrow_mut().entry((table, column)).or_insert_with(build));
        index.get(&value.to_ascii_uppercase()).into_iter().flatten().map(|&at| &rows[at]).collect()
    }

    /// The rows of `table` that have the same `id` as `owner`, in the order of their `number`.
    pub fn parts(
        &self,
        owner: &Row,
        id: &'static str,
        table: &'static str,
        number: &str,
    ) -> Vec<&Row> {
        let mut rows = self.having(table, id, owner.text(id));
        rows.sort_by_key(|row| row.number::<u64>(number).unwrap_or_default());
        rows
    }

    /// The row of `table` whose `id` is in the `column` of `from`.
    pub fn follow(
        &self,
        from: &Row,
        column: &str,
        table: &'static str,
        id: &'static str,
    ) -> Outcome<&Row> {
        let value = from.text(column);
        let dangling = || {
            from.problem(&format!("{column} {} is the id of no <{table}> record", shortened(value)))
        };
        self.having(table, id, value).first().copied().ok_or_else(dangling)
    }
}

fn elements<'a, 'input>(node: Node<'a, 'input>) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(Node::is_element)
}

/// A line break in logic text is `<BR/>`, as an element or as text.
fn text_of(cell: Node) -> String {
    let part = |node: Node| {
        if node.is_text() {
            node.text().unwrap_or_default().to_owned()
        } else if node.is_element() {
            "\n".to_owned()
        } else {
            String::new()
        }
    };
    let text: String = cell.children().map(part).collect();
    text.replace("<BR/>\n", "\n").replace("<BR/>", "\n")
}

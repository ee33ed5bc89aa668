//! Rows under headings, and their text in aligned columns.

use std::fmt;

use unicode_width::UnicodeWidthStr;

pub struct Table {
    /// Each heading, and whether its column is flush right.
    pub headings: Vec<(String, bool)>,
    pub rows: Vec<Vec<String>>,
}

/// A heading that starts with `>` makes its column flush right.
pub fn table(headings: &[&'static str], rows: impl IntoIterator<Item = Vec<String>>) -> Table {
    let heading =
        |text: &&'static str| (text.trim_start_matches('>').to_owned(), text.starts_with('>'));
    Table { headings: headings.iter().map(heading).collect(), rows: rows.into_iter().collect() }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headings = self.headings.iter().map(|(text, _)| text.clone()).collect();
        let rows = || std::iter::once(&headings).chain(&self.rows);
        let width = |at: usize| rows().map(|row| row[at].width()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.headings.len()).map(width).collect();
        for row in rows() {
            let cells = row.iter().zip(&widths).zip(&self.headings);
            let cells = cells.map(|((cell, &width), &(_, is_right))| {
                let padding = " ".repeat(width - cell.width());
                if is_right { padding + cell } else { format!("{cell}{padding}") }
            });
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

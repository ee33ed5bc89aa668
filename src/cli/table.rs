//! Text in aligned columns.

/// Lays `rows` out under `headings`. A heading that starts with `>` makes its column flush right.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading_row =
        headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
    let rows: Vec<Vec<String>> = std::iter::once(heading_row).chain(rows).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        let cells = row.iter().zip(&widths).zip(headings).map(|((cell, &width), heading)| {
            let padding = " ".repeat(width - cell.chars().count());
            if heading.starts_with('>') { padding + cell } else { format!("{cell}{padding}") }
        });
        text += cells.collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}

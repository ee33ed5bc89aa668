//! A report as one web page, which a browser breaks into pages when it prints.

use jiff::civil::Date;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::lines::{Line, Lines};
use super::printer::Printer;
use crate::error::Result;

const STYLE: &str = "
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; margin: 2rem auto; padding: 0 1rem; width: fit-content }
h1 { font-size: 1.4rem; margin: 0 }
p { margin: 0 0 1rem; opacity: .7 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; text-align: left; white-space: pre }
thead th { position: sticky; top: 0; background: Canvas; border-bottom: 2px solid }
.number { text-align: right }
.total > * { font-weight: 600; border-top: 1px solid GrayText; padding-bottom: .7rem }
.grand > * { font-weight: 700; border-top: 3px double }
.page { break-before: page }
";

pub fn print(lines: &Lines, date: Date, printer: &mut Printer) -> Result<()> {
    let report = lines.report;
    let top = html! {
        (DOCTYPE) (PreEscaped("<html lang=\"en\">"))
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (report.title) }
        style { (PreEscaped(STYLE)) }
        h1 { (report.title) }
        p { (date) }
        (PreEscaped("<table>"))
        thead { tr { @for column in &report.columns { th scope="col" .number[lines.is_number(column)] { (column.name) } } } }
    };
    printer.write(&(top.0 + "\n"))?;
    lines.each(|line| printer.write(&(rows(lines, &line).0 + "\n")))?;
    printer.write("</table></html>\n")
}

fn rows(lines: &Lines, line: &Line) -> Markup {
    let columns = &lines.report.columns;
    let cells = |start: usize| {
        html! {
            @for (column, cell) in columns.iter().zip(line.cells).skip(start) {
                @if lines.is_number(column) { td.number { (cell.trim_start()) } } @else { td { (cell) } }
            }
        }
    };
    let Some(label) = line.label else { return html! { tr.page[line.starts_page] { (cells(0)) } } };
    let class = if line.depth == 0 { "grand" } else { "total" };
    match lines.report.totals.iter().min().copied().unwrap_or_default() {
        0 => {
            html! { tr.(class) { th scope="row" colspan=(columns.len()) { (label) } } tr { (cells(0)) } }
        }
        span => html! { tr.(class) { th scope="row" colspan=(span) { (label) } (cells(span)) } },
    }
}

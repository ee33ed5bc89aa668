//! The keys of an output that is printed.

use super::Checker;
use super::syntax::{OutputFormat, OutputTable, Text};
use crate::copybook::{ItemId, Place};
use crate::view::{Destination, Shape};

const USUAL_PAGE_LINES: usize = 60;
/// The head of a page, and a total that takes two lines.
const LEAST_PAGE_LINES: usize = 6;

#[derive(Debug)]
pub struct PrintedReport {
    pub title: String,
    pub columns: Vec<Place>,
    /// Positions among the columns. The major break is first.
    pub breaks: Vec<usize>,
    pub totals: Vec<usize>,
    /// The position among the breaks of the one that starts a page.
    pub new_page: Option<usize>,
    pub page_lines: usize,
    /// Whether each line starts with a carriage control character.
    pub has_asa: bool,
    pub is_html: bool,
}

impl Checker {
    pub(super) fn printed_report(
        &mut self,
        destination: &Destination,
        table: &OutputTable,
        format: OutputFormat,
        shape: &Shape,
    ) -> Option<PrintedReport> {
        if !matches!(format, OutputFormat::Report | OutputFormat::Html) {
            let texts =
                table.title.iter().chain(&table.breaks).chain(&table.totals).chain(&table.new_page);
            let others = table
                .page_lines
                .iter()
                .map(|own| own.span())
                .chain(table.carriage_control.iter().map(|own| own.span()));
            let stray = self.file.span(texts.map(Text::span).chain(others).next()?);
            self.errors.push(
                stray
                    .error("this is for a printed report")
                    .help("set format = \"report\" or \"html\"".to_owned()),
            );
            return None;
        }
        let layout = &shape.schema.layout;
        let is_shown = |id: ItemId| {
            layout[id].name.is_some()
                && layout[id].children.is_empty()
                && layout.lineage(id).all(|own| layout[own].redefines.is_none())
        };
        let mut columns = Vec::new();
        for (id, item) in layout.stored().filter(|&(id, _)| is_shown(id)) {
            let places = layout.places(id, &[], item.label());
            columns.extend(
                self.errors
                    .keep(places.map_err(|error| destination.name.span.error(error.problem)))?,
            );
        }
        columns.sort_by_key(|column| column.bytes.start);
        let mut position = |name: &Text, must_add_up: bool| {
            let found = layout
                .find(name.get_ref())
                .map_err(|error| self.error(name, error.problem).help(error.help));
            let found = found.and_then(|place| {
                match columns
                    .iter()
                    .position(|own| (own.item, &own.bytes) == (place.item, &place.bytes))
                {
                    Some(_) if must_add_up && layout[place.item].class.precision().is_none() => {
                        Err(self.error(name, "only a column of exact numbers can be added up"))
                    }
                    at => at
                        .ok_or_else(|| self.error(name, "this is not one of the report's columns")),
                }
            });
            self.errors.keep(found)
        };
        let breaks: Vec<_> = table.breaks.iter().filter_map(|name| position(name, false)).collect();
        let totals = table.totals.iter().filter_map(|name| position(name, true)).collect();
        let paged = table.new_page.as_ref().and_then(|name| Some((name, position(name, false)?)));
        let new_page = paged.and_then(|(name, column)| {
            let at = breaks.iter().position(|&own| own == column);
            self.errors.keep(at.ok_or_else(|| {
                self.error(name, "a new page starts only at a break")
                    .help("add it to `breaks`".to_owned())
            }))
        });
        if let Some(lines) =
            table.page_lines.as_ref().filter(|lines| *lines.get_ref() < LEAST_PAGE_LINES)
        {
            self.reject(lines, format!("a page has at least {LEAST_PAGE_LINES} lines"));
        }
        if let Some(control) =
            table.carriage_control.as_ref().filter(|_| format == OutputFormat::Html)
        {
            self.reject(
                control,
                "a web page has no carriage control; that is for format = \"report\"",
            );
        }
        let title = table.title.as_ref().map_or(&destination.name.text, Text::get_ref);
        Some(PrintedReport {
            title: title.replace(char::is_control, " "),
            columns,
            breaks,
            totals,
            new_page,
            page_lines: table
                .page_lines
                .as_ref()
                .map_or(USUAL_PAGE_LINES, |lines| *lines.get_ref()),
            has_asa: table.carriage_control.is_some(),
            is_html: format == OutputFormat::Html,
        })
    }
}

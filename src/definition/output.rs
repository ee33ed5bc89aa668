//! The `[output.NAME]` tables. An output may have its layout from a view, so whatever names its
//! fields is resolved after the views.

use std::path::Path;

use toml::Spanned;

use super::syntax::{CarrierTable, OutputFormat, OutputTable, Text};
use super::{Checker, Control, PrintedReport};
use crate::codec::CodePage;
use crate::convert::Format;
use crate::copybook::Class;
use crate::merge::{Key, KeyField, Kind, Rules, split_direction};
use crate::record::Recfm;
use crate::view::{Destination, Medium, Name, Shape};

#[derive(Debug)]
pub struct OutputOptions {
    pub format: Format,
    pub recfm: Recfm,
    pub exact: bool,
    /// The rules whose key it is sorted by.
    pub order: Option<Rules>,
    pub header: Option<Control>,
    pub trailer: Option<Control>,
    /// If it is printed, this takes the place of its `format`.
    pub report: Option<PrintedReport>,
}

impl OutputOptions {
    pub const PLAIN: Self = Self {
        format: Format::Raw,
        recfm: Recfm::F,
        exact: false,
        order: None,
        header: None,
        trailer: None,
        report: None,
    };

    /// Its records in their order, in `format` and with nothing around them.
    pub fn reformat(&mut self, format: Format) {
        *self = Self { format, order: self.order.take(), ..Self::PLAIN };
    }

    pub fn is_raw(&self) -> bool {
        self.format == Format::Raw && self.report.is_none()
    }

    /// Whether its file is just what the views write.
    pub fn is_written_as_it_comes(&self) -> bool {
        let has_controls = self.header.is_some() || self.trailer.is_some();
        self.is_raw() && self.recfm == Recfm::F && self.order.is_none() && !has_controls
    }

    pub fn ending(&self) -> &'static str {
        self.report
            .as_ref()
            .map_or(self.format.ending(), |report| if report.is_html { "html" } else { "txt" })
    }
}

impl Checker {
    fn named(&self, text: &Text) -> Name {
        Name { text: text.get_ref().clone(), span: self.span(text) }
    }

    /// An output as the views see it.
    pub(super) fn destination(
        &mut self,
        root: &Path,
        name: &Text,
        table: &OutputTable,
        codepage: &CodePage,
    ) -> Destination {
        let directed = |text: &Text| {
            let (name, descends) = split_direction(text.get_ref());
            (self.named(&Spanned::new(text.span(), name.to_owned())), descends)
        };
        let mut destination = Destination {
            key: table.key.iter().map(|text| self.named(text)).collect(),
            order: table.order.iter().map(directed).collect(),
            ..Destination::new(self.named(name), Medium::Output)
        };
        destination.codepage = self.parse(table.codepage.as_ref());
        if let Some(copybook) = &table.copybook {
            let codepage = destination.codepage.as_ref().unwrap_or(codepage);
            let shape = self.shape(root, copybook, &table.reading(), codepage);
            destination.shape = shape.and_then(|shape| self.with_when(shape, &table.when));
            destination.has_copybook = true;
        } else if let Some(rule) = table.when.first() {
            self.reject(rule, "there is no `copybook` to have this branch; an output without one takes the rules of what is written to it");
        } else if let Some(lrecl) = &table.lrecl {
            let help =
                "name a `copybook`, or pad the view's records with a FILLER column".to_owned();
            self.warnings.push(
                self.error(lrecl, "`lrecl` has no effect without a `copybook`")
                    .help(help)
                    .as_warning(),
            );
        }
        if let Some(format) =
            table.format.as_ref().filter(|format| *format.get_ref() != OutputFormat::Raw)
        {
            if table.recfm != Recfm::F || table.codepage.is_some() {
                self.reject(
                    format,
                    "`recfm` and `codepage` are for raw outputs; this format is always UTF-8",
                );
            } else if table.header.is_some() || table.trailer.is_some() {
                self.reject(format, "`header` and `trailer` are for raw outputs");
            } else if *format.get_ref() == OutputFormat::Parquet && cfg!(not(feature = "parquet")) {
                self.reject(format, crate::convert::NO_PARQUET);
            }
        }
        destination
    }

    /// A pipe or a token that has a layout of its own.
    pub(super) fn carrier(
        &mut self,
        root: &Path,
        (name, table): (&Text, &CarrierTable),
        medium: Medium,
        codepage: &CodePage,
    ) -> Destination {
        let shape = self.shape(root, &table.copybook, &table.reading(), codepage);
        Destination { shape, has_copybook: true, ..Destination::new(self.named(name), medium) }
    }

    /// How a destination is written, once the views have given it its layout. Only a declared output has a `table`.
    pub(super) fn output(
        &mut self,
        root: &Path,
        destination: &Destination,
        table: Option<&OutputTable>,
    ) -> OutputOptions {
        let Some(shape) = &destination.shape else { return OutputOptions::PLAIN };
        let mut order = destination.order.clone();
        let mut options = OutputOptions::PLAIN;
        if let Some(table) = table {
            let format =
                table.format.as_ref().map_or(OutputFormat::Raw, |format| *format.get_ref());
            [options.header, options.trailer] = [&table.header, &table.trailer]
                .map(|control| self.control(root, control.as_ref()?, shape, table.recfm));
            options.report = self.printed_report(destination, table, format, shape);
            options.format = match format {
                OutputFormat::Csv => Format::Csv,
                OutputFormat::Jsonl => Format::Jsonl,
                OutputFormat::Parquet => Format::Parquet,
                OutputFormat::Raw | OutputFormat::Report | OutputFormat::Html => Format::Raw,
            };
            options.recfm = table.recfm;
            options.exact = table.exact;
            let leads = |text: &Text| {
                order.iter().take(table.breaks.len()).any(|(name, _)| name.is(text.get_ref()))
            };
            if order.is_empty() {
                order.extend(table.breaks.iter().map(|text| (self.named(text), false)));
            } else if let Some(late) = table.breaks.iter().find(|text| !leads(text)) {
                let warning = self.error(late, "the output's order does not begin with its breaks, so a group may come in pieces");
                self.warnings.push(
                    warning.help("put the breaks first in the order".to_owned()).as_warning(),
                );
            }
        }
        options.order = self.order(&order, shape);
        options
    }

    fn order(&mut self, order: &[(Name, bool)], shape: &Shape) -> Option<Rules> {
        let layout = &shape.schema.layout;
        let field = |(name, descends): &(Name, bool)| {
            let found = KeyField::named(layout, &name.text)
                .map_err(|error| name.span.error(error.problem).help(error.help));
            let mut field = self.errors.keep(found)?;
            field.is_descending = *descends;
            let is_signed = match &layout[field.item].class {
                Class::Edited(picture) => picture.signed(),
                Class::Pointed(number, _) => number.signed,
                _ => false,
            };
            if is_signed {
                let warning = name.span.error("an edited number sorts as its characters, so negative ones will be out of place");
                self.warnings
                    .push(warning.help("give the column a plain picture".to_owned()).as_warning());
            }
            Some(field)
        };
        let fields: Vec<_> = order.iter().filter_map(field).collect();
        (!fields.is_empty()).then(|| {
            Rules::new(Kind::Event, shape.len(), Key::alone(fields, shape.codepage().clone()))
        })
    }
}

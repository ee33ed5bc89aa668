//! A view of the export: its columns, its sort keys, and the logic of each source.

use std::collections::HashSet;

use super::catalog::dd_name;
use super::column::Column;
use super::format::{Format, Storage};
use super::logic::{self, Expression, Logic, Statement};
use super::names::{Names, field_name};
use super::tables::{Outcome, Row, Tables};

pub struct SafrView<'t> {
    pub row: &'t Row,
    pub columns: Vec<Column<'t>>,
    pub sources: Vec<Source<'t>>,
    /// The sort keys, the major one first, each with the position of its column.
    pub keys: Vec<(&'t Row, usize)>,
    /// The format phase's logic for each column, and its filter.
    pub calculations: Vec<Logic>,
    pub filter: Logic,
    /// The DD name of its own output.
    pub dd: String,
}

pub struct Source<'t> {
    /// Its pair of a logical record and a logical file.
    pub association: &'t Row,
    pub record: &'t Row,
    pub filter: Logic,
    pub columns: Vec<Logic>,
    pub record_logic: Logic,
}

/// Says which column a problem is in.
pub fn in_column<T>(at: usize, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|problem| format!("column {}: {problem}", at + 1))
}

pub fn in_part<T>(part: &str, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|problem| format!("{part}: {problem}"))
}

impl<'t> Source<'t> {
    fn of(tables: &'t Tables, row: &Row, columns: &[&Row]) -> Outcome<Self> {
        let association =
            tables.follow(row, "INLRLFASSOCID", "LR-LF-Association", "LRLFASSOCID")?;
        let logic_of = |(at, column): (usize, &&Row)| {
            let mut rows = tables
                .having("View-Column-Source", "VIEWCOLUMNID", column.text("VIEWCOLUMNID"))
                .into_iter();
            let own = rows.find(|own| own.text("VIEWSOURCEID") == row.text("VIEWSOURCEID"));
            let own = own.ok_or_else(|| {
                column
                    .problem("the column has no <View-Column-Source> record for one of the sources")
            });
            in_column(at, own.and_then(|own| match own.text("EXTRACTCALCLOGIC") {
                "" if own.has("LRFIELDID") || own.has("CONSTVAL") => Err(own.problem("the column has a value and no logic text; activate the view, and export it again")),
                text => logic::parse(text),
            }))
        };
        if row.has("WRITEEXITID") {
            return Err("it calls a write exit, which must be written anew for keyroll".into());
        }
        Ok(Self {
            association,
            record: tables.follow(association, "LOGRECID", "LogicalRecord", "LOGRECID")?,
            filter: in_part("its filter", logic::parse(row.text("EXTRACTFILTLOGIC")))?,
            columns: columns.iter().enumerate().map(logic_of).collect::<Outcome<_>>()?,
            record_logic: in_part(
                "its record logic",
                logic::parse(row.text("EXTRACTOUTPUTLOGIC")),
            )?,
        })
    }

    pub fn all_logic(&self) -> impl Iterator<Item = &Logic> {
        self.columns.iter().chain([&self.filter, &self.record_logic])
    }
}

impl<'t> SafrView<'t> {
    pub fn of(tables: &'t Tables, row: &'t Row) -> Outcome<Self> {
        if !matches!(row.text("VIEWSTATUSCD"), "ACTVE" | "") {
            return Err("it is not active, so SAFR does not run it".into());
        } else if row.has("WRITEEXITID") || row.has("FORMATEXITID") {
            return Err(
                "it calls a write or format exit, which must be written anew for keyroll".into()
            );
        }
        let rows = tables.parts(row, "VIEWID", "View-Column", "COLUMNNUMBER");
        let sources = tables.parts(row, "VIEWID", "View-Source", "SRCSEQNBR");
        let sources = sources
            .into_iter()
            .map(|source| Source::of(tables, source, &rows))
            .collect::<Outcome<Vec<_>>>()?;
        if sources.is_empty() {
            return Err(row.problem("the view has no <View-Source> record"));
        }
        let position = |key: &'t Row| {
            let column = tables.follow(key, "VIEWCOLUMNID", "View-Column", "VIEWCOLUMNID")?;
            let at = rows.iter().position(|own| std::ptr::eq(*own, column));
            Ok((key, at.ok_or_else(|| key.problem("the sort key is a column of another view"))?))
        };
        let calculation = |(at, column): (usize, &&Row)| {
            in_column(at, logic::parse(column.text("FORMATCALCLOGIC")))
        };
        let dd = if row.has("LFPFASSOCID") {
            let link = tables.follow(row, "LFPFASSOCID", "LF-PF-Association", "LFPFASSOCID")?;
            dd_name(tables.follow(link, "PHYFILEID", "PhysicalFile", "PHYFILEID")?, "DDNAMEOUTPUT")
        } else {
            format!("F{:07}", row.number::<u64>("VIEWID")?)
        };
        let mut view = Self {
            row,
            columns: Vec::new(),
            keys: tables
                .parts(row, "VIEWID", "View-SortKey", "KEYSEQNBR")
                .into_iter()
                .map(position)
                .collect::<Outcome<_>>()?,
            calculations: rows.iter().enumerate().map(calculation).collect::<Outcome<_>>()?,
            filter: in_part("its format filter", logic::parse(row.text("FORMATFILTLOGIC")))?,
            sources,
            dd,
        };
        view.add_columns(tables, &rows)?;
        Ok(view)
    }

    /// Names each column after its heading, or else after the field that it copies.
    fn add_columns(&mut self, tables: &'t Tables, rows: &[&'t Row]) -> Outcome<()> {
        let read: HashSet<_> = self
            .sources
            .iter()
            .flat_map(Source::all_logic)
            .flat_map(|logic| &logic.columns_read)
            .collect();
        let fields = self.sources.iter().flat_map(|source| {
            tables.having("LRField", "LOGRECID", source.record.text("LOGRECID"))
        });
        let fields: HashSet<_> = fields.map(|field| field_name(field.text("NAME"))).collect();
        let mut names = Names::default();
        for (at, &row) in rows.iter().enumerate() {
            let heading = ["HDRLINE1", "HDRLINE2", "HDRLINE3"].map(|line| row.text(line)).join(" ");
            let mut name = field_name(&match &self.sources[0].columns[at].statements[..] {
                _ if heading.contains(|own: char| own.is_ascii_alphabetic()) => heading,
                [Statement::Assign(None, Expression::Field(field))] => {
                    field.name.rsplit('.').next().unwrap_or_default().to_owned()
                }
                _ => format!("COL-{}", at + 1),
            });
            // In braces, the name would mean the field.
            if read.contains(&(at + 1)) && fields.contains(&name) {
                name += "-OUT";
            }
            let format = in_column(at, Format::of(row))?;
            let key = self.keys.iter().find(|&&(_, key)| key == at);
            let key_len =
                key.map(|(key, _)| key.number("SKFLDLEN")).transpose()?.filter(|len| *len > 0);
            let kept_len = key_len.map_or(format.len, |len: usize| len.min(format.len));
            let mut column = Column { row, name: names.claim(&name), format, kept_len };
            if self.is_masked_in_report(tables, &column, at) {
                column.format.storage = Storage::Masked;
            }
            self.columns.push(column);
        }
        Ok(())
    }

    /// In a report, the extract phase applies a number's mask whenever the move needs its formatter.
    fn is_masked_in_report(&self, tables: &Tables, column: &Column, at: usize) -> bool {
        let has_formatted_source = || {
            let sources = tables
                .having("View-Column-Source", "VIEWCOLUMNID", column.row.text("VIEWCOLUMNID"))
                .into_iter();
            let mut formats = sources.filter_map(|row| {
                Format::of(tables.follow(row, "LRFIELDID", "LR-Field-Attribute", "LRFIELDID").ok()?)
                    .ok()
            });
            formats.any(|format| !format.storage.is_native() && format.storage != Storage::Text)
        };
        let is_plain_number = column.format.storage != Storage::Text
            && !column.is_calculated()
            && self.keys.iter().all(|&(_, key)| key != at);
        self.is_report()
            && is_plain_number
            && column.row.has("RPTMASK")
            && (!column.format.storage.is_native() || has_formatted_source())
    }

    pub fn has_format_phase(&self) -> bool {
        matches!(self.row.text("VIEWTYPECD"), "DETL" | "SUMRY")
    }

    pub fn is_summary(&self) -> bool {
        self.row.text("VIEWTYPECD") == "SUMRY"
    }

    pub fn is_report(&self) -> bool {
        self.has_format_phase() && self.row.text("OUTPUTMEDIACD") == "HCOPY"
    }

    pub fn is_delimited(&self) -> bool {
        self.row.text("OUTPUTMEDIACD") == "DELIM"
    }

    /// Its sort keys, as an output's `order` has them.
    pub fn order(&self) -> Vec<String> {
        let directed = |&(key, at): &(&Row, usize)| {
            format!(
                "{}{}",
                self.columns[at].name,
                if key.text("SORTSEQCD").starts_with('D') { " desc" } else { "" }
            )
        };
        self.keys.iter().map(directed).collect()
    }
}

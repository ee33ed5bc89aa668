//! Writes small Workbench exports.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Export {
    tables: BTreeMap<&'static str, String>,
    last_id: usize,
}

/// The cells of a format such as `PACKD 3 2 signed FLDCONTENTCD=CYMD`: a type, a length, and any decimals and options.
fn format_cells(format: &str) -> String {
    let cell = |(at, word): (usize, &str)| match (at, word) {
        (0, _) => format!("FLDFMTCD={word}"),
        (1, _) => format!("MAXLEN={word}"),
        (_, "signed") => "SIGNEDIND=1".to_owned(),
        _ if word.contains('=') => word.to_owned(),
        _ => format!("DECIMALCNT={word}"),
    };
    format.split(' ').enumerate().map(cell).collect::<Vec<_>>().join("|")
}

fn len_of(format: &str) -> usize {
    format.split(' ').nth(1).unwrap().parse().unwrap()
}

impl Export {
    /// Adds a row of `cells`, which are written `NAME=value|NAME=value`.
    pub fn row(&mut self, table: &'static str, cells: &str) -> &mut Self {
        let cell = |cell: &str| {
            let (name, value) = cell.split_once('=').unwrap();
            format!("<{name}>{}</{name}>", value.replace('&', "&amp;").replace('<', "&lt;"))
        };
        let cells: String = cells.split('|').filter(|own| !own.is_empty()).map(cell).collect();
        *self.tables.entry(table).or_default() += &format!("<Record>{cells}</Record>\n");
        self
    }

    /// Adds a record of `fields` with its file, all with this `id`. The ids of its fields are `id * 100` and up.
    pub fn file(
        &mut self,
        id: usize,
        name: &str,
        cells: &str,
        fields: &[(&str, &str)],
    ) -> &mut Self {
        let mut start = 1;
        for (field_id, (field, format)) in (id * 100..).zip(fields) {
            self.row(
                "LRField",
                &format!("LRFIELDID={field_id}|LOGRECID={id}|NAME={field}|FIXEDSTARTPOS={start}"),
            );
            self.row(
                "LR-Field-Attribute",
                &format!("LRFIELDID={field_id}|{}", format_cells(format)),
            );
            start += len_of(format);
        }
        self.row("LogicalRecord", &format!("LOGRECID={id}|NAME={name}"))
            .row("LogicalFile", &format!("LOGFILEID={id}|NAME={name}"))
            .row("PhysicalFile", &format!("PHYFILEID={id}|NAME={name}|DDNAMEINPUT={name}|{cells}"))
            .row("LF-PF-Association", &format!("LFPFASSOCID={id}|LOGFILEID={id}|PHYFILEID={id}"))
            .row("LR-LF-Association", &format!("LRLFASSOCID={id}|LOGRECID={id}|LOGFILEID={id}"))
    }

    /// Adds the view `id` of the file `source`. Each column has a format and its logic, and their ids are `id * 100` and up.
    pub fn view(
        &mut self,
        id: usize,
        cells: &str,
        (source, logic): (usize, &str),
        columns: &[(&str, &str)],
    ) -> &mut Self {
        self.last_id += 1;
        let link = format!("VIEWID={id}|VIEWSOURCEID={}", self.last_id);
        for (column, (format, logic)) in (id * 100..).zip(columns) {
            self.row(
                "View-Column",
                &format!(
                    "VIEWID={id}|VIEWCOLUMNID={column}|COLUMNNUMBER={column}|{}",
                    format_cells(format)
                ),
            );
            self.row(
                "View-Column-Source",
                &format!("{link}|VIEWCOLUMNID={column}|EXTRACTCALCLOGIC={logic}"),
            );
        }
        self.row("View", &format!("VIEWID={id}|NAME=view{id}|{cells}"))
            .row("View-Source", &format!("{link}|INLRLFASSOCID={source}|{logic}"))
    }

    pub fn xml(&self) -> String {
        let tables: String =
            self.tables.iter().map(|(name, rows)| format!("<{name}>\n{rows}</{name}>\n")).collect();
        format!(
            "<?xml version=\"1.0\"?>\n<safrxml>\n<Generation><Record><XMLVERSION>3</XMLVERSION></Record></Generation>\n{tables}</safrxml>\n"
        )
    }
}

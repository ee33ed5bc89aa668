//! The extract phase: a keyroll view for each source of a SAFR view.

use super::body::{Body, Found, all_found};
use super::catalog::{Catalog, Dataset, dd_name, medium};
use super::column::{Column, Stored};
use super::format::Storage;
use super::logic::{Condition, Destination, Expression, Logic, Statement, Written};
use super::names::dataset_name;
use super::operand::{Kind, Operand, Origin};
use super::safr_view::{SafrView, Source, in_column, in_part};
use super::statement::has_any;
use super::tables::{Outcome, Row, Tables};

/// Where the rows of a view that has a format phase go.
pub enum Rows<'a> {
    /// They are finished, and go to the view's own output, which sorts them.
    Finished,
    /// To this destination of a WRITE, for further views.
    Onward(&'a str),
}

struct Extract<'v, 't> {
    view: &'v SafrView<'t>,
    rows: &'v Rows<'v>,
    /// The columns as this phase stores them, each with the spaces before it.
    columns: Vec<(usize, Column<'t>)>,
}

/// The physical file that `{LOGICAL.PHYSICAL}` names.
pub fn file_named<'t>(tables: &'t Tables, name: &str) -> Option<&'t Row> {
    tables.having("PhysicalFile", "NAME", name.rsplit('.').next()?.trim()).first().copied()
}

/// The text of the views that do the extract phase of `view`, whose keyroll name is `name`.
pub fn extract<'t>(
    catalog: &mut Catalog<'t>,
    view: &SafrView<'t>,
    name: &str,
    rows: &Rows,
) -> Outcome<Vec<String>> {
    let extract = Extract { view, rows, columns: laid_out(view, rows)? };
    let mut inputs = Vec::new();
    for source in &view.sources {
        inputs.extend(datasets(catalog, source)?.into_iter().map(|dataset| (source, dataset)));
    }
    if inputs.len() > 1 && view.row.has("EXTRACTMAXRECCNT") {
        return Err("a limit on its records is not translated for several sources".into());
    }
    let has_own_name = inputs.len() == 1 && matches!(rows, Rows::Finished);
    let translate = |(source, dataset): (&Source<'t>, Dataset)| {
        let name = if has_own_name {
            name.to_owned()
        } else {
            catalog.view_names.claim(&format!("{name}-{:.12}", dataset.name))
        };
        let mut names = catalog.layouts[dataset.layout].names.clone();
        view.columns.iter().for_each(|column| _ = names.claim(&column.name));
        let reads = dataset.name.clone();
        let mut body = Body::new(
            catalog,
            Some(Found { record: source.record, dataset, lookups: Vec::new() }),
            names,
        );
        extract.translate(&mut body, source).map(|()| body.finish(&name, &reads))
    };
    inputs.into_iter().map(translate).collect()
}

fn laid_out<'t>(view: &SafrView<'t>, rows: &Rows) -> Outcome<Vec<(usize, Column<'t>)>> {
    let mut end = 0;
    let place = |column: &Column<'t>| {
        let gap = match rows {
            Rows::Onward(_) => return Ok((0, column.extracted())),
            Rows::Finished if view.is_report() => 0,
            Rows::Finished if view.has_format_phase() => {
                column.row.number::<u16>("SPACESBEFORECOLUMN")?.into()
            }
            Rows::Finished => {
                usize::from(column.row.number::<u16>("EXTRAREAPOSITION")?).saturating_sub(end + 1)
            }
        };
        end += gap + column.format.len;
        Ok((gap, column.clone()))
    };
    view.columns.iter().map(place).collect()
}

/// What a source reads. Several files become one pipe, unless PRIOR must start anew in each.
fn datasets(catalog: &mut Catalog, source: &Source) -> Outcome<Vec<Dataset>> {
    let files = catalog.files_of(source.association)?;
    if catalog.is_buffer(files[0])? {
        catalog.parm()?;
        let name = selected_entity(catalog, source).ok_or(
            "it reads the common-key buffer, and its filter does not pick one entity by name",
        )?;
        return Ok(vec![catalog.entity(&name, source.record)?]);
    } else if files.len() == 1
        || source.all_logic().any(|logic| logic.has_prior)
        || files.iter().any(|file| medium(file) == Some("token"))
    {
        return files.iter().map(|file| catalog.input(file, source.record)).collect();
    }
    let logical_file =
        catalog.tables.follow(source.association, "LOGFILEID", "LogicalFile", "LOGFILEID")?;
    Ok(vec![catalog.concatenation(logical_file, &files, source.record)?])
}

/// The entity that a source's filter requires in the first field of the buffer's prefix.
fn selected_entity(catalog: &Catalog, source: &Source) -> Option<String> {
    fn required(condition: &Condition, is_first_field: &dyn Fn(&str) -> bool) -> Option<String> {
        match condition {
            Condition::Compare(Expression::Field(field), operator, Expression::Text(name))
                if operator == "=" && is_first_field(&field.name) =>
            {
                Some(name.trim().to_owned())
            }
            Condition::Parenthesised(inner) => required(inner, is_first_field),
            Condition::Joined("AND", parts) => {
                parts.iter().find_map(|part| required(part, is_first_field))
            }
            _ => None,
        }
    }
    let fields = catalog.tables.having("LRField", "LOGRECID", source.record.text("LOGRECID"));
    let is_first_field = |name: &str| {
        fields.iter().any(|field| {
            field.text("NAME").eq_ignore_ascii_case(name) && field.text("FIXEDSTARTPOS") == "1"
        })
    };
    match &source.filter.statements[..] {
        [Statement::Filter { selects: true, condition: Some(condition) }] => {
            required(condition, &is_first_field)
        }
        _ => None,
    }
}

fn is_write(statement: &Statement) -> bool {
    matches!(statement, Statement::Write(..))
}

impl<'t> Extract<'_, 't> {
    fn translate(&self, body: &mut Body<'_, 't>, source: &Source<'t>) -> Outcome<()> {
        in_part("its filter", body.filter(&source.filter))?;
        if self.view.row.has("EXTRACTMAXRECCNT") {
            body.limit(self.view.row.number("EXTRACTMAXRECCNT")?);
        }
        for (at, logic) in source.columns.iter().enumerate() {
            in_column(at, self.column(body, at, logic))?;
        }
        body.comments(&source.record_logic.comments);
        if source.record_logic.statements.is_empty() {
            return self.write(body, None, &Destination::Default);
        }
        in_part(
            "its record logic",
            body.statements(&source.record_logic.statements, &mut |body, statement| {
                self.statement(body, None, statement)
            }),
        )
    }

    fn column(&self, body: &mut Body<'_, 't>, at: usize, logic: &Logic) -> Outcome<()> {
        let (gap, column) = &self.columns[at];
        let has_later_numbers =
            self.columns[at + 1..].iter().any(|(_, later)| !later.format.is_text());
        if has_later_numbers && has_any(&logic.statements, &is_write) {
            return Err("its WRITE has only the columns so far, and later ones are numbers".into());
        }
        body.comments(&logic.comments);
        if *gap > 0 {
            body.declare("FILLER", &format!("PIC X({gap})"), None);
        }
        let own = Operand::stored(format!("{{{}}}", column.name), column.format);
        if let [Statement::Assign(None, value)] = &logic.statements[..]
            && !logic.columns_read.contains(&(at + 1))
        {
            let value = body.value_for(value, column.format.len)?;
            let stored = column.store(&value)?;
            match missed(column, &value)? {
                None => body.declare_with(column, stored)?,
                Some(missed) => {
                    body.declare_with(column, missed)?;
                    body.choose(&all_found(&value.needs), &column.name, stored, None);
                }
            }
            body.columns.push(own);
        } else {
            body.declare(&column.name, &column.picture()?, None);
            body.columns.push(own);
            body.statements(&logic.statements, &mut |body, statement| {
                self.statement(body, Some(at), statement)
            })?;
        }
        body.end_unit();
        Ok(())
    }

    /// `current` is the position of the column whose logic this is.
    fn statement(
        &self,
        body: &mut Body<'_, 't>,
        current: Option<usize>,
        statement: &Statement,
    ) -> Outcome<()> {
        match statement {
            Statement::Assign(number, value) => {
                let at = number
                    .map_or(current, |number| number.checked_sub(1))
                    .filter(|&at| at < body.columns.len());
                let (_, column) =
                    &self.columns[at.ok_or("it sets a column that is not there yet")?];
                let value = body.value_for(value, column.format.len)?;
                let stored = column.store(&value)?;
                match missed(column, &value)? {
                    None => body.set(&column.name, stored),
                    missed => body.choose(&all_found(&value.needs), &column.name, stored, missed),
                }
                Ok(())
            }
            Statement::Write(written, destination) => self.write(body, *written, destination),
            _ => Err("only a filter can select or skip".into()),
        }
    }

    fn write(
        &self,
        body: &mut Body<'_, 't>,
        written: Option<Written>,
        destination: &Destination,
    ) -> Outcome<()> {
        let view = self.view;
        let usual = if view.has_format_phase() {
            Written::Extract
        } else if view.columns.is_empty() {
            Written::Input
        } else {
            Written::Data
        };
        let written = written.unwrap_or(usual);
        let pictures = self
            .columns
            .iter()
            .map(|(gap, column)| Ok(format!("{gap} {} {}", column.name, column.picture()?)));
        let (word, layout, len) = match written {
            Written::Input => {
                let input = body.source()?.dataset;
                if input.entity.is_some() {
                    return Err("it copies records out of the common-key buffer".into());
                }
                ("INPUT", input.name, body.catalog.layouts[input.layout].len)
            }
            _ if written != usual => return Err("only a view with a format phase writes SOURCE=VIEW, and only one without writes SOURCE=DATA".into()),
            _ => ("DATA", pictures.collect::<Outcome<String>>()?, self.columns.iter().map(|(gap, column)| gap + column.format.len).sum()),
        };
        let catalog = &mut *body.catalog;
        let to = match (written, self.rows, destination) {
            (Written::Extract, _, Destination::File(_)) => {
                return Err("it writes SAFR's own extract records to a file".into());
            }
            (Written::Extract, Rows::Onward(to), _) => (*to).to_owned(),
            (Written::Extract, Rows::Finished, _) | (_, _, Destination::Default) => {
                catalog.write_output(&view.dd, view.row, layout, len)
            }
            (_, _, Destination::Extract(number)) => {
                catalog.write_output(&format!("EXTR{number:03}"), view.row, layout, len)
            }
            (_, _, Destination::File(name)) => {
                let file = file_named(catalog.tables, name)
                    .ok_or_else(|| format!("the export has no file {}", dataset_name(name)))?;
                let id = file.text("PHYFILEID");
                match medium(file).filter(|_| !catalog.lessons.unread_carriers.contains(id)) {
                    None => {
                        catalog.write_output(&dd_name(file, "DDNAMEOUTPUT"), view.row, layout, len)
                    }
                    Some(medium) => {
                        let carrier = catalog.carrier(file, medium)?;
                        let layout = &mut catalog.layouts[carrier.layout];
                        layout.len = layout.len.max(len);
                        catalog.written_carriers.insert(id.to_owned());
                        format!("{}={{{}}}, MOVE=BYTES", medium.to_uppercase(), carrier.name)
                    }
                }
            }
        };
        body.line(format!("WRITE(SOURCE={word}, DEST={to})"));
        Ok(())
    }
}

/// What a column gets if a lookup for `value` finds nothing, unless the value of a missed lookup gives that anyway.
fn missed(column: &Column, value: &Operand) -> Outcome<Option<Stored>> {
    let is_text = column.format.storage == Storage::Text;
    let is_plain = match (&value.origin, value.kind) {
        (Origin::Stored(_), Kind::Text(_)) => {
            is_text
                && (value.date.is_none()
                    || column.format.date.is_none_or(|own| Some(own) == value.date))
        }
        (Origin::Stored(storage), Kind::Number(_)) => {
            !is_text && !storage.is_written_out() && value.date.is_none()
        }
        _ => false,
    };
    if value.needs.is_empty() || value.needs.len() == 1 && is_plain {
        return Ok(None);
    }
    let blank = if is_text {
        Operand::of_text(" ")
    } else {
        Operand::of_number("0").expect("it is a number")
    };
    column.store(&blank).map(Some)
}

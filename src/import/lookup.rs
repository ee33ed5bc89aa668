//! Lookup paths, as a LOOKUP for each step.

use super::body::{Body, Found};
use super::catalog::{listed, medium, quoted};
use super::column::fitted;
use super::entities::{ARRIVAL, ARRIVAL_DIGITS};
use super::format::{Format, Storage};
use super::layout::Field;
use super::names::dataset_name;
use super::operand::{Kind, Operand};
use super::tables::{Outcome, Row};

/// The search codes of the common-key buffer that go by an effective date.
const DATED_SEARCHES: [&str; 3] = ["E", "P", "N"];

/// One part of a key, as its step has it.
struct KeyPart<'t> {
    value: Operand,
    len: usize,
    /// The field that it is, if it is one.
    field: Option<(Found<'t>, Field)>,
}

/// The date and the symbols with which logic uses a path.
pub struct Arguments {
    pub date: Option<Operand>,
    pub symbols: Vec<(String, Operand)>,
}

impl<'t> Body<'_, 't> {
    /// The record at the end of the path of this `name`. It is looked up before the unit in hand, unless it
    /// has been already.
    pub fn follow_path(&mut self, name: &str, arguments: &Arguments) -> Outcome<Found<'t>> {
        let symbols: Vec<_> =
            arguments.symbols.iter().map(|(symbol, value)| (symbol, &value.text)).collect();
        let words = format!(
            "{} {:?} {symbols:?}",
            name.to_uppercase(),
            arguments.date.as_ref().map(|date| &date.text)
        );
        if let Some(found) = self.found.get(&words) {
            return Ok(found.clone());
        }
        let tables = self.catalog.tables;
        let path = *tables
            .having("Lookup", "NAME", name)
            .first()
            .ok_or_else(|| format!("the export has no lookup path {}", dataset_name(name)))?;
        let steps = tables.parts(path, "LOOKUPID", "Lookup-Step", "STEPSEQNBR");
        let mut records = vec![self.source()?];
        for (number, step) in (1..).zip(&steps) {
            let name = dataset_name(path.text("NAME"));
            let alias = self.names.claim(&if number == steps.len() {
                name
            } else {
                format!("{name}-step-{number}")
            });
            let found = self.step(step, alias, &records, arguments);
            records.push(found.map_err(|problem| {
                format!("the lookup path {}: {problem}", dataset_name(path.text("NAME")))
            })?);
        }
        let found = records
            .pop()
            .filter(|_| !steps.is_empty())
            .ok_or_else(|| path.problem("the lookup path has no step"))?;
        self.found.insert(words, found.clone());
        Ok(found)
    }

    /// `earlier` are the source record, and those of the earlier steps.
    fn step(
        &mut self,
        step: &Row,
        alias: String,
        earlier: &[Found<'t>],
        arguments: &Arguments,
    ) -> Outcome<Found<'t>> {
        let tables = self.catalog.tables;
        let target = tables.follow(step, "LRLFASSOCID", "LR-LF-Association", "LRLFASSOCID")?;
        let record = tables.follow(target, "LOGRECID", "LogicalRecord", "LOGRECID")?;
        let rows = tables.parts(step, "LOOKUPSTEPID", "Lookup-Source-Key", "KEYSEQNBR");
        let parts = rows
            .into_iter()
            .map(|row| self.key_part(row, earlier, arguments))
            .collect::<Outcome<Vec<_>>>()?;
        let lookups =
            [&earlier[earlier.len() - 1].lookups[..], std::slice::from_ref(&alias)].concat();
        if self.catalog.is_in_buffer(record)? {
            let entity: String = record.exact("LOOKUPEXITSTARTUP").chars().take(8).collect();
            let found =
                Found { record, dataset: self.catalog.entity(entity.trim(), record)?, lookups };
            return self.search_buffer(&alias, &found, &parts).map(|()| found);
        } else if record.has("LOOKUPEXITID") {
            return Err("it calls a lookup exit, which must be written anew for keyroll".into());
        }

        let files = self.catalog.files_of(target)?;
        let [file] = files[..] else {
            return Err("its target is not one physical file; join the files first".into());
        };
        let found = Found { record, dataset: self.catalog.input(file, record)?, lookups };
        let is_written = self.catalog.written.contains(file.text("PHYFILEID"));
        let clauses = match medium(file).filter(|_| is_written) {
            Some("token") => String::new(),
            Some(_) => return Err("a pipe cannot be searched".into()),
            None => self.search_file(&found, &parts, arguments)?,
        };
        let lookup = format!("LOOKUP {alias} IN {}{clauses}", found.dataset.name);
        // SAFR searches by bytes, so a key or a date that is no number finds nothing.
        let numbers = parts
            .iter()
            .map(|part| &part.value)
            .filter(|value| matches!(value.kind, Kind::Number(_)));
        let fields = numbers
            .chain(&arguments.date)
            .filter(|value| value.is_field() && clauses.contains(&value.text));
        let tests: Vec<_> = fields.map(|field| format!("ISNUMERIC({})", field.text)).collect();
        self.line_before(if tests.is_empty() {
            lookup
        } else {
            format!("IF {} THEN {lookup} ENDIF", tests.join(" AND "))
        });
        Ok(found)
    }

    fn key_part(
        &mut self,
        row: &Row,
        earlier: &[Found<'t>],
        arguments: &Arguments,
    ) -> Outcome<KeyPart<'t>> {
        let tables = self.catalog.tables;
        let len = row.number("VALUELEN")?;
        if row.text("FLDTYPE") != "0" {
            let given = arguments
                .symbols
                .iter()
                .find(|(symbol, _)| symbol.eq_ignore_ascii_case(row.text("SYMBOLICNAME")));
            let value = given.map_or_else(
                || Operand::of_text(row.exact("VALUE").trim_end()),
                |(_, value)| value.clone(),
            );
            return Ok(KeyPart { value, len, field: None });
        }
        let field = tables.follow(row, "LRFIELDID", "LRField", "LRFIELDID")?;
        let mut owners =
            earlier.iter().filter(|found| found.record.text("LOGRECID") == field.text("LOGRECID"));
        // Only a field of an earlier step names its file.
        let owner = if row.has("LRLFASSOCID") { owners.next_back() } else { owners.next() };
        let owner = owner.ok_or_else(|| {
            row.problem("this part of the key is in neither the source record nor an earlier step")
        })?;
        let field = Field::of(tables, field)?;
        let len = if len == 0 { field.format.len } else { len };
        Ok(KeyPart { value: self.read(owner, &field)?, len, field: Some((owner.clone(), field)) })
    }

    /// Declares the key of a file, and returns the clauses of a LOOKUP in it.
    fn search_file(
        &mut self,
        found: &Found<'t>,
        parts: &[KeyPart<'t>],
        arguments: &Arguments,
    ) -> Outcome<String> {
        let tables = self.catalog.tables;
        let field = |row: &Row, column| {
            Field::of(tables, tables.follow(row, column, "LRField", "LRFIELDID")?)
        };
        let index = *tables
            .parts(found.record, "LOGRECID", "LR-Index", "LRINDEXID")
            .first()
            .ok_or("its target has no primary key")?;
        let key = tables.parts(index, "LRINDEXID", "LR-IndexField", "FLDSEQNBR");
        let key =
            key.into_iter().map(|row| field(row, "LRFIELDID")).collect::<Outcome<Vec<_>>>()?;
        let names =
            key.iter().map(|field| self.name_of(found, field)).collect::<Outcome<Vec<_>>>()?;
        self.catalog.set("file", &found.dataset.name, "key", listed(&names));

        let is_aligned = parts.len() == key.len()
            && parts.iter().zip(&key).all(|(part, field)| part.len == field.format.len);
        let values = if is_aligned {
            parts
                .iter()
                .zip(&key)
                .map(|(part, field)| self.key_value(part, field.format))
                .collect::<Outcome<Vec<_>>>()?
        } else if key.iter().all(|field| field.format.is_text()) {
            let whole = self.joined(parts)?;
            let starts = key.iter().scan(1, |start, field| {
                Some((std::mem::replace(start, *start + field.format.len), field.format.len))
            });
            starts
                .map(|(start, len)| {
                    if key.len() == 1 {
                        whole.clone()
                    } else {
                        format!("SUBSTR({whole}, {start}, {len})")
                    }
                })
                .collect()
        } else {
            return Err("its key is put together across the numbers in its target's key".into());
        };
        let mut clauses = format!(" KEY({})", values.join(", "));
        if index.has("EFFDATEENDFLDID") && !index.has("EFFDATESTARTFLDID") {
            return Err("its target has an end date and no start date".into());
        }
        for (column, setting) in [("EFFDATESTARTFLDID", "effective"), ("EFFDATEENDFLDID", "until")]
            .into_iter()
            .filter(|(column, _)| index.has(column))
        {
            let date = field(index, column)?;
            let name = self.name_of(found, &date)?;
            self.catalog.set("file", &found.dataset.name, setting, quoted(&name));
            self.catalog.set(
                "file",
                &found.dataset.name,
                "effective_format",
                quoted(date.format.date.unwrap_or("CCYYMMDD")),
            );
        }
        if let Some(date) = arguments.date.as_ref().filter(|_| index.has("EFFDATESTARTFLDID")) {
            clauses += &format!(" ASOF {}", date.day()?);
        }
        Ok(clauses)
    }

    fn key_value(&mut self, part: &KeyPart<'t>, format: Format) -> Outcome<String> {
        let KeyPart { value, field, .. } = part;
        Ok(match (value.kind, field) {
            _ if !format.is_text() => fitted(value, format)?,
            (_, Some((owner, field))) if format.storage.is_written_out() => {
                self.read(owner, &field.cast(Storage::Text))?.text
            }
            (Kind::Number(_), _) => value.digits(format.len)?,
            (Kind::Text(len), _) if len > format.len => {
                format!("LEFT({}, {})", value.text, format.len)
            }
            (Kind::Text(_), _) => value.text.clone(),
        })
    }

    /// The bytes of all `parts`, one after another.
    fn joined(&mut self, parts: &[KeyPart<'t>]) -> Outcome<String> {
        let mut texts = Vec::new();
        for KeyPart { value, len, field } in parts {
            texts.push(match (field, value.literal()) {
                (Some((owner, field)), _) if field.format.len == *len => {
                    self.read(owner, &field.cast(Storage::Text))?.text
                }
                (_, Some(literal)) if *len <= crate::MAX_RECORD_BYTES => {
                    Operand::of_text(&format!("{literal:len$.len$}")).text
                }
                _ => format!(
                    "LEFT({}, {len})",
                    self.key_value(
                        &KeyPart { value: value.clone(), len: *len, field: None },
                        Format::text(*len)
                    )?
                ),
            });
        }
        Ok(texts.join(" & "))
    }

    /// The first part of the key is the search code. The buffer has only the records of the source's common key.
    fn search_buffer(
        &mut self,
        alias: &str,
        found: &Found<'t>,
        parts: &[KeyPart<'t>],
    ) -> Outcome<()> {
        let parm = self.catalog.parm()?;
        let source = self.source()?;
        let card_of = |found: &Found| {
            found
                .dataset
                .entity
                .map(|at| &parm.entities[at])
                .ok_or("its view does not read the common-key buffer")
        };
        let own = card_of(&source)?;
        let card = card_of(found)?;
        let (code, parts) = parts
            .split_first()
            .and_then(|(code, rest)| Some((code.value.literal()?, rest)))
            .ok_or("its key does not begin with a search code")?;
        let starts_with_own_key =
            parts.first().and_then(|part| part.field.as_ref()).is_some_and(|(owner, field)| {
                owner.lookups.is_empty() && field.offset == own.key.start
            });
        let key_len: usize = parts.iter().map(|part| part.len).sum();
        if DATED_SEARCHES.contains(&code) {
            return Err(format!("the search code {code} is not translated"));
        } else if !starts_with_own_key || key_len != card.key.len() {
            return Err(
                "its key is not the source's common key, followed by the rest of its target's key"
                    .into(),
            );
        }
        let entity = &found.dataset.name;
        let mut key = Vec::new();
        if let Some(rest) = card.rest_of_key(parm) {
            key.push(format!(
                "SUBSTR({}, {}, {})",
                self.joined(parts)?,
                parm.break_len + 1,
                rest.format.len
            ));
        }
        let clause = |key: &[String]| {
            if key.is_empty() { String::new() } else { format!(" KEY({})", key.join(", ")) }
        };
        let each = self.names.claim("each");
        let head = format!("FOR EACH {each} IN {entity}{}", clause(&key));
        if let Some((own_time, time)) = own.timestamp().zip(card.timestamp()) {
            let own_time = self.read(&source, &own_time)?.text;
            let time = self.name_of(found, &time)?;
            let latest = self.names.claim("latest-time");
            self.line_before(format!("LET {latest} = {own_time}"));
            if code != "X" {
                self.line_before(format!("{head}\n    IF {{{each}.{time}}} <= {own_time} THEN LET {latest} = {{{each}.{time}}} ENDIF\n  ENDFOR"));
            }
            key.push(format!("{{{latest}}}"));
        } else if card.has_arrival() && card.timestamp.is_none() && code != "R" {
            let first = self.names.claim("first-match");
            self.line_before(format!("LET {first} = {}", "9".repeat(ARRIVAL_DIGITS)));
            self.line_before(format!(
                "{head}\n    LET {first} = LEAST({{{first}}}, {{{each}.{ARRIVAL}}})\n  ENDFOR"
            ));
            key.push(format!("{{{first}}}"));
        }
        let required = if parm.allows_misses { "" } else { " REQUIRED" };
        self.line_before(format!("LOOKUP {alias} IN {entity}{}{required}", clause(&key)));
        Ok(())
    }
}

//! `export`: an entity's records in key order, as they are, in an open format, or one by one.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use jiff::civil::Date;

use super::Repository;
use super::spans::Spans;
use crate::convert::decode::Form;
use crate::convert::{Description, Format, Schema};
use crate::definition::calendar::check_year;
use crate::definition::{Entity, describe};
use crate::error::{Error, Result};
use crate::files::{
    DecodeOptions, Decoded, Decoding, Prefetched, RecordReader, RecordType, Reframer, batches,
    check_blksize,
};
use crate::merge::{Input, Keep, Kind, Lane, Tier, Tiers};
use crate::record::{Deferred, LineEnd, Origin, Recfm, Scratch, Sink, nothing_deferred};
use crate::view::{Filter, Shape};

/// A request for an entity's records, in key order.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Export {
    /// The entity's name.
    pub entity: String,
    /// Read this tier alone, as it is stored.
    pub tier: Option<Tier>,
    /// Give only the snapshot versions in force on this date.
    pub as_of: Option<Date>,
    /// Give each version of a snapshot that is no deletion, with `valid_from`, `valid_to` and `is_current`.
    pub spans: bool,
    /// Read the store as it was after this kept roll date.
    pub known_on: Option<Date>,
    /// The output's format. The default is the one that a file's ending names, or else raw, or CSV for `spans`.
    pub format: Option<Format>,
    /// How raw records are told apart.
    pub recfm: Recfm,
    /// The largest block of raw records, as in a [`FileFormat`](crate::files::FileFormat).
    pub blksize: Option<usize>,
    /// How lines of raw records end.
    pub line_end: Option<LineEnd>,
    /// Rules of the form `FIELD=VALUE:GROUP`, which pick the branch for each type of record.
    /// The default is the entity's own.
    pub when: Vec<String>,
    /// How an open format is written.
    pub decode: DecodeOptions,
    /// A condition in the view language. Only the records for which it holds are given.
    pub condition: Option<String>,
}

impl Export {
    /// An export of the whole entity.
    pub fn new(entity: impl Into<String>) -> Self {
        Self {
            entity: entity.into(),
            tier: None,
            as_of: None,
            spans: false,
            known_on: None,
            format: None,
            recfm: Recfm::F,
            blksize: None,
            line_end: None,
            when: Vec::new(),
            decode: DecodeOptions::default(),
            condition: None,
        }
    }

    fn shape<'e>(&self, entity: &'e Entity) -> &'e Arc<Shape> {
        match self.tier {
            _ if self.as_of.is_some() || self.spans => entity.shape.bare(),
            Some(_) => &entity.shape,
            None => entity.exported_shape(),
        }
    }

    fn usual_format(&self) -> Format {
        if self.spans || self.decode.into_tables.is_some() { Format::Csv } else { Format::Raw }
    }

    fn form(&self) -> Form {
        if self.spans { Form::Spans } else { Form::Records }
    }

    /// Which of the entity's records it asks for.
    fn keep(&self, entity: &Entity) -> Result<Keep> {
        let flag = if self.spans { "--spans" } else { "--as-of" };
        let kind = entity.rules.kind;
        if (self.spans || self.as_of.is_some()) && kind != Kind::Snapshot {
            let reason = format!(
                "`{}` is of kind {kind}, and only a snapshot entity has dated versions",
                entity.name
            );
            let instead = self.as_of.map_or("; `keyroll changes` lists what the kept rolls changed".into(), |date| {
 format!(" for today's records, or pass --known-on {date} for those after that day's roll")});
            return Err(Error::refused(reason, format!("leave {flag} out{instead}")));
        } else if self.spans && (self.as_of.is_some() || self.tier.is_some()) {
            return Err(Error::refused(
                "--spans gives the whole history",
                "leave --as-of and --tier out".to_owned(),
            ));
        }
        Ok(match (self.as_of, self.tier) {
            (Some(date), _) => check_year(date).map(|()| Keep::AsOf(date.into()))?,
            (None, Some(_)) => Keep::All,
            (None, None) => Keep::Live,
        })
    }
}

/// A caller's writer.
struct WriterSink<'a, W> {
    writer: W,
    entity: &'a str,
}

impl<W> WriterSink<'_, W> {
    fn failed(&self, cause: io::Error) -> Error {
        Error::system(format!("cannot write the export of {}", self.entity), cause)
    }
}

impl<W: Write + Send> Sink for WriterSink<'_, W> {
    fn place(&mut self, bytes: &[u8]) -> Result<Deferred> {
        self.writer.write_all(bytes).map_err(|cause| self.failed(cause))?;
        Ok(nothing_deferred())
    }
}

impl Repository {
    /// Writes the entity's records to `out`: back to back, unless the request says otherwise.
    /// After an error, `out` may have some. [`export_file`](Self::export_file) also gives the
    /// warnings of an open format.
    pub fn export(&self, request: &Export, out: impl Write + Send) -> Result<()> {
        let format = request.format.unwrap_or(request.usual_format());
        let mut description = self.describe_export(request, format)?;
        let mut sink = WriterSink { writer: out, entity: &request.entity };
        if format == Format::Raw {
            self.export_raw(request, &description, &mut sink)?;
        } else {
            let mut decoding = Decoding::new(&request.decode, format, None, &mut description)?
                .in_form(request.form())?;
            decoding.open_others(|path| self.output(Some(path), &[]))?;
            self.export_decoded(request, &description, decoding, &mut sink)?;
        }
        sink.writer.flush().map_err(|cause| sink.failed(cause))
    }

    /// Writes the entity's records to a file, whole or not at all; `-` is standard output.
    pub fn export_file(&self, request: &Export, output: impl AsRef<Path>) -> Result<Decoded> {
        let path = output.as_ref();
        let format = request.format.or(Format::of(path)).unwrap_or(request.usual_format());
        let mut description = self.describe_export(request, format)?;
        let create = |path: &Path| self.output(Some(path), &[]);
        let warnings =
            self.filter(request, None)?.map_or(Vec::new(), |filter| filter.warnings().to_vec());
        if format == Format::Raw {
            let output = create(path)?;
            let mut output =
                if description.framing.is_readable() { output } else { output.for_binary()? };
            self.export_raw(request, &description, &mut output)?;
            return output.finish().map(|()| Decoded { warnings, ..Decoded::default() });
        }
        let mut decoding = Decoding::new(&request.decode, format, Some(path), &mut description)?
            .in_form(request.form())?;
        let mut output = decoding.open_outputs(path, create)?;
        let mut decoded = self.export_decoded(request, &description, decoding, &mut output)?;
        decoded.warnings.extend(warnings);
        output.finish().map(|()| decoded)
    }

    /// The entity's records, one by one, all of the generation that is current now. Of the
    /// request, only `entity`, `tier`, `as_of`, `known_on`, `when` and `condition` apply.
    pub fn records(&self, request: &Export) -> Result<RecordReader> {
        let request = &Export { spans: false, ..request.clone() };
        let shape = request.shape(self.definition.stored_entity(&request.entity)?);
        let record_type = RecordType::new(with_rules(&shape.schema, &request.when)?, shape.len());
        let mut blocks = self.scan_ahead(request)?;
        let mut first = blocks.next().transpose()?;
        let next_records = move |_| match first.take() {
            Some(records) => Ok(records),
            None => blocks.next().unwrap_or(Ok(Vec::new())),
        };
        Ok(RecordReader::new(record_type, Vec::new(), batches(shape.len(), next_records)))
    }

    /// Checks the options of an export in `format`, and describes its records.
    fn describe_export(&self, request: &Export, format: Format) -> Result<Description> {
        let entity = self.definition.stored_entity(&request.entity)?;
        let mut description = describe(request.shape(entity), request.recfm);
        description.framing.block_bytes = check_blksize(request.blksize)?;
        description.framing.line_end = request.line_end;
        if format == Format::Raw {
            if request.spans {
                return Err(Error::refused(
                    "raw records have no room for the dates of --spans",
                    "pass --format csv, jsonl or parquet".to_owned(),
                ));
            } else if request.decode.needs_open_format() || !request.when.is_empty() {
                return Err(Error::refused(
                    "a raw export has every byte of every record",
                    "pass --format csv, jsonl or parquet".to_owned(),
                ));
            }
        } else if request.recfm == Recfm::F {
            description.schema = with_rules(&description.schema, &request.when)?;
        } else {
            let reason = "--recfm frames raw records, and this export is not raw";
            return Err(Error::refused(reason, None));
        }
        Ok(description)
    }

    fn export_raw(
        &self,
        request: &Export,
        description: &Description,
        output: &mut dyn Sink,
    ) -> Result<()> {
        let mut reframer = Reframer::new(description, &request.entity);
        self.scan(request, |records| reframer.write(records, output))?;
        reframer.finish(output)
    }

    fn export_decoded(
        &self,
        request: &Export,
        description: &Description,
        decoding: Decoding,
        output: &mut dyn Sink,
    ) -> Result<Decoded> {
        let name = format!("the export of {}", request.entity);
        decoding.run_blocks(
            description,
            &name,
            self.settings.threads,
            self.scan_ahead(request)?,
            output,
        )
    }

    /// A pass pushes records and a reader pulls them, so the pass gets a thread of its own. No
    /// block is empty.
    fn scan_ahead(&self, request: &Export) -> Result<Prefetched<Vec<u8>>> {
        let repository = self.clone();
        let request = request.clone();
        Prefetched::spawn(move |send| {
            repository.scan(&request, |records| {
                if records.is_empty() { Ok(()) } else { send(records.to_vec()) }
            })
        })
    }

    /// The request's condition. `date` is the one that the store stands at.
    fn filter(&self, request: &Export, date: Option<Date>) -> Result<Option<Filter>> {
        let shape = &self.definition.stored_entity(&request.entity)?.shape;
        let date = date.unwrap_or_else(|| jiff::ZonedDateTime::now().date());
        let filter =
            request.condition.as_ref().map(|condition| Filter::new(condition, shape, date));
        Ok(filter.transpose()?.map(|filter| filter.with_calendar(&self.definition.calendar.fiscal)))
    }

    /// Hands `write` the entity's records or spans, many at a time.
    fn scan(
        &self,
        request: &Export,
        mut write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let entity = self.definition.stored_entity(&request.entity)?;
        let rules = &entity.rules;
        let keep = request.keep(entity)?;
        let (manifest, partitions) = self.read_known(
            request.known_on,
            |name| name == entity.name,
            |manifest| {
                let entries = manifest.entities[&entity.name].partitions();
                let wanted =
                    entries.filter(|(tier, _)| request.tier.is_none_or(|wanted| wanted == *tier));
                self.store.open_partitions(wanted, rules)
            },
        )?;
        let inputs =
            partitions.iter().map(|(tier, partition)| Input::Carried(*tier, partition)).collect();
        let lane = Lane { keep, ..Lane::new(rules, inputs) };
        let wanted_len = request.shape(entity).len();
        let filter = self.filter(request, manifest.date)?;
        let origin = Origin::new(format!("the entity `{}`", entity.name), None);
        if request.spans {
            let spans = Spans { shown_len: wanted_len, filter: filter.as_ref(), origin: &origin };
            let write = |rows: &[u8]| self.settings.check_interruption().and_then(|()| write(rows));
            return self.pass(Scratch::system()).emit(
                vec![Lane::for_visitor(rules, &partitions, Tiers::ALL)],
                &spans,
                write,
            );
        }
        let mut cut = Vec::new();
        let mut kept = Vec::new();
        let mut first = 0;
        let write = |all: &[u8]| {
            let mut records = all;
            self.settings.check_interruption()?;
            if let Some(filter) = &filter {
                kept.clear();
                filter.sift(records, rules.record_len, first, &origin, &mut kept)?;
                first += (records.len() / rules.record_len) as u64;
                records = &kept;
            }
            if wanted_len == rules.record_len {
                return write(records);
            }
            cut.clear();
            records
                .chunks(rules.record_len)
                .for_each(|record| cut.extend_from_slice(&record[..wanted_len]));
            write(&cut)
        };
        self.pass(Scratch::system()).run(lane, write).map(drop)
    }
}

/// The request's rules take the place of the entity's.
fn with_rules(schema: &Schema, when: &[String]) -> Result<Schema> {
    if when.is_empty() { Ok(schema.clone()) } else { schema.with_when(when) }
}

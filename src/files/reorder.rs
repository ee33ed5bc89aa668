//! What `merge` and `sort` share: files go in, and one comes out in their framing.

use std::path::{Path, PathBuf};

use super::padded::{LENGTH_BYTES, split_length};
use super::source::Source;
use super::{FileFormat, condition};
use crate::convert::Description;
use crate::error::{Error, Result, counted};
use crate::merge::{Key, KeyField, Kind, Pass, Rules};
use crate::record::{
    Deferred, Framer, Framing, Output, Records, Scratch, Sink, check_one_standard_input,
    nothing_deferred,
};
use crate::settings::Settings;
use crate::view::Filter;

/// Makes the output, given the inputs that it must not replace.
pub type Create = fn(&Path, &[PathBuf], &Framing) -> Result<Output>;

pub struct Reorder<'a> {
    pub files: &'a [PathBuf],
    pub key: &'a [String],
    /// `Event` if every record is kept.
    pub kind: Kind,
    pub output: &'a Path,
    pub condition: Option<&'a str>,
    pub create: Create,
}

/// Rules for ordering plain files by `key`. With `with_lengths`, each record is followed by its
/// true length.
pub fn rules(
    description: &Description,
    key: &[String],
    kind: Kind,
    with_lengths: bool,
) -> Result<Rules> {
    let schema = &description.schema;
    let fields = key.iter().map(|name| KeyField::named(&schema.layout, name));
    let fields: Vec<_> = fields.collect::<Result<_, _>>()?;
    let record_len = description.framing.record_len;
    if let Some(field) = fields.iter().find(|field| field.bytes.end > record_len) {
        return Err(Error::refused(
            format!("`{}` lies beyond the records' {record_len} bytes", field.name),
            None,
        ));
    }
    let key = Key::alone(fields, schema.dialect.codepage.clone());
    Ok(Rules::new(kind, record_len + if with_lengths { LENGTH_BYTES } else { 0 }, key))
}

/// Writes records in their file's framing.
struct Writer<'a> {
    output: &'a mut Output,
    framing: &'a Framing,
    /// Unless the file is plain, its records come padded and with their lengths.
    framer: Option<Framer<'a>>,
    settings: &'a Settings,
}

impl Sink for Writer<'_> {
    fn place(&mut self, records: &[u8]) -> Result<Deferred> {
        if self.framer.is_some() {
            return self.write(records).map(|()| nothing_deferred());
        }
        self.settings.check_interruption()?;
        self.output.place(records)
    }

    fn write(&mut self, records: &[u8]) -> Result<()> {
        self.settings.check_interruption()?;
        let Some(framer) = &mut self.framer else { return self.output.write(records) };
        let mut bytes = Vec::new();
        for record in records.chunks(self.framing.record_len + LENGTH_BYTES).map(split_length) {
            Framer::check(self.framing, record, "")
                .map_err(|problem| Error::refused(problem, None))?;
            framer.write(record, "", &mut bytes);
        }
        self.output.write(&bytes)
    }
}

impl FileFormat {
    /// Has `arrange` write the records of the files, and say how many gave way to `another`. Returns
    /// notes for the user.
    pub(super) fn reorder(
        &self,
        request: &Reorder,
        settings: &Settings,
        another: &str,
        arrange: impl FnOnce(&[&dyn Records], &Rules, &Pass, &mut dyn Sink) -> Result<u64>,
    ) -> Result<Vec<String>> {
        let &Reorder { files, key, kind, output, condition, create } = request;
        let (description, copybooks) = self.describe()?;
        let framing = &description.framing;
        let mut output = create(output, &[files, &copybooks].concat(), framing)?;
        let is_framed = !description.is_plain();
        let rules = rules(&description, key, kind, is_framed)?;
        let filter = condition::filter(condition, &description)?;
        check_one_standard_input(files)?;
        let sources =
            files.iter().map(|path| Source::open_among(files.len(), path, description.clone()));
        let mut sources = sources.collect::<Result<Vec<_>>>()?;
        if kind == Kind::Event
            && !is_framed
            && filter.is_none()
            && let Some(len) = sources.iter().map(|source| source.file.len()).sum()
        {
            output.expect_len(len);
        }
        let settings = &settings.bounded();
        let framer = is_framed.then(|| Framer::new(framing));
        let mut writer = Writer { output: &mut output, framing, framer, settings };
        let run = |sources: &mut [Source]| {
            let whole: Vec<_> =
                sources.iter_mut().map(|source| source.records(is_framed)).collect();
            let sifted = filter
                .iter()
                .flat_map(|filter| whole.iter().map(|own| condition::sifted(own, filter)));
            let sifted: Vec<_> =
                sifted.map(|spool| spool.map(|own| own.records())).collect::<Result<_>>()?;
            let streams: Vec<&dyn Records> = match filter {
                Some(_) => sifted.iter().map(|own| own as _).collect(),
                None => whole.iter().map(|own| own as _).collect(),
            };
            arrange(&streams, &rules, &settings.pass(Scratch::system(), usize::MAX), &mut writer)
        };
        let dropped = run(&mut sources)
            .map_err(|error| sources.iter().fold(error, |error, source| source.explain(error)))?;
        let mut end = Vec::new();
        writer.framer.iter_mut().for_each(|framer| framer.finish(&mut end));
        output.write(&end)?;
        output.finish()?;
        let gave_way = (dropped > 0).then(|| {
            format!("{} gave way to {another} with the same key", counted(dropped, "record"))
        });
        let doubts = filter.iter().flat_map(Filter::warnings).cloned();
        Ok(sources
            .into_iter()
            .flat_map(|source| source.notes)
            .chain(gave_way)
            .chain(doubts)
            .collect())
    }
}

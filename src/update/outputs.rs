//! Takes what views write to their channels, and makes the outputs' files of it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::rejects::{self, Rejects};
use crate::convert::Format;
use crate::convert::decode::{self, Decoder};
use crate::definition::{OutputOptions, describe};
use crate::error::{Error, IoContext, Result, counted};
use crate::files::convert::{Reframer, batches};
use crate::record::{Origin, Output, Recfm, Records, Scratch, Sink, Spool, each_block};
use crate::repository::Repository;
use crate::store::{NewFiles, OutputEntry, OutputWriter};
use crate::update::{OutputReport, RejectsReport};
use crate::view::{Dataset, Medium, Plan};

/// Where the files go.
pub enum Folder<'a> {
    /// Into the store, to be published in this folder. A dry run drops them.
    Published(String, Option<&'a NewFiles<'a>>),
    /// Among a plan's files, as bare records for its commit.
    Pieces(&'a NewFiles<'a>),
    /// Straight into this folder. None may replace one of these inputs.
    Plain(&'a Path, Vec<PathBuf>),
}

enum File {
    Staged(OutputWriter),
    Plain(Output),
    Dropped,
}

impl Sink for File {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Staged(file) => file.write(bytes),
            Self::Plain(file) => file.write(bytes),
            Self::Dropped => Ok(()),
        }
    }
}

/// An output, a pipe that a later step reads, or a feed that is being built.
#[derive(Default)]
pub struct Channel {
    /// Its records, if they must be read again or converted.
    pub spool: Option<Spool>,
    /// An output's path and file.
    file: Option<(String, File)>,
    /// The file takes the records as they come.
    is_direct: bool,
    bytes: u64,
}

impl Channel {
    pub fn spooled(name: String, scratch: &Scratch) -> Result<Self> {
        Ok(Self { spool: Some(Spool::new(Origin::new(name, None), scratch)?), ..Self::default() })
    }

    /// The file of a channel that is kept as a piece.
    pub fn take_piece(&mut self) -> Option<OutputWriter> {
        if let (_, File::Staged(file)) = self.file.take()? { Some(file) } else { None }
    }

    pub fn write(&mut self, records: &[u8]) -> Result<()> {
        self.bytes += records.len() as u64;
        self.spool.iter_mut().try_for_each(|spool| spool.file.append(records))?;
        self.file
            .iter_mut()
            .filter(|_| self.is_direct)
            .try_for_each(|(_, file)| file.write(records))
    }
}

/// The outputs' files, written and not yet in their places.
#[derive(Default)]
pub struct Written {
    pub reports: BTreeMap<String, OutputReport>,
    pub notes: Vec<String>,
    files: Vec<File>,
}

impl Written {
    /// Gives plain files their names, and returns the manifest's entries for staged ones.
    pub fn finish(self) -> Result<Vec<OutputEntry>> {
        let finish = |file| match file {
            File::Staged(file) => file.finish().map(Some),
            File::Plain(file) => file.finish().map(|()| None),
            File::Dropped => Ok(None),
        };
        self.files.into_iter().filter_map(|file| finish(file).transpose()).collect()
    }
}

pub struct Outputs<'a> {
    pub repository: &'a Repository,
    pub folder: &'a Folder<'a>,
}

impl Outputs<'_> {
    /// A channel for each dataset. Those that nothing writes are idle.
    pub fn open(
        &self,
        plan: &Plan,
        steps: Range<usize>,
        scratch: &Scratch,
    ) -> Result<Vec<Channel>> {
        let program = &self.repository.definition.views;
        let (catalog, written) = (
            &program.catalog,
            plan.steps.iter().flat_map(|step| step.written(program)).collect::<Vec<_>>(),
        );
        let open = |dataset| {
            let is_output = catalog.medium(dataset) == Some(Medium::Output);
            if !written.contains(&dataset) || matches!(dataset, Dataset::Entity(_)) {
                return Ok(Channel::default());
            }
            let is_read = plan.readings(program, dataset) > 0;
            let spooled = |is_needed| {
                if is_needed {
                    Channel::spooled(catalog.describe(dataset), scratch)
                } else {
                    Ok(Channel::default())
                }
            };
            if let Folder::Pieces(_) = self.folder {
                let is_own = plan.steps[steps.clone()]
                    .iter()
                    .any(|step| step.written(program).contains(&dataset));
                let file = (is_own && (is_output || is_read))
                    .then(|| self.create(dataset, &format!("{}-dat", program.channel(dataset))))
                    .transpose()?;
                return Ok(Channel { file, is_direct: true, ..spooled(is_read)? });
            }
            let OutputOptions { format, recfm, .. } = self.options(dataset);
            let is_direct = is_output && format == Format::Raw && recfm == Recfm::F;
            let channel = spooled(is_output && !is_direct || is_read)?;
            let file = is_output.then(|| self.create(dataset, format.ending())).transpose()?;
            Ok(Channel { file, is_direct, ..channel })
        };
        catalog.datasets().map(open).collect()
    }

    fn options(&self, dataset: Dataset) -> OutputOptions {
        let Dataset::Destination(at) = dataset else { return OutputOptions::default() };
        self.repository.definition.outputs.get(at).copied().unwrap_or_default()
    }

    fn create(&self, output: Dataset, ending: &str) -> Result<(String, File)> {
        let name = format!("{}.{ending}", self.repository.definition.views.catalog.name(output));
        match self.folder {
            Folder::Pieces(files) => Ok((name.clone(), File::Staged(files.output(name)?))),
            Folder::Published(folder, files) => {
                let path = format!("{folder}/{name}");
                let staged = files.map(|files| files.output(path.clone())).transpose()?;
                Ok((path, staged.map_or(File::Dropped, File::Staged)))
            }
            Folder::Plain(folder, inputs) => {
                let (path, inputs) =
                    (folder.join(name), inputs.iter().map(|input| &**input).collect::<Vec<_>>());
                self.repository.refuse_inside_store(&path)?;
                std::fs::create_dir_all(folder).or_cannot("create", folder)?;
                Ok((
                    path.display().to_string(),
                    File::Plain(self.repository.output(Some(&path), &inputs)?),
                ))
            }
        }
    }

    /// Converts the outputs that wait in spools, and adds the copybooks of raw ones.
    pub fn close(&self, channels: Vec<Channel>) -> Result<Written> {
        let (catalog, mut written) =
            (&self.repository.definition.views.catalog, Written::default());
        for (dataset, Channel { spool, file, is_direct, bytes }) in catalog.datasets().zip(channels)
        {
            let (Some((path, mut file)), Some(shape)) = (file, catalog.shape(dataset)) else {
                continue;
            };
            let (name, options) = (catalog.name(dataset), self.options(dataset));
            if let Some(spool) = spool.filter(|_| !is_direct) {
                written.notes.extend(self.convert(&mut spool.records(), dataset, &mut file)?);
            }
            written.files.push(file);
            if options.format == Format::Raw {
                let (_, mut copybook) = self.create(dataset, "cpy")?;
                copybook.write(shape.copybook(&format!("The layout of {name}.dat.")).as_bytes())?;
                written.files.push(copybook);
            }
            written.reports.insert(
                name.to_owned(),
                OutputReport { path, records: bytes / shape.len() as u64 },
            );
        }
        Ok(written)
    }

    /// Writes each entity's or file's rejects beside the outputs.
    pub fn add_rejects(
        &self,
        rejects: &Rejects,
        written: &mut Written,
    ) -> Result<BTreeMap<String, RejectsReport>> {
        let (definition, mut reports) = (&self.repository.definition, BTreeMap::new());
        for &(dataset, ref rejected) in &rejects.all {
            let mut paths = Vec::new();
            for (ending, bytes) in rejects::files(definition, dataset, rejected) {
                let (path, mut file) = self.create(dataset, ending)?;
                file.write(&bytes)?;
                paths.push(path);
                written.files.push(file);
            }
            let report = RejectsReport {
                records: rejected.len() as u64,
                path: paths.remove(1),
                reasons: paths.remove(0),
            };
            reports.insert(definition.views.catalog.name(dataset).to_owned(), report);
        }
        Ok(reports)
    }

    /// Returns notes for the user.
    fn convert(
        &self,
        records: &mut dyn Records,
        output: Dataset,
        file: &mut File,
    ) -> Result<Vec<String>> {
        let (OutputOptions { format, recfm, exact }, name) =
            (self.options(output), &records.origin().name);
        let shape = self.repository.definition.views.catalog.shape(output).expect("it is written");
        let description = &describe(shape, recfm);
        if format == Format::Raw {
            let mut reframer = Reframer::new(description, name);
            each_block(records, shape.len(), |block| reframer.write(block, file))?;
            return reframer.finish(file).map(|()| Vec::new());
        }
        let options = &decode::Options { exact, ..decode::Options::new(format, None) };
        let next_records = |weight: usize| {
            let mut bytes = vec![0; weight.next_multiple_of(shape.len())];
            records.read(&mut bytes).map(|len| bytes.truncate(len)).map(|()| bytes)
        };
        let decoder =
            Decoder { description, options, name, threads: self.repository.settings.threads };
        let tally =
            decoder.run(batches(shape.len(), next_records), file, None).map_err(|mut error| {
                if let Error::Data(error) = &mut error {
                    error.offset = None;
                    error.help.get_or_insert_with(|| {
                        "a raw output takes any bytes; an open format needs valid fields".into()
                    });
                }
                error
            })?;
        let guarded = "got a leading ' so as not to run as a formula; `exact = true` leaves it out";
        let counts = [
            (tally.blanks, "blank or low-value numeric field", "written as null"),
            (tally.guarded, "text cell", guarded),
        ];
        let notes = counts.into_iter().filter(|(count, ..)| *count > 0);
        Ok(notes
            .map(|(count, noun, what)| format!("{name}: {} {what}", counted(count, noun)))
            .collect())
    }
}

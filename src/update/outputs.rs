//! Makes the outputs' files, and those of the rejects.

use std::collections::BTreeMap;

use super::channel::{Channel, OutputFile, record_len};
use super::controls::control_records;
use super::print::print;
use super::rejects::{self, Rejects};
use super::{Mode, OutputReport, RejectsReport, Request};
use crate::convert::Format;
use crate::convert::decode::{self, DecodeInput, Decoder};
use crate::definition::{Entity, OutputOptions, describe};
use crate::error::{Error, Result, counted};
use crate::files::Reframer;
use crate::ids::EntityId;
use crate::merge::Pass;
use crate::record::{Backlog, Records, Scratch, Sink, Spool, each_block};
use crate::store::OutputEntry;
use crate::view::{Dataset, Medium, Step};

/// The outputs' files, written and not yet in their places.
#[derive(Default)]
pub struct Written {
    /// What the user should know about how they were converted.
    pub notes: Vec<String>,
    files: Vec<OutputFile>,
}

impl Written {
    /// Gives plain files their names, and returns the manifest's entries for staged ones.
    pub fn finish(self) -> Result<Vec<OutputEntry>> {
        let mut entries = Vec::new();
        for file in self.files {
            match file {
                OutputFile::Staged(file) => entries.push(file.finish()?),
                OutputFile::Plain(file) => file.finish()?,
                OutputFile::Dropped => {}
            }
        }
        Ok(entries)
    }

    /// Converts the outputs that wait in spools, and adds the copybooks of raw ones.
    pub(super) fn add_outputs(
        &mut self,
        request: &Request,
        pass: &Pass,
        channels: Vec<Channel>,
    ) -> Result<BTreeMap<String, OutputReport>> {
        let catalog = &request.definition.views.catalog;
        let mut reports = BTreeMap::new();
        for (dataset, mut channel) in catalog.datasets().zip(channels) {
            let Some((path, mut file)) = channel.file.take() else { continue };
            channel.sort(request, dataset, pass)?;
            let Some(shape) = catalog.shape(dataset) else { continue };
            let name = catalog.name(dataset);
            if let Some(spool) = channel.spool.filter(|_| !channel.is_direct) {
                self.notes.extend(convert(request, &spool, dataset, &mut file)?);
            }
            self.files.push(file);
            if request.definition.output(dataset).is_raw() {
                let (_, mut copybook) = create(request, dataset, "cpy")?;
                copybook.write(shape.copybook(&format!("The layout of {name}.dat.")).as_bytes())?;
                self.files.push(copybook);
            }
            let records = channel.written_bytes / shape.len() as u64;
            reports.insert(name.to_owned(), OutputReport { path, records });
        }
        Ok(reports)
    }

    /// Takes the file of an entity's expired records, and adds its copybook.
    pub(super) fn add_expired(
        &mut self,
        request: &Request,
        entity: EntityId,
        file: OutputFile,
    ) -> Result<()> {
        let Entity { name, shape, .. } = &request.definition.entities[entity];
        let (_, mut copybook) = create(request, Dataset::Entity(entity), "expired.cpy")?;
        copybook.write(shape.copybook(&format!("The layout of {name}.expired.dat.")).as_bytes())?;
        self.files.extend([file, copybook]);
        Ok(())
    }

    /// Writes each entity's or file's rejects beside the outputs.
    pub(super) fn add_rejects(
        &mut self,
        request: &Request,
        rejects: &Rejects,
    ) -> Result<BTreeMap<String, RejectsReport>> {
        let mut reports = BTreeMap::new();
        for &(dataset, ref rejected) in &rejects.all {
            let mut paths = Vec::new();
            for (ending, bytes) in rejects::files(request.definition, dataset, rejected) {
                let (path, mut file) = create(request, dataset, ending)?;
                file.write(&bytes)?;
                paths.push(path);
                self.files.push(file);
            }
            let report = RejectsReport {
                records: rejected.len() as u64,
                path: paths.remove(1),
                reasons: paths.remove(0),
            };
            reports.insert(request.definition.views.catalog.name(dataset).to_owned(), report);
        }
        Ok(reports)
    }
}

/// The channel for what the plan's views write to `dataset`. An entity gets its own at each step.
pub fn open_channel(request: &Request, dataset: Dataset, scratch: &Scratch) -> Result<Channel> {
    let program = &request.definition.views;
    let steps = &request.plan.steps;
    let is_written_in =
        |steps: &[Step]| steps.iter().any(|step| step.written(program).contains(&dataset));
    if !is_written_in(steps) || matches!(dataset, Dataset::Entity(_)) {
        return Ok(Channel::default());
    }
    let is_output = program.catalog.medium(dataset) == Some(Medium::Output);
    let is_read = request.plan.readings(program, dataset) > 0;
    let options = request.definition.output(dataset);
    // The parts of a plan leave bare records, which its commit converts.
    let is_for_plan = matches!(request.mode, Mode::Plan { .. } | Mode::Shard { .. });
    let is_direct = is_for_plan || is_output && options.is_written_as_it_comes();
    let mut channel = Channel::default();
    if is_read || is_output && !is_direct {
        channel = Channel::spooled(
            program.catalog.describe(dataset),
            record_len(program, dataset),
            scratch,
        )?;
    }
    channel.is_direct = is_direct;
    if !is_for_plan && is_output {
        channel.file = Some(create(request, dataset, options.ending())?);
    } else if is_for_plan && (is_output || is_read) && is_written_in(&steps[request.steps()]) {
        let ending = format!("{}-dat", program.channel(dataset));
        channel.file = Some(create(request, dataset, &ending)?);
    }
    Ok(channel)
}

/// The file for the entity's expired records, if this process merges and any may expire.
pub fn open_expired(request: &Request, entity: &Entity) -> Result<Option<(String, OutputFile)>> {
    let is_needed = entity.expires_in(request.moves) && !matches!(request.mode, Mode::Plan { .. });
    is_needed.then(|| create_named(request, format!("{}.expired.dat", entity.name))).transpose()
}

/// Returns the file's path, as the report shows it, and the file.
fn create(request: &Request, dataset: Dataset, ending: &str) -> Result<(String, OutputFile)> {
    create_named(request, format!("{}.{ending}", request.definition.views.catalog.name(dataset)))
}

fn create_named(request: &Request, name: String) -> Result<(String, OutputFile)> {
    Ok(match &request.mode {
        Mode::Plan { files } | Mode::Shard { files, .. } => {
            (name.clone(), OutputFile::Staged(files.output(name)?))
        }
        Mode::Commit { files, folder } | Mode::Join { files, folder } => {
            let path = format!("{folder}/{name}");
            (path.clone(), OutputFile::Staged(files.output(path)?))
        }
        Mode::DryRun { folder } => (format!("{folder}/{name}"), OutputFile::Dropped),
        Mode::Folder { path, create } => {
            let path = path.join(name);
            (path.display().to_string(), OutputFile::Plain(create(&path)?))
        }
    })
}

/// Writes an output's records in its format. Returns notes for the user.
fn convert(
    request: &Request,
    spool: &Spool,
    output: Dataset,
    file: &mut OutputFile,
) -> Result<Vec<String>> {
    let options @ &OutputOptions { format, recfm, exact, .. } = request.definition.output(output);
    let records = &spool.records();
    let name = &records.origin().name;
    let shape = request.definition.views.catalog.shape(output).expect("it is written");
    let description = &describe(shape, recfm);
    if let Some(report) = &options.report {
        return print(report, shape, spool, request.options.date, file).map(|()| Vec::new());
    } else if format == Format::Raw {
        let [header, trailer] = control_records(options, shape, spool, request.options.date)?;
        let mut reframer = Reframer::new(description, name);
        header.iter().try_for_each(|record| reframer.write_control(record, file))?;
        each_block(records, 1, |block| reframer.write(block, file))?;
        trailer.iter().try_for_each(|record| reframer.write_control(record, file))?;
        return reframer.finish(file).map(|()| Vec::new());
    }
    let options = &decode::Options { exact, ..decode::Options::new(format, None) };
    let decoder = Decoder { description, options, name, threads: request.settings.threads };
    let tally = decoder
        .run(DecodeInput::Stream(Backlog::new(records)), file, &mut [], None)
        .map_err(|mut error| {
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

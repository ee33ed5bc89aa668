//! `query`: runs a view that is not in the definition, for its output alone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;

use super::{Repository, Run};
use crate::convert::Format;
use crate::convert::encode::EncodeOptions;
use crate::error::{Error, IoContext, Result, counted};
use crate::ids::DestinationId;
use crate::source::{self, SourceFile};
use crate::view::{Dataset, Medium, Program};

/// A request to run views that the definition does not list. It stores nothing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Query {
    /// The text of one or more views.
    pub text: String,
    /// What messages call that text.
    pub name: String,
    /// The file for the output that none of them reads; `-` is standard output.
    pub output: PathBuf,
    /// The output's format. The default is the one that the file's ending names, or else CSV.
    pub format: Option<Format>,
    /// Leave CSV text that would run as a formula as it is.
    pub exact: bool,
    /// As for a [`Run`].
    pub date: Option<Date>,
    /// As for a [`Run`].
    pub feeds: Vec<(String, PathBuf)>,
    /// Sort the feeds, stably, instead of requiring them in order.
    pub sort_feeds: bool,
    /// How feeds in CSV or JSON Lines are read.
    pub encode: EncodeOptions,
    /// The name and value of each `PARAM`.
    pub parameters: Vec<(String, String)>,
}

impl Query {
    /// A query of the views in `text`.
    pub fn new(text: impl Into<String>, output: impl Into<PathBuf>) -> Self {
        Self {
            text: text.into(),
            name: "the query".into(),
            output: output.into(),
            format: None,
            exact: false,
            date: None,
            feeds: Vec::new(),
            sort_feeds: false,
            encode: EncodeOptions::default(),
            parameters: Vec::new(),
        }
    }

    /// A query of the views in a file.
    pub fn of_file(path: impl AsRef<Path>, output: impl Into<PathBuf>) -> Result<Self> {
        let path = path.as_ref();
        let query = Self::new(source::decode(&source::read_bytes(path)?), output);
        Ok(Self { name: path.display().to_string(), ..query })
    }
}

/// What a query met on its way.
#[derive(Debug)]
#[non_exhaustive]
pub struct Queried {
    /// What the user should know about how files were read and written.
    pub notes: Vec<String>,
    /// What compiles, but is almost surely not what was meant, and any records that were rejected.
    pub warnings: Vec<String>,
}

impl Repository {
    /// Runs the views of a query, with the definition's writers that they need.
    pub fn query(&self, query: &Query) -> Result<Queried> {
        let text = query.text.replace("\r\n", "\n").replace('\r', "\n");
        let mut definition = self.definition.with_views(SourceFile::new(&query.name, text))?;
        let mut views: Vec<_> =
            definition.views.views.iter().map(|view| view.name.clone()).collect();
        views.retain(|name| self.definition.views.view_named(name).is_err());
        let answer = answer(&definition.views, &views)?;
        let format = query.format.or(Format::of(&query.output)).unwrap_or(Format::Csv);
        definition.outputs[answer].reformat(format);
        definition.outputs[answer].exact = query.exact;
        let file_name = format!(
            "{}.{}",
            definition.views.catalog.destinations[answer].name.text,
            format.ending()
        );
        let mut warnings = definition.views.warnings.clone();
        warnings.retain(|warning| !self.view_warnings().contains(warning));

        let others = tempfile::tempdir().or_cannot("create a folder in", &std::env::temp_dir())?;
        let Query { date, feeds, sort_feeds, encode, parameters, .. } = query.clone();
        let run =
            Run { date, feeds, sort_feeds, encode, parameters, views, ..Run::new(others.path()) };
        let repository = Self { definition: Arc::new(definition), ..self.clone() };
        let inputs: Vec<_> =
            run.feeds.iter().map(|(_, path)| &**path).chain([Path::new(&query.name)]).collect();
        let ran = repository.run_into(&run, &|path| {
            if !path.ends_with(&file_name) {
                return repository.output(Some(path), &[]);
            }
            let output = repository.output(Some(&query.output), &inputs)?;
            if matches!(format, Format::Raw | Format::Parquet | Format::Arrow) {
                output.for_binary()
            } else {
                Ok(output)
            }
        })?;
        let rejects = ran.report.rejects.iter();
        warnings.extend(
            rejects
                .map(|(name, own)| format!("{name}: {} rejected", counted(own.records, "record"))),
        );
        Ok(Queried { notes: ran.notes, warnings })
    }
}

/// The one output that the views of these `names` write, and do not use themselves.
fn answer(program: &Program, names: &[String]) -> Result<DestinationId> {
    let own =
        || program.views.iter().filter(|view| names.contains(&view.name)).map(|view| &view.uses);
    let is_answer = |&to: &Dataset| {
        program.catalog.medium(to) == Some(Medium::Output)
            && own().flat_map(|uses| uses.needs()).all(|need| need != to)
    };
    let mut outputs: Vec<_> =
        own().flat_map(|uses| uses.writes.iter().copied()).filter(is_answer).collect();
    outputs.sort();
    outputs.dedup();
    let (reason, way_out) = match outputs[..] {
        [Dataset::Destination(only)] => return Ok(only),
        [] => (
            "the query writes no output".to_owned(),
            "write a view such as: VIEW q READS policy FROM ALL ENDVIEW",
        ),
        _ => {
            let listed: Vec<_> = outputs.iter().map(|&to| program.catalog.name(to)).collect();
            (
                format!("a query has one output, and this has {}", listed.join(", ")),
                "list its file under `views` in keyroll.toml, and use `keyroll run`",
            )
        }
    };
    Err(Error::refused(reason, way_out.to_owned()))
}

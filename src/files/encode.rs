//! `encode`: CSV, JSON Lines or Parquet to records.

use std::path::{Path, PathBuf};

use super::FileFormat;
use super::file_format::create_for_records;
use crate::convert::encode::{EncodeOptions, Encoder};
use crate::convert::{Description, Format};
use crate::error::{Result, counted};
use crate::record::{Deferred, Framing, InputFile, Output, Recfm, Sink};
use crate::settings::Settings;

/// The longest record of a data set that is not spanned, with any length word.
const ZOS_RECORD_BYTES: usize = 32_760;

/// A request to convert CSV or JSON Lines to a file of records.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Encode {
    /// The file of CSV or JSON Lines.
    pub file: PathBuf,
    /// The file to write.
    pub output: PathBuf,
    /// How `file` is read.
    pub options: EncodeOptions,
}

impl Encode {
    /// A conversion that works out the form of `file` from its ending and its contents.
    pub fn new(file: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), output: output.into(), options: EncodeOptions::default() }
    }
}

/// What a conversion to records met on its way.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Encoded {
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
}

impl FileFormat {
    /// Converts `file`, which is CSV or JSON Lines, to records.
    pub fn encode(
        &self,
        file: impl AsRef<Path>,
        output: impl AsRef<Path>,
        settings: &Settings,
    ) -> Result<Vec<String>> {
        let request = Encode::new(file.as_ref(), output.as_ref());
        let (description, mut inputs) = self.describe()?;
        inputs.push(request.file.clone());
        let output = Output::create(Some(&request.output), &inputs)?;
        convert(&request, &description, output, settings)
    }

    /// Converts a file to records, with every option of `keyroll encode`. Like that command, it
    /// refuses to write binary records to a terminal, or under an ending such as `.csv`.
    pub fn encode_with(&self, request: &Encode, settings: &Settings) -> Result<Encoded> {
        let (description, mut inputs) = self.describe()?;
        inputs.push(request.file.clone());
        let output = create_for_records(&request.output, &inputs, &description.framing)?;
        convert(request, &description, output, settings).map(|notes| Encoded { notes })
    }
}

/// An output that fails once its job is interrupted.
struct Interruptible<'a> {
    output: &'a mut Output,
    settings: &'a Settings,
}

impl Sink for Interruptible<'_> {
    fn place(&mut self, bytes: &[u8]) -> Result<Deferred> {
        self.settings.check_interruption()?;
        self.output.place(bytes)
    }
}

/// Returns notes for the user.
fn convert(
    request: &Encode,
    description: &Description,
    mut output: Output,
    settings: &Settings,
) -> Result<Vec<String>> {
    let mut options = request.options.clone();
    options.format = options.format.or(Format::of(&request.file));
    let mut file = InputFile::open(&request.file)?;
    let mut encoder = Encoder::open(&mut file, description, &options, None)?;
    let mut sink = Interruptible { output: &mut output, settings };
    encoder
        .run(settings.bounded().threads, &mut sink, &|done, total| settings.report(done, total))?;
    let mut notes = encoder.take_notes();
    notes.extend_from_slice(&description.schema.layout.warnings);
    let Framing { recfm, record_len, .. } = description.framing;
    if matches!(recfm, Recfm::F | Recfm::V | Recfm::Vb)
        && record_len + 4 * usize::from(recfm != Recfm::F) > ZOS_RECORD_BYTES
    {
        notes.push(format!(
            "a record may have {}, which is more than z/OS takes without --recfm vbs",
            counted(record_len as u64, "byte")
        ));
    }
    output.finish().map(|()| notes)
}

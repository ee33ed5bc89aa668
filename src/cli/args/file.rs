//! The flags that describe a mainframe file, and what they resolve to.

use std::path::{Path, PathBuf};

use clap::builder::TypedValueParser;
use clap::{Args, ValueEnum};

use super::choices::choice;
use super::values::codepage;
use crate::{
    CopybookOptions, FileFormat, Floats, Lengths, LineEnd, MAX_RECORD_BYTES, Recfm, SourceFormat,
    Tables,
};

#[derive(Args)]
#[command(next_help_heading = "Copybook")]
pub struct CopybookFlags {
    /// Keep only this 01, of several
    #[arg(long, value_name = "NAME")]
    record: Option<String>,
    /// A folder in which COPY looks, after the copybook's own
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Replace text throughout, as REPLACING does: :TAG:=WS
    #[arg(long, value_name = "FROM=TO", value_parser = replacement)]
    replace: Vec<(String, String)>,
    /// Which columns hold code [default: worked out from the text]
    #[arg(long, value_name = "FORMAT", value_parser = choice::<SourceFormat>())]
    source_format: Option<SourceFormat>,
    /// In edited pictures, a comma is the decimal point
    #[arg(long)]
    decimal_point_is_comma: bool,
    /// What follows a DEPENDING ON table
    #[arg(long, value_parser = choice::<Tables>(), default_value = "moving")]
    tables: Tables,
}

fn replacement(text: &str) -> Result<(String, String), String> {
    let by = text
        .split_once(" BY ")
        .or_else(|| text.split_once(" by "))
        .or_else(|| text.split_once("====="))
        .or_else(|| text.split_once('='));
    let parts = by.filter(|(from, _)| !from.trim_matches(['=', ' ']).is_empty());
    parts
        .map(|(from, to)| (from.into(), to.into()))
        .ok_or_else(|| "expected FROM=TO, such as :TAG:=WS".into())
}

impl CopybookFlags {
    pub fn options(&self) -> CopybookOptions {
        let mut options = CopybookOptions::default();
        options.include = self.include.clone();
        options.replace = self.replace.clone();
        options.record = self.record.clone();
        options.source_format = self.source_format;
        options.decimal_point_is_comma = self.decimal_point_is_comma;
        options.tables = self.tables;
        options
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Departure {
    /// The low byte comes first
    LittleEndian,
    /// The length is in the last two bytes
    SecondHalfword,
    /// The length does not count the word's own four bytes
    ExcludesItself,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Mainframe file")]
pub struct FileFlags {
    /// 037, 1047, 500, 1140, 930 and others, perhaps with ",swaplfnl"; or ascii, windows-1252,
    /// shift_jis, utf-8, perhaps with ",microfocus" to write minus as p-y [default: 037]
    #[arg(long, value_name = "NAME", value_parser = codepage)]
    codepage: Option<String>,
    /// How records are told apart [default: f, or v with --length-word]
    #[arg(long, value_parser = choice::<Recfm>(), ignore_case = true)]
    pub recfm: Option<Recfm>,
    /// The record length, if it is not the copybook's
    #[arg(long, value_name = "BYTES")]
    lrecl: Option<usize>,
    /// Pick the REDEFINES branch or 01 for a type of record; *:GROUP takes all other types
    #[arg(long, value_name = "FIELD=VALUE:GROUP")]
    when: Vec<String>,
    /// How COMP-1 and COMP-2 are stored [default: hex]
    #[arg(long, value_parser = choice::<Floats>())]
    floats: Option<Floats>,
    /// How the length words depart from IBM's
    #[arg(long, value_name = "A,B", value_enum, value_delimiter = ',', group = "length")]
    length_word: Vec<Departure>,
    /// No length words: this field holds the length, or with +N, N bytes less than it
    #[arg(long, value_name = "FIELD[+N]", group = "length")]
    length_field: Option<String>,
    /// No length words: a type of record has this length
    #[arg(long, value_name = "FIELD=VALUE:BYTES", group = "length")]
    length_when: Vec<String>,
    /// No length words: a record ends where its fields do, by DEPENDING ON and --when
    #[arg(long, group = "length")]
    length_layout: bool,
}

// What is not data. `encode` takes these so that one set of flags serves both ways; what it writes
// of a header or trailer comes from `_bytes`.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Mainframe file")]
pub struct SkipFlags {
    /// Pass over this many records at the start
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_header: u16,
    /// Pass over this many records at the end
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_trailer: u8,
    /// Pass over this many bytes before the first record
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=MAX_RECORD_BYTES as i64))]
    header_bytes: u32,
    /// Pass over this many bytes after the last record
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=MAX_RECORD_BYTES as i64))]
    trailer_bytes: u32,
}

/// The choices that a file leaves open, when it is written.
#[derive(Args)]
#[command(next_help_heading = "Mainframe file")]
pub struct WriteFlags {
    /// The largest block, for vb and vbs; above 32760, blocks get extended length words [default: 27998]
    #[arg(long, value_name = "BYTES", value_parser = blksize())]
    pub blksize: Option<usize>,
    /// How lines end, for text [default: lf in ASCII, and NL in EBCDIC]
    #[arg(long, value_name = "END", value_parser = choice::<LineEnd>())]
    pub line_end: Option<LineEnd>,
}

fn blksize() -> impl TypedValueParser<Value = usize> {
    let (least, most) = FileFormat::BLKSIZES.into_inner();
    clap::value_parser!(u32).range(least as i64..=most as i64).map(|len| len as usize)
}

impl FileFlags {
    pub fn format(&self, copybook: &Path, flags: &CopybookFlags, skip: &SkipFlags) -> FileFormat {
        let mut format = FileFormat::new(copybook);
        format.copybook_options = flags.options();
        self.applied_to(format, skip)
    }

    /// Whether they say anything but how records are told apart.
    pub fn say_more_than_recfm(&self, skip: &SkipFlags) -> bool {
        *self != Self { recfm: self.recfm, ..Self::default() } || *skip != SkipFlags::default()
    }

    pub fn applied_to(&self, mut format: FileFormat, skip: &SkipFlags) -> FileFormat {
        format.codepage = self.codepage.clone().unwrap_or(format.codepage);
        format.recfm =
            self.recfm.unwrap_or(if self.length_word.is_empty() { Recfm::F } else { Recfm::V });
        format.lrecl = self.lrecl.or(format.lrecl);
        if !self.when.is_empty() {
            format.when = self.when.clone();
        }
        format.floats = self.floats.unwrap_or(format.floats);
        let departs = |departure| self.length_word.contains(&departure);
        format.length_word.little_endian = departs(Departure::LittleEndian);
        format.length_word.second_halfword = departs(Departure::SecondHalfword);
        format.length_word.excludes_itself = departs(Departure::ExcludesItself);
        format.lengths = match &self.length_field {
            Some(field) => Some(Lengths::Field(field.clone())),
            None if self.length_when.is_empty() => self.length_layout.then_some(Lengths::Layout),
            None => Some(Lengths::When(self.length_when.clone())),
        };
        format.skip_header = skip.skip_header;
        format.skip_trailer = skip.skip_trailer;
        format.header_bytes = skip.header_bytes as usize;
        format.trailer_bytes = skip.trailer_bytes as usize;
        format
    }
}

/// A copybook, and all that describes the file with it.
#[derive(Args)]
pub struct Described {
    /// The copybook that describes the records
    #[arg(long, value_name = "FILE")]
    copybook: PathBuf,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    flags: CopybookFlags,
}

impl Described {
    pub fn format(&self, skip: &SkipFlags) -> FileFormat {
        self.file.format(&self.copybook, &self.flags, skip)
    }

    pub fn format_to_write(&self, skip: &SkipFlags, write: &WriteFlags) -> FileFormat {
        let mut format = self.format(skip);
        format.blksize = write.blksize;
        format.line_end = write.line_end;
        format
    }
}

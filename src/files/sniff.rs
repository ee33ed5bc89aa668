//! `sniff`: what a file seems to be, and whether a copybook fits it.

use std::path::Path;

use super::FileFormat;
use super::source::Source;
use crate::codec::{CodePage, Family, likely_pages};
use crate::convert::diagnose::{self, Scope};
use crate::convert::{Description, Profile, profile};
use crate::error::{Error, Result, counted, grouped};
use crate::record::Sample;
use crate::record::{Framing, InputFile, Recfm};

/// What a file seems to be.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sniffed {
    /// The findings, in the order in which to read them.
    pub findings: Vec<Finding>,
}

/// One thing that was found out about a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its subject, such as `code page`, `framing`, `record length` or `copybook`.
    pub label: &'static str,
    /// What was found, for people to read.
    pub text: String,
}

/// Guesses a file's framing and code page. With a `format`, it also reads the whole file to see
/// whether that fits.
pub fn sniff(file: impl AsRef<Path>, format: Option<&FileFormat>) -> Result<Sniffed> {
    let described = format.map(FileFormat::describe).transpose()?;
    let findings = examine(file.as_ref(), described.as_ref().map(|(description, _)| description))?;
    let findings = findings.into_iter().map(|(label, text)| Finding { label, text });
    Ok(Sniffed { findings: findings.collect() })
}

impl FileFormat {
    /// Reads the whole of `file`, and says what each field holds.
    pub fn profile(&self, file: impl AsRef<Path>) -> Result<Profile> {
        let mut source = Source::open(file.as_ref(), self.describe()?.0)?;
        profile(&source.description, &mut source.file).map_err(|error| source.explain(error))
    }
}

/// The label and text of each finding.
type Findings = Vec<(&'static str, String)>;

fn examine(path: &Path, description: Option<&Description>) -> Result<Findings> {
    let mut file = InputFile::open(path)?;
    let sample = file.sample().clone();
    let size = sample.file_len.map_or_else(
        || format!("more than {}", counted(sample.bytes.len() as u64, "byte")),
        |len| counted(len, "byte"),
    );
    let mut findings = vec![(
        "size",
        size + &file
            .compression()
            .map(|name| format!(", once {name} is undone"))
            .unwrap_or_default(),
    )];
    let foreign = diagnose::foreign("", &sample.bytes);
    if sample.bytes.is_empty() || foreign.is_some() {
        findings.extend(foreign.map(|error| {
            ("format", format!("{}; {}", error.problem, error.help.unwrap_or_default()))
        }));
        return Ok(findings);
    }
    let mut verdict = Vec::new();
    let fits = description
        .map(|description| judge(description, &mut file, &sample, &mut verdict))
        .transpose()?;
    let known_len = description
        .filter(|description| fits == Some(true) && description.is_plain())
        .map(|description| description.framing.record_len);
    let mut flags = Vec::new();
    let codepage = match Family::of(&sample.bytes) {
        Some(Family::Ebcdic) => {
            let pages = likely_pages(&sample.bytes);
            flags.extend(pages.first().map(|page| format!("--codepage {page}")));
            findings.push((
                "code page",
                match &pages[..] {
                    [] => "EBCDIC; nothing in it speaks against 037".to_owned(),
                    pages => format!("EBCDIC, probably {}", pages.join(" or ")),
                },
            ));
            CodePage::default()
        }
        Some(Family::Ascii) => {
            let name = if sample.bytes.is_ascii() {
                "ascii"
            } else if sample.bytes.utf8_chunks().count() == 1 {
                "utf-8"
            } else {
                "windows-1252"
            };
            flags.push(format!("--codepage {name}"));
            findings.push((
                "code page",
                if name == "ascii" {
                    "ASCII".to_owned()
                } else {
                    format!("ASCII, probably {name}")
                },
            ));
            CodePage::usual(Family::Ascii)
        }
        None => {
            findings.push(("code page", "unknown: there is too little text".to_owned()));
            CodePage::default()
        }
    };
    let framing = guess_framing(&sample, &codepage, known_len, &mut findings);
    flags.extend(framing.as_ref().map(|framing| match framing.recfm {
        Recfm::F => format!("--recfm f --lrecl {}", framing.record_len),
        _ => framing.flags(),
    }));
    let given = description.map(|description| &description.framing);
    if framing
        .as_ref()
        .or(given)
        .is_some_and(|framing| diagnose::is_in_ascii_order(framing, &codepage, &sample))
    {
        findings.push((
            "order",
            "its records are sorted in ASCII order, which is not EBCDIC's".to_owned(),
        ));
    }
    findings.extend((!flags.is_empty()).then(|| ("flags", flags.join(" "))));
    Ok([findings, verdict].concat())
}

/// `known_len` is that of a copybook which fits every record.
fn guess_framing(
    sample: &Sample,
    codepage: &CodePage,
    known_len: Option<usize>,
    findings: &mut Findings,
) -> Option<Framing> {
    let lines = sample.is_text(codepage.family()).then(|| Framing::new(Recfm::Text, 0, codepage));
    if let Some(framing) = sample.length_words().or(lines) {
        let lengths: Vec<_> = sample
            .records(&framing, None)
            .0
            .frames
            .iter()
            .map(|frame| frame.bytes.len() as u64)
            .collect();
        let [least, most] = [lengths.iter().min(), lengths.iter().max()]
            .map(|len| grouped(len.copied().unwrap_or(0)));
        findings.push((
            "framing",
            match framing.recfm {
                Recfm::Text => "lines of text",
                Recfm::V => "variable: each record has a length word",
                Recfm::Vb => "variable and blocked: each record and block has a length word",
                _ => "variable, blocked and spanned",
            }
            .to_owned(),
        ));
        findings.push((
            "record length",
            if least == most { most } else { format!("{least} to {most}") },
        ));
        return Some(framing);
    }
    // Where two types of record take turns, the pattern that repeats is two records long.
    let halved = |len: usize| {
        if sample.file_len.is_some_and(|all| 2 * (all % len as u64) == len as u64) {
            len / 2
        } else {
            len
        }
    };
    let Some(len) = known_len.or(sample.record_len().map(halved)) else {
        findings.push((
            "framing",
            "unknown: it has no length words, no lines, and no pattern that repeats".to_owned(),
        ));
        return None;
    };
    findings.push(("framing", "fixed".to_owned()));
    findings.push(("record length", format!("probably {}", grouped(len as u64))));
    if let Some(end) = [2, 1]
        .into_iter()
        .find(|&end| len > end && sample.line_end_after(len - end, 2) == Some(end))
    {
        findings.push((
            "damage",
            format!(
                "a line end follows each {} bytes, as after a transfer in text mode",
                len - end
            ),
        ));
    }
    if let Some(over @ 1..) = sample.file_len.map(|file_len| file_len % len as u64) {
        findings.push((
            "damage",
            format!(
                "{} are left over: the last record is cut off, or there is a header",
                counted(over, "byte")
            ),
        ));
    }
    Some(Framing::new(Recfm::F, len, codepage))
}

/// Reads the whole file as described, up to the first thing that does not fit. Says whether all does, beyond doubt.
fn judge(
    description: &Description,
    file: &mut InputFile,
    sample: &Sample,
    findings: &mut Findings,
) -> Result<bool> {
    let cause = || diagnose::cause(description, sample, &Scope::Flags);
    match diagnose::scan(description, file) {
        Ok(records) => {
            let doubt = diagnose::doubt(description, sample);
            findings.push((
                "copybook",
                match doubt {
                    None => format!("fits all {}", counted(records, "record")),
                    Some(_) => format!(
                        "finds nothing invalid in {}, but may not fit",
                        counted(records, "record")
                    ),
                },
            ));
            findings.extend(doubt.clone().map(|doubt| ("likely cause", doubt)));
            Ok(doubt.is_none())
        }
        Err(Error::Data(error)) => {
            findings.push(("copybook", format!("does not fit: {error}")));
            findings.extend(cause().map(|cause| ("likely cause", cause)));
            Ok(false)
        }
        Err(other) => Err(other),
    }
}

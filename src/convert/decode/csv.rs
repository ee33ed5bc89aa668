//! Writes CSV. Values are decoded straight into the output, and quoted there if they need it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::form::{Column, Entry, Kind};
use super::options::Options;
use super::template::Template;
use super::writer::{TEXT_BATCH_BYTES, TEXT_PIECE_BYTES, WriteError, Writer};
use crate::codec::{Decimal, Value, encode_open, is_plain};
use crate::convert::Schema;
use crate::convert::formula::needs_guard;
use crate::convert::row::Row;
use crate::convert::schema::Cell;
use crate::error::{Error, Result};
use crate::record::Sink;

pub struct CsvWriter<'a> {
    schema: &'a Schema,
    options: &'a Options,
    columns: Vec<Cell>,
    form: Vec<Column>,
    template: Option<Template<'a>>,
}

impl<'a> CsvWriter<'a> {
    pub fn new(schema: &'a Schema, form: Vec<Column>, options: &'a Options) -> Self {
        let columns: Vec<_> = schema.headed_columns().into_iter().map(|(_, cell)| cell).collect();
        let delimiter = options.delimiter;
        let template = || {
            let mut template = Template::new(schema, Some(delimiter))
                .filter(|_| options.encoding == UTF_8 && b",;|\t".contains(&delimiter))?;
            for (left, &cell) in (0..columns.len()).rev().zip(&columns) {
                template.field(cell)?;
                template.literal(&[if left == 0 { b'\n' } else { delimiter }]);
            }
            Some(template)
        };
        Self { schema, options, form, template: template(), columns }
    }

    /// Writes a record's cells, each with a delimiter after it. Returns how many were guarded.
    #[inline]
    fn push_record(&self, row: Option<&mut Row>, out: &mut Vec<u8>) -> u64 {
        let delimiter = self.options.delimiter;
        let Some(row) = row else {
            out.resize(out.len() + self.columns.len(), delimiter);
            return 0;
        };
        let plain_is_safe = !is_plain(delimiter);
        let mut guarded = 0;
        for &cell in &self.columns {
            let start = out.len();
            row.with_value(
                cell,
                out,
                #[inline(always)]
                |value, out| match value {
                    Value::Text { plain: true } if plain_is_safe && !needs_guard(&out[start..]) => {
                    }
                    Value::Text { .. } => guarded += u64::from(self.finish_text(out, start)),
                    number => number.append_number(out),
                },
            );
            out.push(delimiter);
        }
        guarded
    }

    fn push_text(&self, text: &str, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(text.as_bytes());
        self.finish_text(out, start);
        out.push(self.options.delimiter);
    }

    /// Guards and quotes the text that ends `out`, from `start`. True if it was guarded.
    #[inline]
    fn finish_text(&self, out: &mut Vec<u8>, start: usize) -> bool {
        let text = &out[start..];
        let delimiter = self.options.delimiter;
        let guard = needs_guard(text) && !self.options.exact;
        let quote = text.iter().fold(false, |quote, &byte| {
            quote | (byte == delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r')
        });
        if guard {
            out.insert(start, b'\'');
        }
        if quote {
            let mut at = start;
            while let Some(found) = memchr::memchr(b'"', &out[at..]) {
                out.insert(at + found, b'"');
                at += found + 2;
            }
            out.insert(start, b'"');
            out.push(b'"');
        }
        guard
    }

    /// Ends the row that starts at `start`, each of whose cells a delimiter follows.
    #[inline]
    fn finish_row(&self, out: &mut Vec<u8>, start: usize, cells: usize) -> Result<(), String> {
        if out.len() - start == cells {
            // Quotes tell a blank record from a row that a spreadsheet left empty.
            out.splice(start..start, *b"\"\"");
        }
        out.pop();
        out.push(b'\n');
        if self.options.encoding != UTF_8 {
            let row = out.split_off(start);
            out.extend(transcode(&String::from_utf8_lossy(&row), self.options.encoding)?);
        }
        Ok(())
    }
}

fn transcode(text: &str, encoding: &'static Encoding) -> Result<Vec<u8>, String> {
    // encoding_rs reads UTF-16, but does not write it.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        return Ok(text
            .encode_utf16()
            .flat_map(if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes })
            .collect());
    }
    encode_open(encoding, text).map_err(|character| {
        format!("{} has no {character:?} (U+{:04X})", encoding.name(), u32::from(character))
    })
}

impl Writer for CsvWriter<'_> {
    type Piece = Vec<u8>;

    fn batch_bytes(&self) -> usize {
        TEXT_BATCH_BYTES
    }

    fn thread_bytes(&self) -> usize {
        4 * TEXT_PIECE_BYTES
    }

    fn begin(&self, output: &mut dyn Sink) -> Result<()> {
        let mut header = Vec::from(if [UTF_16LE, UTF_16BE].contains(&self.options.encoding) {
            "\u{FEFF}"
        } else {
            ""
        });
        for Column { name, kind } in self.form.iter().copied() {
            if kind != Kind::Record {
                self.push_text(name, &mut header);
                continue;
            }
            let joint = match name {
                "" => "",
                _ if self.schema.is_snake_case => "_",
                _ => ".",
            };
            for (own, _) in self.schema.headed_columns() {
                self.push_text(&format!("{name}{joint}{own}"), &mut header);
            }
        }
        self.finish_row(&mut header, 0, 0).map_err(|problem| {
            Error::refused(format!("cannot write the header: {problem}"), None)
        })?;
        output.write(&header)
    }

    #[inline]
    fn push(&self, entries: &mut [Entry], out: &mut Vec<u8>) -> Result<u64, WriteError> {
        let row_start = out.len();
        let mut guarded = 0;
        let mut cells = 0;
        for entry in entries {
            let text: Cow<str> = match entry {
                Entry::Record(row) => {
                    guarded += self.push_record(row.as_deref_mut(), out);
                    cells += self.columns.len();
                    continue;
                }
                Entry::Text(text) => (*text).into(),
                Entry::Date(date) => date.map(|date| date.to_string()).unwrap_or_default().into(),
                Entry::Number(number) => number.to_string().into(),
                Entry::Flag(flag) => flag.to_string().into(),
                Entry::Names(names) => names.join(" ").into(),
            };
            self.push_text(&text, out);
            cells += 1;
        }
        self.finish_row(out, row_start, cells).map_err(WriteError::Record)?;
        Ok(guarded)
    }

    #[inline]
    fn push_by_template(
        &self,
        records: &[u8],
        number: Option<u64>,
        room: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> bool {
        let row = self.template.as_ref().and_then(|template| template.fill(records, room));
        // A row of delimiters alone is a blank record, which needs quotes.
        let Some(row) = row.filter(|row| row.len() > self.columns.len()) else { return false };
        if let Some(number) = number {
            Decimal { units: number.into(), scale: 0 }.append(out);
            out.push(self.options.delimiter);
        }
        out.extend_from_slice(row);
        true
    }

    fn is_full(&self, piece: &Vec<u8>) -> bool {
        piece.len() > TEXT_PIECE_BYTES
    }

    fn take_bytes(&self, piece: &mut Vec<u8>, bytes: &mut Vec<u8>) -> Result<()> {
        std::mem::swap(piece, bytes);
        Ok(())
    }
}

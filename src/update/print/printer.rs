//! Text on its way to a file.

use crate::error::Result;
use crate::record::Sink;

const WRITE_BYTES: usize = 256 << 10;

pub struct Printer<'a> {
    text: String,
    file: &'a mut dyn Sink,
}

impl<'a> Printer<'a> {
    pub fn new(file: &'a mut dyn Sink) -> Self {
        Self { text: String::new(), file }
    }

    pub fn write(&mut self, text: &str) -> Result<()> {
        self.text += text;
        if self.text.len() < WRITE_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.write(std::mem::take(&mut self.text).as_bytes())
    }
}

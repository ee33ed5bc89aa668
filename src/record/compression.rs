//! Gzip and zstd: which of them a name or a file's first bytes mean, and their streams.

use std::io::{self, Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

/// That of `zstd --long=31`.
const LONGEST_WINDOW_LOG: u32 = 31;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn name(self) -> &'static str {
        if self == Self::Gzip { "gzip" } else { "zstd" }
    }

    pub fn of_name(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_string_lossy().to_lowercase() {
            "gz" => Some(Self::Gzip),
            "zst" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// That of the file which begins with `start`. A record could begin with gzip's three bytes by chance, so a file
    /// that is not `named` so must also inflate.
    pub fn of_file(start: &[u8], named: Option<Self>) -> Option<Self> {
        let inflates =
            || named == Some(Self::Gzip) || MultiGzDecoder::new(start).read(&mut [0; 512]).is_ok();
        match start {
            [0x1F, 0x8B, 0x08, ..] if inflates() => Some(Self::Gzip),
            [0x28, 0xB5, 0x2F, 0xFD, ..] => Some(Self::Zstd),
            // A frame that is to be skipped, as pzstd writes one.
            [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] if named == Some(Self::Zstd) => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn undo(self, compressed: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(compressed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::new(compressed)?;
                decoder.window_log_max(LONGEST_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }
}

/// It compresses into memory, which is passed on.
pub enum Compressor {
    Gzip(Box<GzEncoder<Vec<u8>>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

impl Compressor {
    pub fn new(compression: Compression) -> io::Result<Self> {
        if compression == Compression::Gzip {
            return Ok(Self::Gzip(GzEncoder::new(Vec::new(), flate2::Compression::fast()).into()));
        }
        let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
        encoder.include_checksum(true).map(|()| Self::Zstd(encoder))
    }

    /// Takes `bytes`, and returns what is ready to be written.
    pub fn compress(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip(encoder) => {
                encoder.write_all(bytes).map(|()| std::mem::take(encoder.get_mut()))
            }
            Self::Zstd(encoder) => {
                encoder.write_all(bytes).map(|()| std::mem::take(encoder.get_mut()))
            }
        }
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

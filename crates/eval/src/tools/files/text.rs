//! Text files however they were saved, and the way back to the same bytes.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How a file was saved.
#[derive(Clone, Copy)]
pub(super) struct Format {
    encoding: &'static Encoding,
    bom: bool,
}

impl Format {
    pub(super) const PLAIN: Self = Self { encoding: UTF_8, bom: false };

    /// `text` as bytes, or `None` if this encoding lacks one of its characters.
    pub(super) fn encode(self, text: &str) -> Option<Vec<u8>> {
        let text = if self.bom { Cow::Owned(format!("\u{feff}{text}")) } else { text.into() };
        if self.encoding == UTF_16LE {
            Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
        } else if self.encoding == UTF_16BE {
            Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
        } else {
            let (bytes, _, lacking) = self.encoding.encode(&text);
            (!lacking).then(|| bytes.into_owned())
        }
    }
}

/// A file's text with its line ends as they are, or `None` for a binary file.
pub(super) fn decode(bytes: &[u8]) -> Option<(Cow<'_, str>, Format)> {
    const SNIFFED: usize = 8192;
    let (encoding, bom) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0));
    let (text, _) = encoding.decode_without_bom_handling(&bytes[bom..]);
    let is_binary = text.bytes().take(SNIFFED).any(|byte| byte == 0);
    (!is_binary).then_some((text, Format { encoding, bom: bom > 0 }))
}

/// A file with no sign of UTF-8 but bytes that are not ASCII is taken for Windows-1252.
fn guess(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [1..=127, 0, 1..=127, 0, ..] => return UTF_16LE,
        [0, 1..=127, 0, 1..=127, ..] => return UTF_16BE,
        _ => {}
    }
    let is_legacy =
        str::from_utf8(bytes).is_err() && bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii());
    if is_legacy { WINDOWS_1252 } else { UTF_8 }
}

/// Whether most lines end in CRLF.
pub(super) fn uses_crlf(text: &str) -> bool {
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
}

pub(super) fn with_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}
